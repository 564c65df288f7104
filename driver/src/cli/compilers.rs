//! The subcommands about the user's compiler: `flags`, `plugin-path`, `cc` and `doctor`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use wavefit::model::Diagnosis;
use wavefit::render::View;
use wavefit::text::shell_line;
use wavefit::toolchain::{Compiler, plugin};
use wavefit::{Request, Status};

use super::console::{self, Console};
use super::options::{Printer, Settings};

#[derive(Args)]
#[command(after_help = "Examples:
  clang++ $(wavefit flags --compiler clang++) -O3 --offload-arch=gfx942 -c kernels.hip
  cmake -B build -DCMAKE_HIP_FLAGS=\"$(wavefit flags --compiler clang++ --tuning wavefit-tuning.json)\"")]
pub struct Flags {
    /// The clang that the flags are for [default: that of wavefit's LLVM]
    #[arg(long, value_name = "PATH")]
    compiler: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
    /// Make an array that is left in memory an error
    #[arg(long)]
    deny: bool,
}

#[derive(Args)]
#[command(after_help = "Example:
  opt -load-pass-plugin=$(wavefit plugin-path) -passes=wavefit -mcpu=gfx942 -S in.ll")]
pub struct PluginPath {
    /// Pick the plugin for this clang, and build it if it is missing
    #[arg(long, value_name = "PATH")]
    compiler: Option<PathBuf>,
}

#[derive(Args)]
#[command(after_help = "Examples:
  cmake -B build -DCMAKE_HIP_COMPILER_LAUNCHER='wavefit;cc'
  wavefit cc hipcc -O3 --offload-arch=gfx942 -c kernels.hip")]
pub struct Launcher {
    #[command(flatten)]
    settings: Settings,

    /// The compiler and its arguments
    #[arg(
        required = true,
        trailing_var_arg = true,
        allow_hyphen_values = true,
        value_name = "COMPILER ARGS"
    )]
    command: Vec<OsString>,
}

#[derive(Args)]
#[command(after_help = "Example:\n  wavefit doctor --compiler /opt/rocm/bin/hipcc")]
pub struct Doctor {
    /// Examine this clang too
    #[arg(long, value_name = "PATH")]
    compiler: Vec<PathBuf>,

    #[command(flatten)]
    printer: Printer<Diagnosis>,
}

fn request() -> Request {
    let mut request = Request::default();
    request.runner.observer = Arc::<Console>::default();
    request
}

impl Flags {
    pub fn run(&self) -> Result<Status> {
        let mut request = request();
        (request.compiler, request.deny) = (self.compiler.clone(), self.deny);
        self.settings.apply(&mut request)?;
        console::print(
            (shell_line(wavefit::flags(&request)?) + "\n").as_bytes(),
            false,
        )?;
        Ok(Status::Fine)
    }
}

impl PluginPath {
    pub fn run(&self) -> Result<Status> {
        let runner = request().runner;
        let path = match &self.compiler {
            None => plugin::path()?,
            Some(path) => wavefit::plugin_for(&Compiler::at(path, &runner)?, &runner)?,
        };
        console::print(
            &[path.as_os_str().as_encoded_bytes(), b"\n"].concat(),
            false,
        )?;
        Ok(Status::Fine)
    }
}

impl Launcher {
    /// Returns the compiler's exit status.
    pub fn run(&self) -> Result<u8> {
        let mut request = request();
        self.settings.apply(&mut request)?;
        // The build sets its own limits.
        request.runner.timeout = Duration::MAX;
        wavefit::launch(&request, &self.command)
    }
}

impl Doctor {
    pub fn run(&self) -> Result<Status> {
        let request = request();
        let diagnosis = wavefit::doctor(&self.compiler, &request.runner);
        self.printer.print(&diagnosis, &View::new(&request))?;
        Ok(Status::Fine)
    }
}
