//! Floating-point kernels must give the bits that stock's build gives, under the passes and `tune`'s settings.

use std::collections::BTreeMap;
use std::ops::Range;

use amdgpu::setting::{self, SCHEDULERS, SWITCHES, Setting};
use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use rayon::prelude::*;

use super::gpu::{self, Assembly, LANES, Passed};
use crate::batch::BATCH;
use crate::generate::floats::{self, INPUT, OWN};
use crate::tools::{Plugin, Tools, has_late_pass};
use crate::{BUGGY_PLUGIN, batches, chosen_seeds_or};

const QUICK: Range<u64> = 0..4 * BATCH;
const REWRITES: [&str; 4] = [
    "wavefit-reload/Reloaded",
    "wavefit-anchor/Anchored",
    "wavefit-index/SelectTree",
    "wavefit-unroll/Unrolled",
];

#[derive(Default)]
struct Outcome {
    failures: BTreeMap<u64, String>,
    rewrites: BTreeMap<String, u64>,
}

#[test]
fn every_bit_is_as_in_a_stock_build() {
    let (seeds, plugin) = (chosen_seeds_or(QUICK), Plugin::as_shipped());
    let all = Vec::from_iter(batches(seeds.clone()));
    let mut total = Outcome::default();
    for outcome in Vec::from_par_iter(all.into_par_iter().map(|seeds| check(seeds, &plugin))) {
        total.failures.extend(outcome.failures);
        for (rewrite, count) in outcome.rewrites {
            *total.rewrites.entry(rewrite).or_default() += count;
        }
    }
    println!(
        "{} programs: {:#?}",
        seeds.end - seeds.start,
        total.rewrites
    );
    for (seed, cause) in &total.failures {
        println!("seed {seed}: {cause}; replay: ci/checks/oracle.sh floats 1 {seed}");
    }
    if let Some(&seed) = total.failures.keys().next() {
        let pipeline = pipeline(seed);
        println!(
            "; opt -O2, then {:?} and {pipeline}\n{}",
            settings(seed),
            floats::program(seed)
        );
    }
    assert!(
        total.failures.is_empty(),
        "some programs differ from stock's"
    );
    for rewrite in REWRITES
        .iter()
        .filter(|_| seeds.end - seeds.start >= QUICK.end)
    {
        assert!(
            total.rewrites.contains_key(*rewrite),
            "{rewrite} never fired"
        );
    }
}

#[test]
fn catches_a_load_repeated_after_a_store() {
    catch("reload-past-store");
}

#[test]
fn catches_a_load_repeated_after_other_waves_have_written() {
    catch("reload-past-barrier");
}

#[test]
fn catches_a_product_parted_from_its_sum() {
    catch("product-parted");
}

fn catch(bug: &'static str) {
    let plugin = Plugin {
        path: BUGGY_PLUGIN.clone(),
        planted_bug: Some(bug),
    };
    let failures = batches(QUICK).flat_map(|seeds| check(seeds, &plugin).failures);
    let mut mismatches = failures.filter(|(_, cause)| cause.contains("stock's is"));
    // A seed that fails without the bug too would prove nothing.
    let caught = mismatches.find(|&(seed, _)| {
        check(seed..seed + 1, &Plugin::as_shipped())
            .failures
            .is_empty()
    });
    println!("{:?}", caught.expect("the bug went unnoticed"));
}

fn pipeline(seed: u64) -> &'static str {
    match seed / BATCH % 2 {
        0 => "wavefit,wavefit-anchor<always>,wavefit-reload<always>",
        _ => "wavefit",
    }
}

/// A third of the programs get none.
fn settings(seed: u64) -> Vec<Setting> {
    let mut rng = Rng::with_seed(!seed).fork();
    let mut all = Vec::from_iter(SWITCHES.iter().map(Setting::Switch));
    all.extend(SCHEDULERS.map(Setting::Scheduler));
    all.extend([
        Setting::Recompute(16),
        Setting::MaxElements(33),
        Setting::WavesPerEu(rng.u32(4..=8)),
    ]);
    all.retain(|setting| setting.needs().is_none() || has_late_pass());
    let count = rng.usize(..6) * usize::from(!seed.is_multiple_of(3));
    let mut chosen = rng.choose_multiple(all, count);
    chosen.sort();
    chosen
}

