//! A compiler: its version, its tools, and what it can do.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, OnceLock, PoisonError};

use amdgpu::llvm::{Ability, TRIED};
use anyhow::{Context, Result, anyhow, ensure};

use super::installed::{self, LLVM_MAJOR, advice, locate};
use super::plugin;
use crate::model::Target;
use crate::system::Runner;
use crate::system::process::option;
use isa::assembly::Assembly;

pub(super) const TRIPLE: &str = "-mtriple=amdgcn-amd-amdhsa";

#[derive(Debug, thiserror::Error)]
#[error("{} is not a clang, or does not say so", .0.display())]
pub struct NotClang(PathBuf);

pub struct Compiler {
    /// The user's own clang, or what stands for it, such as hipcc. Absent for wavefit's LLVM.
    pub own: Option<PathBuf>,
    /// Where its tools are.
    pub directory: PathBuf,
    pub version: String,
    /// What reports call it.
    pub name: String,
    /// The tools found to be of the right version so far.
    tools: Mutex<HashMap<String, PathBuf>>,
    passes: OnceLock<Result<Passes>>,
    links_with_plugin: OnceLock<bool>,
}

/// How the passes can run on a compiler's IR.
pub struct Passes {
    pub plugin: PathBuf,
    /// The directory of an `opt` of the same major version that loads the plugin.
    pub tools: PathBuf,
    /// Whether the compiler itself loads the plugin.
    pub loads_in_compiler: bool,
}

impl Compiler {
    /// The LLVM in `WAVEFIT_LLVM_BIN`, or else the one that is installed.
    pub fn find(runner: &Runner) -> Result<Compiler> {
        let directory =
            installed::named_llvm_bin().or_else(|| installed::directories(LLVM_MAJOR).next());
        let directory =
            directory.with_context(|| format!("cannot find llc. {}", advice(LLVM_MAJOR)))?;
        let version = checked_version(runner, &locate(&directory, "llc", LLVM_MAJOR)?, LLVM_MAJOR)?;
        Ok(Compiler::new(
            None,
            directory,
            format!("LLVM {version}"),
            version,
        ))
    }

    /// A clang, or a wrapper around one. A bare name is looked for on PATH.
    pub fn at(path: &Path, runner: &Runner) -> Result<Compiler> {
        let answer = runner.ask(Command::new(path).arg("--version"))?.stdout;
        let name = answer.lines().find(|line| line.contains("clang version"));
        let name = name.ok_or_else(|| NotClang(path.into()))?;
        let directory = answer
            .lines()
            .find_map(|line| line.strip_prefix("InstalledDir: "));
        let directory = Path::new(directory.unwrap_or_default());
        let directory =
            installed::real_directory(&directory.join("clang")).unwrap_or(directory.into());
        let version = version_in(name).unwrap_or_default().to_owned();
        // Jobs run in directories of their own.
        let path = match path.components().count() {
            1 => path.to_owned(),
            _ => std::path::absolute(path)?,
        };
        let name = name.split(" (").next().unwrap_or(name).to_owned();
        Ok(Compiler::new(Some(path), directory, name, version))
    }

    fn new(own: Option<PathBuf>, directory: PathBuf, name: String, version: String) -> Compiler {
        Compiler {
            own,
            directory,
            version,
            name,
            tools: Mutex::default(),
            passes: OnceLock::new(),
            links_with_plugin: OnceLock::new(),
        }
    }

    pub fn major(&self) -> &str {
        self.version.split('.').next().unwrap_or_default()
    }

    /// For a build with `-fgpu-rdc`.
    pub(crate) fn check_tunes_relocatable(&self) -> Result<()> {
        anyhow::ensure!(
            self.major() != "20",
            "with -fgpu-rdc, clang 20 links other code than `tune` measures, so a tuning could make a kernel worse; use another clang, or leave out -fgpu-rdc or the tuning"
        );
        Ok(())
    }

    pub(crate) fn can(&self, ability: Ability) -> bool {
        self.major().parse().is_ok_and(|major| ability.is_in(major))
    }

    /// Whether it is one of the versions that wavefit is tested with.
    pub fn is_tried(&self) -> bool {
        self.major()
            .parse()
            .is_ok_and(|major| TRIED.contains(&major))
    }

