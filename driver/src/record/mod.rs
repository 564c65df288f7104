//! `record`: runs a HIP program with the recorder preloaded, and writes down its launches.
//!
//! `program` runs it, `server` answers the recorder, `code` reads the program's kernels for that, and `tally` sums up.

mod code;
mod program;
mod server;
mod tally;

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use amdgpu::recorder::{MOST_DATA_BYTES, Settings, Stop};
use anyhow::{Context, Result, bail, ensure};

use crate::model::Status;
use crate::store::recording::{Recording, data_path};
use crate::system::Runner;
use crate::text::{count, printable};
use code::{Code, Gpu};
use program::{Ending, Stage};

/// What to record, and when to stop a program that does not end.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Program {
    /// The GPU to stand in for, such as MI300X or gfx942 [default: the first that the program has code for]
    #[arg(long, value_name = "NAME", conflicts_with = "on_gpu")]
    pub gpu: Option<String>,
    /// Pass each call on to the real runtime, so that the kernels run
    #[arg(long)]
    pub on_gpu: bool,
    /// Stop the program after so many launches [default: 5000000, or none with --on-gpu]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub max_launches: Option<u64>,
    /// Stop the program after this long [default: 600, or none with --on-gpu]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..))]
    pub timeout: Option<u64>,
    /// The program, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    pub command: Vec<OsString>,
}

const MOST_LAUNCHES: u64 = 5_000_000;
const MOST_SECONDS: u64 = 600;
/// A loop that copies a large result back to test it would take hours to reach the limit of launches.
const MOST_RESULT_BYTES: u64 = 16 << 30;

/// Runs the program on this process's streams. What it launched is written to `output`, however it ends.
pub fn record(runner: &Runner, program: &Program, output: &Path) -> Result<Status> {
    let (observer, name) = (&runner.observer, output.display());
    let directory = std::path::absolute(output)?.parent().map(Path::to_owned);
    ensure!(
        directory.is_some_and(|directory| directory.is_dir()) && !output.is_dir(),
        "cannot write {name}: it is a directory, or lies in none"
    );
    ensure!(
        !output.is_file() || crate::observed::is_recording(output) || output.metadata()?.len() == 0,
        "{name} exists, and is no recording, so it is left as it is"
    );
    let gpu = program.gpu.as_deref().map(Gpu::named).transpose()?;
    let limit =
        |given: Option<u64>, usual| given.unwrap_or(if program.on_gpu { u64::MAX } else { usual });
    let settings = Settings {
        on_gpu: program.on_gpu,
        most_launches: limit(program.max_launches, MOST_LAUNCHES),
        most_result_bytes: limit(None, MOST_RESULT_BYTES),
    };
    let seconds = limit(program.timeout, MOST_SECONDS);
    let (stage, code) = (Stage::new(runner, settings)?, Code::new(runner, gpu));
    let run = || stage.run(&program.command, Duration::from_secs(seconds));
    let (ending, heard) = server::serve(&stage, &code, run)?;

    let stop = heard.iter().find_map(|process| process.stop.clone());
    let cut_short = match (&stop, ending?) {
        (Some(Stop::Lacks(call)), _) => Some(format!(
            "was stopped, since it calls `{}`, which the stand-in lacks",
            printable(call)
        )),
        (Some(Stop::Launches), _) => Some(format!(
            "was stopped at the limit of {} launches, which --max-launches sets",
            settings.most_launches
        )),
        (Some(Stop::Results), _) => Some(format!(
            "was stopped at the limit of {} GiB of results copied back",
            MOST_RESULT_BYTES >> 30
        )),
        (Some(Stop::Slots), _) => Some("was stopped at the limit of different launches".into()),
        (None, Ending::OutOfTime) => Some(format!(
            "was stopped at the limit of {seconds} s, which --timeout sets"
        )),
        (None, Ending::Signal(signal)) => Some(format!("crashed or was killed ({signal})")),
        (None, Ending::Status(0)) => None,
        (None, Ending::Status(status)) => Some(format!("failed with exit status {status}")),
    };
    let tally = tally::of(&heard, &code, stage.directory())
        .context("cannot read what the recorder left")?;
    code.warnings()
        .iter()
        .for_each(|warning| observer.warning(warning));
    if tally.launches.is_empty() {
        let why = cut_short.unwrap_or(
            "ended; it must be linked to libamdhip64.so, and not load that by its path".into(),
        );
        bail!("nothing is recorded, since no kernel was launched before the program {why}");
    }
    if let Some(clause) = &cut_short {
        let hint = if program.on_gpu {
            ""
        } else {
            " No kernel ran, so it saw wrong results."
        };
        let message = format!("the program {clause}.{hint} What it launched until then is kept");
        if matches!(stop, Some(Stop::Lacks(_))) {
            observer.error(&message)
        } else {
            observer.warning(&message)
        }
    }
    if tally.lacks_data || heard.iter().any(|process| process.lacks_data) {
        let limit = MOST_DATA_BYTES >> 20;
        observer.warning(&format!("some data is left out, at the limit of {limit} MiB, so estimates that need it are assumed"));
    }
    let (gpu, calls) = (
        code.gpu(),
        tally
            .launches
            .iter()
            .map(|launch| launch.calls)
            .sum::<u64>(),
    );
    let kernels = tally
        .launches
        .chunk_by(|one, other| {
            (&one.kernel, &one.specialisation) == (&other.kernel, &other.specialisation)
        })
        .count();
    let launches = if calls == 1 {
        "1 launch".into()
    } else {
        format!("{calls} launches")
    };
    let summary = format!(
        "recorded {launches} of {} for {} in {name}",
        count(kernels, "kernel"),
        gpu.name()
    );
    let product = gpu.product.map(|product| product.name.into());
    Recording::new(gpu.target.processor, product, cut_short, tally.launches)
        .write(output, &tally.entries)?;
    observer.note(&summary);
    if !tally.entries.is_empty() {
        observer.note(&format!(
            "{} holds data of the program, such as indices; share it only if that is no secret",
            data_path(output).display()
        ));
    }
    Ok(Status::of(!matches!(stop, Some(Stop::Lacks(_))), true))
}
