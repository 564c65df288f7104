//! Generated kernels must leave the bits in memory that stock's build of them leaves.

use std::collections::BTreeMap;
use std::ops::Range;

use amdgpu::setting::{self, Setting};
use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::gpu::{self, Assembly, Passed};
use crate::tools::{Plugin, Tools};
use crate::{BUGGY_PLUGIN, batches, chosen_seeds_or};

/// One kind of kernel. A seed decides all of one.
pub struct Suite {
    /// As ci/checks/oracle.sh takes it.
    pub name: &'static str,
    pub quick: Range<u64>,
    /// Each must fire in the quick run.
    pub rewrites: &'static [&'static str],
    /// A kernel called `@p<seed>`, and what it calls.
    pub program: fn(u64) -> String,
    /// The same for all seeds of a batch.
    pub build: fn(u64) -> Build,
    pub settings: fn(u64) -> Vec<Setting>,
    /// Each thread's arguments.
    pub threads: fn(u64) -> Vec<Vec<Passed>>,
    /// In how many orders the waves take turns.
    pub interleavings: u64,
    /// Whether two words of a result count as the same.
    pub agree: fn(u32, u32) -> bool,
}

#[derive(Debug)]
pub struct Build {
    pub target: &'static str,
    pub pipeline: &'static str,
    /// For llc, on both sides.
    pub options: &'static [&'static str],
}

#[derive(Default)]
struct Outcome {
    failures: BTreeMap<u64, String>,
    rewrites: BTreeMap<String, u64>,
}

impl Outcome {
    fn merge(mut self, other: Outcome) -> Outcome {
        self.failures.extend(other.failures);
        for (rewrite, count) in other.rewrites {
            *self.rewrites.entry(rewrite).or_default() += count;
        }
        self
    }
}

impl Suite {
    pub fn run(&self) {
        let (seeds, plugin) = (chosen_seeds_or(self.quick.clone()), Plugin::as_shipped());
        let (count, all) = (seeds.end - seeds.start, Vec::from_iter(batches(seeds)));
        let outcomes = all.into_par_iter().map(|seeds| self.check(seeds, &plugin));
        let total = outcomes.reduce(Outcome::default, Outcome::merge);
        println!("{count} programs: {:#?}", total.rewrites);
        for (seed, cause) in &total.failures {
            println!(
                "seed {seed}: {cause}; replay: ci/checks/oracle.sh {} 1 {seed}",
                self.name
            );
        }
        if let Some(&seed) = total.failures.keys().next() {
            let (settings, build) = ((self.settings)(seed), (self.build)(seed));
            println!(
                "; opt -O2, then {settings:?} and {build:?}\n{}",
                (self.program)(seed)
            );
        }
        assert!(
            total.failures.is_empty(),
            "some programs differ from stock's"
        );
        for rewrite in self.rewrites.iter().filter(|_| count >= self.quick.end) {
            assert!(
                total.rewrites.contains_key(*rewrite),
                "{rewrite} never fired"
            );
        }
    }

    /// The quick run must show the bug by a wrong result, and not by a crash.
    pub fn catch(&self, bug: &'static str) {
        let plugin = Plugin {
            path: BUGGY_PLUGIN.clone(),
            planted_bug: Some(bug),
        };
        let failures =
            batches(self.quick.clone()).flat_map(|seeds| self.check(seeds, &plugin).failures);
        let mut mismatches = failures.filter(|(_, cause)| cause.contains("stock's is"));
        // A seed that fails without the bug too would prove nothing.
        let passes = |seed: u64| {
            self.check(seed..seed + 1, &Plugin::as_shipped())
                .failures
                .is_empty()
        };
        let caught = mismatches.find(|&(seed, _)| passes(seed));
        println!("{:?}", caught.expect("the bug went unnoticed"));
    }

    fn check(&self, seeds: Range<u64>, plugin: &Plugin) -> Outcome {
        let mut outcome = Outcome::default();
        match self.compile(seeds.clone(), plugin, &mut outcome) {
            Ok(texts) => {
                let read = |text| {
                    let mut assembly = Assembly::new(text).expect("llc's assembly is understood");
                    assembly.aligns_lds = true;
                    assembly
                };
                let builds = texts.each_ref().map(|text| read(text));
                let failures =
                    seeds.filter_map(|seed| Some((seed, self.compare(seed, &builds).err()?)));
                (outcome.failures)
                    .extend(failures.map(|(seed, error)| (seed, format!("{error:#}"))));
            }
            Err(error) if seeds.end - seeds.start == 1 => {
                outcome.failures.insert(seeds.start, format!("{error:#}"));
            }
            Err(_) => {
                let alone = seeds.map(|seed| self.check(seed..seed + 1, plugin));
                outcome = alone.fold(outcome, Outcome::merge);
            }
        }
        outcome
    }

    /// Stock's assembly, and the plugin's.
    fn compile(
        &self,
        seeds: Range<u64>,
        plugin: &Plugin,
        outcome: &mut Outcome,
    ) -> Result<[String; 2]> {
        let Build {
            target,
            pipeline,
            options,
        } = (self.build)(seeds.start);
        let options = Vec::from_iter(options.iter().map(|&option| option.to_owned()));
        let [stock, ours] = [None, Some(plugin)].map(|plugin| Tools { target, plugin });
        let module = String::from_iter(seeds.clone().map(self.program));
        let module = format!("target triple = \"amdgcn-amd-amdhsa\"\n{module}");
        let optimised = stock.opt("default<O2>", &module)?.text;
        let tuned = String::from_iter(
            optimised
                .lines()
                .map(|line| self.tuned(line, seeds.clone()) + "\n"),
        );
        let passed = ours.opt_unchecked(pipeline, &tuned)?;
        let assembly = ours.assembly(&options, &passed.text)?;
        ours.assemble(&assembly.text)?;
        for rewrite in passed.rewrites.into_iter().chain(assembly.rewrites) {
            *outcome.rewrites.entry(rewrite).or_default() += 1;
        }
        Ok([stock.assembly(&options, &optimised)?.text, assembly.text])
    }

    /// Gives a kernel's first line its settings, as a tuning file does after the optimiser.
    fn tuned(&self, line: &str, mut seeds: Range<u64>) -> String {
        let seed =
            seeds.find(|seed| line.starts_with("define") && line.contains(&format!("@p{seed}(")));
        let attributes = seed
            .iter()
            .flat_map(|&seed| setting::attributes(&(self.settings)(seed)));
        let text =
            String::from_iter(attributes.map(|(key, value)| format!(" \"{key}\"=\"{value}\"")));
        match text.is_empty() {
            true => line.into(),
            false => line.replace(" {", &format!("{text} {{")),
        }
    }

    fn compare(&self, seed: u64, [stock, ours]: &[Assembly; 2]) -> Result<()> {
        let (threads, name) = ((self.threads)(seed), format!("p{seed}"));
        let expected = gpu::run(stock, &name, &threads).context("in a stock build")?;
        for order in 0..self.interleavings {
            let found = gpu::interleave(ours, &name, &threads, seed << 8 | order)?;
            for (thread, (expected, found)) in expected.iter().zip(&found).enumerate() {
                for (expected, found) in expected.iter().zip(found) {
                    for (at, (old, new)) in words(&expected.contents)
                        .zip(words(&found.contents))
                        .enumerate()
                    {
                        ensure!(
                            (self.agree)(old, new),
                            "thread {thread}, argument {}, word {at} is {new:#x}, and stock's is {old:#x}",
                            expected.argument
                        );
                    }
                }
            }
        }
        Ok(())
    }
}

fn words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|&word| u32::from_le_bytes(word))
}
