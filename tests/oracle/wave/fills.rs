//! A `memset` in wide pieces must fill the same bytes, and never write LDS misaligned.

use fastrand::Rng;

use super::gpu::{LANES, Passed};
use super::versus::{Build, Suite};
use crate::batch::BATCH;
use crate::generate::fills::{self, OWN};

const FILLS: Suite = Suite {
    name: "fills",
    quick: 0..2 * BATCH,
    rewrites: &["wavefit-fill/WideStores"],
    program: fills::program,
    build: |_| Build {
        target: "gfx942",
        pipeline: "wavefit",
        options: &[],
    },
    settings: |_| Vec::new(),
    threads,
    interleavings: 1,
    agree: |old, new| old == new,
};

#[test]
fn the_same_bytes_are_filled() {
    FILLS.run();
}

#[test]
fn catches_a_misaligned_store_to_lds() {
    FILLS.catch("fill-misaligned");
}

fn threads(seed: u64) -> Vec<Vec<Passed>> {
    let mut rng = Rng::with_seed(seed).fork();
    let thread = |_| vec![Passed::Own((0..OWN).map(|_| rng.u8(..)).collect())];
    (0..LANES).map(thread).collect()
}
