//! Where a branch rests on an assumption, and one side has nearly all the work, the run takes that side.
//!
//! Otherwise a stand-in that fails a test such as `if (*done) return` would hide the whole kernel.

use isa::access::Direction;
use isa::graph::Graph;
use isa::operand::{EXEC, Operand, Place, VCC};
use isa::{Function, Instruction};

use super::basis::AXES;
use super::{Basis, Runner};
use crate::executable::{Condition, Executable, Semantics};
use crate::scalar::Operation as Scalar;

/// How much an instruction counts for each loop around it, and how much a call and a load do.
const TURNS: f64 = 32.0;
const CALL: f64 = 200.0;
const LOAD: f64 = 16.0;
/// A test of each lane's data that guards no more than a store is left to the stand-ins.
const TRIFLE: f64 = 4.0;
/// A branch on `exec` comes at most so far after the instruction that set it.
const MASK_TO_BRANCH: usize = 4;

/// For each instruction that starts a block, the most work from there to the end of the function or of the turn.
/// It is 0 where every path traps.
pub fn work_ahead(function: &Function, graph: &Graph) -> Vec<f64> {
    let (blocks, mut ahead) = (&graph.blocks, vec![0.0; function.instructions.len()]);
    let mut is_seen = vec![false; blocks.len()];
    let mut pending = vec![(0, false)];
    while let Some((at, has_successors_done)) = pending.pop() {
        let block = &blocks[at];
        let is_forward = |next: &&usize| !block.loops.contains(next);
        let onward = block.successors.iter().filter(is_forward);
        if has_successors_done {
            let own = &function.instructions[block.instructions.clone()];
            let cost = |instruction: &Instruction| match instruction.access() {
                Some(access) if access.direction == Direction::Load => LOAD,
                _ if instruction.is_call() => CALL,
                _ => 1.0,
            };
            let work = own.iter().map(cost).sum::<f64>() * TURNS.powi(block.loops.len() as i32);
            let goes_round = onward.clone().count() < block.successors.len();
            let rest = onward
                .map(|&next| ahead[blocks[next].instructions.start])
                .reduce(f64::max);
            let traps = own.iter().any(Instruction::is_trap) || rest == Some(0.0) && !goes_round;
            if let Some(ahead) = ahead.get_mut(block.instructions.start).filter(|_| !traps) {
                *ahead = work + rest.unwrap_or(0.0);
            }
        } else if !std::mem::replace(&mut is_seen[at], true) {
            pending.push((at, true));
            pending.extend(onward.map(|&next| (next, false)));
        }
    }
    ahead
}

