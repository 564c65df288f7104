//! The passes for a compiler that loads no plugin.
//!
//! The compiler's driver says which commands it would run, and they are run here. Each that compiles
//! for a GPU becomes three: the compiler emits optimised IR, an `opt` of the same major version runs
//! the passes, and the compiler generates the code.
//!
//! A code generator that starts from IR has lost the source's lines and pragmas. So if it has anything
//! to say, or the command asks for records, the command runs as it was given first. That decides
//! the status, the diagnostics and the other files, and only then is the code replaced.

use std::io::{self, IsTerminal, Write};
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};

use super::guarded::{self, Skipped};
use crate::flags;
use crate::model::Target;
use crate::request::Request;
use crate::system::files;
use crate::system::process::{ToolError, run_as_self, status_of};
use crate::toolchain::{
    Build, CommandLine, Compiler, DebugInfo, DriverPlan, Invocation, Origin, Output, Recipe,
};

/// With a flag that starts like one of these, the driver or the code generator keeps a record.
#[rustfmt::skip]
const RECORDS: [&str; 12] = [
    "-MJ", "-gen-cdb", "-save-", "--save-", "-ftime-", "-fproc-stat", "--serialize-", "-serialize-",
    "-fsave-optimization", "-foptimization-record", "-Rpass", "--verbose",
];

/// What the commands would have printed.
#[derive(Default)]
struct Printed {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    /// Whether a code generator had something to say.
    lacks_diagnostics: bool,
    warnings: Vec<String>,
    /// Whether the passes changed any code.
    is_changed: bool,
}

pub fn build(request: &Request, compiler: &Arc<Compiler>, line: &CommandLine) -> Result<u8> {
    let flags = flags::never_unused(flags::dependency(request)?);
    let words = Vec::from_iter(line.words());
    if line.reads_standard_input() {
        warn_of_no_passes(
            request,
            "its source is standard input, which can be read only once",
        );
        return run_as_self(&mut line.whole(&flags));
    }
    let mut plain = line.clone();
    plain.add(&flags);
    let is_record =
        |word: &String| word == "-v" || RECORDS.iter().any(|start| word.starts_with(start));
    let first = (!words.iter().any(is_record)).then(|| run_plan(request, compiler, &plain));
    if let Some(Ok(printed)) = &first
        && !printed.lacks_diagnostics
    {
        io::stderr().write_all(&printed.stderr)?;
        return finish(request, printed);
    }

    let stock = (line.uncached(&flags).stderr(Stdio::inherit()).output())
        .with_context(|| format!("cannot run {}", line.compiler.display()))?;
    let result = match first {
        _ if !stock.status.success() => Err(anyhow!("the compiler has said what the fault is")),
        Some(Err(error)) => Err(error),
        _ => run_plan(request, compiler, &plain),
    };
    match result {
        Ok(printed) => finish(request, &printed),
        Err(why) => {
            if stock.status.success() {
                warn_of_no_passes(request, &format!("{why:#}"));
            }
            io::stdout().write_all(&stock.stdout)?;
            Ok(status_of(stock.status))
        }
    }
}

fn finish(request: &Request, printed: &Printed) -> Result<u8> {
    (printed.warnings.iter()).for_each(|warning| request.runner.observer.warning(warning));
    io::stdout().write_all(&printed.stdout)?;
    Ok(0)
}

pub fn warn_of_no_passes(request: &Request, why: &str) {
    let lost = request.tuning.as_ref().map_or("", |_| " or the tuning");
    let warning = format!("this file is built without wavefit's passes{lost}: {why}");
    request.runner.observer.warning(&warning);
}

fn run_plan(request: &Request, compiler: &Arc<Compiler>, line: &CommandLine) -> Result<Printed> {
    let first = run_plan_skipping(request, compiler, line, &[])?;
    let skipped = first
        .is_changed
        .then(|| guarded::to_skip(request, compiler, line));
    match skipped.filter(|skipped| !skipped.is_empty()) {
        Some(skipped) => run_plan_skipping(request, compiler, line, &skipped),
        None => Ok(first),
    }
}

fn run_plan_skipping(
    request: &Request,
    compiler: &Arc<Compiler>,
    line: &CommandLine,
    skipped: &[Skipped],
) -> Result<Printed> {
    let colour = Vec::from_iter(io::stderr().is_terminal().then_some("-fcolor-diagnostics"));
    let plan = DriverPlan::ask(&request.runner, line, &colour)?;
    let mut printed = Printed::default();
    // This gives the driver's own warnings, and runs nothing.
    run(
        &mut line.dry_run(&[&colour[..], &["-fdriver-only"]].concat()),
        &mut printed,
    )?;
    plan.write_inputs(&request.runner, line)?
        .commands
        .iter()
        .try_for_each(|words| {
            match Invocation::for_real(words).filter(Invocation::is_optimized) {
                Some(invocation) => {
                    with_passes(request, compiler, invocation, skipped, &mut printed)
                }
                None => run(Command::new(&words[0]).args(&words[1..]), &mut printed),
            }
        })?;
    Ok(printed)
}

fn run(command: &mut Command, printed: &mut Printed) -> Result<()> {
    let program = command.get_program().display().to_string();
    let output = command
        .output()
        .with_context(|| format!("cannot run {program}"))?;
    ensure!(output.status.success(), "{program} failed on their output");
    printed.stdout.extend(output.stdout);
    printed.stderr.extend(output.stderr);
    Ok(())
}

fn with_passes(
    request: &Request,
    compiler: &Arc<Compiler>,
    clang: Invocation,
    skipped: &[Skipped],
    printed: &mut Printed,
) -> Result<()> {
    let (output, program) = (
        clang.output().unwrap_or("-").to_owned(),
        clang.program().to_owned(),
    );
    let target = clang.target().unwrap_or(Target::new(""));
    let mut job = request.job(&output, Origin::Command(clang), compiler, target);
    job.debug_info = DebugInfo::AsGiven;
    let own = skipped.iter().filter(|skip| skip.target == job.target);
    let build = Build::new(&job, &request.runner)?;
    let recipe = Recipe {
        worse: own.map(|skip| skip.kernel.clone()).collect(),
        verifies: false,
        form: Output::Object,
        ..Recipe::with_passes(&job)
    };
    // A fork may write IR that the upstream version does not read, or not read what that writes.
    let compiled = build
        .run(&recipe)
        .map_err(|error| match error.downcast_ref() {
            Some(ToolError::Failed { tool, stderr }) if program.ends_with(tool) => {
                let first = stderr.lines().next().unwrap_or_default();
                anyhow!("the compiler failed on their output: {first}")
            }
            _ => error,
        })?;
    if let Some(front_end) = build.front_end_output.get() {
        printed.stdout.extend(front_end.stdout.bytes());
        printed.stderr.extend(front_end.stderr.bytes());
    }
    printed.is_changed |= compiled.is_changed();
    printed.lacks_diagnostics |= !compiled.diagnostics.is_empty();
    printed.warnings.extend(compiled.stale().cloned());
    printed
        .warnings
        .extend(build.lost_debug_info.get().cloned());
    let bytes = files::read(&compiled.file)?;
    match &*output {
        "-" => printed.stdout.extend(bytes),
        _ => files::replace(output.as_ref(), &bytes)?,
    }
    Ok(())
}
