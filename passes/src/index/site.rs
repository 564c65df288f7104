//! A run-time index into a vector, and the lanes that it can name.

use std::cell::LazyCell;

use super::choice::Choice;
use crate::fusion;
use crate::llvm::{Function, Op, Value};

pub struct Site {
    /// The `extractelement` or `insertelement`.
    pub instruction: Value,
    pub vector: Value,
    pub index: Value,
    /// What an `insertelement` writes.
    pub element: Option<Value>,
    /// In ascending order.
    pub lanes: Vec<u32>,
    /// Present if the index is itself chosen among constants.
    pub choice: Option<Choice>,
}

impl Site {
    pub fn all(function: &Function) -> Vec<Self> {
        let at = |instruction| Self::at(function, instruction);
        (function.instructions().filter(|it| it.is_lane_access()))
            .filter_map(at)
            .collect()
    }

    /// Those that may be rewritten. Other code for the rest could change which products llc fuses.
    pub fn free_to_change(function: &Function, is_wanted: impl Fn(&Site) -> bool) -> Vec<Self> {
        let mut sites = Site::all(function);
        sites.retain(is_wanted);
        let delicate = LazyCell::new(|| fusion::delicate(function));
        let sources = LazyCell::new(|| fusion::sources_of_links(function));
        sites.retain(|site| {
            let mut data = site.element.iter().chain([&site.vector]);
            // The lanes that a write cannot name would be seen to keep their values.
            let shows_lanes = site.is_write() && site.lanes.len() < site.length() as usize;
            !(shows_lanes && sources.contains(&site.instruction)
                || data.any(|value| value.is_instruction() && delicate.contains(value))
                || fusion::starts_a_link(site.instruction))
        });
        sites
    }

    fn at(function: &Function, instruction: Value) -> Option<Self> {
        let (vector, index, element) = match instruction.op() {
            Op::Extract(vector, index) => (vector, index, None),
            Op::Insert(vector, element, index) => (vector, index, Some(element)),
            _ => return None,
        };
        if index.is_constant() {
            return None;
        }
        let length = vector.ty().lanes()?;
        function.allocation_size(vector.ty().scalar())?;
        let choice = Choice::of(index);
        let facts = function.facts(index, instruction);
        let bits = index.ty().integer_bits()?;
        let can_name = |&lane: &u32| {
            let lane = u64::from(lane);
            // The facts read the index as signed, and a lane number is unsigned.
            let unused = 64u32.saturating_sub(bits);
            let signed = (lane << unused) as i64 >> unused;
            (lane << unused >> unused) == lane
                && choice.as_ref().is_none_or(|choice| choice.can_be(lane))
                && facts.is_none_or(|facts| {
                    (facts.min..=facts.max).contains(&signed)
                        && lane & facts.zeros == 0
                        && lane & facts.ones == facts.ones
                })
        };
        let lanes = (0..length).filter(can_name).collect();
        Some(Self {
            instruction,
            vector,
            index,
            element,
            lanes,
            choice,
        })
    }

    pub fn is_write(&self) -> bool {
        self.element.is_some()
    }

    pub fn index_position(&self) -> u32 {
        if self.is_write() { 2 } else { 1 }
    }

    pub fn length(&self) -> u32 {
        self.vector.ty().lanes().expect("a site has a fixed vector")
    }
}
