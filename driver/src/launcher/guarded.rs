//! Has a compiler's command line skip the kernels that the passes make worse.
//!
//! Most files are not changed by the passes, and are compiled once. The others are then measured with
//! the passes and without, as `report -p` does it, and are compiled again if a kernel came out worse.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::measure::guard;
use crate::model::Target;
use crate::request::Request;
use crate::system::process::{run_as_self, status_of};
use crate::toolchain::{Build, CommandLine, Compiler, DriverPlan, Origin};

/// A kernel that is to be built as stock, for one of the command's targets.
pub struct Skipped {
    pub kernel: String,
    pub target: Target,
}

/// Builds with a compiler that loads the plugin. `flags` gives that to it, with further options.
pub fn build(
    request: &Request,
    compiler: &Arc<Compiler>,
    line: &CommandLine,
    flags: impl Fn(&[String]) -> Result<Vec<OsString>>,
) -> Result<u8> {
    let command = |skipped: &[Skipped]| -> Result<Command> {
        let option = |skip: &Skipped| format!("-wavefit-skip={}@{}", skip.kernel, skip.target);
        let mut command = line.whole(&flags(&Vec::from_iter(skipped.iter().map(option)))?);
        // A linker takes no option for the plugin, but inherits this.
        command.env(amdgpu::QUIET_VARIABLE, "1");
        Ok(command)
    };
    // A cache does not say whether the passes changed what it returns.
    if line.is_cached() {
        return run_as_self(&mut command(&to_skip(request, compiler, line))?);
    }
    let directory = request.runner.work_directory()?;
    let mark = directory.path().join("changed");
    let cannot_run = || format!("cannot run {}", line.compiler.display());
    let mut first = command(&[])?;
    first
        .env(amdgpu::MARK_VARIABLE, &mark)
        .stdin(Stdio::inherit())
        .stderr(Stdio::inherit());
    let mut output = first.output().with_context(cannot_run)?;
    if output.status.success() && mark.exists() {
        let skipped = to_skip(request, compiler, line);
        if !skipped.is_empty() {
            output = command(&skipped)?.output().with_context(cannot_run)?;
        }
        // The first run has printed the warnings.
        if !output.status.success() {
            io::stderr().write_all(&output.stderr)?;
        }
    }
    io::stdout().write_all(&output.stdout)?;
    Ok(status_of(output.status))
}

/// The observer is told of each, and of anything that kept the two builds from being compared.
pub fn to_skip(request: &Request, compiler: &Arc<Compiler>, line: &CommandLine) -> Vec<Skipped> {
    compare(request, compiler, line).unwrap_or_else(|why| {
        let warning = format!(
            "this file has wavefit's passes, but was not compared with its stock build: {why:#}"
        );
        request.runner.observer.warning(&warning);
        Vec::new()
    })
}

fn compare(
    request: &Request,
    compiler: &Arc<Compiler>,
    line: &CommandLine,
) -> Result<Vec<Skipped>> {
    anyhow::ensure!(
        !line.reads_standard_input(),
        "its source is standard input, which can be read only once"
    );
    let (runner, mut skipped) = (&request.runner, Vec::new());
    for invocation in DriverPlan::ask(runner, line, &[])?.invocations()? {
        let target = invocation.target().context("its command names no GPU")?;
        let job = request.job("", Origin::Command(invocation), compiler, target.clone());
        let guarded = guard::build(&Build::new(&job, runner)?)?;
        guarded.stock?;
        for finding in guarded.worse {
            runner
                .observer
                .note(&format!("for {target}, {}", finding.message));
            skipped.push(Skipped {
                kernel: finding.function,
                target: target.clone(),
            });
        }
    }
    Ok(skipped)
}
