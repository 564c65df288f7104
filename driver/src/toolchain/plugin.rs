//! The plugin for each version of LLVM: the one that this executable carries, those of a release
//! archive, and those that were built on demand.

use std::env;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use amdgpu::llvm::WITH_PASSES;
use anyhow::{Context, Result, bail, ensure};

use super::{Compiler, LLVM_MAJOR, plugin_source};
use crate::system::{Runner, files, user_cache};
use crate::text::shell_line;

#[cfg(feature = "plugin")]
const CARRIED: &[u8] = include_bytes!(env!("WAVEFIT_BUILT_PLUGIN"));
#[cfg(not(feature = "plugin"))]
const CARRIED: &[u8] = &[];
const NAME: &str = "libwavefit.so";
/// Beside a plugin that was built on demand: the directory of the LLVM that it was built with.
const BUILT_WITH: &str = "built-with";

/// The plugin for the default LLVM, at a path that stays the same for one user and one wavefit.
pub fn path() -> Result<PathBuf> {
    ensure!(
        cfg!(feature = "plugin"),
        "this wavefit was built without its plugin; `wavefit plugin-path --compiler CLANG` builds one"
    );
    let path = user_cache::directory(&user_cache::digest(CARRIED))?.join(NAME);
    if !fs::read(&path).is_ok_and(|bytes| bytes == CARRIED) {
        install(&path, CARRIED)?;
    }
    Ok(path)
}

/// The plugin for a compiler's version. One that is missing is built, which takes minutes.
pub fn find_or_build(compiler: &Compiler, runner: &Runner) -> Result<PathBuf> {
    let path = place(compiler)?;
    if !path.is_file() {
        let _one_build_at_a_time = files::Lock::beside(&path)?;
        if !path.is_file() {
            let (library, llvm) = plugin_source::build(compiler, runner).with_context(|| {
                format!("cannot build the plugin for LLVM {}", compiler.major())
            })?;
            files::replace(
                &path.with_file_name(BUILT_WITH),
                llvm.as_os_str().as_encoded_bytes(),
            )?;
            install(&path, &library)?;
        }
    }
    Ok(path)
}

pub(crate) fn existing(compiler: &Compiler) -> Result<PathBuf> {
    let path = place(compiler)?;
    if !path.is_file() {
        let clang = compiler
            .own
            .clone()
            .unwrap_or(compiler.directory.join("clang"));
        let (major, clang) = (compiler.major(), shell_line([clang]));
        bail!(
            "the plugin for LLVM {major} is not built yet; `wavefit plugin-path --compiler {clang}` builds it"
        );
    }
    Ok(path)
}

pub(super) fn built_with(plugin: &Path) -> Option<PathBuf> {
    files::read_text(&plugin.with_file_name(BUILT_WITH))
        .ok()
        .map(PathBuf::from)
}

/// Where the plugin is, or will be.
fn place(compiler: &Compiler) -> Result<PathBuf> {
    let major = compiler.major();
    if major == LLVM_MAJOR && cfg!(feature = "plugin") {
        return path();
    }
    let (first, last) = WITH_PASSES.into_inner();
    ensure!(
        major
            .parse()
            .is_ok_and(|major| WITH_PASSES.contains(&major)),
        "wavefit has passes for LLVM {first} to {last}, and none for {}",
        compiler.name
    );
    let executable = env::current_exe().unwrap_or_default();
    let shipped = executable.ancestors().nth(2).unwrap_or(&executable);
    let shipped = shipped.join(format!("lib/wavefit/llvm{major}/{NAME}"));
    if shipped.is_file() {
        return Ok(shipped);
    }
    let name = format!("{}-llvm{major}", user_cache::digest(plugin_source::ARCHIVE));
    Ok(user_cache::directory(&name)?.join(NAME))
}

fn install(path: &Path, library: &[u8]) -> Result<()> {
    files::replace(path, library)?;
    Ok(fs::set_permissions(path, Permissions::from_mode(0o644))?)
}
