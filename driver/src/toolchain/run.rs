//! Runs a recipe:
//!
//! ```text
//! source ─ clang ──── optimised IR ─ [opt: edits, passes] ─ clang's back end ─ assembly
//! IR ───── opt -O2 ── optimised IR ─ [opt: edits, passes] ─ llc ────────────── assembly
//! ```
//!
//! Where the job's build leaves code generation to the linker, so does this.
//!
//! Where the plugin cannot watch the code generator, edits are made to the front end's IR as text,
//! and frames come from the compiler's remarks.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use amdgpu::DEFAULT_MAX_ELEMENTS;
use amdgpu::llvm::Ability;
use amdgpu::message::Message;
use amdgpu::setting;
use anyhow::{Context, Result, anyhow};

use super::build::{Build, Start};
use super::{Compiled, DebugInfo, Invocation, Output, Recipe, Watch, edit, ir, ir_text, remarks};
use crate::model::{Edit, Edits, UNSAFE_ATOMICS, VGPR_FORM};
use crate::system::files;
use crate::system::process::{ToolError, cpu_spent, option};

/// How a build ended that may well fail.
pub enum Ending<T> {
    Built(T),
    /// Some edits found nothing to change, so no code was made. These are the others.
    SameAs(Edits),
    OutOfTime,
    /// What a tool said as it failed or crashed.
    Failed(String),
}

impl<T> Ending<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Ending<U> {
        match self {
            Ending::Built(built) => Ending::Built(convert(built)),
            Ending::SameAs(edits) => Ending::SameAs(edits),
            Ending::OutOfTime => Ending::OutOfTime,
            Ending::Failed(why) => Ending::Failed(why),
        }
    }
}

impl Build<'_> {
    pub fn run(&self, recipe: &Recipe) -> Result<Compiled> {
        let run = Run::new(self, recipe)?;
        run.generate(run.transform()?)
    }

    /// Runs a recipe that may well fail, take too long, or change nothing.
    pub fn try_out(&self, recipe: &Recipe) -> Result<Ending<Compiled>> {
        let run = Run::new(self, recipe)?;
        let trial = run.transform().and_then(|ir| match run.effective()? {
            fewer if fewer != recipe.edits => Ok(Ending::SameAs(fewer)),
            _ => Ok(Ending::Built(run.generate(ir)?)),
        });
        trial.or_else(|error| match error.downcast_ref() {
            Some(ToolError::OverCpuLimit) => Ok(Ending::OutOfTime),
            Some(ToolError::Failed { .. } | ToolError::Crashed { .. }) => {
                Ok(Ending::Failed(format!("{error:#}")))
            }
            // The limit on the clock stays an error, or the answer would depend on the machine's load.
            _ => Err(error),
        })
    }

    /// The stock build and that of a recipe, made at the same time.
    pub fn run_beside_stock(&self, recipe: &Recipe) -> Result<(Result<Compiled>, Compiled)> {
        let (stock, other) = match self.optimized(None) {
            Ok(_) => rayon::join(|| self.run(&Recipe::stock(self.job)), || self.run(recipe)),
            Err(error) if ToolError::is_crash(&error) => (Err(error), self.run(recipe)),
            Err(error) => return Err(error),
        };
        Ok((stock, other?))
    }
}

/// What the code generator is given.
enum Input<'a> {
    Ir(PathBuf),
    Source(&'a Invocation),
}

struct Run<'a> {
    build: &'a Build<'a>,
    recipe: &'a Recipe,
    /// The plugin adds to this file.
    messages: PathBuf,
    /// The source's command, if the plugin cannot watch its code generator.
    unwatched: Option<&'a Invocation>,
    cpu_at_start: Duration,
}

