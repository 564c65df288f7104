//! `wavefit-calls`: a small object whose address is passed to a function crosses the call by value.
//!
//! ```text
//! %a = alloca [2 x float]                    %a = alloca [2 x float]
//! call @f(ptr %a)                       =>   %r = call @f.wavefit(load a[0])
//!                                            store %r.0, a[1]
//! define @f(ptr %p)                          define internal {i32} @f.wavefit(i32 %in)
//!   p[1] = p[0] * 2                            %p = alloca [8 x i8]; p[0] = %in
//!                                              p[1] = p[0] * 2; ret {load p[1]}
//! ```
//!
//! The pass only moves the object. `wavefit-promote` then finds, on each side, an alloca whose
//! address no call is given.
//!
//! That is legal when every use of the address is in sight, in the owner and in every callee. Then
//! only the call's own arguments can reach the object while it runs, and nothing can tell a copy
//! from the original. Arguments into one object share one copy, at the same distances.
//!
//! It declines, with a [`Declined`](declined::Declined), whatever lets the address out, callees
//! that it cannot see or copy, objects that would not stay in registers all the way, and those
//! that would cost a wave without ending scratch traffic in a loop.

mod convention;
mod declined;
mod occupancy;
mod plan;
mod rewrite;
mod summary;
mod trace;
mod window;

use std::ffi::CStr;

use foldhash::{HashMap, HashSet};

use crate::llvm::{Function, Module, Remark, Severity, Value};
use crate::target::is_off_limits;
use plan::{Plan, Planner};
use summary::Summaries;
use window::Variant;

const PASS: &CStr = c"wavefit-calls";

pub fn run(module: &Module, max_elements: Option<u32>) -> bool {
    let mut mover = Mover {
        module,
        planner: Planner::new(Summaries::new(module), max_elements),
        copies: HashMap::default(),
        copies_of: HashMap::default(),
    };
    let (mut dead, mut heirs) = (HashSet::default(), Vec::new());
    for function in callers_first(module) {
        let copies = mover.copies_of.get(&function);
        if let Some(copies) = copies
            && module.function(function).is_discardable()
            && function.is_used_only_in(&dead)
        {
            dead.insert(function);
            heirs.push((function, copies.first().copied()));
            continue;
        }
        let mut pending = vec![(function, Vec::new())];
        while let Some((function, inherited)) = pending.pop() {
            pending.extend(mover.move_objects(function, &inherited));
        }
    }
    // Within a cycle of calls, a later copy may have brought a function back to life.
    while let Some(at) = heirs.iter().position(|(it, _)| !it.is_used_only_in(&dead)) {
        dead.remove(&heirs.remove(at).0);
    }
    module.erase(&heirs);
    !mover.copies.is_empty()
}

struct Mover<'m> {
    module: &'m Module,
    planner: Planner<'m>,
    copies: HashMap<Variant, Value>,
    /// Each function's copies, oldest first.
    copies_of: HashMap<Value, Vec<Value>>,
}

impl Mover<'_> {
    /// Moves what it can of one function. Returns the new copies, each with the objects it inherits.
    fn move_objects(&mut self, owner: Value, inherited: &[Value]) -> Vec<(Value, Vec<Value>)> {
        let function = self.module.function(owner);
        if is_off_limits(&function) || !function.instructions().any(Value::is_alloca) {
            return Vec::new();
        }
        let body = self.planner.summaries.body(owner);
        let plan = self.planner.plan(&body, inherited);
        remark(&function, &plan, inherited);
        let mut made = Vec::new();
        for site in plan.sites.values() {
            let copy = *self.copies.entry(site.variant.clone()).or_insert_with(|| {
                let (copy, objects) = rewrite::copy(self.module, site);
                self.copies_of
                    .entry(site.variant.callee)
                    .or_default()
                    .push(copy);
                made.push((copy, objects));
                copy
            });
            rewrite::redirect(self.module, &function, site, copy);
        }
        let moved = plan.candidates.into_iter().filter_map(|it| it.outcome.ok());
        moved
            .flatten()
            .for_each(|marker| self.module.retire(marker));
        if !plan.sites.is_empty() {
            function.forget_analyses();
            self.planner.summaries.forget(owner);
        }
        made
    }
}

/// The module's functions, each after its callers unless they call each other. So a function is
/// copied as it was written, and one that only its copies replace is never worked on.
fn callers_first(module: &Module) -> Vec<Value> {
    let definitions = module.definitions();
    let positions: HashMap<_, usize> = definitions.iter().copied().zip(0..).collect();
    let (mut order, mut seen) = (Vec::new(), HashSet::default());
    let mut pending: Vec<_> = definitions.iter().rev().map(|&it| (it, false)).collect();
    while let Some((function, is_ready)) = pending.pop() {
        if is_ready {
            order.push(function);
        } else if seen.insert(function) {
            pending.push((function, true));
            let mut callers: Vec<_> = function.callers().flatten().collect();
            callers.sort_by_key(|caller| positions[caller]);
            pending.extend(callers.into_iter().rev().map(|caller| (caller, false)));
        }
    }
    order
}

/// From the debug info, or else the IR.
fn name_of(alloca: Value) -> String {
    (alloca.source_variable()).map_or_else(|| alloca.name(), |variable| variable.name)
}

fn remark(function: &Function, plan: &Plan, inherited: &[Value]) {
    if !function.wants_remarks(PASS) {
        return;
    }
    for candidate in &plan.candidates {
        let name = Some(name_of(candidate.alloca)).filter(|name| !name.is_empty());
        let about = |severity, kind: &str| {
            let remark = Remark::new(severity, PASS, kind);
            remark.variable(name.as_deref(), "a private object", candidate.bytes)
        };
        let remark = match &candidate.outcome {
            Ok(_) if inherited.contains(&candidate.alloca) => {
                about(Severity::Passed, "PassedOn").text(" goes on to the next call in registers")
            }
            Ok(_) => about(Severity::Passed, "ByValue").text(" now crosses calls in registers"),
            Err(declined) => about(Severity::Missed, &declined.name())
                .text(" does not cross calls in registers: ")
                .field("Reason", declined),
        };
        remark.emit(function, candidate.first_call);
    }
    for site in plan.sites.values() {
        if (site.variant.windows.iter()).any(|window| window.parameters.len() > 1) {
            Remark::new(Severity::Passed, PASS, "SharedObject")
                .text("arguments that point into one object now share one copy of it")
                .emit(function, site.call);
        }
    }
}
