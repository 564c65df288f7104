//! The command line: one file for each subcommand.

mod check;
mod compile;
pub mod console;
mod diff;
mod explain;
mod frame;
mod options;
mod report;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use wavefit::Status;
use wavefit::system::Runner;
use wavefit::toolchain::{Compiler, LLVM_MAJOR, plugin};

/// Keeps small arrays of AMD GPU kernels in registers, and checks scratch, spills and occupancy.
#[derive(Parser)]
#[command(
    name = "wavefit",
    arg_required_else_help = true,
    args_conflicts_with_subcommands = true
)]
#[command(after_help = "Examples:
  wavefit report kernels.hip
  wavefit check build/libkernels.so --baseline wavefit-baseline.json
  clang -fpass-plugin=$(wavefit plugin-path) -O3 --offload-arch=gfx942 -c kernels.hip

Exit status: 0 fine; 1 a regression or a denied finding; 2 the result cannot be trusted.
WAVEFIT_LLVM_BIN names the bin directory of the LLVM to use.")]
pub struct CommandLine {
    /// Print wavefit's version and the LLVM in use
    #[arg(short = 'V', long)]
    version: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Compile a source or IR file with the passes
    Compile(compile::Arguments),
    /// Show each kernel's registers, scratch, occupancy and instruction counts
    Report(report::Arguments),
    /// Fail if a kernel is worse than in a committed baseline
    Check(check::Arguments),
    /// Compare two builds, kernel by kernel
    Diff(diff::Arguments),
    /// Show each function's stack frame, and check the accesses to it
    Frame(frame::Arguments),
    /// Say where each byte of scratch comes from, and measure remedies
    Explain(explain::Arguments),
    /// Print the path of the LLVM plugin, for opt, llc and clang
    #[command(
        after_help = "Example:\n  opt -load-pass-plugin=$(wavefit plugin-path) -passes=wavefit -mcpu=gfx942 -S in.ll"
    )]
    PluginPath,
    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  wavefit completions bash > ~/.local/share/bash-completion/completions/wavefit"
    )]
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
}

impl CommandLine {
    pub fn run(&self) -> Result<Status> {
        let output = match &self.command {
            Some(Command::Compile(arguments)) => return compile::run(arguments),
            Some(Command::Report(arguments)) => return report::run(arguments),
            Some(Command::Check(arguments)) => return check::run(arguments),
            Some(Command::Diff(arguments)) => return diff::run(arguments),
            Some(Command::Frame(arguments)) => return frame::run(arguments),
            Some(Command::Explain(arguments)) => return explain::run(arguments),
            Some(Command::PluginPath) => {
                [plugin::path()?.as_os_str().as_encoded_bytes(), b"\n"].concat()
            }
            Some(Command::Completions { shell }) => {
                let mut script = Vec::new();
                clap_complete::generate(
                    *shell,
                    &mut CommandLine::command(),
                    "wavefit",
                    &mut script,
                );
                script
            }
            None if self.version => version().into_bytes(),
            None => anyhow::bail!("no command given; see `wavefit --help`"),
        };
        console::print(&output, false)?;
        Ok(Status::Fine)
    }
}

fn version() -> String {
    let llvm = match Compiler::find(&Runner::default()) {
        Ok(llvm) => format!("LLVM {} in {}", llvm.version, llvm.directory.display()),
        Err(error) => format!("LLVM {LLVM_MAJOR} not found: {error:#}"),
    };
    format!("wavefit {}\n{llvm}\n", env!("CARGO_PKG_VERSION"))
}
