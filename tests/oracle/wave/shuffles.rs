//! Shuffles must give what `ds_bpermute` gives, on each kind of GPU and whichever lanes are off.

use fastrand::Rng;

use super::gpu::Passed;
use super::versus::{Build, Suite};
use crate::batch::BATCH;
use crate::generate::shuffles::{self, OWN};

const GPUS: [(&str, u32); 6] = [
    ("gfx942", 64),
    ("gfx1100", 32),
    ("gfx950", 64),
    ("gfx1030", 64),
    ("gfx90a", 64),
    ("gfx1201", 32),
];

const SHUFFLES: Suite = Suite {
    name: "shuffles",
    quick: 0..GPUS.len() as u64 * BATCH,
    rewrites: &[
        "wavefit-shuffle/Dpp",
        "wavefit-shuffle/DppOrOwn",
        "wavefit-shuffle/TwoDpps",
        "wavefit-shuffle/DppAndChoice",
        "wavefit-shuffle/Permlane",
        "wavefit-shuffle/Swizzle",
    ],
    program: |seed| shuffles::program(seed, gpu(seed).1),
    build: |seed| Build {
        target: gpu(seed).0,
        pipeline: "wavefit",
        // The interpreter runs one instruction a line.
        options: &["-amdgpu-enable-vopd=0"],
    },
    settings: |_| Vec::new(),
    threads,
    interleavings: 1,
    agree: |old, new| old == new,
};

#[test]
fn every_lane_reads_the_same_lane() {
    SHUFFLES.run();
}

#[test]
fn catches_a_lane_that_keeps_its_value_when_its_source_is_off() {
    SHUFFLES.catch("dpp-keeps-own");
}

#[test]
fn catches_a_move_folded_into_a_reversed_operation() {
    SHUFFLES.catch("dpp-folded");
}

fn gpu(seed: u64) -> (&'static str, u32) {
    GPUS[(seed / BATCH) as usize % GPUS.len()]
}

/// One wave in four is not full.
fn threads(seed: u64) -> Vec<Vec<Passed>> {
    let (mut rng, wave_size) = (Rng::with_seed(seed).fork(), gpu(seed).1);
    let count = if rng.u8(..4) == 0 {
        rng.u32(1..wave_size)
    } else {
        wave_size
    };
    let thread = |_| vec![Passed::Own((0..4 * OWN).map(|_| rng.u8(..)).collect())];
    (0..count).map(thread).collect()
}