    /// The error says why the passes cannot run, and what would let them.
    pub fn passes(&self, runner: &Runner) -> Result<&Passes> {
        let passes = self.passes.get_or_init(|| self.find_passes(runner));
        passes.as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    /// Whether the plugin can watch its code generator, which gives `explain` its exact causes.
    pub fn shows_frames(&self, runner: &Runner) -> bool {
        self.can(Ability::HooksCodeGenerator)
            && self
                .passes(runner)
                .is_ok_and(|passes| passes.loads_in_compiler)
    }

    fn find_passes(&self, runner: &Runner) -> Result<Passes> {
        let plugin = plugin::existing(self)?;
        if self.own.is_none() {
            let tools = self.directory.clone();
            return Ok(Passes {
                plugin,
                tools,
                loads_in_compiler: true,
            });
        }
        let loads = |directory: &PathBuf| {
            let Ok(path) = locate(directory, "opt", self.major()) else {
                return false;
            };
            let mut opt = Command::new(path);
            opt.arg(option("-load-pass-plugin=", &plugin));
            runner
                .ask(opt.args(["-passes=wavefit", "-disable-output", "/dev/null"]))
                .is_ok()
        };
        let built_with = plugin::built_with(&plugin);
        let tools = self.llvm_directories().chain(built_with).find(loads);
        let tools = tools.with_context(|| {
            format!(
                "no `opt` of LLVM {} that loads plugins was found. {}",
                self.major(),
                advice(self.major())
            )
        })?;
        let loads_in_compiler = self.loads(&plugin, runner);
        Ok(Passes {
            plugin,
            tools,
            loads_in_compiler,
        })
    }

    /// Where an LLVM of its major version may be, its own directory first.
    pub(super) fn llvm_directories(&self) -> impl Iterator<Item = PathBuf> {
        let near = [Some(self.directory.clone()), installed::named_llvm_bin()];
        near.into_iter()
            .flatten()
            .chain(installed::directories(self.major()))
    }

    /// Whether it takes `-fpass-plugin` with this plugin.
    pub fn loads(&self, plugin: &Path, runner: &Runner) -> bool {
        let tried = self.tool(runner, "clang").and_then(|mut clang| {
            clang.args([
                "--target=amdgcn-amd-amdhsa",
                "-nogpulib",
                "-O1",
                "-S",
                "-o",
                "-",
            ]);
            clang.arg(option("-fpass-plugin=", plugin));
            runner.ask(clang.args(["-x", "ir", "/dev/null"]))
        });
        tried.is_ok()
    }

    /// Whether the plugin can join the code generator in its linker.
    pub(crate) fn links_with(&self, plugin: &Path, runner: &Runner) -> bool {
        let try_it = || {
            let (mut clang, directory) = (self.tool(runner, "clang")?, runner.work_directory()?);
            clang.args([
                "--target=amdgcn-amd-amdhsa",
                "-mcpu=gfx90a",
                "-nogpulib",
                "-flto",
                "-O1",
            ]);
            clang
                .arg("-Xlinker")
                .arg(option("--load-pass-plugin=", plugin));
            runner.ask(
                clang
                    .args(["-x", "ir", "/dev/null", "-o"])
                    .arg(directory.path().join("out")),
            )
        };
        *(self.links_with_plugin)
            .get_or_init(|| self.can(Ability::HooksCodeGenerator) && try_it().is_ok())
    }

    pub(crate) fn tool(&self, runner: &Runner, tool: &str) -> Result<Command> {
        let directory = match (&self.own, tool) {
            (Some(own), "clang") => return Ok(Command::new(own)),
            (Some(_), "opt" | "llvm-nm") => &self.passes(runner)?.tools,
            _ => &self.directory,
        };
        let mut tools = self.tools.lock().unwrap_or_else(PoisonError::into_inner);
        if !tools.contains_key(tool) {
            let path = locate(directory, tool, self.major())?;
            // These load the plugin or write bitcode, so another version would not do.
            if ["opt", "clang"].contains(&tool) {
                checked_version(runner, &path, self.major())?;
            }
            tools.insert(tool.to_owned(), path);
        }
        Ok(Command::new(&tools[tool]))
    }

    /// llc only warns about a processor that it does not know, and goes on. clang refuses it.
    pub(crate) fn check_target(&self, runner: &Runner, target: &Target) -> Result<()> {
        if self.own.is_some() {
            return Ok(());
        }
        let mut llc = self.tool(runner, "llc")?;
        let empty = runner.ask(llc.args([TRIPLE, &format!("-mcpu={}", target.processor)]))?;
        ensure!(
            (Assembly::parse(&empty.stdout)?.target).is_some_and(|made| made.agrees_with(target)),
            "unknown target `{}`: LLVM {} cannot compile for it (`llc -mtriple=amdgcn -mcpu=help` lists its targets)",
            target.processor,
            self.version
        );
        Ok(())
    }
}

fn version_in(answer: &str) -> Option<&str> {
    let words = answer.split_whitespace();
    words.skip_while(|&word| word != "version").nth(1)
}

fn checked_version(runner: &Runner, tool: &Path, major: &str) -> Result<String> {
    let answer = runner.ask(Command::new(tool).arg("--version"))?.stdout;
    let (tool, advice) = (tool.display(), advice(major));
    let version = version_in(&answer)
        .with_context(|| format!("{tool} does not say which version of LLVM it is. {advice}"))?;
    ensure!(
        version.split('.').next() == Some(major),
        "{tool} is from LLVM {version}. {advice}"
    );
    Ok(version.to_owned())
}
