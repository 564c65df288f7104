//! `wavefit.toml`: what counts as a regression, and what is let through. `default.toml` has every default.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use wildmatch::WildMatch;

use crate::judge::{Judge, Tolerance};
use crate::model::observation::Subject;
use crate::model::{Figure, Kernel, Launch, LaunchRule, SlowdownKind, Target, Verdict, pattern};
use crate::request::{Patterns, Request};
use crate::system::files;

pub(super) const FILE_NAME: &str = "wavefit.toml";
pub(super) const DEFAULT: &str = include_str!("default.toml");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    tolerance: BTreeMap<Figure, Tolerance>,
    pub(super) verdict: Verdicts,
    pub(super) time: TimeVerdicts,
    #[serde(default, rename = "budget")]
    pub(super) budgets: Vec<Budget>,
    #[serde(default, rename = "waiver")]
    pub(super) waivers: Vec<Waiver>,
    #[serde(default, rename = "launch")]
    launches: Vec<LaunchRule>,
    /// Recordings and traces, for a run that names none.
    #[serde(default, rename = "launches")]
    pub launch_files: Vec<PathBuf>,
    #[serde(default)]
    exclude: Vec<String>,
    /// Whether its own file speaks of time. A saved report must then have estimates.
    #[serde(skip)]
    pub saves_time: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Verdicts {
    pub new: Verdict,
    pub missing: Verdict,
    pub improved: Verdict,
    pub unmeasured: Verdict,
    pub stale: Verdict,
    pub traded: Verdict,
    pub renamed: Verdict,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TimeVerdicts {
    pub slowdown: Verdict,
    pub slower: Verdict,
    pub much_slower: Verdict,
    pub lost_waves: Verdict,
    pub tolerance_percent: f64,
    pub much_slower_percent: f64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Budget {
    #[serde(deserialize_with = "pattern")]
    pub kernel: WildMatch,
    pub target: Option<String>,
    #[serde(default)]
    pub max: BTreeMap<Figure, u64>,
    #[serde(default)]
    pub min: BTreeMap<Figure, u64>,
    /// The kinds of slowdown that it may not have, whatever the baseline says.
    #[serde(default)]
    pub without: Vec<SlowdownKind>,
}

/// With neither list, it excuses everything about the kernel, even that it is missing.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Waiver {
    #[serde(deserialize_with = "pattern")]
    pub kernel: WildMatch,
    pub target: Option<String>,
    figures: Option<Vec<Figure>>,
    /// It excuses those kinds, and the time that they cost.
    slowdowns: Option<Vec<SlowdownKind>>,
    pub reason: String,
}

impl Default for Policy {
    fn default() -> Policy {
        Policy::parse("").expect("default.toml is a whole policy")
    }
}

impl Policy {
    /// The file `named`; else `wavefit.toml` beside the baseline or in this directory; else the defaults.
    pub fn find(named: Option<&Path>, baseline: Option<&Path>) -> Result<Policy> {
        let found = Policy::usual_path(baseline);
        let Some(path) = named.or(found.as_deref()) else {
            return Ok(Policy::default());
        };
        let policy = files::read_text(path).and_then(|text| Policy::parse(&text));
        let mut policy = policy.with_context(|| path.display().to_string())?;
        policy
            .launch_files
            .iter_mut()
            .for_each(|file| *file = path.with_file_name("").join(&file));
        Ok(policy)
    }

    pub(super) fn usual_path(baseline: Option<&Path>) -> Option<PathBuf> {
        let beside_baseline = baseline.map(|baseline| baseline.with_file_name(FILE_NAME));
        let mut usual = beside_baseline.into_iter().chain([FILE_NAME.into()]);
        usual.find(|path| path.is_symlink() || path.exists())
    }

    /// What the text leaves out keeps its default.
    pub fn parse(text: &str) -> Result<Policy> {
        let mut own: toml::Table = text.parse()?;
        let has_time = own.contains_key("time");
        for (name, defaults) in DEFAULT.parse::<toml::Table>()? {
            let table = own.entry(name).or_insert(defaults.clone());
            if let Some((table, defaults)) = table.as_table_mut().zip(defaults.as_table()) {
                *table = defaults.clone().into_iter().chain(table.clone()).collect();
            }
        }
        let mut policy: Policy = own.try_into()?;
        policy.saves_time = has_time
            || policy
                .budgets
                .iter()
                .any(|budget| !budget.without.is_empty());
        for LaunchRule { kernel, launch } in &mut policy.launches {
            ensure!(
                *launch != Launch::default(),
                "the launch for `{kernel}` sets nothing"
            );
            let checked = launch.clone().checked();
            *launch = checked.with_context(|| format!("the launch for `{kernel}`"))?;
        }
        policy.validate()?;
        Ok(policy)
    }

    fn validate(&self) -> Result<()> {
        ensure!(
            self.verdict.missing.min(self.verdict.unmeasured) > Verdict::Pass,
            "a missing kernel or an unmeasured figure never passes silently: its verdict is \"warn\" or \"fail\""
        );
        let mut targets = Vec::new();
        for waiver in &self.waivers {
            let (kernel, has_reason) = (&waiver.kernel, !waiver.reason.trim().is_empty());
            ensure!(has_reason, "the waiver for `{kernel}` needs a reason");
            targets.extend(&waiver.target);
        }
        for budget in &self.budgets {
            ensure!(
                budget.max.len() + budget.min.len() + budget.without.len() > 0,
                "the budget for `{}` sets neither `max` nor `min`",
                budget.kernel
            );
            targets.extend(&budget.target);
        }
        for target in targets {
            let is_processor = |parsed: Target| parsed.processor == *target;
            ensure!(
                target.parse().is_ok_and(is_processor),
                "unknown target `{target}`: name one processor, such as gfx942"
            );
        }
        Ok(())
    }

    /// Adds the launches and the excluded files, which bear on what is measured.
    pub fn configure(&self, request: &mut Request) {
        request.launches.rules.extend_from_slice(&self.launches);
        request.exclude.extend(Patterns::new(&self.exclude));
    }

    pub(super) fn judge(&self) -> Judge {
        Judge::for_check(Vec::from_iter(self.tolerance.clone()))
    }

    /// The figures that are more than information.
    pub(super) fn checked(&self) -> impl Iterator<Item = Figure> {
        let tolerances = self.tolerance.iter();
        tolerances.filter_map(|(&figure, tolerance)| tolerance.allowance(0).and(Some(figure)))
    }

    pub(super) fn verdict_on(&self, subject: &Subject) -> Verdict {
        use Verdict::{Fail, Pass, Warn};
        let (verdicts, time) = (&self.verdict, &self.time);
        let verdict = match subject {
            Subject::Regression(_, excuses) => {
                let as_price = excuses.is_price.then_some(verdicts.traded);
                let as_free = excuses.is_free.then_some(time.lost_waves);
                as_price.into_iter().chain(as_free).min().unwrap_or(Fail)
            }
            Subject::Improvement(_) => verdicts.improved,
            Subject::OverBudget(..) | Subject::UnderBudget(..) | Subject::CannotLaunch => Fail,
            Subject::Unmeasured(_) | Subject::TimeUnmeasured(_) => verdicts.unmeasured,
            Subject::Renamed => verdicts.renamed,
            Subject::Missing => verdicts.missing,
            Subject::New => verdicts.new,
            Subject::NewSlowdown(_) => time.slowdown,
            Subject::ForbiddenSlowdown(_) => Fail,
            Subject::MuchSlower(_) if time.slower != Pass => time.slower.max(time.much_slower),
            Subject::MuchSlower(_) | Subject::Slower(_) => time.slower,
            Subject::MoreWork(_) => time.slower.min(Warn),
            Subject::SlightlySlower(_) | Subject::Faster(_) => Pass,
            Subject::NotAnalysed(_) | Subject::NotCompared(_) => Warn,
        };
        let is_assumed = subject
            .slowdown()
            .is_some_and(|found| found.assumed.is_some());
        verdict.min(if is_assumed { Warn } else { Fail })
    }
}

impl Budget {
    pub fn covers(&self, kernel: &Kernel) -> bool {
        selects(&self.kernel, &self.target, kernel)
    }
}

impl Waiver {
    pub fn excuses(&self, kernel: &Kernel, subject: &Subject) -> bool {
        let is_listed = match (subject.figure(), subject.slowdown()) {
            (Some(figure), _) => self
                .figures
                .iter()
                .flatten()
                .any(|&listed| listed == figure),
            (_, Some(found)) => self
                .slowdowns
                .iter()
                .flatten()
                .any(|&kind| kind == found.kind),
            _ => subject.is_a_rise() && self.slowdowns.is_some(),
        };
        (is_listed || self.figures.is_none() && self.slowdowns.is_none())
            && selects(&self.kernel, &self.target, kernel)
    }
}

fn selects(pattern: &WildMatch, target: &Option<String>, kernel: &Kernel) -> bool {
    target.iter().all(|target| *target == kernel.target) && kernel.matches(pattern)
}

impl TryFrom<toml::Value> for Tolerance {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Tolerance, Self::Error> {
        let tolerance = match value {
            toml::Value::Integer(amount) => amount.try_into().ok().map(Tolerance::Absolute),
            toml::Value::String(text) if text == "any" => Some(Tolerance::Any),
            toml::Value::String(text) => (text.strip_suffix('%'))
                .and_then(|number| number.trim().parse().ok())
                .filter(|percent: &f64| percent.is_finite() && *percent >= 0.0)
                .map(Tolerance::Percent),
            _ => None,
        };
        tolerance.ok_or("a tolerance is a count such as 4, a share such as \"5%\", or \"any\"")
    }
}
