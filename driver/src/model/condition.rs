//! A condition on a kernel's figures, such as `scratch_bytes>0 and occupancy<4`.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::str::FromStr;

use anyhow::{Context, Result};
use clap::ValueEnum;

use super::{Figure, Kernel, SlowdownKind};

/// A figure that is unknown meets no condition.
#[derive(Clone)]
pub struct Condition {
    pub text: String,
    clauses: Vec<Clause>,
}

#[derive(Clone)]
struct Clause {
    counted: Counted,
    /// How the count may stand to the limit.
    allowed: &'static [Ordering],
    limit: u64,
}

#[derive(Clone, Copy)]
enum Counted {
    Figure(Figure),
    /// Those that matter, of one kind or of any.
    Slowdowns(Option<SlowdownKind>),
}

impl Counted {
    fn named(name: &str) -> Result<Counted> {
        let figures = Figure::ALL.iter().map(|&figure| Counted::Figure(figure));
        let kinds = SlowdownKind::value_variants().iter().copied().map(Some);
        let all = figures.chain([None].into_iter().chain(kinds).map(Counted::Slowdowns));
        let keys = Vec::from_iter(all.clone().map(Counted::key)).join(", ");
        let found = all.into_iter().find(|counted| counted.key() == name);
        found.with_context(|| format!("`{name}` is no figure; they are {keys}"))
    }

    fn key(self) -> String {
        match self {
            Counted::Figure(figure) => figure.key().into(),
            Counted::Slowdowns(kind) => kind.map_or("slowdowns".into(), SlowdownKind::key),
        }
    }

    fn of(self, kernel: &Kernel) -> Option<u64> {
        match self {
            Counted::Figure(figure) => kernel.figures.get(figure),
            Counted::Slowdowns(wanted) => {
                let kinds = kernel.slowdowns().map(|slowdown| slowdown.kind);
                let found = kinds.filter(|&kind| wanted.is_none_or(|wanted| wanted == kind));
                kernel.estimate().and(Some(found.count() as u64))
            }
        }
    }
}

fn clause(text: &str) -> Result<Clause> {
    let is_sign = |letter| "<>=!".contains(letter);
    let usage = "write a figure, a comparison and a number, such as 'scratch_bytes>0'";
    let (name, rest) = text.split_at(text.find(is_sign).context(usage)?);
    let (sign, value) = rest.split_at(rest.len() - rest.trim_start_matches(is_sign).len());
    let (counted, value) = (Counted::named(name.trim())?, value.trim());
    let allowed: &[_] = match sign {
        "<" => &[Less],
        "<=" => &[Less, Equal],
        ">" => &[Greater],
        ">=" => &[Greater, Equal],
        "=" | "==" => &[Equal],
        "!=" => &[Less, Greater],
        _ => anyhow::bail!("`{sign}` is no comparison; they are <, <=, >, >=, == and !="),
    };
    let limit = value.parse().or(value.parse::<bool>().map(u64::from)).ok();
    let limit = limit.with_context(|| format!("`{value}` is no whole number"))?;
    Ok(Clause {
        counted,
        allowed,
        limit,
    })
}

impl FromStr for Condition {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Condition> {
        let listed = text.replace(" and ", ",").replace("&&", ",");
        Ok(Condition {
            text: text.into(),
            clauses: listed.split(',').map(clause).collect::<Result<_>>()?,
        })
    }
}

impl Condition {
    pub fn needs_slowdowns(&self) -> bool {
        let is_of_time = |clause: &Clause| matches!(clause.counted, Counted::Slowdowns(_));
        self.clauses.iter().any(is_of_time)
    }

    pub fn holds(&self, kernel: &Kernel) -> bool {
        self.clauses.iter().all(|clause| {
            let order = clause
                .counted
                .of(kernel)
                .map(|count| count.cmp(&clause.limit));
            order.is_some_and(|order| clause.allowed.contains(&order))
        })
    }
}
