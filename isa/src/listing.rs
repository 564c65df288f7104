//! Machine code as assembly with source lines, whether a compiler wrote it or it was disassembled.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Write;

use anyhow::{Context, Result};

use super::assembly::Assembly;
use super::disassembly;
use super::dwarf::{self, Dwarf};
use super::elf::{self, Elf};
use super::lines::Lines;
use super::metadata::{Argument, Inputs, Metadata, Signature};

/// The offset of `COMPUTE_PGM_RSRC2` in a kernel descriptor.
const INPUTS_AT: usize = 52;
const PROPERTIES_AT: usize = 56;
const WAVE32: u32 = 1 << 10;
/// What the hardware skips of a kernel whose arguments it preloads.
const HEADER_BYTES: u64 = 256;

/// In a disassembly, the mark of a relocation whose addend is nothing but the offset into its variable.
pub const OWN_OFFSET: &str = "@at";

pub struct Listing<'a> {
    pub text: Cow<'a, str>,
    pub lines: Lines,
    /// The rest is empty unless it was disassembled. Addresses are by line of the text.
    pub addresses: HashMap<u32, u64>,
    entries: HashMap<String, Inputs>,
    signatures: HashMap<String, Signature>,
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

    /// The symbols to disassemble for some kernels and all that they might call, unless some code has none.
    pub fn symbols_for(code_object: &[u8], kernels: &[&str]) -> Result<Option<Vec<String>>> {
        let elf = Elf::parse(code_object)?;
        if !elf::unnamed_code(&elf)?.is_empty() {
            return Ok(None);
        }
        let mut names = [kernels, &elf::callable(&elf)].concat();
        // The disassembler stops at any symbol, and hand-written code has one for each label.
        names.extend(elf::labels(&elf));
        Ok(Some(names.into_iter().map(str::to_owned).collect()))
    }

    /// Gives labels, and the names of callees, back to what `llvm-objdump -d` printed for each size of wave.
    pub fn of_code_object(bytes: &[u8], disassemblies: &[(u32, String)]) -> Result<Listing<'a>> {
        let elf = Elf::parse(bytes)?;
        let symbols = elf::symbols(&elf)?;
        let variables = elf::Variables::of(&elf);
        let damaged = "its debug info is damaged";
        let sections = dwarf::sections(&elf).context(damaged)?;
        let dwarf = Dwarf::of(&sections).context(damaged)?;
        let descriptor_word = |name: &str, at| elf::word(symbols.get(&*format!("{name}.kd"))?, at);
        let mut functions = Vec::new();
        for (at, (wave_size, text)) in disassemblies.iter().enumerate() {
            let is_of_this_size = |(name, _): &(String, _)| {
                let properties = descriptor_word(name, PROPERTIES_AT);
                properties.map_or(at == 0, |word| (word & WAVE32 != 0) == (*wave_size == 32))
            };
            let all = disassembly::functions(text, &symbols).into_iter();
            functions.extend(all.filter(is_of_this_size));
        }
        let starts: HashMap<u64, &str> = (functions.iter())
            .filter_map(|(name, body)| Some((body.first()?.address, &**name)))
            .collect();

        let (mut text, mut number) = (String::new(), 0);
        let (mut lines, mut addresses, mut entries) =
            (Lines::default(), HashMap::new(), HashMap::new());
        for (name, body) in &functions {
            writeln!(text, ".type \"{name}\",@function\n\"{name}\":")?;
            number += 2;
            let words = descriptor_word(name, INPUTS_AT).zip(descriptor_word(name, PROPERTIES_AT));
            let inputs =
                words.map(|(resources, properties)| Inputs::of_descriptor(resources, properties));
            entries.extend(inputs.map(|inputs| (name.clone(), inputs)));
            let has_header = inputs.is_some_and(|inputs| inputs.preloaded_words > 0);
            let (mut counters, mut last_variable) = (HashMap::new(), None);
            for line in body {
                number += 1;
                let own = body[0].address..=body[body.len() - 1].address;
                let mut named =
                    disassembly::with_target(line, &mut counters, |target| {
                        match starts.get(&target) {
                            Some(callee) => Some(format!("\"{callee}\"@rel32")),
                            None => own
                                .contains(&target)
                                .then(|| format!("(.L{target:x}-.Lpost_getpc)"))
                                .or_else(|| variables.relocation(target)),
                        }
                    });
                // The upper half of a variable's distance goes with the lower.
                if let Some((start, _)) = line.text.rsplit_once(", ").filter(|_| {
                    line.text.starts_with("s_addc") || line.text.starts_with("s_add_co_ci")
                }) && let Some(variable) = last_variable.take()
                {
                    named = Some(format!("{start}, {variable}@hi"));
                } else if let Some(own) = named.as_ref().filter(|own| own.contains(OWN_OFFSET)) {
                    last_variable = own
                        .rsplit(", ")
                        .next()
                        .and_then(|word| word.split(OWN_OFFSET).next())
                        .map(String::from);
                }
                if has_header && line.address == body[0].address {
                    named = Some(format!("s_branch .L{:x}", line.address + HEADER_BYTES));
                }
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
        let directive = |name: &str| {
            let value = assembly.directive(kernel, &format!(".amdhsa_{name}"))?;
            value.parse().ok()
        };
        let described = self.entries.get(kernel).copied();
        described.unwrap_or_else(|| Inputs::of_directives(directive))
    }
}
