//! What `explain` can learn from a clang that has no plugin in it: frames from its remarks, and
//! trials from attributes that are changed in the text of its IR.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use amdgpu::message::{Bounds, Call, Frame, Location, Slot, SlotKind};
use anyhow::{Context, Result, bail};

use super::Invocation;
use super::build::{Build, Compiled, Generation, Start};
use crate::isa::CallGraph;
use crate::model::Report;
use crate::system::files;

/// The size of the slot that LLVM keeps for freeing a register in an emergency.
const EMERGENCY_BYTES: i64 = 4;

/// Changes to one function's attributes: each key with its new text, or with none to drop it.
pub struct Attributes {
    pub function: String,
    pub changes: Vec<(&'static str, Option<String>)>,
}

impl Build<'_> {
    fn invocation(&self) -> Result<&Invocation> {
        match &self.start {
            Start::Source(invocation) => Ok(invocation),
            Start::Bitcode(_) => bail!("IR needs the plugin, or --compiler"),
        }
    }

    /// The IR as the front end leaves it, as text.
    pub fn unoptimized(&self) -> Result<String> {
        let (mut clang, path) = (
            self.invocation()?.whole("-emit-llvm"),
            self.file("front.ll"),
        );
        self.runner
            .run(clang.args(["-disable-llvm-passes", "-o"]).arg(&path))?;
        files::read_text(&path)
    }

    /// The stock build, with frames that have no traffic. Each variable's declaration goes with its slot.
    pub fn stock_with_remarks(&self, ir: &str) -> Result<(String, Report, CallGraph, Vec<Frame>)> {
        let (mut clang, path) = (self.invocation()?.whole("-S"), self.file("out.s"));
        clang.args([
            "-Rpass-analysis=^(stack-frame-layout|prolog-?epilog)$",
            "-fno-caret-diagnostics",
        ]);
        let remarks = self.runner.run(clang.arg("-o").arg(&path))?.stderr;
        let (assembly, calls, report) = self.read_assembly(&path)?;
        let listing = Listing::new(ir);
        let mut frames = self.frames_in(&remarks)?;
        for frame in &mut frames {
            let attributes = listing.attributes(&frame.function).unwrap_or_default();
            let value = |key: &str| {
                Some(
                    attributes
                        .split_once(&format!("\"{key}\"=\""))?
                        .1
                        .split('"')
                        .next()?
                        .to_owned(),
                )
            };
            frame.bounds = Bounds::from_attributes(value);
            let call = |callee: &str| Call {
                callee: Some(callee.into()),
                in_loop: false,
                location: None,
            };
            frame.calls = calls.callees_of(&frame.function).map(call).collect();
        }
        Ok((assembly, report, calls, frames))
    }

    fn frames_in(&self, remarks: &str) -> Result<Vec<Frame>> {
        let invocation = self.invocation()?;
        let location = |file: &str, line: &str| {
            let file = std::path::absolute(invocation.resolve(file))
                .ok()?
                .display()
                .to_string();
            Some(Location {
                file,
                line: line.parse().ok()?,
                column: 0,
            })
        };
        let mut frames: Vec<Frame> = Vec::new();
        for line in remarks
            .lines()
            .map(|line| line.split(" [-Rpass").next().unwrap_or(line))
        {
            if let Some((start, function)) = line.split_once(" stack bytes in function '") {
                let (place, bytes) = start
                    .rsplit_once("remark: ")
                    .context("cannot read clang's remarks")?;
                let mut place = place.trim_end_matches([':', ' ']).rsplitn(3, ':').skip(1);
                frames.push(Frame {
                    function: function.trim_end_matches('\'').into(),
                    location: place
                        .next()
                        .zip(place.next())
                        .and_then(|(line, file)| location(file, line)),
                    // Without debug info, `<unknown>:0:0:` comes before the number.
                    bytes: bytes.rsplit(' ').next().unwrap_or(bytes).parse()?,
                    ..Frame::default()
                });
            } else if let Some(fields) = line.strip_prefix("Offset: [SP") {
                let frame = frames
                    .last_mut()
                    .context("clang's remarks name no function")?;
                frame
                    .slots
                    .push(slot(fields).context("cannot read clang's remarks")?);
            } else if let Some((name, place)) = line.trim().split_once(" @ ")
                && let Some(frame) = frames.last_mut()
                && let label = format!("{}", frame.slots.len())
                && let Some(slot) = frame
                    .slots
                    .last_mut()
                    .filter(|slot| slot.kind != SlotKind::Spill && slot.variable.is_none())
            {
                (slot.kind, slot.variable, slot.alloca) =
                    (SlotKind::Alloca, Some(name.into()), Some(label.clone()));
                slot.traffic.location = place
                    .rsplit_once(':')
                    .and_then(|(file, line)| location(file, line));
                frame.allocas.push(label);
            }
        }
        for frame in &mut frames {
            // SGPRs that were spilled to lanes are listed at offset 0, where a real slot may be too.
            frame.slots.sort_by_key(|slot| slot.kind == SlotKind::Spill);
            let bytes = i64::from(frame.bytes);
            frame
                .slots
                .retain(|slot| slot.kind == SlotKind::Dynamic || slot.offset + slot.bytes <= bytes);
        }
        Ok(frames)
    }

