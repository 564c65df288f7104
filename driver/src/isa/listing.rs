//! Machine code as assembly with source lines, whether a compiler wrote it or it was disassembled.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use anyhow::{Context, Result};
use object::{Object, ObjectSymbol, SymbolKind};

use super::assembly::Assembly;
use super::code_object::{self, Elf};
use super::dwarf::{self, Dwarf};
use super::lines::Lines;
use super::live::Entry;
use super::registers::{Register, number, registers};

/// The offset of `COMPUTE_PGM_RSRC2` in a kernel descriptor.
const INPUTS_AT: usize = 52;

pub struct Listing<'a> {
    pub text: Cow<'a, str>,
    pub lines: Lines,
    /// Both are empty unless it was disassembled. Addresses are by line of the text.
    pub addresses: HashMap<u32, u64>,
    entries: HashMap<String, Entry>,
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
        }
    }

    /// The functions to disassemble for some kernels: those, and all that they might call.
    pub fn symbols_for(code_object: &[u8], kernels: &[&str]) -> Result<Vec<String>> {
        let elf = Elf::parse(code_object)?;
        let all: HashSet<_> = elf.symbols().flat_map(|symbol| symbol.name()).collect();
        let functions = elf
            .symbols()
            .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.is_definition());
        let callable = functions
            .flat_map(|symbol| symbol.name())
            .filter(|name| !all.contains(&*format!("{name}.kd")));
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
        let symbols = code_object::symbols(&elf)?;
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
            let inputs = descriptor.and_then(|bytes| code_object::word(bytes, INPUTS_AT));
            entries.extend(inputs.map(|inputs| (name.to_string(), entry_of(inputs))));
            let mut counters = HashMap::new();
            for each in body {
                number += 1;
                let own = body[0].address..=body[body.len() - 1].address;
                let named = with_target(each, &mut counters, |target| match starts.get(&target) {
                    Some(callee) => Some(format!("\"{callee}\"@rel32")),
                    None => own
                        .contains(&target)
                        .then(|| format!("(.L{target:x}-.Lpost_getpc)")),
                });
                writeln!(
                    text,
                    ".L{:x}: {}",
                    each.address,
                    named.as_deref().unwrap_or(each.text)
                )?;
                addresses.insert(number, each.address);
                lines.begin(number, dwarf.chain(each.address)?);
                let from = dwarf
                    .variables
                    .partition_point(|variable| variable.0 < each.address);
                let here = dwarf.variables[from..]
                    .iter()
                    .take_while(|variable| variable.0 == each.address);
                (lines.variables)
                    .extend(here.map(|variable| (number, variable.1, variable.2.clone())));
            }
        }
        Ok(Listing {
            text: text.into(),
            lines,
            addresses,
            entries,
        })
    }

    /// What the hardware gives a kernel.
    pub fn entry(&self, assembly: &Assembly, kernel: &str) -> Entry {
        let number = |name: &str| {
            assembly
                .directive(kernel, &format!(".amdhsa_{name}"))?
                .parse()
                .ok()
        };
        let system = [
            "workgroup_id_x",
            "workgroup_id_y",
            "workgroup_id_z",
            "workgroup_info",
            "private_segment_wavefront_offset",
        ];
        let system = system.map(|name| number(&format!("system_sgpr_{name}")).unwrap_or(1));
        self.entries.get(kernel).copied().unwrap_or(Entry {
            sgprs: number("user_sgpr_count").unwrap_or(16).min(32)
                + system.iter().map(|&each: &u16| each.min(1)).sum::<u16>(),
            vgprs: 1 + number("system_vgpr_workitem_id").unwrap_or(0).min(2),
        })
    }
}

fn entry_of(inputs: u32) -> Entry {
    let system = (inputs & 0x781).count_ones();
    Entry {
        sgprs: ((inputs >> 1 & 0x1f) + system) as u16,
        vgprs: 1 + (inputs >> 11 & 3) as u16,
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
    let unsigned = || u64::from_str_radix(digits.strip_prefix("0x")?, 16).ok();
    let offset = number(digits).or_else(|| Some(unsigned()?.cast_signed()))? as i32;
    Some(format!(
        "{mnemonic} {registers}, {}",
        name(counter.wrapping_add_signed(offset.into()))?
    ))
}
