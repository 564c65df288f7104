//! The size gate: how many elements a run-time index may reach in registers.
//!
//! The default gate limits only wavefit; LLVM's own promotion is no bolder, and may still use LDS.
//! A gate that the user lowered also binds LLVM, so that what it refuses lands in scratch.

use std::ops::Range;

use amdgpu::DEFAULT_MAX_ELEMENTS;
use amdgpu::setting::MAX_ELEMENTS;
use foldhash::HashMap;

use crate::index::Site;
use crate::llvm::{Builder, Function, Shape, Type, Value};

const REGISTER_BYTES: i64 = 4;

#[derive(Clone, Copy)]
pub struct Gate {
    pub max_elements: i64,
}

impl Gate {
    /// The gate that this run was given, or else the one that the function carries.
    pub fn of(function: &Function, chosen: Option<u32>) -> Self {
        let max_elements = chosen.or_else(|| function.attribute(MAX_ELEMENTS)?.parse().ok());
        Self {
            max_elements: max_elements.unwrap_or(DEFAULT_MAX_ELEMENTS).into(),
        }
    }

    /// Carries a chosen gate to later runs of the passes, such as the one in the linker.
    pub fn record(self, function: &Function) -> bool {
        self.max_elements != Self::of(function, None).max_elements
            && function.set_attribute(MAX_ELEMENTS, &self.max_elements.to_string())
    }

    pub fn is_lowered(self) -> bool {
        self.max_elements < DEFAULT_MAX_ELEMENTS.into()
    }

    pub fn is_raised(self) -> bool {
        self.max_elements > DEFAULT_MAX_ELEMENTS.into()
    }

    /// Limits the promotion that LLVM runs early in `-O2`.
    pub fn bind_early(self, function: &Function) -> bool {
        let limit = self.max_elements.to_string();
        self.is_lowered()
            && function.set_attribute("amdgpu-promote-alloca-to-vector-max-regs", &limit)
    }

    /// Keeps llc from moving what is left in memory to vectors or LDS.
    pub fn bind_late(self, function: &Function) -> bool {
        const NO_PROMOTION: &str = "-promote-alloca";
        if !self.is_lowered() || !function.instructions().any(Value::is_alloca) {
            return false;
        }
        let features = function.attribute("target-features").unwrap_or_default();
        let mut features: Vec<_> = features.split_terminator(',').collect();
        features.retain(|&feature| feature != NO_PROMOTION);
        features.push(NO_PROMOTION);
        self.bind_early(function) | function.set_attribute("target-features", &features.join(","))
    }

    /// Sends back to memory the vectors over a lowered gate that LLVM made before wavefit ran.
    pub fn demote_vectors(self, function: &Function) -> bool {
        if !self.is_lowered() {
            return false;
        }
        let mut refused = Site::all(function);
        refused.retain(|site| {
            let (ty, bits) = (site.vector.ty(), function.bits(site.vector.ty().scalar()));
            let (Some(&first), Some(&last)) = (site.lanes.first(), site.lanes.last()) else {
                return false;
            };
            let span = i64::from(first) * bits / 8..i64::from(last + 1) * bits / 8;
            let is_addressable = function.allocation_size(ty.scalar()).map(|n| n * 8) == Some(bits);
            is_addressable && first != last && elements(function, ty, span) > self.max_elements
        });
        let mut slots = HashMap::default();
        for site in &refused {
            // Not `site.vector`, which an earlier iteration may have replaced.
            let (ty, access) = (site.instruction.operand(0).ty(), site.instruction);
            let slot = *slots
                .entry(ty)
                .or_insert_with(|| Builder::before(function, function.entry().first()).alloca(ty));
            let build = Builder::before(function, access);
            let size = function.store_size(ty.scalar());
            let align = 1 << size.trailing_zeros();
            // A lane out of range gives poison, which must not become a stray access.
            let last = build.i32(i64::from(ty.lanes().expect("a vector")) - 1);
            let index = access.operand(site.index_position());
            let lane = build.unsigned_min(build.freeze(build.resize(index, function.i32())), last);
            let address = build.offset(slot, build.multiply(lane, build.i32(size)), true);
            build.store(access.operand(0), slot, align);
            let result = if site.is_write() {
                build.store(access.operand(1), address, align);
                build.load(ty, slot, align)
            } else {
                build.load(ty.scalar(), address, align)
            };
            access.replace_with(result);
        }
        function.erase(&Vec::from_iter(refused.iter().map(|site| site.instruction)));
        !refused.is_empty()
    }
}

/// The elements in `span` of an array of `ty`. Scalars narrower than a register count by the register.
pub fn elements(function: &Function, ty: Type, span: Range<i64>) -> i64 {
    (weight(function, ty, span) + REGISTER_BYTES - 1) / REGISTER_BYTES
}

/// The bytes of narrow scalars, plus a register's worth for each wider one.
fn weight(function: &Function, ty: Type, span: Range<i64>) -> i64 {
    let size = function.allocation_size(ty).unwrap_or(0);
    if size == 0 || span.is_empty() {
        return 0;
    }
    let (first, last) = (span.start / size, (span.end - 1) / size);
    if first != last {
        let (head, tail) = (span.start % size, span.end % size);
        let whole = span.end / size - (span.start + size - 1) / size;
        return whole * weight(function, ty, 0..size)
            + weight(function, ty, head..if head == 0 { 0 } else { size })
            + weight(function, ty, 0..tail);
    }
    let span = span.start - first * size..span.end - first * size;
    let part =
        |start: i64, length: i64| (span.start - start).max(0)..(span.end - start).min(length);
    match ty.shape() {
        Shape::Array { element, .. } => weight(function, element, span),
        Shape::Vector { element, .. } => {
            weight(function, element, part(0, function.store_size(ty)))
        }
        Shape::Struct(fields) => (fields.into_iter().enumerate())
            .map(|(position, field)| {
                let size = function.allocation_size(field).unwrap_or(0);
                let start = function.field_offset(ty, position);
                weight(function, field, part(start, size))
            })
            .sum(),
        _ if size <= REGISTER_BYTES => size,
        // An element is at most a register pair.
        _ => (size + 7) / 8 * REGISTER_BYTES,
    }
}