impl<'a> Run<'a> {
    fn new(build: &'a Build, recipe: &'a Recipe) -> Result<Run<'a>> {
        let messages = build.file("messages.jsonl");
        files::write(&messages, "")?;
        let is_plain = recipe.preparation().is_empty() || recipe.tuning.is_some();
        let is_watched = is_plain || build.job.compiler.shows_frames(build.runner);
        Ok(Run {
            build,
            recipe,
            messages,
            unwatched: build.start.invocation().filter(|_| !is_watched),
            cpu_at_start: cpu_spent(),
        })
    }

    /// Returns what the tool said.
    fn execute(&self, command: &mut Command) -> Result<String> {
        let limit = self.recipe.cpu_limit.unwrap_or(Duration::MAX);
        let left = limit.saturating_sub(cpu_spent() - self.cpu_at_start);
        Ok(self.build.runner.run_within(command, left)?.stderr)
    }

    fn transform(&self) -> Result<Input<'a>> {
        let (build, recipe) = (self.build, self.recipe);
        let (ir, mut stages) = match (self.unwatched, build.start.invocation()) {
            (_, Some(clang)) if recipe.in_one_step && build.job.linked_later().is_none() => {
                return Ok(Input::Source(clang));
            }
            _ if recipe.edits.iter().any(Edit::is_for_time) => (self.edited_as_text()?, Vec::new()),
            (Some(clang), _) if recipe.watch == Watch::Objects => return Ok(Input::Source(clang)),
            (Some(_), _) => (self.edited_as_text()?, Vec::new()),
            (None, _) => (self.optimized()?, recipe.preparation()),
        };
        // A linker would inline a callee that has lost its other callers.
        if let Some(first) = stages
            .first_mut()
            .filter(|stage| *stage == "wavefit-isolate")
            && build.job.linked_later().is_some()
        {
            *first += "<sharers>";
        }
        stages.extend(recipe.passes());
        if stages.is_empty() {
            return Ok(Input::Ir(ir));
        }
        let mut options = vec![option("-wavefit-messages=", &self.messages)];
        options.extend(
            recipe
                .kernels
                .iter()
                .map(|name| option("-wavefit-keep=", name)),
        );
        options.extend(self.skips());
        options.extend(recipe.forced_attributes().map(Into::into));
        if let Some(tuning) = &recipe.tuning {
            // It is a copy, in the encoding that the plugin reads.
            let path = build.file("tuning.json");
            files::write(&path, tuning.text())?;
            options.push(option("-wavefit-tuning=", path));
            let has_no_hook = !build.job.hooks_code_generator(build.runner);
            options.extend(has_no_hook.then(|| "-wavefit-no-hook".into()));
        }
        let changed = build.file("wavefit.bc");
        self.execute(&mut build.opt(Some(&stages.join(",")), options, &ir, &changed)?)?;
        Ok(Input::Ir(changed))
    }

    fn skips(&self) -> impl Iterator<Item = OsString> {
        let Run { build, recipe, .. } = *self;
        let worse = recipe
            .worse
            .iter()
            .map(|name| format!("{name}@{}", build.job.target));
        let names = build.job.skipped.iter().cloned().chain(worse);
        names.map(|name| option("-wavefit-skip=", name))
    }

    fn optimized(&self) -> Result<PathBuf> {
        if let Some(part) = &self.recipe.part {
            return Ok(part.clone());
        }
        // LLVM promotes simple arrays early in -O2, long before the plugin could refuse them.
        let limit = self
            .recipe
            .gate()
            .filter(|&gate| gate < DEFAULT_MAX_ELEMENTS);
        match self.build.optimized(limit) {
            // That promotion also crashes on some arrays which the passes handle.
            Err(error) if ToolError::is_crash(&error) && self.recipe.has_passes() => {
                self.build.optimized(Some(0))
            }
            result => result,
        }
    }

    /// Optimises the first of the kernels, with the edits that are text, attributes or options.
    fn edited_as_text(&self) -> Result<PathBuf> {
        let (build, recipe) = (self.build, self.recipe);
        let (listing, bitcode) = (build.file("edited.ll"), build.file("edited.bc"));
        let settings = Vec::from_iter(recipe.edits.iter().filter_map(Edit::setting));
        let mut text = match build
            .source()
            .filter(|_| recipe.edits.contains(&Edit::UnsafeAtomics))
        {
            Some(source) => build.front_end(source, &[UNSAFE_ATOMICS])?,
            None => build.front_end_text()?.to_owned(),
        };
        for change in &recipe.edits {
            text = edit::apply(text, change, &recipe.kernels[0]);
        }
        let text = ir_text::only_kernels(&text, &recipe.kernels, &setting::attributes(&settings));
        files::write(&listing, text)?;
        let Some(invocation) = build.start.invocation() else {
            self.execute(&mut build.opt(None, [], &listing, &bitcode)?)?;
            return Ok(bitcode);
        };
        let mut clang = invocation.on_ir("-emit-llvm-bc", &listing);
        for attribute in recipe.forced_attributes() {
            clang.args(["-mllvm", &attribute]);
        }
        self.execute(clang.arg("-o").arg(&bitcode))?;
        Ok(bitcode)
    }

    fn messages(&self) -> Result<Vec<Message>> {
        let text = files::read_text(&self.messages)?;
        let messages: Result<_, String> = text.lines().map(Message::parse).collect();
        messages.map_err(|cause| anyhow!("cannot read the plugin's messages: {cause}"))
    }

    /// The edits that are not known to have changed nothing.
    fn effective(&self) -> Result<Edits> {
        let (messages, mut edits) = (self.messages()?, self.recipe.edits.clone());
        let has =
            |test: fn(&Message) -> bool| self.unwatched.is_some() || messages.iter().any(test);
        edits.retain(|edit| match edit {
            Edit::UnrollIndexing => has(|said| matches!(said, Message::Unrolled(_))),
            Edit::DropVolatile => has(|said| matches!(said, Message::DroppedVolatile(_))),
            Edit::Passes | Edit::Gate(_) => has(|said| matches!(said, Message::Rewrote(_))),
            _ => true,
        });
        Ok(edits)
    }

    fn generate(&self, input: Input) -> Result<Compiled> {
        let (build, form) = (self.build, self.recipe.form);
        let (compiler, runner) = (&build.job.compiler, build.runner);
        let name = match form {
            Output::Listing => "out.ll",
            Output::Assembly => "out.s",
            _ => "out.o",
        };
        let mut compiled = Compiled {
            file: build.file(name),
            ..Compiled::default()
        };
        let record = build.file("remarks.yaml");
        match (&input, form) {
            (Input::Ir(ir), Output::Bitcode) => compiled.file = ir.clone(),
            (Input::Ir(ir), Output::Listing) => ir::convert(compiler, runner, ir, &compiled.file)?,
            (Input::Ir(ir), _) if build.job.linked_later().is_some() => {
                self.execute(&mut self.linker(ir, &compiled.file)?)?;
                compiled.file.set_extension("s.lto.s");
            }
            (Input::Ir(ir), _) => {
                compiled.diagnostics = self.execute(&mut self.generator(ir, &compiled.file)?)?
            }
            (Input::Source(clang), _) => {
                let wanted = if self.recipe.has_only_lines {
                    DebugInfo::OnlyLines
                } else {
                    DebugInfo::AsGiven
                };
                let mut command = (*clang).clone().with_debug_info(wanted).whole("-S");
                command.arg("-o").arg(&compiled.file);
                if self.unwatched.is_some() {
                    command.args(remarks::options(&record));
                }
                self.execute(&mut command)?;
            }
        }
        if form == Output::CodeObject {
            let (mut lld, linked) = (compiler.tool(runner, "ld.lld")?, build.file("out.hsaco"));
            lld.args(["-shared", "--no-undefined"]).arg(&compiled.file);
            self.execute(lld.arg("-o").arg(&linked))?;
            compiled.file = linked;
        }
        if form == Output::Assembly {
            let text =
                files::read_text(&compiled.file).context("the compiler wrote no assembly")?;
            compiled.measure(text, build)?;
        }
        compiled.messages = match (input, self.unwatched) {
            (Input::Source(_), Some(clang)) => {
                remarks::read(&record, clang, build.unoptimized(clang)?, &compiled.calls)?
            }
            _ => self.messages()?,
        };
        Ok(compiled)
    }

    /// For LLVM itself, as after `-mllvm`.
    fn llvm_options(&self) -> Vec<OsString> {
        let flags = self.recipe.llvm_options.iter().cloned();
        let verify = self.recipe.verifies.then(|| "-verify-machineinstrs".into());
        let form = self
            .recipe
            .edits
            .contains(&Edit::VgprForm)
            .then(|| VGPR_FORM.into());
        flags
            .chain(form)
            .chain(verify)
            .map(OsString::from)
            .collect()
    }

    fn linker(&self, ir: &Path, output: &Path) -> Result<Command> {
        let (job, runner) = (self.build.job, self.build.runner);
        let invocation = job
            .linked_later()
            .context("no linker generates this code")?;
        let mut clang = invocation.link(&job.target, ir, output);
        for flag in self.llvm_options() {
            clang.arg("-Xlinker").arg(option("-plugin-opt=", flag));
        }
        if self.recipe.has_passes() && job.hooks_code_generator(runner) {
            let load = option("--load-pass-plugin=", &job.compiler.passes(runner)?.plugin);
            clang.arg("-Xlinker").arg(load);
        }
        Ok(clang)
    }

    fn generator(&self, ir: &Path, output: &Path) -> Result<Command> {
        let (build, recipe) = (self.build, self.recipe);
        let (compiler, is_assembly) = (&build.job.compiler, recipe.form == Output::Assembly);
        let mut options = self.llvm_options();
        let wants_plugin = recipe.has_passes() || recipe.watch > Watch::Nothing;
        let passes = wants_plugin
            .then(|| compiler.passes(build.runner))
            .transpose()?;
        let plugin = passes
            .filter(|passes| passes.loads_in_compiler)
            .map(|passes| &passes.plugin);
        if plugin.is_some() {
            options.extend(self.skips());
            options.extend(match (recipe.watch, recipe.has_passes()) {
                (Watch::Nothing, _) => None,
                (_, true) => Some(option("-wavefit-messages=", &self.messages)),
                // With this option the plugin only watches.
                (_, false) => Some(option("-wavefit-frames=", &self.messages)),
            });
        }
        let mut command = match &build.start {
            Start::Bitcode(_) => {
                let mut llc = build.targeted("llc")?;
                let load = match compiler.can(Ability::LoadsPluginsEarly) {
                    true => "-load-pass-plugin=",
                    false => "-load=",
                };
                llc.args(plugin.map(|path| option(load, path)))
                    .args(options);
                llc.args((!is_assembly).then_some("-filetype=obj")).arg(ir);
                llc
            }
            Start::Source(invocation) => {
                let mut clang =
                    invocation.back_end(if is_assembly { "-S" } else { "-emit-obj" }, ir);
                // Before LLVM 22, only a library given to -load can define options.
                clang.args(plugin.iter().flat_map(|&path| {
                    ["-load".into(), path.into(), option("-fpass-plugin=", path)]
                }));
                clang.args(options.into_iter().flat_map(|flag| ["-mllvm".into(), flag]));
                clang
            }
        };
        command.arg("-o").arg(output);
        Ok(command)
    }
}
