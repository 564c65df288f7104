use estimate::result::Timing;

use super::configurations::{Configuration, better};
use super::{Judge, change, guard, remedies};
use crate::model::observation::Subject;
use crate::model::tests::kernel;
use crate::model::{Kernel, Size, Time, Trial};

fn trial(kernel: Kernel, stock: &Kernel) -> Trial {
    Trial::new(kernel, Vec::new(), stock)
}

#[test]
fn the_guard_lets_waves_pay_for_time_but_never_scratch() {
    let stock = kernel(64, 16).taking(100.0);
    let loss = |with_passes| guard::loss(&stock, &with_passes, false);
    assert_eq!(loss(kernel(128, 0).taking(80.0)), None);
    assert_eq!(
        loss(kernel(128, 0).taking(99.0)).unwrap(),
        "occupancy 8 → 4"
    );
    assert_eq!(
        loss(kernel(64, 20).taking(50.0)).unwrap(),
        "scratch_bytes 16 → 20"
    );
    assert_eq!(
        loss(kernel(64, 0).taking(110.0)).unwrap(),
        "1.10 times the estimated time"
    );
    assert_eq!(
        guard::loss(&stock, &kernel(128, 0).taking(110.0), true),
        None
    );
}

#[test]
fn a_search_for_time_takes_no_gain_within_the_models_error() {
    let (stock, judge) = (kernel(128, 0).taking(100.0), Judge::for_time(None));
    let start = trial(stock.clone(), &stock);
    let wins = |kernel| {
        let trial = trial(kernel, &stock);
        judge.allows(&stock, &start, &trial) && judge.is_gain(&trial, &start)
    };
    assert!(wins(kernel(256, 0).taking(90.0)));
    assert!(!wins(kernel(64, 0).taking(96.0)));
    assert!(!wins(kernel(64, 4).taking(50.0)));
}

#[test]
fn a_search_for_waves_pays_only_so_many_instructions() {
    let sized = |mut kernel: Kernel, weight| {
        kernel.size = Some(Size {
            instructions: 100,
            weight,
        });
        kernel
    };
    let stock = sized(kernel(128, 0), 100.0);
    let (start, dear) = (
        trial(stock.clone(), &stock),
        trial(sized(kernel(64, 0), 110.0), &stock),
    );
    let usual = Judge::for_waves(None, false);
    assert!(!usual.accepts(&stock, &dear) && usual.regrets(&stock, &start, &dear));
    assert!(Judge::for_waves(Some(11.0), false).accepts(&stock, &dear));
}

#[test]
fn a_search_builds_on_fewer_spills_unless_sgprs_start_to_spill() {
    let (stock, judge) = (kernel(128, 80), Judge::for_waves(None, false));
    let start = trial(stock.clone(), &stock);
    for (sgpr_spills, is_built_on) in [(0, true), (200, false)] {
        let mut lighter = trial(kernel(128, 40), &stock);
        lighter.kernel.figures.sgpr_spills = Some(sgpr_spills);
        let trials = [&start, &start, &lighter];
        assert_eq!(judge.is_progress(&stock, trials, true), is_built_on);
    }
}

#[test]
fn an_edit_for_time_must_gain_five_per_cent_and_add_no_scratch() {
    let stock = kernel(128, 0).taking(100.0);
    let helps = |kernel| remedies::saves_time(&stock, &trial(kernel, &stock));
    assert!(helps(kernel(128, 0).taking(90.0)) && !helps(kernel(64, 0).taking(97.0)));
    assert!(!helps(kernel(120, 0).taking(100.0)) && !helps(kernel(128, 4).taking(50.0)));
}

#[test]
fn of_configurations_that_are_about_as_fast_the_one_with_less_scratch_is_first() {
    let present = kernel(128, 64).taking(100.0);
    let others = [
        (128, 32, 50.0, false),
        (128, 8, 53.0, false),
        (128, 16, 95.0, false),
        (64, 0, 400.0, true),
        (64, 4, 1.0, true),
    ];
    let others = others.map(|(vgpr, scratch, cycles, is_resized)| Configuration {
        kernel: kernel(vgpr, scratch).taking(cycles),
        is_resized,
    });
    let scratch = better(&present, others.into())
        .into_iter()
        .map(|kernel| kernel.figures.scratch_bytes);
    assert_eq!(Vec::from_iter(scratch.flatten()), [4, 8, 32]);
}

#[test]
fn a_gain_under_only_some_assumptions_is_none() {
    let stock = kernel(128, 0).taking(100.0);
    for (otherwise, is_gain) in [(60.0, true), (99.0, false)] {
        let mut estimate = stock.clone().taking(50.0).estimate().unwrap().clone();
        estimate.alternatives = vec![
            None,
            Some(Timing {
                cycles: otherwise,
                ..estimate.timing
            }),
        ];
        let changed = Kernel {
            time: Time::Estimated(estimate.into()),
            ..stock.clone()
        };
        let subjects = change::in_time(
            stock.estimate().unwrap(),
            changed.estimate().unwrap(),
            true,
            [20.0, 50.0],
        );
        assert_eq!(matches!(subjects[..], [Subject::Faster(_)]), is_gain);
        let (start, tried) = (trial(stock.clone(), &stock), trial(changed, &stock));
        assert_eq!(Judge::for_time(None).is_gain(&tried, &start), is_gain);
        assert_eq!(remedies::saves_time(&stock, &tried), is_gain);
    }
}
