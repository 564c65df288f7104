//! `wavefit cc`: the passes for a compiler that loads no plugin.
//!
//! The compiler's driver says which commands it would run, and the launcher runs them. Each that
//! compiles for a GPU becomes three: the compiler emits optimised IR, an `opt` of the same major
//! version runs the passes, and the compiler generates the code.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Context, Result};

use crate::discover::database::without_launchers;
use crate::request::Request;
use crate::system::files;
use crate::system::process::ToolError;
use crate::toolchain::invocation::{may_be_for_gpu, parse_command};
use crate::toolchain::{Compiler, Invocation};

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
        Ok(compiler) => compiler,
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
            Some(invocation) => with_passes(request, &compiler, &invocation)?,
            None => run(Command::new(&words[0]).args(&words[1..]))?,
        };
        if status != 0 {
            return Ok(status);
        }
    }
    Ok(0)
}

fn with_passes(request: &Request, compiler: &Compiler, clang: &Invocation) -> Result<u8> {
    let directory = request.runner.work_directory()?;
    let [optimized, changed] =
        ["optimized.bc", "wavefit.bc"].map(|name| directory.path().join(name));
    let mut front_end = clang.whole("-emit-llvm-bc");
    // LLVM promotes simple arrays early, long before the passes could refuse them.
    if let Some(gate @ ..amdgpu::DEFAULT_MAX_ELEMENTS) = request.max_elements
        && let Some(limit) = compiler.promotion_limit(gate)
    {
        front_end.args(["-mllvm", &limit]);
    }
    let status = run(front_end.arg("-o").arg(&optimized))?;
    if status != 0 {
        return Ok(status);
    }
    let back_end = |ir: &Path| -> Result<Command> {
        let mut command = clang.back_end(clang.action().unwrap_or("-emit-obj"), ir);
        // A tuning's switches act inside the code generator.
        let passes = compiler.passes(&request.runner)?;
        if request.tuning.is_some() && passes.loads_in_compiler {
            command.arg("-load").arg(&passes.plugin);
        }
        command.args(clang.output().iter().flat_map(|output| ["-o", output]));
        Ok(command)
    };
    // A fork may write IR that the upstream version does not read, or not read what that writes.
    let why = match run_passes(request, compiler, &optimized, &changed) {
        Ok(()) => {
            let mut command = back_end(&changed)?;
            let output = command.stdout(Stdio::inherit()).output();
            let output = output.with_context(|| format!("cannot run {}", compiler.name))?;
            if output.status.success() {
                io::stderr().write_all(&output.stderr)?;
                return Ok(0);
            }
            let said = String::from_utf8_lossy(&output.stderr);
            format!(
                "the compiler failed on their output: {}",
                said.lines().next().unwrap_or_default()
            )
        }
        Err(error) if error.is::<ToolError>() => format!("{error:#}"),
        Err(error) => return Err(error),
    };
    // If this fails too, the fault is not the passes', and the compiler has said what it is.
    let status = run(&mut back_end(&optimized)?)?;
    if status == 0 {
        warn_of_no_passes(request, &why);
    }
    Ok(status)
}

fn warn_of_no_passes(request: &Request, why: &str) {
    let warning = format!("this file is built without wavefit's passes: {why}");
    request.runner.observer.warning(&warning);
}

fn run_passes(request: &Request, compiler: &Compiler, from: &Path, to: &Path) -> Result<()> {
    let (runner, mut opt) = (&request.runner, compiler.tool(&request.runner, "opt")?);
    opt.arg("-load-pass-plugin")
        .arg(&compiler.passes(runner)?.plugin);
    let gate = request
        .max_elements
        .map(|gate| format!("<max-elements={gate}>"));
    opt.arg(format!("-passes=wavefit{}", gate.unwrap_or_default()));
    if let Some(file) = &request.tuning {
        let copy = to.with_file_name("tuning.json");
        files::write(&copy, file.tuning.text())?;
        opt.arg("-wavefit-tuning").arg(copy);
    }
    let said = runner.run(opt.arg(from).arg("-o").arg(to))?.stderr;
    let stale = said
        .lines()
        .filter_map(|line| line.get(line.find("the tuning of `")?..));
    stale.for_each(|warning| runner.observer.warning(warning));
    Ok(())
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
