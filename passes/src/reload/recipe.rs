//! The values that can be had again from memory: loads, and what only converts or scales them.

use std::cell::LazyCell;

use foldhash::{HashMap, HashSet};

use crate::fusion::{self, Placement};
use crate::llvm::{Function, MemoryPlace, Op, Value};
use crate::order::Order;
use crate::pressure::{Uniformity, registers};
use crate::target::{CONSTANT, FLAT, GLOBAL, LDS};

/// Enough for eight loads that are converted, put in a vector and scaled.
const MAX_STEPS: usize = 25;

#[derive(Default)]
pub struct Recipes {
    /// The instructions to copy, operands first. The last is the value.
    steps: HashMap<Value, Vec<Value>>,
    places: HashMap<Value, MemoryPlace>,
    loaded_registers: i64,
}

impl Recipes {
    pub fn of(function: &Function, order: &Order) -> Recipes {
        let size = |value| registers(function, value, Uniformity::Ignored);
        let loads = order.instructions.iter().filter(|&&it| is_plain_load(it));
        let mut places = HashMap::from_iter(loads.map(|&load| (load, function.place_of(load))));

        // Other waves may write what this one updates atomically. A compare-and-swap would then
        // compare with one load's value, and store what it made of another's.
        let updated = HashSet::from_iter(
            order
                .instructions
                .iter()
                .filter_map(|&it| space_updated_by(it)),
        );
        places.retain(|_, place| {
            let spaces = [place.base.ty().address_space(), Some(FLAT)];
            let is_contended = spaces.iter().flatten().any(|space| updated.contains(space));
            i32::try_from(place.offset).is_ok() && (place.is_never_written || !is_contended)
        });

        // The base is held in place of the values, so it has to stand for well more than it takes.
        let mut served = HashMap::default();
        for (&load, place) in &places {
            *served.entry(place.base).or_insert(0) += size(load);
        }
        places.retain(|_, place| served[&place.base] > 2 * size(place.base));

        let placement = LazyCell::new(|| Placement::of(function));
        let mut recipes = Recipes {
            loaded_registers: places.keys().map(|&load| size(load)).sum(),
            places,
            steps: HashMap::default(),
        };
        for &value in order
            .instructions
            .iter()
            .filter(|_| !recipes.places.is_empty())
        {
            if let Some(steps) = recipes.find_steps(function, &placement, value) {
                recipes.steps.insert(value, steps);
            }
        }
        recipes
    }

    fn find_steps(
        &self,
        function: &Function,
        placement: &LazyCell<Placement, impl FnOnce() -> Placement>,
        value: Value,
    ) -> Option<Vec<Value>> {
        if self.places.contains_key(&value) {
            return Some(vec![value]);
        }
        if !value.operands().any(|operand| self.has(operand)) {
            return None;
        }
        let is_product = value.is_product() && rounds_alike_if_copied(value, placement);
        if !is_product && !value.only_converts() {
            return None;
        }
        // A weight that is the same in every lane waits in an SGPR.
        let is_held_anyway = |operand: Value| {
            operand.is_constant()
                || is_product
                    && registers(function, operand, Uniformity::Analysed) == 0
                    && !function.is_divergent(operand)
        };
        let mut steps = Vec::new();
        for operand in value.operands().filter(|&operand| !is_held_anyway(operand)) {
            for step in self.steps.get(&operand)? {
                steps.extend((!steps.contains(step)).then_some(*step));
            }
        }
        steps.push(value);
        (2..=MAX_STEPS).contains(&steps.len()).then_some(steps)
    }

    /// What all the loads would take, were they held at once.
    pub fn registers(&self) -> i64 {
        self.loaded_registers
    }

    /// The loads that are not scalar loads.
    pub fn in_vgprs(&self, function: &Function) -> HashMap<Value, MemoryPlace> {
        let mut places = self.places.clone();
        places.retain(|&load, _| registers(function, load, Uniformity::Analysed) > 0);
        places
    }

    pub fn has(&self, value: Value) -> bool {
        self.steps.contains_key(&value)
    }

    pub fn steps(&self, value: Value) -> Vec<Value> {
        self.steps[&value].clone()
    }

    /// Absent for a step that is no load.
    pub fn place(&self, step: Value) -> Option<MemoryPlace> {
        self.places.get(&step).copied()
    }
}

/// A flat pointer may lead to the lane's own stack, so its loads are left alone.
fn is_plain_load(value: Value) -> bool {
    value.is_load()
        && matches!(value.operand(0).ty().address_space(), Some(GLOBAL | LDS | CONSTANT))
        && !value.is_volatile()
        && !value.is_atomic()
        // The cache may drop the data after these.
        && !["amdgpu.last.use", "nontemporal"].iter().any(|kind| value.has_metadata(kind))
}

fn space_updated_by(instruction: Value) -> Option<u32> {
    match instruction.op() {
        Op::AtomicUpdate { pointer, .. } => pointer.ty().address_space(),
        _ => None,
    }
}

/// Whether its register is read in lanes that may be switched off, as by `readlane` or a matrix instruction.
pub fn is_read_across_lanes(value: Value) -> bool {
    let (mut pending, mut seen) = (vec![value], HashSet::default());
    while let Some(next) = pending.pop() {
        for user in next.users().filter(|&user| seen.insert(user)) {
            if user
                .assembly()
                .map_or_else(|| user.effects().is_convergent, |text| !text.is_empty())
            {
                return true;
            }
            let may_cost_nothing =
                user.only_converts() || matches!(user.op(), Op::Freeze | Op::Phi | Op::Insert(..));
            pending.extend(may_cost_nothing.then_some(user));
        }
    }
    false
}

/// A copy of a product is fused with its sum wherever that allows it, so the original must be too.
fn rounds_alike_if_copied(product: Value, placement: &Placement) -> bool {
    let is_alike =
        |user: Value| user.is_sum() && (placement.fuses(product, user) || !user.allows_fusing());
    !fusion::has_rival(product) && product.users().all(is_alike)
}