fn check(seeds: Range<u64>, plugin: &Plugin) -> Outcome {
    let mut outcome = Outcome::default();
    let texts = match compile(seeds.clone(), plugin, &mut outcome) {
        Ok(texts) => texts,
        Err(error) if seeds.end - seeds.start == 1 => {
            outcome.failures.insert(seeds.start, format!("{error:#}"));
            return outcome;
        }
        Err(_) => {
            let failures = seeds.flat_map(|seed| check(seed..seed + 1, plugin).failures);
            return Outcome {
                failures: failures.collect(),
                ..outcome
            };
        }
    };
    let builds = texts
        .each_ref()
        .map(|text| Assembly::new(text).expect("llc's assembly is understood"));
    let failures = seeds.filter_map(|seed| Some((seed, compare(seed, &builds).err()?)));
    outcome
        .failures
        .extend(failures.map(|(seed, error)| (seed, format!("{error:#}"))));
    outcome
}

/// Stock's assembly, and the plugin's.
fn compile(seeds: Range<u64>, plugin: &Plugin, outcome: &mut Outcome) -> Result<[String; 2]> {
    let tools = |plugin| Tools {
        target: "gfx942",
        plugin,
    };
    let module = String::from_iter(seeds.clone().map(floats::program));
    let optimised = tools(None)
        .opt(
            "default<O2>",
            &format!("target triple = \"amdgcn-amd-amdhsa\"\n{module}"),
        )?
        .text;
    // As a tuning file does it, after the optimiser.
    let tuned = optimised.lines().map(|line| {
        let seed = seeds
            .clone()
            .find(|seed| line.starts_with("define") && line.contains(&format!("@p{seed}(")));
        let attributes = seed
            .map(|seed| setting::attributes(&settings(seed)))
            .unwrap_or_default();
        let text = String::from_iter(
            attributes
                .iter()
                .map(|(key, value)| format!(" \"{key}\"=\"{value}\"")),
        );
        seed.map_or(line.into(), |_| line.replace(" {", &format!("{text} {{"))) + "\n"
    });
    let passed =
        tools(Some(plugin)).opt_unchecked(pipeline(seeds.start), &String::from_iter(tuned))?;
    let ours = tools(Some(plugin)).assembly(&[], &passed.text)?;
    for rewrite in passed.rewrites.into_iter().chain(ours.rewrites) {
        *outcome.rewrites.entry(rewrite).or_default() += 1;
    }
    Ok([tools(None).assembly(&[], &optimised)?.text, ours.text])
}

fn compare(seed: u64, builds: &[Assembly; 2]) -> Result<()> {
    let mut rng = Rng::with_seed(seed).fork();
    let count = rng.u32(..8);
    let mut floats =
        |count| Vec::from_iter((0..count).flat_map(|_| (rng.f32() * 3.0 - 1.5).to_le_bytes()));
    let lanes = Vec::from_iter((0..LANES).map(|lane| {
        let input = Passed::Shared(floats(if lane == 0 { INPUT } else { 0 }));
        vec![
            input,
            Passed::Own(floats(OWN)),
            Passed::Own(floats(OWN)),
            Passed::Number(count),
        ]
    }));
    let stock = gpu::run(&builds[0], &format!("p{seed}"), &lanes).context("in a stock build")?;
    let ours = gpu::run(&builds[1], &format!("p{seed}"), &lanes)?;
    for (lane, (stock, ours)) in stock.iter().zip(&ours).enumerate() {
        for (stock, ours) in stock.iter().zip(ours) {
            let words = |bytes: &[u8]| {
                Vec::from_iter(bytes.as_chunks().0.iter().map(|&it| f32::from_le_bytes(it)))
            };
            for (at, (old, new)) in words(&stock.contents)
                .into_iter()
                .zip(words(&ours.contents))
                .enumerate()
            {
                // Which NaN comes out depends on the order of operands, which llc is free to choose.
                ensure!(
                    old.to_bits() == new.to_bits() || old.is_nan() && new.is_nan(),
                    "lane {lane}, argument {}, float {at} is {new:e}, and stock's is {old:e}",
                    stock.argument
                );
            }
        }
    }
    Ok(())
}
