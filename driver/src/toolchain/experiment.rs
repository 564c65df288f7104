//! The builds that `explain` makes: some of a module's kernels, changed by a pipeline of its choice.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};

use super::build::option;
use super::remarks::{self, Record};
use super::{Build, Side};
use crate::system::files;

/// These builds are measured and thrown away, and the verifier would add half to their time.
const UNVERIFIED: &str = "-verify-machineinstrs=false";

impl Build<'_> {
    pub fn timeout(&self) -> Duration {
        self.compiler.settings.timeout
    }

    /// The symbols that the input defines, its kernels among them.
    pub fn symbols(&self) -> Result<Vec<String>> {
        let mut llvm_nm = self.compiler.llvm()?.command("llvm-nm")?;
        llvm_nm.args(["--defined-only", "--just-symbol-name", "--quiet"]);
        llvm_nm.arg(self.given_ir().map_or_else(|| self.optimized(), Ok)?);
        let listing = self.compiler.run(&mut llvm_nm)?.stdout;
        Ok(listing.lines().map(str::to_owned).collect())
    }

    /// Spares `opt -O2` the functions that have no bearing on these kernels.
    pub fn narrow(&mut self, kernels: &[String]) -> Result<()> {
        if let Some(input) = self.given_ir().filter(|_| self.compiler.settings.optimize) {
            let narrowed = self.file("narrowed.bc");
            let mut opt = self.opt_keeping(kernels)?;
            opt.arg("-passes=wavefit-isolate<sharers>").arg(input);
            self.compiler.run(opt.arg("-o").arg(&narrowed))?;
            self.replace_ir(narrowed);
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
    ) -> Result<(PathBuf, Vec<Record>)> {
        let (bitcode, remarks) = (self.file("changed.bc"), self.file("remarks.yaml"));
        let isolate = if kernels.is_empty() {
            ""
        } else {
            "wavefit-isolate,"
        };
        let mut opt = self.opt_keeping(kernels)?;
        opt.arg(format!("-passes={isolate}{passes}"))
            .args(options)
            .arg("-pass-remarks-filter=wavefit-(inventory|trial|promote|index)")
            .arg(option("-pass-remarks-output=", &remarks))
            .arg(self.optimized()?);
        self.compiler
            .run_within(opt.arg("-o").arg(&bitcode), limit)?;
        let remarks = files::read_text(&remarks).context("opt wrote no remarks")?;
        Ok((bitcode, remarks::records(&remarks)?))
    }

    /// Stock code, with each function's frame described in the file `frames`.
    pub fn stock_with_frames(&self, bitcode: PathBuf, frames: &Path) -> Result<Side> {
        // With this option the plugin only watches.
        let watch = option("-wavefit-frames=", frames);
        let options = vec![self.compiler.load_plugin()?, watch, UNVERIFIED.into()];
        self.generate(bitcode, options, None, self.timeout())
    }

    pub fn trial(&self, bitcode: PathBuf, with_passes: bool, limit: Duration) -> Result<Side> {
        let mut options = vec![OsString::from(UNVERIFIED)];
        if with_passes {
            options.push(self.compiler.load_plugin()?);
        }
        self.generate(bitcode, options, None, limit)
    }

    fn opt_keeping(&self, kernels: &[String]) -> Result<Command> {
        let mut opt = self.tool("opt")?;
        opt.arg(self.compiler.load_plugin()?);
        opt.args(kernels.iter().map(|name| format!("-wavefit-keep={name}")));
        Ok(opt)
    }
}
