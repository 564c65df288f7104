//! What one instruction asks of each part of the GPU, and how long its result takes.
//!
//! A part that a compute unit or the whole GPU shares is divided among the SIMDs. So every figure
//! is in cycles of one SIMD's share.

use std::collections::BTreeSet;

use amdgpu::Gpu;
use amdgpu::product::{
    ATOMIC_NANOSECONDS, GROUP_START_NANOSECONDS, Product, WRITE_BACK_NANOSECONDS,
};
use isa::access::{Direction, Unit};
use isa::work::{MatrixForm, MatrixRate, Rate, Work};
use wave::Space;
use wave::dry::{self, Basis, Event, Touch, Trace};

use crate::code::Code;
use crate::result::Bound;
use crate::reuse::{Reuse, overflow};
use crate::run::touches;

/// The parts of the GPU that waves queue for.
pub const PARTS: [Bound; 10] = [
    Bound::Vector,
    Bound::Matrix,
    Bound::Scalar,
    Bound::Lds,
    Bound::L1,
    Bound::L2,
    Bound::LastCache,
    Bound::Memory,
    Bound::Atomics,
    Bound::Fences,
];
pub const VECTOR: usize = 0;
pub const MATRIX: usize = 1;
pub const SCALAR: usize = 2;
pub const LDS: usize = 3;
pub const L1: usize = 4;
/// The parts from here on serve the whole GPU.
pub const L2: usize = 5;
pub const MEMORY: usize = 7;
pub const ATOMICS: usize = 8;
const FENCES: usize = 9;

/// Cycles for each of [`PARTS`].
pub type Demands = [f64; PARTS.len()];

#[derive(Default)]
pub struct Cost {
    /// Until the wave can go on.
    pub issue: f64,
    pub demands: Demands,
    /// Until an access is done.
    pub latency: f64,
    /// The cycles in which it draws as much power as the densest arithmetic.
    pub load: f64,
}

/// How many work-groups run together.
#[derive(Clone, Copy)]
pub struct Company {
    pub groups_in_unit: f64,
    pub groups_in_gpu: f64,
    /// The groups that a unit runs from first to last.
    pub groups_for_unit: f64,
}

/// A GPU that runs one kernel's waves.
pub struct Machine<'a> {
    pub product: &'a Product,
    pub gpu: Gpu,
    reuse: &'a Reuse,
    company: Company,
    /// In a compute unit.
    pub simds: f64,
    pub waves_in_group: f64,
    /// The share of a wave's lines that no other wave of its group wants.
    own_lines: f64,
    scratch_bytes: f64,
    /// The share of instructions that are not in their cache.
    fetched: f64,
    /// Of the instructions that a wave runs.
    pub code_bytes: u32,
}

/// The bytes of an access that get as far as each level, and the chance that the wave must wait for that.
#[derive(Default)]
pub struct Traffic {
    pub to_l1: f64,
    pub past_l1: Miss,
    pub past_l2: Miss,
    pub to_memory: Miss,
    /// The bytes that no group has touched before, which any order would have to move.
    pub needed: f64,
}

#[derive(Clone, Copy, Default)]
pub struct Miss {
    pub bytes: f64,
    chance: f64,
}

impl Cost {
    pub fn scale(&mut self, factor: f64) {
        (self.issue, self.latency, self.load) = (
            self.issue * factor,
            self.latency * factor,
            self.load * factor,
        );
        self.demands = self.demands.map(|demand| demand * factor);
    }
}

