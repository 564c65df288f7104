//! Skipped turns leave no mark on the footprint, so what they touched may count as new a second time, or never.

use isa::access::Direction;
use rustc_hash::FxHashMap;

use super::{Program, Touch, Trace};

/// Less than this share of the bytes, or of a span, makes no difference.
const SLIGHT: f64 = 0.04;

/// Some accesses to one buffer.
#[derive(Clone, Copy)]
struct Span {
    low: u64,
    high: u64,
    /// What they count as new, and all that they move.
    bytes: f64,
    lines: f64,
    moved: f64,
    has_skips: bool,
    is_sampled: bool,
}

impl Span {
    fn join(&mut self, other: Span) {
        *self = Span {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            bytes: self.bytes + other.bytes,
            lines: self.lines + other.lines,
            moved: self.moved + other.moved,
            has_skips: self.has_skips || other.has_skips,
            is_sampled: self.is_sampled || other.is_sampled,
        }
    }

    fn length(&self) -> f64 {
        (self.high - self.low) as f64 + 1.0
    }

    /// Two passes over the same data are skipped alike, and leave no doubt.
    fn straddles(&self, other: &Span) -> bool {
        let common = self
            .high
            .min(other.high)
            .saturating_sub(self.low.max(other.low)) as f64;
        let is_second_pass = common >= (1.0 - SLIGHT) * self.length().max(other.length())
            && self.moved.min(other.moved) >= (1.0 - SLIGHT) * self.moved.max(other.moved)
            && self.bytes.min(other.bytes) <= SLIGHT * self.bytes.max(other.bytes);
        (self.has_skips || other.has_skips)
            && common > SLIGHT * self.length().min(other.length())
            && !is_second_pass
    }
}

/// No more of a buffer can be new than lies between its lowest address and its highest.
/// Where that does not settle the count, the trace is marked.
pub fn settle(trace: &mut Trace, program: &Program, line_bytes: u64) {
    let key = |touch: &Touch| (touch.buffer(), touch.direction != Direction::Load);
    let mut by_loop = FxHashMap::<_, Span>::default();
    for event in trace.events() {
        if let Some(touch) = event.touch.as_deref().filter(|touch| touch.lines > 0) {
            let span = Span {
                low: touch.span.0,
                high: touch.span.1,
                bytes: event.weight * f64::from(touch.new_bytes),
                lines: event.weight * f64::from(touch.new_to_group),
                moved: event.weight * f64::from(touch.bytes * event.lanes),
                has_skips: event.weight > 1.0,
                is_sampled: touch.is_sampled,
            };
            let entry = by_loop.entry((key(touch), program.sites[event.site].within));
            entry.and_modify(|all| all.join(span)).or_insert(span);
        }
    }
    let mut buffers = FxHashMap::<_, (Span, Vec<Span>)>::default();
    for ((key, within), span) in by_loop {
        let entry = buffers.entry(key).and_modify(|(all, _)| all.join(span));
        entry
            .or_insert((span, Vec::new()))
            .1
            .extend(within.map(|_| span));
    }
    let total: f64 = buffers
        .values()
        .map(|(all, _)| all.bytes.min(all.length()))
        .sum();
    let waves = trace.waves.len() as f64;
    for (all, loops) in buffers.values_mut() {
        loops.sort_by_key(|span| (span.low, span.high));
        let is_dense = all.bytes >= (1.0 - SLIGHT) * all.length();
        let is_doubtful = |pair: &[Span]| {
            pair[0].straddles(&pair[1]) && pair[0].moved.min(pair[1].moved) > SLIGHT * total
        };
        // A sample of a loop that comes back to its data cannot tell how often.
        let returns =
            all.is_sampled && all.bytes > SLIGHT * total && all.bytes * waves < 0.9 * all.moved;
        trace.may_overlap |= !is_dense && (returns || loops.windows(2).any(is_doubtful));
    }
    let touches = trace
        .waves
        .iter_mut()
        .flatten()
        .flat_map(|event| &mut event.touch);
    for touch in touches.filter(|touch| touch.lines > 0) {
        let (all, _) = &buffers[&key(touch)];
        let lines = all.high / line_bytes - all.low / line_bytes + 1;
        touch.new_bytes *= (all.length() / all.bytes).min(1.0) as f32;
        touch.new_to_group *= (lines as f64 / all.lines).min(1.0) as f32;
    }
}
