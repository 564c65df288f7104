//! Just enough of the instruction encodings to step through machine code and count it: each
//! instruction's length and kind. That is many times faster than a disassembler, and needs no LLVM.
//! The tests compare it with LLVM's view of the same code, opcode by opcode.

use amdgpu::Encoding::{self, Gfx9, Gfx10, Gfx11, Gfx12, Gfx1250};

use super::instruction::Operation;
use crate::access::Direction::{self, Load, Store};

const LITERAL: u32 = 0xff;
/// From gfx1250 on, a constant may take two words.
const LONG_LITERAL: u32 = 0xfe;

pub struct Decoded {
    pub words: usize,
    pub operation: Operation,
    /// A branch's distance in words, from the next instruction.
    pub branch: Option<i16>,
    pub falls_through: bool,
}

/// The bits `from..from + count` of a word.
fn bits(word: u32, from: u32, count: u32) -> u32 {
    (word >> from) & ((1 << count) - 1)
}

/// The instruction that starts with these words, or `None` if none does.
pub fn decode(encoding: Encoding, words: [u32; 3]) -> Option<Decoded> {
    let (length, operation) = match words[0] >> 30 {
        0 | 1 => (short_vector(encoding, words[0]), Operation::Other),
        2 => return Some(scalar(encoding, words[0])),
        _ => long(encoding, words)?,
    };
    Some(Decoded {
        words: length,
        operation,
        branch: None,
        falls_through: true,
    })
}

/// VOP1, VOP2 and VOPC.
fn short_vector(encoding: Encoding, word: u32) -> usize {
    // v_fmamk and its kin always carry a constant.
    let constant = match encoding {
        Gfx9 => matches!(word >> 25, 23 | 24 | 36 | 37),
        Gfx10 => matches!(word >> 25, 32 | 33 | 44 | 45 | 55 | 56),
        Gfx11 | Gfx12 | Gfx1250 => matches!(word >> 25, 44 | 45 | 55 | 56),
    };
    let source = bits(word, 0, 9);
    // v_fmamk_f64 and v_fmaak_f64 always carry a long one.
    if encoding == Gfx1250 && (source == LONG_LITERAL || matches!(word >> 25, 35 | 36)) {
        return 3;
    }
    let sdwa = source == 0xf9 && encoding <= Gfx10;
    1 + usize::from(constant || sdwa || source == LITERAL || is_dpp(encoding, source))
}

fn is_dpp(encoding: Encoding, source: u32) -> bool {
    source == 0xfa || (encoding >= Gfx10 && matches!(source, 0xe9 | 0xea))
}

fn scalar(encoding: Encoding, word: u32) -> Decoded {
    let (first, second) = (bits(word, 0, 8), bits(word, 8, 8));
    let mut decoded = Decoded {
        words: 1,
        operation: Operation::Other,
        branch: None,
        falls_through: true,
    };
    let long_literal =
        |sources: &[u32]| 2 * usize::from(encoding == Gfx1250 && sources.contains(&LONG_LITERAL));
    let literal = match (bits(word, 23, 7), encoding) {
        // SOPP
        (0x7f, _) => {
            let (branches, stops) = match (bits(word, 16, 7), encoding >= Gfx11) {
                (2, false) | (32, true) => (true, true),
                (4..=9 | 23..=26, false) | (33..=42, true) => (true, false),
                (1 | 18, false) | (16 | 48, true) => (false, true),
                _ => (false, false),
            };
            decoded.branch = branches.then_some(word as i16);
            decoded.falls_through = !stops;
            false
        }
        // SOP1
        (0x7d, _) => {
            decoded.words += long_literal(&[first]);
            first == LITERAL
        }
        // s_setreg_imm32_b32, s_fmaak_f32 and s_fmamk_f32
        (116, Gfx9) | (117, Gfx10) | (115 | 69 | 70, Gfx11 | Gfx12 | Gfx1250) => true,
        // SOPK
        (0x60..=0x7c, _) => false,
        // SOP2 and SOPC
        (opcode, _) => {
            if opcode == 0 && bits(word, 16, 7) == first {
                decoded.operation = Operation::AddToSgpr(first);
            }
            decoded.words += long_literal(&[first, second]);
            first == LITERAL || second == LITERAL
        }
    };
    decoded.words += usize::from(literal);
    decoded
}

