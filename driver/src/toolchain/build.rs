//! One job, built with the passes or without:
//!
//! ```text
//! source ─ clang ──── optimised IR ─ [opt -passes=wavefit] ─ clang's back end ─ assembly
//! IR ───── opt -O2 ── optimised IR ─ [opt -passes=wavefit] ─ llc ────────────── assembly
//! ```
//!
//! Loading the plugin changes `-O2` and llc, so the first step and the stock build never load it.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use amdgpu::DEFAULT_MAX_ELEMENTS;
use amdgpu::message::{Frame, Message};
use anyhow::{Context, Result, anyhow, ensure};
use tempfile::TempDir;

use super::compiler::TRIPLE;
use super::{Invocation, Job, Language, Program, Source, ir};
use crate::isa::CallGraph;
use crate::isa::assembly::Assembly;
use crate::model::{Finding, Report};
use crate::system::process::ToolError;
use crate::system::{Runner, files};

const NO_DEVICE_LIBRARY: &str = "clang found no ROCm device library, so calls into it remain and \
    count as a dynamic stack; name it with `-- --rocm-path=DIR`";

const LINKED_LATER: &str = "this build generates its GPU code only when it links (-fgpu-rdc, LTO, or \
    clang 23's default), so what ships may differ from these figures; check the linked file too";

pub struct Build<'a> {
    pub job: &'a Job,
    pub runner: &'a Runner,
    pub(super) start: Start,
    directory: TempDir,
    optimized: OnceLock<PathBuf>,
    files_made: AtomicU32,
}

/// The job's program, made ready for its target.
pub(super) enum Start {
    Bitcode(PathBuf),
    Source(Invocation),
}

/// How the code generator is run.
#[derive(Clone, Default)]
pub(super) struct Generation {
    pub loads_plugin: bool,
    /// Whether the machine verifier runs, which takes as long as the rest.
    pub verifies: bool,
    /// For LLVM itself, as after `-mllvm`.
    pub options: Vec<OsString>,
}

/// What one run of the code generator gave.
pub struct Compiled {
    /// What it was given.
    pub bitcode: PathBuf,
    pub assembly: String,
    pub calls: CallGraph,
    /// The kernels with their findings. Their `file` is left for the caller to fill in.
    pub report: Report,
    /// Empty unless the plugin was loaded.
    pub frames: Vec<Frame>,
    /// What generates the same code again.
    generation: Generation,
}

