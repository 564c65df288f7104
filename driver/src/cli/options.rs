//! Options that several commands share.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use amdgpu::product::{PRODUCTS, Product};
use anyhow::Result;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use wavefit::model::dispatch::{Extent, Number};
use wavefit::model::{Figure, Launch};
use wavefit::render::{Format, Order, Render, View};
use wavefit::toolchain::TuningFile;
use wavefit::{Patterns, Policy, Request, Target};

use super::console::{self, Console};

const CHOOSING: &str = "Choosing kernels";
const LAUNCH: &str = "The launch";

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

    /// Put the worst first, by severity or in one figure
    #[arg(long, value_name = "FIGURE", help_heading = CHOOSING, value_parser = orders())]
    sort: Option<Order>,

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

    /// The threads in a block [default: the size that gives the most waves]
    #[arg(long, value_name = "N", help_heading = LAUNCH, value_parser = clap::value_parser!(u32).range(1..=1024))]
    block_size: Option<u32>,

    /// The shape of a block [default: 256 threads, as 64 by 4 if the kernel has a y]
    #[arg(long, value_name = "X[,Y[,Z]]", help_heading = LAUNCH, conflicts_with = "block_size")]
    block: Option<Extent>,

    /// The work-groups in the grid, for a time in seconds
    #[arg(long, value_name = "X[,Y[,Z]]", help_heading = LAUNCH)]
    grid: Option<Extent>,

    /// An argument, by its place from 0; a float needs a point [default: 4096]
    #[arg(long = "arg", value_name = "INDEX=VALUE", help_heading = LAUNCH, value_parser = argument)]
    arguments: Vec<(usize, Number)>,

    /// The GPU to estimate time for [default: MI250X (one die), MI300X, MI355X and so on, by target]
    #[arg(long, value_name = "NAME", help_heading = LAUNCH, value_parser = product)]
    gpu: Option<&'static Product>,

    /// The LDS that a launch adds to each block
    #[arg(long, value_name = "BYTES", help_heading = LAUNCH)]
    dynamic_lds: Option<u32>,

    /// Only kernels whose symbol or readable name matches; `*` and `?` are wildcards
    #[arg(short, long = "kernel", value_name = "PATTERN", help_heading = CHOOSING)]
    kernels: Vec<String>,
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
        request.runner.observer = Box::new(Console {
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
        let tuning = self.tuning.as_deref().map(TuningFile::read).transpose()?;
        (request.max_elements, request.tuning) = (self.max_elements, tuning.map(Arc::new));
        request.tuning_path.clone_from(&self.tuning);
        Ok(())
    }
}

impl InputOptions {
    pub fn apply(&self, request: &mut Request, baseline: Option<&Path>) -> Result<Policy> {
        request.kernels = Patterns::new(&self.kernels);
        request.exclude = Patterns::new(&self.exclude);
        request.launches.every_kernel = Launch {
            block_size: self.block_size.or(self
                .block
                .map(Extent::threads)
                .transpose()
                .map_err(anyhow::Error::msg)?),
            dynamic_lds_bytes: self.dynamic_lds,
        };
        let dispatch = &mut request.dispatches.every_kernel;
        (dispatch.block, dispatch.grid) = (self.block, self.grid);
        dispatch.arguments = self.arguments.iter().copied().collect();
        request.dispatches.gpu = self.gpu.map(|product| product.name.into());
        if request.targets.is_empty() {
            request
                .targets
                .extend(self.gpu.map(|product| Target::new(product.processor)));
        }
        let policy = Policy::find(self.config.as_deref(), baseline)?;
        policy.configure(request);
        Ok(policy)
    }
}

impl MeasureOptions {
    pub fn request(&self, paths: &[PathBuf], baseline: Option<&Path>) -> Result<(Request, Policy)> {
        let mut request = self.tools.request(paths, &self.targets)?;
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

fn argument(text: &str) -> Result<(usize, Number), String> {
    let (index, value) = text.split_once('=').unwrap_or((text, ""));
    let index = index
        .trim()
        .parse()
        .map_err(|_| "write the argument's place and its value, such as 2=1024")?;
    Ok((index, value.trim().parse()?))
}

fn product(name: &str) -> Result<&'static Product, String> {
    let known = || Vec::from_iter(PRODUCTS.iter().map(|each| each.name)).join(", ");
    Product::named(name).ok_or_else(|| format!("there is a model of {}", known()))
}

fn orders() -> impl TypedValueParser<Value = Order> {
    let keys = || Figure::ALL.iter().map(|figure| figure.key());
    PossibleValuesParser::new(["severity"].into_iter().chain(keys())).map(move |name| {
        keys()
            .position(|key| key == name)
            .map_or(Order::Severity, |at| Order::By(Figure::ALL[at]))
    })
}

/// The `--format` that was chosen for one kind of result.
pub struct Printer<T>(&'static Format, Render<T>);

impl<T> Clone for Printer<T> {
    fn clone(&self) -> Self {
        Printer(self.0, self.1)
    }
}

impl<T: 'static> Printer<T> {
    /// Accepts the formats for which `pick` finds a function.
    pub fn parser(pick: fn(&Format) -> Option<Render<T>>) -> impl TypedValueParser<Value = Self> {
        let all = Format::all().into_iter();
        let fitting = Vec::from_iter(all.filter_map(|each| Some(Printer(each, pick(each)?))));
        PossibleValuesParser::new(fitting.iter().map(|each| each.0.name)).map(move |name| {
            let chosen = fitting.iter().find(|each| each.0.name == name);
            chosen.expect("the name is one of these").clone()
        })
    }

    pub fn is(&self, name: &str) -> bool {
        self.0.name == name
    }

    pub fn print(&self, result: &T, view: &View) -> Result<()> {
        console::print(self.1(result, view)?.as_bytes(), self.0.is_styled)
    }
}
