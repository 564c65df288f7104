//! The oracle: generated programs must mean the same after the passes. See tests/oracle/README.md.

mod batch;
mod generate;
mod ir;
mod machine;
mod report;
mod semantics;
#[path = "../support/mod.rs"]
mod support;
mod tools;
mod totals;
mod wave;

use std::env;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use rayon::prelude::*;

use batch::BATCH;
use generate::Family;
use report::{Fault, Report};
use tools::Plugin;

const QUICK: Range<u64> = 0..14 * BATCH;

/// Every rewrite of the passes, as `pass/name` of its remark.
const REWRITES: &[(Family, &str)] = &[
    (Family::Private, "wavefit-calls/ByValue"),
    (Family::Private, "wavefit-calls/PassedOn"),
    (Family::Private, "wavefit-calls/SharedObject"),
    (Family::Private, "wavefit-promote/Promoted"),
    (Family::Private, "wavefit-promote/PointerChoice"),
    (Family::Private, "wavefit-promote/PrivateOrMemory"),
    (Family::Private, "wavefit-promote/Fill"),
    (Family::Private, "wavefit-promote/Copy"),
    (Family::Private, "wavefit-promote/RuntimeLength"),
    (Family::Private, "wavefit-promote/ShiftedBytes"),
    (Family::Private, "wavefit-promote/PointerArithmetic"),
    (Family::Private, "wavefit-promote/Shifter"),
    (Family::Private, "wavefit-promote/SplitObject"),
    (Family::Private, "wavefit-index/Shifter"),
    (Family::Private, "wavefit-index/Conditions"),
    (Family::Private, "wavefit-index/SelectTree"),
    (Family::Private, "wavefit-index/CompareChain"),
    (Family::Private, "wavefit-index/PackedWords"),
    (Family::Private, "wavefit-index/Split"),
    (Family::Private, "wavefit-fill/WideStores"),
    (Family::Private, "wavefit-anchor/Anchored"),
    (Family::Private, "wavefit-anchor/MovedBack"),
    (Family::Private, "wavefit-recompute/Recomputed"),
    (Family::Flat, "wavefit-inbounds/KnownObject"),
    (Family::Flat, "wavefit-inbounds/BothAccessed"),
    (Family::Flat, "wavefit-inbounds/Rebased"),
];

#[test]
fn private_programs_keep_their_meaning() {
    check(Family::Private);
}

#[test]
fn flat_programs_keep_their_meaning() {
    check(Family::Flat);
}

#[test]
fn catches_an_offset_read_as_zero() {
    catch(Family::Private, "offset-as-zero");
}

#[test]
fn catches_the_wrong_byte_order() {
    catch(Family::Private, "byte-order");
}

#[test]
fn catches_a_wide_write_that_falls_short() {
    catch(Family::Private, "short-window");
}

#[test]
fn catches_a_call_that_loses_what_it_does_not_write() {
    catch(Family::Private, "unwritten-words-lost");
}

#[test]
fn catches_a_dropped_store() {
    catch(Family::Private, "dropped-store");
}

#[test]
fn catches_inbounds_from_an_accessed_result_alone() {
    catch(Family::Flat, "inbounds-on-result");
}

fn check(family: Family) {
    let seeds = chosen_seeds_or(QUICK);
    let count = seeds.end - seeds.start;
    let plugin = Plugin::as_shipped();
    let batches: Vec<_> = batches(seeds).collect();
    let reports = batches
        .into_par_iter()
        .map(|seeds| batch::check(family, seeds, &plugin));
    let report = reports.reduce(Report::default, Report::merge);
    println!("{report}");
    assert!(
        report.failures.is_empty(),
        "some {} programs failed",
        family.name()
    );
    if count < QUICK.end {
        return;
    }
    assert!(
        report.aside.len() as u64 * 50 <= count,
        "over 2% of the programs went unchecked"
    );
    for fired in report.rewrites.keys() {
        let listed = REWRITES.iter().any(|(_, rewrite)| rewrite == fired);
        assert!(
            listed,
            "add {fired} to REWRITES, so that the oracle notices if it stops firing"
        );
    }
    for (_, rewrite) in REWRITES.iter().filter(|(of, _)| *of == family) {
        assert!(
            report.rewrites.contains_key(*rewrite),
            "{rewrite} never fired"
        );
    }
}

/// The quick batch must show the bug by a wrong result, not by a crash.
fn catch(family: Family, bug: &'static str) {
    let plugin = Plugin {
        path: BUGGY_PLUGIN.clone(),
        planted_bug: Some(bug),
    };
    let failures = batches(QUICK).flat_map(|seeds| batch::check(family, seeds, &plugin).failures);
    let mut mismatches = failures.filter(|failure| failure.fault == Fault::Mismatch);
    // A seed that fails without the bug too would prove nothing.
    let caught = mismatches.find(|failure| {
        let seeds = failure.seed..failure.seed + 1;
        batch::check(family, seeds, &Plugin::as_shipped()).agreed == 1
    });
    let failure = caught.unwrap_or_else(|| panic!("{bug} went unnoticed"));
    println!("{bug}: seed {}: {}", failure.seed, failure.cause);
}

static BUGGY_PLUGIN: LazyLock<PathBuf> = LazyLock::new(|| {
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("planted-bugs");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "build",
        "--release",
        "--locked",
        "--package",
        "wavefit-passes",
    ]);
    cargo
        .args(["--features", "planted-bugs", "--target-dir"])
        .arg(&directory);
    support::stdout_of(cargo.current_dir(support::repository(".")));
    directory.join("release/libwavefit.so")
});

/// ci/checks/oracle.sh chooses other seeds than the quick batch's.
fn chosen_seeds_or(quick: Range<u64>) -> Range<u64> {
    let Ok(text) = env::var("WAVEFIT_ORACLE_SEEDS") else {
        return quick;
    };
    let parse = |(start, end): (&str, &str)| Some(start.parse().ok()?..end.parse().ok()?);
    let seeds = text
        .split_once("..")
        .and_then(parse)
        .filter(|seeds| !seeds.is_empty());
    seeds.expect("WAVEFIT_ORACLE_SEEDS is a range such as 100..200")
}

fn batches(seeds: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    let numbers = seeds.start / BATCH..seeds.end.div_ceil(BATCH);
    numbers.map(move |number| seeds.start.max(number * BATCH)..seeds.end.min((number + 1) * BATCH))
}