impl<'a> Build<'a> {
    pub fn new(job: &'a Job, runner: &'a Runner) -> Result<Build<'a>> {
        job.compiler.check_target(runner, &job.target)?;
        let (compiler, target) = (&job.compiler, &job.target);
        let start = match &job.program {
            Program::Ir(module) => {
                let path = module.for_target(compiler, runner, target)?;
                if compiler.own.is_none() {
                    Start::Bitcode(path)
                } else {
                    let skip = ["-Xclang", "-disable-llvm-passes"]
                        .into_iter()
                        .filter(|_| !job.optimize);
                    let source = Source {
                        language: Language::Ir,
                        path,
                        flags: skip.map(Into::into).collect(),
                    };
                    Start::Source(source.invocation(compiler, runner, target)?)
                }
            }
            Program::Source(source) => Start::Source(
                source
                    .invocation(compiler, runner, target)?
                    .with_debug_info(job.debug_info),
            ),
            Program::Command(invocation) => {
                Start::Source(invocation.clone().with_debug_info(job.debug_info))
            }
        };
        Ok(Build {
            job,
            runner,
            start,
            directory: runner.work_directory()?,
            optimized: OnceLock::new(),
            files_made: AtomicU32::new(0),
        })
    }

    /// A new path for an intermediate file.
    pub(super) fn file(&self, name: &str) -> PathBuf {
        let number = self.files_made.fetch_add(1, Ordering::Relaxed);
        self.directory.path().join(format!("{number}-{name}"))
    }

    /// The optimised bitcode, which is the same with the passes and without.
    pub fn optimized(&self) -> Result<&Path> {
        if let Some(path) = self.optimized.get() {
            return Ok(path);
        }
        let path = self.optimize(None)?;
        Ok(self.optimized.get_or_init(|| path))
    }

    pub fn stock(&self) -> Result<Compiled> {
        let verifies = matches!(self.start, Start::Bitcode(_));
        let generation = Generation {
            verifies,
            ..Generation::default()
        };
        self.generate(
            self.optimized()?.to_owned(),
            generation,
            self.runner.timeout,
        )
    }

    /// The stock figures alone. A source is built in one step, just as in the user's own build.
    pub fn as_shipped(&self) -> Result<Report> {
        let Start::Source(invocation) = &self.start else {
            return Ok(self.stock()?.report);
        };
        let path = self.file("out.s");
        self.runner
            .run(self.front_end(invocation, "-S").arg("-o").arg(&path))?;
        Ok(self.read_assembly(&path)?.2)
    }

    /// Builds with the passes, except for the kernels named in `skip` and what they call.
    pub fn with_passes(&self, skip: &[String]) -> Result<Compiled> {
        let gate = self.job.max_elements;
        let optimized = match gate {
            // LLVM promotes simple arrays early in -O2, long before the plugin could refuse them.
            Some(..DEFAULT_MAX_ELEMENTS) => self.optimize(gate)?,
            _ => match self.optimized() {
                // That promotion also crashes on some arrays which the passes handle.
                Err(error) if ToolError::is_crash(&error) => self.optimize(Some(0))?,
                result => result?.to_owned(),
            },
        };
        let (bitcode, messages) = (self.file("wavefit.bc"), self.message_file()?);
        let mut options = vec![option("-wavefit-messages=", &messages)];
        options.extend(
            skip.iter()
                .map(|name| format!("-wavefit-skip={name}").into()),
        );
        let parameters = gate.map_or(String::new(), |gate| format!("<max-elements={gate}>"));
        let mut opt = self.targeted("opt")?;
        opt.arg(self.load_plugin()?)
            .args(&options)
            .arg(format!("-passes=wavefit{parameters}"));
        if let Some(file) = &self.job.tuning {
            opt.arg(self.tuning_option(&file.tuning)?);
        }
        self.runner
            .run(opt.arg(optimized).arg("-o").arg(&bitcode))?;

        let generation = Generation {
            loads_plugin: true,
            verifies: true,
            options,
        };
        let mut compiled = self.generate(bitcode, generation, self.runner.timeout)?;
        compiled.take_in(read_messages(&messages)?);
        let gate = gate.map_or(String::new(), |gate| format!(" (max-elements {gate})"));
        let (compiler, wavefit) = (&self.job.compiler.name, env!("CARGO_PKG_VERSION"));
        compiled.report.toolchain = [format!("{compiler} with wavefit {wavefit}{gate}")].into();
        Ok(compiled)
    }

    /// The stock build and the one with the passes, made at the same time.
    pub fn both(&self) -> Result<(Result<Compiled>, Compiled)> {
        let (stock, with_passes) = match self.optimized() {
            Ok(_) => rayon::join(|| self.stock(), || self.with_passes(&[])),
            Err(error) if ToolError::is_crash(&error) => (Err(error), self.with_passes(&[])),
            Err(error) => return Err(error),
        };
        Ok((stock, with_passes?))
    }

    pub(super) fn tool(&self, name: &str) -> Result<Command> {
        self.job.compiler.tool(self.runner, name)
    }

    /// opt or llc, set up for the target.
    pub(super) fn targeted(&self, name: &str) -> Result<Command> {
        let (mut tool, target) = (self.tool(name)?, &self.job.target);
        tool.arg(TRIPLE).arg(format!("-mcpu={}", target.processor));
        for feature in &target.features {
            let (name, sign) = feature.split_at(feature.len() - 1);
            tool.arg(format!("-mattr={sign}{name}"));
        }
        Ok(tool)
    }

    /// The option that loads the plugin into opt or llc.
    pub(super) fn load_plugin(&self) -> Result<OsString> {
        Ok(option(
            "-load-pass-plugin=",
            &self.job.compiler.passes(self.runner)?.plugin,
        ))
    }

    /// An empty file for the plugin to add its messages to.
    pub(super) fn message_file(&self) -> Result<PathBuf> {
        let path = self.file("messages.jsonl");
        files::write(&path, "").map(|()| path)
    }

    /// Compiles the source, and lists the files that this reads.
    pub(super) fn front_end(&self, invocation: &Invocation, action: &str) -> Command {
        let mut clang = invocation.whole(action);
        if matches!(self.job.program, Program::Command(_)) {
            clang
                .args(["-sys-header-deps", "-MT", "_", "-dependency-file"])
                .arg(self.dependency_file());
        }
        clang
    }

    pub(super) fn dependency_file(&self) -> PathBuf {
        self.directory.path().join("dependencies.d")
    }

    fn generator(&self, bitcode: &Path, how: &Generation, output: &Path) -> Result<Command> {
        let is_object = output.extension().is_some_and(|extension| extension == "o");
        let verify = how.verifies.then(|| "-verify-machineinstrs".into());
        let options = how.options.iter().cloned().chain(verify);
        let passes = how
            .loads_plugin
            .then(|| self.job.compiler.passes(self.runner))
            .transpose()?;
        let plugin = passes
            .filter(|passes| passes.loads_in_compiler)
            .map(|passes| &passes.plugin);
        // Without the plugin, the code generator does not know its options.
        let is_known = |option: &OsString| {
            plugin.is_some() || !option.to_string_lossy().starts_with("-wavefit")
        };
        let options = options.filter(is_known);
        let mut command = match &self.start {
            Start::Bitcode(_) => {
                let mut llc = self.targeted("llc")?;
                let load = match self.job.compiler.loads_plugins_early() {
                    true => "-load-pass-plugin=",
                    false => "-load=",
                };
                llc.args(plugin.map(|path| option(load, path)));
                llc.args(options)
                    .args(is_object.then_some("-filetype=obj"))
                    .arg(bitcode);
                llc
            }
            Start::Source(invocation) => {
                let mut clang =
                    invocation.back_end(if is_object { "-emit-obj" } else { "-S" }, bitcode);
                // Before LLVM 22, only a library given to -load can define options.
                clang.args(plugin.iter().flat_map(|&path| {
                    ["-load".into(), path.into(), option("-fpass-plugin=", path)]
                }));
                clang.args(options.flat_map(|option| ["-mllvm".into(), option]));
                clang
            }
        };
        command.arg("-o").arg(output);
        Ok(command)
    }

    /// Optimises the input, with LLVM's own promotion held to so many registers.
    fn optimize(&self, promotion_limit: Option<u32>) -> Result<PathBuf> {
        let limit = promotion_limit.and_then(|limit| self.job.compiler.promotion_limit(limit));
        let mut command = match &self.start {
            Start::Source(invocation) => {
                let mut clang = self.front_end(invocation, "-emit-llvm-bc");
                clang.args(limit.iter().flat_map(|limit| ["-mllvm", limit]));
                clang
            }
            Start::Bitcode(input) if !self.job.optimize => return Ok(input.clone()),
            Start::Bitcode(input) => {
                let mut opt = self.targeted("opt")?;
                opt.arg("-O2").args(limit).arg(input);
                opt
            }
        };
        let optimized = self.file("optimized.bc");
        self.runner.run(command.arg("-o").arg(&optimized))?;
        Ok(optimized)
    }

    pub(super) fn generate(
        &self,
        bitcode: PathBuf,
        generation: Generation,
        limit: Duration,
    ) -> Result<Compiled> {
        let path = self.file("out.s");
        (self.runner).run_within(&mut self.generator(&bitcode, &generation, &path)?, limit)?;
        let (assembly, calls, report) = self.read_assembly(&path)?;
        Ok(Compiled {
            bitcode,
            assembly,
            calls,
            report,
            frames: Vec::new(),
            generation,
        })
    }

    pub(super) fn read_assembly(&self, path: &Path) -> Result<(String, CallGraph, Report)> {
        let text = files::read_text(path).context("the compiler wrote no assembly")?;
        let assembly = Assembly::parse(&text)?;
        ensure!(
            assembly.target.is_some(),
            "the compiler wrote no assembly for an AMD GPU"
        );

        let calls = CallGraph::of(&assembly.functions);
        // llc turns an intrinsic that it does not know into a call.
        if let Some(name) = calls.callees().find(|name| name.starts_with("llvm.")) {
            return Err(ir::broken_or_newer(
                &self.job.compiler,
                format!("unknown intrinsic `{name}`"),
            ));
        }
        let mut report = assembly.report()?;
        self.job.launches.apply(&mut report.kernels);
        report.toolchain = [self.job.compiler.name.clone()].into();
        let mut stacks = report.kernels.iter().map(|k| k.figures.dynamic_stack);
        let lacks_library =
            matches!(&self.start, Start::Source(clang) if clang.lacks_device_library);
        if lacks_library && stacks.any(|is_dynamic| is_dynamic == Some(true)) {
            report.caveats.insert(NO_DEVICE_LIBRARY.into());
        }
        if matches!(&self.job.program, Program::Command(clang) if clang.has("-flto") || clang.has("-fgpu-rdc"))
        {
            report.caveats.insert(LINKED_LATER.into());
        }
        Ok((text, calls, report))
    }

    /// The IR as text.
    pub fn listing(&self, compiled: &Compiled) -> Result<PathBuf> {
        let listing = self.file("out.ll");
        ir::convert(&self.job.compiler, self.runner, &compiled.bitcode, &listing)?;
        Ok(listing)
    }

    /// A relocatable object.
    pub fn object(&self, compiled: &Compiled) -> Result<PathBuf> {
        let object = self.file("out.o");
        let mut generator = self.generator(&compiled.bitcode, &compiled.generation, &object)?;
        self.runner.run(&mut generator)?;
        Ok(object)
    }

    /// A code object that the runtime can load.
    pub fn code_object(&self, compiled: &Compiled) -> Result<PathBuf> {
        let (mut lld, linked) = (self.tool("ld.lld")?, self.file("out.hsaco"));
        lld.args(["-shared", "--no-undefined"])
            .arg(self.object(compiled)?);
        self.runner.run(lld.arg("-o").arg(&linked))?;
        Ok(linked)
    }
}

