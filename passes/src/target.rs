//! What a function is compiled for: its GPU, its bounds, and whether the passes may touch it.

use amdgpu::llvm::Ability::OmitsImpliedWaves;
use amdgpu::message::Bounds;
use amdgpu::setting::{SKIP, WAVES};
use amdgpu::{Gpu, PROCESSORS, Processor};
use foldhash::HashSet;

use crate::llvm::host::{self, FLAGS};
use crate::llvm::{Function, Module};
use crate::order::Order;

pub const FLAT: u32 = 0;
pub const GLOBAL: u32 = 1;
pub const LDS: u32 = 3;
pub const CONSTANT: u32 = 4;
pub const PRIVATE: u32 = 5;

/// Only the address spaces up to that of 32-bit constants are known to be plain integers.
pub fn is_non_integral(address_space: u32) -> bool {
    address_space > 6
}

/// An unknown processor is taken for the oldest, which has the least of everything.
pub fn gpu(function: &Function) -> Gpu {
    let name = function.attribute("target-cpu");
    let processor = Processor::named(name.as_deref().unwrap_or("gfx942"));
    let features = function.attribute("target-features").unwrap_or_default();
    Gpu::with_features(processor.unwrap_or(&PROCESSORS[0]), &features)
}

/// Absent unless the function itself settles the processor and the size of a wave. llc's options could change what it leaves open.
pub fn stated_gpu(function: &Function) -> Option<Gpu> {
    let processor = Processor::named(&function.attribute("target-cpu")?)?;
    let features = function.attribute("target-features").unwrap_or_default();
    let states = |size: &u32| {
        features
            .split(',')
            .any(|each| each == format!("+wavefrontsize{size}"))
    };
    let (gpu, stated) = (
        gpu(function),
        Vec::from_iter([32, 64].into_iter().filter(states)),
    );
    (processor.generation < 10 || stated == [gpu.wave_size]).then_some(gpu)
}

pub fn bounds(function: &Function) -> Bounds {
    Bounds::from_attributes(|key| function.attribute(key))
}

pub fn max_flat_offset(function: &Function) -> i64 {
    gpu(function).processor.max_flat_offset()
}

/// Whether it is `optnone`, not for amdgcn, or skipped: by its attribute, or by its own or a caller's name.
pub fn is_off_limits(function: &Function) -> bool {
    let (mut pending, mut seen) = (vec![function.value()], HashSet::default());
    while let Some(next) = pending.pop().filter(|_| !FLAGS.skip.is_empty()) {
        if FLAGS.skip.contains(&next.name()) {
            return true;
        }
        pending.extend(next.callers().flatten().filter(|&it| seen.insert(it)));
    }
    !function.is_for_gpu() || function.is_marked("optnone") || function.attribute(SKIP).is_some()
}

/// `wavefit-retarget`: a function's own processor wins over llc's `-mcpu`, so it is replaced.
pub fn retarget(module: &Module, processor: &str) {
    for function in module.functions() {
        for (key, value) in amdgpu::retargeted(processor, |key| function.attribute(key)) {
            function.set_attribute(key, &value);
        }
    }
}

/// Whether `amdgpu-waves-per-eu` is what the optimizer derives from the block size.
pub fn has_implied_waves(function: &Function) -> bool {
    let (gpu, threads) = (gpu(function), bounds(function).max_threads);
    let least = threads.div_ceil(gpu.threads_per_wave_of_occupancy());
    let implied = format!("{least},{}", gpu.processor.max_waves);
    !host::can(OmitsImpliedWaves) && function.attribute(WAVES) == Some(implied)
}

/// The LDS that the function itself names.
pub fn lds_bytes(function: &Function, order: &Order) -> i64 {
    let operands = order.instructions.iter().flat_map(|user| user.operands());
    let mut pending: Vec<_> = operands.collect();
    let (mut seen, mut bytes) = (HashSet::default(), 0i64);
    while let Some(value) = pending.pop() {
        if value.is_constant_expression() && seen.insert(value) {
            pending.extend(value.operands());
        } else if value.ty().address_space() == Some(LDS) && seen.insert(value) {
            let size = value
                .global_type()
                .and_then(|ty| function.allocation_size(ty));
            bytes = bytes.saturating_add(size.unwrap_or(0));
        }
    }
    bytes
}
