//! Checks the programs of one module: transform them, run both forms, and compare.

use std::ops::Range;

use anyhow::{Context, Result};

use crate::generate::{Family, PRELUDE, Program};
use crate::ir::Module;
use crate::machine::{self, Outcome};
use crate::report::{Failure, Fault, Report};
use crate::tools::{Output, Plugin, Tools, has_late_pass};

/// Programs that share a module, so that starting the tools doesn't take most of the time.
pub const BATCH: u64 = 40;
/// How many of each batch also go through all of llc.
const COMPILED: u64 = 1;

/// The programs are too small for the last two to act unless they are told to.
const AGAINST_PRESSURE: &str = "wavefit,wavefit-anchor<always>,wavefit-recompute<registers=64>";

#[derive(Clone, Copy)]
enum Stage {
    Opt(&'static str),
    /// llc, as far as the plugin's late pass.
    Late,
}

/// What is done to a batch. It follows from the seed, so that a replay does the same.
struct Treatment {
    target: &'static str,
    optimised_first: bool,
    stage: Stage,
}

impl Treatment {
    /// The lists' lengths share no factor, so that every combination comes up.
    fn of(family: Family, seed: u64) -> Self {
        let batch = (seed / BATCH) as usize;
        let stages: &[Stage] = match family {
            Family::Private => &[
                Stage::Opt("wavefit"),
                Stage::Opt("wavefit-calls,wavefit-promote"),
                Stage::Opt("wavefit"),
                Stage::Opt("wavefit-index"),
                Stage::Opt(AGAINST_PRESSURE),
                Stage::Opt("wavefit-promote<max-elements=80>,wavefit-index"),
                Stage::Opt("wavefit<max-elements=12>"),
            ],
            Family::Flat => &[
                Stage::Opt("wavefit-inbounds"),
                Stage::Late,
                Stage::Opt("wavefit-inbounds"),
                Stage::Late,
                Stage::Opt(AGAINST_PRESSURE),
                Stage::Opt("wavefit-inbounds,wavefit-inbounds"),
                Stage::Late,
            ],
        };
        Treatment {
            target: ["gfx942", "gfx950", "gfx942", "gfx1100", "gfx90a"][batch % 5],
            optimised_first: batch % 3 == 2,
            stage: match stages[batch % stages.len()] {
                Stage::Late if !has_late_pass() => Stage::Opt("wavefit-inbounds<late>"),
                stage => stage,
            },
        }
    }

    fn describe(&self) -> String {
        let first = if self.optimised_first {
            "stock opt -O2, then "
        } else {
            ""
        };
        let tool = match self.stage {
            Stage::Opt(pipeline) => format!("opt -passes='{pipeline}'"),
            Stage::Late => "llc".into(),
        };
        format!("{first}{tool} -mcpu={}", self.target)
    }
}

/// Whether stock `opt -O2` comes first for a private program, and the pipeline that follows.
pub fn private_treatment(seed: u64) -> (bool, &'static str) {
    let treatment = Treatment::of(Family::Private, seed);
    let Stage::Opt(pipeline) = treatment.stage else {
        unreachable!("private programs go through opt");
    };
    (treatment.optimised_first, pipeline)
}

struct Checker<'a> {
    family: Family,
    treatment: Treatment,
    stock: Tools<'a>,
    wavefit: Tools<'a>,
}

/// `seeds` lie within one batch.
pub fn check(family: Family, seeds: Range<u64>, plugin: &Plugin) -> Report {
    let treatment = Treatment::of(family, seeds.start);
    let target = treatment.target;
    let checker = Checker {
        family,
        treatment,
        stock: Tools {
            target,
            plugin: None,
        },
        wavefit: Tools {
            target,
            plugin: Some(plugin),
        },
    };
    let programs: Vec<_> = seeds.map(|seed| family.program(seed)).collect();
    let mut report = checker.check(&programs);
    if plugin.planted_bug.is_none() {
        let sample = programs
            .iter()
            .filter(|program| program.seed % BATCH < COMPILED);
        sample.for_each(|program| checker.compile(program, &mut report));
    }
    report
}

fn module_of(programs: &[Program]) -> String {
    let functions = programs.iter().map(|program| &*program.text);
    [PRELUDE, "\n"].into_iter().chain(functions).collect()
}

fn outcomes(module: &Module, program: &Program) -> Result<Vec<Outcome>> {
    let function = module.function(&program.symbol())?;
    let run =
        |input| machine::run(module, &function, input).with_context(|| format!("on {input:?}"));
    program.inputs.iter().map(run).collect()
}

