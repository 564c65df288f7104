//! Results go to stdout; progress, notes and errors go to stderr.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::sync::LazyLock;

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const CAUTION: Style = AnsiColor::Yellow.on_default().bold();

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Writes a result. Colour is dropped unless it goes to a terminal that wants it.
pub fn print(text: &str) -> Result<()> {
    write_result(anstream::stdout().lock(), text.as_bytes())
}

pub fn print_bytes(bytes: &[u8]) -> Result<()> {
    write_result(std::io::stdout().lock(), bytes)
}

fn write_result(mut stdout: impl Write, bytes: &[u8]) -> Result<()> {
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        // The reader has seen enough; the exit status still gives the verdict.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

pub fn log(message: impl Display) {
    BARS.suspend(|| {
        let _ = writeln!(anstream::stderr(), "{message}");
    });
}

pub fn note(message: impl Display) {
    log(format_args!("{BOLD}note:{BOLD:#} {message}"));
}

pub fn warning(message: impl Display) {
    log(format_args!("{CAUTION}warning:{CAUTION:#} {message}"));
}

pub fn error(message: impl Display) {
    log(format_args!("{BAD}error:{BAD:#} {message}"));
}

/// A bar that shows only on a terminal, and goes away when dropped.
pub fn progress(activity: &'static str, steps: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} {elapsed}")
        .expect("the template is valid");
    let bar = BARS.add(ProgressBar::new(steps as u64).with_finish(ProgressFinish::AndClear));
    let bar = bar.with_style(style).with_message(activity);
    bar.tick();
    bar
}
