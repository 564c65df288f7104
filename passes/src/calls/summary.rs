//! What a function and its callees do through one parameter, whatever that points to.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::declined::Declined;
use super::trace::{Access, Handover, trace};
use crate::llvm::{Function, Module, Value};
use crate::order::Order;
use crate::pressure::{Pressure, Uniformity};
use crate::progression::Progression;

/// Bounds the recursion here and in planning.
pub const MAX_DEPTH: usize = 16;
/// Different accesses through one parameter. It bounds the work for each call.
const MAX_ACCESSES: usize = 1024;
/// With more returns than this, no store is known to come before all of them.
const MAX_RETURNS: usize = 4;

pub struct Summary {
    /// Each access, and whether it has happened whenever the function returns.
    pub accesses: Vec<(Access, bool)>,
    /// The calls that the function itself hands the pointer to.
    pub handovers: Vec<Handover>,
    pub reach: Range<i128>,
    pub align: u32,
    pub is_used_in_loop: bool,
}

/// A function, with what is asked of it more than once.
pub struct Body {
    pub function: Function,
    pub order: Order,
    peaks: [OnceCell<i64>; 2],
    live: [OnceCell<Vec<i64>>; 2],
    returns: Vec<Value>,
    obstacle: Option<Declined>,
}

impl Body {
    pub fn new(function: Function) -> Self {
        let order = Order::new(function.instructions().collect());
        let returns = order.instructions.iter().filter(|it| it.is_return());
        let callee = function.value();
        let obstacle = if function.is_interposable() {
            Some(Declined::Interposable(callee))
        } else if crate::target::is_off_limits(&function) {
            Some(Declined::OffLimits(callee))
        } else {
            (!function.has_usual_convention() || function.resists_copying())
                .then_some(Declined::Uncopyable(callee))
        };
        Self {
            returns: returns.copied().collect(),
            peaks: Default::default(),
            live: Default::default(),
            function,
            order,
            obstacle,
        }
    }

    /// The estimated VGPRs that are live after each instruction.
    pub fn live(&self, uniformity: Uniformity) -> &[i64] {
        let live = || Pressure::new(&self.function, &self.order, uniformity).live;
        self.live[uniformity as usize].get_or_init(live)
    }

    pub fn peak(&self, uniformity: Uniformity) -> i64 {
        let peak = || self.live(uniformity).iter().copied().max().unwrap_or(0);
        *self.peaks[uniformity as usize].get_or_init(peak)
    }

    fn always_runs(&self, instruction: Value) -> bool {
        let comes_first = |exit: &Value| self.function.dominates(instruction, *exit);
        self.returns.len() <= MAX_RETURNS && self.returns.iter().all(comes_first)
    }
}

pub struct Summaries<'m> {
    pub module: &'m Module,
    bodies: HashMap<Value, Rc<Body>>,
    known: HashMap<(Value, u32), Result<Rc<Summary>, Declined>>,
    /// The functions whose summaries are being made.
    open: HashSet<Value>,
}

impl<'m> Summaries<'m> {
    pub fn new(module: &'m Module) -> Self {
        Self {
            module,
            bodies: HashMap::default(),
            known: HashMap::default(),
            open: HashSet::default(),
        }
    }

    pub fn body(&mut self, function: Value) -> Rc<Body> {
        let new = || Rc::new(Body::new(self.module.function(function)));
        self.bodies.entry(function).or_insert_with(new).clone()
    }

    /// To be called once a function has changed.
    pub fn forget(&mut self, function: Value) {
        self.bodies.remove(&function);
        for position in 0..function.parameters().map_or(0, |all| all.len()) {
            self.known.remove(&(function, position as u32));
        }
    }

    pub fn of(&mut self, callee: Value, position: u32) -> Result<Rc<Summary>, Declined> {
        if let Some(known) = self.known.get(&(callee, position)) {
            return known.clone();
        }
        if self.open.len() == MAX_DEPTH || !self.open.insert(callee) {
            return Err(Declined::Recursive(callee));
        }
        let summary = self.summarise(callee, position).map(Rc::new);
        self.open.remove(&callee);
        self.known.insert((callee, position), summary.clone());
        summary
    }

    fn summarise(&mut self, callee: Value, position: u32) -> Result<Summary, Declined> {
        let body = self.body(callee);
        body.obstacle.map_or(Ok(()), Err)?;
        let parameter = callee.parameters().expect("a body")[position as usize];
        let trace = trace(&body.function, &body.order, parameter)?;
        let mut is_used_in_loop = trace.is_used_in_loop(&body.function);
        let (mut reach, mut align) = (trace.reach, trace.align);
        let (mut accesses, mut seen) = (Vec::new(), BTreeSet::new());
        let mut add = |access: Access, is_certain: bool| {
            let Progression { first, last, step } = access.starts;
            if seen.insert((first, last, step, access.width, access.is_write, is_certain)) {
                accesses.push((access, is_certain));
            }
            (seen.len() <= MAX_ACCESSES)
                .then_some(())
                .ok_or(Declined::TooLarge)
        };
        for &(user, access) in &trace.accesses {
            add(access, access.is_write && body.always_runs(user))?;
        }
        for handover in &trace.handovers {
            let always_runs = body.always_runs(handover.call);
            for &(position, offset) in &handover.arguments {
                let inner = self.of(handover.callee, position)?;
                reach.start = reach.start.min(inner.reach.start + offset);
                reach.end = reach.end.max(inner.reach.end + offset);
                align = align.max(inner.align);
                is_used_in_loop |= inner.is_used_in_loop;
                for &(access, is_certain) in &inner.accesses {
                    add(access.shifted(offset), is_certain && always_runs)?;
                }
            }
        }
        Ok(Summary {
            accesses,
            handovers: trace.handovers,
            reach,
            align,
            is_used_in_loop,
        })
    }
}

impl Access {
    pub fn shifted(self, offset: i128) -> Self {
        let starts = self.starts.plus(Progression::single(offset));
        Self { starts, ..self }
    }
}
