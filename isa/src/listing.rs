//! Machine code as assembly with source lines, whether a compiler wrote it or it was disassembled.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Write;

use anyhow::{Context, Result};

use super::assembly::Assembly;
use super::dwarf::{self, Dwarf};
use super::elf::{self, Elf};
use super::lines::Lines;
use super::metadata::{Argument, Inputs, Metadata, Signature};
use super::operand::{Register, number, registers};

/// The offset of `COMPUTE_PGM_RSRC2` in a kernel descriptor.
const INPUTS_AT: usize = 52;
const PROPERTIES_AT: usize = 56;

pub struct Listing<'a> {
    pub text: Cow<'a, str>,
    pub lines: Lines,
    /// The rest is empty unless it was disassembled. Addresses are by line of the text.
    pub addresses: HashMap<u32, u64>,
    /// The two words of each descriptor that say what its kernel starts with.
    entries: HashMap<String, [u32; 2]>,
    signatures: HashMap<String, Signature>,
}

/// One line of `llvm-objdump -d`.
struct Disassembled<'a> {
    address: u64,
    text: &'a str,
}

impl<'a> Listing<'a> {
    pub fn of_assembly(text: &'a str) -> Listing<'a> {
        Listing {
            text: text.into(),
            lines: Lines::of_assembly(text),
            addresses: HashMap::new(),
            entries: HashMap::new(),
            signatures: HashMap::new(),
        }
    }

    /// The functions to disassemble for some kernels: those, and all that they might call.
    pub fn symbols_for(code_object: &[u8], kernels: &[&str]) -> Result<Vec<String>> {
        let elf = Elf::parse(code_object)?;
        let callable = elf::callable(&elf);
        Ok(kernels
            .iter()
            .copied()
            .chain(callable)
            .map(str::to_owned)
            .collect())
    }

    /// Gives labels, and the names of callees, back to what `llvm-objdump -d` printed.
    pub fn of_code_object(bytes: &[u8], disassembly: &str) -> Result<Listing<'a>> {
        let elf = Elf::parse(bytes)?;
        let symbols = elf::symbols(&elf)?;
        let damaged = "its debug info is damaged";
        let sections = dwarf::sections(&elf).context(damaged)?;
        let dwarf = Dwarf::of(&sections).context(damaged)?;
        let functions = functions(disassembly, &symbols);
        let starts: HashMap<u64, &str> = (functions.iter())
            .filter_map(|(name, body)| Some((body.first()?.address, *name)))
            .collect();

        let (mut text, mut number) = (String::new(), 0);
        let (mut lines, mut addresses, mut entries) =
            (Lines::default(), HashMap::new(), HashMap::new());
        for (name, body) in &functions {
            writeln!(text, ".type \"{name}\",@function\n\"{name}\":")?;
            number += 2;
            let descriptor = symbols.get(&*format!("{name}.kd"));
            let word = |at| elf::word(descriptor?, at);
            entries.extend(
                word(INPUTS_AT)
                    .zip(word(PROPERTIES_AT))
                    .map(|words| (name.to_string(), words.into())),
            );
            let mut counters = HashMap::new();
            for line in body {
                number += 1;
                let own = body[0].address..=body[body.len() - 1].address;
                let named = with_target(line, &mut counters, |target| match starts.get(&target) {
                    Some(callee) => Some(format!("\"{callee}\"@rel32")),
                    None => own
                        .contains(&target)
                        .then(|| format!("(.L{target:x}-.Lpost_getpc)")),
                });
                writeln!(
                    text,
                    ".L{:x}: {}",
                    line.address,
                    named.as_deref().unwrap_or(line.text)
                )?;
                addresses.insert(number, line.address);
                lines.begin(number, dwarf.chain(line.address)?);
                let from = dwarf
                    .variables
                    .partition_point(|variable| variable.0 < line.address);
                let here = dwarf.variables[from..]
                    .iter()
                    .take_while(|variable| variable.0 == line.address);
                (lines.variables)
                    .extend(here.map(|variable| (number, variable.1, variable.2.clone())));
            }
        }
        let notes = elf::notes::<Vec<Argument>>(&elf)?;
        let listed = notes
            .iter()
            .flat_map(Metadata::kernels)
            .filter(|kernel| entries.contains_key(kernel.name()));
        Ok(Listing {
            signatures: listed
                .map(|kernel| (kernel.name().to_owned(), kernel.signature()))
                .collect(),
            text: text.into(),
            lines,
            addresses,
            entries,
        })
    }

    pub fn signature(&self, assembly: &Assembly, kernel: &str) -> Option<Signature> {
        self.signatures
            .get(kernel)
            .cloned()
            .or_else(|| assembly.signature(kernel))
    }

