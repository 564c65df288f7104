//! A function's accesses to registers, with those that no operand names: by calls and by indexing.

use std::collections::HashMap;

use fixedbitset::FixedBitSet;

use crate::instruction::Instruction;
use crate::instruction::{Function, HINT};
use crate::operand::{FIRST_VGPR, REGISTERS, Register, registers};
use crate::roles::{Access, Halves, Role, Roles, halves};

/// Halves of registers.
pub type Set = FixedBitSet;

/// The widest register class, and the number of registers of each kind that carry arguments.
const WIDEST: Register = 32;

const MAX_CLAUSE: usize = 14;

pub fn set_of(ranges: impl IntoIterator<Item = Halves>) -> Set {
    let mut set = Set::with_capacity(2 * usize::from(REGISTERS));
    (ranges.into_iter()).for_each(|range| set.insert_range(range.start.into()..range.end.into()));
    set
}

/// The registers that carry arguments and results, and that a callee need not preserve.
pub fn argument_registers() -> Set {
    set_of([halves(0..WIDEST), halves(FIRST_VGPR..FIRST_VGPR + WIDEST)])
}

/// What a caller needs to know of a function.
#[derive(Clone)]
pub struct Summary {
    pub reads: Set,
    pub writes: Set,
    /// What is live where it holds the most VGPRs.
    pub at_peak: Set,
}

pub struct Effects {
    accesses: Vec<Access>,
    /// Where each instruction's accesses begin, and then where the last one's end.
    starts: Vec<usize>,
    /// For each call, by its index, what the callee holds at most.
    pub callees: HashMap<usize, Set>,
    /// Why some of this is a guess.
    pub doubts: Vec<String>,
}

impl Effects {
    pub fn of(
        function: &Function,
        roles: &Roles,
        summary: &mut dyn FnMut(&str) -> Option<Summary>,
    ) -> Effects {
        let mut effects = Effects {
            accesses: Vec::new(),
            starts: vec![0],
            callees: HashMap::new(),
            doubts: Vec::new(),
        };
        let (mut addresses, mut indexed, mut mode) = (Addresses::default(), Vec::new(), "");
        for (at, instruction) in function.instructions.iter().enumerate() {
            let first = effects.accesses.len();
            if !roles.accesses(instruction, &mut effects.accesses) {
                effects.doubt(format!("`{}` is not understood", instruction.mnemonic));
            }
            let callee = addresses.follow(instruction);
            if instruction.is_call() || callee.is_some() {
                effects.call(at, callee.and_then(&mut *summary));
            }
            mode = instruction.index_mode().unwrap_or(mode);
            for position in first..effects.accesses.len() {
                let (role, named) = &mut effects.accesses[position];
                let is_relative = match role {
                    Role::Read => mode.contains("SRC") || instruction.indexes().0,
                    _ => mode.contains("DST") || instruction.indexes().1,
                };
                if is_relative && named.start >= 2 * FIRST_VGPR && instruction.mnemonic != HINT {
                    *role = if *role == Role::Read {
                        *role
                    } else {
                        Role::Touch
                    };
                    indexed.push(position);
                }
            }
            effects.end_clause(&function.instructions, at);
            effects.starts.push(effects.accesses.len());
        }
        effects.widen(&indexed);
        effects
    }

    pub fn at(&self, instruction: usize) -> &[Access] {
        &self.accesses[self.starts[instruction]..self.starts[instruction + 1]]
    }

    pub fn written(&self) -> Set {
        let writes = self.accesses.iter().filter(|(role, _)| *role != Role::Read);
        set_of(writes.map(|(_, halves)| halves.clone()))
    }

    fn doubt(&mut self, why: String) {
        if !self.doubts.contains(&why) {
            self.doubts.push(why);
        }
    }

    /// After a page fault, gfx9 runs a clause of loads again, so their addresses last until its end.
    fn end_clause(&mut self, instructions: &[Instruction], at: usize) {
        let is_load = Instruction::is_replayed_load;
        if !is_load(&instructions[at]) || instructions.get(at + 1).is_some_and(is_load) {
            return;
        }
        let before = instructions[..at]
            .iter()
            .rev()
            .take(MAX_CLAUSE)
            .take_while(|step| is_load(step));
        let clause = &self.accesses[self.starts[at - before.count()]..];
        let written = set_of(
            clause
                .iter()
                .filter(|(role, _)| *role != Role::Read)
                .map(|(_, halves)| halves.clone()),
        );
        let addresses = Vec::from_iter(
            clause
                .iter()
                .filter(|(role, _)| *role == Role::Read)
                .cloned(),
        );
        // The compiler made no clause if it reused one.
        if addresses
            .iter()
            .all(|(_, read)| !written.contains_any_in_range(read.start.into()..read.end.into()))
        {
            self.accesses.extend(addresses);
        }
    }

