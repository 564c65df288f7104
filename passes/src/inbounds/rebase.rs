//! Gives flat accesses GEPs of their own, from the lowest nearby address that is also accessed.
//!
//! That serves a shared base that is never accessed, negative offsets, which no flat instruction
//! can hold, and a GEP with other uses that the proof does not cover.

use foldhash::{HashMap, HashSet};

use super::PASS;
use super::evidence::{Access, Address, Evidence, inbounds_step};
use crate::llvm::{Builder, Function, Remark, Severity, Value};
use crate::target::{self, FLAT};

/// How many of the nearest lower bases an access tries.
const BASES_TRIED: usize = 8;

/// Returns whether it changed anything. If not, it remarks on each offset that stays unfolded.
pub fn run(function: &Function, evidence: &Evidence, late: bool) -> bool {
    let max_offset = target::max_flat_offset(function);
    // llc divides a large inbounds offset between a new base and the instruction by itself.
    let is_divided = |pointer, address: &Address| {
        (1..address.offset).contains(&max_offset)
            && inbounds_step(function, pointer) == Some(address.offset)
    };
    let accesses = (evidence.accesses.iter())
        .filter(|access| access.pointer().ty().address_space() == Some(FLAT))
        .map(|access| (access, evidence.address(access.pointer())))
        // GEPs of a constant fold to constants, which can hold no proof.
        .filter(|(_, address)| !address.root.is_constant())
        .filter(|(access, address)| !is_divided(access.pointer(), address))
        .collect();
    let flat = FlatAccesses {
        function,
        evidence,
        accesses,
        max_offset,
        late,
    };
    let moves = flat.plan();
    if !moves.is_empty() {
        flat.apply(&moves);
    } else if function.wants_remarks(PASS) {
        flat.remark_unfolded();
    }
    !moves.is_empty()
}

struct FlatAccesses<'a> {
    function: &'a Function,
    evidence: &'a Evidence<'a>,
    /// In program order.
    accesses: Vec<(&'a Access, Address)>,
    max_offset: i64,
    late: bool,
}

impl FlatAccesses<'_> {
    fn fits(&self, offset: i64) -> bool {
        (1..=self.max_offset).contains(&offset)
    }

    /// The base from which the access's offset folds as it stands.
    fn folded_base(&self, access: &Access) -> Option<Address> {
        let pointer = access.pointer();
        inbounds_step(self.function, pointer).filter(|&bytes| self.fits(bytes))?;
        let base = pointer.operand(0);
        let address = self.evidence.address(base);
        // Instruction selection adds up constant GEPs, and keeps only the flags that all of them have.
        let loses_flag = self.late
            && address.offset != 0
            && base.block() == pointer.block()
            && self.fits(self.evidence.address(pointer).offset)
            && inbounds_step(self.function, base).is_none();
        (!loses_flag).then_some(address)
    }

    /// The new base for each access that gains from one.
    fn plan(&self) -> HashMap<Value, Address> {
        let mut ascending = self.accesses.clone();
        ascending.sort_by_key(|(_, address)| address.offset);
        // For each root, the offsets that need a register of their own anyway.
        let mut bases: HashMap<Value, Vec<i64>> = HashMap::default();
        let mut moves = HashMap::default();
        for (access, address) in ascending {
            let bases = bases.entry(address.root).or_default();
            let is_inside = |address| self.evidence.is_inside(address, access.instruction);
            let nearest = &bases[bases.len().saturating_sub(BASES_TRIED)..];
            let usable = (nearest.iter().copied().chain([0]))
                .map(|offset| Address { offset, ..address })
                .find(|&base| {
                    self.fits(address.offset - base.offset) && is_inside(base) && is_inside(address)
                });
            match (usable, self.folded_base(access)) {
                (Some(base), present)
                    if present.is_none_or(|present| base.offset < present.offset.min(0)) =>
                {
                    moves.insert(access.instruction, base);
                }
                (None, None) if bases.last() != Some(&address.offset) => bases.push(address.offset),
                _ => {}
            }
        }
        moves
    }

    fn apply(&self, moves: &HashMap<Value, Address>) {
        let function = self.function;
        // Each block computes its own base, because instruction selection sees one block at a time.
        // That also keeps the base's register from living longer.
        let mut pointers: HashMap<_, _> = moves
            .iter()
            .map(|(access, &base)| ((access.block(), base), None))
            .collect();
        let mut replaced = Vec::new();
        for &(access, address) in &self.accesses {
            let at = access.instruction;
            let base = moves.get(&at).copied().unwrap_or(address);
            let Some(pointer) = pointers.get_mut(&(at.block(), base)) else {
                continue;
            };
            let build = Builder::before(function, at);
            let bytes = |offset| function.integer(64).constant(offset);
            let pointer = *pointer.get_or_insert_with(|| match self.late && base.offset != 0 {
                // As an integer sum, which instruction selection does not merge with the offsets.
                true => {
                    let root = build.reinterpret(base.root, function.integer(64));
                    build.reinterpret(build.add(root, bytes(base.offset)), base.root.ty())
                }
                false => build.offset(base.root, bytes(base.offset), false),
            });
            // The marker keeps the old pointer alive until every access has let go of it.
            replaced.push(build.marker(access.pointer()));
            let offset = address.offset - base.offset;
            at.set_operand(access.operand, build.offset(pointer, bytes(offset), true));
            if offset != 0 && function.wants_remarks(PASS) {
                (Remark::new(Severity::Passed, PASS, "Rebased")
                    .text("gave a flat access the inbounds offset "))
                .field("Offset", offset)
                .text(": it and its new base are both accessed")
                .emit(function, at);
            }
        }
        function.erase_with_operands(&replaced);
    }

    fn remark_unfolded(&self) {
        let base = |(access, _): &(&Access, _)| self.folded_base(access);
        let bases: HashSet<_> = self.accesses.iter().filter_map(base).collect();
        for (access, address) in &self.accesses {
            if address.offset == 0 || bases.contains(address) || self.folded_base(access).is_some()
            {
                continue;
            }
            let missing = match address.offset {
                _ if self.max_offset == 0 => "this target's flat instructions have no offset field",
                _ if access.is_volatile => {
                    "a volatile access does not prove that its address is in an object"
                }
                ..0 => "it is negative, and no lower address nearby is certain to be accessed",
                offset if !self.fits(offset) => {
                    "it is too large, and no nearer address is certain to be accessed"
                }
                _ => "neither its base nor a lower address is certain to be accessed",
            };
            (Remark::new(Severity::Missed, PASS, "Unfolded").text("flat offset "))
                .field("Offset", address.offset)
                .text(" is not folded: ")
                .field("Reason", missing)
                .emit(self.function, access.instruction);
        }
    }
}
