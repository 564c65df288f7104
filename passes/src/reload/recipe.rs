//! The values that can be had again from memory: loads, and what only converts or scales them.

use std::cell::LazyCell;

use foldhash::HashMap;

use super::races::Races;
use crate::fusion::{self, Placement};
use crate::llvm::{Function, MemoryPlace, Value};
use crate::order::Order;
use crate::pressure::{Uniformity, registers};
use crate::target::{CONSTANT, GLOBAL, LDS};

/// Enough for eight loads that are converted, put in a vector and scaled.
const MAX_STEPS: usize = 25;

/// What is true of a load's copy too. Others, such as `amdgpu.last.use`, let the cache drop the data.
#[rustfmt::skip]
const HARMLESS_METADATA: [&str; 14] = [
    "tbaa", "tbaa.struct", "alias.scope", "noalias", "range", "noundef", "nonnull", "align", "nofpclass",
    "dereferenceable", "invariant.load", "amdgpu.noclobber", "llvm.access.group", "annotation",
];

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

        places.retain(|_, place| i32::try_from(place.offset).is_ok());
        places.retain(|&load, _| !fusion::feeds_a_split_link(load));
        let races = LazyCell::new(|| Races::of(function, order));
        places.retain(|&load, place| place.is_never_written || races.are_harmless_to(load));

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
        && matches!(
            value.operand(0).ty().address_space(),
            Some(GLOBAL | LDS | CONSTANT)
        )
        && !value.is_volatile()
        && !value.is_atomic()
        && value.has_only_metadata(&HARMLESS_METADATA)
}

/// A copy of a product is fused with the sum that it serves, so the original must be too.
fn rounds_alike_if_copied(product: Value, placement: &Placement) -> bool {
    let is_alike = |sum: Value| {
        placement.joins(product, sum)
            && !fusion::counts_uses(product, sum)
            && !fusion::is_merged_by_chance(sum)
    };
    fusion::consumers(product).into_iter().all(is_alike)
        && !fusion::is_merged_by_chance(product)
        && !placement.is_regrouped(product)
}
