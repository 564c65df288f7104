//! Lanes that meet in an LDS bank.
//!
//! Each bank gives one word a cycle, so lanes that want different words of one bank take turns.
//! Rows whose length is a multiple of the banks' put a whole column in one bank. Padding ends that.

use wave::Space;
use wave::dry::{Basis, Event, Touch};

use super::{Accesses, Evidence, Found, Means};
use crate::cost::{Cost, LDS, is_misaligned};

pub(super) fn find(evidence: &Evidence) -> Vec<Found> {
    let conflicts = |event: &Event, touch: &Touch| {
        touch.space == Space::Lds
            && touch.cycles >= 2 * touch.fewest_cycles
            && !event.basis.has(Basis::LANE_DATA)
            && !is_misaligned(event, touch)
    };
    let describe = |accesses: Accesses| {
        let worst = accesses
            .iter()
            .rev()
            .max_by_key(|each| each.1.cycles / each.1.fewest_cycles.max(1));
        let (event, touch) = *worst.expect("a line has an access");
        let (ways, stride, padding) = (
            touch.cycles / touch.fewest_cycles.max(1),
            touch.stride.unsigned_abs(),
            touch.piece.max(4),
        );
        let mut message = format!(
            "an LDS {} takes {ways} times as long as it need, since its lanes meet in a bank",
            touch.direction.word()
        );
        let advice = match stride > u64::from(padding) {
            true => {
                message += &format!(": they are {stride} B apart");
                format!(
                    "pad each row by {padding} B, so that lanes are {} B apart",
                    stride + u64::from(padding)
                )
            }
            false => format!(
                "pad the array's rows by {padding} B, or by as many bytes as one row of lanes takes"
            ),
        };
        Found::of(
            accesses.iter().map(|each| each.0),
            message,
            [Means::Rewrite.to(advice)],
            cure,
        )
        .with_pattern((event, touch))
    };
    evidence.accesses_by_line(conflicts).map(describe).collect()
}

fn cure(evidence: &Evidence, event: &Event, cost: &mut Cost) {
    if let Some(touch) = event
        .touch
        .as_deref()
        .filter(|touch| touch.space == Space::Lds)
    {
        cost.demands[LDS] -=
            evidence.machine.simds * f64::from(touch.cycles.saturating_sub(touch.fewest_cycles));
    }
}
