//! Checks the programs of one module: compile them, run each on a wave, and blame any fault.

use std::ops::Range;

use anyhow::{Context, Error, Result};

use super::expected::Expected;
use super::gpu::{Assembly, Lacks};
use super::source::{self, Settings};
use crate::batch::private_treatment;
use crate::generate::{Family, Program};
use crate::report::{Failure, Fault, Report};
use crate::tools::{Output, Plugin, Tools};

const TARGET: &str = "gfx942";

/// One way from a program to its assembly.
struct Build<'a> {
    plugin: Option<&'a Plugin>,
    optimised_first: bool,
    pipeline: Option<&'static str>,
    settings: Settings,
}

/// `seeds` lie within one batch. Without a plugin, this checks the interpreter against stock LLVM.
pub fn check(seeds: Range<u64>, plugin: Option<&Plugin>) -> Report {
    let (optimised_first, pipeline) = private_treatment(seeds.start);
    let build = Build {
        plugin,
        optimised_first,
        pipeline: plugin.and(Some(pipeline)),
        settings: plugin.map_or_else(Settings::default, |_| Settings::from_environment()),
    };
    let programs = Vec::from_iter(seeds.map(|seed| Family::Private.program(seed)));
    let mut report = Report::default();
    build.check(&Vec::from_iter(&programs), &mut report);
    report
}

impl Build<'_> {
    /// The IR that llc gets.
    fn optimise(&self, programs: &[&Program]) -> Result<Output> {
        let mut output = Output {
            text: source::module_of(programs, &self.settings),
            rewrites: Vec::new(),
        };
        if self.optimised_first {
            output = tools(None).opt("default<O2>", &output.text)?;
        }
        if let Some(pipeline) = self.pipeline {
            output = tools(self.plugin).opt_unchecked(pipeline, &output.text)?;
        }
        output.text = source::linked(&output.text);
        Ok(output)
    }

    fn compile(&self, programs: &[&Program]) -> Result<Output> {
        let Output { text, rewrites } = self.optimise(programs)?;
        let mut output = tools(self.plugin).assembly(&self.settings.options, &text)?;
        output.rewrites.extend(rewrites);
        Ok(output)
    }

    fn check(&self, programs: &[&Program], report: &mut Report) {
        match (programs, self.compile(programs)) {
            (_, Ok(Output { text, rewrites })) => {
                let assembly = Assembly::new(&text).expect("llc's assembly is understood");
                for program in programs {
                    self.judge(program, Ok(&assembly), report);
                }
                report.count_rewrites(rewrites);
            }
            ([program], Err(error)) => self.judge(program, Err(error), report),
            // Halve the batch until the program that stopped the tool stands alone.
            _ => {
                for half in programs.chunks(programs.len().div_ceil(2)) {
                    self.check(half, report);
                }
            }
        }
    }

    fn judge(&self, program: &Program, assembly: Result<&Assembly>, report: &mut Report) {
        let expected = match Expected::of(program) {
            Ok(expected) => expected,
            Err(error) => return self.fail(program, Fault::Generator, &error, report),
        };
        let (fault, error) = match assembly.map(|assembly| expected.check(assembly)) {
            Ok(Ok(())) => return report.agreed += 1,
            Ok(Err(error)) if error.is::<Lacks>() => {
                return self.fail(program, Fault::Interpreter, &error, report);
            }
            Ok(Err(error)) => (Fault::Mismatch, error),
            Err(error) => (Fault::Tool, error),
        };
        if self.plugin.is_none() {
            return report.set_aside(program.seed, &error);
        }
        match self.stock_agrees(program, &expected) {
            Ok(()) => self.fail(program, fault, &error, report),
            Err(error) if error.is::<Lacks>() => {
                self.fail(program, Fault::Interpreter, &error, report);
            }
            Err(error) => report.set_aside(program.seed, &error),
        }
    }

    /// The whole pipeline cleans up with instcombine, so stock's instcombine is then tried too.
    fn stock_agrees(&self, program: &Program, expected: &Expected) -> Result<()> {
        let run = |pipeline| {
            let stock = Build {
                plugin: None,
                optimised_first: self.optimised_first,
                pipeline,
                settings: Settings::default(),
            };
            expected.check(&Assembly::new(&stock.compile(&[program])?.text)?)
        };
        run(None).context("in a stock build")?;
        if (self.pipeline).is_some_and(|pipeline| !pipeline.starts_with("wavefit-")) {
            run(Some("instcombine<no-verify-fixpoint>")).context("after stock instcombine")?;
        }
        Ok(())
    }

    fn fail(&self, program: &Program, fault: Fault, error: &Error, report: &mut Report) {
        let mut listing = source::module_of(&[program], &self.settings);
        if let Ok(Output { text, .. }) = self.optimise(&[program]) {
            listing += &format!("\n; As llc gets it:\n{text}");
        }
        let steps = [
            self.optimised_first.then(|| "stock opt -O2".into()),
            (self.pipeline).map(|pipeline| format!("opt -passes='{pipeline}'")),
            Some(format!("llc -mcpu={TARGET}")),
        ];
        report.failures.push(Failure {
            family: Family::Private,
            seed: program.seed,
            fault,
            treatment: Vec::from_iter(steps.into_iter().flatten()).join(", then "),
            cause: format!("{error:#}"),
            listing,
        });
    }
}

fn tools(plugin: Option<&Plugin>) -> Tools<'_> {
    Tools {
        target: TARGET,
        plugin,
    }
}
