//! `wavefit compile`: builds one input, and never delivers a kernel that is worse than stock's.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;

use super::Status;
use super::options::{PassOptions, ToolOptions};
use crate::input::{self, Input, Program};
use crate::model::{Figure, Figures, Target};
use crate::render::text::{change, printable};
use crate::system::process::ToolError;
use crate::system::{console, files};
use crate::toolchain::{Build, Compiler, Side};

/// More instructions than this, for no less scratch or LDS, make a kernel worse.
const TOLERATED_GROWTH_PERCENT: u64 = 2;

#[derive(Args)]
#[command(after_help = "Examples:
  wavefit compile kernel.ll -o kernel.s
  wavefit compile kernels.hip -o kernels.hsaco --target gfx950 -- -Iinclude")]
pub struct Arguments {
    /// LLVM IR, or a HIP or OpenCL source; `-` is stdin
    input: PathBuf,
    /// Its extension picks the form: .ll, .bc, .s, .o or .hsaco; `-` is assembly on stdout
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The GPU [default: what the input names, else gfx942]
    #[arg(short, long)]
    target: Option<Target>,
    #[command(flatten)]
    passes: PassOptions,
    #[command(flatten)]
    tools: ToolOptions,
}

enum Form {
    Listing,
    Bitcode,
    Assembly,
    Object,
    CodeObject,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let Arguments { input, output, .. } = arguments;
    let form = form_of(output)?;
    let same_file = input
        .canonicalize()
        .is_ok_and(|input| output.canonicalize().is_ok_and(|output| input == output));
    ensure!(
        !same_file,
        "{}: the output would overwrite the input",
        output.display()
    );

    let Some(bytes) = compile(arguments, &form).with_context(|| input::name_of(input))? else {
        return Ok(Status::Failed);
    };
    if output == Path::new("-") {
        console::print_bytes(&bytes)?;
    } else {
        files::replace(output, &bytes)?;
    }
    Ok(Status::Fine)
}

fn form_of(output: &Path) -> Result<Form> {
    Ok(
        match output.extension().and_then(|extension| extension.to_str()) {
            Some("ll") => Form::Listing,
            Some("bc") => Form::Bitcode,
            Some("s") => Form::Assembly,
            Some("o") => Form::Object,
            Some("hsaco" | "co") => Form::CodeObject,
            None if output == Path::new("-") => Form::Assembly,
            _ => bail!(
                "{}: the output's extension must be .ll, .bc, .s, .o or .hsaco",
                output.display()
            ),
        },
    )
}

/// The output's contents, unless `--deny` refuses them.
fn compile(arguments: &Arguments, form: &Form) -> Result<Option<Vec<u8>>> {
    let compiler = arguments
        .tools
        .compiler(arguments.passes.max_elements, false)?;
    let input = Input::open(&arguments.input)?;
    let program = Program::load(&compiler, &input)?;
    let build = program.build(&compiler, &program.targets(arguments.target.as_slice())[0])?;
    let side = if arguments.passes.stock {
        build.stock()?
    } else {
        no_worse_than_stock(&compiler, &build)?
    };
    ensure!(
        side.has_functions,
        "no kernel found, nor any other function"
    );

    compiler.warn_of_missing_library(&side.report);
    if arguments.passes.denies(&side.report) {
        return Ok(None);
    }
    let warnings = side.report.warnings().map(ToString::to_string);
    for warning in warnings.collect::<BTreeSet<_>>() {
        console::warning(printable(&warning));
    }
    let path = match form {
        Form::Assembly => return Ok(Some(side.assembly.into_bytes())),
        Form::Listing => build.listing(&side)?,
        Form::Bitcode => side.bitcode,
        Form::Object => build.object(&side)?,
        Form::CodeObject => build.code_object(&side)?,
    };
    files::read(&path).map(Some)
}

fn no_worse_than_stock(compiler: &Compiler, build: &Build) -> Result<Side> {
    if compiler.lowered_gate().is_some() {
        // Scratch is what the user asked for.
        return build.with_passes(&[]);
    }
    let (stock, mut side) = match build.both()? {
        (Ok(stock), side) => (stock, side),
        (Err(error), side) if ToolError::is_crash(&error) => {
            console::warning(format_args!(
                "stock LLVM crashes on this input, so the output was not compared with it: {error:#}"
            ));
            return Ok(side);
        }
        (Err(error), _) => return Err(error.context("cannot build the stock side to compare with")),
    };
    // A skipped kernel takes its callees with it, which can change their other callers.
    let mut skipped = Vec::new();
    loop {
        side.report.set_stock(&stock.report);
        let before = skipped.len();
        for kernel in &side.report.kernels {
            let loss = kernel
                .stock
                .as_ref()
                .and_then(|stock| loss(stock, &kernel.figures, compiler.is_gate_raised()));
            if let Some(loss) = loss.filter(|_| !skipped.contains(&kernel.name)) {
                let name = printable(&kernel.readable_name());
                console::note(format_args!(
                    "{name} is built as stock: the passes made it worse ({loss})"
                ));
                skipped.push(kernel.name.clone());
            }
        }
        if skipped.len() == before {
            return Ok(side);
        }
        side = build.with_passes(&skipped)?;
    }
}

/// The first way in which `new` is worse than `stock`.
fn loss(stock: &Figures, new: &Figures, is_gate_raised: bool) -> Option<String> {
    let pair = |figure| stock.get(figure).zip(new.get(figure));
    let by = |figure: Figure| pair(figure).map_or(0, |(old, new)| figure.loss(old, new));
    let saves_memory = by(Figure::ScratchBytes) < 0 || by(Figure::LdsBytes) < 0;
    let grows = pair(Figure::Instructions)
        .is_some_and(|(old, new)| new * 100 > old * (100 + TOLERATED_GROWTH_PERCENT));
    let strict = [
        Figure::Occupancy,
        Figure::ScratchBytes,
        Figure::VgprSpills,
        Figure::SgprSpills,
    ];
    // Raising the gate asks to pay for less scratch with registers, and SGPRs spill to registers.
    let is_paid_for = |figure| {
        matches!(figure, Figure::Occupancy | Figure::SgprSpills) && is_gate_raised && saves_memory
    };
    let figure = (strict
        .into_iter()
        .find(|&figure| by(figure) > 0 && !is_paid_for(figure)))
    .or((grows && !saves_memory).then_some(Figure::Instructions))?;
    Some(format!(
        "{} {}",
        figure.key(),
        change(figure, stock.get(figure), new.get(figure))
    ))
}
