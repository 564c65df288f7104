//! The directory in which wavefit keeps things between runs. All of it can be deleted.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Result, bail};
use md5::{Digest, Md5};
use rustix::process::geteuid;

/// A directory of this name that only the user can write to.
pub fn directory(name: &str) -> Result<PathBuf> {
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
        let directory = std::path::absolute(&cache)?.join(name);
        match create_private(&cache).and_then(|()| create_private(&directory)) {
            Ok(()) => return Ok(directory),
            Err(error) => causes += &format!("\n  {}: {error:#}", cache.display()),
        }
    }
    bail!("there is nowhere to keep the plugin; set XDG_CACHE_HOME to a writable directory{causes}")
}

/// A name for some contents.
pub fn digest(bytes: &[u8]) -> String {
    crate::text::hexadecimal(&Md5::digest(bytes))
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
    Ok(rustix::fs::access(directory, rustix::fs::Access::WRITE_OK)?)
}
