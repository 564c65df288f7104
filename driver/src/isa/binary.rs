//! Finds the code objects in a binary file: itself, a bundle's entries, a host file's fat binary,
//! or those of an archive's members.

use anyhow::{Context, Result, ensure};
use object::read::archive::ArchiveFile;
use object::{LittleEndian, Object, ObjectSection};

use super::bundle::{self, Entry};
use super::code_object::{self, Elf, Reading};
use crate::model::{Report, Target};

const ELF_MAGIC: &[u8] = b"\x7fELF";
/// 64 bits, little-endian: every GPU, and every host that ROCm runs on.
const ELF_64_LITTLE: &[u8] = b"\x7fELF\x02\x01";
const ARCHIVE_MAGIC: &[u8] = b"!<arch>\n";
const THIN_ARCHIVE_MAGIC: &[u8] = b"!<thin>\n";

/// The input is sound, but its kernels have no registers yet.
#[derive(Debug, thiserror::Error)]
#[error("its GPU code is still bitcode (-fgpu-rdc or LTO): give the linked library or executable")]
pub struct NotLinked;

pub fn is_binary(head: &[u8]) -> bool {
    bundle::is_bundle(head)
        || [ELF_MAGIC, ARCHIVE_MAGIC, THIN_ARCHIVE_MAGIC]
            .iter()
            .any(|magic| head.starts_with(magic))
}

/// A kernel's `file` is empty, or the archive member that it came from, in parentheses.
pub fn read(bytes: &[u8], reading: Reading) -> Result<Report> {
    ensure!(
        is_binary(bytes),
        "not a code object: it begins like neither an ELF file nor an offload bundle"
    );
    ensure!(
        !bytes.starts_with(THIN_ARCHIVE_MAGIC),
        "a thin archive holds no code: give its members"
    );
    if !bytes.starts_with(ARCHIVE_MAGIC) {
        return read_member(bytes, reading);
    }
    let mut report = Report::default();
    for member in ArchiveFile::parse(bytes)
        .context("the archive is damaged")?
        .members()
    {
        let member = member.context("the archive is damaged")?;
        let name = String::from_utf8_lossy(member.name());
        let contents = member.data(bytes).context("the archive is cut short")?;
        let mut part = read_member(contents, reading).with_context(|| format!("in {name}"))?;
        part.kernels
            .iter_mut()
            .for_each(|kernel| kernel.file = format!("({name})"));
        report.absorb(part);
    }
    Ok(report)
}

fn read_member(bytes: &[u8], reading: Reading) -> Result<Report> {
    if bundle::is_bundle(bytes) {
        return read_bundles(bytes, reading);
    }
    let mut report = Report::default();
    if !bytes.starts_with(ELF_64_LITTLE) {
        return Ok(report);
    }
    let elf = parse_elf(bytes)?;
    if elf.elf_header().e_machine.get(LittleEndian) == object::elf::EM_AMDGPU {
        return code_object::read(&elf, reading);
    }
    let mut has_bitcode = false;
    for section in elf.sections() {
        let name = section.name_bytes().context("the ELF file is damaged")?;
        if name == b".hip_fatbin" {
            report.absorb(read_bundles(
                section.data().context("`.hip_fatbin` is cut short")?,
                reading,
            )?);
        }
        has_bitcode |= name == b".llvm.offloading" || name.starts_with(bundle::MAGIC);
    }
    ensure!(!has_bitcode || !report.kernels.is_empty(), NotLinked);
    Ok(report)
}

fn read_bundles(bytes: &[u8], reading: Reading) -> Result<Report> {
    let mut report = Report::default();
    bundle::for_each_entry(bytes, &mut |Entry { id, contents }| {
        // SPIR-V is compiled when it is loaded, so it has no figures.
        if id.starts_with("host-") || id.contains("spirv") {
            return Ok(());
        }
        ensure!(!contents.starts_with(b"BC\xC0\xDE"), NotLinked);
        let part = parse_elf(contents).and_then(|elf| code_object::read(&elf, reading));
        let mut part = part.with_context(|| format!("in {}", id.escape_debug()))?;
        // One library may hold a kernel for both `xnack+` and `xnack-`.
        if let Some(target) = Target::within(&id) {
            part.add_features_to_variants(&target);
        }
        report.absorb(part);
        Ok(())
    })?;
    Ok(report)
}

fn parse_elf(bytes: &[u8]) -> Result<Elf<'_>> {
    Elf::parse(bytes).context("the ELF file is damaged or cut short")
}
