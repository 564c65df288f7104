//! Options that several commands share.

use std::ffi::OsString;
use std::marker::PhantomData;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use wavefit::model::observed::Observed;
use wavefit::model::{Figure, Launch};
use wavefit::read_tuning;
use wavefit::render::{Order, Shown, View};
use wavefit::{Patterns, Policy, Request, Target};

use super::console::{self, Console};

const CHOOSING: &str = "Choosing kernels";

/// How the LLVM tools are run.
#[derive(Args)]
#[command(next_help_heading = "Running the compiler")]
pub struct ToolOptions {
    /// Compile with this clang, or hipcc [default: the build's, else wavefit's LLVM]
    #[arg(long, value_name = "PATH")]
    compiler: Option<PathBuf>,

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
    #[arg(long, conflicts_with_all = ["max_elements", "deny", "tuning", "passes"])]
    stock: bool,
    /// With -p, measure with the passes though the build's commands have none
    #[arg(long)]
    passes: bool,
    #[command(flatten)]
    settings: Settings,
    /// Exit with 1 if an array is left in memory
    #[arg(long)]
    deny: bool,
}

/// What the passes are given, wherever they run.
#[derive(Args)]
pub struct Settings {
    /// The size gate: larger arrays stay in memory [default: 32]
    #[arg(long, value_name = "N")]
    max_elements: Option<u32>,
    /// Give kernels the settings that `wavefit tune` found
    #[arg(long, value_name = "FILE")]
    tuning: Option<PathBuf>,
}

/// What `report`, `check` and `diff` need in order to measure their inputs.
#[derive(Args)]
pub struct MeasureOptions {
    /// Compile for these GPUs, and read only their code [default: what each input names, else gfx942,gfx950]
    #[arg(short, long = "target", value_name = "TARGET", value_delimiter = ',', help_heading = None)]
    targets: Vec<Target>,
    /// Do not count the instructions of code objects, which is quicker
    #[arg(long, help_heading = None)]
    resources_only: bool,
    #[command(flatten)]
    passes: PassOptions,
    #[command(flatten)]
    tools: ToolOptions,

    #[command(flatten)]
    inputs: InputOptions,

    /// Put the worst first, by severity, by time or in one figure
    #[arg(long, value_name = "FIGURE", help_heading = CHOOSING, value_parser = orders())]
    pub sort: Option<Order>,

    /// List only this many kernels, the worst
    #[arg(long, value_name = "N", help_heading = CHOOSING)]
    pub top: Option<usize>,
}

/// The files to measure.
#[derive(Args)]
pub struct Paths {
    /// Sources, IR, assembly, code objects, host binaries, JSON reports or directories; `-` is stdin
    #[arg(required_unless_present = "build", value_name = "PATH", help_heading = None)]
    pub paths: Vec<PathBuf>,

    /// Compile the GPU files in this directory's compile_commands.json, or those of them under PATH
    #[arg(short = 'p', long = "build-dir", value_name = "BUILD_DIR", help_heading = None)]
    pub build: Option<PathBuf>,
}

/// The inputs of a command that looks at one target's code, unless an input names several.
#[derive(Args)]
pub struct OneTarget {
    #[command(flatten)]
    files: Paths,
    /// Compile for this GPU, and read only its code [default: what each input names, else gfx942]
    #[arg(short, long, help_heading = None)]
    target: Option<Target>,
    #[command(flatten)]
    inputs: InputOptions,
    #[command(flatten)]
    tools: ToolOptions,
}

impl OneTarget {
    pub fn request(&self) -> Result<Request> {
        let mut request = self
            .tools
            .request(&self.files.paths, self.target.as_slice())?;
        request.build.clone_from(&self.files.build);
        self.inputs.apply(&mut request, None)?;
        Ok(request)
    }
}

/// Which files and kernels count, and how the kernels are launched.
#[derive(Args)]
pub struct InputOptions {
    /// Policy, launches and excluded files [default: wavefit.toml beside the baseline, else in this directory]
    #[arg(long, value_name = "FILE", help_heading = None)]
    config: Option<PathBuf>,

    /// Leave out files and directories whose path, or the end of it, matches
    #[arg(long, value_name = "PATTERN", help_heading = CHOOSING)]
    exclude: Vec<String>,

    /// Only kernels whose symbol or readable name matches; `*` and `?` are wildcards
    #[arg(short, long = "kernel", value_name = "PATTERN", help_heading = CHOOSING)]
    kernels: Vec<String>,
    #[command(flatten)]
    launch: Launch,
    #[command(flatten)]
    files: LaunchFiles,
}

