//! What a change in estimated time means.

use crate::model::{Kernel, Ratio};

/// A smaller change, either way, is within the model's error.
const NOISE: f64 = 0.05;
/// A build that has a choice takes none whose estimate rises by more.
pub(super) const HARM: f64 = 0.02;
/// Two builds that differ in nothing that matters are this close.
pub(super) const ROUNDING: f64 = 0.005;

/// What a ratio of two estimates says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pace {
    Faster,
    Same,
    Slower,
}

impl Pace {
    pub fn of(ratio: f64) -> Pace {
        match ratio - 1.0 {
            change if change < -NOISE => Pace::Faster,
            change if change > NOISE => Pace::Slower,
            _ => Pace::Same,
        }
    }

    /// A gain counts only if it holds under every assumption tried.
    pub fn of_all(time: Ratio) -> Pace {
        match Pace::of(time.whole) {
            Pace::Faster if Pace::of(time.most()) != Pace::Faster => Pace::Same,
            pace => pace,
        }
    }
}

/// Whether one of its two times rises, and the other does not fall by more.
pub(super) fn is_harmful(time: Ratio) -> bool {
    time.whole.max(time.alone) > 1.0 + HARM && time.whole * time.alone > 1.0
}

pub(super) fn is_gain(time: Ratio) -> bool {
    Pace::of_all(time) == Pace::Faster && !is_harmful(time)
}

/// Whether the most waves that a SIMD holds would make it faster. Without an estimate, they may.
pub fn gains_by_waves(kernel: &Kernel) -> bool {
    let ratio = kernel.detail().map(|detail| detail.with_most_waves);
    ratio.is_none_or(|ratio| Pace::of(ratio) == Pace::Faster)
}
