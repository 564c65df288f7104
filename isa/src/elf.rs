//! An AMDGPU ELF file: its symbols and its metadata notes.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::{Result, ensure};
use object::read::elf::{ElfFile64, ElfSymbol64, SectionHeader};
use object::{
    LittleEndian, Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget,
    SymbolKind,
};
use serde::de::DeserializeOwned;

use crate::listing::OWN_OFFSET;
use crate::machine_code;
use crate::metadata::Metadata;

pub type Elf<'a> = ElfFile64<'a, LittleEndian>;

const NT_AMDGPU_METADATA: u32 = 32;

/// The functions that are no kernels.
pub fn callable<'a>(elf: &Elf<'a>) -> Vec<&'a str> {
    let symbols = || elf.symbols().chain(elf.dynamic_symbols());
    let all: HashSet<_> = symbols().flat_map(|symbol| symbol.name()).collect();
    let functions =
        symbols().filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.is_definition());
    let mut names = BTreeSet::from_iter(functions.flat_map(|symbol| symbol.name()));
    names.retain(|name| !all.contains(&*format!("{name}.kd")));
    names.into_iter().collect()
}

/// The symbols of places inside functions.
pub fn labels<'a>(elf: &Elf<'a>) -> BTreeSet<&'a str> {
    let text = elf.section_by_name(".text").map(|section| section.index());
    let is_label = |symbol: &ElfSymbol64<'a, '_, LittleEndian>| {
        symbol.section_index() == text && symbol.kind() != SymbolKind::Text && symbol.is_local()
    };
    let names = elf
        .symbols()
        .filter(is_label)
        .flat_map(|symbol| symbol.name());
    names.filter(|name| !name.is_empty()).collect()
}

/// The stretches of code that no symbol covers, which a stripped file has in place of its callees.
pub fn unnamed_code<'a>(elf: &Elf<'a>) -> Result<Vec<&'a [u8]>> {
    let is_stripped = elf.symbol_table().is_none();
    let Some(text) = elf.section_by_name(".text").filter(|_| is_stripped) else {
        return Ok(Vec::new());
    };
    let code = text.data()?;
    let is_code = |symbol: &ElfSymbol64<_>| symbol.section_index() == Some(text.index());
    let span = |symbol: ElfSymbol64<_>| {
        let start = symbol.address().saturating_sub(text.address()) as usize;
        // One with no size runs on to the next.
        (
            start,
            (symbol.size() > 0).then(|| start.saturating_add(symbol.size() as usize)),
        )
    };
    let mut spans = BTreeSet::from_iter(elf.dynamic_symbols().filter(is_code).map(span));
    spans.insert((code.len(), None));
    let (mut gaps, mut covered) = (Vec::new(), Some(0));
    for (start, end) in spans {
        gaps.extend(covered.and_then(|covered| code.get(covered..start)));
        covered = end;
    }
    gaps.retain(|gap| !machine_code::without_trailing_filler(gap).is_empty());
    Ok(gaps)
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

/// The variables of a code object, and their entries in its global offset table.
pub struct Variables<'a> {
    /// By address, each with its size. An entry has none.
    all: BTreeMap<u64, (&'a str, Option<u64>)>,
}

impl<'a> Variables<'a> {
    pub fn of(elf: &Elf<'a>) -> Variables<'a> {
        let symbols = elf.symbols().chain(elf.dynamic_symbols());
        let data =
            symbols.filter(|symbol| symbol.kind() == SymbolKind::Data && symbol.is_definition());
        let mut all = BTreeMap::from_iter(data.filter_map(|symbol| {
            Some((symbol.address(), (symbol.name().ok()?, Some(symbol.size()))))
        }));
        let table = elf.section_by_name(".got").map_or(0..0, |table| {
            table.address()..table.address().saturating_add(table.size())
        });
        for (address, relocation) in elf
            .dynamic_relocations()
            .into_iter()
            .flatten()
            .filter(|(address, _)| table.contains(address))
        {
            if let RelocationTarget::Symbol(index) = relocation.target()
                && let Some(symbol) = elf
                    .dynamic_symbol_table()
                    .and_then(|symbols| symbols.symbol_by_index(index).ok())
                && let (SymbolKind::Data, Ok(name)) = (symbol.kind(), symbol.name())
            {
                all.insert(address, (name, None));
            }
        }
        Variables { all }
    }

    pub fn size(&self, name: &str) -> Option<u64> {
        self.all
            .values()
            .find_map(|&(own, size)| size.filter(|_| own == name))
    }

    /// How assembly would name an address.
    pub(crate) fn relocation(&self, address: u64) -> Option<String> {
        let (&start, &(name, size)) = self.all.range(..=address).next_back()?;
        let kind = if size.is_some() {
            "rel32"
        } else {
            "gotpcrel32"
        };
        (address - start < size.unwrap_or(1))
            .then(|| format!("\"{name}\"@{kind}{OWN_OFFSET}+{}", address - start))
    }
}
