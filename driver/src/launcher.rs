//! `wavefit cc`: the passes for a compiler that loads no plugin.
//!
//! The compiler's driver says which commands it would run, and the launcher runs them. Each that
//! compiles for a GPU becomes three: the compiler emits optimised IR, an `opt` of the same major
//! version runs the passes, and the compiler generates the code.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::discover::database::without_launchers;
use crate::model::Target;
use crate::request::Request;
use crate::system::files;
use crate::system::process::ToolError;
use crate::toolchain::invocation::{may_be_for_gpu, parse_command};
use crate::toolchain::{Build, Compiler, DebugInfo, Invocation, Output, Program, Recipe};

/// The lines that `-###` prints before the commands, and a real run would not.
const BANNER: [&str; 7] = [
    "Target: ",
    "Thread model: ",
    "InstalledDir: ",
    "Configuration file: ",
    "Build config: ",
    "System configuration",
    " (in-process)",
];
/// With these the driver does more than run commands, or none at all.
const LEFT_ALONE: [&str; 7] = [
    "-###",
    "-E",
    "-M",
    "-MM",
    "-fsyntax-only",
    "--version",
    "-v",
];

/// Runs a compiler's command line with the passes. Diagnostics go to this process's stderr.
///
/// Returns the compiler's exit status, or for a signal 128 plus its number.
pub fn launch(request: &Request, words: &[OsString]) -> Result<u8> {
    let (program, arguments) = words.split_first().context("no compiler given")?;
    let untouched = || run(Command::new(program).args(arguments));
    let is_left_alone = |word: &OsString| LEFT_ALONE.iter().any(|flag| word == flag);
    let [compiler, arguments @ ..] = without_launchers(words) else {
        return untouched();
    };
    if !may_be_for_gpu(words) || arguments.iter().any(is_left_alone) {
        return untouched();
    }

    let runner = &request.runner;
    let mut dry_run = Command::new(compiler);
    dry_run.args(io::stderr().is_terminal().then_some("-fcolor-diagnostics"));
    // The compiler reports a bad command line itself.
    let Ok(plan) = runner.ask(dry_run.args(arguments).arg("-###")) else {
        return untouched();
    };
    let commands = Vec::from_iter(plan.stderr.lines().filter_map(parse_command));
    let for_passes =
        |words: &Vec<String>| Invocation::for_real(words).filter(Invocation::is_optimized);
    if !commands.iter().any(|words| for_passes(words).is_some()) {
        return untouched();
    }
    let found = Compiler::at(compiler.as_ref(), runner);
    let compiler = match found.and_then(|found| found.passes(runner).map(drop).map(|()| found)) {
        Ok(compiler) => Arc::new(compiler),
        Err(why) => {
            warn_of_no_passes(request, &format!("{why:#}"));
            return untouched();
        }
    };

    let is_banner = |line: &str| {
        BANNER.iter().any(|start| line.starts_with(start)) || line.contains("clang version ")
    };
    let said = plan
        .stderr
        .lines()
        .filter(|line| !is_banner(line) && parse_command(line).is_none());
    said.for_each(|line| eprintln!("{line}"));
    for words in &commands {
        let status = match for_passes(words) {
            Some(invocation) => with_passes(request, &compiler, invocation, words)?,
            None => run(Command::new(&words[0]).args(&words[1..]))?,
        };
        if status != 0 {
            return Ok(status);
        }
    }
    Ok(0)
}

fn with_passes(
    request: &Request,
    compiler: &Arc<Compiler>,
    clang: Invocation,
    words: &[String],
) -> Result<u8> {
    let output = clang.output().unwrap_or("-").to_owned();
    let target = clang.target().unwrap_or(Target::new(""));
    let mut job = request.job(&output, Program::Command(clang), compiler, target);
    job.debug_info = DebugInfo::AsGiven;
    let build = Build::new(&job, &request.runner)?;
    let built = build.run(&Recipe {
        verifies: false,
        form: Output::Object,
        ..Recipe::with_passes(&job)
    });
    // A fork may write IR that the upstream version does not read, or not read what that writes.
    let compiled = match built {
        Ok(compiled) => compiled,
        Err(error) => {
            // If this fails too, the fault is not the passes', and the compiler has said what it is.
            let status = run(Command::new(&words[0]).args(&words[1..]))?;
            let why = match error.downcast_ref() {
                Some(ToolError::Failed { tool, stderr }) if words[0].ends_with(tool) => {
                    let first = stderr.lines().next().unwrap_or_default();
                    format!("the compiler failed on their output: {first}")
                }
                _ => format!("{error:#}"),
            };
            if status == 0 {
                warn_of_no_passes(request, &why);
            }
            return Ok(status);
        }
    };
    let said = build.diagnostics.get().into_iter();
    said.chain([&compiled.diagnostics])
        .for_each(|text| eprint!("{text}"));
    (compiled.stale()).for_each(|warning| request.runner.observer.warning(warning));
    let bytes = files::read(&compiled.file)?;
    match &*output {
        "-" => io::stdout().write_all(&bytes)?,
        _ => files::replace(output.as_ref(), &bytes)?,
    }
    Ok(0)
}

fn warn_of_no_passes(request: &Request, why: &str) {
    let warning = format!("this file is built without wavefit's passes: {why}");
    request.runner.observer.warning(&warning);
}

/// The child shares this process's streams and its signals.
fn run(command: &mut Command) -> Result<u8> {
    let program = command.get_program().to_owned();
    let status: ExitStatus = command
        .status()
        .with_context(|| format!("cannot run {}", program.display()))?;
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    Ok(code.unwrap_or(1) as u8)
}
