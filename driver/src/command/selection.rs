//! `--kernel`, `--sort` and `--top`, which keep a long result readable.

use anyhow::{Result, ensure};
use clap::Args;
use wildmatch::WildMatch;

use crate::model::{Figure, Kernel};

#[derive(Args)]
#[command(next_help_heading = "Choosing kernels")]
pub struct Selection {
    #[command(flatten)]
    pub patterns: KernelPatterns,
    /// Put the worst in this figure first
    #[arg(long, value_name = "FIGURE")]
    pub sort: Option<Figure>,
    /// List at most this many kernels
    #[arg(long, value_name = "N")]
    pub top: Option<usize>,
}

#[derive(Args)]
pub struct KernelPatterns {
    /// Only kernels whose symbol or readable name matches; `*` and `?` are wildcards
    #[arg(short, long = "kernel", value_name = "PATTERN")]
    kernels: Vec<String>,
}

impl KernelPatterns {
    pub fn is_everything(&self) -> bool {
        self.kernels.is_empty()
    }

    pub fn matcher(&self) -> impl Fn(&Kernel) -> bool + use<> {
        let patterns: Vec<WildMatch> = self
            .kernels
            .iter()
            .map(|pattern| WildMatch::new(pattern))
            .collect();
        move |kernel| patterns.is_empty() || patterns.iter().any(|pattern| kernel.matches(pattern))
    }

    /// Drops the kernels that `--kernel` does not ask for. It is an error if that leaves none at all.
    pub fn filter<const N: usize>(&self, mut lists: [&mut Vec<Kernel>; N]) -> Result<()> {
        if self.is_everything() {
            return Ok(());
        }
        for kernels in &mut lists {
            kernels.retain(self.matcher());
        }
        ensure!(
            lists.iter().any(|kernels| !kernels.is_empty()),
            "no kernel matches `{}`; a pattern covers the whole name, so `*gemm*` finds a part",
            self.kernels.join("` or `")
        );
        Ok(())
    }
}
