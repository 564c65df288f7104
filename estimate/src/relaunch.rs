//! Other launches of the same code: other blocks for the same threads, and more blocks for a kernel that loops over its grid.
//!
//! A launch is only offered if dry runs show the same words stored at the same addresses. A kernel whose
//! threads work together is not given other blocks, since what they exchange depends on the block.

use isa::access::Direction;
use isa::work::Work;
use wave::Space;
use wave::dry::Start;

use crate::arguments::Arguments;
use crate::code::Code;
use crate::given::{DEFAULTS, Given};
use crate::launch::{Launch, volume};
use crate::result::{Bound, Estimate};
use crate::run::{Run, touches};

const SIZES: [u32; 3] = [64, 256, 1024];
const WIDTHS: [u32; 4] = [16, 32, 64, 256];
/// The blocks for each compute unit that a larger grid is tried with.
const BLOCKS_IN_UNIT: [u32; 2] = [2, 8];
/// No more threads are run to compare two shapes in one place.
const MOST_THREADS: f64 = 65536.0;
/// Sampled groups and skipped turns make a count of stores this inexact.
const SAME_COUNT: f64 = 0.02;

#[derive(Clone, Copy, PartialEq)]
struct Shape {
    block: [u32; 3],
    grid: [u32; 3],
}

/// The estimate for the fastest such launch. `present` is for the one that is given, which must have a block and a grid.
pub fn better_launch(code: &Code, given: &Given, present: &Estimate) -> Option<Estimate> {
    given.threads()?;
    let old = Shape {
        block: present.block,
        grid: present.grid?,
    };
    let mut faster = Vec::new();
    for shape in other_blocks(code, given, old)
        .into_iter()
        .chain(larger_grids(given, present, old))
    {
        let launch = given.launch.with_shape(shape.block, shape.grid)?;
        let other = crate::estimate(
            code,
            &Given {
                launch: &launch,
                ..given.clone()
            },
        );
        faster.extend(
            other
                .ok()
                .filter(|other| other.timing.time() < present.timing.time())
                .map(|other| (other, launch)),
        );
    }
    faster.sort_by(|one, other| one.0.timing.time().total_cmp(&other.0.timing.time()));
    let run = |given: &Given| Run::new(code, given, &Arguments::of(code, given), &DEFAULTS[0]).ok();
    let before = run(given)?;
    let writes_the_same = |launch: &Launch| {
        let after = run(&Given {
            launch,
            ..given.clone()
        })?;
        let is_same_block = before.start.block == after.start.block;
        Some(
            has_as_many_stores(&before, &after)
                && (is_same_block || has_same_stores(code, &before.start, &after.start)?),
        )
    };
    let found = faster
        .into_iter()
        .find(|(_, launch)| writes_the_same(launch) == Some(true));
    found.map(|(estimate, _)| estimate)
}

fn other_blocks(code: &Code, given: &Given, old: Shape) -> Vec<Shape> {
    let works_together = |site: usize| {
        matches!(
            code.work(site),
            Work::Lds | Work::Barrier | Work::Matrix(..)
        ) || code.instructions[site].crosses_lanes()
    };
    if given.signature.required_block.is_some() || (0..code.instructions.len()).any(works_together)
    {
        return Vec::new();
    }
    let threads = [0, 1, 2].map(|axis| u64::from(old.block[axis]) * u64::from(old.grid[axis]));
    let sizes = SIZES
        .into_iter()
        .filter(|size| given.block_sizes.contains(size));
    let blocks = sizes.flat_map(|size| match threads[1] {
        1 => vec![[size, 1, 1]],
        _ => Vec::from_iter(
            WIDTHS
                .into_iter()
                .filter(|&width| width <= size)
                .map(|width| [width, size / width, 1]),
        ),
    });
    let covering = |block: [u32; 3]| {
        let grid = [0, 1, 2].map(|axis| {
            threads[axis]
                .div_ceil(block[axis].into())
                .try_into()
                .unwrap_or(u32::MAX)
        });
        Shape { block, grid }
    };
    blocks.map(covering).filter(|&shape| shape != old).collect()
}

fn larger_grids(given: &Given, present: &Estimate, old: Shape) -> impl Iterator<Item = Shape> {
    let rows = volume(old.grid) / f64::from(old.grid[0]);
    let wanted = BLOCKS_IN_UNIT
        .map(|blocks| (f64::from(blocks * given.product.compute_units) / rows).ceil() as u32);
    let is_sparse = matches!(present.bound, Bound::Grid | Bound::Latency);
    let larger = wanted
        .into_iter()
        .filter(move |&wide| is_sparse && wide > old.grid[0]);
    larger.map(move |wide| Shape {
        grid: [wide, old.grid[1], old.grid[2]],
        ..old
    })
}

/// Over the whole grid, both in how often threads store and in the bytes that their blocks cover.
fn has_as_many_stores(before: &Run, after: &Run) -> bool {
    let counts = |run: &Run| {
        let of_group = |sample: &crate::groups::Sample| {
            let stores = touches(sample.trace.events()).filter(|(_, touch)| {
                touch.space == Space::Global && touch.direction != Direction::Load
            });
            sample.share
                * stores
                    .map(|(event, _)| event.weight * f64::from(event.lanes))
                    .sum::<f64>()
        };
        [run.groups.samples.iter().map(of_group).sum(), run.results()]
            .map(|each| each * volume(run.start.grid))
    };
    counts(before)
        .into_iter()
        .zip(counts(after))
        .all(|(old, new)| (new / old - 1.0).abs() <= SAME_COUNT)
}

/// In the first, a middle and the last of the tiles that both shapes cover with whole blocks.
fn has_same_stores(code: &Code, before: &Start, after: &Start) -> Option<bool> {
    let tile = [0, 1, 2].map(|axis| {
        let multiples = (1..=after.block[axis]).map(|times| times * before.block[axis]);
        multiples
            .clone()
            .find(|size| size.is_multiple_of(after.block[axis]))
            .unwrap_or(1)
    });
    (volume(tile) <= MOST_THREADS).then_some(())?;
    let stored = |start: &Start, halves: u64| {
        let start = Start {
            digests_stores: true,
            ..start.clone()
        };
        let [xs, ys, zs] = [0, 1, 2].map(|axis| {
            let (own, theirs) = (
                tile[axis] / start.block[axis],
                tile[axis] / before.block[axis],
            );
            let first = (u64::from((before.grid[axis] - 1) / theirs) * halves / 2) as u32;
            first.saturating_mul(own)..(first + 1).saturating_mul(own).min(start.grid[axis])
        });
        let mut digest = 0u64;
        for z in zs {
            for (x, y) in ys.clone().flat_map(|y| xs.clone().map(move |x| (x, y))) {
                let trace = code
                    .follow(&start, (0..start.waves()).map(|wave| ([x, y, z], wave)))
                    .ok()?;
                digest = digest.wrapping_add(trace.stored);
            }
        }
        Some(digest)
    };
    let mut has_stores = false;
    for halves in 0..3 {
        let digest = stored(before, halves)?;
        has_stores |= digest != 0;
        if digest != stored(after, halves)? {
            return Some(false);
        }
    }
    Some(has_stores)
}
