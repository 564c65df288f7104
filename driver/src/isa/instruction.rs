//! Functions and their instructions, whether read from text or from bytes.
//!
//! A fact about an instruction is a method here. Only its operands' roles are not: they are LLVM's, in `roles`.

use crate::model::frame::Transfer;

/// The mnemonic that stands for a comment in which llc says that registers hold nothing yet.
pub const HINT: &str = ";";

pub struct Function<'a> {
    pub name: &'a str,
    /// Without the padding that an assembler adds.
    pub instructions: Vec<Instruction<'a>>,
}

#[derive(Clone, Copy, Default)]
pub struct Instruction<'a> {
    pub operation: Operation,
    /// The index, in its function, of the instruction that it may jump to.
    pub branch: Option<u32>,
    pub falls_through: bool,
    /// Its line in assembly, or its offset in its function's bytes.
    pub position: u32,
    /// Empty for an instruction that was decoded and not disassembled.
    pub mnemonic: &'a str,
    /// All that stands between the mnemonic and the comment.
    pub arguments: &'a str,
    /// Whether the compiler marked it as a spill or a reload.
    pub is_spill: bool,
}

impl<'a> Instruction<'a> {
    /// Leaves `branch` for the caller, who knows the labels.
    pub fn parse(mnemonic: &'a str, arguments: &'a str) -> Instruction<'a> {
        let mut instruction = Instruction {
            mnemonic,
            arguments,
            ..Instruction::default()
        };
        let jumps = ["s_branch", "s_endpgm", "s_setpc", "s_set_pc", "s_add_pc"];
        instruction.falls_through = !instruction.is_any(&jumps);
        instruction.operation = Operation::of(&instruction);
        instruction
    }

    /// Whether the mnemonic starts with one of these.
    pub fn is_any(&self, starts: &[&str]) -> bool {
        starts.iter().any(|start| self.mnemonic.starts_with(start))
    }

    pub fn is_call(&self) -> bool {
        self.is_any(&["s_swappc", "s_swap_pc", "s_call"])
    }

    /// What it does to `exec`, if anything.
    pub fn mask_change(&self) -> Option<MaskChange> {
        let saves = self.mnemonic.contains("saveexec");
        (self.arguments.starts_with("exec") || saves || self.is_any(&["v_cmpx"])).then_some(())?;
        let narrows = [
            "s_and_b",
            "s_and_saveexec",
            "s_andn2_b",
            "s_and_not1_b",
            "v_cmpx",
        ];
        Some(match () {
            _ if self.arguments.ends_with("-1") => MaskChange::AllOn { saves },
            _ if self.is_any(&["s_or_"]) => MaskChange::Widens,
            _ if self.is_any(&["s_andn2_saveexec", "s_and_not1_saveexec"]) => MaskChange::Else,
            _ if self.is_any(&narrows) => MaskChange::Narrows,
            _ => MaskChange::Other,
        })
    }

    pub fn is_copy(&self) -> bool {
        self.is_any(&["v_mov_", "s_mov_"])
    }

    /// Whether gfx9 may run it again, with the loads around it, after a page fault.
    pub fn is_replayed_load(&self) -> bool {
        self.is_any(&["global_load_", "flat_load_", "buffer_load_"])
            && !self.mnemonic.contains("load_b")
    }

    /// The operands that are offset by an index from here on, such as `gpr_idx(SRC0)`, or none.
    pub fn index_mode(&self) -> Option<&'a str> {
        match self.mnemonic {
            "s_set_gpr_idx_on" => Some(self.arguments),
            "s_set_gpr_idx_off" => Some(""),
            _ => None,
        }
    }

    /// Whether it offsets its source by an index, and whether its destination.
    pub fn indexes(&self) -> (bool, bool) {
        let has = |word| self.mnemonic.contains(word);
        (has("movrels"), has("movreld") || has("movrelsd"))
    }

    /// The bytes that a load or store moves for each lane.
    pub fn bytes(&self) -> Option<u32> {
        self.mnemonic.split('_').find_map(|word| {
            Some(match word {
                "byte" | "ubyte" | "sbyte" | "b8" | "u8" | "i8" => 1,
                "short" | "ushort" | "sshort" | "b16" | "u16" | "i16" => 2,
                "dword" | "b32" => 4,
                "dwordx2" | "b64" => 8,
                "dwordx3" | "b96" => 12,
                "dwordx4" | "b128" => 16,
                _ => return None,
            })
        })
    }

    /// The operands, without the modifiers that follow the last.
    pub fn operands(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let operands = self.arguments.split(',');
        operands.filter_map(|operand| operand.split_whitespace().next())
    }

    /// The value of a modifier such as `offset:16`.
    pub fn modifier(&self, name: &str) -> Option<&'a str> {
        let mut words = self.arguments.split_whitespace();
        words.find_map(|word| word.strip_prefix(name)?.strip_prefix(':'))
    }

    /// The symbol whose address it takes.
    pub fn symbol(&self) -> Option<&'a str> {
        let (before, _) = self.arguments.split_once('@')?;
        Some(before.rsplit(", ").next()?.trim().trim_matches('"'))
    }

    /// The instruction itself, or the two of a dual-issue pair, which both read before either writes.
    pub fn halves(&self) -> impl Iterator<Item = Instruction<'a>> + use<'a> {
        let (arguments, rest) = self
            .arguments
            .split_once("::")
            .unwrap_or((self.arguments, ""));
        let second = rest.trim().split_once(' ');
        let second = second.map(|(mnemonic, arguments)| Instruction::parse(mnemonic, arguments));
        [Instruction { arguments, ..*self }]
            .into_iter()
            .chain(second)
    }

    pub fn text(&self) -> String {
        format!("{} {}", self.mnemonic, self.arguments)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum MaskChange {
    Narrows,
    Widens,
    /// The lanes that sat out an `if` take over.
    Else,
    /// For a moment, to save or restore a register.
    AllOn {
        saves: bool,
    },
    Other,
}

/// What an instruction does, as far as the counts are concerned.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Operation {
    Scratch(Transfer),
    /// A buffer access, through the descriptor that starts at this SGPR.
    Buffer(Transfer, u32),
    Lds(Transfer),
    Flat {
        has_offset: bool,
    },
    Matrix,
    /// `s_add_u32 sN, sN, ...`, with which a prologue moves the scratch descriptor to its wave.
    AddToSgpr(u32),
    #[default]
    Other,
}

