//! The plugin that this executable carries, and its copy on disk.

use std::fs::{self, DirBuilder, Permissions};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Result, bail, ensure};
use md5::{Digest, Md5};
use rustix::process::geteuid;

use crate::system::files;

#[cfg(feature = "plugin")]
const PLUGIN: &[u8] = include_bytes!(env!("WAVEFIT_BUILT_PLUGIN"));
#[cfg(not(feature = "plugin"))]
const PLUGIN: &[u8] = &[];

/// A path that stays the same for one user and one build of wavefit.
pub fn path() -> Result<PathBuf> {
    ensure!(
        cfg!(feature = "plugin"),
        "this wavefit was built without its plugin: it reads built code, and compiles only with --stock"
    );
    let digest = Md5::digest(PLUGIN);
    let build: String = digest[..8]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    let variable = |name| {
        env::var_os(name)
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
    };
    let caches = [
        variable("XDG_CACHE_HOME").map(|cache| cache.join("wavefit")),
        variable("HOME").map(|home| home.join(".cache/wavefit")),
        Some(env::temp_dir().join(format!("wavefit.{}", geteuid().as_raw()))),
    ];
    let mut causes = String::new();
    for cache in caches.into_iter().flatten() {
        match install(&cache, &build) {
            Ok(path) => return Ok(path),
            Err(error) => causes += &format!("\n  {}: {error:#}", cache.display()),
        }
    }
    bail!("there is nowhere to keep the plugin; set XDG_CACHE_HOME to a writable directory{causes}")
}

fn install(cache: &Path, build: &str) -> Result<PathBuf> {
    create_private(cache)?;
    let directory = std::path::absolute(cache)?.join(build);
    let path = directory.join("libwavefit.so");
    if !fs::read(&path).is_ok_and(|bytes| bytes == PLUGIN) {
        create_private(&directory)?;
        files::replace(&path, PLUGIN)?;
        fs::set_permissions(&path, Permissions::from_mode(0o644))?;
    }
    Ok(path)
}

/// Compilers run the plugin's code, so nobody else may be able to swap it.
fn create_private(directory: &Path) -> io::Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o755)
        .create(directory)?;
    let (link, real) = (fs::symlink_metadata(directory)?, fs::metadata(directory)?);
    if link.uid() != geteuid().as_raw() || real.mode() & 0o022 != 0 {
        return Err(io::Error::other("other users can write to it"));
    }
    Ok(())
}