    /// What the hardware gives a kernel.
    pub fn inputs(&self, assembly: &Assembly, kernel: &str) -> Inputs {
        let (pointers, user, system, dimensions): ([u32; 4], _, [u32; 5], _) =
            match self.entries.get(kernel) {
                Some([inputs, properties]) => (
                    [0, 1, 2, 3].map(|bit| properties >> bit & 1),
                    inputs >> 1 & 0x1f,
                    [7, 8, 9, 10, 0].map(|bit| inputs >> bit & 1),
                    inputs >> 11 & 3,
                ),
                None => {
                    let number = |name: &str| {
                        assembly
                            .directive(kernel, &format!(".amdhsa_{name}"))?
                            .parse()
                            .ok()
                    };
                    let pointers = [
                        "private_segment_buffer",
                        "dispatch_ptr",
                        "queue_ptr",
                        "kernarg_segment_ptr",
                    ];
                    let system = [
                        "workgroup_id_x",
                        "workgroup_id_y",
                        "workgroup_id_z",
                        "workgroup_info",
                        "private_segment_wavefront_offset",
                    ];
                    let pointers = pointers
                        .map(|name| number(&format!("user_sgpr_{name}")).unwrap_or(0).min(1));
                    (
                        pointers,
                        number("user_sgpr_count")
                            .unwrap_or(2 * (pointers[0] + pointers.iter().sum::<u32>()))
                            .min(32),
                        system
                            .map(|name| number(&format!("system_sgpr_{name}")).unwrap_or(1).min(1)),
                        number("system_vgpr_workitem_id").unwrap_or(0),
                    )
                }
            };
        Inputs {
            pointers: pointers.map(|bit| bit == 1),
            user_sgprs: user as usize,
            sgprs: (user + system.iter().sum::<u32>()) as usize,
            group_numbers: [0, 1, 2].map(|axis| system[axis] == 1),
            dimensions: 1 + dimensions.min(2) as usize,
        }
    }
}

/// The instructions under each function's symbol, without the padding after them.
fn functions<'a>(
    disassembly: &'a str,
    symbols: &HashMap<&str, &[u8]>,
) -> Vec<(&'a str, Vec<Disassembled<'a>>)> {
    let (mut functions, mut end): (Vec<(_, Vec<_>)>, _) = (Vec::new(), 0);
    let hexadecimal = |text: &str| u64::from_str_radix(text.trim(), 16).ok();
    for line in disassembly.lines() {
        if let Some((address, name)) = line
            .strip_suffix(">:")
            .and_then(|line| line.split_once(" <"))
        {
            // Hand-written code has symbols for its labels too.
            if let Some((code, start)) = symbols.get(name).zip(hexadecimal(address)) {
                functions.push((name, Vec::new()));
                end = start + code.len() as u64;
            }
        } else if let Some((text, comment)) = line.split_once("//")
            && let Some(address) = comment.split(':').next().and_then(hexadecimal)
            && let Some((_, body)) = functions.last_mut().filter(|_| address < end)
        {
            let text = text.trim();
            // A branch's operand may be a symbol's name, so its distance is taken from its encoding.
            let is_branch = text.starts_with("s_branch") || text.starts_with("s_cbranch");
            body.push(Disassembled {
                address,
                text: if is_branch { line.trim() } else { text },
            });
        }
    }
    functions
}

/// A branch with its label, or an addition to the program counter with what it points to.
fn with_target(
    instruction: &Disassembled,
    counters: &mut HashMap<Register, u64>,
    name: impl Fn(u64) -> Option<String>,
) -> Option<String> {
    let (mnemonic, arguments) = instruction.text.split_once(' ')?;
    let next = instruction.address + 4;
    if let Some((_, comment)) = arguments.split_once("//") {
        let word = u32::from_str_radix(comment.split_whitespace().nth(1)?, 16).ok()?;
        return Some(format!(
            "{mnemonic} .L{:x}",
            next.wrapping_add_signed(4 * i64::from(word as i16))
        ));
    }
    let first = |operand: &str| registers(operand.trim()).start;
    if matches!(mnemonic, "s_getpc_b64" | "s_get_pc_i64") {
        counters.insert(first(arguments), next);
    }
    matches!(mnemonic, "s_add_u32" | "s_add_co_u32" | "s_add_nc_u64").then_some(())?;
    let (registers, offset) = arguments.rsplit_once(", ")?;
    let counter = counters.remove(&first(registers.rsplit_once(',')?.1))?;
    // A long offset is written `lit64(0x...)`. No function is further away than its low half says.
    let digits = offset.trim_start_matches("lit64(").trim_end_matches(')');
    let offset = number(digits)? as i32;
    Some(format!(
        "{mnemonic} {registers}, {}",
        name(counter.wrapping_add_signed(offset.into()))?
    ))
}
