//! A file of FlyDSL's cache: a pickle, around MLIR that may be compressed, around code objects.

use std::borrow::Cow;
use std::io::Read;

use anyhow::{Context, Result, ensure};
use memchr::memmem;

use super::mlir::Module;
use super::{Reader, Visitor, pickle};
use crate::model::Report;

/// The class that was pickled is named within so many bytes.
const HEAD_BYTES: usize = 64;
/// Real modules shrink by a factor of tens, and zeros by one of a thousand.
const MAX_EXPANSION: usize = 200;
const SMALL_BYTES: usize = 16 << 20;
pub const UNKNOWN_LDS: &str = "a FlyDSL kernel's LDS, and so its occupancy, are unknown where its \
    `smem` is not a constant; --dynamic-lds gives the LDS";

pub fn is_cached(head: &[u8]) -> bool {
    let head = &head[..head.len().min(HEAD_BYTES)];
    head.starts_with(&[pickle::PROTOCOL]) && memmem::find(head, b"flydsl.compiler.").is_some()
}

/// Whether a file that is not `is_cached` can be no other pickle either, as after a failed write.
pub fn is_remnant(head: &[u8]) -> bool {
    !head.starts_with(&[pickle::PROTOCOL])
        || head.len() < HEAD_BYTES && pickle::strings(head).is_err()
}

/// Each kernel comes with what is constant of its launch.
pub fn read(bytes: &[u8], reader: Reader) -> Result<Report> {
    let module = module(bytes).context("cannot read FlyDSL's cached kernel")?;
    let visit: Visitor = &|code, kernels| {
        for kernel in kernels.iter_mut() {
            if let Some(launch) = module.launches.get(&kernel.name) {
                if launch.dynamic_lds_bytes.is_none() {
                    kernel.needs_dynamic_lds();
                }
                kernel.set_launch(launch.clone());
            }
        }
        (reader.visit)(code, kernels)
    };
    let mut report = Report::default();
    for bytes in &module.code_objects {
        report.absorb(Reader { visit, ..reader }.code_object(bytes)?);
    }
    if report.measured().any(|own| own.figures.lds_bytes.is_none()) {
        report.caveats.insert(UNKNOWN_LDS.into());
    }
    Ok(report)
}

fn module(bytes: &[u8]) -> Result<Module> {
    let strings = pickle::strings(bytes)?;
    let value_of = |key: &[u8]| Some(strings.windows(2).find(|pair| pair[0] == key)?[1]);
    let text = match value_of(b"ir_zlib") {
        Some(compressed) => Cow::Owned(expanded(compressed)?),
        None => value_of(b"ir_text")
            .context("it holds no MLIR under a name that wavefit knows")?
            .into(),
    };
    let text = str::from_utf8(&text).context("its MLIR is damaged")?;
    let module = Module::parse(text)?;
    // A launcher that launches nothing needs no GPU code.
    let is_idle = module.launches.is_empty() && text.contains("llvm.func ");
    ensure!(
        is_idle || !module.code_objects.is_empty(),
        "its MLIR holds no code object"
    );
    Ok(module)
}

fn expanded(compressed: &[u8]) -> Result<Vec<u8>> {
    let most = (compressed.len() * MAX_EXPANSION).max(SMALL_BYTES);
    let mut text = Vec::new();
    flate2::bufread::ZlibDecoder::new(compressed)
        .take(most as u64 + 1)
        .read_to_end(&mut text)
        .context("its MLIR is damaged")?;
    ensure!(
        text.len() <= most,
        "it expands to over {MAX_EXPANSION} times its size, which is the limit"
    );
    Ok(text)
}
