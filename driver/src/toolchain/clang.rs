//! How clang builds a HIP or OpenCL source.
//!
//! clang's driver turns the user's flags into one `-cc1` command for the GPU. wavefit runs that
//! command, whole or in two halves, so every flag means just what it does in the user's own build.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::Compiler;
use crate::model::Target;
use crate::system::Runner;
use crate::system::process::ToolError;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Hip,
    OpenCl,
}

#[derive(Clone)]
pub struct Source {
    pub language: Language,
    pub path: PathBuf,
    pub flags: Vec<OsString>,
    /// Whether it gets line tables and value names, for findings to point to.
    pub line_tables: bool,
}

impl Source {
    /// The targets that the flags name. wavefit builds for them one at a time.
    pub fn targets(&self) -> Vec<Target> {
        self.flags.iter().flat_map(targets_in).collect()
    }

    /// Asks clang's driver what it would run.
    pub fn invocation(
        &self,
        compiler: &Compiler,
        runner: &Runner,
        target: &Target,
    ) -> Result<Invocation> {
        let mut clang = compiler.tool(runner, "clang")?;
        match self.language {
            Language::Hip => clang
                .args(["-x", "hip", "--offload-device-only"])
                .args(["--no-gpu-bundle-output", "-fuse-cuid=none"])
                .arg(format!("--offload-arch={target}")),
            Language::OpenCl => clang
                .args(["-x", "cl", "--target=amdgcn-amd-amdhsa"])
                .arg(format!("-mcpu={target}")),
        };
        clang.args(["-O3", "-c", "-emit-llvm", "-fno-crash-diagnostics"]);
        if self.line_tables {
            clang.args(["-gline-tables-only", "-fno-discard-value-names"]);
        }
        // With -save-temps there would be several commands.
        let is_kept = |flag: &&OsString| {
            targets_in(flag).is_empty() && !flag.to_string_lossy().contains("-save-temps")
        };
        clang.args(self.flags.iter().filter(is_kept));
        // clang has no `--`, and must not take the file for an option.
        let is_dashed = self.path.as_os_str().as_encoded_bytes().starts_with(b"-");
        clang.arg(Path::new(if is_dashed { "." } else { "" }).join(&self.path));

        clang.arg("-###");
        let answer = |clang: &mut Command| runner.ask(clang).map(|output| output.stderr);
        // Where ROCm is not installed, a source that needs nothing from it should still compile.
        let mut lacks_device_library = false;
        let commands = answer(&mut clang).or_else(|error| {
            let Some(ToolError::Failed { stderr, .. }) = error.downcast_ref() else {
                return Err(error);
            };
            lacks_device_library = stderr.contains("cannot find ROCm device library");
            clang.args(lacks_device_library.then_some("-nogpulib"));
            clang.args(
                stderr
                    .contains("cannot find HIP runtime")
                    .then_some("-nogpuinc"),
            );
            answer(&mut clang).map_err(without_commands)
        })?;
        let mut commands = commands.lines().filter_map(shlex::split);
        let words = commands.find(|words| words.get(1).is_some_and(|word| word == "-cc1"));
        let words = words.context("with these flags, clang compiles nothing for the GPU")?;
        Ok(Invocation {
            words,
            lacks_device_library,
        })
    }
}

/// Keeps the complaints of a driver that also printed its version and its commands.
fn without_commands(error: anyhow::Error) -> anyhow::Error {
    match error.downcast() {
        Ok(ToolError::Failed { tool, stderr }) => {
            let complaints = Vec::from_iter(stderr.lines().filter(|line| line.contains("error:")));
            ToolError::Failed {
                tool,
                stderr: complaints.join("\n"),
            }
            .into()
        }
        Ok(other) => other.into(),
        Err(other) => other,
    }
}

/// The `-cc1` command for one source and one GPU. It ends with the language and the source.
pub struct Invocation {
    words: Vec<String>,
    pub lacks_device_library: bool,
}

impl Invocation {
    /// Compiles the source. `action` is such as `-S`; the caller adds the output.
    pub fn whole(&self, action: &str) -> Command {
        self.command(&self.words, action, &[])
    }

    /// Generates code for bitcode that is optimised already; the caller adds the output.
    pub fn back_end(&self, action: &str, bitcode: &Path) -> Command {
        let mut flags = self.words[..self.words.len().saturating_sub(3)].to_vec();
        // The IR records this one, and clang refuses it without the source's options.
        flags.retain(|flag| flag != "-mno-amdgpu-ieee");
        let linking = ["-mlink-builtin-bitcode", "-mlink-bitcode-file"];
        let mut clang = self.command(&flags, action, &linking);
        clang
            .args(["-disable-llvm-passes", "-x", "ir"])
            .arg(bitcode);
        clang
    }

    /// Leaves out the outputs, and the options in `unwanted`, each with its value.
    fn command(&self, words: &[String], action: &str, unwanted: &[&str]) -> Command {
        let outputs = [
            "-o",
            "-dependency-file",
            "-opt-record-file",
            "-serialize-diagnostic-file",
        ];
        let mut clang = Command::new(&words[0]);
        let mut words = words[1..].iter().map(String::as_str);
        while let Some(word) = words.next() {
            if outputs.contains(&word) || unwanted.contains(&word) {
                words.next();
            } else if !word.starts_with("-emit-llvm") && !word.starts_with("-flto") {
                clang.arg(word);
            }
        }
        // The order of uses decides ties in the code generator, so it has to survive the file.
        clang.args([action, "-emit-llvm-uselists"]);
        clang
    }
}

fn targets_in(flag: &OsString) -> Vec<Target> {
    match flag.to_str().and_then(|flag| flag.split_once('=')) {
        Some(("--offload-arch" | "-mcpu", list)) => list.split(',').flat_map(str::parse).collect(),
        _ => Vec::new(),
    }
}