    /// Optimises one kernel of `ir` with some attributes changed.
    pub fn optimize_edited(
        &self,
        ir: &str,
        kernel: &str,
        edits: &[Attributes],
        limit: Duration,
    ) -> Result<PathBuf> {
        let (listing, bitcode) = (self.file("edited.ll"), self.file("edited.bc"));
        files::write(&listing, Listing::new(ir).edited(kernel, edits))?;
        let mut clang = self.invocation()?.on_ir("-emit-llvm-bc", &listing);
        self.runner
            .run_within(clang.arg("-o").arg(&bitcode), limit)?;
        Ok(bitcode)
    }

    /// Generates code for what [`Self::optimize_edited`] gave, after any passes.
    pub fn finish_edited(
        &self,
        mut bitcode: PathBuf,
        passes: Option<&str>,
        limit: Duration,
    ) -> Result<Compiled> {
        if let Some(passes) = passes {
            let (mut opt, changed) = (self.targeted("opt")?, self.file("changed.bc"));
            opt.arg(self.load_plugin()?)
                .arg(format!("-passes={passes}"));
            self.runner
                .run_within(opt.arg(bitcode).arg("-o").arg(&changed), limit)?;
            bitcode = changed;
        }
        self.generate(bitcode, Generation::default(), limit)
    }
}

/// From `+64], Type: Variable, Align: 4, Size: 4`.
fn slot(fields: &str) -> Option<Slot> {
    let field = |name| {
        fields
            .split(", ")
            .find_map(|field| field.strip_prefix(name))
    };
    let bytes = field("Size: ")?.parse().unwrap_or(0);
    Some(Slot {
        kind: match field("Type: ")? {
            "Spill" => SlotKind::Spill,
            "VariableSized" => SlotKind::Dynamic,
            _ if bytes == EMERGENCY_BYTES => SlotKind::Emergency,
            "Fixed" => SlotKind::Argument,
            _ => SlotKind::Alloca,
        },
        offset: fields.split(']').next()?.parse().ok()?,
        bytes,
        ..Slot::default()
    })
}

/// The text of a module, with each function's attribute group.
struct Listing<'a> {
    text: &'a str,
    groups: HashMap<&'a str, &'a str>,
    /// By function.
    group_names: HashMap<&'a str, &'a str>,
}

impl<'a> Listing<'a> {
    fn new(text: &'a str) -> Listing<'a> {
        let groups = text
            .lines()
            .filter_map(|line| line.strip_prefix("attributes ")?.split_once(" = "));
        Listing {
            text,
            groups: groups
                .map(|(name, group)| (name, group.trim_matches(['{', '}'])))
                .collect(),
            group_names: text.lines().filter_map(definition).collect(),
        }
    }

    fn attributes(&self, function: &str) -> Option<&'a str> {
        self.groups.get(self.group_names.get(function)?).copied()
    }

    /// Other kernels become internal, so that the optimizer drops them.
    fn edited(&self, kernel: &str, edits: &[Attributes]) -> String {
        let (mut text, mut added) = (String::new(), Vec::new());
        for line in self.text.lines() {
            let mut line = line.to_owned();
            if let Some((function, group)) = definition(&line.clone()) {
                let changes = Vec::from_iter(
                    edits
                        .iter()
                        .filter(|each| each.function == function)
                        .flat_map(|each| &each.changes),
                );
                if !changes.is_empty() {
                    let name = format!("#{}", 1_000_000 + added.len());
                    let is_kept = |word: &&str| {
                        changes
                            .iter()
                            .all(|(key, _)| word.split('=').next() != Some(key))
                    };
                    let kept = self
                        .attributes(function)
                        .unwrap_or_default()
                        .split(' ')
                        .filter(is_kept);
                    let new = changes.iter().filter_map(|(_, text)| text.as_deref());
                    added.push(format!(
                        "attributes {name} = {{ {} }}\n",
                        Vec::from_iter(kept.chain(new)).join(" ")
                    ));
                    line = line.replacen(&format!(" {group} "), &format!(" {name} "), 1);
                }
                if let Some((_, rest)) = line
                    .split_once(" amdgpu_kernel ")
                    .filter(|_| function != kernel)
                {
                    line = format!("define internal amdgpu_kernel {rest}");
                }
            }
            text += &(line + "\n");
        }
        text + &added.concat()
    }
}

/// The name of a function that a line defines, and that of its attribute group.
fn definition(line: &str) -> Option<(&str, &str)> {
    let (_, rest) = line.strip_prefix("define ")?.split_once('@')?;
    let group = rest.split(' ').rfind(|word| word.starts_with('#'))?;
    Some((rest.split_once('(')?.0.trim_matches('"'), group))
}
