//! Builds one input, and never delivers a kernel that is worse than stock's.

use std::path::Path;

use amdgpu::DEFAULT_MAX_ELEMENTS;
use anyhow::{Context, Result, bail, ensure};

use crate::discover::{self, Input, Planner};
use crate::model::{Figure, Figures};
use crate::report::denied;
use crate::request::Request;
use crate::system::process::ToolError;
use crate::system::{Observer, files};
use crate::text::printable;
use crate::toolchain::{Build, Compiled, DebugInfo};

/// More instructions than this, for no less scratch or LDS, make a kernel worse.
const TOLERATED_GROWTH_PERCENT: u64 = 2;

/// What [`compile`] delivers.
#[derive(Clone, Copy)]
pub enum Output {
    /// LLVM IR as text.
    Listing,
    Bitcode,
    Assembly,
    Object,
    CodeObject,
}

impl Output {
    /// The form that a file's extension stands for. `-` is assembly.
    pub fn of(output: &Path) -> Result<Output> {
        Ok(match output.extension().and_then(|text| text.to_str()) {
            Some("ll") => Output::Listing,
            Some("bc") => Output::Bitcode,
            Some("s") => Output::Assembly,
            Some("o") => Output::Object,
            Some("hsaco" | "co") => Output::CodeObject,
            None if output == Path::new("-") => Output::Assembly,
            _ => bail!(
                "{}: the output's extension must be .ll, .bc, .s, .o or .hsaco",
                output.display()
            ),
        })
    }
}

/// Builds a source or IR file for one target. `None` if `deny` refuses the result.
pub fn compile(request: &Request, form: Output) -> Result<Option<Vec<u8>>> {
    let [path] = &request.paths[..] else {
        bail!("give one file to compile");
    };
    deliver(request, path, form).with_context(|| discover::name_of(path))
}

fn deliver(request: &Request, path: &Path, form: Output) -> Result<Option<Vec<u8>>> {
    let observer = &*request.runner.observer;
    let mut job = Planner::new(request).jobs(&Input::open(path)?)?.remove(0);
    job.debug_info = DebugInfo::AsGiven;
    let build = Build::new(&job, &request.runner)?;
    let compiled = match request.max_elements {
        _ if request.stock => build.stock()?,
        // Scratch is what the user asked for.
        Some(..DEFAULT_MAX_ELEMENTS) => build.with_passes(&[])?,
        gate => no_worse_than_stock(&build, gate > Some(DEFAULT_MAX_ELEMENTS), observer)?,
    };
    ensure!(
        !compiled.calls.is_empty(),
        "no kernel found, nor any other function"
    );
    (compiled.report.caveats.iter()).for_each(|caveat| observer.warning(caveat));
    if !denied(request, &compiled.report).is_empty() {
        return Ok(None);
    }
    (compiled.report.warnings().iter()).for_each(|warning| observer.warning(warning));

    let path = match form {
        Output::Assembly => return Ok(Some(compiled.assembly.into_bytes())),
        Output::Listing => build.listing(&compiled)?,
        Output::Bitcode => compiled.bitcode,
        Output::Object => build.object(&compiled)?,
        Output::CodeObject => build.code_object(&compiled)?,
    };
    files::read(&path).map(Some)
}

fn no_worse_than_stock(
    build: &Build,
    is_gate_raised: bool,
    observer: &dyn Observer,
) -> Result<Compiled> {
    let (stock, mut compiled) = match build.both()? {
        (Ok(stock), compiled) => (stock, compiled),
        (Err(error), compiled) if ToolError::is_crash(&error) => {
            observer.warning(&format!(
                "stock LLVM crashes on this input, so the output was not compared with it: {error:#}"
            ));
            return Ok(compiled);
        }
        (Err(error), _) => return Err(error.context("cannot build the stock side to compare with")),
    };

    // A skipped kernel takes its callees with it, which can change their other callers.
    let mut skipped = Vec::new();
    loop {
        compiled.report.set_stock(&stock.report);
        let before = skipped.len();
        for kernel in &compiled.report.kernels {
            let stock = kernel.stock.as_ref();
            let loss = stock.and_then(|stock| loss(stock, &kernel.figures, is_gate_raised));
            // `tune` has weighed these already, by the user's own limits.
            let is_tuned = build
                .job
                .tuning
                .iter()
                .any(|file| file.has_entry_for(&kernel.name));
            if let Some(loss) = loss.filter(|_| !is_tuned && !skipped.contains(&kernel.name)) {
                let name = printable(&kernel.readable_name());
                observer.note(&format!(
                    "{name} is built as stock: the passes made it worse ({loss})"
                ));
                skipped.push(kernel.name.clone());
            }
        }
        if skipped.len() == before {
            return Ok(compiled);
        }
        compiled = build.with_passes(&skipped)?;
    }
}

/// The first way in which `new` is worse than `stock`.
fn loss(stock: &Figures, new: &Figures, is_gate_raised: bool) -> Option<String> {
    let pair = |figure| stock.get(figure).zip(new.get(figure));
    let by = |figure: Figure| pair(figure).map_or(0, |(old, new)| figure.loss(old, new));
    let saves_memory = by(Figure::ScratchBytes) < 0 || by(Figure::LdsBytes) < 0;
    let gains_waves = by(Figure::Occupancy) < 0;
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
    .or((grows && !saves_memory && !gains_waves).then_some(Figure::Instructions))?;
    Some(format!(
        "{} {}",
        figure.key(),
        figure.change(stock.get(figure), new.get(figure))
    ))
}
