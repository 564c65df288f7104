//! The table of GPUs that time can be estimated for. Every constant of the model is here.
//!
//! | Constants | Source |
//! |---|---|
//! | units, dies, clock, peak bandwidth, cache sizes | AMD's data sheets, and ROCm's table of GPU hardware |
//! | bytes a cycle of the L1 and the L2, line sizes | AMD's CDNA and RDNA white papers, and ROCm Compute Profiler's manual |
//! | bandwidth of the last-level cache | Chips and Cheese, on an MI300X |
//! | cycles of vector instructions | LLVM's scheduling models, in `SISchedule.td`; the CDNA 4 white paper |
//! | cycles of matrix instructions | AMD's `amd_matrix_instruction_calculator`; LLVM's model for gfx950 |
//! | latencies, and the clock under dense arithmetic | RRZE-HPC's `gpu-benches`, on an MI210, an MI300X and an RX 6900 XT |
//! | LDS | AMD's ISA manuals for the banks, and its GCN talks for the latency |
//!
//! Where nothing is published for a GPU, it has the figures of its nearest relative. The rows of the MI308X and
//! the 8060S, and RDNA's bandwidths of the last-level cache, have not been checked against a source or a timing.

/// The share of its peak that memory sustains. AMD's acceptance guide asks an MI300X for 3,885 GB/s
/// of its 5,300 in BabelStream's triad.
const SUSTAINED: f64 = 3885.0 / 5300.0;

/// What a launch takes, however little it does. Fitted: sarchlab's shortest time on an MI300A is 4.1 µs.
pub const LAUNCH_SECONDS: f64 = 4e-6;
/// A compute unit gets a new work-group no more often. Fitted: an MI300A starts sarchlab's one-wave groups 0.5 ns apart.
pub const GROUP_START_NANOSECONDS: f64 = 0.5 * 228.0;
/// From one atomic to the next at the same address, in sarchlab's microbenchmark on an MI300X.
pub const ATOMIC_NANOSECONDS: f64 = 9.46;
/// From one write-back of a die's L2 to the next. Fitted to the ratio that PyTorch's pull request 176812 reports.
pub const WRITE_BACK_NANOSECONDS: f64 = 48.0;
/// A cache writes back only the parts of a line, of this size, that were changed.
pub const SECTOR_BYTES: u32 = 32;
pub const MAX_DIES: usize = 8;

#[derive(Clone, Copy, Debug)]
pub struct Product {
    pub name: &'static str,
    pub processor: &'static str,
    pub compute_units: u32,
    /// Each has its own L2. Work-groups are dealt to them in turn.
    pub dies: u32,
    pub gigahertz: f64,
    /// The share of that clock which its power allows while all of its arithmetic is at work.
    pub clock_under_load: f64,
    pub peak_gigabytes_per_second: f64,
    /// For each compute unit. RDNA calls this cache its L0.
    pub l1_bytes: u32,
    pub l1_bytes_per_cycle: u32,
    pub instruction_cache_bytes: u32,
    pub line_bytes: u32,
    /// For the whole GPU.
    pub l2_bytes: u32,
    pub l2_bytes_per_cycle: u32,
    /// AMD calls this the Infinity Cache. It has no bytes if there is none.
    pub last_cache_bytes: u32,
    pub last_cache_bytes_per_cycle: u32,
    pub lds_banks: u32,
    /// Whether vector instructions can run beside a matrix product of floats. None can beside one of doubles.
    pub overlaps_float_matrix: bool,
    pub cycles: Cycles,
    pub latency: Latency,
}

/// How long an instruction keeps its unit busy, for a wave of the usual size.
#[derive(Clone, Copy, Debug)]
pub struct Cycles {
    pub plain: u32,
    pub transcendental: u32,
    pub integer_product: u32,
    pub double: u32,
    /// A 16x16 product of numbers with 16, 8 and 4 bits.
    pub matrix: [u32; 3],
    /// A 16x16x4 product of floats, and one of doubles.
    pub float_matrix: u32,
    pub double_matrix: u32,
}

