//! `wavefit.toml`: what counts as a regression, and what is let through.

use std::collections::BTreeMap;

use amdgpu::MAX_WORKGROUP_SIZE;
use anyhow::{Result, ensure};
use serde::Deserialize;
use wildmatch::WildMatch;

use crate::judge::{Judge, Tolerance};
use crate::model::launch::pattern;
pub use crate::model::Verdict;
use crate::model::dispatch::{Dispatch, Extent, Number};
use crate::model::{Figure, Kernel, LaunchRule, Target};
use crate::request::{Patterns, Request};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    tolerance: BTreeMap<Figure, Tolerance>,
    pub verdict: Verdicts,
    #[serde(rename = "budget")]
    pub budgets: Vec<Budget>,
    #[serde(rename = "waiver")]
    pub waivers: Vec<Waiver>,
    #[serde(rename = "launch")]
    launches: Vec<LaunchEntry>,
    exclude: Vec<String>,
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
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Waiver {
    #[serde(deserialize_with = "pattern")]
    pub kernel: WildMatch,
    pub target: Option<String>,
    /// Absent, it excuses everything about the kernel, even that it is missing.
    figures: Option<Vec<Figure>>,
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
            kernel, max, min, ..
        } in &policy.budgets
        {
            ensure!(
                max.len() + min.len() > 0,
                "the budget for `{kernel}` sets neither `max` nor `min`"
            );
        }
        for LaunchEntry { kernel, block_size, dynamic_lds_bytes, block, grid, args } in &policy.launches {
            ensure!(
                block_size.or(*dynamic_lds_bytes).is_some() || block.or(*grid).is_some() || !args.is_empty(),
                "the launch for `{kernel}` sets neither `block_size` nor `dynamic_lds_bytes`, nor `block`, `grid` or `args`"
            );
            let threads = block.map(Extent::threads).transpose().map_err(anyhow::Error::msg)?;
            ensure!(
                threads.zip(*block_size).is_none_or(|(one, other)| one == other),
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
            let dispatch = Dispatch { block: entry.block, grid: entry.grid, arguments: entry.args.clone() };
            request.dispatches.rules.push((entry.kernel.clone(), dispatch));
        }
        request.exclude.extend(Patterns::new(&self.exclude));
    }

    /// How much of a figure a kernel may lose. `None` if the figure is only information.
    pub fn allowance(&self, figure: Figure, old: u64) -> Option<u64> {
        self.judge().allowance(figure, old)
    }

    pub(super) fn judge(&self) -> Judge {
        Judge::for_check(|figure| self.tolerance.get(&figure).copied())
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
        self.figures.as_ref().is_none_or(listed)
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
