//! Registers, and how assembly names them.

use std::ops::Range;

/// SGPRs, VGPRs and AGPRs in one numbering.
pub type Register = u16;

pub const FIRST_VGPR: Register = 128;
pub const FIRST_AGPR: Register = FIRST_VGPR + 1024;
pub const REGISTERS: Register = FIRST_AGPR + 1024;
pub const VCC: Register = 106;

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
