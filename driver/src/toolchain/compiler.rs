//! A compiler: an LLVM installation, its version, and what it can do.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

use super::plugin;
use crate::model::Target;
use crate::system::Runner;

/// The version that wavefit compiles with.
pub const LLVM_MAJOR: &str = include_str!("../../../llvm-version.txt").trim_ascii();
pub(super) const TRIPLE: &str = "-mtriple=amdgcn-amd-amdhsa";

pub struct Compiler {
    /// Where its tools are.
    pub directory: PathBuf,
    pub version: String,
    /// The tools found to be of the right version so far.
    tools: Mutex<HashMap<String, PathBuf>>,
    processors: OnceLock<String>,
    plugin: OnceLock<PathBuf>,
}

impl Compiler {
    /// The LLVM in `WAVEFIT_LLVM_BIN`, or else the one that is installed.
    pub fn find(runner: &Runner) -> Result<Compiler> {
        let directory = match env::var_os("WAVEFIT_LLVM_BIN").filter(|value| !value.is_empty()) {
            Some(directory) => PathBuf::from(directory),
            None => search().with_context(|| format!("cannot find llc. {}", advice()))?,
        };
        Ok(Compiler {
            version: checked_version(runner, &locate(&directory, "llc")?)?,
            directory,
            tools: Mutex::default(),
            processors: OnceLock::new(),
            plugin: OnceLock::new(),
        })
    }

    /// The plugin that it can load.
    pub fn plugin(&self) -> Result<&Path> {
        if let Some(path) = self.plugin.get() {
            return Ok(path);
        }
        let path = plugin::path()?;
        Ok(self.plugin.get_or_init(|| path))
    }

    pub(crate) fn tool(&self, runner: &Runner, tool: &str) -> Result<Command> {
        let mut tools = self.tools.lock().unwrap_or_else(PoisonError::into_inner);
        if !tools.contains_key(tool) {
            let path = locate(&self.directory, tool)?;
            // These load the plugin or write bitcode, so another version would not do.
            if ["opt", "clang"].contains(&tool) {
                checked_version(runner, &path)?;
            }
            tools.insert(tool.to_owned(), path);
        }
        Ok(Command::new(&tools[tool]))
    }

    /// llc itself only warns about a processor that it does not know, and goes on.
    pub(crate) fn check_target(&self, runner: &Runner, target: &Target) -> Result<()> {
        if self.processors.get().is_none() {
            let help = runner.ask(self.tool(runner, "llc")?.args([TRIPLE, "-mcpu=help"]))?;
            self.processors.get_or_init(|| help.stderr + &help.stdout);
        }
        let entry = format!("Select the {} processor", target.processor);
        ensure!(
            self.processors
                .get()
                .is_some_and(|help| help.contains(&entry)),
            "unknown target `{}`: LLVM {} cannot compile for it (`llc -mtriple=amdgcn -mcpu=help` lists its targets)",
            target.processor,
            self.version
        );
        Ok(())
    }
}

fn search() -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let on_path = |name: &str| {
        let mut directories = env::split_paths(&path);
        directories.find(|directory| directory.join(name).is_file())
    };
    let debian = PathBuf::from(format!("/usr/lib/llvm-{LLVM_MAJOR}/bin"));
    let versioned = format!("llc-{LLVM_MAJOR}");
    on_path(&versioned)
        .and_then(|directory| {
            Some(
                fs::canonicalize(directory.join(&versioned))
                    .ok()?
                    .parent()?
                    .to_owned(),
            )
        })
        .or_else(|| debian.join("llc").is_file().then_some(debian))
        .or_else(|| on_path("llc"))
}

fn locate(directory: &Path, tool: &str) -> Result<PathBuf> {
    // In a shared directory such as /usr/bin, the plain name may belong to another version.
    let paths = [format!("{tool}-{LLVM_MAJOR}"), tool.to_owned()].map(|name| directory.join(name));
    let path = paths.into_iter().find(|path| path.is_file());
    path.with_context(|| {
        format!(
            "cannot find {tool} in {}. {}",
            directory.display(),
            advice()
        )
    })
}

fn checked_version(runner: &Runner, tool: &Path) -> Result<String> {
    let answer = runner.ask(Command::new(tool).arg("--version"))?.stdout;
    let mut words = answer
        .split_whitespace()
        .skip_while(|&word| word != "version");
    let Some(version) = words.nth(1) else {
        bail!(
            "{} does not say which version of LLVM it is. {}",
            tool.display(),
            advice()
        );
    };
    ensure!(
        version.split('.').next() == Some(LLVM_MAJOR),
        "{} is from LLVM {version}. {}",
        tool.display(),
        advice()
    );
    Ok(version.to_owned())
}

fn advice() -> String {
    format!(
        "wavefit needs LLVM {LLVM_MAJOR}: install it (on Debian: llvm-{LLVM_MAJOR}, clang-{LLVM_MAJOR} \
         and lld-{LLVM_MAJOR}), or set WAVEFIT_LLVM_BIN to its bin directory"
    )
}
