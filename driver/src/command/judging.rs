//! What `check` and `diff` share: finding the policy, and writing the comparison.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};

use super::selection::Selection;
use crate::gate::{Comparison, Policy};
use crate::model::{Report, Target};
use crate::render;
use crate::render::page::Page;
use crate::system::{console, files};

const POLICY_FILE: &str = "wavefit.toml";

#[derive(Args)]
pub struct Judging {
    /// The policy [default: wavefit.toml beside the baseline, else in this directory, if there is one]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The form of the output
    #[arg(short, long, value_enum, default_value_t = Format::Text)]
    format: Format,
    #[command(flatten)]
    pub selection: Selection,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
    Junit,
}

impl Judging {
    pub fn policy(&self, baseline: Option<&Path>) -> Result<Policy> {
        let beside_baseline = baseline.map(|baseline| baseline.with_file_name(POLICY_FILE));
        let found = beside_baseline
            .into_iter()
            .chain([POLICY_FILE.into()])
            .find(|path| path.exists());
        let Some(path) = self.config.clone().or(found) else {
            return Ok(Policy::default());
        };
        files::read_text(&path)
            .and_then(|text| Policy::parse(&text))
            .with_context(|| path.display().to_string())
    }

    pub fn compare<'a>(
        &self,
        [old, new]: [&'a Report; 2],
        policy: &'a Policy,
        targets: &[Target],
    ) -> Comparison<'a> {
        // A rule that a partial run gave nothing to do is not stale.
        let in_scope = |target: Option<&str>| {
            self.selection.patterns.is_everything()
                && target.is_none_or(|target| Target::selects(targets, target))
        };
        let mut comparison = Comparison::new(old, new, policy, in_scope);
        if let Some(figure) = self.selection.sort {
            comparison
                .entries
                .sort_by_key(|entry| Reverse(entry.loss(figure)));
        }
        comparison
    }

    /// `conclude` ends the page that is written for people.
    pub fn print(&self, comparison: &Comparison, conclude: impl FnOnce(&mut Page)) -> Result<()> {
        let page = || {
            let mut page = render::comparison::page(comparison, self.selection.top);
            conclude(&mut page);
            page
        };
        match self.format {
            Format::Text => console::print(&(page().text().trim_end().to_owned() + "\n")),
            Format::Markdown => console::print(&page().markdown()),
            Format::Json => console::print_bytes(
                render::json::comparison(comparison, self.selection.top).as_bytes(),
            ),
            Format::Junit => {
                console::print_bytes(render::junit::comparison(comparison)?.as_bytes())
            }
        }
    }
}
