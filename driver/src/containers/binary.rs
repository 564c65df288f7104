//! Finds the code objects in a binary file: itself, a bundle's entries, what a host file embeds, or
//! those of the members of an archive or a wheel.

use std::io::{Cursor, Read};

use anyhow::{Context, Result, bail, ensure};
use isa::elf::Elf;
use memchr::memmem;
use object::read::archive::ArchiveFile;
use object::{FileKind, LittleEndian, Object, ObjectSection};

use super::bundle::{self, Entry};
use super::{Reader, code_object, flydsl, offloading};
use crate::model::{Report, Target};
use crate::system::files;

const ELF_MAGIC: &[u8] = b"\x7fELF";
/// 64 bits, little-endian: every GPU, and every host that ROCm runs on.
const ELF_64_LITTLE: &[u8] = b"\x7fELF\x02\x01";
/// The same, for the `amdhsa` runtime.
const CODE_OBJECT_MAGIC: &[u8] = b"\x7fELF\x02\x01\x01\x40";
const ARCHIVE_MAGIC: &[u8] = b"!<arch>\n";
const THIN_ARCHIVE_MAGIC: &[u8] = b"!<thin>\n";
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
const KPACK_MAGIC: &[u8] = b"KPAK";
const MAX_ZIP_DEPTH: u32 = 4;
/// Enough of a member to tell what it is.
const HEAD_BYTES: u64 = 16 << 10;
/// A member may unpack to so many times its size, or to so many bytes.
const MAX_PACKING: u64 = 100;
const SMALL_BYTES: u64 = 64 << 20;
pub const NOT_LINKED: &str = "its GPU code is still bitcode (-fgpu-rdc, OpenMP or LTO): give the linked library or executable";

/// Whether a file begins like one that this module reads, or can say something about.
pub fn is_binary(head: &[u8]) -> bool {
    let magics = [
        ELF_MAGIC,
        ARCHIVE_MAGIC,
        THIN_ARCHIVE_MAGIC,
        KPACK_MAGIC,
        offloading::MAGIC,
    ];
    bundle::is_bundle(head)
        || flydsl::is_cached(head)
        || is_windows(head)
        || magics.iter().any(|magic| head.starts_with(magic))
}

pub fn is_bitcode(head: &[u8]) -> bool {
    head.starts_with(b"BC\xC0\xDE") || head.starts_with(b"\xDE\xC0\x17\x0B")
}

/// A COFF object for x86-64 or Arm64, or a DLL or an executable.
fn is_windows(head: &[u8]) -> bool {
    match FileKind::parse(head) {
        // Its magic is only two bytes, but an object also has no optional header.
        Ok(FileKind::Coff) => head.get(16..18) == Some(&[0, 0]) && head[2..4] != [0, 0],
        kind => matches!(kind, Ok(FileKind::CoffBig | FileKind::Pe64)),
    }
}

/// Whether a host's bitcode holds GPU code. Its symbol table is plain text, so this needs no LLVM.
pub fn embeds_gpu_code(bitcode: &[u8]) -> bool {
    let has = |name: &str| memmem::find(bitcode, name.as_bytes()).is_some();
    has("__hip_fatbin") || has(".llvm.offloading") || has(".omp_offloading.")
}

/// A kernel's `file` is empty, or the member that it came from, in parentheses. So is that of a
/// member that could not be read.
pub fn read(bytes: &[u8], reader: Reader) -> Result<Report> {
    ensure!(
        is_binary(bytes) || bytes.starts_with(ZIP_MAGIC),
        "not a code object: it begins like neither an ELF file nor an offload bundle"
    );
    reader.any(bytes, 0)
}

/// Whether a host's section of this name has any bearing on its GPU code.
pub fn may_hold_gpu_code(name: &[u8]) -> bool {
    let starts: [&[u8]; 4] = [bundle::MAGIC, b".hip_fat", b".rocm_kpack", b".llvm.of"];
    starts.iter().any(|start| name.starts_with(start))
}