impl Compiled {
    /// Keeps the frames, and gives each kernel the findings in itself and in all that it calls.
    pub(super) fn take_in(&mut self, messages: Vec<Message>) {
        let mut findings: BTreeMap<String, Vec<Finding>> = BTreeMap::new();
        for message in messages {
            match message {
                Message::Finding(each) => findings
                    .entry(each.function.clone())
                    .or_default()
                    .push(each),
                Message::Frame(frame) => self.frames.push(frame),
                Message::Stale(warning) => drop(self.report.caveats.insert(warning)),
                _ => {}
            }
        }
        let mut reached = BTreeSet::new();
        for kernel in &mut self.report.kernels {
            for function in self.calls.reachable(&kernel.name) {
                (kernel.findings).extend(findings.get(function).into_iter().flatten().cloned());
                reached.insert(function);
            }
        }
        // clang keeps an uncalled copy of each OpenCL kernel, which would repeat its findings.
        findings.retain(|name, _| {
            !reached.contains(&**name) && !name.starts_with("__clang_ocl_kern_imp_")
        });
        self.report.other_findings = findings.into_values().flatten().collect();
    }
}

pub(super) fn read_messages(path: &Path) -> Result<Vec<Message>> {
    let messages: Result<_, String> = files::read_text(path)?
        .lines()
        .map(Message::parse)
        .collect();
    messages.map_err(|cause| anyhow!("cannot read the plugin's messages: {cause}"))
}

pub(super) fn option(name: &str, path: &Path) -> OsString {
    let mut option = OsString::from(name);
    option.push(path);
    option
}
