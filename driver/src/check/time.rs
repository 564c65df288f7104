//! The policy's verdict on a kernel's estimated time and its slowdowns.

use super::policy::{Policy, TimeVerdicts, Verdict};
use crate::judge::Pace;
use crate::model::timing::{Remark, RemarkKind};
use crate::model::{Slowdown, SlowdownKind, Timing};

/// A kind that the old build had too is new if a wave meets it this many times as often.
const GROWTH: f64 = 2.0;

pub fn remark(kind: RemarkKind, verdict: Verdict, message: String) -> Remark {
    Remark {
        kind,
        slowdown: None,
        location: None,
        message,
        verdict,
        waived: None,
    }
}

/// Under a policy that has no `[time]`, all of them pass.
pub fn remarks(policy: &Policy, old: Option<&Timing>, new: &Timing) -> Vec<Remark> {
    if new.digest.is_some()
        && old.is_some_and(|old| old.digest == new.digest)
        && new.no_estimate.is_none()
    {
        return Vec::new();
    }
    let (verdicts, ratio) = (policy.time.as_ref(), old.and_then(|old| new.ratio(old)));
    let verdict = |choose: fn(&TimeVerdicts) -> Verdict| verdicts.map_or(Verdict::Pass, choose);
    let Some(had) = old
        .and_then(|old| old.slowdowns.as_deref())
        .filter(|_| new.slowdowns.is_some())
    else {
        let why = new
            .no_estimate
            .as_deref()
            .unwrap_or("its code was not read; a report saves slowdowns with --slowdowns");
        let (kind, verdict, message) = match (
            old.is_some_and(|old| old.slowdowns.is_some()),
            &new.slowdowns,
        ) {
            (_, Some(_)) => (
                RemarkKind::NotAnalysed,
                Verdict::Warn,
                "the old side has no estimate to compare with",
            ),
            (true, None) => (RemarkKind::Unmeasured, policy.verdict.unmeasured, why),
            (false, None) => (RemarkKind::NotAnalysed, Verdict::Warn, why),
        };
        return Vec::from_iter(verdicts.map(|_| remark(kind, verdict, message.into())));
    };
    let total = |all: &[Slowdown], kind: SlowdownKind| {
        all.iter()
            .filter(|each| each.kind == kind)
            .map(|each| each.count)
            .sum::<f64>()
    };
    let is_new = |each: &&Slowdown| {
        let is_same = |old: &Slowdown| (old.kind, old.count) == (each.kind, each.count);
        let has = total(new.slowdowns.as_deref().unwrap_or_default(), each.kind);
        // Ending one fault makes the next one matter. That is no regression.
        has >= GROWTH * total(had, each.kind)
            && !had.iter().any(is_same)
            && ratio.is_none_or(|ratio| ratio >= 1.0)
    };
    let mut remarks = Vec::from_iter(new.notable_slowdowns().filter(is_new).map(|each| {
        let most = if each.assumed.is_some() {
            Verdict::Warn
        } else {
            Verdict::Fail
        };
        let assumed = each
            .assumed
            .as_ref()
            .map_or(String::new(), |why| format!("; {why}"));
        let message = format!(
            "{} ({:.0}% of the estimate{assumed})",
            each.message,
            each.share * 100.0
        );
        Remark {
            slowdown: Some(each.kind),
            location: each.location.clone(),
            ..remark(
                RemarkKind::Slowdown,
                verdict(|it| it.slowdown).min(most),
                message,
            )
        }
    }));
    let is_large = |ratio: f64| {
        ratio
            > 1.0
                + verdicts
                    .unwrap_or(&TimeVerdicts::default())
                    .tolerance_percent
                    / 100.0
    };
    remarks.extend(ratio.and_then(|ratio| {
        let (kind, verdict) = match Pace::of(ratio) {
            _ if is_large(ratio) => (RemarkKind::Slower, verdict(|it| it.slower)),
            Pace::Slower => (RemarkKind::Slower, Verdict::Pass),
            Pace::Faster => (RemarkKind::Faster, Verdict::Pass),
            Pace::Same => return None,
        };
        Some(remark(
            kind,
            verdict,
            format!("the estimated time is {ratio:.2} times what it was"),
        ))
    }));
    remarks
}
