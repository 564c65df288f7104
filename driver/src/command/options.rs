//! Options that several commands share.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use clap::Args;

use crate::input::{self, Request, Sides};
use crate::model::{Kernel, Report, Target};
use crate::render::text::printable;
use crate::system::console;
use crate::system::process::shell_word;
use crate::toolchain::{Compiler, Settings};

/// How the LLVM tools are run.
#[derive(Args)]
#[command(next_help_heading = "Running the compiler")]
pub struct ToolOptions {
    /// Skip `opt -O2`, for IR that is optimised already
    #[arg(long)]
    no_opt: bool,
    /// How many things to do at once [default: the number of CPUs]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Stop a run of clang, opt or llc after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,
    /// Print each command, and keep its files so that it can be run again
    #[arg(short, long)]
    verbose: bool,
    /// Flags for clang, for HIP and OpenCL sources
    #[arg(last = true, value_name = "CLANG_FLAGS")]
    clang_flags: Vec<OsString>,
}

#[derive(Args)]
#[command(next_help_heading = "The passes")]
pub struct PassOptions {
    /// Leave wavefit's passes out
    #[arg(long, conflicts_with_all = ["max_elements", "deny"])]
    pub stock: bool,
    /// The size gate: larger arrays stay in memory [default: 32]
    #[arg(long, value_name = "N")]
    pub max_elements: Option<u32>,
    /// Exit with 1 if an array is left in memory
    #[arg(long)]
    pub deny: bool,
}

/// What `report`, `check` and `diff` need in order to measure their inputs.
#[derive(Args)]
pub struct MeasureOptions {
    /// Compile for these GPUs, and read only their code [default: what each input names, else gfx942,gfx950]
    #[arg(short, long = "target", value_name = "TARGET", value_delimiter = ',', help_heading = None)]
    pub targets: Vec<Target>,
    /// Do not count the instructions of code objects, which is quicker
    #[arg(long, help_heading = None)]
    resources_only: bool,
    #[command(flatten)]
    pub passes: PassOptions,
    #[command(flatten)]
    tools: ToolOptions,
}

impl ToolOptions {
    /// Also sets the size of the thread pool, so a command calls it once.
    pub fn compiler(&self, max_elements: Option<u32>, source_lines: bool) -> Result<Compiler> {
        let threads = self.jobs.map_or(0, NonZeroUsize::get);
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build_global()?;
        Ok(Compiler::new(Settings {
            optimize: !self.no_opt,
            max_elements,
            clang_flags: self.clang_flags.clone(),
            source_lines,
            timeout: Duration::from_secs(self.timeout),
            verbose: self.verbose,
        }))
    }
}

impl MeasureOptions {
    pub fn compiler(&self) -> Result<Compiler> {
        self.tools.compiler(self.passes.max_elements, true)
    }

    /// The command that explains a kernel measured from `paths`, under these options.
    pub fn explain_command(&self, kernel: &Kernel, paths: &[PathBuf]) -> String {
        let mut words = vec!["wavefit".to_owned(), "explain".into()];
        if Path::new(&kernel.file).is_file() {
            words.push(kernel.file.clone());
        } else {
            words.extend(paths.iter().map(|path| path.display().to_string()));
        }
        let target = self.targets.iter().find(|t| t.processor == kernel.target);
        let target = target.map_or(kernel.target.clone(), Target::to_string);
        words.extend([
            "--kernel".into(),
            kernel.name.clone(),
            "--target".into(),
            target,
        ]);
        words.extend(self.tools.no_opt.then(|| "--no-opt".into()));
        let flags = &self.tools.clang_flags;
        words.extend((!flags.is_empty()).then(|| "--".into()));
        words.extend(flags.iter().map(|flag| flag.to_string_lossy().into_owned()));
        let words: Vec<_> = words.iter().map(|word| shell_word(word)).collect();
        words.join(" ")
    }

    /// Measures `sides`, or only stock under `--stock`, and prints what went wrong.
    pub fn measure(&self, compiler: &Compiler, paths: &[PathBuf], sides: Sides) -> Report {
        let mut targets = self.targets.clone();
        targets.sort();
        targets.dedup();
        let sides = if self.passes.stock {
            Sides::Stock
        } else {
            sides
        };
        let report = input::measure(
            paths,
            &Request {
                compiler,
                targets: &targets,
                sides,
                own_build: None,
                count_instructions: !self.resources_only,
            },
        );
        compiler.warn_of_missing_library(&report);
        for failure in &report.errors {
            console::error(format_args!("{}: {}", failure.file, failure.message));
        }
        report
    }
}

impl PassOptions {
    /// Whether `--deny` fails this report. Says so if it does.
    pub fn denies(&self, report: &Report) -> bool {
        let warnings = report.warnings().filter(|_| self.deny);
        let denied: BTreeSet<String> = warnings.map(ToString::to_string).collect();
        for finding in &denied {
            console::error(format_args!("denied: {}", printable(finding)));
        }
        !denied.is_empty()
    }
}
