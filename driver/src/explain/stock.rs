//! The facts about a stock build: each function's frame, and each alloca with why it is in memory.

use std::collections::{BTreeMap, HashMap};
use std::env;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Deserializer};

use crate::isa::assembly::{Assembly, Function};
use crate::model::explanation::Use;
use crate::model::{Location, Report};
use crate::system::files;
use crate::toolchain::{Build, Record};

pub struct Stock {
    frames: HashMap<String, Frame>,
    objects: HashMap<String, Vec<Object>>,
    pub code: Code,
}

/// One line of `llc -wavefit-frames`.
#[derive(Deserialize)]
pub struct Frame {
    pub function: String,
    #[serde(deserialize_with = "place_field")]
    pub place: Option<Location>,
    pub bytes: u32,
    /// The text of three attributes, or nothing.
    pub work_group_size: String,
    pub waves_per_eu: String,
    pub num_vgpr: String,
    pub vgpr_limit: u32,
    pub slots: Vec<Slot>,
    pub calls: Vec<Call>,
    /// The labels of the allocas that llc's own promotion left.
    pub allocas: Vec<String>,
    /// Bytes of LDS, by label.
    pub moved_to_lds: BTreeMap<String, u32>,
}

#[derive(Deserialize)]
pub struct Slot {
    pub kind: SlotKind,
    /// The label of the alloca that it holds.
    pub alloca: String,
    pub offset: i64,
    pub bytes: i64,
    pub loads: u32,
    pub stores: u32,
    pub in_loops: u32,
    /// The depth and place of the access in the deepest loop.
    pub loop_depth: u32,
    #[serde(deserialize_with = "place_field")]
    pub place: Option<Location>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SlotKind {
    Alloca,
    Dynamic,
    Spill,
    WholeWaveSpill,
    Argument,
    Other,
}

#[derive(Deserialize)]
pub struct Call {
    /// Absent for an indirect call.
    pub callee: Option<String>,
    pub in_loop: bool,
    #[serde(deserialize_with = "place_field")]
    pub place: Option<Location>,
}

/// An alloca, as `wavefit-inventory` describes it.
pub struct Object {
    pub label: String,
    pub name: Option<String>,
    pub declared: Option<Location>,
    pub size: Option<u64>,
    pub is_array: bool,
    /// Whether a short loop's counter indexes it.
    pub can_unroll: bool,
    pub is_volatile: bool,
    pub kept_by: Use,
    pub why: String,
    /// The size gate that would let it through, where the default does not.
    pub elements: Option<u32>,
    /// The functions that are given its address.
    pub callees: Vec<String>,
}

/// Each function's instruction count, and the functions that it names.
pub struct Code(HashMap<String, (usize, Vec<String>)>);

impl Stock {
    /// Compiles the kernels in `only`, or all of them if it is empty.
    pub fn build(build: &Build, only: &[String]) -> Result<(Stock, Report)> {
        let limit = build.timeout();
        let passes = "function(wavefit-inventory)";
        let (labelled, records) = build.transform(only, passes, &[], limit)?;
        let path = build.file("frames.jsonl");
        let side = build.stock_with_frames(labelled, &path)?;

        let mut frames = HashMap::new();
        for line in files::read_text(&path)?.lines() {
            let frame: Frame = serde_json::from_str(line).context("cannot read llc's frames")?;
            frames.insert(frame.function.clone(), frame);
        }
        let mut objects: HashMap<String, Vec<Object>> = HashMap::new();
        for record in &records {
            let of_function = objects.entry(record.function.clone()).or_default();
            of_function.push(Object::new(record));
        }
        let stock = Stock {
            frames,
            objects,
            code: Code::of(&side.assembly)?,
        };
        Ok((stock, side.report))
    }

    pub fn frame(&self, function: &str) -> Result<&Frame> {
        (self.frames.get(function))
            .with_context(|| format!("llc did not describe the frame of `{function}`"))
    }

    /// The frame of what a call reaches, if that is known and in this module.
    pub fn callee(&self, call: &Call) -> Option<&Frame> {
        self.frames.get(call.callee.as_ref()?)
    }

    pub fn objects(&self, frame: &Frame) -> &[Object] {
        self.objects.get(&frame.function).map_or(&[], Vec::as_slice)
    }

    /// A frame, then those of all that it calls.
    pub fn reachable<'a>(&'a self, frame: &'a Frame) -> Vec<&'a Frame> {
        let mut frames = vec![frame];
        let mut next = 0;
        while let Some(&caller) = frames.get(next) {
            for callee in caller.calls.iter().filter_map(|call| self.callee(call)) {
                if frames.iter().all(|seen| seen.function != callee.function) {
                    frames.push(callee);
                }
            }
            next += 1;
        }
        frames
    }
}

impl Frame {
    /// Whether llc's own promotion failed to put the object in registers.
    pub fn holds(&self, object: &Object) -> bool {
        self.allocas.contains(&object.label) || self.moved_to_lds.contains_key(&object.label)
    }
}

impl Object {
    fn new(record: &Record) -> Object {
        let text = |key| record.get(key).unwrap_or_default().to_owned();
        Object {
            label: text("Label"),
            name: record.get("Variable").map(str::to_owned),
            declared: record.get("Place").and_then(place),
            size: text("Bytes").parse().ok(),
            is_array: text("IsArray") == "true",
            can_unroll: text("CanUnroll") == "true",
            is_volatile: text("IsVolatile") == "true",
            kept_by: Use {
                reason: text("Reason"),
                location: record.get("UsePlace").and_then(place),
                instruction: without_metadata(&text("Use")).to_owned(),
            },
            why: text("Why"),
            elements: text("Elements").parse().ok(),
            callees: record.all("Callee").map(str::to_owned).collect(),
        }
    }
}

impl Code {
    pub fn of(assembly: &str) -> Result<Code> {
        let entry = |function: &Function| {
            let named = function.references().map(str::to_owned).collect();
            let size = function.instructions().count();
            (function.name.to_owned(), (size, named))
        };
        let assembly = Assembly::parse(assembly)?;
        Ok(Code(assembly.functions.iter().map(entry).collect()))
    }

    /// The instructions of a kernel and of all that it calls.
    pub fn instructions(&self, kernel: &str) -> usize {
        let mut seen = BTreeMap::new();
        let mut pending = vec![kernel];
        while let Some(function) = pending.pop() {
            if let Some((size, named)) = self.0.get(function)
                && seen.insert(function, size).is_none()
            {
                pending.extend(named.iter().map(String::as_str));
            }
        }
        seen.into_values().sum()
    }
}

fn without_metadata(instruction: &str) -> &str {
    instruction.split(", !").next().unwrap_or(instruction)
}

/// Reads `file:line:column`. A file under the current directory is named from there.
pub fn place(text: &str) -> Option<Location> {
    let mut parts = text.rsplitn(3, ':');
    let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    let path = Path::new(parts.next()?);
    let here = env::current_dir().unwrap_or_default();
    Some(Location {
        file: path
            .strip_prefix(here)
            .unwrap_or(path)
            .display()
            .to_string(),
        line,
        column,
    })
}

fn place_field<'de, D: Deserializer<'de>>(field: D) -> Result<Option<Location>, D::Error> {
    Ok(place(&String::deserialize(field)?))
}
