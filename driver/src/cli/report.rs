//! `wavefit report`: each kernel's figures, stock beside wavefit.

use anyhow::Result;
use clap::Args;
use wavefit::model::Condition;
use wavefit::render::Order;
use wavefit::{Report, Status};

use super::options::{MeasureOptions, Paths, Printer};

#[derive(Args)]
#[command(after_help = "Examples:
  wavefit report -p build
  wavefit report kernels.hip -- -Iinclude
  wavefit report build/libkernels.so --where 'scratch_bytes>0' --group template
  wavefit report build/libkernels.so --format html > kernels.html
  wavefit report ~/.triton/cache --format json > report.json")]
pub struct Arguments {
    #[command(flatten)]
    files: Paths,
    #[command(flatten)]
    printer: Printer<Report>,
    /// Fold instantiations and targets together
    #[arg(long, value_name = "BY", value_parser = ["template"])]
    group: Option<String>,
    /// Only kernels whose figures meet a condition, such as 'scratch_bytes>0 and occupancy<4'
    #[arg(long = "where", value_name = "CONDITION")]
    conditions: Vec<Condition>,
    /// Look for slowdowns in built code too; a code object then needs LLVM's disassembler
    #[arg(long)]
    slowdowns: bool,
    #[command(flatten)]
    measuring: MeasureOptions,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let (mut request, policy) = arguments.measuring.request(&arguments.files, None)?;
    // A policy that checks time needs it only of a report that is saved.
    request.slowdowns = policy.saves_time && arguments.printer.format == "json"
        || arguments.slowdowns
        || matches!(arguments.measuring.sort, Some(Order::Time))
        || arguments.conditions.iter().any(Condition::needs_slowdowns);
    let mut report = wavefit::report(&request)?;
    (report.kernels).retain(|kernel| {
        arguments
            .conditions
            .iter()
            .all(|condition| condition.holds(kernel))
    });
    let all = report.kernels.len();
    if let Some(top) = arguments
        .measuring
        .top
        .filter(|&top| top < all && arguments.group.is_none())
    {
        (request.runner.observer).note(&format!("showing {top} of {all} kernels"));
    }
    let mut view = arguments.measuring.view(&request);
    view.condition = arguments
        .conditions
        .iter()
        .map(|condition| condition.text.clone())
        .reduce(|all, next| format!("{all} and {next}"));
    view.groups = arguments.group.is_some();
    arguments.printer.print(&report, &view)?;
    Ok(report.status())
}
