//! `wavefit.toml`: what counts as a regression, and what is let through.

use std::collections::BTreeMap;

use amdgpu::MAX_WORKGROUP_SIZE;
use anyhow::{Result, ensure};
use serde::Deserialize;
use wildmatch::WildMatch;

use crate::judge::{Judge, Tolerance};
pub use crate::model::Verdict;
use crate::model::dispatch::{Dispatch, Extent, Number};
use crate::model::launch::pattern;
use crate::model::{Figure, Kernel, LaunchRule, SlowdownKind, Target};
use crate::request::{Patterns, Request};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    tolerance: BTreeMap<Figure, Tolerance>,
    pub verdict: Verdicts,
    /// With this table, the check also goes by estimated time and by slowdowns.
    pub(super) time: Option<TimeVerdicts>,
    #[serde(rename = "budget")]
    pub budgets: Vec<Budget>,
    #[serde(rename = "waiver")]
    pub waivers: Vec<Waiver>,
    #[serde(rename = "launch")]
    launches: Vec<LaunchEntry>,
    exclude: Vec<String>,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct TimeVerdicts {
    /// For a new slowdown in code that matters.
    pub slowdown: Verdict,
    /// For a rise of the estimate beyond the tolerance.
    pub slower: Verdict,
    pub tolerance_percent: f64,
}

