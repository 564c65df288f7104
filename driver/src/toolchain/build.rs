//! One input built for one target, with the passes or without:
//!
//! ```text
//! source ─ clang -O3 ─┐
//!                     ├─ optimised IR ─ [opt -passes=wavefit] ─ llc ─ assembly
//! IR ───── opt -O2 ───┘
//! ```
//!
//! Loading the plugin changes `-O2` and llc, so the first step and the stock side never load it.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};

use super::clang::{self, Language};
use super::ir::{self, Module};
use super::{Llvm, plugin, remarks, slots};
use crate::isa::Launch;
use crate::isa::assembly::{Assembly, Function};
use crate::model::frame::Slot;
use crate::model::{Report, Target};
use crate::system::console;
use crate::system::files::{self, WorkDirectory};
use crate::system::process::{self, Output, ToolError};

pub(super) const TRIPLE: &str = "-mtriple=amdgcn-amd-amdhsa";

/// The size gate's default, which is also the most that LLVM promotes by itself.
const DEFAULT_MAX_ELEMENTS: u32 = 32;

#[derive(Clone)]
pub struct Settings {
    /// Whether IR gets `opt -O2` first.
    pub optimize: bool,
    pub max_elements: Option<u32>,
    pub clang_flags: Vec<OsString>,
    /// Whether sources get line tables and value names, for findings to point to.
    pub source_lines: bool,
    pub timeout: Duration,
    /// Prints each command, and keeps its files so that it can be run again.
    pub verbose: bool,
}

/// What a run's builds share. LLVM is looked for only when something needs compiling.
pub struct Compiler {
    pub settings: Settings,
    pub(super) lacks_device_library: AtomicBool,
    llvm: OnceLock<Result<Llvm, String>>,
    plugin: OnceLock<Result<PathBuf, String>>,
}

impl Compiler {
    pub fn new(settings: Settings) -> Compiler {
        Compiler {
            settings,
            lacks_device_library: AtomicBool::new(false),
            llvm: OnceLock::new(),
            plugin: OnceLock::new(),
        }
    }

    pub fn llvm(&self) -> Result<&Llvm> {
        once(&self.llvm, Llvm::find)
    }

    pub fn run(&self, command: &mut Command) -> Result<Output> {
        self.run_within(command, self.settings.timeout)
    }

    pub(super) fn run_within(&self, command: &mut Command, limit: Duration) -> Result<Output> {
        if self.settings.verbose {
            console::log(process::shell_line(command));
        }
        process::run(command, limit.min(self.settings.timeout))
    }

    /// The option that loads the plugin into opt or llc.
    pub(super) fn load_plugin(&self) -> Result<OsString> {
        let path = once(&self.plugin, plugin::path)?;
        Ok(option("-load-pass-plugin=", path))
    }

    pub fn work_directory(&self) -> Result<WorkDirectory> {
        WorkDirectory::new(self.settings.verbose)
    }

    /// Warns if figures may be off because a source was compiled without AMD's device library.
    pub fn warn_of_missing_library(&self, report: &Report) {
        let calls_out = report
            .kernels
            .iter()
            .any(|kernel| kernel.figures.dynamic_stack == Some(true));
        if calls_out && self.lacks_device_library.load(Ordering::Relaxed) {
            console::warning(
                "clang found no ROCm device library, so calls into it remain and count as a dynamic stack; \
                 name it with `-- --rocm-path=DIR`",
            );
        }
    }

    /// The targets that the flags for clang name.
    pub fn source_targets(&self) -> Vec<Target> {
        clang::targets_in(&self.settings.clang_flags)
    }

    pub fn is_gate_raised(&self) -> bool {
        self.settings
            .max_elements
            .is_some_and(|gate| gate > DEFAULT_MAX_ELEMENTS)
    }

    /// The gate, where the user lowered it.
    pub fn lowered_gate(&self) -> Option<u32> {
        self.settings
            .max_elements
            .filter(|&gate| gate < DEFAULT_MAX_ELEMENTS)
    }
}

fn once<T>(cell: &OnceLock<Result<T, String>>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    let result = cell.get_or_init(|| make().map_err(|error| format!("{error:#}")));
    result.as_ref().map_err(|message| anyhow!("{message}"))
}

enum Origin<'a> {
    Ir(PathBuf),
    Source(Language, &'a Path),
}

pub struct Build<'a> {
    pub(super) compiler: &'a Compiler,
    origin: Origin<'a>,
    pub target: Target,
    directory: WorkDirectory,
    optimized: OnceLock<PathBuf>,
    files_made: AtomicU32,
}

/// The result of building with the passes, or without.
pub struct Side {
    /// What llc was given.
    pub bitcode: PathBuf,
    pub assembly: String,
    pub has_functions: bool,
    /// The kernels with their findings. Their `file` is left for the caller to fill in.
    pub report: Report,
    /// What loads the plugin into opt or llc; nothing on the stock side.
    plugin_options: Vec<OsString>,
}