impl Operation {
    fn of(instruction: &Instruction) -> Operation {
        let (family, action) = instruction.mnemonic.split_once('_').unwrap_or_default();
        let starts = |words: &[&str]| words.iter().any(|word| action.starts_with(word));
        let direction = if starts(&["load", "read"]) {
            Some(Transfer::Load)
        } else {
            // An exchange is an atomic, whichever way a generation spells it.
            (starts(&["store", "write"]) && !starts(&["storexchg"])).then_some(Transfer::Store)
        };
        let operation = match family {
            "scratch" => direction.map(Operation::Scratch),
            "ds" => direction.map(Operation::Lds),
            "buffer" => {
                let descriptor = instruction.operands().find_map(|operand| {
                    operand.strip_prefix("s[")?.split_once(':')?.0.parse().ok()
                });
                direction
                    .zip(descriptor)
                    .map(|(direction, sgpr)| Operation::Buffer(direction, sgpr))
            }
            "flat" => {
                let has_offset = instruction
                    .modifier("offset")
                    .is_some_and(|offset| offset != "0");
                Some(Operation::Flat { has_offset })
            }
            "v" => starts(&["mfma", "smfmac", "wmma", "swmmac"]).then_some(Operation::Matrix),
            "s" if action == "add_u32" => {
                let mut operands = instruction.operands();
                let sum = operands.next().filter(|&sum| operands.next() == Some(sum));
                sum.and_then(|sum| sum.strip_prefix('s')?.parse().ok())
                    .map(Operation::AddToSgpr)
            }
            _ => None,
        };
        operation.unwrap_or(Operation::Other)
    }
}