impl Default for TimeVerdicts {
    fn default() -> TimeVerdicts {
        TimeVerdicts {
            slowdown: Verdict::Fail,
            slower: Verdict::Warn,
            tolerance_percent: 20.0,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LaunchEntry {
    #[serde(deserialize_with = "pattern")]
    kernel: WildMatch,
    block_size: Option<u32>,
    dynamic_lds_bytes: Option<u32>,
    block: Option<Extent>,
    grid: Option<Extent>,
    #[serde(default)]
    args: BTreeMap<usize, Number>,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Verdicts {
    pub new: Verdict,
    pub missing: Verdict,
    pub improved: Verdict,
    pub unmeasured: Verdict,
    /// For a waiver that excuses nothing, or a budget that covers no kernel.
    pub stale: Verdict,
    /// For a trade-off. Without it, such a kernel is hurt.
    pub traded: Option<Verdict>,
    /// Without it, the harsher of `missing` and `new`.
    pub renamed: Option<Verdict>,
}

impl Default for Verdicts {
    fn default() -> Verdicts {
        use Verdict::{Fail, Pass, Warn};
        Verdicts {
            new: Warn,
            missing: Fail,
            improved: Pass,
            unmeasured: Fail,
            stale: Warn,
            traded: None,
            renamed: None,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Budget {
    #[serde(deserialize_with = "pattern")]
    pub kernel: WildMatch,
    pub target: Option<String>,
    #[serde(default)]
    pub max: BTreeMap<Figure, u64>,
    #[serde(default)]
    pub min: BTreeMap<Figure, u64>,
    /// The kinds of slowdown that it may not have, whatever the baseline says.
    #[serde(default)]
    pub(super) without: Vec<SlowdownKind>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Waiver {
    #[serde(deserialize_with = "pattern")]
    pub kernel: WildMatch,
    pub target: Option<String>,
    /// Absent, it excuses everything about the kernel, even that it is missing.
    figures: Option<Vec<Figure>>,
    /// With this, it excuses those kinds, and the time that they cost.
    slowdowns: Option<Vec<SlowdownKind>>,
    pub reason: String,
}

impl Policy {
    pub fn parse(text: &str) -> Result<Policy> {
        let policy: Policy = toml::from_str(text)?;
        let Verdicts {
            missing,
            unmeasured,
            ..
        } = policy.verdict;
        ensure!(
            missing.min(unmeasured) > Verdict::Pass,
            "a missing kernel or an unmeasured figure never passes silently: its verdict is \"warn\" or \"fail\""
        );
        for Waiver { kernel, reason, .. } in &policy.waivers {
            ensure!(
                !reason.trim().is_empty(),
                "the waiver for `{kernel}` needs a reason"
            );
        }
        for Budget {
            kernel,
            max,
            min,
            without,
            ..
        } in &policy.budgets
        {
            ensure!(
                max.len() + min.len() + without.len() > 0,
                "the budget for `{kernel}` sets neither `max` nor `min`"
            );
        }
        for LaunchEntry {
            kernel,
            block_size,
            dynamic_lds_bytes,
            block,
            grid,
            args,
        } in &policy.launches
        {
            ensure!(
                block_size.or(*dynamic_lds_bytes).is_some()
                    || block.or(*grid).is_some()
                    || !args.is_empty(),
                "the launch for `{kernel}` sets neither `block_size` nor `dynamic_lds_bytes`, nor `block`, `grid` or `args`"
            );
            let threads = block
                .map(Extent::threads)
                .transpose()
                .map_err(anyhow::Error::msg)?;
            ensure!(
                threads
                    .zip(*block_size)
                    .is_none_or(|(one, other)| one == other),
                "the launch for `{kernel}` has a `block` that differs from its `block_size`"
            );
            ensure!(
                block_size.is_none_or(|size| (1..=MAX_WORKGROUP_SIZE).contains(&size)),
                "the launch for `{kernel}` needs a `block_size` from 1 to {MAX_WORKGROUP_SIZE}"
            );
        }
        let budgets = policy.budgets.iter().map(|budget| &budget.target);
        for target in budgets
            .chain(policy.waivers.iter().map(|waiver| &waiver.target))
            .flatten()
        {
            let is_processor = target
                .parse()
                .is_ok_and(|parsed: Target| parsed.processor == *target);
            ensure!(
                is_processor,
                "unknown target `{target}`: name one processor, such as gfx942"
            );
        }
        Ok(policy)
    }

    /// Adds the launches and the excluded files, which bear on what is measured.
    pub fn configure(&self, request: &mut Request) {
        for entry in &self.launches {
            request.launches.rules.push(LaunchRule {
                kernel: entry.kernel.clone(),
                block_size: entry.block_size.or_else(|| entry.block?.threads().ok()),
                dynamic_lds_bytes: entry.dynamic_lds_bytes,
            });
            let dispatch = Dispatch {
                block: entry.block,
                grid: entry.grid,
                arguments: entry.args.clone(),
            };
            request
                .dispatches
                .rules
                .push((entry.kernel.clone(), dispatch));
        }
        request.slowdowns |= self.checks_time();
        request.exclude.extend(Patterns::new(&self.exclude));
    }

    /// How much of a figure a kernel may lose. `None` if the figure is only information.
    pub fn allowance(&self, figure: Figure, old: u64) -> Option<u64> {
        self.judge().allowance(figure, old)
    }

    pub(super) fn judge(&self) -> Judge {
        Judge::for_check(|figure| self.tolerance.get(&figure).copied())
    }

    /// Whether built code is to be searched for slowdowns.
    pub fn checks_time(&self) -> bool {
        self.time.is_some() || self.budgets.iter().any(|budget| !budget.without.is_empty())
    }

    pub fn checks(&self, figure: Figure) -> bool {
        self.allowance(figure, 0).is_some()
    }
}

impl Budget {
    pub fn covers(&self, kernel: &Kernel) -> bool {
        selects(&self.kernel, self.target.as_deref(), kernel)
    }
}

impl Waiver {
    pub fn excuses(&self, kernel: &Kernel, figure: Option<Figure>) -> bool {
        let listed = |figures: &Vec<Figure>| figure.is_some_and(|figure| figures.contains(&figure));
        self.figures
            .as_ref()
            .map_or(self.slowdowns.is_none(), listed)
            && selects(&self.kernel, self.target.as_deref(), kernel)
    }

    /// Without a kind, it is the rise of the estimate that is to be excused.
    pub(super) fn excuses_time(&self, kernel: &Kernel, kind: Option<SlowdownKind>) -> bool {
        let listed = |kinds: &Vec<SlowdownKind>| kind.is_none_or(|kind| kinds.contains(&kind));
        self.slowdowns
            .as_ref()
            .map_or(self.figures.is_none(), listed)
            && selects(&self.kernel, self.target.as_deref(), kernel)
    }
}

fn selects(pattern: &WildMatch, target: Option<&str>, kernel: &Kernel) -> bool {
    target.is_none_or(|target| target == kernel.target) && kernel.matches(pattern)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tolerances_replace_the_defaults() {
        let text = "[tolerance]\nvgpr = 4\ninstructions = '5%'\nlds_bytes = 'any'";
        let policy = Policy::parse(text).unwrap();
        let figures = [
            Figure::Vgpr,
            Figure::Instructions,
            Figure::LdsBytes,
            Figure::Occupancy,
            Figure::Sgpr,
        ];
        let allowances = figures.map(|figure| policy.allowance(figure, 210));
        assert_eq!(allowances, [Some(4), Some(10), None, Some(0), None]);
    }
}
