//! What `llvm-objdump -d` prints: its functions, and where their branches and calls lead.

use std::collections::{HashMap, HashSet};

use super::instruction::Instruction;
use super::operand::{Register, number, registers};

/// One line.
pub struct Disassembled<'a> {
    pub address: u64,
    pub text: &'a str,
}

impl Disassembled<'_> {
    fn instruction(&self) -> Instruction<'_> {
        let (mnemonic, arguments) = self.text.split_once(' ').unwrap_or((self.text, ""));
        Instruction::parse(mnemonic, arguments)
    }
}

/// The instructions of each function, without the padding after them.
///
/// In a stripped file a function has no symbol. It then starts where a call leads, and is named for that address.
pub fn functions<'a>(
    disassembly: &'a str,
    symbols: &HashMap<&str, &[u8]>,
) -> Vec<(String, Vec<Disassembled<'a>>)> {
    let (mut functions, mut unnamed, mut end): (Vec<(_, Vec<_>)>, _, _) =
        (Vec::new(), Vec::new(), 0);
    let hexadecimal = |text: &str| u64::from_str_radix(text.trim(), 16).ok();
    for line in disassembly.lines() {
        if let Some((address, name)) = line
            .strip_suffix(">:")
            .and_then(|line| line.split_once(" <"))
        {
            // Hand-written code has symbols for its labels too.
            if let Some((code, start)) = symbols.get(name).zip(hexadecimal(address)) {
                functions.push((name.to_owned(), Vec::new()));
                end = start + code.len() as u64;
            }
        } else if let Some((text, comment)) = line.split_once("//")
            && let Some(address) = comment.split(':').next().and_then(hexadecimal)
        {
            let text = text.trim();
            // A branch's operand may be a symbol's name, so its distance is taken from its encoding.
            let is_branch =
                text.starts_with("s_") && Disassembled { address, text }.instruction().has_label();
            let named = functions.last_mut().filter(|_| address < end);
            named
                .map_or(&mut unnamed, |(_, body)| body)
                .push(Disassembled {
                    address,
                    text: if is_branch { line.trim() } else { text },
                });
        }
    }
    let (mut counters, mut called) = (HashMap::new(), HashSet::new());
    for line in functions.iter().flat_map(|(_, body)| body).chain(&unnamed) {
        with_target(line, &mut counters, |target| {
            called.insert(target);
            None
        });
    }
    let first_unnamed = functions.len();
    for line in unnamed {
        if called.contains(&line.address) {
            functions.push((format!("code_at_{:x}", line.address), Vec::new()));
        }
        if let Some((_, body)) = functions[first_unnamed..].last_mut() {
            body.push(line);
        }
    }
    for (_, body) in &mut functions[first_unnamed..] {
        let is_padding = |line: &mut Disassembled| line.instruction().is_padding();
        while body.pop_if(is_padding).is_some() {}
    }
    functions
}

/// A branch with its label, or an addition to the program counter with what it points to.
pub fn with_target(
    instruction: &Disassembled,
    counters: &mut HashMap<Register, u64>,
    name: impl FnOnce(u64) -> Option<String>,
) -> Option<String> {
    let (mnemonic, arguments) = instruction.text.split_once(' ')?;
    let next = instruction.address + 4;
    if let Some((_, comment)) = arguments.split_once("//") {
        let word = u32::from_str_radix(comment.split_whitespace().nth(1)?, 16).ok()?;
        return Some(format!(
            "{mnemonic} .L{:x}",
            next.wrapping_add_signed(4 * i64::from(word as i16))
        ));
    }
    let first = |operand: &str| registers(operand.trim()).start;
    if matches!(mnemonic, "s_getpc_b64" | "s_get_pc_i64") {
        counters.insert(first(arguments), next);
    }
    matches!(mnemonic, "s_add_u32" | "s_add_co_u32" | "s_add_nc_u64").then_some(())?;
    let (registers, offset) = arguments.rsplit_once(", ")?;
    let counter = counters.remove(&first(registers.rsplit_once(',')?.1))?;
    // A long offset is written `lit64(0x...)`. No function is further away than its low half says.
    let digits = offset.trim_start_matches("lit64(").trim_end_matches(')');
    let offset = number(digits)? as i32;
    Some(format!(
        "{mnemonic} {registers}, {}",
        name(counter.wrapping_add_signed(offset.into()))?
    ))
}
