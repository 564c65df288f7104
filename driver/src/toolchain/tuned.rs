//! The builds that `tune` makes: some of a module's kernels, each with settings of its own.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use amdgpu::message::Message;
use amdgpu::tuning::Tuning;
use anyhow::{Context, Result, anyhow};

use super::build::{Build, Compiled, Generation, option, read_messages};
use crate::system::files;

/// A tuning file that has been read.
pub struct TuningFile {
    pub tuning: Tuning,
}

impl TuningFile {
    pub fn read(path: &Path) -> Result<TuningFile> {
        let tuning = files::read_text(path)
            .and_then(|text| Tuning::parse(&text).map_err(|why| anyhow!(why)));
        Ok(TuningFile {
            tuning: tuning.with_context(|| format!("cannot read {}", path.display()))?,
        })
    }

    pub fn has_entry_for(&self, kernel: &str) -> bool {
        let mut entries = self.tuning.entries.iter();
        entries.any(|entry| entry.subject.kernel == kernel && !entry.settings.is_empty())
    }
}

impl Build<'_> {
    /// The optimised code of these kernels, and of all that could change how they compile.
    pub fn part(&self, kernels: &[&str]) -> Result<PathBuf> {
        let (mut opt, part) = (self.opt_keeping(kernels)?, self.file("part.bc"));
        opt.arg("-passes=wavefit-isolate<sharers>")
            .arg(self.optimized()?);
        self.runner.run(opt.arg("-o").arg(&part))?;
        Ok(part)
    }

    /// The option that gives opt a tuning. It is a copy, in the encoding that the plugin reads.
    pub(super) fn tuning_option(&self, tuning: &Tuning) -> Result<OsString> {
        Ok(option("-wavefit-tuning=", &self.write_tuning(tuning)?))
    }

    pub fn write_tuning(&self, tuning: &Tuning) -> Result<PathBuf> {
        let path = self.file("tuning.json");
        files::write(&path, tuning.text()).map(|()| path)
    }

    /// Builds the kernels in `only`, or all if it is empty, with the passes and a tuning.
    pub fn tuned(
        &self,
        optimized: &Path,
        only: &[&str],
        tuning: &Tuning,
        verifies: bool,
        cpu_limit: Duration,
    ) -> Result<(Compiled, Vec<Message>)> {
        let (bitcode, messages) = (self.file("tuned.bc"), self.message_file()?);
        let isolate = only.first().map_or("", |_| "wavefit-isolate,");
        let mut opt = self.opt_keeping(only)?;
        opt.arg(format!("-passes={isolate}wavefit"))
            .arg(self.tuning_option(tuning)?);
        opt.arg(option("-wavefit-messages=", &messages));
        opt.arg(optimized).arg("-o").arg(&bitcode);
        self.runner.run_within(&mut opt, cpu_limit)?;
        let generation = Generation {
            loads_plugin: true,
            verifies,
            options: Vec::new(),
        };
        let compiled = self.generate(bitcode, generation, cpu_limit)?;
        Ok((compiled, read_messages(&messages)?))
    }

    /// The stock build with options for LLVM, as after `-mllvm`.
    pub fn with_options(&self, options: &[String]) -> Result<Compiled> {
        let generation = Generation {
            options: options.iter().map(OsString::from).collect(),
            ..Generation::default()
        };
        self.generate(
            self.optimized()?.to_owned(),
            generation,
            self.runner.timeout,
        )
    }
}
