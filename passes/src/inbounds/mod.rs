//! `wavefit-inbounds`: marks GEPs that are provably inbounds, so that flat accesses fold offsets.
//!
//! ```text
//! %x = load i32, ptr %p                       %x = load i32, ptr %p
//! %q = getelementptr i8, ptr %p, i64 120  =>  %q = getelementptr inbounds i8, ptr %p, i64 120
//! %y = load i32, ptr %q                       %y = load i32, ptr %q     ; flat_load ... offset:120
//! ```
//!
//! A flat instruction picks its aperture from the base register alone, so a wrong flag is a fault
//! on the GPU. There are two proofs: the offset is bounded inside an object of known size
//! ([`bounded`]), or the base and the result are both accessed ([`evidence`]). An accessed result
//! alone proves nothing: the base may lie before the object, in another aperture.

mod bounded;
mod evidence;
mod rebase;

use std::ffi::CStr;

use crate::llvm::{Function, GepStep, Op, Remark, Severity, Value};
use crate::planted;
use crate::progression::Progression;
use crate::target::{FLAT, is_non_integral};
use evidence::Evidence;

const PASS: &CStr = c"wavefit-inbounds";

/// `late` is the run inside the code generator, where only flat accesses still gain.
pub fn run(function: &Function, late: bool) -> bool {
    // Buffers check their bounds, so an access says nothing there.
    let is_wanted = |pointer: Value| {
        let space = pointer.ty().address_space();
        space.is_some_and(|space| space == FLAT || !(late || is_non_integral(space)))
    };
    let is_unmarked = |gep: Value| {
        gep.is_gep() && matches!(gep.op(), Op::Gep { inbounds, .. } if !inbounds) && is_wanted(gep)
    };
    let geps = Vec::from_iter(function.instructions().filter(|gep| gep.is_gep()));
    let unmarked = Vec::from_iter(geps.iter().copied().filter(|&gep| is_unmarked(gep)));
    if unmarked.is_empty()
        && geps
            .iter()
            .all(|gep| gep.ty().address_space() != Some(FLAT))
    {
        return false;
    }

    let bounded = bounded::inside_known_objects(function, &unmarked);
    let why = "its offset is bounded inside an object of known size";
    mark(function, &bounded, "KnownObject", why);
    let mut changed = !bounded.is_empty();
    // Each new flag may prove further GEPs inbounds.
    loop {
        let evidence = Evidence::collect(function);
        let proven: Vec<_> = (function.instructions())
            .filter(|&gep| is_unmarked(gep) && both_ends_accessed(function, &evidence, gep))
            .collect();
        let why = "its base and its result are both accessed";
        mark(function, &proven, "BothAccessed", why);
        if proven.is_empty() && !rebase::run(function, &evidence, late) {
            return changed;
        }
        function.forget_analyses();
        changed = true;
    }
}

fn mark(function: &Function, geps: &[Value], proof: &str, why: &str) {
    for &gep in geps {
        gep.mark_inbounds();
        if function.wants_remarks(PASS) {
            let remark = Remark::new(Severity::Passed, PASS, proof)
                .text("marked a GEP inbounds: ".to_owned() + why);
            remark.emit(function, gep);
        }
    }
}

/// Whether the flag could make `gep` poison only in runs that are undefined already.
fn both_ends_accessed(function: &Function, evidence: &Evidence, gep: Value) -> bool {
    let (base, result) = (evidence.address(gep.operand(0)), evidence.address(gep));
    let holds = |at| {
        evidence.is_inside(result, at)
            && (evidence.is_inside(base, at) || planted::bug("inbounds-on-result"))
    };
    let is_covered = |user: Value| match user.op() {
        Op::Phi => (user.incoming().into_iter())
            .all(|(value, from)| value != gep || holds(from.terminator())),
        _ => holds(user),
    };
    gep.users().next().is_some() && gep.users().all(is_covered) && goes_straight(function, gep)
}

/// Whether no partial sum wraps or leaves the range between the base and the result.
fn goes_straight(function: &Function, gep: Value) -> bool {
    step_offsets(function, gep).is_some_and(|mut steps| {
        steps.retain(|&step| step != Progression::single(0));
        let one_way =
            steps.iter().all(|step| step.first >= 0) || steps.iter().all(|step| step.last <= 0);
        let total = steps
            .iter()
            .fold(Progression::single(0), |sum, &step| sum.plus(step));
        (one_way || steps.len() == 1) && fits_index(function, gep, total)
    })
}

/// The bytes that each index of a GEP can add. Absent if one can overflow.
fn step_offsets(function: &Function, gep: Value) -> Option<Vec<Progression>> {
    let fitting = |values| fits_index(function, gep, values).then_some(values);
    // Even an index that a zero stride cancels must survive truncation.
    for index in gep.operands().skip(1).filter_map(Value::as_signed) {
        fitting(Progression::single(index.into()))?;
    }
    (function.gep_steps(gep)?.into_iter())
        .map(|step| match step {
            GepStep::Constant(bytes) => fitting(Progression::single(bytes)),
            GepStep::Scaled { index, stride } => {
                let indices = fitting(Progression::of(Some(function.facts(index, gep)?)))?;
                fitting(indices.times(stride.into()))
            }
        })
        .collect()
}

fn fits_index(function: &Function, pointer: Value, values: Progression) -> bool {
    let limit = 1 << (function.index_bits(pointer.ty()).min(64) - 1);
    values.lies_within(-limit, limit - 1)
}
