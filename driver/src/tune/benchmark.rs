//! Lets the user's own command choose among a kernel's best trials.

use std::process::Command;

use amdgpu::tuning::{Entry, Subject, Tuning};
use anyhow::{Context, Result};

use crate::judge::search;
use crate::model::Trial;
use crate::system::files;
use crate::toolchain::Build;

/// How many it chooses among, besides the untuned kernel.
const BENCHMARKED: usize = 3;

/// The last of `ranked` is the untuned kernel, and stays last. What is no quicker than that is dropped.
pub fn reorder(
    build: &Build,
    command: &str,
    subject: &Subject,
    mut ranked: Vec<Trial>,
) -> Result<Vec<Trial>> {
    let last = ranked.len() - 1;
    ranked.drain(BENCHMARKED.min(last)..last);
    let mut timed = Vec::new();
    for trial in ranked.into_iter().rev() {
        let entries = vec![Entry::new(subject, &trial.settings)];
        let path = build.file("tuning.json");
        files::write(&path, Tuning { entries }.text())?;
        let mut shell = Command::new("sh");
        shell.args(["-c", command]).env("WAVEFIT_TUNING", path);
        shell.env("WAVEFIT_KERNEL", &subject.kernel);
        let output = build
            .runner
            .run(shell.env("WAVEFIT_TARGET", &subject.target));
        let output = output.context("the benchmark did not run")?.stdout;
        let time = output.lines().last().unwrap_or_default().trim().parse();
        let time = time.ok().filter(|time: &f64| time.is_finite());
        let usage = "the benchmark's last line of output must be a number, such as a time";
        timed.push((time.context(usage)?, trial));
    }
    Ok(search::by_measured_time(timed))
}
