//! The builds that `explain` makes: some of a module's kernels, changed by a pipeline of its choice.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use amdgpu::message::Message;
use anyhow::Result;

use super::build::{Build, Compiled, Generation, Start, option, read_messages};

impl Build<'_> {
    /// The symbols that the input defines, its kernels among them.
    pub fn symbols(&self) -> Result<Vec<String>> {
        let mut llvm_nm = self.tool("llvm-nm")?;
        llvm_nm.args(["--defined-only", "--just-symbol-name", "--quiet"]);
        llvm_nm.arg(match &self.start {
            Start::Bitcode(input) => input,
            Start::Source(_) => self.optimized()?,
        });
        let listing = self.runner.run(&mut llvm_nm)?.stdout;
        Ok(listing.lines().map(str::to_owned).collect())
    }

    /// Spares `opt -O2` the functions that have no bearing on these kernels.
    pub fn narrow(&mut self, kernels: &[String]) -> Result<()> {
        if let Start::Bitcode(input) = &self.start
            && self.job.optimize
        {
            let narrowed = self.file("narrowed.bc");
            let mut opt = self.opt_keeping(kernels)?;
            opt.arg("-passes=wavefit-isolate<sharers>").arg(input);
            self.runner.run(opt.arg("-o").arg(&narrowed))?;
            self.start = Start::Bitcode(narrowed);
        }
        Ok(())
    }

    /// Runs `passes` on the optimised code of some kernels, or of all if none is named.
    pub fn transform(
        &self,
        kernels: &[String],
        passes: &str,
        options: &[String],
        limit: Duration,
    ) -> Result<(PathBuf, Vec<Message>)> {
        let (bitcode, messages) = (self.file("changed.bc"), self.message_file()?);
        let isolate = kernels.first().map_or("", |_| "wavefit-isolate,");
        let mut opt = self.opt_keeping(kernels)?;
        opt.arg(format!("-passes={isolate}{passes}")).args(options);
        opt.arg(option("-wavefit-messages=", &messages));
        opt.arg(self.optimized()?).arg("-o").arg(&bitcode);
        self.runner.run_within(&mut opt, limit)?;
        Ok((bitcode, read_messages(&messages)?))
    }

    /// Stock code, with each function's frame.
    pub fn stock_with_frames(&self, bitcode: PathBuf) -> Result<Compiled> {
        let messages = self.message_file()?;
        // With this option the plugin only watches.
        let options = vec![option("-wavefit-frames=", &messages)];
        let generation = Generation {
            loads_plugin: true,
            verifies: false,
            options,
        };
        let mut compiled = self.generate(bitcode, generation, self.runner.timeout)?;
        compiled.take_in(read_messages(&messages)?);
        Ok(compiled)
    }

    pub fn trial(&self, bitcode: PathBuf, loads_plugin: bool, limit: Duration) -> Result<Compiled> {
        self.generate(
            bitcode,
            Generation {
                loads_plugin,
                ..Generation::default()
            },
            limit,
        )
    }

    pub(super) fn opt_keeping(&self, kernels: &[impl AsRef<str>]) -> Result<Command> {
        let mut opt = self.targeted("opt")?;
        opt.arg(self.load_plugin()?);
        opt.args(
            kernels
                .iter()
                .map(|name| format!("-wavefit-keep={}", name.as_ref())),
        );
        Ok(opt)
    }
}
