//! The colours of text on a terminal.

use anstyle::{AnsiColor, Style};

use crate::model::Figure;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const CAUTION: Style = AnsiColor::Yellow.on_default().bold();

/// Green for better, red for worse.
pub fn of_change(figure: Figure, old: Option<u64>, new: Option<u64>) -> Style {
    match old.zip(new).map(|(old, new)| figure.loss(old, new)) {
        Some(..=-1) => GOOD,
        Some(1..) => BAD,
        _ => Style::new(),
    }
}
