//! An AMDGPU ELF file: its metadata notes, kernel descriptors and code.

use std::collections::{BTreeMap, HashMap, HashSet};

use amdgpu::{Gpu, PROCESSORS};
use anyhow::{Context, Result, ensure};
use md5::{Digest, Md5};
use object::read::elf::{ElfFile64, FileHeader, SectionHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolKind};
use serde::de::{DeserializeOwned, IgnoredAny};

use super::metadata::{Descriptor, Entry, Metadata, SGPR_GRANULE};
use super::{Keep, counts, machine_code};
use crate::model::pressure::Code;
use crate::model::{Kernel, Report, Target};

pub type Elf<'a> = ElfFile64<'a, LittleEndian>;

const ELFOSABI_AMDGPU_HSA: u8 = 64;
const NT_AMDGPU_METADATA: u32 = 32;
/// Offsets in a kernel descriptor.
const LDS_BYTES_AT: usize = 0;
const SCRATCH_BYTES_AT: usize = 4;
const RESOURCES_AT: usize = 48;

pub fn read(elf: &Elf, keep: Keep) -> Result<Report> {
    let identity = &elf.elf_header().e_ident;
    ensure!(
        identity.os_abi.0 == ELFOSABI_AMDGPU_HSA,
        "the code object is not for the `amdhsa` runtime"
    );
    let version = u32::from(identity.abi_version) + 2;
    ensure!(
        (4..=6).contains(&version),
        "the code object is version {version}, and wavefit reads 4 to 6"
    );

    let symbols = symbols(elf)?;
    let mut report = Report::default();
    for metadata in notes::<IgnoredAny>(elf)? {
        let target = metadata.target().or_else(|| target_in_header(elf));
        let target = target.context("the code object does not name a known target")?;
        for entry in metadata.kernels() {
            let name = entry.name();
            let find = |name: &str| {
                symbols
                    .get(name)
                    .with_context(|| format!("the symbol `{name}` is missing"))
            };
            let bytes = find(&format!("{name}.kd"))?;
            let descriptor = descriptor(bytes, &target, entry)
                .with_context(|| format!("the descriptor of `{name}` is cut short"))?;
            let mut kernel = entry.kernel(&target, &descriptor)?;
            let code = find(name)?;
            kernel.figures.code_bytes = code.len().try_into().ok();
            let encoding = target.facts().and_then(|processor| processor.encoding);
            if let Some(encoding) = encoding.filter(|_| !matches!(keep, Keep::Resources))
                && let Some(function) = machine_code::decode(name, code, encoding)
            {
                counts::count(&function, target.facts(), &mut kernel);
            }
            report.kernels.push(kernel);
        }
    }
    let descriptors = symbols.keys().filter(|name| name.ends_with(".kd")).count();
    ensure!(
        report.kernels.len() >= descriptors,
        "a kernel is missing from the code object's metadata"
    );
    report.toolchain.extend(producer(elf));
    let strings = elf
        .section_by_name(".debug_str")
        .and_then(|each| each.uncompressed_data().ok());
    let strings = || {
        strings
            .as_deref()
            .unwrap_or_default()
            .split(|&byte| byte == 0)
    };
    // Triton names itself as the producer, and a Python file as the source.
    if strings().any(|text| text == b"triton") && strings().any(|text| text.ends_with(b".py")) {
        report
            .kernels
            .iter_mut()
            .for_each(Kernel::needs_dynamic_lds);
    }
    if let Keep::Code(visit) = keep {
        visit(&Code::Object(elf.data().to_vec()), &mut report.kernels)?;
    }
    Ok(report)
}

/// For each kernel, a hash that has taken in its code, its descriptor's inputs, and all that it might call.
pub fn digests(code_object: &[u8], kernels: &[&str]) -> Result<Vec<Md5>> {
    let elf = Elf::parse(code_object)?;
    let (symbols, mut callees) = (symbols(&elf)?, Md5::new());
    let mut callable = callable(&elf);
    callable.sort_unstable();
    callable
        .iter()
        .filter_map(|name| symbols.get(name))
        .for_each(|code| callees.update(code));
    let of_kernel = |name: &&str| {
        let descriptor = symbols
            .get(&*format!("{name}.kd"))
            .and_then(|bytes| bytes.get(RESOURCES_AT..));
        let parts = symbols.get(name).copied().into_iter().chain(descriptor);
        parts.fold(callees.clone(), Md5::chain_update)
    };
    Ok(kernels.iter().map(of_kernel).collect())
}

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

fn descriptor(bytes: &[u8], target: &Target, entry: &Entry<IgnoredAny>) -> Option<Descriptor> {
    let resources = word(bytes, RESOURCES_AT)?;
    let wgp_mode = resources & (1 << 29) != 0;
    let granule = entry
        .gpu(target, wgp_mode)
        .map_or(0, Gpu::descriptor_granule);
    Some(Descriptor {
        vgpr: ((resources & 0x3f) + 1) * granule,
        sgpr: ((resources >> 6 & 0xf) + 1) * SGPR_GRANULE,
        lds_bytes: word(bytes, LDS_BYTES_AT)?,
        scratch_bytes: word(bytes, SCRATCH_BYTES_AT)?,
        wgp_mode,
    })
}

/// For hand-written code, whose metadata names no target.
fn target_in_header(elf: &Elf) -> Option<Target> {
    let machine = elf.elf_header().e_flags(LittleEndian).0 as u8;
    let processor = PROCESSORS.iter().find(|each| each.machine == machine)?;
    Some(Target::new(processor.name))
}

/// The compilers and the linker, as they signed the file.
fn producer(elf: &Elf) -> Vec<String> {
    let comment = elf
        .section_by_name(".comment")
        .and_then(|section| section.data().ok());
    let lines = comment
        .unwrap_or_default()
        .split(|&byte| byte == 0)
        .filter(|line| !line.is_empty());
    lines
        .map(|line| String::from_utf8_lossy(line).into_owned())
        .collect()
}
