use estimate::MODEL;

use super::Policy;
use super::verdicts::Examiner;
use crate::model::SlowdownKind::BankConflict;
use crate::model::Verdict::{self, Fail, Pass, Warn};
use crate::model::observation::Outcome::{self, Changed, Helped, Hurt, Traded, Unchanged};
use crate::model::tests::kernel;
use crate::model::{Kernel, Time};

fn judged(policy: &str, old: &Kernel, new: Kernel) -> (Outcome, Verdict) {
    let policy = Policy::parse(policy).unwrap();
    let entry = Examiner::new(&policy).entry(Some(old), Some(&new));
    entry.map(|entry| (entry.outcome, entry.verdict())).unwrap()
}

#[test]
fn by_default_only_a_cliff_fails() {
    let old = kernel(60, 0).taking(100.0);
    let judge = |new| judged("", &old, new);
    assert_eq!(judge(old.clone()), (Unchanged, Pass));
    assert_eq!(judge(kernel(61, 0).taking(100.0)), (Changed, Pass));
    assert_eq!(judge(kernel(128, 0).taking(104.0)), (Changed, Pass));
    assert_eq!(judge(kernel(128, 0).taking(110.0)), (Hurt, Fail));
    assert_eq!(judge(kernel(60, 4).taking(50.0)), (Hurt, Fail));
    assert_eq!(judge(kernel(60, 0).taking(130.0)), (Hurt, Warn));
    assert_eq!(judge(kernel(128, 0).taking(80.0)), (Helped, Pass));
}

#[test]
fn a_table_keeps_the_defaults_that_it_leaves_out() {
    let (old, policy) = (kernel(60, 0).taking(100.0), "[tolerance]\nvgpr = '5%'");
    assert_eq!(judged(policy, &old, kernel(63, 0).taking(100.0)).1, Pass);
    assert_eq!(judged(policy, &old, kernel(64, 0).taking(100.0)).1, Fail);
    assert_eq!(judged(policy, &old, kernel(60, 4).taking(100.0)).1, Fail);
    let strict = "[time]\nlost_waves = 'fail'";
    assert_eq!(judged(strict, &old, kernel(128, 0).taking(100.0)).1, Fail);
}

#[test]
fn waves_for_half_the_scratch_are_a_trade() {
    let old = kernel(64, 64).taking(100.0);
    assert_eq!(
        judged("", &old, kernel(128, 32).taking(110.0)),
        (Traded, Warn)
    );
    assert_eq!(
        judged("", &old, kernel(128, 36).taking(110.0)),
        (Hurt, Fail)
    );
}

#[test]
fn a_slowdown_is_new_if_it_doubles_and_fails_if_the_estimate_rises() {
    let slow = |cycles, count| kernel(60, 0).estimated(MODEL, cycles, &[(BankConflict, count)]);
    let old = slow(100.0, 10.0);
    assert_eq!(judged("", &old, slow(110.0, 20.0)), (Hurt, Fail));
    assert_eq!(judged("", &old, slow(101.0, 20.0)), (Hurt, Warn));
    assert_eq!(judged("", &old, slow(101.0, 19.0)).1, Pass);
    assert_eq!(judged("", &old, slow(90.0, 20.0)).1, Pass);
    let waiver = "[[waiver]]\nkernel = 'k'\nslowdowns = ['bank_conflict']\nreason = 'known'";
    assert_eq!(judged(waiver, &old, slow(200.0, 20.0)), (Hurt, Pass));
}

#[test]
fn another_model_fails_no_unchanged_code_and_passes_no_changed_code_in_silence() {
    let old = kernel(60, 0).estimated(MODEL + 1, 1.0, &[]);
    let slow = |vgpr| kernel(vgpr, 0).estimated(MODEL, 900.0, &[(BankConflict, 9.0)]);
    assert_eq!(judged("", &old, slow(60)), (Unchanged, Warn));
    assert_eq!(judged("", &old, slow(61)), (Hurt, Fail));
    let before_that_kind = kernel(60, 0).estimated(0, 1.0, &[]);
    assert_eq!(judged("", &before_that_kind, slow(61)), (Changed, Warn));
}

#[test]
fn a_lost_estimate_fails_unless_the_machine_lacks_a_tool() {
    let old = kernel(60, 0).taking(100.0);
    let with = |policy, time| {
        judged(
            policy,
            &old,
            Kernel {
                time,
                ..old.clone()
            },
        )
        .1
    };
    assert_eq!(with("", Time::Unknown("a loop does not end".into())), Fail);
    assert_eq!(with("", Time::Unread("it crashed".into())), Fail);
    assert_eq!(with("[time]", Time::NoDisassembler(String::new())), Warn);
    assert_eq!(with("[time]", Time::NotAsked), Fail);
    assert_eq!(with("", Time::NotAsked), Warn);
}