/// In cycles.
#[derive(Clone, Copy, Debug)]
pub struct Latency {
    pub lds: u32,
    pub l1: u32,
    pub l2: u32,
    /// That of memory, if there is none. A store is done when it gets here.
    pub last_cache: u32,
    pub memory: u32,
}

#[rustfmt::skip]
mod rows {
    use super::{Cycles, Latency, Product as P};

    const MI250X: P = P {
        name: "MI250X", processor: "gfx90a", compute_units: 110, dies: 1, gigahertz: 1.7, clock_under_load: 1.0,
        peak_gigabytes_per_second: 1638.0, l1_bytes: 16 << 10, l1_bytes_per_cycle: 64, instruction_cache_bytes: 64 << 10, line_bytes: 64,
        l2_bytes: 8 << 20, l2_bytes_per_cycle: 4096, last_cache_bytes: 0, last_cache_bytes_per_cycle: 0, lds_banks: 32, overlaps_float_matrix: true,
        cycles: Cycles { plain: 4, transcendental: 16, integer_product: 4, double: 4, matrix: [32; 3], float_matrix: 32, double_matrix: 32 },
        latency: Latency { lds: 64, l1: 128, l2: 249, last_cache: 650, memory: 650 },
    };
    const MI300X: P = P {
        name: "MI300X", processor: "gfx942", compute_units: 304, dies: 8, gigahertz: 2.1, clock_under_load: 1200.0 / 2100.0,
        peak_gigabytes_per_second: 5300.0, l1_bytes: 32 << 10, line_bytes: 128, l2_bytes: 32 << 20, l2_bytes_per_cycle: 16384,
        last_cache_bytes: 256 << 20, last_cache_bytes_per_cycle: 5667, overlaps_float_matrix: false,
        cycles: Cycles { matrix: [16; 3], ..MI250X.cycles },
        latency: Latency { lds: 64, l1: 120, l2: 213, last_cache: 457, memory: 890 }, ..MI250X
    };
    const MI355X: P = P {
        name: "MI355X", processor: "gfx950", compute_units: 256, gigahertz: 2.4, peak_gigabytes_per_second: 8000.0,
        lds_banks: 64, cycles: Cycles { transcendental: 8, double_matrix: 64, ..MI300X.cycles }, ..MI300X
    };
    const RX6900XT: P = P {
        name: "RX6900XT", processor: "gfx1030", compute_units: 80, gigahertz: 2.25, peak_gigabytes_per_second: 512.0,
        l1_bytes_per_cycle: 128, instruction_cache_bytes: 32 << 10, line_bytes: 128, l2_bytes: 4 << 20, l2_bytes_per_cycle: 2048,
        last_cache_bytes: 128 << 20, last_cache_bytes_per_cycle: 850,
        cycles: Cycles { plain: 1, transcendental: 4, integer_product: 4, double: 16, ..MI250X.cycles },
        latency: Latency { lds: 64, l1: 73, l2: 221, last_cache: 420, memory: 2000 }, ..MI250X
    };
    const RX7900XTX: P = P {
        name: "RX7900XTX", processor: "gfx1100", compute_units: 96, gigahertz: 2.5, peak_gigabytes_per_second: 960.0,
        l1_bytes: 32 << 10, l2_bytes: 6 << 20, l2_bytes_per_cycle: 3072, last_cache_bytes: 96 << 20, last_cache_bytes_per_cycle: 2304,
        cycles: Cycles { double: 32, matrix: [32, 32, 16], ..RX6900XT.cycles }, ..RX6900XT
    };