    fn call(&mut self, at: usize, callee: Option<Summary>) {
        let all = argument_registers();
        let Some(callee) = callee else {
            self.doubt("it calls a function whose code is not at hand, or is recursive".into());
            let each = all.ones().map(|half| half as u16..half as u16 + 1);
            return self.accesses.extend(each.map(|half| (Role::Write, half)));
        };
        for (role, set) in [(Role::Read, &callee.reads), (Role::Write, &callee.writes)] {
            let each = set.intersection(&all).map(|half| half as u16);
            self.accesses
                .extend(each.map(|half| (role, half..half + 1)));
        }
        self.callees.insert(at, callee.at_peak);
    }

    /// An indexed access names the first register of an array, and not its length. The array is
    /// taken to go on while registers are written that no operand reads before the next write.
    fn widen(&mut self, indexed: &[usize]) {
        if indexed.is_empty() {
            return;
        }
        let (mut fresh, mut unread) = (set_of([]), set_of([]));
        // An instruction reads before it writes, and its accesses are in the order of its operands.
        for bounds in self.starts.windows(2) {
            let accesses = &self.accesses[bounds[0]..bounds[1]];
            for wanted in [Role::Read, Role::Write] {
                let named = accesses.iter().filter(|(role, _)| *role == wanted);
                for half in named
                    .flat_map(|(_, halves)| halves.clone())
                    .map(usize::from)
                {
                    if wanted == Role::Write && fresh[half] {
                        unread.insert(half);
                    }
                    fresh.set(half, wanted == Role::Write);
                }
            }
        }
        unread.union_with(&fresh);
        for &position in indexed {
            let named = &mut self.accesses[position].1;
            let limit = (named.start + 2 * WIDEST).min(2 * REGISTERS);
            // Elements of several registers are read one register at a time, which leaves gaps.
            let mut next = named.end;
            while next < limit && next < named.end + 8 {
                next += 2;
                if unread[usize::from(next - 2)] {
                    named.end = next;
                }
            }
        }
    }
}

/// Which function's address each SGPR, or lane of a VGPR, was last given.
#[derive(Default)]
struct Addresses<'a>(HashMap<(Register, &'a str), &'a str>);

impl<'a> Addresses<'a> {
    /// Returns the function that the instruction goes to, if it is known.
    fn follow(&mut self, instruction: &Instruction<'a>) -> Option<&'a str> {
        let symbol = instruction.is_any(&["s_add"]).then(|| instruction.symbol());
        if self.0.is_empty() && symbol.flatten().is_none() {
            return None;
        }
        let operand = |at| instruction.operands().nth(at).unwrap_or_default();
        let place = |at, lane| (registers(operand(at)).start, lane);
        let (to, from) = match instruction.mnemonic {
            _ if instruction.is_call() => return self.0.get(&place(1, "")).copied(),
            "s_setpc_b64" | "s_set_pc_i64"
                if instruction.branch.is_none() && operand(0) != "s[30:31]" =>
            {
                return self.0.get(&place(0, "")).copied();
            }
            "v_writelane_b32" => (place(0, operand(2)), place(1, "")),
            "v_readlane_b32" => (place(0, ""), place(1, operand(2))),
            "s_mov_b32" | "s_mov_b64" | "s_load_dwordx2" | "s_load_b64" => {
                (place(0, ""), place(1, ""))
            }
            _ => {
                self.0
                    .extend(symbol.flatten().map(|name| (place(0, ""), name)));
                return None;
            }
        };
        let is_register = !registers(operand(1)).is_empty();
        match self.0.get(&from).filter(|_| is_register) {
            Some(&name) => self.0.insert(to, name),
            None if registers(operand(0)).is_empty() => None,
            None => self.0.remove(&to),
        };
        None
    }
}
