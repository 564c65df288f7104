//! Reading what users saved, and writing so that a file is whole or untouched.

use std::borrow::Cow;
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rustix::fs::{FlockOperation, flock};

use super::cleanup;

/// The largest input, and the most that one compressed bundle may expand to.
pub const MAX_BYTES: u64 = 4 << 30;

/// Decodes UTF-8, or what a byte order mark announces.
pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    check_size(size)?;
    read_stream(file, size)
}

pub fn read_stream(stream: impl Read, expected_size: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(expected_size as usize);
    let size = stream.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64;
    check_size(size)?;
    Ok(bytes)
}

fn check_size(size: u64) -> Result<()> {
    let limit = MAX_BYTES >> 30;
    ensure!(size <= MAX_BYTES, "larger than the limit of {limit} GiB");
    Ok(())
}

pub fn read_text(path: &Path) -> Result<String> {
    Ok(text(&read(path)?).into_owned())
}

/// Writes an intermediate file.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    fs::write(path, contents).with_context(|| format!("cannot write {}", path.display()))
}

/// Writes a file of the user's, which no reader ever sees half written.
pub fn replace(path: &Path, contents: &[u8]) -> Result<()> {
    try_replace(path, contents).with_context(|| format!("cannot write {}", path.display()))
}

fn try_replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    if existing
        .as_ref()
        .is_some_and(|metadata| !metadata.is_file())
    {
        // A device or a pipe cannot be renamed over.
        return fs::write(path, contents);
    }
    // Write through a symbolic link, not over it.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let _no_signal_until_done = cleanup::pending();
    let mut file = tempfile::Builder::new()
        .prefix(".wavefit-")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(path.parent().unwrap_or(&path))?;
    if let Some(metadata) = existing {
        file.as_file().set_permissions(metadata.permissions())?;
    }
    file.as_file_mut().write_all(contents)?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    Ok(())
}

/// The right to read, change and replace a file. Whoever else asks for it waits.
pub(crate) struct Lock {
    path: PathBuf,
    _held: File,
}

impl Lock {
    pub fn beside(file: &Path) -> Result<Lock> {
        let real = fs::canonicalize(file).unwrap_or_else(|_| file.to_owned());
        let name = real.file_name().unwrap_or_default().to_string_lossy();
        let path = real.with_file_name(format!(".{name}.lock"));
        let acquire = || -> io::Result<File> {
            loop {
                let held = File::create(&path)?;
                flock(&held, FlockOperation::LockExclusive)?;
                // The last holder may have removed the file that this one waited on.
                let inode = held.metadata()?.ino();
                if fs::metadata(&path).is_ok_and(|now| now.ino() == inode) {
                    return Ok(held);
                }
            }
        };
        let _held = acquire().with_context(|| format!("cannot write {}", file.display()))?;
        Ok(Lock { path, _held })
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