    /// The first for each processor is its default. An MI250X or an MI250 is one die of the two.
    pub const PRODUCTS: &[P] = &[
        MI250X,
        P { name: "MI250", compute_units: 104, ..MI250X },
        P { name: "MI210", compute_units: 104, ..MI250X },
        MI300X,
        P { name: "MI300A", compute_units: 228, dies: 6, l2_bytes: 24 << 20, l2_bytes_per_cycle: 12288, ..MI300X },
        P { name: "MI308X", compute_units: 80, dies: 4, gigahertz: 1.42, clock_under_load: 1.0, l2_bytes: 16 << 20, l2_bytes_per_cycle: 8192, ..MI300X },
        P { name: "MI325X", peak_gigabytes_per_second: 6000.0, ..MI300X },
        MI355X,
        P { name: "MI350X", gigahertz: 2.2, ..MI355X },
        P {
            name: "MI100", processor: "gfx908", compute_units: 120, gigahertz: 1.5, peak_gigabytes_per_second: 1229.0,
            instruction_cache_bytes: 32 << 10, l2_bytes_per_cycle: 2048, cycles: Cycles { integer_product: 16, double: 8, ..MI250X.cycles }, ..MI250X
        },
        RX6900XT,
        P {
            name: "W6600", processor: "gfx1032", compute_units: 28, gigahertz: 2.9, peak_gigabytes_per_second: 224.0,
            l2_bytes: 2 << 20, l2_bytes_per_cycle: 1024, last_cache_bytes: 32 << 20, last_cache_bytes_per_cycle: 425, ..RX6900XT
        },
        RX7900XTX,
        P { name: "W7900", peak_gigabytes_per_second: 864.0, ..RX7900XTX },
        P { name: "W7800", compute_units: 70, peak_gigabytes_per_second: 576.0, l2_bytes_per_cycle: 2048, last_cache_bytes: 64 << 20, ..RX7900XTX },
        P {
            name: "8060S", processor: "gfx1151", compute_units: 40, gigahertz: 2.9, peak_gigabytes_per_second: 256.0,
            l2_bytes: 2 << 20, l2_bytes_per_cycle: 1024, last_cache_bytes: 32 << 20, last_cache_bytes_per_cycle: 350, ..RX7900XTX
        },
        P {
            name: "RX9070XT", processor: "gfx1201", compute_units: 64, gigahertz: 2.97, peak_gigabytes_per_second: 640.0,
            l2_bytes: 8 << 20, l2_bytes_per_cycle: 2048, last_cache_bytes: 64 << 20, last_cache_bytes_per_cycle: 1024,
            cycles: Cycles { matrix: [16, 8, 8], ..RX7900XTX.cycles }, ..RX7900XTX
        },
    ];
}

pub use rows::PRODUCTS;

impl Product {
    /// Case, spaces and dashes do not matter.
    pub fn named(name: &str) -> Option<&'static Product> {
        let name = name.replace([' ', '-'], "");
        PRODUCTS
            .iter()
            .find(|each| each.name.eq_ignore_ascii_case(&name))
    }

    /// By what a driver calls it, such as `AMD Instinct MI300A`, or else the default for its processor, which may be empty.
    pub fn known_as(name: &str, processor: &str) -> Option<&'static Product> {
        let name = name.replace([' ', '-'], "").to_uppercase();
        let fits = |product: &&Product| {
            name.contains(product.name) && [product.processor, ""].contains(&processor)
        };
        let named = PRODUCTS
            .iter()
            .filter(fits)
            .max_by_key(|product| product.name.len());
        named.or(Product::default_for(processor))
    }

    pub fn default_for(processor: &str) -> Option<&'static Product> {
        PRODUCTS.iter().find(|each| each.processor == processor)
    }

    /// The default for a processor, or else for the one whose name starts most like its own.
    pub fn nearest_to(processor: &str) -> &'static Product {
        let processor = processor.replace('-', "");
        let likeness = |product: &&Product| {
            let pairs = product.processor.chars().zip(processor.chars());
            let common = pairs.take_while(|(one, other)| one == other).count();
            // What is older than all of them is most like the oldest.
            (common, product.processor == "gfx908")
        };
        let nearest = PRODUCTS.iter().rev().max_by_key(likeness);
        nearest.expect("the table has rows")
    }

    /// The median error of estimates against times from this GPU, in the family of kernels where it is largest.
    /// `ci/bench/measured.sh` fails if it finds more.
    pub fn measured_error(&self) -> Option<f64> {
        match self.name {
            "MI250X" => Some(0.25),
            "MI300A" => Some(0.2),
            "MI355X" => Some(0.2),
            _ => None,
        }
    }

    /// What memory sustains.
    pub fn bytes_per_cycle(&self) -> f64 {
        SUSTAINED * self.peak_gigabytes_per_second / self.gigahertz
    }
}
