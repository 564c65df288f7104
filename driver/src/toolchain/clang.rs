//! The clang command for a HIP or OpenCL source.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::slice;
use std::sync::atomic::Ordering;

use anyhow::Result;

use super::Compiler;
use crate::model::Target;
use crate::system::process::{self, ToolError};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Hip,
    OpenCl,
}

/// Compiles `source` to optimised device bitcode; the caller adds the output.
pub fn command(
    compiler: &Compiler,
    language: Language,
    source: &Path,
    target: &Target,
) -> Result<Command> {
    let base = || -> Result<Command> {
        let mut clang = compiler.llvm()?.command("clang")?;
        match language {
            Language::Hip => clang
                .args([
                    "-x",
                    "hip",
                    "--offload-device-only",
                    "--no-gpu-bundle-output",
                    "-fuse-cuid=none",
                ])
                .arg(format!("--offload-arch={target}")),
            Language::OpenCl => clang
                .args(["-x", "cl", "--target=amdgcn-amd-amdhsa"])
                .arg(format!("-mcpu={target}")),
        };
        clang.args(["-O3", "-c", "-emit-llvm", "-fno-crash-diagnostics"]);
        if compiler.settings.source_lines {
            clang.args(["-gline-tables-only", "-fno-discard-value-names"]);
        }
        let flags = compiler.settings.clang_flags.iter();
        clang.args(flags.filter(|flag| targets_in(slice::from_ref(flag)).is_empty()));
        // clang has no `--`, and must not take the file for an option.
        let dashed = source.as_os_str().as_encoded_bytes().starts_with(b"-");
        clang.arg(if dashed {
            Path::new(".").join(source)
        } else {
            source.to_owned()
        });
        Ok(clang)
    };
    // Where ROCm is not installed, a source that needs nothing from it should still compile.
    let complaints = match process::run(base()?.arg("-###"), compiler.settings.timeout) {
        Ok(output) => output.stderr,
        Err(error) => match error.downcast()? {
            ToolError::Failed { stderr, .. } => stderr,
            other => return Err(other.into()),
        },
    };
    let mut clang = base()?;
    if complaints.contains("cannot find ROCm device library") {
        clang.arg("-nogpulib");
        compiler.lacks_device_library.store(true, Ordering::Relaxed);
    }
    if complaints.contains("cannot find HIP runtime") {
        clang.arg("-nogpuinc");
    }
    Ok(clang)
}

/// The targets that the user's flags name. wavefit builds for them one at a time.
pub fn targets_in(flags: &[OsString]) -> Vec<Target> {
    let lists = flags.iter().filter_map(|flag| {
        let (name, list) = flag.to_str()?.split_once('=')?;
        ["--offload-arch", "-mcpu"].contains(&name).then_some(list)
    });
    lists
        .flat_map(|list| list.split(','))
        .filter_map(|name| name.parse().ok())
        .collect()
}

/// The level at which clang itself would generate code, as an option for llc.
pub fn code_generation_level(flags: &[OsString]) -> &'static str {
    match flags
        .iter()
        .rev()
        .find_map(|flag| flag.to_str()?.strip_prefix("-O"))
    {
        Some("0") => "-O0",
        Some("" | "1" | "g") => "-O1",
        Some("2" | "s" | "z") => "-O2",
        _ => "-O3",
    }
}
