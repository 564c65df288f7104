//! The subcommands about the user's compiler: `plugin-path`, `cc` and `doctor`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use wavefit::model::Diagnosis;
use wavefit::render::View;
use wavefit::toolchain::{Compiler, plugin};
use wavefit::{Request, Status};

use super::console::{self, Console};
use super::options::{Printer, read_tuning};

#[derive(Args)]
#[command(after_help = "Examples:
  opt -load-pass-plugin=$(wavefit plugin-path) -passes=wavefit -mcpu=gfx942 -S in.ll
  clang-19 -fpass-plugin=$(wavefit plugin-path --compiler clang-19) -O3 --offload-arch=gfx942 -c k.hip")]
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
    /// The size gate: larger arrays stay in memory [default: 32]
    #[arg(long, value_name = "N")]
    max_elements: Option<u32>,

    /// Give kernels the settings that `wavefit tune` found
    #[arg(long, value_name = "FILE")]
    tuning: Option<PathBuf>,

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

    /// The form of the output
    #[arg(short, long, default_value = "text", value_parser = Printer::parser(|f| f.diagnosis))]
    format: Printer<Diagnosis>,
}

fn request() -> Request {
    let mut request = Request::default();
    request.runner.observer = Box::<Console>::default();
    request
}

impl PluginPath {
    pub fn run(&self) -> Result<Status> {
        let runner = request().runner;
        let path = match &self.compiler {
            None => plugin::path()?,
            Some(path) => {
                let compiler = Compiler::at(path, &runner)?;
                let plugin = plugin::find_or_build(&compiler, &runner)?;
                ensure!(
                    compiler.loads(&plugin, &runner),
                    "{} does not load plugins built for LLVM {}; put `wavefit cc` before it instead",
                    path.display(),
                    compiler.major()
                );
                plugin
            }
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
        request.max_elements = self.max_elements;
        request.tuning = read_tuning(self.tuning.as_deref())?;
        // The build sets its own limits.
        request.runner.timeout = Duration::MAX;
        wavefit::launch(&request, &self.command)
    }
}

impl Doctor {
    pub fn run(&self) -> Result<Status> {
        let request = request();
        let diagnosis = wavefit::doctor(&self.compiler, &request.runner);
        self.format.print(&diagnosis, &View::new(&request))?;
        Ok(Status::Fine)
    }
}
