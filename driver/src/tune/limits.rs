//! What `tune` looks for, and what it may do to a kernel.

use std::str::FromStr;

use amdgpu::tuning::stable_symbol;
use md5::{Digest, Md5};
use serde_json::json;

use crate::judge::Judge;
use crate::model::Kernel;
use crate::text::hexadecimal;

const USUAL_TRIALS: usize = 10;

/// What `tune` lowers.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Aim {
    /// The estimated time. A kernel that has no estimate is tuned for waves
    #[default]
    Time,
    /// Scratch first, then the lack of waves
    Waves,
}

/// One of several parts of the search, such as the second of four.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    number: u32,
    of: u32,
}

/// What a tuned kernel may cost, and how hard to look.
#[derive(Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Limits {
    /// What to lower
    #[arg(long, value_enum, default_value_t)]
    pub aim: Aim,
    /// How many per cent more loop-weighted instructions a kernel may have [default: 5 for waves, any for time]
    #[arg(long = "max-cost", value_name = "PERCENT")]
    pub max_cost_percent: Option<f64>,
    /// With --aim waves, allow fewer waves where that ends a kernel's scratch
    #[arg(long)]
    pub trade_waves: bool,
    /// Search kernels that the file has an answer for already
    #[arg(long)]
    pub again: bool,
    /// Tune only one part of the kernels, such as 2/4, so that several machines can share the search
    #[arg(long, value_name = "K/N")]
    pub shard: Option<Shard>,
    /// The most builds to try for one kernel [default: 10]
    #[arg(long, value_name = "N")]
    pub trials: Option<usize>,
    /// Choose among the best by this shell command, which builds with $WAVEFIT_TUNING and prints a time
    #[arg(long, value_name = "COMMAND")]
    pub benchmark: Option<String>,
}

impl Limits {
    /// For a kernel that has an estimate, or that has none.
    pub(super) fn judge(&self, has_estimate: bool) -> Judge {
        match self.aim == Aim::Time && has_estimate {
            true => Judge::for_time(self.max_cost_percent),
            false => Judge::for_waves(self.max_cost_percent, self.trade_waves),
        }
    }

    pub(super) fn most_trials(&self) -> usize {
        self.trials.unwrap_or(USUAL_TRIALS)
    }

    /// A hash of all that a search's answer depends on, besides the kernel's code.
    pub(super) fn question(&self, kernel: &Kernel) -> String {
        let question = json!({
            "versions": [env!("CARGO_PKG_VERSION"), estimate::MODEL],
            "aim": [self.aim == Aim::Time, self.max_cost_percent, self.trade_waves],
            "search": [self.most_trials(), self.benchmark],
            "launch": kernel.launch_key(),
        });
        hexadecimal(&Md5::digest(question.to_string())[..4])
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
        (shard.filter(|part| (1..=part.of).contains(&part.number)))
            .ok_or("write it as 2/4, for the second of four parts")
    }
}