fn compare(module: &Module, program: &Program, expected: &[Outcome]) -> Result<()> {
    let found = outcomes(module, program)?;
    for ((found, expected), input) in found.iter().zip(expected).zip(&program.inputs) {
        found
            .refines(expected)
            .with_context(|| format!("on {input:?}"))?;
    }
    Ok(())
}

impl Checker<'_> {
    fn prepare(&self, source: &str) -> Result<String> {
        match self.treatment.optimised_first {
            true => Ok(self.stock.opt("default<O2>", source)?.text),
            false => Ok(source.into()),
        }
    }

    fn transform(&self, module: &str) -> Result<Output> {
        match self.treatment.stage {
            Stage::Opt(pipeline) => self.wavefit.opt(pipeline, module),
            Stage::Late => self.wavefit.late_ir(module),
        }
    }

    fn check(&self, programs: &[Program]) -> Report {
        let source = module_of(programs);
        let before = self.prepare(&source);
        let after = before.as_ref().ok().map(|before| self.transform(before));
        let mut report = Report::default();
        match (programs, before, after) {
            (_, Ok(before), Some(Ok(after))) => {
                let modules = [&source, &before, &after.text].map(|text| Module::new(text));
                for program in programs {
                    self.judge(program, &modules, &mut report);
                }
                report.count_rewrites(after.rewrites);
            }
            ([program], Ok(before), Some(Err(error))) => {
                report
                    .failures
                    .push(self.failure(program, Fault::Tool, &error, before));
            }
            ([program], Err(error), _) => report.set_aside(program.seed, &error),
            // Halve the batch until the program that stopped the tool stands alone.
            _ => {
                for half in programs.chunks(programs.len().div_ceil(2)) {
                    report = report.merge(self.check(half));
                }
            }
        }
        report
    }

    fn judge(&self, program: &Program, [source, before, after]: &[Module; 3], report: &mut Report) {
        let text = |module: &Module| module.text_with_callees(&program.symbol());
        let expected = match outcomes(source, program) {
            Ok(expected) => expected,
            Err(error) => {
                let failure = self.failure(program, Fault::Generator, &error, text(source));
                return report.failures.push(failure);
            }
        };
        let Err(error) = compare(after, program, &expected) else {
            report.agreed += 1;
            return;
        };
        if let Err(error) = self.stock_agrees(program, before, &expected) {
            return report.set_aside(program.seed, &error);
        }
        let listing = format!(
            "{PRELUDE}\n{}\n; After the passes:\n{}",
            text(before),
            text(after)
        );
        report
            .failures
            .push(self.failure(program, Fault::Mismatch, &error, listing));
    }

    /// Stock LLVM is not exact about poison, and may produce instructions that the oracle lacks.
    fn stock_agrees(&self, program: &Program, before: &Module, expected: &[Outcome]) -> Result<()> {
        compare(before, program, expected).context("after stock opt -O2")?;
        let module = self.prepare(&module_of(std::slice::from_ref(program)))?;
        let (stock, what) = match self.treatment.stage {
            Stage::Late => (self.stock.late_ir(&module)?, "in stock llc"),
            // The whole pipeline cleans up with instcombine, which turns a short memcpy into an
            // integer load and so spreads one byte's poison.
            Stage::Opt(pipeline) if !pipeline.starts_with("wavefit-") => {
                let cleaned = self.stock.opt("instcombine<no-verify-fixpoint>", &module)?;
                (cleaned, "after stock instcombine")
            }
            Stage::Opt(_) => return Ok(()),
        };
        compare(&Module::new(&stock.text), program, expected).context(what)
    }

    /// What stock llc compiles must still compile, with the machine verifier on.
    fn compile(&self, program: &Program, report: &mut Report) {
        let Ok(before) = self.prepare(&module_of(std::slice::from_ref(program))) else {
            return;
        };
        let compiled = match self.treatment.stage {
            Stage::Opt(_) => self
                .transform(&before)
                .and_then(|after| self.wavefit.llc(&after.text)),
            Stage::Late => self.wavefit.llc(&before),
        };
        match compiled {
            Ok(_) => report.compiled += 1,
            Err(error) => match self.stock.llc(&before) {
                Ok(_) => report
                    .failures
                    .push(self.failure(program, Fault::Tool, &error, before)),
                Err(error) => report.set_aside(program.seed, &error),
            },
        }
    }

    fn failure(
        &self,
        program: &Program,
        fault: Fault,
        error: &anyhow::Error,
        listing: String,
    ) -> Failure {
        Failure {
            family: self.family,
            seed: program.seed,
            fault,
            treatment: self.treatment.describe(),
            cause: format!("{error:#}"),
            listing,
        }
    }
}
