//! What one run's tools share: a time limit, a directory for their files, and someone to tell.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::cleanup;
use super::process::{self, Output};
use crate::text::shell_line;

/// Hears what happens during a run. The library itself prints nothing.
pub trait Observer: Send + Sync {
    /// A tool is about to run. `line` is for a shell.
    fn command(&self, _line: &str) {}
    fn note(&self, _message: &str) {}
    fn warning(&self, _message: &str) {}
    /// Something that the result also records.
    fn error(&self, _message: &str) {}
    /// The function returned is called after each step, and dropped at the end.
    fn progress(&self, _activity: &'static str, _steps: usize) -> Box<dyn Fn() + Sync> {
        Box::new(|| {})
    }
}

impl Observer for () {}

pub struct Runner {
    /// The longest that one tool may run.
    pub timeout: Duration,
    /// Whether intermediate files outlive the run, so that its commands can be run again.
    pub keep_files: bool,
    pub observer: Arc<dyn Observer>,
    directory: OnceLock<PathBuf>,
}

/// A clone has a directory of its own.
impl Clone for Runner {
    fn clone(&self) -> Runner {
        Runner {
            observer: self.observer.clone(),
            directory: OnceLock::new(),
            ..*self
        }
    }
}

impl Default for Runner {
    fn default() -> Runner {
        Runner {
            timeout: Duration::from_secs(600),
            keep_files: false,
            observer: Arc::new(()),
            directory: OnceLock::new(),
        }
    }
}

impl Runner {
    /// Runs a step of a build, which must succeed.
    pub(crate) fn run(&self, command: &mut Command) -> Result<Output> {
        self.run_within(command, Duration::MAX)
    }

    /// The same, within so much CPU time.
    pub(crate) fn run_within(&self, command: &mut Command, cpu_limit: Duration) -> Result<Output> {
        self.announce(command);
        process::run(command, self.directory()?, self.timeout, cpu_limit)
    }

    /// Runs what is no compile of the user's, and so not bound by `timeout`.
    pub(crate) fn run_for(&self, command: &mut Command, limit: Duration) -> Result<Output> {
        self.announce(command);
        process::run(command, self.directory()?, limit, Duration::MAX)
    }

    fn announce(&self, command: &Command) {
        let words = [command.get_program()]
            .into_iter()
            .chain(command.get_args());
        let elsewhere = command
            .get_current_dir()
            .filter(|&path| path != Path::new("."));
        self.observer.command(&match elsewhere {
            Some(directory) => format!("(cd {} && {})", shell_line([directory]), shell_line(words)),
            None => shell_line(words),
        });
    }

    /// Runs a question such as `--version`, which a working tool answers at once.
    pub(crate) fn ask(&self, command: &mut Command) -> Result<Output> {
        process::run(
            command,
            self.directory()?,
            Duration::from_secs(60),
            Duration::MAX,
        )
    }

    /// A directory for one job. Unless kept, it goes when dropped, so that files do not pile up.
    pub(crate) fn work_directory(&self) -> Result<TempDir> {
        let parent = self.directory()?;
        let mut builder = tempfile::Builder::new();
        let directory = (builder.prefix("").disable_cleanup(self.keep_files)).tempdir_in(parent);
        directory.with_context(|| format!("cannot write to {}", parent.display()))
    }

    fn directory(&self) -> Result<&PathBuf> {
        let mut pending = cleanup::pending();
        if let Some(directory) = self.directory.get() {
            return Ok(directory);
        }
        // Tools run in other directories than this one.
        let directory = TempDir::with_prefix_in("wavefit-", std::path::absolute(env::temp_dir())?)
            .with_context(|| format!("cannot write to {}", env::temp_dir().display()))?;
        pending.directories.push(directory.path().to_owned());
        Ok(self.directory.get_or_init(|| directory.keep()))
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        let Some(directory) = self.directory.get() else {
            return;
        };
        let mut pending = cleanup::pending();
        pending.directories.retain(|other| other != directory);
        if self.keep_files {
            let place = directory.display();
            (self.observer).note(&format!("the commands' files are kept in {place}"));
        } else {
            cleanup::remove(directory);
        }
    }
}
