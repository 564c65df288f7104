//! `wavefit-report`: a note for each run-time offset, and a warning for each array left in memory.

use std::ffi::CStr;

use foldhash::HashSet;

use crate::gate::Gate;
use crate::index::Site;
use crate::llvm::{Function, Op, Remark, Severity, Value};
use crate::promote::{self, AliasSet, Candidate, Object, RuntimeOffset};

const PASS: &CStr = c"wavefit-report";
/// How many values to visit in search of the variable that a vector holds.
const NAME_SEARCH: usize = 64;

/// Notes the run-time indices into vectors: the program's own, and arrays that LLVM promoted.
pub fn vector_offsets(function: &Function) {
    if !function.wants_remarks(PASS) {
        return;
    }
    for site in Site::all(function) {
        let bytes = function.store_size(site.vector.ty());
        let name =
            variable_in(site.vector, bytes).or_else(|| site.instruction.variable_in_scope(bytes));
        let describe = |remark: Remark| remark.variable(name.as_deref(), "a vector", Some(bytes));
        let (user, operand) = (site.instruction, site.index_position());
        note_offset(function, user, operand, describe, true);
    }
}

pub fn promoted_offsets(function: &Function, offsets: &[RuntimeOffset]) {
    for RuntimeOffset { object, marker } in offsets.iter().filter(|_| function.wants_remarks(PASS))
    {
        note_offset(function, *marker, 0, |remark| object.describe(remark), true);
    }
}

/// Reports the allocas that are left. One that promotion would take, or that llc will turn into a
/// vector, is not held against the function.
pub fn memory(function: &Function, gate: Gate, deny: bool) {
    let candidates = promote::survey(function, gate);
    let vectorised = vectorised_by_llc(function, gate, &candidates);
    for Candidate { set, plan } in candidates {
        let is_vectorised = |object: &Object| vectorised.contains(&object.alloca);
        let in_registers = plan.is_ok() || set.objects.iter().all(is_vectorised);
        if function.wants_remarks(PASS) {
            for (user, operand) in runtime_accesses(&set) {
                let describe = |remark| set.objects[0].describe(remark);
                note_offset(function, user, operand, describe, in_registers);
            }
        }
        let Err(declined) = plan else { continue };
        let owner = function.value().demangled_name();
        for object in set.objects.iter().filter(|object| !is_vectorised(object)) {
            let (severity, name) = match (object.is_array, deny) {
                (false, _) => (Severity::Missed, "ScalarInMemory"),
                (true, false) => (Severity::Warning, "InMemory"),
                (true, true) => (Severity::Error, "InMemory"),
            };
            (object.describe(Remark::new(severity, PASS, name)))
                .text(format!(" in '{owner}' stays in memory: "))
                .field("Reason", &declined.reason)
                .emit(function, declined.at);
        }
    }
}

/// The declined allocas that llc's own promotion will put in registers after all.
fn vectorised_by_llc(function: &Function, gate: Gate, candidates: &[Candidate]) -> HashSet<Value> {
    // llc's pass is known to crash on some valid IR, so it sees only what it might take.
    let is_open = |candidate: &&Candidate| {
        (candidate.plan.as_ref()).is_err_and(|declined| !declined.reason.also_stops_llc())
    };
    let objects = (candidates.iter().filter(is_open)).flat_map(|it| &it.set.objects);
    let allocas = Vec::from_iter(objects.map(|object| object.alloca));
    if allocas.is_empty() || gate.is_lowered() {
        return HashSet::default();
    }
    HashSet::from_iter(function.vectorised_by_llc(&allocas))
}

fn note_offset(
    function: &Function,
    user: Value,
    operand: u32,
    describe: impl Fn(Remark) -> Remark,
    in_registers: bool,
) {
    let is_divergent = function.is_divergent_operand(user, operand);
    let index = if is_divergent { "divergent" } else { "uniform" };
    let owner = function.value().demangled_name();
    let (severity, outcome) = if in_registers {
        (Severity::Analysis, "registers")
    } else {
        (Severity::Missed, "memory")
    };
    let remark = Remark::new(severity, PASS, "RuntimeIndex").field("Index", index);
    describe(remark.text(" run-time index into "))
        .text(format!(" in '{owner}' is served from "))
        .field("Outcome", outcome)
        .emit(function, user);
}

/// The accesses whose pointer is more than an alloca plus constants, with that operand's position.
pub fn runtime_accesses(set: &AliasSet) -> Vec<(Value, u32)> {
    let mut varying = HashSet::default();
    for &pointer in &set.pointers {
        let varies = match pointer.op() {
            Op::Alloca { .. } => false,
            Op::Phi | Op::Select(..) => true,
            _ => {
                varying.contains(&pointer.operand(0))
                    || !pointer.operands().skip(1).all(Value::is_constant)
            }
        };
        varying.extend(varies.then_some(pointer));
    }
    let operands = set.users.iter().flat_map(|&user| {
        let positions = match user.op() {
            Op::Load(..) | Op::Fill(..) | Op::AtomicUpdate { .. } => 0..1,
            Op::Store { .. } => 1..2,
            Op::Copy(..) => 0..2,
            _ => 0..0,
        };
        positions.map(move |position| (user, position))
    });
    operands
        .filter(|&(user, position)| varying.contains(&user.operand(position)))
        .collect()
}

/// LLVM's promotion leaves an array's debug records on the values that were stored to it.
fn variable_in(vector: Value, bytes: i64) -> Option<String> {
    let mut visited = vec![vector];
    for position in 0..NAME_SEARCH {
        let value = *visited.get(position)?;
        if let Some(variable) = value.source_variable()
            && variable.bytes == bytes as u64
        {
            return Some(variable.name);
        }
        if let Op::Insert(..) | Op::Shuffle | Op::Phi | Op::Select(..) = value.op() {
            let is_new = |part: &Value| part.is_instruction() && !visited.contains(part);
            visited.extend(Vec::from_iter(value.operands().filter(is_new)));
        }
    }
    None
}
