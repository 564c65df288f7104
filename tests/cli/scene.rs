//! A directory in which a test plays the user.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{LLVM_BIN, llvm, repository, stdout_of};

pub const WAVEFIT: &str = env!("CARGO_BIN_EXE_wavefit");

pub struct Scene(TempDir);

pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Scene {
    pub fn new() -> Scene {
        // Every test runs under a path with a space and an accent.
        let scene = Scene(
            tempfile::Builder::new()
                .prefix("wavefit tést ")
                .tempdir()
                .unwrap(),
        );
        fs::create_dir(scene.path(".tmp")).unwrap();
        scene
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Scene {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    /// Writes a program for bash.
    pub fn script(&self, name: &str, text: &str) {
        self.write(name, format!("#!/bin/bash\n{text}\n"));
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Copies a file of the repository here.
    pub fn copy(&self, source: &str, name: &str) -> &Scene {
        self.write(name, fs::read(repository(source)).unwrap())
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    /// The sorted names in a directory.
    pub fn list(&self, directory: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(directory)).unwrap();
        let mut names: Vec<String> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// A program that runs here, with a temporary directory of its own.
    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .current_dir(self.0.path())
            .env("TMPDIR", self.path(".tmp"))
            .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"))
            .env("WAVEFIT", WAVEFIT)
            .env_remove("NO_COLOR")
            .env_remove("CLICOLOR_FORCE");
        if self.path(".llvm").exists() {
            command.env("WAVEFIT_LLVM_BIN", self.path(".llvm"));
        }
        command
    }

    /// wavefit, with arguments split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(WAVEFIT);
        command.args(arguments.split_whitespace());
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// A shell script, in which `$WAVEFIT` is the executable.
    pub fn shell(&self, script: &str) -> Run {
        Run::of(self.program("bash").args(["-c", script]))
    }

    /// The kernels of a report that must succeed.
    pub fn kernels(&self, arguments: &str) -> Vec<Value> {
        self.run(&format!("report --format json {arguments}"))
            .exits(0)
            .kernels()
    }

    /// Runs a command of LLVM's that must succeed, and returns its output.
    pub fn llvm(&self, line: &str) -> String {
        let mut words = line.split_whitespace();
        stdout_of(
            llvm(words.next().unwrap())
                .args(words)
                .current_dir(self.0.path()),
        )
    }

    /// Builds `STEM.s` and `STEM.hsaco` from `STEM.ll`, without wavefit.
    pub fn build(&self, stem: &str, processor: &str) -> &Scene {
        self.llvm(&format!("llc -mcpu={processor} {stem}.ll -o {stem}.s"));
        self.assemble(stem, processor)
    }

    /// Builds `STEM.hsaco` from `STEM.s`.
    pub fn assemble(&self, stem: &str, processor: &str) -> &Scene {
        self.llvm(&format!(
            "llvm-mc -triple=amdgcn-amd-amdhsa -mcpu={processor} -filetype=obj {stem}.s -o .tmp/o"
        ));
        self.llvm(&format!("ld.lld -shared .tmp/o -o {stem}.hsaco"));
        fs::remove_file(self.path(".tmp/o")).unwrap();
        self
    }

    /// From now on wavefit uses an LLVM in which `script` runs before this tool. The script can
    /// exit or hang in its place, and call it as `$real`.
    pub fn intercept(&self, tool: &str, script: &str) {
        let bin = self.path(".llvm");
        if fs::create_dir(&bin).is_ok() {
            for name in ["opt", "llc", "clang", "llvm-dis", "ld.lld"] {
                symlink(LLVM_BIN.join(name), bin.join(name)).unwrap();
            }
        }
        let real = LLVM_BIN.join(tool);
        fs::remove_file(bin.join(tool)).unwrap();
        let real = real.display();
        self.script(
            &format!(".llvm/{tool}"),
            &format!("real='{real}'\n{script}\nexec \"$real\" \"$@\""),
        );
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Run {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Run {
        assert_eq!(
            self.status,
            Some(status),
            "stdout:\n{}\nstderr:\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Run {
        assert!(
            self.stdout.contains(text),
            "no {text:?} in stdout:\n{}",
            self.stdout
        );
        self
    }

    #[track_caller]
    pub fn complains(self, text: &str) -> Run {
        assert!(!text.is_empty(), "any output has the empty text in it");
        assert!(
            self.stderr.contains(text),
            "no {text:?} in stderr:\n{}",
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Run {
        assert!(
            !self.stdout.contains(text),
            "{text:?} in stdout:\n{}",
            self.stdout
        );
        assert!(
            !self.stderr.contains(text),
            "{text:?} in stderr:\n{}",
            self.stderr
        );
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    pub fn kernels(&self) -> Vec<Value> {
        self.json()["kernels"].as_array().unwrap().clone()
    }
}

impl From<Output> for Run {
    fn from(output: Output) -> Run {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Run {
            status: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

/// One field of each kernel, as text.
pub fn column(kernels: &[Value], field: &str) -> Vec<String> {
    let text = |value: &Value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    };
    kernels.iter().map(|kernel| text(&kernel[field])).collect()
}

/// The kernels without some fields, for comparing the rest.
pub fn without(mut kernels: Vec<Value>, fields: &[&str]) -> Vec<Value> {
    for kernel in &mut kernels {
        kernel
            .as_object_mut()
            .unwrap()
            .retain(|field, _| !fields.contains(&field.as_str()));
    }
    kernels
}
