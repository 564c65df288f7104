//! Decides which of a function's objects move, and the copy that each call then needs. Reads only.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::convention::check_convention;
use super::declined::Declined;
use super::occupancy::{Callees, Ledger};
use super::summary::{Body, Summaries};
use super::trace::{Handover, Trace, derived, trace};
use super::window::{Variant, Window};
use crate::budget::Budget;
use crate::gate::{self, Gate};
use crate::llvm::{Function, Op, Value};
use crate::pressure::Uniformity;
use crate::target::PRIVATE;

/// Copies of one function that the program's own objects may ask for.
const MAX_COPIES: usize = 4;
/// Copies of one function that are ever considered, which bounds the copies that copies ask for.
const MAX_CONSIDERED: usize = 64;
/// In a longer callee, the words that become live throughout can multiply llc's time.
const MAX_INSTRUCTIONS: usize = 16_000;
/// Offsets then stay clear of wrapping.
const MAX_BYTES: i64 = 1 << 28;

/// A call, and the copy that it is to call.
#[derive(Clone)]
pub struct Site {
    pub call: Value,
    pub variant: Variant,
    /// For each window, the caller's object and the offset in it.
    pub places: Vec<(Value, i128)>,
}

/// An object that is passed to a call.
pub struct Candidate {
    pub alloca: Value,
    pub bytes: Option<i64>,
    pub first_call: Value,
    /// If it moves, the lifetime markers that must go.
    pub outcome: Result<Vec<Value>, Declined>,
}

pub struct Plan {
    pub candidates: Vec<Candidate>,
    /// By position in the function.
    pub sites: BTreeMap<usize, Site>,
}

/// A plan in the making.
struct Draft<'a> {
    body: &'a Body,
    sites: BTreeMap<usize, Site>,
    /// Made for the first object that could move.
    ledger: Option<Ledger<'a>>,
}

/// What an object has to be checked for.
#[derive(Clone, Copy, PartialEq)]
enum Terms {
    /// Nothing: it was found to be worth moving when its caller was planned.
    Inherited,
    MayCostOneWave,
    MayCostWaves,
    KeepWaves,
}

pub struct Planner<'m> {
    pub summaries: Summaries<'m>,
    callees: Callees,
    max_elements: Option<u32>,
    verdicts: HashMap<Variant, Result<(), Declined>>,
    considered: HashMap<Value, usize>,
    /// For each callee, the variants that calls are to use, and how many calls use each.
    chosen: HashMap<Value, HashMap<Variant, usize>>,
}

impl Site {
    fn new(handover: &Handover) -> Self {
        Self {
            call: handover.call,
            variant: Variant {
                callee: handover.callee,
                windows: Vec::new(),
            },
            places: Vec::new(),
        }
    }

    fn add(&mut self, object: Value, (start, window): (i128, Window)) {
        let windows = &mut self.variant.windows;
        let at = windows.partition_point(|other| other.parameters < window.parameters);
        windows.insert(at, window);
        self.places.insert(at, (object, start));
    }
}

impl<'m> Planner<'m> {
    pub fn new(summaries: Summaries<'m>, max_elements: Option<u32>) -> Self {
        Self {
            summaries,
            callees: Callees::default(),
            max_elements,
            verdicts: HashMap::default(),
            considered: HashMap::default(),
            chosen: HashMap::default(),
        }
    }

    /// `inherited` are the objects that a copy has in place of its caller's. They go first.
    pub fn plan(&mut self, body: &Body, inherited: &[Value]) -> Plan {
        // More than one wave is given up only where all of a kernel's objects then move.
        if body.function.is_kernel() {
            let chosen_for = |call: &Value| match call.op() {
                Op::Call(Some(callee)) => Some((callee, self.chosen.get(&callee))),
                _ => None,
            };
            let earlier = HashMap::from_iter(body.order.instructions.iter().filter_map(chosen_for));
            let earlier = Vec::from_iter(
                (earlier.into_iter())
                    .map(|(callee, uses)| (callee, uses.cloned().unwrap_or_default())),
            );
            let plan = self.plan_on(body, inherited, Terms::MayCostWaves);
            if plan.sites.is_empty() || plan.candidates.iter().all(|it| it.outcome.is_ok()) {
                return plan;
            }
            self.chosen.extend(earlier);
        }
        self.plan_on(body, inherited, Terms::MayCostOneWave)
    }

