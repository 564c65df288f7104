//! What an instruction does to registers.
//!
//! `roles.txt` is generated from LLVM's tables. Each line has roles, then the mnemonics that have
//! them. A role is a letter for each operand up to the last one written: `w` written, `m` modified,
//! `r` read. `+` is an unwritten read of VCC. Where the roles depend on the number of operands they
//! are `count:roles,...`, and where a modifier decides, `roles|roles`.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use super::instruction::{HINT, Instruction};
use super::operand::{Register, named_in_comment, registers};

/// Halves of registers: `2 * r` is the low one of register `r`.
pub type Halves = Range<u16>;

pub fn halves(registers: Range<Register>) -> Halves {
    2 * registers.start..2 * registers.end
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Read,
    /// The old value is gone.
    Write,
    /// Some of the old value may remain.
    Touch,
}

pub type Access = (Role, Halves);

#[derive(Clone)]
pub struct Roles(HashMap<&'static str, &'static str>);

static LLVMS: LazyLock<Roles> = LazyLock::new(|| {
    let lines = include_str!("roles.txt").lines().skip(1);
    let entries = lines.flat_map(|line| line.split_once(' '));
    let each = |(roles, names): (_, &'static str)| names.split(' ').map(move |name| (name, roles));
    Roles(entries.flat_map(each).collect())
});

impl Roles {
    pub fn llvms() -> &'static Roles {
        &LLVMS
    }

    #[cfg(test)]
    pub fn with(mut self, mnemonic: &'static str, roles: &'static str) -> Roles {
        self.0.insert(mnemonic, roles);
        self
    }

    /// Adds the instruction's accesses to `found`. False if they are a guess.
    pub fn accesses(&self, instruction: &Instruction, found: &mut Vec<Access>) -> bool {
        if instruction.mnemonic == HINT {
            hinted(instruction.arguments, found);
            return true;
        }
        let mut is_known = instruction.mnemonic != "s_set_vgpr_msb";
        for half in instruction.halves() {
            let roles = self.of(&half);
            is_known &= roles.is_some();
            add(&half, roles.unwrap_or("m"), found);
        }
        is_known
    }

    fn of(&self, instruction: &Instruction) -> Option<&'static str> {
        let name = instruction.without_encoding();
        // The table has only the first halves of dual-issue pairs.
        let alone = || self.0.get(&*name.replace("v_dual_", "v_"));
        let mut roles = *self.0.get(name).or_else(alone)?;
        if roles.contains(':') {
            let count = instruction.operands().count();
            let forms = roles.split(',').filter_map(|form| form.split_once(':'));
            let exact = forms.clone().find(|form| form.0.parse() == Ok(count));
            roles = exact.or(forms.clone().next_back())?.1;
        }
        if roles.contains('|') {
            let returns = !name.contains("atomic")
                || instruction.access().is_some_and(|access| access.has_result);
            roles = roles
                .split('|')
                .find(|&choice| (choice != "r") == returns)?;
        }
        // The tables do not say that these leave bits as they were.
        let keeps_bits = instruction.is_any(&["s_bitset", "s_cmov"]);
        Some(if keeps_bits { "m" } else { roles })
    }
}

/// These take one half of a dual-issue pair at a time.
impl Instruction<'_> {
    /// How many operands, from the first on, it writes.
    pub fn written_operands(&self) -> usize {
        let roles = Roles::llvms().of(self).unwrap_or("m");
        roles.rfind(['w', 'm']).map_or(0, |last| last + 1)
    }

    pub fn writes(&self) -> impl Iterator<Item = Register> {
        self.registers_that(|role| role != Role::Read)
    }

    pub fn reads(&self) -> impl Iterator<Item = Register> {
        self.registers_that(|role| role == Role::Read)
    }

    fn registers_that(&self, wanted: fn(Role) -> bool) -> impl Iterator<Item = Register> {
        let mut found = Vec::new();
        Roles::llvms().accesses(self, &mut found);
        let halves = found.into_iter().filter(move |(role, _)| wanted(*role));
        halves.flat_map(|(_, halves)| halves.start / 2..halves.end.div_ceil(2))
    }
}

