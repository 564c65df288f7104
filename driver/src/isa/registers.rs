//! The registers that an instruction reads and writes.

use std::ops::Range;

use super::instruction::Instruction;

/// SGPRs, VGPRs and AGPRs in one numbering.
pub type Register = u16;

pub const FIRST_VGPR: Register = 128;
pub const FIRST_AGPR: Register = FIRST_VGPR + 1024;
pub const REGISTERS: Register = FIRST_AGPR + 1024;
pub const VCC: Register = 106;

/// These take one half of a dual-issue pair at a time.
impl Instruction<'_> {
    /// How many operands, from the first on, it writes.
    pub fn written_operands(&self) -> usize {
        let has = |words: &str| words.split(' ').any(|word| self.mnemonic.contains(word));
        let has_carry = has("_co_")
            || self.operands().count() == 4 && has("add_u32 add_i32 sub_u32 sub_i32 rev_");
        if has("store ds_write s_cmp s_bitcmp v_cmpx s_setpc load_lds") {
            0
        } else if has("v_swap _swap_b32 v_div_scale v_mad_u64 v_mad_i64 v_mad_co v_addc v_subb")
            || has("v_add v_sub") && has_carry
        {
            2
        } else {
            1
        }
    }

    pub fn writes(&self) -> impl Iterator<Item = Register> {
        let written = self.operands().take(self.written_operands());
        written.flat_map(registers)
    }

    pub fn reads(&self) -> impl Iterator<Item = Register> {
        let mut tied = "mac_ _addk _mulk _cmov bitset writelane d16 swap atomic ds_".split(' ');
        let is_tied = tied.any(|word| self.mnemonic.contains(word));
        let only_written = if is_tied { 0 } else { self.written_operands() };
        self.operands().skip(only_written).flat_map(registers)
    }
}

pub fn number(text: &str) -> Option<i64> {
    let (sign, digits) = text
        .strip_prefix('-')
        .map_or((1, text), |digits| (-1, digits));
    let magnitude = match digits.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16),
        None => digits.parse(),
    };
    magnitude.ok()?.checked_mul(sign)
}

/// The registers of an operand such as `s4`, `v[2:3]`, `v1.h` or `-|v7|`.
pub fn registers(text: &str) -> Range<Register> {
    let text = text
        .rsplit('(')
        .next()
        .unwrap_or(text)
        .trim_matches(['-', '|', ')']);
    let range = |first: Register, numbers: &str| {
        let numbers = numbers
            .trim_end_matches(['.', 'l', 'h'])
            .trim_matches(['[', ']']);
        let (low, high) = numbers.split_once(':').unwrap_or((numbers, numbers));
        let [low, high] =
            [low, high].map(|text| text.parse::<Register>().ok().filter(|&at| at < 1024));
        Some(first + low?..first + high? + 1)
    };
    let found = match text.split_at_checked(1) {
        _ if text == "vcc" => Some(VCC..VCC + 2),
        _ if text == "vcc_lo" => Some(VCC..VCC + 1),
        _ if text == "vcc_hi" => Some(VCC + 1..VCC + 2),
        Some(("s", numbers)) => range(0, numbers),
        Some(("v", numbers)) => range(FIRST_VGPR, numbers),
        Some(("a", numbers)) => range(FIRST_AGPR, numbers),
        _ => None,
    };
    found.unwrap_or_default()
}

/// The registers of a name in llc's comments, such as `$vgpr2_vgpr3`.
pub fn named_in_comment(word: &str) -> impl Iterator<Item = Register> {
    let parts = word.strip_prefix('$').unwrap_or_default().split('_');
    parts
        .filter_map(|part| part.split_once("gpr"))
        .flat_map(|(file, number)| registers(&format!("{file}{number}")))
}

pub fn name(register: Register) -> String {
    match register {
        VCC..FIRST_VGPR => "vcc".into(),
        ..VCC => format!("s{register}"),
        FIRST_VGPR..FIRST_AGPR => format!("v{}", register - FIRST_VGPR),
        _ => format!("a{}", register - FIRST_AGPR),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