    /// `for_loops` are the terms for an object that a loop uses.
    fn plan_on(&mut self, body: &Body, inherited: &[Value], for_loops: Terms) -> Plan {
        let is_object = |it: &&Value| it.is_alloca() && it.ty().address_space() == Some(PRIVATE);
        let is_call = |user: &Value| match user.op() {
            Op::Call(callee) => !callee.is_some_and(|it| it.name().starts_with("llvm.")),
            _ => false,
        };
        let mut objects: Vec<_> = (body.order.instructions.iter().filter(is_object))
            .map(|&alloca| (alloca, size_of(&body.function, alloca)))
            .collect();
        objects.sort_by_key(|&(alloca, bytes)| (!inherited.contains(&alloca), bytes));
        let mut draft = Draft {
            body,
            sites: BTreeMap::new(),
            ledger: None,
        };
        let is_gate_raised = Gate::of(&body.function, self.max_elements).is_raised();
        let (mut candidates, mut costly, mut calls_with_memory) =
            (Vec::new(), Vec::new(), HashSet::default());
        for (alloca, bytes) in objects {
            let calls = Vec::from_iter(derived(&body.order, alloca).1.into_iter().filter(is_call));
            let Some(&first_call) = calls.first() else {
                continue;
            };
            let terms = match inherited.contains(&alloca) {
                true => Terms::Inherited,
                false if is_gate_raised => Terms::MayCostWaves,
                false => Terms::KeepWaves,
            };
            let outcome = self.add_object(&mut draft, alloca, bytes, terms);
            match outcome {
                Ok(_) => {}
                Err(Declined::CostsWave { .. }) => costly.push((candidates.len(), calls)),
                Err(_) => calls_with_memory.extend(calls),
            }
            candidates.push(Candidate {
                alloca,
                bytes,
                first_call,
                outcome,
            });
        }
        // A wave is given up only to end scratch traffic in a loop. A call that is given another
        // object in memory keeps its traffic.
        let (worth_it, others): (Vec<_>, Vec<_>) = costly.into_iter().partition(|(at, calls)| {
            calls.iter().all(|call| !calls_with_memory.contains(call))
                && self.is_used_in_loop(body, candidates[*at].alloca)
        });
        // The others may fit in the registers that those have paid for.
        for (objects, terms) in [(worth_it, for_loops), (others, Terms::KeepWaves)] {
            for (at, _) in objects {
                let Candidate { alloca, bytes, .. } = candidates[at];
                candidates[at].outcome = self.add_object(&mut draft, alloca, bytes, terms);
            }
        }
        let sites = draft.sites;
        Plan { candidates, sites }
    }

    fn is_used_in_loop(&mut self, body: &Body, alloca: Value) -> bool {
        let mut loops_in_callee = |Handover {
                                       callee, arguments, ..
                                   }: &Handover| {
            let summaries = arguments
                .iter()
                .map(|&(at, _)| self.summaries.of(*callee, at));
            summaries.flatten().any(|summary| summary.is_used_in_loop)
        };
        trace(&body.function, &body.order, alloca).is_ok_and(|trace| {
            trace.is_used_in_loop(&body.function)
                || trace.handovers.iter().any(&mut loops_in_callee)
        })
    }

