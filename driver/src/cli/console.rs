//! Results go to stdout; progress, notes and errors go to stderr.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use anyhow::{Context, Result};
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use wavefit::render::style::{BAD, BOLD, CAUTION};
use wavefit::system::Observer;

/// Writes a result. Colour is dropped unless it goes to a terminal that wants it.
pub fn print(bytes: &[u8], is_styled: bool) -> Result<()> {
    let mut stdout: Box<dyn Write> = match is_styled {
        true => Box::new(anstream::stdout().lock()),
        false => Box::new(io::stdout().lock()),
    };
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        // The reader has seen enough; the exit status still gives the verdict.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

pub fn error(message: impl Display) {
    let _ = writeln!(anstream::stderr(), "{BAD}error:{BAD:#} {message}");
}

#[derive(Default)]
pub struct Console {
    pub shows_commands: bool,
    pub bars: MultiProgress,
}

impl Console {
    fn log(&self, message: impl Display) {
        let _ = (self.bars).suspend(|| writeln!(anstream::stderr(), "{message}"));
    }
}

impl Observer for Console {
    fn command(&self, line: &str) {
        if self.shows_commands {
            self.log(line);
        }
    }

    fn note(&self, message: &str) {
        self.log(format_args!("{BOLD}note:{BOLD:#} {message}"));
    }

    fn warning(&self, message: &str) {
        self.log(format_args!("{CAUTION}warning:{CAUTION:#} {message}"));
    }

    fn error(&self, message: &str) {
        self.bars.suspend(|| error(message));
    }

    /// The bar shows only on a terminal.
    fn progress(&self, activity: &'static str, steps: usize) -> Box<dyn Fn() + Sync> {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} {elapsed}");
        let bar = ProgressBar::new(steps as u64).with_finish(ProgressFinish::AndClear);
        let bar = self.bars.add(bar).with_message(activity);
        bar.set_style(style.expect("the template is valid"));
        bar.tick();
        Box::new(move || bar.inc(1))
    }
}
