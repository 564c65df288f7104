//! The list's columns of numbers. A cell has its text and the number that it sorts by, which is the last that it shows.

use serde_json::{Value, json};

use super::Row;
use crate::model::Figure;
use crate::render::page::Span;
use crate::render::style::DIM;
use crate::render::{Order, estimate, report};

/// Each has one unit.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Column {
    Figure(Figure),
    /// Of a program's time, and the time of all its calls.
    Share,
    Total,
    /// For one grid, and for one block where there is none.
    Seconds,
    Cycles,
    /// With its label.
    Ratio(&'static str),
}

const FIGURES: [Figure; 4] = [
    Figure::ScratchBytes,
    Figure::Occupancy,
    Figure::Vgpr,
    Figure::LdsBytes,
];

impl Column {
    /// The usual figures, the one that was asked for, and those of the times that any row has.
    pub fn among(times: &[Column], order: Option<Order>, rows: &[Row]) -> Vec<Column> {
        let mut columns = Vec::from(FIGURES.map(Column::Figure));
        if let Some(Order::By(figure)) =
            order.filter(|order| !matches!(order, Order::By(usual) if FIGURES.contains(usual)))
        {
            columns.push(Column::Figure(figure));
        }
        columns.extend(
            times
                .iter()
                .filter(|column| rows.iter().any(|row| column.shown(row).is_some())),
        );
        columns
    }

    /// The name of the column to sort by. With none, the rows stay in the order of the text.
    pub fn sorted_by(order: Option<Order>, columns: &[Column]) -> Option<&'static str> {
        match order? {
            Order::By(figure) => Some(figure.key()),
            Order::Severity => Some("severity"),
            Order::Time => [Column::Total, Column::Seconds, Column::Cycles]
                .into_iter()
                .find(|time| columns.contains(time))
                .map(|time| time.names().0),
        }
    }

    /// In the page's address, and over the column.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Column::Figure(figure) => (figure.key(), figure.label()),
            Column::Share => ("share", "share"),
            Column::Total => ("time", "time"),
            Column::Seconds => ("estimate", "estimate"),
            Column::Cycles => ("cycles", "cycles a block"),
            Column::Ratio(label) => ("time_ratio", label),
        }
    }

    /// Its names, and whether the worst is the highest.
    pub fn head(self) -> Value {
        let (id, label) = self.names();
        json!([
            id,
            label,
            !matches!(self, Column::Figure(figure) if figure.more_is_better())
        ])
    }

    pub fn cell(self, row: &Row) -> Value {
        let (span, number) = self.shown(row).unwrap_or_default();
        json!([super::span(&span), number])
    }

    fn shown(self, row: &Row) -> Option<(Span, Option<f64>)> {
        let kernel = row.kernel;
        let (text, number) = match self {
            Column::Figure(figure) => return Some(of_figure(figure, row)),
            Column::Share => kernel
                .share
                .map(|share| (estimate::percent(share).into(), share))?,
            Column::Total => {
                let seconds = kernel.total_seconds()?;
                let text = estimate::seconds_of(kernel.measured_seconds().is_some(), seconds);
                (
                    text.into(),
                    if kernel.measured_seconds().is_some() {
                        seconds
                    } else {
                        estimate::rounded(2, seconds)
                    },
                )
            }
            Column::Seconds | Column::Cycles => {
                let own = kernel
                    .estimate()
                    .filter(|own| own.grid.is_some() == (self == Column::Seconds))?;
                let (text, highest) = estimate::bare_time(own);
                (text.into(), highest)
            }
            Column::Ratio(_) => row
                .time_ratio
                .map(|ratio| (estimate::ratio(ratio), ratio))?,
        };
        Some((text, Some(number)))
    }
}

fn of_figure(figure: Figure, row: &Row) -> (Span, Option<f64>) {
    let [new, old] = row.sides;
    let value = new.or(old).and_then(|figures| figures.get(figure));
    let mut span = match new {
        Some(new) => report::change(figure, old.unwrap_or(new), new),
        None => Span::styled(format!("was {}", figure.show(value)), DIM),
    };
    let shown = row.kernel.with_passes();
    if figure == Figure::Occupancy
        && new.is_some()
        && shown.is_best_case()
        && shown.block_size.is_some()
    {
        span.text.push('*');
    }
    (span, value.map(|value| value as f64))
}
