//! Runs a program with the libraries that this executable carries.

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::io::Cursor;
use std::os::fd::AsRawFd;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use amdgpu::recorder::{SETTINGS, Settings};
use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::system::{Runner, files, process};

/// The recorder comes first. The rest take the real runtime's place: see `build.rs`.
const LIBRARIES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/recorder.zip"));

/// The directory in which the recorder and the driver meet.
pub struct Stage {
    directory: TempDir,
    held: File,
    libraries: Vec<String>,
}

pub enum Ending {
    Status(i32),
    Signal(&'static str),
    OutOfTime,
}

impl Stage {
    pub fn new(runner: &Runner, settings: Settings) -> Result<Stage> {
        let (directory, mut zip) = (
            runner.work_directory()?,
            zip::ZipArchive::new(Cursor::new(LIBRARIES))?,
        );
        zip.extract(directory.path())
            .context("cannot unpack the recorder")?;
        files::write(
            &directory.path().join(SETTINGS),
            serde_json::to_vec(&settings)?,
        )?;
        let mut libraries = Vec::new();
        for at in 0..if settings.on_gpu { 1 } else { zip.len() } {
            libraries.push(String::from_utf8_lossy(zip.by_index(at)?.name_raw()).into_owned());
        }
        Ok(Stage {
            held: File::open(directory.path())?,
            directory,
            libraries,
        })
    }

    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    /// The same directory by a path that is short enough for a socket, and has no space for the loader to split it at.
    pub fn plain_path(&self) -> PathBuf {
        format!("/proc/{}/fd/{}", std::process::id(), self.held.as_raw_fd()).into()
    }

    pub fn run(&self, words: &[OsString], limit: Duration) -> Result<Ending> {
        let own = self
            .libraries
            .iter()
            .map(|name| self.plain_path().join(name).into_os_string());
        let preloaded = Vec::from_iter(own.chain(env::var_os("LD_PRELOAD"))).join(":".as_ref());
        let (program, arguments) = words.split_first().context("give a program to run")?;
        let status = process::run_attached(
            Command::new(program)
                .args(arguments)
                .env("LD_PRELOAD", preloaded),
            limit,
        )?;
        Ok(
            status.map_or(Ending::OutOfTime, |status| match status.signal() {
                Some(signal) => Ending::Signal(
                    signal_hook::low_level::signal_name(signal).unwrap_or("a signal"),
                ),
                None => Ending::Status(status.code().unwrap_or(1)),
            }),
        )
    }
}
