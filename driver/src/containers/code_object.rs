//! The kernels of a code object.

use amdgpu::{Gpu, PROCESSORS};
use anyhow::{Context, Result, ensure};
use isa::elf::{Elf, callable, notes, symbols, unnamed_code, word};
use isa::machine_code;
use isa::metadata::Entry;
use md5::{Digest, Md5};
use object::read::elf::FileHeader;
use object::{LittleEndian, Object, ObjectSection};
use serde::de::IgnoredAny;

use super::kernel::{Descriptor, SGPR_GRANULE, count, described, gpu};
use super::{MachineCode, Reader};
use crate::model::{Kernel, Report, Target};

const ELFOSABI_AMDGPU_HSA: u8 = 64;
/// Offsets in a kernel descriptor.
const LDS_BYTES_AT: usize = 0;
const SCRATCH_BYTES_AT: usize = 4;
const RESOURCES_AT: usize = 48;

pub fn read(elf: &Elf, reader: Reader) -> Result<Report> {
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
            let mut kernel = described(entry, &target, &descriptor)?;
            let code = find(name)?;
            kernel.figures.code_bytes = code.len().try_into().ok();
            let encoding = target.facts().and_then(|processor| processor.encoding);
            if let Some(encoding) = encoding.filter(|_| reader.counts_instructions)
                && let Some(function) = machine_code::decode(name, code, encoding)
            {
                count(&function, target.facts(), &mut kernel);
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
        .and_then(|section| section.uncompressed_data().ok());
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
    (reader.visit)(MachineCode::Object(elf.data()), &mut report.kernels)?;
    Ok(report)
}

/// For each kernel, a hash that has taken in its code, its descriptor's inputs, and all that it might call.
pub fn digests(code_object: &[u8], kernels: &[&str]) -> Result<Vec<Md5>> {
    let elf = Elf::parse(code_object)?;
    let (symbols, mut callees) = (symbols(&elf)?, Md5::new());
    let named = callable(&elf)
        .into_iter()
        .filter_map(|name| symbols.get(name).copied());
    for code in named.chain(unnamed_code(&elf)?) {
        callees.update(code);
    }
    let of_kernel = |name: &&str| {
        let descriptor = symbols
            .get(&*format!("{name}.kd"))
            .and_then(|bytes| bytes.get(RESOURCES_AT..));
        let parts = symbols.get(name).copied().into_iter().chain(descriptor);
        parts.fold(callees.clone(), Md5::chain_update)
    };
    Ok(kernels.iter().map(of_kernel).collect())
}

fn descriptor(bytes: &[u8], target: &Target, entry: &Entry<IgnoredAny>) -> Option<Descriptor> {
    let resources = word(bytes, RESOURCES_AT)?;
    let wgp_mode = resources & (1 << 29) != 0;
    let granule = gpu(entry, target, wgp_mode).map_or(0, Gpu::descriptor_granule);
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
    let processor = PROCESSORS
        .iter()
        .find(|processor| processor.machine == machine)?;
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