fn add(instruction: &Instruction, roles: &str, found: &mut Vec<Access>) {
    if roles.ends_with('+') {
        found.push((Role::Read, halves(registers("vcc"))));
    }
    for (at, operand) in instruction.operands().enumerate() {
        let all = halves(registers(operand));
        let named = match operand.trim_end_matches(['|', ')']).rsplit_once('.') {
            _ if all.is_empty() => continue,
            Some((_, "l")) => all.start..all.start + 1,
            Some((_, "h")) => all.start + 1..all.end,
            _ => all,
        };
        match roles.as_bytes().get(at) {
            Some(b'w') if at > 0 || !keeps_lanes_or_bytes(instruction) => {
                found.push((Role::Write, named));
            }
            Some(b'w' | b'm') => found.extend(modified(instruction, named)),
            _ => found.push((Role::Read, selected(instruction, at, named))),
        }
    }
}

fn modified(instruction: &Instruction, named: Halves) -> Vec<Access> {
    let has = |word| instruction.mnemonic.contains(word) && named.len() == 2;
    if has("d16_hi") || has("mixhi") {
        vec![(Role::Write, named.start + 1..named.end)]
    } else if has("d16") || has("mixlo") {
        vec![(Role::Write, named.start..named.start + 1)]
    } else {
        vec![(Role::Read, named.clone()), (Role::Touch, named)]
    }
}

/// DPP and SDWA can leave part of the destination alone.
fn keeps_lanes_or_bytes(instruction: &Instruction) -> bool {
    let has = |word| instruction.arguments.contains(word);
    if instruction.mnemonic.ends_with("_dpp") {
        let may_miss = ["row_sh", "row_bcast", "wave_sh"].into_iter().any(has);
        let is_masked = has("row_mask") && !has("row_mask:0xf bank_mask:0xf");
        return is_masked || may_miss && !has("bound_ctrl");
    }
    instruction.mnemonic.ends_with("_sdwa") && has("UNUSED_PRESERVE") && !has("dst_sel:DWORD")
}

/// A packed instruction names a pair of registers even where it takes only one of them.
fn selected(instruction: &Instruction, at: usize, pair: Halves) -> Halves {
    if pair.len() != 4 || !instruction.mnemonic.starts_with("v_pk_") {
        return pair;
    }
    let is_high = |modifier, default| {
        let bits = instruction.modifier(modifier).map(str::as_bytes);
        (bits.and_then(|bits| bits.get((2 * at).checked_sub(1)?)))
            .map_or(default, |&bit| bit == b'1')
    };
    let first = is_high("op_sel", false);
    let second = match instruction.mnemonic {
        "v_pk_mov_b32" => first,
        _ => is_high("op_sel_hi", true),
    };
    let start = pair.start + 2 * u16::from(first);
    if first == second {
        start..start + 2
    } else {
        pair
    }
}

/// `implicit-def: $vgpr2`, or `kill: def $vgpr0_vgpr1 killed $vgpr0`: what is defined and not read
/// holds nothing from before.
fn hinted(comment: &str, found: &mut Vec<Access>) {
    let (mut defined, mut read, mut before) = (Vec::new(), Vec::new(), "");
    for word in comment.split(' ') {
        match before {
            "def" | "implicit-def:" => defined.extend(named_in_comment(word)),
            _ => read.extend(named_in_comment(word)),
        }
        before = word;
    }
    // A `kill` that defines nothing holds the addresses of a clause of loads until it has ended.
    let held = read.iter().filter(|_| defined.is_empty());
    found.extend(held.map(|&register| (Role::Read, halves(register..register + 1))));
    let fresh = defined
        .into_iter()
        .filter(|register| !read.contains(register));
    found.extend(fresh.map(|register| (Role::Write, halves(register..register + 1))));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operand::FIRST_VGPR;

    #[test]
    fn operands_are_read_written_or_both() {
        let v = |number| FIRST_VGPR + number;
        for (text, writes, reads) in [
            (
                "v_add_f64 v[0:1], -|v[2:3]|, s[4:5]",
                vec![v(0), v(1)],
                vec![v(2), v(3), 4, 5],
            ),
            ("v_fmac_f32_e32 v0, s1, v2", vec![v(0)], vec![v(0), 1, v(2)]),
            (
                "scratch_store_dword off, v7, s32 offset:4",
                vec![],
                vec![v(7), 32],
            ),
        ] {
            let (mnemonic, arguments) = text.split_once(' ').unwrap();
            let instruction = Instruction::parse(mnemonic, arguments);
            assert_eq!(Vec::from_iter(instruction.writes()), writes, "{text}");
            assert_eq!(Vec::from_iter(instruction.reads()), reads, "{text}");
        }
    }
}