impl Reader<'_> {
    fn any(self, bytes: &[u8], depth: u32) -> Result<Report> {
        if bytes.starts_with(ZIP_MAGIC) {
            self.wheel(bytes, depth)
        } else if bytes.starts_with(ARCHIVE_MAGIC) {
            self.archive(bytes)
        } else {
            self.member(bytes)
        }
    }

    fn archive(self, bytes: &[u8]) -> Result<Report> {
        let archive = ArchiveFile::parse(bytes).context("the archive is damaged")?;
        // Cut between two members, an archive looks whole but for its index.
        for symbol in archive
            .symbols()
            .context("the archive is damaged")?
            .into_iter()
            .flatten()
        {
            let member = symbol.and_then(|symbol| archive.member(symbol.offset()));
            member.context("the archive is cut short")?;
        }
        let mut report = Report::default();
        for member in archive.members() {
            let member = member.context("the archive is damaged")?;
            let contents = member.data(bytes).context("the archive is cut short")?;
            let name = String::from_utf8_lossy(member.name());
            report.absorb(within(
                &name,
                whole(&name, contents).and_then(|()| self.member(contents)),
            ));
        }
        Ok(report)
    }

    /// `depth` counts the zip files around it.
    fn wheel(self, bytes: &[u8], depth: u32) -> Result<Report> {
        ensure!(depth < MAX_ZIP_DEPTH, "it is packed in too many zip files");
        let mut zip =
            zip::ZipArchive::new(Cursor::new(bytes)).context("it is damaged or cut short")?;
        let mut report = Report::default();
        for index in 0..zip.len() {
            let member = zip.by_index(index).context("it is damaged")?;
            let name = String::from_utf8_lossy(member.name_raw()).into_owned();
            let most =
                (member.compressed_size().min(bytes.len() as u64) * MAX_PACKING).max(SMALL_BYTES);
            report.absorb(within(&name, self.packed(&name, member, most, depth)));
        }
        Ok(report)
    }

    /// Only what begins like code is unpacked, and to at most so many bytes.
    fn packed(self, name: &str, mut member: impl Read, most: u64, depth: u32) -> Result<Report> {
        let head = files::read_stream(member.by_ref().take(HEAD_BYTES), 0)?;
        whole(name, &head)?;
        unpacked(name)?;
        // A wheel's loose bitcode is a library for a compiler, and not kernels.
        let may_be_code = is_binary(&head) || head.starts_with(ZIP_MAGIC) || is_bitcode(&head);
        if !may_be_code || name.ends_with(".bc") {
            return Ok(Report::default());
        }
        let contents = files::read_stream(head.chain(member).take(most + 1), 0)?;
        ensure!(
            contents.len() as u64 <= most,
            "it unpacks to over {MAX_PACKING} times its size, which no code does"
        );
        self.any(&contents, depth + 1)
    }

    /// Anything that holds no further files. What is not for a GPU gives an empty report.
    fn member(self, bytes: &[u8]) -> Result<Report> {
        if bundle::is_bundle(bytes) {
            self.bundles(bytes)
        } else if bytes.starts_with(offloading::MAGIC) {
            self.offloading(bytes)
        } else if flydsl::is_cached(bytes) {
            flydsl::read(bytes, self)
        } else if bytes.starts_with(THIN_ARCHIVE_MAGIC) {
            bail!("a thin archive holds no code: give its members")
        } else if bytes.starts_with(KPACK_MAGIC) {
            bail!("wavefit does not read kpack archives: give the library from before it was split")
        } else if is_bitcode(bytes) {
            let is_for_gpu = memmem::find(bytes, b"amdgcn-amd-amdhsa").is_some();
            ensure!(!is_for_gpu && !embeds_gpu_code(bytes), NOT_LINKED);
            Ok(Report::default())
        } else if is_code_object(bytes) {
            self.code_object(bytes)
        } else if bytes.starts_with(ELF_64_LITTLE) || is_windows(bytes) {
            self.host(bytes)
        } else {
            ensure!(
                !bytes.starts_with(ELF_MAGIC) || bytes.len() > 16 && bytes[4] != 0,
                "the ELF file is damaged or cut short"
            );
            Ok(Report::default())
        }
    }

    fn host(self, bytes: &[u8]) -> Result<Report> {
        let damaged = if is_windows(bytes) {
            "the COFF file is damaged or cut short"
        } else {
            "the ELF file is damaged or cut short"
        };
        let file = object::File::parse(bytes).context(damaged)?;
        let (mut report, mut has_section) = (Report::default(), false);
        for section in file.sections() {
            let name = section.name_bytes().context(damaged)?;
            let data = section.data().context(damaged)?;
            ensure!(!name.starts_with(bundle::MAGIC), NOT_LINKED);
            report.absorb(match name {
                // A DLL's section names are cut to eight bytes.
                b".hip_fatbin" | b".hip_fat" if data.iter().any(|&byte| byte != 0) => self.bundles(data)?,
                b".hip_fatbin" | b".hip_fat" | b".rocm_kpack_ref" => {
                    bail!("its GPU code has been taken out, as for a kpack archive or a file of debug info")
                }
                b".llvm.offloading" | b".llvm.of" => self.offloading(data)?,
                _ => continue,
            });
            has_section = true;
        }
        // A program may also hold code objects as plain data, to load by itself.
        for start in memmem::find_iter(bytes, CODE_OBJECT_MAGIC).filter(|_| !has_section) {
            if is_code_object(&bytes[start..]) && Elf::parse(&bytes[start..]).is_ok() {
                let part = self.code_object(&bytes[start..]);
                report.absorb(part.context("in a code object that it holds as data")?);
            }
        }
        Ok(report)
    }

    fn offloading(self, bytes: &[u8]) -> Result<Report> {
        let mut report = Report::default();
        for image in offloading::images(bytes)? {
            report.absorb(self.code_object(image)?);
        }
        Ok(report)
    }

    /// Reads a run of offload bundles.
    pub fn bundles(self, bytes: &[u8]) -> Result<Report> {
        let (mut report, mut has_native, mut has_spirv) = (Report::default(), false, false);
        bundle::for_each_entry(bytes, &mut |Entry { id, contents }| {
            has_spirv |= id.contains("spirv");
            if id.starts_with("host-") || id.contains("spirv") {
                return Ok(());
            }
            has_native = true;
            let mut part = (self.code_object(contents))
                .with_context(|| format!("in {}", id.escape_debug()))?;
            // One library may hold a kernel for both `xnack+` and `xnack-`.
            if let Some(target) = Target::within(&id) {
                part.add_features_to_variants(&target);
            }
            report.absorb(part);
            Ok(())
        })?;
        ensure!(
            has_native || !has_spirv,
            "its GPU code is SPIR-V, which has no figures until it is loaded"
        );
        Ok(report)
    }

    pub(super) fn code_object(self, bytes: &[u8]) -> Result<Report> {
        ensure!(!is_bitcode(bytes), NOT_LINKED);
        let elf = Elf::parse(bytes).context("the ELF file is damaged or cut short")?;
        code_object::read(&elf, self)
    }
}