    /// Adds the object to all of its calls, or to none. Returns the lifetime markers that must go.
    fn add_object(
        &mut self,
        Draft {
            body,
            sites,
            ledger,
        }: &mut Draft,
        alloca: Value,
        bytes: Option<i64>,
        terms: Terms,
    ) -> Result<Vec<Value>, Declined> {
        let bytes = bytes.ok_or(Declined::DynamicAllocation)?;
        if bytes > MAX_BYTES {
            return Err(Declined::TooLarge);
        }
        let trace = trace(&body.function, &body.order, alloca)?;
        let (mut changed, mut words, mut windows) = (Vec::new(), BTreeSet::new(), BTreeMap::new());
        for handover in &trace.handovers {
            if handover.callee == body.function.value() {
                return Err(Declined::Recursive(handover.callee));
            }
            let (callee, arguments) = (handover.callee, &handover.arguments);
            let (start, window) = Window::of(&mut self.summaries, callee, arguments, bytes.into())?;
            let travelling = window.inputs.iter().chain(&window.outputs);
            words.extend(travelling.map(|at| start + at));
            let position = body.order.position(handover.call).expect("it can run");
            windows.insert(position, window.clone());
            let mut site = (sites.get(&position).cloned()).unwrap_or_else(|| Site::new(handover));
            site.add(alloca, (start, window));
            changed.push((position, site));
        }
        let is_inherited = terms == Terms::Inherited;
        if !is_inherited {
            for (_, site) in &changed {
                self.check_variant(&site.variant)?;
            }
            self.check_owner(body, alloca, bytes, &trace, &mut words)?;
        }
        let ledger =
            ledger.get_or_insert_with(|| Ledger::new(body, &mut self.summaries, &mut self.callees));
        let loads = ledger.with(alloca, &trace, words.len() as i64, &windows);
        match terms {
            Terms::KeepWaves => ledger.check(&loads, 0)?,
            Terms::MayCostOneWave => ledger.check(&loads, 1)?,
            Terms::MayCostWaves | Terms::Inherited => {}
        }
        let variants = |(position, site): &(usize, Site)| {
            let old = sites.get(position).map(|old| old.variant.clone());
            (old, site.variant.clone())
        };
        self.choose(changed.iter().map(variants).collect(), is_inherited)?;
        ledger.spend(loads);
        sites.extend(changed);
        Ok(stale_markers(&body.function, trace))
    }

    /// Counts each call as using its new variant instead of its old one, unless that makes too many.
    fn choose(
        &mut self,
        changes: Vec<(Option<Variant>, Variant)>,
        is_inherited: bool,
    ) -> Result<(), Declined> {
        let mut after: HashMap<Value, HashMap<Variant, usize>> = HashMap::default();
        for (old, new) in &changes {
            let so_far = || self.chosen.get(&new.callee).cloned().unwrap_or_default();
            let uses = after.entry(new.callee).or_insert_with(so_far);
            *uses.entry(new.clone()).or_default() += 1;
            if let Some(old) = old {
                *uses.get_mut(old).expect("it was counted") -= 1;
                uses.retain(|_, calls| *calls > 0);
            }
        }
        let mut callees = changes.iter().map(|(_, new)| new.callee);
        let allowed = |callee| {
            self.chosen
                .get(callee)
                .map_or(0, HashMap::len)
                .max(MAX_COPIES)
        };
        let over: HashSet<_> = after
            .keys()
            .filter(|&it| after[it].len() > allowed(it))
            .collect();
        if let Some(callee) = callees.find(|it| !is_inherited && over.contains(it)) {
            return Err(Declined::TooManyCopies(callee));
        }
        self.chosen.extend(after);
        Ok(())
    }

    /// Whether promotion will take the object once no call is given its address. Adds the words
    /// that the owner touches to `words`.
    fn check_owner(
        &self,
        body: &Body,
        alloca: Value,
        bytes: i64,
        trace: &Trace,
        words: &mut BTreeSet<i128>,
    ) -> Result<(), Declined> {
        let function = &body.function;
        let Op::Alloca { ty, .. } = alloca.op() else {
            unreachable!("an object is an alloca");
        };
        for &(_, access) in &trace.accesses {
            let Some(access) = access.inside(bytes.into())? else {
                continue;
            };
            words.extend(access.words());
            if access.starts.step != 0 {
                let span = access.starts.first as i64..(access.starts.last + access.width) as i64;
                self.check_gate(function, gate::elements(function, ty, span))?;
            }
        }
        check_budget(body, words.len() as i64)
    }

