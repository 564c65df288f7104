//! Tells inputs apart by their first bytes, and by extension only where those say nothing.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Result, ensure};
use serde::de::IgnoredAny;

use crate::containers::{binary, flydsl};
use crate::system::files;
use crate::toolchain::Language;

pub const HEAD_BYTES: usize = 16 << 10;
const TEXT_BUNDLE: &str = "# __CLANG_OFFLOAD_BUNDLE__";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Source(Language),
    Ir,
    Assembly,
    /// A code object, an offload bundle, or a file that may hold them: a host's, or one of FlyDSL's cache.
    Binary,
    /// A JSON report or a baseline.
    Saved,
}

/// As much of a file as it takes to tell its kind.
pub fn head(path: &Path) -> io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(HEAD_BYTES);
    File::open(path)?
        .take(HEAD_BYTES as u64)
        .read_to_end(&mut head)?;
    Ok(head)
}

impl Kind {
    /// The kind of a file that clearly is an input, or that its name says ought to be one.
    pub fn of(path: &Path, head: &[u8]) -> Option<Kind> {
        if binary::is_binary(head) {
            return Some(Kind::Binary);
        }
        if binary::is_bitcode(head) {
            return Some(Kind::Ir);
        }
        let text = files::text(head);
        let text = text.trim_start();
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        // Documents and scripts may quote assembly, but they do not begin like it.
        if (text.starts_with(['.', ';']) || text.starts_with(TEXT_BUNDLE) || extension == "s")
            && has_kernel_directive(text)
        {
            return Some(Kind::Assembly);
        }
        if text.starts_with("; ModuleID") {
            return Some(Kind::Ir);
        }
        let first_key = text
            .strip_prefix('{')
            .and_then(|object| object.split('"').nth(1));
        let report_keys = ["schema", "kernels", "errors"];
        if first_key.is_some_and(|key| report_keys.contains(&key)) && text.contains("\"kernels\"") {
            return Some(Kind::Saved);
        }
        match extension.to_str()? {
            "hip" => Some(Kind::Source(Language::Hip)),
            "cl" => Some(Kind::Source(Language::OpenCl)),
            "ll" | "llir" | "bc" => Some(Kind::Ir),
            "amdgcn" | "rocmasm" => Some(Kind::Assembly),
            "hsaco" | "co" | "hipfb" | "kpack" | "whl" | "zip" => Some(Kind::Binary),
            _ => None,
        }
    }

    /// The likeliest kind of a file that the user says is an input.
    pub fn guess(path: &Path, head: &[u8]) -> Option<Kind> {
        let text = files::text(head);
        if path
            .extension()
            .is_some_and(|extension| ["cu", "cpp", "cc"].iter().any(|hip| extension == *hip))
        {
            Some(Kind::Source(Language::Hip))
        } else if has_kernel_directive(&text) || has_line(&text, &[".text", ".section", ".file"]) {
            Some(Kind::Assembly)
        } else if text.trim_start().starts_with('{') {
            Some(Kind::Saved)
        } else {
            has_line(
                &text,
                &["define ", "declare ", "target ", "source_filename", ";"],
            )
            .then_some(Kind::Ir)
        }
    }
}

/// Refuses a file of no known kind that may still hold GPU code, or may have been meant to.
pub fn check_unrecognized(path: &Path, head: &[u8]) -> Result<()> {
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    binary::whole(&name, head)?;
    let (stem, extension) = name.rsplit_once('.').unwrap_or_default();
    match extension {
        "s" | "json" => {
            let text = files::read_text(path)?;
            ensure!(!text.trim().is_empty(), "the file is empty");
            ensure!(
                !text.contains('\0'),
                "the file has zeros for text: was it written in full?"
            );
            let is_cut = match extension {
                // Assembly for any processor has a label or a signature.
                "s" => !text.contains(':') && !text.contains(".ident"),
                _ => serde_json::from_str::<IgnoredAny>(&text).is_err_and(|error| error.is_eof()),
            };
            ensure!(!is_cut, "the file is cut short");
        }
        // FlyDSL names a file by a hash, and keeps a lock beside it.
        "pkl" if stem.len() >= 16 && stem.bytes().all(|byte| byte.is_ascii_hexdigit()) => ensure!(
            !flydsl::is_remnant(head) && !path.with_extension("lock").exists(),
            "it is named like a file of FlyDSL's cache, but is damaged or cut short"
        ),
        _ => binary::unpacked(&name)?,
    }
    Ok(())
}

fn has_kernel_directive(text: &str) -> bool {
    has_line(
        text,
        &[".amdgcn_target", ".amdhsa_kernel", ".amdgpu_metadata"],
    )
}

fn has_line(text: &str, starts: &[&str]) -> bool {
    text.lines().any(|line| {
        starts
            .iter()
            .any(|start| line.trim_start().starts_with(start))
    })
}
