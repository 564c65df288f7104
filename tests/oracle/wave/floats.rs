//! Floating-point kernels must give the bits that stock's build gives, under the passes and `tune`'s settings.

use amdgpu::setting::{SCHEDULERS, SWITCHES, Setting};
use fastrand::Rng;

use super::gpu::{LANES, Passed};
use super::versus::{Build, Suite};
use crate::batch::BATCH;
use crate::generate::floats::{self, Contraction, INPUT, OWN};
use crate::tools::has_late_pass;

/// The array would land where the interpreter has other waves write.
const NOT_TO_LDS: &str = "-disable-promote-alloca-to-lds";

const FLOATS: Suite = Suite {
    name: "floats",
    quick: 0..8 * BATCH,
    rewrites: &[
        "wavefit-reload/Reloaded",
        "wavefit-anchor/Anchored",
        "wavefit-promote/Promoted",
        "wavefit-index/SelectTree",
        "wavefit-unroll/Unrolled",
    ],
    program: |seed| floats::program(seed, contraction(seed)),
    build,
    settings,
    threads,
    interleavings: 1,
    // Which NaN comes out depends on the order of operands, which llc is free to choose.
    agree: |old, new| old == new || [old, new].map(f32::from_bits).map(f32::is_nan) == [true; 2],
};

#[test]
fn every_bit_is_as_in_a_stock_build() {
    FLOATS.run();
}

#[test]
fn catches_a_load_repeated_after_a_store() {
    FLOATS.catch("reload-past-store");
}

#[test]
fn catches_a_load_repeated_after_other_waves_have_written() {
    FLOATS.catch("reload-past-barrier");
}

#[test]
fn catches_a_product_parted_from_its_sum() {
    FLOATS.catch("product-parted");
}

#[test]
fn catches_a_product_fused_through_an_array() {
    FLOATS.catch("array-unsealed");
}

fn contraction(seed: u64) -> Contraction {
    use Contraction::*;
    [
        WherePragmasAllow,
        Everywhere,
        FastMath,
        WithinExpressions,
        WherePragmasAllow,
        Everywhere,
        Off,
    ][(seed / BATCH % 7) as usize]
}

fn build(seed: u64) -> Build {
    Build {
        target: "gfx942",
        pipeline: match seed / BATCH % 2 {
            0 => "wavefit,wavefit-anchor<always>,wavefit-reload<always>",
            _ => "wavefit",
        },
        options: match contraction(seed) {
            Contraction::Off => &[NOT_TO_LDS, "-fp-contract=off"],
            Contraction::Everywhere | Contraction::FastMath => &[NOT_TO_LDS, "-fp-contract=fast"],
            _ => &[NOT_TO_LDS],
        },
    }
}

/// A third of the programs get none.
fn settings(seed: u64) -> Vec<Setting> {
    let mut rng = Rng::with_seed(!seed).fork();
    let mut all = Vec::from_iter(SWITCHES.iter().map(Setting::Switch));
    // That one crashes llc, so `tune` does not try it.
    let schedulers = SCHEDULERS
        .into_iter()
        .filter(|&name| name != "iterative-ilp");
    all.extend(schedulers.map(Setting::Scheduler));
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

fn threads(seed: u64) -> Vec<Vec<Passed>> {
    let mut rng = Rng::with_seed(seed).fork();
    let count = rng.u32(..8);
    let mut floats =
        |count| Vec::from_iter((0..count).flat_map(|_| (rng.f32() * 3.0 - 1.5).to_le_bytes()));
    Vec::from_iter((0..LANES).map(|lane| {
        vec![
            Passed::Shared(floats(if lane == 0 { INPUT } else { 0 })),
            Passed::Own(floats(OWN)),
            Passed::Own(floats(OWN)),
            Passed::Number(count),
        ]
    }))
}