    fn check_gate(&self, function: &Function, elements: i64) -> Result<(), Declined> {
        let gate = Gate::of(function, self.max_elements).max_elements;
        (elements <= gate)
            .then_some(())
            .ok_or(Declined::OverGate { elements, gate })
    }

    /// Whether the copy, and those that it needs in turn, will keep all of their windows in registers.
    fn check_variant(&mut self, variant: &Variant) -> Result<(), Declined> {
        if let Some(&verdict) = self.verdicts.get(variant) {
            return verdict;
        }
        let body = self.summaries.body(variant.callee);
        for window in &variant.windows {
            self.check_gate(&body.function, window.words().max(window.indexed as i64))?;
        }
        if body.order.instructions.len() > MAX_INSTRUCTIONS {
            return Err(Declined::LongCallee(variant.callee));
        }
        check_convention(&body.function, variant)?;
        check_budget(&body, variant.windows.iter().map(Window::words).sum())?;
        let considered = self.considered.entry(variant.callee).or_default();
        *considered += 1;
        if *considered > MAX_CONSIDERED {
            return Err(Declined::TooManyCopies(variant.callee));
        }
        let verdict = self.check_inner_calls(&body, variant);
        self.verdicts.insert(variant.clone(), verdict);
        verdict
    }

    fn check_inner_calls(&mut self, body: &Body, variant: &Variant) -> Result<(), Declined> {
        let mut sites = BTreeMap::new();
        for window in &variant.windows {
            let mut calls: BTreeMap<_, (Site, Vec<_>)> = BTreeMap::new();
            for &(parameter, base) in &window.parameters {
                for handover in &self.summaries.of(variant.callee, parameter)?.handovers {
                    let (_, arguments) = (calls.entry(body.order.position(handover.call)))
                        .or_insert_with(|| (Site::new(handover), Vec::new()));
                    arguments.extend(handover.arguments.iter().map(|&(it, at)| (it, base + at)));
                }
            }
            for (position, (site, mut arguments)) in calls {
                arguments.sort();
                let callee = site.variant.callee;
                let inner = Window::of(&mut self.summaries, callee, &arguments, window.bytes)?;
                // The object has no alloca yet, and only the variant is read.
                sites
                    .entry(position)
                    .or_insert(site)
                    .add(variant.callee, inner);
            }
        }
        (sites.values()).try_for_each(|site| self.check_variant(&site.variant))
    }
}

fn size_of(function: &Function, alloca: Value) -> Option<i64> {
    let Op::Alloca { ty, count } = alloca.op() else {
        return None;
    };
    let count = count
        .as_unsigned()
        .filter(|_| alloca.block() == function.entry())?;
    function
        .allocation_size(ty)?
        .checked_mul(count.try_into().ok()?)
}

/// A call may be given a dead object if it leaves it alone, but the stores after it need a live one.
/// So no lifetime ends, and one starts only if that comes before every call.
fn stale_markers(function: &Function, trace: Trace) -> Vec<Value> {
    let precedes_calls =
        |&start: &Value| (trace.handovers.iter()).all(|it| function.dominates(start, it.call));
    let mut stale = trace.lifetime_ends;
    if !trace.lifetime_starts.first().is_some_and(precedes_calls) {
        stale.extend(trace.lifetime_starts);
    }
    stale
}

/// Words that would be spilled are better left where they are.
fn check_budget(body: &Body, words: i64) -> Result<(), Declined> {
    let limit = Budget::of(&body.function).limit;
    if body.peak(Uniformity::Ignored) + words <= limit {
        return Ok(());
    }
    let needed = body.peak(Uniformity::Analysed) + words;
    (needed <= limit)
        .then_some(())
        .ok_or(Declined::OverBudget { needed, limit })
}
