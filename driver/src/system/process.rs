//! Runs a child process under a time limit, and outlives its crash.

use std::cell::Cell;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process_group};

use super::{cleanup, files};

pub struct Output {
    pub stdout: String,
    pub stderr: String,
}

#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    #[error("{tool} failed:\n{}", excerpt(stderr))]
    Failed { tool: String, stderr: String },
    #[error("{tool} crashed ({signal}):\n{}", excerpt(stderr))]
    Crashed {
        tool: String,
        signal: &'static str,
        stderr: String,
    },
    #[error("{tool} timed out after {} s and was stopped; --timeout sets the limit", limit.as_secs())]
    TimedOut { tool: String, limit: Duration },
    #[error("a tool used up its CPU time")]
    OverCpuLimit,
}

impl ToolError {
    pub fn is_crash(error: &anyhow::Error) -> bool {
        matches!(error.downcast_ref(), Some(ToolError::Crashed { .. }))
    }
}

/// An argument such as `-plugin=PATH`, from its two parts.
pub fn option(name: &str, value: impl AsRef<OsStr>) -> OsString {
    OsString::from_iter([name.as_ref(), value.as_ref()])
}

thread_local! {
    static CPU_SPENT: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// The CPU time of all the tools that this thread has run. Time asleep counts too, so that a tool
/// that hangs meets its limit.
pub fn cpu_spent() -> Duration {
    CPU_SPENT.get()
}

/// Runs a command that must succeed, within a time on the clock and one on the CPU.
/// Its own failure is a `ToolError`.
pub fn run(
    command: &mut Command,
    directory: &Path,
    limit: Duration,
    cpu_limit: Duration,
) -> Result<Output> {
    let program = Path::new(command.get_program()).to_owned();
    let tool = program
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    // Files, unlike pipes, never block a child that has much to say.
    let capture = || {
        tempfile::tempfile_in(directory)
            .with_context(|| format!("cannot write to {}", directory.display()))
    };
    let (stdout, stderr) = (capture()?, capture()?);
    command
        .stdin(Stdio::null())
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?)
        .env("TMPDIR", directory)
        .env_remove(amdgpu::QUIET_VARIABLE)
        .env("LLVM_DISABLE_SYMBOLIZATION", "1")
        // So that stopping clang also stops what clang started.
        .process_group(0);
    let status = wait(command, limit, cpu_limit)
        .with_context(|| format!("cannot run {}", program.display()))?;
    let status = match status {
        (Some(status), _) => status,
        (None, spent) if spent >= cpu_limit => return Err(ToolError::OverCpuLimit.into()),
        (None, _) => return Err(ToolError::TimedOut { tool, limit }.into()),
    };
    let stderr = contents(stderr)?;
    if let Some(signal) = status.signal() {
        let signal = signal_hook::low_level::signal_name(signal).unwrap_or("killed");
        return Err(ToolError::Crashed {
            tool,
            signal,
            stderr,
        }
        .into());
    }
    if !status.success() {
        let stderr = if stderr.trim().is_empty() {
            status.to_string()
        } else {
            stderr
        };
        return Err(ToolError::Failed { tool, stderr }.into());
    }
    Ok(Output {
        stdout: contents(stdout)?,
        stderr,
    })
}

/// Runs a program in this one's place: it shares the streams and the signals. Returns its status.
pub fn run_as_self(command: &mut Command) -> Result<u8> {
    let program = command.get_program().to_owned();
    let status = command.status();
    Ok(status_of(status.with_context(|| {
        format!("cannot run {}", program.display())
    })?))
}

/// The same, but a signal ends only the program, and so does the limit. There is then no status.
pub fn run_attached(command: &mut Command, limit: Duration) -> Result<Option<ExitStatus>> {
    let (program, start) = (command.get_program().to_owned(), Instant::now());
    let mut child = command
        .spawn()
        .with_context(|| format!("cannot run {}", program.display()))?;
    cleanup::pending().attached = Some(Pid::from_child(&child));
    loop {
        thread::sleep(Duration::from_millis(5));
        let (mut pending, status) = (cleanup::pending(), child.try_wait()?);
        if status.is_some() || start.elapsed() > limit {
            pending.attached = None;
            child.kill().and_then(|()| child.wait())?;
            return Ok(status);
        }
    }
}

/// As a shell gives it: for a signal, 128 plus its number.
pub fn status_of(status: ExitStatus) -> u8 {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.unwrap_or(1) as u8
}

/// The child's status, unless it was stopped, and its CPU time.
fn wait(
    command: &mut Command,
    limit: Duration,
    cpu_limit: Duration,
) -> std::io::Result<(Option<ExitStatus>, Duration)> {
    let mut pending = cleanup::pending();
    let mut child = command.spawn()?;
    let pid = Pid::from_child(&child);
    pending.children.push(pid);
    drop(pending);

    let start = Instant::now();
    loop {
        thread::sleep(
            (start.elapsed() / 16).clamp(Duration::from_millis(1), Duration::from_millis(50)),
        );
        let mut pending = cleanup::pending();
        // Once the child is reaped, its time can no longer be read.
        let spent = start
            .elapsed()
            .saturating_sub(time_in_queue(pid).unwrap_or_default());
        let status = child.try_wait()?;
        if status.is_none() {
            if start.elapsed() < limit && spent < cpu_limit {
                continue;
            }
            kill_process_group(pid, Signal::KILL)?;
            child.wait()?;
        }
        pending.children.retain(|&other| other != pid);
        CPU_SPENT.set(CPU_SPENT.get() + spent);
        return Ok((status, spent));
    }
}

/// How long it has waited for a CPU.
fn time_in_queue(pid: Pid) -> Option<Duration> {
    let statistics =
        fs::read_to_string(format!("/proc/{}/schedstat", pid.as_raw_nonzero())).ok()?;
    Some(Duration::from_nanos(
        statistics.split(' ').nth(1)?.parse().ok()?,
    ))
}

fn contents(mut file: File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(files::text(&bytes).into_owned())
}

/// The start of a tool's complaint, without its backtrace, indented.
fn excerpt(stderr: &str) -> String {
    let noise = ["PLEASE submit", "Stack dump", "0.\tProgram arguments"];
    let lines = stderr
        .lines()
        .take_while(|line| !line.starts_with("Stack dump without"))
        .filter(|line| !noise.iter().any(|start| line.starts_with(start)))
        // These name an intermediate file, which differs from run to run.
        .filter(|line| !line.contains(" on module "))
        .take(30)
        .map(|line| format!("  {}", line.chars().take(300).collect::<String>()));
    lines.collect::<Vec<_>>().join("\n")
}
