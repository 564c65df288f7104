//! What one instruction asks of each part of the GPU, and how long its result takes.
//!
//! A part that a compute unit or the whole GPU shares is divided among the SIMDs. So every figure
//! is in cycles of one SIMD's share.

use amdgpu::Gpu;
use amdgpu::product::Product;
use isa::access::{Direction, Unit};
use wave::Space;
use wave::dry::{self, Basis, Event, Touch, Trace};

use super::code::Code;
use crate::result::Bound;
use crate::run::{Run, touches};
use isa::work::{MatrixRate, Rate, Work};

/// The parts of the GPU that waves queue for.
pub const PARTS: [Bound; 7] = [
    Bound::Vector,
    Bound::Matrix,
    Bound::Scalar,
    Bound::Lds,
    Bound::L1,
    Bound::L2,
    Bound::Memory,
];
pub const VECTOR: usize = 0;
pub const MATRIX: usize = 1;
const SCALAR: usize = 2;
pub const LDS: usize = 3;
pub const L1: usize = 4;
pub const L2: usize = 5;
pub const MEMORY: usize = 6;

/// Cycles for each of [`PARTS`].
pub type Demands = [f64; PARTS.len()];

#[derive(Default)]
pub struct Cost {
    /// Until the wave can go on.
    pub issue: f64,
    pub demands: Demands,
    /// Until an access is done.
    pub latency: f64,
}

/// A GPU that is full of one kernel's waves.
pub struct Machine<'a> {
    pub product: &'a Product,
    pub gpu: Gpu,
    run: &'a Run,
    /// In a compute unit.
    pub simds: f64,
    waves_in_unit: f64,
    /// The share of a wave's lines that no other wave of its group wants.
    own_lines: f64,
    scratch_bytes: f64,
}