fn is_code_object(bytes: &[u8]) -> bool {
    let header = object::from_bytes::<object::elf::FileHeader64<LittleEndian>>(bytes);
    bytes.starts_with(ELF_64_LITTLE)
        && header
            .is_ok_and(|(header, _)| header.e_machine.get(LittleEndian) == object::elf::EM_AMDGPU)
}

/// Whether a file's name says that it is built code.
pub fn is_named_like_binary(name: &str) -> bool {
    let name = name
        .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
        .to_lowercase();
    let extensions = "o obj a lib so dll pyd whl hsaco co hipfb kpack";
    (name.rsplit_once('.')).is_some_and(|(_, end)| extensions.split(' ').any(|known| known == end))
}

/// Refuses what a failed write or copy leaves of a binary file.
pub fn whole(name: &str, head: &[u8]) -> Result<()> {
    if is_named_like_binary(name) {
        ensure!(!head.is_empty(), "the file is empty");
        ensure!(
            head.iter().take(16).any(|&byte| byte != 0),
            "the file begins with zeros: was it written in full?"
        );
        let magics = [ELF_MAGIC, ARCHIVE_MAGIC, ZIP_MAGIC, bundle::MAGIC];
        let is_cut = head.len() < 64 && !head.starts_with(ARCHIVE_MAGIC) && !head.is_ascii();
        ensure!(
            !is_cut
                && !magics
                    .iter()
                    .any(|magic| magic.len() > head.len() && magic.starts_with(head)),
            "the file is cut short"
        );
    }
    Ok(())
}

/// Refuses a package, or built code that is compressed.
pub fn unpacked(name: &str) -> Result<()> {
    let name = name.to_lowercase();
    let (stem, extension) = name.rsplit_once('.').unwrap_or_default();
    let is_compressed = ["gz", "xz", "zst", "bz2", "lz4"].contains(&extension)
        && (stem.ends_with(".tar") || is_named_like_binary(stem));
    let is_package = ["tar", "tgz", "deb", "rpm", "conda", "aks2"].contains(&extension);
    ensure!(
        !is_compressed && !is_package,
        "it may hold GPU code, but wavefit does not unpack it"
    );
    Ok(())
}

/// Names a member's kernels and errors after it.
fn within(name: &str, part: Result<Report>) -> Report {
    let mut part = part.unwrap_or_else(|error| Report::failed("", &error));
    part.prefix_files(&format!("({name})"));
    part
}
