//! The body of a function in assembly: its labels, and what the assembler would make of it.

use std::collections::HashMap;

use anyhow::{Result, ensure};

use super::instruction::{Flow, Function, HINT, Instruction};

const MAX_REPEATED_INSTRUCTIONS: usize = 1 << 22;

#[derive(Default)]
pub struct Body<'a> {
    pub instructions: Vec<Instruction<'a>>,
    /// Each with the instruction that it stands before. A number may be the name of several.
    labels: Vec<(&'a str, usize)>,
    repetitions: Vec<Repetition>,
}

/// A `.rept` that has not ended.
struct Repetition {
    times: usize,
    first_instruction: usize,
    first_label: usize,
}

impl<'a> Body<'a> {
    pub fn add_label(&mut self, label: &'a str) {
        self.labels.push((label, self.instructions.len()));
    }

    pub fn begin_repetition(&mut self, times: i64) {
        self.repetitions.push(Repetition {
            times: times.try_into().unwrap_or(0),
            first_instruction: self.instructions.len(),
            first_label: self.labels.len(),
        });
    }

    pub fn end_repetition(&mut self) -> Result<()> {
        let Some(repetition) = self.repetitions.pop() else {
            return Ok(());
        };
        let (first, times) = (repetition.first_instruction, repetition.times);
        let instructions = self.instructions.split_off(first);
        let labels = self.labels.split_off(repetition.first_label);
        let added = times.saturating_mul((instructions.len() + labels.len()).max(1));
        ensure!(
            added.saturating_add(first) <= MAX_REPEATED_INSTRUCTIONS,
            "a `.rept` makes over {MAX_REPEATED_INSTRUCTIONS} instructions"
        );
        for time in 0..times {
            let moved = |&(label, at): &(&'a str, usize)| (label, at + time * instructions.len());
            self.labels.extend(labels.iter().map(moved));
            self.instructions.extend(&instructions);
        }
        Ok(())
    }

    /// Points each branch at its label. A kernel with preloaded arguments `has_header`.
    pub fn finish(mut self, name: &'a str, has_header: bool) -> Function<'a> {
        let mut places = HashMap::<_, Vec<usize>>::new();
        for (label, at) in self.labels {
            places.entry(label).or_default().push(at);
        }
        // `1b` is the last `1:` before a branch, and `1f` the next after it.
        let place = |label: &str, from: usize| {
            let numbered = || {
                let all = places.get(label.strip_suffix(['b', 'f'])?)?;
                let next = all.partition_point(|&at| at <= from);
                all.get(next.checked_sub(label.ends_with('b').into())?)
            };
            let named = places.get(label).and_then(|all| all.first());
            named.or_else(numbered).map(|&at| at as u32)
        };
        // A long branch adds `label-.Lpost_getpc` to the program counter, and then jumps there.
        let mut prepared = None;
        for (at, instruction) in self.instructions.iter_mut().enumerate() {
            if let Some((before, _)) = instruction.arguments.split_once("-.Lpost_") {
                prepared = before.rsplit(['(', ' ']).next();
            }
            let label = match instruction.has_label() {
                true => instruction.operands().last(),
                false => prepared.take_if(|_| !instruction.falls_through()),
            };
            instruction.branch = label.and_then(|label| place(label, at));
        }
        let mut instructions = self.instructions;
        if has_header {
            skip_header(&mut instructions);
        }
        Function { name, instructions }
    }
}

/// Hardware that preloads arguments starts 256 bytes in. What lies before is for firmware that
/// does not: a trap or an end, and then padding, or else loads and a branch.
fn skip_header(instructions: &mut [Instruction]) {
    let is_real = |instruction: &Instruction| instruction.mnemonic != HINT;
    let Some(first) = instructions.iter().position(is_real) else {
        return;
    };
    let start = instructions[first];
    let mut rest = instructions.iter().zip(0..).skip(first + 1);
    let entry = match start.is_trap() || start.flow == Flow::End || start.is_padding() {
        true => rest.find_map(|(next, at)| (!next.is_padding()).then_some(at)),
        false => rest.find_map(|(next, _)| next.branch),
    };
    if entry.is_some() {
        instructions[first] = Instruction {
            branch: entry,
            position: instructions[first].position,
            ..Instruction::parse("s_branch", "63")
        };
    }
}

#[cfg(test)]
mod tests {
    use crate::assembly::Assembly;

    fn branches(body: &str) -> Vec<Option<u32>> {
        let text = format!(".type k,@function\nk:\n{body}");
        let instructions = Assembly::parse(&text)
            .unwrap()
            .functions
            .remove(0)
            .instructions;
        Vec::from_iter(instructions.iter().map(|instruction| instruction.branch))
    }

    #[test]
    fn numbered_labels_go_to_the_nearest_of_their_name() {
        let body = "1: s_nop 0\ns_cbranch_scc1 1b\ns_cbranch_scc1 1f\n1:\ns_cbranch_scc1 1b";
        assert_eq!(branches(body), [None, Some(0), Some(3), Some(3)]);
    }

    #[test]
    fn repetitions_nest_and_have_labels_of_their_own() {
        let body = ".rept 2\n1:\n.rept 2\ns_nop 0\n.endr\ns_cbranch_scc1 1b\n.endr";
        assert_eq!(branches(body), [None, None, Some(0), None, None, Some(3)]);
        assert!(Assembly::parse(".type k,@function\nk:\n.rept 99999999\ns_nop 0\n.endr").is_err());
    }

    #[test]
    fn the_header_of_a_kernel_with_preloaded_arguments_is_skipped() {
        let descriptor =
            "\n.amdhsa_kernel k\n.amdhsa_user_sgpr_kernarg_preload_length 2\n.end_amdhsa_kernel";
        for header in [
            "s_trap 2\ns_nop 0",
            "s_endpgm\ns_nop 0",
            "s_load_dword s2, s[0:1], 0\ns_branch .L0",
        ] {
            let body = format!("{header}\n.L0: s_barrier\ns_endpgm{descriptor}");
            assert_eq!(branches(&body)[0], Some(2), "{header}");
        }
    }
}