fn long(encoding: Encoding, [word, second, third]: [u32; 3]) -> Option<(usize, Operation)> {
    let other = |length| Some((length, Operation::Other));
    match (word >> 26, encoding) {
        // VOP3P
        (0x34, Gfx9) if word >> 23 == 0x1a7 => Some(match bits(word, 16, 7) {
            // gfx950's scaled MFMA is a prefix and an MFMA, written as one instruction.
            44 if matches!(third >> 16, 0xd3ad | 0xd3ae) => (4, Operation::Matrix),
            44..=46 | 53..=87 | 90..=127 => (2, Operation::Matrix),
            _ => (2, Operation::Other),
        }),
        // A scaled WMMA is a prefix and a WMMA, written as one instruction.
        (0x33, Gfx1250) if matches!(word >> 16, 0xcc35 | 0xcc3a) && third >> 24 == 0xcc => {
            Some((4, Operation::Matrix))
        }
        // Its long dual-issue pairs
        (0x33, Gfx1250) if word >> 24 == 0xcf => other(3),
        (0x33, _) if encoding >= Gfx10 && word >> 24 == 0xcc => {
            let matrix = match encoding {
                Gfx1250 => matches!(bits(word, 16, 8), 51 | 64..=136),
                _ => encoding >= Gfx11 && matches!(bits(word, 16, 7), 64..=90),
            };
            Some((
                vop3(encoding, second),
                if matrix {
                    Operation::Matrix
                } else {
                    Operation::Other
                },
            ))
        }
        (0x35, Gfx10 | Gfx11 | Gfx12 | Gfx1250) => other(vop3(encoding, second)),
        // VOPD, whose halves may be v_dual_fmaak or v_dual_fmamk
        (0x32, Gfx11 | Gfx12 | Gfx1250) => {
            let constant = [bits(word, 22, 4), bits(word, 17, 5)]
                .iter()
                .any(|opcode| matches!(opcode, 1 | 2));
            other(
                2 + usize::from(
                    constant
                        || [word, second]
                            .iter()
                            .any(|&half| bits(half, 0, 9) == LITERAL),
                ),
            )
        }
        (0x36, _) => Some((
            2,
            lds(encoding, word).map_or(Operation::Other, Operation::Lds),
        )),
        (0x37, Gfx9) => Some((
            2,
            flat(
                encoding,
                bits(word, 14, 2),
                bits(word, 18, 7),
                bits(word, 0, 13),
            ),
        )),
        (0x37, Gfx10) => Some((
            2,
            flat(
                encoding,
                bits(word, 14, 2),
                bits(word, 18, 7),
                bits(word, 0, 12),
            ),
        )),
        (0x37, Gfx11) => Some((
            2,
            flat(
                encoding,
                bits(word, 16, 2),
                bits(word, 18, 7),
                bits(word, 0, 13),
            ),
        )),
        (0x3b, Gfx12 | Gfx1250) => Some((
            3,
            flat(encoding, bits(word, 24, 2), bits(word, 14, 8), third >> 8),
        )),
        (0x38, Gfx9 | Gfx10) => {
            let access = |direction| Operation::Buffer(direction, bits(second, 16, 5) * 4);
            Some((
                2,
                buffer(encoding, bits(word, 18, 7)).map_or(Operation::Other, access),
            ))
        }
        // Images, with their extra address words
        (0x3c, Gfx10) => other(2 + bits(word, 1, 2) as usize),
        (0x3c, Gfx11) => other(2 + bits(word, 0, 1) as usize),
        // Interpolation
        (0x35, Gfx9) | (0x32, Gfx10) => other(1),
        (0x33, Gfx11 | Gfx12 | Gfx1250) => other(if word >> 24 == 0xce { 1 } else { 2 }),
        // The formats of fixed length in which nothing is counted
        (0x30 | 0x31 | 0x34 | 0x3a | 0x3c, Gfx9) | (0x3a, Gfx10) | (0x38 | 0x3a, Gfx11) => other(2),
        (0x3d | 0x3e, Gfx10 | Gfx11 | Gfx12 | Gfx1250) => other(2),
        (0x31 | 0x34 | 0x39, Gfx12 | Gfx1250) => other(3),
        _ => None,
    }
}

fn vop3(encoding: Encoding, sources: u32) -> usize {
    let literal = [0, 9, 18].iter().any(|&at| bits(sources, at, 9) == LITERAL);
    2 + usize::from(literal || is_dpp(encoding, bits(sources, 0, 9)))
}

fn lds(encoding: Encoding, word: u32) -> Option<Direction> {
    let old = encoding == Gfx9;
    match (bits(word, if old { 17 } else { 18 }, 8), old) {
        (54..=60 | 118..=120 | 254 | 255, _)
        | (86..=91 | 182 | 224..=227, true)
        | (162..=167 | 177, false) => Some(Load),
        (13..=15 | 30 | 31 | 77..=79 | 222 | 223, _)
        | (29 | 84 | 85, true)
        | (160 | 161 | 176, false) => Some(Store),
        (250..=253, _) if encoding == Gfx1250 => Some(Load),
        (141 | 205, _) if encoding <= Gfx10 => Some(Store),
        _ => None,
    }
}

fn flat(encoding: Encoding, segment: u32, opcode: u32, offset: u32) -> Operation {
    match (segment, encoding, opcode) {
        (0, ..) => Operation::Flat {
            has_offset: offset != 0,
        },
        (1, Gfx9 | Gfx10, 24..=31) | (1, Gfx11 | Gfx12 | Gfx1250, 24..=29 | 36 | 37 | 84) => {
            Operation::Scratch(Store)
        }
        (1, ..) => Operation::Scratch(Load),
        _ => Operation::Other,
    }
}

fn buffer(encoding: Encoding, opcode: u32) -> Option<Direction> {
    match (opcode, encoding) {
        (0..=3 | 8..=11 | 32..=38, _) | (16..=23, Gfx9) | (12..=15, Gfx10) => Some(Load),
        (4..=7 | 24..=31 | 39, _) | (12..=15 | 61, Gfx9) => Some(Store),
        _ => None,
    }
}
