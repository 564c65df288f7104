//! Waves that race must lose no update, in whatever order they take turns.

use fastrand::Rng;

use super::gpu::{LANES, Passed};
use super::versus::{Build, Suite};
use crate::batch::BATCH;
use crate::generate::races::{self, INPUT, OWN, RECORD};

const WAVES: usize = 3;

const RACES: Suite = Suite {
    name: "races",
    quick: 0..3 * BATCH,
    rewrites: &["wavefit-reload/Reloaded", "wavefit-calls/ByValue"],
    program: races::program,
    build: |seed| Build {
        target: "gfx942",
        pipeline: match seed / BATCH % 3 {
            2 => "wavefit",
            _ => "wavefit,wavefit-anchor<always>,wavefit-reload<always>",
        },
        options: &[],
    },
    settings: |_| Vec::new(),
    threads,
    interleavings: 6,
    agree: |old, new| old == new,
};

#[test]
fn no_update_is_lost() {
    RACES.run();
}

#[test]
fn catches_a_compared_value_that_is_loaded_again() {
    RACES.catch("reload-before-swap");
}

fn threads(seed: u64) -> Vec<Vec<Passed>> {
    let mut rng = Rng::with_seed(seed).fork();
    let mut words = |count| Vec::from_iter((0..4 * count).map(|_| rng.u8(..)));
    Vec::from_iter((0..WAVES * LANES).map(|thread| {
        let once = usize::from(thread == 0);
        vec![
            Passed::Shared(words(once * INPUT)),
            Passed::Common(words(once * LANES * RECORD)),
            Passed::Own(words(OWN)),
        ]
    }))
}
