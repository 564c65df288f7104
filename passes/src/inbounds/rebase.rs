//! Gives flat accesses GEPs of their own, from the lowest nearby address that is also accessed.
//!
//! That serves a shared base that is never accessed, negative offsets, which no flat instruction
//! can hold, and a GEP with other uses that the proof does not cover.

use std::collections::{HashMap, HashSet};

use super::PASS;
use super::evidence::{Access, Address, Evidence, inbounds_step};
use crate::llvm::{Builder, Function, Remark, Severity, Value};
use crate::target::{self, FLAT};

/// How many of the nearest lower bases an access tries.
const BASES_TRIED: usize = 8;

/// Returns whether it changed anything. If not, it remarks on each offset that stays unfolded.
pub fn run(function: &Function, evidence: &Evidence) -> bool {
    let max_offset = target::max_flat_offset(function);
    let flat: Vec<_> = (evidence.accesses.iter())
        .filter(|access| access.pointer().ty().address_space() == Some(FLAT))
        .map(|access| (access, evidence.address(access.pointer())))
        // GEPs of a constant fold to constants, which can hold no proof.
        .filter(|(_, address)| !address.root.is_constant())
        .collect();
    let folds = |access: &Access| {
        inbounds_step(function, access.pointer())
            .is_some_and(|bytes| (1..=max_offset).contains(&bytes))
    };

    let mut ascending = flat.clone();
    ascending.sort_by_key(|(_, address)| address.offset);
    // For each root, the offsets that need a register of their own anyway.
    let mut bases: HashMap<Value, Vec<i64>> = HashMap::new();
    let mut moves: HashMap<Value, Address> = HashMap::new();
    let mut serving: HashSet<Address> = HashSet::new();
    for (access, address) in ascending {
        let bases = bases.entry(address.root).or_default();
        let at = access.instruction;
        let nearest = &bases[bases.len().saturating_sub(BASES_TRIED)..];
        let mut usable = (nearest.iter().copied().chain([0]))
            .filter(|&offset| (1..=max_offset).contains(&(address.offset - offset)))
            .map(|offset| Address { offset, ..address })
            .filter(|&base| evidence.is_inside(base, at) && evidence.is_inside(address, at));
        let present = folds(access).then(|| evidence.address(access.pointer().operand(0)));
        match (usable.next(), present) {
            (Some(base), _)
                if present.is_none_or(|present| base.offset < present.offset.min(0)) =>
            {
                moves.insert(at, base);
                serving.insert(base);
            }
            (_, Some(present)) => _ = serving.insert(present),
            _ if bases.last() != Some(&address.offset) => bases.push(address.offset),
            _ => {}
        }
    }

    if moves.is_empty() && function.wants_remarks(PASS) {
        for &(access, address) in &flat {
            if address.offset != 0 && !folds(access) && !serving.contains(&address) {
                remark_unfolded(function, access, address.offset, max_offset);
            }
        }
    }
    // One base a block: instruction selection sees no further, and no register lives longer.
    let mut pointers = HashMap::new();
    let mut replaced = Vec::new();
    for &(access, address) in &flat {
        let Some(&base) = moves.get(&access.instruction) else {
            continue;
        };
        let build = Builder::before(function, access.instruction);
        let bytes = |offset| function.integer(64).constant(offset);
        let pointer = *pointers
            .entry((access.instruction.block(), base))
            .or_insert_with(|| build.offset(base.root, bytes(base.offset), false));
        replaced.push(build.marker(access.pointer()));
        let offset = address.offset - base.offset;
        access
            .instruction
            .set_operand(access.operand, build.offset(pointer, bytes(offset), true));
        if function.wants_remarks(PASS) {
            (Remark::new(Severity::Passed, PASS, "Rebased")
                .text("gave a flat access the inbounds offset "))
            .field("Offset", offset)
            .text(": it and its new base are both accessed")
            .emit(function, access.instruction);
        }
    }
    // Each marker kept its old pointer from being erased twice.
    replaced.into_iter().for_each(Value::erase_if_dead);
    !moves.is_empty()
}

fn remark_unfolded(function: &Function, access: &Access, offset: i64, max_offset: i64) {
    let missing = match offset {
        _ if max_offset == 0 => "this target's flat instructions have no offset field".into(),
        _ if access.is_volatile => {
            "a volatile access does not prove that its address is in an object".into()
        }
        ..0 => "it is negative, and no lower address nearby is certain to be accessed".into(),
        _ if offset > max_offset => {
            format!("it is over {max_offset}, and no address nearer is certain to be accessed")
        }
        _ => "neither its base nor a lower address is certain to be accessed".to_owned(),
    };
    (Remark::new(Severity::Missed, PASS, "Unfolded").text("flat offset "))
        .field("Offset", offset)
        .text(" is not folded: ")
        .field("Reason", missing)
        .emit(function, access.instruction);
}
