//! Where LLVM's tools and clangs are installed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};

/// The version that wavefit compiles with, unless it is given a compiler.
pub const LLVM_MAJOR: &str = include_str!("../../../llvm-version.txt").trim_ascii();

pub fn named_llvm_bin() -> Option<PathBuf> {
    let directory = env::var_os("WAVEFIT_LLVM_BIN");
    directory
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

/// The first `name` on PATH.
pub fn on_path(name: impl AsRef<Path>) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let mut candidates = env::split_paths(&path).map(|directory| directory.join(&name));
    candidates.find(|path| path.is_file())
}

/// The directory of the file that a link leads to.
pub fn real_directory(tool: &Path) -> Option<PathBuf> {
    Some(fs::canonicalize(tool).ok()?.parent()?.to_owned())
}

/// The directories in which the system may have this version's tools, the likeliest first.
pub fn directories(major: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let debian = Some(PathBuf::from(format!("/usr/lib/llvm-{major}/bin")));
    [
        on_path(format!("llc-{major}")).and_then(|llc| real_directory(&llc)),
        debian.filter(|directory| directory.join("llc").is_file()),
        on_path("llc").and_then(|llc| Some(llc.parent()?.to_owned())),
    ]
    .into_iter()
    .flatten()
}

pub fn locate(directory: &Path, tool: &str, major: &str) -> Result<PathBuf> {
    // In a shared directory such as /usr/bin, the plain name may belong to another version.
    let paths = [format!("{tool}-{major}"), tool.to_owned()].map(|name| directory.join(name));
    let path = paths.into_iter().find(|path| path.is_file());
    path.with_context(|| {
        format!(
            "cannot find {tool} in {}. {}",
            directory.display(),
            advice(major)
        )
    })
}

pub fn advice(major: &str) -> String {
    format!(
        "wavefit needs LLVM {major}: install it (on Debian: llvm-{major}, clang-{major} \
         and lld-{major}), or set WAVEFIT_LLVM_BIN to its bin directory"
    )
}

/// The clangs on PATH and in the usual places, each once.
pub fn installed_clangs() -> Vec<PathBuf> {
    let entries = |directory: &Path| {
        let entries = fs::read_dir(directory).into_iter().flatten().flatten();
        let mut paths = Vec::from_iter(entries.map(|entry| entry.path()));
        paths.sort();
        paths
    };
    let name = |path: &Path| {
        path.file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    };
    let mut roots = Vec::from_iter(
        ["ROCM_PATH", "HIP_PATH"]
            .iter()
            .flat_map(env::var_os)
            .map(PathBuf::from),
    );
    roots.extend(
        entries("/opt".as_ref())
            .into_iter()
            .filter(|path| name(path).starts_with("rocm")),
    );
    roots.extend(
        entries("/usr/lib".as_ref())
            .into_iter()
            .filter(|path| name(path).starts_with("llvm-")),
    );

    let mut directories = Vec::from_iter(named_llvm_bin());
    directories.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    directories.extend(
        roots
            .iter()
            .flat_map(|root| [root.join("bin"), root.join("llvm/bin")]),
    );
    let is_clang = |path: &PathBuf| {
        let name = name(path);
        let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-');
        ["clang", "amdclang", "hipcc"].contains(&name)
    };
    let mut seen = HashSet::new();
    let found = directories.iter().flat_map(|directory| entries(directory));
    (found
        .filter(is_clang)
        .filter(|path| path.canonicalize().is_ok_and(|real| seen.insert(real))))
    .collect()
}
