//! An estimate of the waves that a function and its callees leave, as objects move to registers.
//!
//! A kernel is given as many VGPRs as the highest that it or any callee uses. What a caller keeps
//! across a call sits beside what the callee holds.

use std::collections::BTreeMap;
use std::iter::successors;

use amdgpu::DEFAULT_MAX_ELEMENTS;
use foldhash::HashMap;

use super::convention::vgprs_spanned;
use super::declined::Declined;
use super::summary::{Body, MAX_DEPTH, Summaries};
use super::trace::Trace;
use super::window::Window;
use crate::budget::{Budget, UNSEEN_REGISTERS};
use crate::llvm::{Op, Value};
use crate::pressure::{Pressure, Uniformity};
use crate::target;

/// In a callee with many branches the estimate can be twice too high, so it may name the wrong
/// occupancy step. That matters little for growth up to this, the width of a typical step.
const MAX_GROWTH: i64 = 16;

/// A callee's arguments are divergent, and so is nearly all that it computes.
fn uniformity(body: &Body) -> Uniformity {
    match body.function.is_kernel() {
        true => Uniformity::Analysed,
        false => Uniformity::Ignored,
    }
}

#[derive(Clone, Copy, Default)]
struct Callee {
    /// The most VGPRs that it holds at once, together with its own callees.
    held: i64,
    is_leaf: bool,
}

#[derive(Default)]
pub struct Callees(HashMap<Value, Callee>);

impl Callees {
    /// For each of `body`'s instructions, what it calls, if that is in sight.
    fn of(&mut self, summaries: &mut Summaries, body: &Body, depth: usize) -> Vec<Option<Callee>> {
        let callee = |instruction: &Value| match instruction.op() {
            Op::Call(Some(callee)) if callee.has_body() && depth < MAX_DEPTH => {
                Some(self.estimate(summaries, callee, depth + 1))
            }
            _ => None,
        };
        body.order.instructions.iter().map(callee).collect()
    }

    fn estimate(&mut self, summaries: &mut Summaries, function: Value, depth: usize) -> Callee {
        if let Some(&known) = self.0.get(&function) {
            return known;
        }
        // For a recursive call to find.
        self.0.insert(function, Callee::default());
        let body = summaries.body(function);
        let inner = self.of(summaries, &body, depth);
        let totals = (body.live(uniformity(&body)).iter().zip(&inner))
            .map(|(live, inner)| live + inner.map_or(0, |it| it.held));
        // Its own objects may move to registers later.
        let words = |instruction: &Value| match instruction.op() {
            Op::Alloca { ty, .. } => Some(body.function.allocation_size(ty)? / 4),
            _ => None,
        };
        let objects = body.order.instructions.iter().filter_map(words);
        let largest = objects
            .filter(|&words| words <= DEFAULT_MAX_ELEMENTS.into())
            .max();
        let callee = Callee {
            held: totals.max().unwrap_or(0) + largest.unwrap_or(0),
            is_leaf: inner.iter().all(Option::is_none),
        };
        self.0.insert(function, callee);
        callee
    }
}

/// The VGPRs in use after one instruction, or while it runs if it is a call.
#[derive(Clone, Copy)]
struct Load {
    own: i64,
    callee: Callee,
}

/// The loads of the positions that one object is live at, once it has moved.
pub struct Loads {
    first: usize,
    loads: Vec<Load>,
}

/// The VGPRs in use throughout one function.
pub struct Ledger<'a> {
    body: &'a Body,
    pressure: Pressure<'a>,
    loads: Vec<Load>,
    peak: i64,
    /// Before anything moved.
    first_peak: i64,
    lds_bytes: i64,
}

impl<'a> Ledger<'a> {
    pub fn new(body: &'a Body, summaries: &mut Summaries, callees: &mut Callees) -> Self {
        let pressure = Pressure::new(&body.function, &body.order, uniformity(body));
        let loads = pressure.live.iter().zip(callees.of(summaries, body, 0));
        let mut ledger = Self {
            body,
            loads: loads
                .map(|(&own, callee)| Load {
                    own,
                    callee: callee.unwrap_or_default(),
                })
                .collect(),
            pressure,
            peak: 0,
            first_peak: 0,
            lds_bytes: target::lds_bytes(&body.function, &body.order),
        };
        ledger.peak = ledger.highest(&ledger.loads);
        ledger.first_peak = ledger.peak;
        ledger
    }

    /// The loads with `words` of `alloca` in registers. `windows` are by their calls' positions.
    pub fn with(
        &self,
        alloca: Value,
        trace: &Trace,
        words: i64,
        windows: &BTreeMap<usize, Window>,
    ) -> Loads {
        let birth = trace.lifetime_starts.first().copied().unwrap_or(alloca);
        let spans = trace
            .users()
            .map(|user| self.pressure.span(user, birth).into_inner());
        let Some((first, last)) = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))) else {
            let (first, loads) = Default::default();
            return Loads { first, loads };
        };
        let add = |at: usize| {
            let Load { own, callee } = self.loads[at];
            let (passed, returned) =
                (windows.get(&at)).map_or((0, 0), |it| (it.words(), it.outputs.len() as i64));
            // llc knows that a leaf leaves its arguments alone. Otherwise the caller keeps a copy.
            let shared = if callee.is_leaf { passed } else { returned };
            let kept = if at < last { words - shared } else { 0 };
            let held = callee.held + passed;
            Load {
                own: own + kept.max(0),
                callee: Callee { held, ..callee },
            }
        };
        let loads = (first..=last).map(add).collect();
        Loads { first, loads }
    }

    /// `spare` is how many waves the function may lose, with all that has moved so far.
    pub fn check(&self, new: &Loads, spare: usize) -> Result<(), Declined> {
        let (function, before, after) = (&self.body.function, self.peak, self.highest(&new.loads));
        let start = if after - before > MAX_GROWTH {
            0
        } else {
            before
        };
        let start = if spare > 0 {
            start.min(self.first_peak)
        } else {
            start
        };
        let step_lost = |from| Budget::of(function).step_lost(from, after, self.lds_bytes);
        let lost = successors(step_lost(start), |&(_, vgprs)| step_lost(vgprs + 1)).nth(spare);
        (after <= before || lost.is_none())
            .then_some(())
            .ok_or(Declined::CostsWave { before, after })
    }

    pub fn spend(&mut self, Loads { first, loads }: Loads) {
        self.peak = self.peak.max(self.highest(&loads));
        self.loads[first..][..loads.len()].copy_from_slice(&loads);
    }

    /// The VGPRs that a kernel would be given for these loads.
    fn highest(&self, loads: &[Load]) -> i64 {
        let is_kernel = self.body.function.is_kernel();
        let vgprs = |&Load { own, callee }: &Load| {
            let together = own + callee.held + UNSEEN_REGISTERS;
            match is_kernel {
                true => together.max(vgprs_spanned(callee.held + UNSEEN_REGISTERS)),
                false => vgprs_spanned(together),
            }
        };
        loads.iter().map(vgprs).max().unwrap_or(0)
    }
}
