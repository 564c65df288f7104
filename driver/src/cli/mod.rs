//! The command line: one file for each subcommand.

mod better;
mod check;
mod compile;
mod compilers;
pub mod console;
mod diff;
mod estimate;
mod explain;
mod frame;
mod init;
mod options;
mod record;
mod registers;
mod report;
mod tune;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use wavefit::Status;
use wavefit::system::Runner;
use wavefit::toolchain::{Compiler, LLVM_MAJOR};

/// Keeps small arrays of AMD GPU kernels in registers, and checks scratch, spills and occupancy.
#[derive(Parser)]
#[command(
    name = "wavefit",
    arg_required_else_help = true,
    args_conflicts_with_subcommands = true
)]
#[command(after_help = "Examples:
  wavefit report -p build
  wavefit report kernels.hip
  wavefit check build/libkernels.so --baseline wavefit-baseline.json
  wavefit cc clang++ -O3 --offload-arch=gfx942 -c kernels.hip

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
    /// Run a HIP program with no GPU, and write down how it launches its kernels
    Record(record::Arguments),
    /// Show each kernel's registers, scratch, occupancy and instruction counts
    Report(report::Arguments),
    /// Estimate where each kernel's time goes, and what bounds it
    Estimate(estimate::Arguments),
    /// Fail if a kernel is worse than in a committed baseline
    Check(check::Arguments),
    /// Write a policy that fails only on cliffs, a first baseline, and a step for CI
    Init(init::Arguments),
    /// Compare two builds, kernel by kernel
    Diff(diff::Arguments),
    /// Show each function's stack frame, and check the accesses to it
    Frame(frame::Arguments),
    /// Say what causes scratch and low occupancy, and measure remedies
    Explain(explain::Arguments),
    /// Show which source lines hold the registers, and which variables the LDS
    Registers(registers::Arguments),
    /// Find compiler settings that lower each kernel's estimated time
    Tune(tune::Arguments),
    /// List the configurations of a kernel that beat the first, the best first
    Better(better::Arguments),
    /// Print the flags that make a clang use the passes and a tuning
    Flags(compilers::Flags),
    /// Print the path of the LLVM plugin, for opt and llc
    PluginPath(compilers::PluginPath),
    /// Run a compiler with the passes and a tuning
    Cc(compilers::Launcher),
    /// Say which compilers there are, and what works with each
    Doctor(compilers::Doctor),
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
    /// Returns the exit status.
    pub fn run(&self) -> Result<u8> {
        let print = |bytes: &[u8]| console::print(bytes, false).map(|()| Status::Fine);
        let status = match &self.command {
            Some(Command::Compile(arguments)) => compile::run(arguments),
            Some(Command::Record(arguments)) => record::run(arguments),
            Some(Command::Report(arguments)) => report::run(arguments),
            Some(Command::Estimate(arguments)) => estimate::run(arguments),
            Some(Command::Check(arguments)) => check::run(arguments),
            Some(Command::Init(arguments)) => init::run(arguments),
            Some(Command::Diff(arguments)) => diff::run(arguments),
            Some(Command::Frame(arguments)) => frame::run(arguments),
            Some(Command::Explain(arguments)) => explain::run(arguments),
            Some(Command::Registers(arguments)) => registers::run(arguments),
            Some(Command::Tune(arguments)) => tune::run(arguments),
            Some(Command::Better(arguments)) => better::run(arguments),
            Some(Command::Flags(arguments)) => arguments.run(),
            Some(Command::PluginPath(arguments)) => arguments.run(),
            Some(Command::Cc(arguments)) => return arguments.run(),
            Some(Command::Doctor(arguments)) => arguments.run(),
            Some(Command::Completions { shell }) => {
                let mut script = Vec::new();
                clap_complete::generate(
                    *shell,
                    &mut CommandLine::command(),
                    "wavefit",
                    &mut script,
                );
                print(&script)
            }
            None if self.version => print(version().as_bytes()),
            None => anyhow::bail!("no command given; see `wavefit --help`"),
        };
        Ok(status? as u8)
    }
}

fn version() -> String {
    let llvm = match Compiler::find(&Runner::default()) {
        Ok(llvm) => format!("LLVM {} in {}", llvm.version, llvm.directory.display()),
        Err(error) => format!("LLVM {LLVM_MAJOR} not found: {error:#}"),
    };
    format!("wavefit {}\n{llvm}\n", env!("CARGO_PKG_VERSION"))
}
