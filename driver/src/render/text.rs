//! Small pieces of text that every page uses.

use anstyle::Style;

use crate::model::Figure;
use crate::system::console::{BAD, GOOD};

/// Users' text with its control characters spelled out, so that it cannot steer a terminal.
pub fn printable(text: &str) -> String {
    let mut printable = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() {
            printable.extend(c.escape_default());
        } else {
            printable.push(c);
        }
    }
    printable
}

/// `1 kernel`, `2 kernels`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `80 → 0`, or one value where nothing changed.
pub fn change(figure: Figure, old: Option<u64>, new: Option<u64>) -> String {
    if old == new {
        figure.show(new)
    } else {
        format!("{} → {}", figure.show(old), figure.show(new))
    }
}

/// Green for better, red for worse.
pub fn change_style(figure: Figure, old: Option<u64>, new: Option<u64>) -> Style {
    match old.zip(new).map(|(old, new)| figure.loss(old, new)) {
        Some(..=-1) => GOOD,
        Some(1..) => BAD,
        _ => Style::new(),
    }
}
