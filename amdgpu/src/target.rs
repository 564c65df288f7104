//! A GPU to build for, or that some code was built for.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use crate::Processor;

/// A target ID such as `gfx942` or `gfx90a:xnack-`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub processor: String,
    /// Each ends in `+` or `-`.
    pub features: Vec<String>,
}

impl Target {
    pub fn new(processor: &str) -> Target {
        Target {
            processor: processor.to_owned(),
            features: Vec::new(),
        }
    }

    /// `features` are as LLVM spells them, such as `+xnack`. Only those of a target ID count.
    pub fn with_features<'a>(processor: &str, features: impl Iterator<Item = &'a str>) -> Target {
        let features: BTreeMap<_, _> = (features.filter_map(|each| each.split_at_checked(1)))
            .filter_map(|(sign, name)| ["xnack", "sramecc"].contains(&name).then_some((name, sign)))
            .collect();
        Target {
            processor: processor.to_owned(),
            features: Vec::from_iter(features.iter().map(|(name, sign)| format!("{name}{sign}"))),
        }
    }

    /// The target that ends a longer name, such as `amdgcn-amd-amdhsa--gfx942:xnack-`.
    pub fn within(name: &str) -> Option<Target> {
        name[name.rfind("-gfx")? + 1..].parse().ok()
    }

    /// Whether code for one could run on the other. A feature that is not named may be on or off.
    pub fn agrees_with(&self, other: &Target) -> bool {
        let name = |feature: &str| feature.trim_end_matches(['+', '-']).to_owned();
        let is_opposed = |ours: &String| {
            (other.features.iter()).any(|theirs| theirs != ours && name(theirs) == name(ours))
        };
        self.processor == other.processor && !self.features.iter().any(is_opposed)
    }

    /// Whether `--target` lets this one through. With no target given, all pass.
    pub fn is_among(&self, targets: &[Target]) -> bool {
        targets.is_empty() || targets.iter().any(|target| self.agrees_with(target))
    }

    /// `None` for a processor that is not in the table.
    pub fn facts(&self) -> Option<&'static Processor> {
        Processor::named(&self.processor)
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Target, String> {
        let mut parts = text.trim().split(':').map(str::to_owned);
        let processor = parts.next().unwrap_or_default();
        let features: Vec<String> = parts.collect();
        let plain = |c: char| c.is_ascii_alphanumeric() || c == '-';
        if !processor.starts_with("gfx") || !processor.chars().all(plain) {
            return Err(format!(
                "unknown target `{text}`: targets are named like gfx942"
            ));
        }
        let known = ["xnack+", "xnack-", "sramecc+", "sramecc-"];
        match features
            .iter()
            .find(|feature| !known.contains(&feature.as_str()))
        {
            Some(feature) => Err(format!("`{feature}` is not one of {}", known.join(", "))),
            None => Ok(Target {
                processor,
                features,
            }),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.processor)?;
        self.features
            .iter()
            .try_for_each(|feature| write!(f, ":{feature}"))
    }
}

/// The attributes that move a function to another processor. `attribute` gives those that it has.
pub fn retargeted(
    processor: &str,
    attribute: impl Fn(&str) -> Option<String>,
) -> Vec<(&'static str, String)> {
    if attribute("target-cpu").is_none_or(|own| own == processor) {
        return Vec::new();
    }
    // Features that list the old processor's instructions go; those that choose a mode stay.
    let modes = "+wavefrontsize32 +wavefrontsize64 +cumode +tgsplit +xnack +sramecc";
    let stays = |each: &&str| each.starts_with('-') || modes.split(' ').any(|mode| mode == *each);
    let kept = |all: String| Vec::from_iter(all.split(',').filter(stays)).join(",");
    let features = attribute("target-features").map(|all| ("target-features", kept(all)));
    Vec::from_iter(
        features
            .into_iter()
            .chain([("target-cpu", processor.into())]),
    )
}
