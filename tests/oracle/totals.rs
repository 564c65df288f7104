//! The dry run's totals for a grid, against a run of every turn of every group.

use std::fs;

use amdgpu::product::Product;
use amdgpu::{Gpu, Processor};
use estimate::arguments::Arguments;
use estimate::groups::Groups;
use estimate::launch::Number;
use estimate::{Code, DEFAULTS, Given, Launch};
use fastrand::Rng;
use isa::assembly::Assembly;
use isa::listing::Listing;
use rayon::prelude::*;
use wave::dry::{Amount, Start};

use crate::generate::loops;
use crate::support::{llvm, stdout_of};
use crate::{batches, chosen_seeds_or};

/// A launch is made smaller until its full run takes no more instructions than this.
const AFFORDABLE: f64 = 5e5;
const TOLERANCE: f64 = 0.05;

/// Shows `look` a kernel of some assembly for gfx942, and how it starts.
pub fn with_kernel<T>(
    text: &str,
    name: &str,
    launch: Launch,
    look: impl FnOnce(&Code, &Given, Start) -> T,
) -> T {
    let (listing, assembly) = (Listing::of_assembly(text), Assembly::parse(text).unwrap());
    let given = Given {
        product: Product::default_for("gfx942").unwrap(),
        gpu: Gpu {
            processor: *Processor::named("gfx942").unwrap(),
            wave_size: 64,
            wgp_mode: false,
        },
        signature: listing.signature(&assembly, name).unwrap(),
        inputs: listing.inputs(&assembly, name),
        block_sizes: 1..=1024,
        is_triton: false,
        static_lds_bytes: 0,
        launch: &launch.checked().unwrap(),
        resident_groups: &|_| Ok(1),
    };
    let functions = assembly.by_name();
    let code = Code::new(functions[name], &functions, &listing.lines);
    let start = given
        .start(&code, &Arguments::of(&code, &given), &DEFAULTS[0])
        .unwrap();
    look(&code, &given, start)
}

#[derive(Debug)]
enum Outcome {
    TooLong,
    Unknown(#[expect(dead_code, reason = "it is printed")] String),
    /// The instructions that the dry run ran, and both totals.
    Counted {
        effort: usize,
        dry: Amount,
        full: Amount,
    },
}

fn compare(code: &Code, given: &Given, start: Start) -> Outcome {
    let sampled = match Groups::of_grid(code, &start) {
        Ok(sampled) => sampled,
        Err(why) => return Outcome::Unknown(why.to_string()),
    };
    let [wide, high, _] = start.grid;
    let add = |sum: Amount, sample: &estimate::groups::Sample| {
        sum.plus(
            sample.share * f64::from(wide * high),
            Amount::of(sample.trace.events()),
        )
    };
    let dry = sampled.samples.iter().fold(Amount::default(), add);
    if dry.0[0] > AFFORDABLE {
        return Outcome::TooLong;
    }
    if let [first, ..] = &estimate::estimate(code, given).unwrap().assumed[..] {
        return Outcome::Unknown(first.noun());
    }
    let (start, mut full) = (
        Start {
            regions: Vec::new(),
            in_full: Some(100_000_000),
            ..start
        },
        Amount::default(),
    );
    for group in (0..wide * high).map(|number| [number % wide, number / wide, 0]) {
        let trace = code
            .follow(&start, (0..start.waves()).map(|wave| (group, wave)))
            .unwrap();
        full = full.plus(1.0, Amount::of(trace.events()));
        // It is wrong already.
        if full.0[0] > 2.0 * AFFORDABLE {
            break;
        }
    }
    Outcome::Counted {
        effort: sampled.effort,
        dry,
        full,
    }
}

/// With the launch that it was for.
fn check(seed: u64) -> (String, Outcome) {
    let directory = tempfile::tempdir().unwrap();
    let source = directory.path().join("k.hip");
    fs::write(&source, loops::program(seed)).unwrap();
    let flags =
        "-x hip --cuda-device-only -nogpuinc -nogpulib --offload-arch=gfx942 -O3 -w -S -o -";
    let text = stdout_of(llvm("clang").args(flags.split(' ')).arg(source));

    let mut rng = Rng::with_seed(seed).fork();
    let (mut wide, high) = (rng.u32(1..400), rng.choice([1, 1, 1, 3, 7]).unwrap());
    let (mut turns, block, filled) = (
        rng.i64(20..6000),
        rng.choice(["64", "128"]).unwrap(),
        rng.i64(10..120),
    );
    loop {
        let threads = i64::from(wide) * block.parse::<i64>().unwrap() * filled / 100;
        let launch = Launch {
            block: block.parse().ok(),
            grid: format!("{wide},{high}").parse().ok(),
            arguments: vec![
                ("4".into(), Number::Whole(turns)),
                ("5".into(), Number::Whole(threads)),
            ],
            ..Launch::default()
        };
        match with_kernel(&text, "k", launch.clone(), compare) {
            Outcome::TooLong if turns > 8 && (wide < 8 || rng.bool()) => turns /= 4,
            Outcome::TooLong if wide > 1 => wide = wide.div_ceil(4),
            outcome => return (launch.flags().join(" "), outcome),
        }
    }
}

#[test]
fn totals_are_those_of_a_full_run_or_are_called_unknown() {
    let seeds = Vec::from_iter(batches(chosen_seeds_or(0..40)).flatten());
    let outcomes: Vec<_> = seeds.par_iter().map(|&seed| (seed, check(seed))).collect();
    let (mut wrong, mut unknown, mut run, mut counted) = (0, 0, 0.0, 0.0);
    for (seed, (launch, outcome)) in outcomes {
        let Outcome::Counted { effort, dry, full } = outcome else {
            println!("unknown {seed}: {outcome:?}, with {launch}");
            unknown += 1;
            continue;
        };
        (run, counted) = (run + effort as f64, counted + full.0[0]);
        if dry.distance(full).share_of(full) > TOLERANCE {
            println!(
                "seed {seed}: {:.0?}, not {:.0?}, with {launch}\n{}",
                dry.0,
                full.0,
                loops::program(seed)
            );
            wrong += 1;
        }
    }
    let count = seeds.len();
    println!(
        "of {count} kernels, {wrong} are wrong and {unknown} unknown; {:.0}% of the instructions were run",
        100.0 * run / counted
    );
    assert_eq!(wrong, 0);
    assert!(count < 40 || 10 * unknown <= count, "too many are unknown");
    assert!(count < 40 || 2.0 * run < counted, "little was skipped");
}
