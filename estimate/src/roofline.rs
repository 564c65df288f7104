//! What a kernel moves and computes, against what the GPU could do.

use isa::work::Work;
use wave::Space;

use crate::code::Code;
use crate::cost::{MATRIX, VECTOR};
use crate::grid::Grid;
use crate::result::{Bound, Roofline};

pub fn of(code: &Code, grid: &Grid) -> Roofline {
    // The bytes that get to the L1, to the L2, past that, and to memory.
    let (mut bytes, mut least_bytes) = ([0.0; 4], 0.0);
    // What its instructions compute, what they could with all lanes on, and their cycles.
    let (mut flops, mut possible_flops, mut cycles) = (0.0, 0.0, 0.0);
    for (sample, _) in grid.samples() {
        let machine = grid.machine(sample);
        for event in sample.trace.events() {
            let weight = grid.groups.unwrap_or(1.0) * sample.share * event.weight;
            if let Some(touch) = event
                .touch
                .as_deref()
                .filter(|touch| touch.space != Space::Lds)
            {
                let traffic = machine.traffic(event, touch);
                let own = [
                    traffic.to_l1,
                    traffic.past_l1.bytes,
                    traffic.past_l2.bytes,
                    traffic.to_memory.bytes,
                ];
                bytes = std::array::from_fn(|level| bytes[level] + weight * own[level]);
                least_bytes += weight * traffic.needed;
            }
            let (done, most, part) = match code.work(event.site) {
                Work::Vector(_, each @ 1..) => {
                    (each * event.lanes, each * machine.gpu.wave_size, VECTOR)
                }
                Work::Matrix(_, all) => (all, all, MATRIX),
                _ => continue,
            };
            flops += weight * f64::from(done);
            possible_flops += weight * f64::from(most);
            cycles += weight * machine.cost(code, event).demands[part];
        }
    }
    let (machine, seconds) = (grid.machine(grid.run.typical()), grid.seconds());
    let hertz = machine.product.gigahertz * 1e9;
    let peak_bytes_per_second = machine.product.bytes_per_cycle() * hertz;
    let peak_flops_per_second = possible_flops / cycles.max(1e-9) * machine.all_simds() * hertz;
    let caches = [Bound::L1, Bound::L2, Bound::LastCache];
    let caches = caches
        .into_iter()
        .take(if machine.product.last_cache_bytes > 0 {
            3
        } else {
            2
        });
    let asked = caches
        .zip(bytes.windows(2))
        .filter(|(_, sides)| sides[0] > 0.0);
    Roofline {
        bytes: bytes[2],
        least_bytes,
        hit_rates: asked
            .map(|(cache, sides)| (cache, (1.0 - sides[1] / sides[0]).max(0.0)))
            .collect(),
        attained: (least_bytes / peak_bytes_per_second).max(flops / peak_flops_per_second.max(1.0))
            / seconds,
        flops,
        bytes_per_second: bytes[2] / seconds,
        flops_per_second: flops / seconds,
        peak_bytes_per_second,
        peak_flops_per_second,
    }
}