impl Runner<'_> {
    /// Whether a value could as well be another. With no grid, so could the number of the group.
    pub(super) fn is_open(&self, basis: Basis) -> bool {
        basis.has(Basis::ASSUMED)
            || self.start.is_grid_assumed() && basis.has(Basis::GROUP) && !basis.has(Basis::LANE)
    }

    fn open_bits_of(&self, operand: &Operand) -> u64 {
        let Place::Scalar(first) = operand.place else {
            return 0;
        };
        let registers = (first..first + operand.words.min(2)).rev();
        registers.fold(0, |bits, register| {
            let is_open = self.is_open(self.bases[register]);
            bits << 32 | u64::from(if is_open { self.open_bits[register] } else { 0 })
        })
    }

    /// The bits of its result that another assumption could change. So a mask for `tid == 0 && flag` has just one.
    pub(super) fn open_bits_after(&self, instruction: &Executable) -> u64 {
        let operands = &instruction.fields.operands;
        let exec = Operand::new(Place::Scalar(EXEC), 2);
        let (row, sources) = match instruction.semantics {
            Semantics::Scalar(Scalar::Plain(row)) if instruction.fields.traits.is_bitwise => (
                row,
                [&operands[1], operands.get(2).unwrap_or(&Operand::OFF)],
            ),
            Semantics::Scalar(Scalar::SaveExec(row)) => (row, [&operands[1], &exec]),
            _ if instruction.fields.traits.sets_exec => return self.wave.active(),
            _ => return !0,
        };
        let [left, right] = sources.map(|source| {
            let (value, open) = (self.wave.scalar(source), self.open_bits_of(source));
            [value & !open, value | open]
        });
        let result = |case: usize| row(left[case & 1], right[case >> 1], false).0;
        (1..4).fold(0, |open, case| open | (result(case) ^ result(0)))
    }

    /// Whether the branch at a site should be taken, if one side is to be preferred whatever the assumption.
    fn wanted(&self, site: usize, basis: Basis) -> Option<bool> {
        let sites = &self.program.sites;
        let (here, taken, following) = (
            &sites[site],
            sites.get(sites[site].branch?)?,
            sites.get(site + 1)?,
        );
        let stays = |next| {
            here.within
                .is_none_or(|id| self.program.is_inside(next, id))
        };
        let goes_round = here.within.map(|id| self.program.loops[id].header) == here.branch;
        // The remainder of a count, or a test such as `i % n == 0`, means what it says.
        let is_arithmetic = !basis.has(Basis::DATA)
            && (basis.uneven() & !AXES != 0
                || basis.has(Basis::ARGUMENTS)
                    && !basis.without(self.counts).has(Basis::ARGUMENTS));
        let traps = taken.work_ahead.min(following.work_ahead) == 0.0;
        if !traps && (is_arithmetic || !stays(here.branch?) || !stays(site + 1)) {
            return None;
        }
        // What lies beyond the start of a turn is the next turn's.
        let taken = if goes_round {
            following.work_ahead.min(TURNS)
        } else {
            taken.work_ahead
        };
        // A test of a thread's place against a default is right, unless it ends the wave.
        let is_bound = basis.has(Basis::LANE | Basis::GROUP) && !basis.has(Basis::DATA);
        if is_bound && taken.min(following.work_ahead) > LOAD {
            return None;
        }
        let least = if basis.has(Basis::LANE_DATA) && !traps {
            TRIFLE
        } else {
            0.0
        };
        let outweighs = |one: f64, other: f64| one > self.start.guess.lean * other.max(least);
        match () {
            _ if outweighs(taken, following.work_ahead) => Some(true),
            _ if outweighs(following.work_ahead, taken) => Some(false),
            _ => None,
        }
    }

    /// Whether a branch on a condition goes the other way than its value says.
    pub(super) fn overrules(&mut self, site: usize, is_taken: bool, basis: Basis) -> bool {
        if !self.is_open(basis) || self.wanted(site, basis) != Some(!is_taken) {
            return false;
        }
        let can_differ = match self.program.condition(site) {
            Some(Condition::Scc(_)) => true,
            Some(Condition::Vcc(_)) => {
                let open =
                    self.open_bits_of(&Operand::new(Place::Scalar(VCC), 2)) & self.wave.all_lanes();
                open != 0 && self.wave.pair(VCC) & self.wave.all_lanes() & !open == 0
            }
            _ => false,
        };
        self.was_steered |= can_differ;
        self.shared.trace.was_steered |= can_differ;
        can_differ
    }

    /// The instruction at a site has set `exec`, of which some bits are `open`. Later masks are made from that, so it is mended now.
    pub(super) fn steer_lanes(&mut self, site: usize, basis: Basis, open: u64) {
        let mut next = self.program.sites[site..]
            .iter()
            .zip(site..)
            .skip(1)
            .take(MASK_TO_BRANCH);
        let branch = next
            .find(|(later, _)| later.branch.is_some() || later.instruction.mask_change().is_some());
        let Some((_, branch)) = branch else { return };
        let Some(Condition::Exec(jumps_if_any)) = self.program.condition(branch) else {
            return;
        };
        let (active, open) = (self.wave.active(), open & self.wave.all_lanes());
        if active != 0 && !basis.has(Basis::DATA) {
            self.shared.passed_guards.insert(site);
        }
        let Some(taken) = self.wanted(branch, basis) else {
            return;
        };
        let shunned = self.program.sites[branch]
            .branch
            .filter(|_| !taken)
            .unwrap_or(branch + 1);
        let mask = match taken == jumps_if_any {
            // If one wave has the work, the others may well have none.
            true if active == 0 && !self.shared.passed_guards.contains(&site) => open,
            false if self.program.sites[shunned].work_ahead == 0.0 => active & !open,
            _ => active,
        };
        if mask != active {
            self.wave.set_pair(EXEC, mask);
            (self.was_steered, self.shared.trace.was_steered) = (true, true);
        }
    }
}