impl<'a> Machine<'a> {
    pub fn new(
        product: &'a Product,
        gpu: Gpu,
        reuse: &'a Reuse,
        company: Company,
        code: &Code,
        trace: &Trace,
    ) -> Machine<'a> {
        let (mut by_waves, mut by_group, mut scratch) = (0.0, 0.0, BTreeSet::new());
        for (event, touch) in touches(trace.events()) {
            by_waves += event.weight * f64::from(touch.new_to_wave);
            by_group += event.weight * f64::from(touch.new_to_group);
            if touch.space == Space::Scratch {
                let words = |at: u64| at / 4..(at + u64::from(touch.bytes)).div_ceil(4);
                scratch.extend(words(touch.first).chain(words(touch.last)));
            }
        }
        let mut sizes = vec![0; code.instructions.len()];
        for event in &trace.waves[0] {
            if sizes[event.site] == 0 {
                sizes[event.site] = code.instructions[event.site].usual_bytes();
            }
        }
        let code_bytes: u32 = sizes.iter().sum();
        Machine {
            product,
            gpu,
            reuse,
            company,
            simds: f64::from(gpu.simds() / gpu.units()),
            waves_in_group: trace.waves.len() as f64,
            own_lines: if by_waves > 0.0 {
                by_group / by_waves
            } else {
                1.0
            },
            scratch_bytes: (4 * scratch.len()) as f64 * f64::from(gpu.wave_size),
            fetched: overflow(code_bytes.into(), product.instruction_cache_bytes.into()),
            code_bytes,
        }
    }

    pub fn all_simds(&self) -> f64 {
        self.simds * f64::from(self.product.compute_units)
    }

    /// A wave's part in the time between the starts of two work-groups.
    pub fn start_cycles(&self) -> f64 {
        GROUP_START_NANOSECONDS * self.product.gigahertz * self.simds / self.waves_in_group
    }

    /// The share of the L2, of the last-level cache and of memory that so many bytes take.
    pub fn streaming(&self, [past_l1, past_l2, to_memory]: [f64; 3]) -> [f64; 3] {
        let product = self.product;
        let last_cache = if product.last_cache_bytes > 0 {
            past_l2 / f64::from(product.last_cache_bytes_per_cycle)
        } else {
            0.0
        };
        [
            past_l1 / f64::from(product.l2_bytes_per_cycle),
            last_cache,
            to_memory / product.bytes_per_cycle(),
        ]
        .map(|cycles| cycles * self.all_simds())
    }

    pub fn cost(&self, code: &Code, event: &Event) -> Cost {
        let (cycles, latency) = (self.product.cycles, self.product.latency);
        let (slot, is_rdna) = (f64::from(cycles.plain), self.gpu.processor.has_wgp_mode);
        // RDNA takes two passes over a wave of 64 lanes.
        let passes = if is_rdna {
            f64::from(self.gpu.wave_size / 32)
        } else {
            1.0
        };
        let mut cost = Cost {
            issue: slot,
            ..Cost::default()
        };
        match (code.work(event.site), event.touch.as_deref()) {
            (_, Some(touch)) => self.access(&mut cost, code, event, touch),
            (Work::Vector(rate, flops), _) => {
                cost.issue = passes
                    * f64::from(match rate {
                        Rate::Plain => cycles.plain,
                        Rate::Transcendental => cycles.transcendental,
                        Rate::IntegerProduct => cycles.integer_product,
                        Rate::Double => cycles.double,
                        Rate::DoubleTranscendental => cycles.double.max(4 * cycles.plain),
                    });
                cost.demands[VECTOR] = cost.issue;
                // The densest is a multiply-add of two floats, or of one double.
                let most = if rate == Rate::Double { 2.0 } else { 4.0 };
                cost.load =
                    slot * f64::from(flops * event.lanes) / f64::from(self.gpu.wave_size) / most;
            }
            (Work::Matrix(MatrixRate { factor, form }, _), _) => {
                let (base, overlaps) = match form {
                    MatrixForm::Halves => (cycles.matrix[0], true),
                    MatrixForm::Bytes => (cycles.matrix[1], true),
                    MatrixForm::Nibbles => (cycles.matrix[2], true),
                    MatrixForm::Blocks => (cycles.float_matrix, true),
                    MatrixForm::Floats => (cycles.float_matrix, self.product.overlaps_float_matrix),
                    MatrixForm::Doubles => (cycles.double_matrix, false),
                };
                cost.load = factor * f64::from(base);
                // RDNA has no unit of its own for these.
                cost.issue = if overlaps && !is_rdna {
                    slot
                } else {
                    cost.load
                };
                (cost.demands[MATRIX], cost.demands[VECTOR]) = (cost.load, cost.issue);
            }
            (Work::Scalar | Work::Branch, _) => cost.demands[SCALAR] = slot,
            (Work::Pause(slots), _) => cost.issue = slot * f64::from(slots),
            (Work::Lds, _) => {
                cost.demands[LDS] = self.simds * f64::from(self.gpu.wave_size / 32);
                cost.latency = latency.lds.into();
            }
            // An image, or the like.
            (Work::Memory | Work::ScalarMemory, _) => {
                cost.demands[L1] = self.simds * f64::from(self.gpu.wave_size / 4);
                cost.latency = latency.l2.into();
            }
            (Work::WriteBack, _) => {
                cost.demands[FENCES] =
                    WRITE_BACK_NANOSECONDS * self.product.gigahertz * self.all_simds()
                        / f64::from(self.product.dies);
                cost.latency = latency.last_cache.into();
            }
            (Work::Wait(_) | Work::Barrier, _) => {}
        }
        if self.fetched > 0.0 {
            let lines = f64::from(code.instructions[event.site].usual_bytes())
                / f64::from(self.product.line_bytes);
            cost.issue += self.fetched * lines * f64::from(latency.l2);
        }
        cost
    }

    /// What a flat access adds. Its addresses pass through both LDS and the L1 before either knows whose it is.
    pub fn flat_demands(&self) -> [(usize, f64); 2] {
        [(LDS, 32), (L1, 16)]
            .map(|(part, lanes)| (part, self.simds * f64::from(self.gpu.wave_size / lanes)))
    }

    fn access(&self, cost: &mut Cost, code: &Code, event: &Event, touch: &Touch) {
        let (product, latency) = (self.product, self.product.latency);
        if touch.unit == Unit::Flat {
            self.flat_demands()
                .into_iter()
                .for_each(|(part, cycles)| cost.demands[part] = cycles);
        }
        if touch.space == Space::Lds {
            let is_by_lane = is_misaligned(event, touch)
                || touch.direction == Direction::Atomic
                    && code.instructions[event.site].adds_floats_in_lds();
            let by_lane = if is_by_lane {
                event.lanes * (touch.bytes / touch.piece.max(1))
            } else {
                0
            };
            cost.demands[LDS] += self.simds * f64::from(touch.cycles.max(by_lane));
            cost.latency = latency.lds.into();
            return;
        }
        match touch.unit {
            Unit::Scalar => cost.demands[SCALAR] += f64::from(product.cycles.plain),
            _ => cost.demands[L1] += self.simds * f64::from(touch.cycles),
        }
        let Traffic {
            past_l1,
            past_l2,
            to_memory,
            ..
        } = self.traffic(event, touch);
        cost.demands[L2..=MEMORY]
            .copy_from_slice(&self.streaming([past_l1, past_l2, to_memory].map(|miss| miss.bytes)));
        let [l1, l2, last_cache, memory] =
            [latency.l1, latency.l2, latency.last_cache, latency.memory].map(f64::from);
        cost.latency = match touch.direction {
            // A spill is done once the L2 has it.
            Direction::Store if touch.space == Space::Scratch => l2,
            Direction::Store => l2 + past_l2.chance * (last_cache - l2),
            _ => {
                l1 + past_l1.chance * (l2 - l1)
                    + past_l2.chance * (last_cache - l2)
                    + to_memory.chance * (memory - last_cache)
            }
        };
        // Where data gives the addresses, it is not known whether they meet.
        if (touch.space, touch.direction) == (Space::Global, Direction::Atomic)
            && !event.basis.has(Basis::DATA)
        {
            let (each, lines) = (
                ATOMIC_NANOSECONDS * product.gigahertz * f64::from(touch.crowd),
                f64::from(touch.lines),
            );
            cost.demands[ATOMICS] = each * lines * self.all_simds()
                / self
                    .reuse
                    .fate(event, touch)
                    .lines_in_round
                    .max(lines)
                    .max(1.0);
            cost.latency += each;
            if touch.swaps {
                cost.scale(retries(touch));
            }
        }
    }

    /// For an access to global memory or scratch.
    pub fn traffic(&self, event: &Event, touch: &Touch) -> Traffic {
        let (product, line) = (self.product, f64::from(self.product.line_bytes));
        let waves_in_unit =
            self.company.groups_in_unit * self.waves_in_group / f64::from(self.gpu.units());
        let waves_in_gpu = self.company.groups_in_gpu * self.waves_in_group;
        // The chances to miss each cache, if every wave has brought in so many bytes in between.
        let chances = |bytes: f64, past_l2: f64| {
            let [l2, last_cache] = [product.l2_bytes, product.last_cache_bytes]
                .map(|capacity| overflow(bytes * past_l2 * waves_in_gpu, capacity.into()));
            [
                overflow(bytes * waves_in_unit, product.l1_bytes.into()),
                l2,
                last_cache.min(l2),
            ]
        };
        let writes_through = touch.direction != Direction::Load || touch.is_coherent;
        if touch.space == Space::Scratch {
            let (bytes, mut chances) = (
                f64::from(event.lanes * touch.bytes.max(4)),
                chances(self.scratch_bytes, 1.0),
            );
            chances[0] = if writes_through { 1.0 } else { chances[0] };
            let [past_l1, past_l2, to_memory] = chances.map(|chance| Miss {
                bytes: chance * bytes,
                chance,
            });
            return Traffic {
                to_l1: bytes,
                past_l1,
                past_l2,
                to_memory,
                needed: 0.0,
            };
        }
        if touch.buffer() == dry::buffer_of(dry::DISPATCH_PACKET) {
            // The packet lies in memory that the GPU does not cache.
            let [past_l1, past_l2, to_memory] =
                [line, 0.0, 0.0].map(|bytes| Miss { bytes, chance: 1.0 });
            return Traffic {
                to_l1: line,
                past_l1,
                past_l2,
                to_memory,
                needed: 0.0,
            };
        }
        let is_for_all = !event.basis.has(Basis::GROUP);
        if is_for_all && touch.unit == Unit::Scalar && touch.step == 0 {
            return Traffic::default();
        }
        let (fate, all) = (self.reuse.fate(event, touch), f64::from(touch.lines) * line);
        let since =
            |lines: f32| chances(f64::from(lines) * line * self.own_lines, self.reuse.past_l2);
        let mut again = since(touch.distance);
        // The L1 takes the waves' accesses in turn, so even between two in a row, each other wave makes one.
        again[0] = since(touch.distance.max(touch.lines as f32))[0];
        let seen = (all - f64::from(touch.new_to_wave) * line).max(0.0) * self.own_lines;
        let new = f64::from(touch.new_to_group) * line;
        let miss = |again: f64, share: f64| Miss {
            bytes: (new + again * seen) * share,
            chance: f64::from(touch.miss_rate).max(again) * share,
        };
        // A unit fetches a small table once, and a large one for each round of its groups.
        let in_l1 = match is_for_all {
            true => (overflow(self.reuse.bytes_for_all, product.l1_bytes.into())
                / self.company.groups_in_unit)
                .max(self.company.groups_for_unit.recip()),
            false => 1.0,
        };
        let mut traffic = Traffic {
            to_l1: all,
            past_l1: if writes_through {
                Miss {
                    bytes: all,
                    chance: 1.0,
                }
            } else {
                miss(again[0], in_l1)
            },
            past_l2: miss(again[1], fate.past_l2),
            to_memory: miss(again[2], fate.to_memory),
            needed: new * fate.first,
        };
        // An atomic reads and writes. A swap follows a load, which has done the first.
        if touch.direction == Direction::Atomic && !touch.swaps {
            traffic.past_l2.bytes *= 2.0;
            traffic.to_memory.bytes *= 2.0;
            traffic.needed *= 2.0;
        }
        traffic
    }
}

/// A stand-in's alignment says nothing.
pub fn is_misaligned(event: &Event, touch: &Touch) -> bool {
    touch.is_misaligned && !event.basis.has(Basis::DATA | Basis::SKIPPED)
}

/// Of the lanes that swap at one address, one succeeds in each turn. The dry run makes only the first turn.
pub fn retries(touch: &Touch) -> f64 {
    touch.crowd.into()
}
