//! What a launch gives a kernel, as far as its time depends on that.

use std::collections::BTreeMap;
use std::str::FromStr;

use amdgpu::MAX_WORKGROUP_SIZE;
use serde::Deserialize;
use wildmatch::WildMatch;

use super::Kernel;

/// What is absent has a default.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Dispatch {
    pub block: Option<Extent>,
    /// It counts work-groups.
    pub grid: Option<Extent>,
    /// By their places in the kernel's signature, from 0.
    #[serde(rename = "args")]
    pub arguments: BTreeMap<usize, Number>,
}

/// A size along three axes.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Vec<u32>")]
pub struct Extent([u32; 3]);

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "a number")]
#[non_exhaustive]
pub enum Number {
    Whole(i64),
    Float(f64),
}

/// All that the user has said of that.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Dispatches {
    /// It goes before the rules.
    pub every_kernel: Dispatch,
    /// For each value, the first rule that gives it counts.
    pub rules: Vec<(WildMatch, Dispatch)>,
    /// The product to estimate for, such as `MI300A`.
    pub gpu: Option<String>,
}

impl Dispatches {
    /// `recorded` comes last.
    pub(crate) fn of(&self, kernel: &Kernel, recorded: &Dispatch) -> Dispatch {
        let rules = self
            .rules
            .iter()
            .filter(|rule| kernel.matches(&rule.0))
            .map(|rule| &rule.1);
        rules
            .chain([recorded])
            .fold(self.every_kernel.clone(), |first, later| Dispatch {
                block: first.block.or(later.block),
                grid: first.grid.or(later.grid),
                arguments: later
                    .arguments
                    .clone()
                    .into_iter()
                    .chain(first.arguments)
                    .collect(),
            })
    }
}

impl Extent {
    pub fn axes(self) -> [u32; 3] {
        self.0
    }

    /// The threads in a block of this shape, or why there can be no such block.
    pub fn threads(self) -> Result<u32, String> {
        let threads = self.0.into_iter().try_fold(1, u32::checked_mul);
        (threads.filter(|&threads| threads <= MAX_WORKGROUP_SIZE))
            .ok_or_else(|| format!("a block has at most {MAX_WORKGROUP_SIZE} threads"))
    }
}

impl TryFrom<Vec<u32>> for Extent {
    type Error = &'static str;

    fn try_from(axes: Vec<u32>) -> Result<Extent, Self::Error> {
        match (1..=3).contains(&axes.len()) && !axes.contains(&0) {
            true => Ok(Extent(
                [0, 1, 2].map(|axis| axes.get(axis).copied().unwrap_or(1)),
            )),
            false => Err("a size is one, two or three numbers above 0"),
        }
    }
}

impl FromStr for Extent {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Extent, Self::Err> {
        Vec::from_iter(text.split(',').map(|axis| axis.trim().parse().unwrap_or(0))).try_into()
    }
}

impl FromStr for Number {
    type Err = String;

    fn from_str(text: &str) -> Result<Number, String> {
        (text.parse().map(Number::Whole))
            .or_else(|_| text.parse().map(Number::Float))
            .map_err(|_| format!("`{text}` is not a number"))
    }
}
