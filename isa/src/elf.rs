//! An AMDGPU ELF file: its symbols and its metadata notes.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Result, ensure};
use object::read::elf::{ElfFile64, SectionHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolKind};
use serde::de::DeserializeOwned;

use crate::machine_code;
use crate::metadata::Metadata;

pub type Elf<'a> = ElfFile64<'a, LittleEndian>;

const NT_AMDGPU_METADATA: u32 = 32;

/// The functions that are no kernels.
pub fn callable<'a>(elf: &Elf<'a>) -> Vec<&'a str> {
    let all: HashSet<_> = elf.symbols().flat_map(|symbol| symbol.name()).collect();
    let functions = elf
        .symbols()
        .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.is_definition());
    functions
        .flat_map(|symbol| symbol.name())
        .filter(|name| !all.contains(&*format!("{name}.kd")))
        .collect()
}

/// One for each object that was linked in.
pub fn notes<A: DeserializeOwned>(elf: &Elf) -> Result<Vec<Metadata<A>>> {
    let mut found = Vec::new();
    for section in elf.elf_section_table().iter() {
        let Some(mut notes) = section.notes(LittleEndian, elf.data())? else {
            continue;
        };
        while let Some(note) = notes.next()? {
            if note.name() == b"AMDGPU" && note.n_type(LittleEndian).0 == NT_AMDGPU_METADATA {
                found.push(Metadata::from_message_pack(note.desc())?);
            }
        }
    }
    ensure!(!found.is_empty(), "the code object has no metadata note");
    Ok(found)
}

/// The bytes of each function and kernel descriptor.
pub fn symbols<'a>(elf: &Elf<'a>) -> Result<HashMap<&'a str, &'a [u8]>> {
    let mut placed = BTreeMap::new();
    for symbol in elf.symbols().chain(elf.dynamic_symbols()) {
        let (Some(section), Ok(name)) = (symbol.section_index(), symbol.name()) else {
            continue;
        };
        // Hand-written kernels may have no type; their inner labels are local.
        if symbol.kind() == SymbolKind::Text || symbol.is_global() || name.ends_with(".kd") {
            placed.insert((section.0, symbol.address(), name), symbol.size());
        }
    }
    let mut symbols = HashMap::new();
    for (&(index, address, name), &size) in &placed {
        let section = elf.section_by_index(object::SectionIndex(index))?;
        let data = section.data()?;
        let start = address
            .checked_sub(section.address())
            .and_then(|offset| data.get(offset as usize..));
        let bytes = start.and_then(|rest| match size {
            0 => {
                let next = placed.range((index, address.checked_add(1)?, "")..).next();
                let length = next
                    .filter(|(key, _)| key.0 == index)
                    .map(|(key, _)| key.1 - address);
                Some(machine_code::without_trailing_filler(rest.get(
                    ..length.map_or(rest.len(), |length| length as usize),
                )?))
            }
            _ => rest.get(..size as usize),
        });
        symbols.extend(bytes.map(|bytes| (name, bytes)));
    }
    Ok(symbols)
}

pub fn word(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}