#[derive(Args)]
#[command(about = None, long_about = None, next_help_heading = "The launch")]
pub struct LaunchFiles {
    /// A recording from `wavefit record`, or a trace from rocprofv3 or PyTorch; several add up
    #[arg(long, value_name = "FILE")]
    pub launches: Vec<PathBuf>,
}

pub fn observed(paths: &[PathBuf], request: &Request) -> Result<Option<Arc<Observed>>> {
    let read = || wavefit::read_launches(paths, &*request.runner.observer).map(Arc::new);
    (!paths.is_empty()).then(read).transpose()
}

impl ToolOptions {
    /// Also sets the number of threads, so a command calls it once.
    pub fn request(&self, paths: &[PathBuf], targets: &[Target]) -> Result<Request> {
        let threads = self.jobs.map_or(0, NonZeroUsize::get);
        (rayon::ThreadPoolBuilder::new().num_threads(threads)).build_global()?;
        let mut request = Request::new(paths);
        request.targets = targets.to_vec();
        request.compiler.clone_from(&self.compiler);
        request.no_opt = self.no_opt;
        request.clang_flags.clone_from(&self.clang_flags);
        request.runner.timeout = Duration::from_secs(self.timeout);
        request.runner.keep_files = self.verbose;
        request.runner.observer = Arc::new(Console {
            shows_commands: self.verbose,
            bars: Default::default(),
        });
        Ok(request)
    }
}

impl PassOptions {
    pub fn apply(&self, request: &mut Request) -> Result<()> {
        (request.stock, request.deny) = (self.stock, self.deny);
        request.passes = self.passes;
        self.settings.apply(request)
    }
}

impl Settings {
    pub fn apply(&self, request: &mut Request) -> Result<()> {
        let tuning = self.tuning.as_deref().map(read_tuning).transpose()?;
        (request.max_elements, request.tuning) = (self.max_elements, tuning.map(Arc::new));
        request.tuning_path.clone_from(&self.tuning);
        Ok(())
    }
}

impl InputOptions {
    pub fn apply(&self, request: &mut Request, baseline: Option<&Path>) -> Result<Policy> {
        request.kernels = Patterns::new(&self.kernels);
        request.exclude = Patterns::new(&self.exclude);
        request.launches.every_kernel = self.launch.clone().checked()?;
        if let Some(product) = self.launch.product()
            && request.targets.is_empty()
        {
            request.targets.push(Target::new(product.processor));
        }
        let policy = Policy::find(self.config.as_deref(), baseline)?;
        policy.configure(request);
        let files = if self.files.launches.is_empty() {
            &policy.launch_files
        } else {
            &self.files.launches
        };
        request.launches.observed = observed(files, request)?;
        Ok(policy)
    }
}

impl MeasureOptions {
    pub fn request(&self, files: &Paths, baseline: Option<&Path>) -> Result<(Request, Policy)> {
        let mut request = self.tools.request(&files.paths, &self.targets)?;
        request.build.clone_from(&files.build);
        self.passes.apply(&mut request)?;
        request.resources_only = self.resources_only;
        let policy = self.inputs.apply(&mut request, baseline)?;
        Ok((request, policy))
    }

    pub fn view<'a>(&self, request: &'a Request) -> View<'a> {
        View {
            sort: self.sort,
            top: self.top,
            width: terminal_size::terminal_size_of(std::io::stdout())
                .map_or(View::new(request).width, |size| size.0.0.into()),
            ..View::new(request)
        }
    }
}

fn orders() -> impl TypedValueParser<Value = Order> {
    let keys = || Figure::ALL.iter().map(|figure| figure.key());
    PossibleValuesParser::new(["severity", "time"].into_iter().chain(keys())).map(move |name| {
        match keys().position(|key| key == name) {
            Some(at) => Order::By(Figure::ALL[at]),
            None if name == "time" => Order::Time,
            None => Order::Severity,
        }
    })
}

/// The `--format` for one kind of result.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Printer<T: Shown> {
    /// The form of the output
    #[arg(short, long, default_value = "text", value_parser = formats::<T>(), help_heading = None)]
    pub format: String,
    #[arg(skip)]
    result: PhantomData<T>,
}

fn formats<T: Shown>() -> PossibleValuesParser {
    PossibleValuesParser::new(T::FORMATS.iter().map(|&(name, _)| name).chain(["text"]))
}

impl<T: Shown> Printer<T> {
    pub fn print(&self, result: &T, view: &View) -> Result<()> {
        match T::FORMATS.iter().find(|&&(name, _)| name == self.format) {
            Some((_, render)) => console::print(render(result, view)?.as_bytes(), false),
            None => {
                let text = result.page(view).text().trim_end().to_owned() + "\n";
                console::print(text.as_bytes(), true)
            }
        }
    }
}