impl<'a> Machine<'a> {
    pub fn new(
        product: &'a Product,
        gpu: Gpu,
        run: &'a Run,
        trace: &Trace,
        waves_per_simd: f64,
    ) -> Machine<'a> {
        let (mut by_waves, mut by_group, mut scratch) =
            (0.0, 0.0, std::collections::BTreeSet::new());
        for (event, touch) in touches(trace.events()) {
            by_waves += event.weight * f64::from(touch.new_to_wave);
            by_group += event.weight * f64::from(touch.new_to_group);
            if touch.space == Space::Scratch {
                let words = |at: u64| at / 4..(at + u64::from(touch.bytes)).div_ceil(4);
                scratch.extend(words(touch.first).chain(words(touch.last)));
            }
        }
        let simds = f64::from(gpu.simds() / gpu.units());
        Machine {
            product,
            gpu,
            run,
            simds,
            waves_in_unit: waves_per_simd * simds,
            own_lines: if by_waves > 0.0 {
                by_group / by_waves
            } else {
                1.0
            },
            scratch_bytes: (4 * scratch.len()) as f64 * f64::from(gpu.wave_size),
        }
    }

    pub fn all_simds(&self) -> f64 {
        self.simds * f64::from(self.product.compute_units)
    }

    /// The bytes that memory moves in so many cycles of one SIMD's share.
    pub fn memory_bytes(&self, cycles: f64) -> f64 {
        cycles * self.product.bytes_per_cycle() / self.all_simds()
    }

    pub fn cost(&self, code: &Code, event: &Event) -> Cost {
        let (cycles, latency) = (self.product.cycles, self.product.latency);
        let slot = f64::from(cycles.plain);
        // RDNA takes two passes over a wave of 64 lanes.
        let passes = if self.gpu.processor.has_wgp_mode {
            f64::from(self.gpu.wave_size / 32)
        } else {
            1.0
        };
        let mut cost = Cost {
            issue: slot,
            ..Cost::default()
        };
        match (code.work(event.site), event.touch.as_deref()) {
            (_, Some(touch)) => self.access(&mut cost, event, touch),
            (Work::Vector(rate, _), _) => {
                cost.issue = passes
                    * f64::from(match rate {
                        Rate::Plain => cycles.plain,
                        Rate::Transcendental => cycles.transcendental,
                        Rate::IntegerProduct => cycles.integer_product,
                        Rate::Double => cycles.double,
                        Rate::DoubleTranscendental => cycles.double.max(cycles.transcendental),
                    });
                cost.demands[VECTOR] = cost.issue;
            }
            (
                Work::Matrix(
                    MatrixRate {
                        factor,
                        is_double,
                        is_float,
                    },
                    _,
                ),
                _,
            ) => {
                let base = if is_double {
                    cycles.double_matrix
                } else if is_float {
                    cycles.float_matrix
                } else {
                    cycles.matrix
                };
                cost.demands[MATRIX] = factor * f64::from(base);
                // RDNA has no unit of its own for these.
                cost.issue = if self.gpu.processor.has_wgp_mode {
                    cost.demands[MATRIX]
                } else {
                    slot
                };
                cost.demands[VECTOR] = cost.issue;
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
            (Work::Wait(_) | Work::Barrier, _) => {}
        }
        cost
    }

    fn access(&self, cost: &mut Cost, event: &Event, touch: &Touch) {
        let (product, latency) = (self.product, self.product.latency);
        if touch.unit == Unit::Flat {
            // Its addresses pass through both, at their full rates, before either knows whose it is.
            cost.demands[LDS] = self.simds * f64::from(self.gpu.wave_size / 32);
            cost.demands[L1] = self.simds * f64::from(self.gpu.wave_size / 16);
        }
        let (part, cycles) = match (touch.space, touch.unit) {
            (Space::Lds, _) => (LDS, self.simds * f64::from(touch.cycles)),
            (_, Unit::Scalar) => (SCALAR, product.cycles.plain.into()),
            _ => (L1, self.simds * f64::from(touch.cycles)),
        };
        cost.demands[part] += cycles;
        if touch.space == Space::Lds {
            cost.latency = latency.lds.into();
            return;
        }
        let (past_l1, past_l2) = self.traffic(event, touch);
        cost.demands[L2] = past_l1.bytes * self.all_simds() / f64::from(product.l2_bytes_per_cycle);
        cost.demands[MEMORY] = past_l2.bytes * self.all_simds() / product.bytes_per_cycle();
        let [l1, l2, store, memory] =
            [latency.l1, latency.l2, latency.store, latency.memory].map(f64::from);
        cost.latency = match touch.direction {
            // A spill is done once the L2 has it.
            Direction::Store if touch.space == Space::Scratch => l2,
            Direction::Store => l2 + past_l2.chance * (store - l2),
            _ => l1 + past_l1.chance * (l2 - l1) + past_l2.chance * (memory - l2),
        };
    }

    /// What goes on to the L2, and what goes on to memory.
    fn traffic(&self, event: &Event, touch: &Touch) -> (Miss, Miss) {
        let (product, line) = (self.product, f64::from(self.product.line_bytes));
        let l2_in_unit = f64::from(product.l2_bytes / product.compute_units);
        // The share of uses that miss, when so many bytes compete for a cache.
        let overflow = |wanted: f64, capacity: f64| (1.0 - capacity / wanted).max(0.0);
        let writes_through = touch.direction != Direction::Load || touch.is_coherent;
        if touch.space == Space::Scratch {
            let (bytes, wanted) = (
                f64::from(event.lanes * touch.bytes.max(4)),
                self.scratch_bytes * self.waves_in_unit,
            );
            let past_l1 = if writes_through {
                1.0
            } else {
                overflow(wanted, product.l1_bytes.into())
            };
            return [past_l1, overflow(wanted, l2_in_unit)]
                .map(|chance| Miss {
                    bytes: chance * bytes,
                    chance,
                })
                .into();
        }
        if touch.buffer() == dry::buffer_of(dry::DISPATCH_PACKET) {
            // The packet lies in memory that the GPU does not cache.
            return (
                Miss {
                    bytes: line,
                    chance: 1.0,
                },
                Miss {
                    bytes: 0.0,
                    chance: 1.0,
                },
            );
        }
        let is_for_all = !event.basis.has(Basis::GROUP);
        let sharing = match self.run.sharing.get(&touch.buffer()) {
            _ if is_for_all => self.run.sharing_by_all,
            Some(&sharing) if touch.direction != Direction::Store => sharing,
            _ => 1.0,
        };
        if is_for_all && touch.unit == Unit::Scalar && touch.step == 0 {
            return Default::default();
        }
        let since = f64::from(touch.distance) * line * self.waves_in_unit * self.own_lines;
        let seen =
            (f64::from(touch.lines) - f64::from(touch.new_to_wave)).max(0.0) * self.own_lines;
        let miss = |again: f64, share: f64| Miss {
            bytes: (f64::from(touch.new_to_group) + again * seen) * line * share,
            chance: f64::from(touch.miss_rate).max(again) * share,
        };
        let past_l1 = match writes_through {
            true => Miss {
                bytes: f64::from(touch.lines) * line,
                chance: 1.0,
            },
            false => miss(overflow(since, product.l1_bytes.into()), 1.0),
        };
        (
            past_l1,
            miss(overflow(since / sharing, l2_in_unit), sharing.recip()),
        )
    }
}

#[derive(Default)]
struct Miss {
    bytes: f64,
    /// That the wave must wait for them.
    chance: f64,
}