impl<'a> Build<'a> {
    pub fn of_ir(compiler: &'a Compiler, module: &'a Module, target: &Target) -> Result<Build<'a>> {
        compiler.llvm()?.check_target(target)?;
        Build::new(
            compiler,
            Origin::Ir(module.for_target(compiler, target)?),
            target,
        )
    }

    pub fn of_source(
        compiler: &'a Compiler,
        language: Language,
        path: &'a Path,
        target: &Target,
    ) -> Result<Build<'a>> {
        compiler.llvm()?.check_target(target)?;
        Build::new(compiler, Origin::Source(language, path), target)
    }

    fn new(compiler: &'a Compiler, origin: Origin<'a>, target: &Target) -> Result<Build<'a>> {
        Ok(Build {
            compiler,
            origin,
            target: target.clone(),
            directory: compiler.work_directory()?,
            optimized: OnceLock::new(),
            files_made: AtomicU32::new(0),
        })
    }

    /// A new path for an intermediate file.
    pub fn file(&self, name: &str) -> PathBuf {
        let number = self.files_made.fetch_add(1, Ordering::Relaxed);
        self.directory.file(&format!("{number}-{name}"))
    }

    /// The input, if it is IR.
    pub(super) fn given_ir(&self) -> Option<&Path> {
        match &self.origin {
            Origin::Ir(input) => Some(input),
            Origin::Source(..) => None,
        }
    }

    pub(super) fn replace_ir(&mut self, input: PathBuf) {
        self.origin = Origin::Ir(input);
        self.optimized.take();
    }

    /// The optimised bitcode from which both sides start.
    pub fn optimized(&self) -> Result<&Path> {
        if let Some(path) = self.optimized.get() {
            return Ok(path);
        }
        let path = self.optimize(None)?;
        Ok(self.optimized.get_or_init(|| path))
    }

    pub fn stock(&self) -> Result<Side> {
        self.generate(
            self.optimized()?.to_owned(),
            Vec::new(),
            None,
            self.timeout(),
        )
    }

    /// Builds with the passes, except for the kernels named in `skip` and what they call.
    pub fn with_passes(&self, skip: &[String]) -> Result<Side> {
        let optimized = match self.compiler.lowered_gate() {
            // LLVM promotes simple arrays early in -O2, long before the plugin could refuse them.
            Some(gate) => self.optimize(Some(gate))?,
            None => match self.optimized() {
                // That promotion also crashes on some arrays which the passes handle.
                Err(error) if ToolError::is_crash(&error) => self.optimize(Some(0))?,
                result => result?.to_owned(),
            },
        };
        let mut plugin_options = vec![self.compiler.load_plugin()?];
        plugin_options.extend(
            skip.iter()
                .map(|symbol| format!("-wavefit-skip={symbol}").into()),
        );
        let (bitcode, remarks) = (self.file("wavefit.bc"), self.file("remarks.yaml"));
        let mut opt = self.tool("opt")?;
        opt.args(&plugin_options)
            .arg(match self.compiler.settings.max_elements {
                Some(gate) => format!("-passes=wavefit<max-elements={gate}>"),
                None => "-passes=wavefit".into(),
            })
            .arg("-pass-remarks-filter=wavefit-report")
            .arg(option("-pass-remarks-output=", &remarks));
        self.compiler
            .run(opt.arg(optimized).arg("-o").arg(&bitcode))?;
        self.generate(bitcode, plugin_options, Some(&remarks), self.timeout())
    }

    /// The stock side and the side with the passes, built at the same time.
    pub fn both(&self) -> Result<(Result<Side>, Side)> {
        let (stock, with_passes) = match self.optimized() {
            Ok(_) => rayon::join(|| self.stock(), || self.with_passes(&[])),
            Err(error) if ToolError::is_crash(&error) => (Err(error), self.with_passes(&[])),
            Err(error) => return Err(error),
        };
        Ok((stock, with_passes?))
    }

    /// opt or llc, set up for the target.
    pub fn tool(&self, name: &str) -> Result<Command> {
        let mut tool = self.compiler.llvm()?.command(name)?;
        tool.arg(TRIPLE)
            .arg(format!("-mcpu={}", self.target.processor));
        for feature in &self.target.features {
            let (name, sign) = feature.split_at(feature.len() - 1);
            tool.arg(format!("-mattr={sign}{name}"));
        }
        Ok(tool)
    }

    /// llc, as it is run for the stock side; the caller adds input and output.
    pub fn llc(&self) -> Result<Command> {
        let mut llc = self.tool("llc")?;
        if let Origin::Source(..) = self.origin {
            llc.arg(clang::code_generation_level(
                &self.compiler.settings.clang_flags,
            ));
        }
        llc.arg("-verify-machineinstrs");
        Ok(llc)
    }

    /// Optimises the input, with LLVM's own promotion held to so many registers.
    fn optimize(&self, promotion_limit: Option<u32>) -> Result<PathBuf> {
        let limit = promotion_limit
            .map(|limit| format!("-amdgpu-promote-alloca-to-vector-max-regs={limit}"));
        let mut command = match &self.origin {
            Origin::Ir(input) if !self.compiler.settings.optimize => return Ok(input.clone()),
            Origin::Ir(input) => {
                let mut opt = self.tool("opt")?;
                opt.arg("-O2").args(limit).arg(input);
                opt
            }
            Origin::Source(language, path) => {
                let mut clang = clang::command(self.compiler, *language, path, &self.target)?;
                clang.args(limit.iter().flat_map(|limit| ["-mllvm", limit]));
                clang
            }
        };
        let optimized = self.file("optimized.bc");
        self.compiler.run(command.arg("-o").arg(&optimized))?;
        Ok(optimized)
    }

    pub(super) fn generate(
        &self,
        bitcode: PathBuf,
        plugin_options: Vec<OsString>,
        remarks: Option<&Path>,
        limit: Duration,
    ) -> Result<Side> {
        let path = self.file("out.s");
        self.compiler.run_within(
            self.llc()?
                .args(&plugin_options)
                .arg(&bitcode)
                .arg("-o")
                .arg(&path),
            limit,
        )?;
        let text = files::read_text(&path).context("llc wrote no assembly")?;
        let assembly = Assembly::parse(&text)?;
        if assembly.target.is_none() {
            bail!("llc wrote no assembly for an AMD GPU");
        }
        // llc turns an intrinsic that it does not know into a call.
        let is_intrinsic = |symbol: &&str| symbol.starts_with("llvm.");
        if let Some(intrinsic) = assembly
            .functions
            .iter()
            .flat_map(Function::references)
            .find(is_intrinsic)
        {
            return Err(ir::broken_or_newer(format_args!(
                "unknown intrinsic `{intrinsic}`"
            )));
        }

        let mut report = Report {
            kernels: assembly.kernels(Launch::default())?,
            ..Report::default()
        };
        let mut toolchain = format!("LLVM {}", self.compiler.llvm()?.version);
        if let Some(remarks) = remarks {
            let findings =
                remarks::findings(&files::read_text(remarks).context("opt wrote no remarks")?)?;
            report.other_findings = remarks::distribute(&findings, &assembly, &mut report.kernels);
            toolchain += concat!(" with wavefit ", env!("CARGO_PKG_VERSION"));
            if let Some(gate) = self.compiler.settings.max_elements {
                toolchain += &format!(" (max-elements {gate})");
            }
        }
        report.toolchain.insert(toolchain);
        let has_functions = !assembly.functions.is_empty();
        Ok(Side {
            bitcode,
            assembly: text,
            has_functions,
            report,
            plugin_options,
        })
    }

    /// A side's IR as text.
    pub fn listing(&self, side: &Side) -> Result<PathBuf> {
        let listing = self.file("out.ll");
        let mut llvm_dis = self.compiler.llvm()?.command("llvm-dis")?;
        self.compiler
            .run(llvm_dis.arg(&side.bitcode).arg("-o").arg(&listing))?;
        Ok(listing)
    }

    /// The stack slots of each of a side's functions.
    pub fn stack_slots(&self, side: &Side) -> Result<HashMap<String, Vec<Slot>>> {
        // Stopping earlier would change the frames: callers learn late which registers callees use.
        let mir = self.file("frames.mir");
        let mut llc = self.llc()?;
        llc.args(&side.plugin_options)
            .arg("-stop-after=stack-frame-layout");
        self.compiler
            .run(llc.arg(&side.bitcode).arg("-o").arg(&mir))?;
        slots::by_function(&files::read_text(&mir)?)
    }

    /// A side as a relocatable object.
    pub fn object(&self, side: &Side) -> Result<PathBuf> {
        let object = self.file("out.o");
        let mut llc = self.llc()?;
        llc.args(&side.plugin_options).arg("-filetype=obj");
        self.compiler
            .run(llc.arg(&side.bitcode).arg("-o").arg(&object))?;
        Ok(object)
    }

    /// A side as a code object that the runtime can load.
    pub fn code_object(&self, side: &Side) -> Result<PathBuf> {
        let (object, linked) = (self.object(side)?, self.file("out.hsaco"));
        let mut lld = self.compiler.llvm()?.command("ld.lld")?;
        self.compiler.run(
            lld.args(["-shared", "--no-undefined"])
                .arg(object)
                .arg("-o")
                .arg(&linked),
        )?;
        Ok(linked)
    }
}

pub(super) fn option(name: &str, path: &Path) -> OsString {
    let mut option = OsString::from(name);
    option.push(path);
    option
}
