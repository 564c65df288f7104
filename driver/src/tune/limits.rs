//! What `tune` looks for, and what it may do to a kernel.

use std::str::FromStr;

use amdgpu::tuning::stable_symbol;
use md5::{Digest, Md5};

use crate::judge::Judge;

/// What `tune` lowers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Aim {
    /// The estimated time. A kernel that has no estimate is tuned for waves.
    #[default]
    Time,
    /// Scratch first, then the lack of waves.
    Waves,
}

/// One of several parts of the search, such as the second of four.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    number: u32,
    of: u32,
}

/// What a tuned kernel may cost, and how hard to look.
#[non_exhaustive]
pub struct Limits {
    pub aim: Aim,
    /// How many per cent more loop-weighted instructions it may have. If that is infinite, a kernel
    /// that is tuned for waves may have 5% more.
    pub max_cost_percent: f64,
    /// Whether a kernel that is tuned for waves may have fewer if that ends its scratch.
    pub trade_waves: bool,
    /// The most builds to try for one kernel.
    pub trials: usize,
    /// A shell command that prints a time. It chooses among each kernel's best candidates.
    pub benchmark: Option<String>,
    /// Whether to search a kernel that the file already has an answer for.
    pub again: bool,
    pub shard: Option<Shard>,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            aim: Aim::Time,
            max_cost_percent: f64::INFINITY,
            trade_waves: false,
            trials: 10,
            benchmark: None,
            again: false,
            shard: None,
        }
    }
}

impl Limits {
    /// For a kernel that has an estimate, or that has none.
    pub(crate) fn judge(&self, has_estimate: bool) -> Judge {
        let max_cost = Some(self.max_cost_percent).filter(|percent| percent.is_finite());
        match self.aim == Aim::Time && has_estimate {
            true => Judge::for_time(max_cost),
            false => Judge::for_waves(max_cost, self.trade_waves),
        }
    }

    pub(super) fn covers(&self, symbol: &str) -> bool {
        let hash = Md5::digest(stable_symbol(symbol));
        let hash = u32::from_le_bytes([hash[0], hash[1], hash[2], hash[3]]);
        self.shard
            .is_none_or(|shard| hash % shard.of + 1 == shard.number)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        let parse = |(number, of): (&str, &str)| {
            Some(Shard {
                number: number.parse().ok()?,
                of: of.parse().ok()?,
            })
        };
        let shard = text.split_once('/').and_then(parse);
        (shard.filter(|it| (1..=it.of).contains(&it.number)))
            .ok_or("write it as 2/4, for the second of four parts")
    }
}
