//! Which kernels to look at first: their severity, their templates, and conditions on their figures.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::str::FromStr;

use clap::ValueEnum;
use rayon::prelude::*;
use serde::Serialize;

use super::{Figure, Kernel, SlowdownKind, readable_name};

/// A step that asks for no more than this, in thousandths of a resource, is just out of reach.
const NEAR: u32 = 50;

/// The worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Trouble {
    CannotLaunch,
    ScratchInLoops,
    SpillsToScratch,
    Scratch,
    JustOverAStep,
    SpillsToRegisters,
    LowOccupancy,
    Unknown,
    None,
}

impl Trouble {
    pub const ALL: [Trouble; 9] = {
        use Trouble::*;
        [
            CannotLaunch,
            ScratchInLoops,
            SpillsToScratch,
            Scratch,
            JustOverAStep,
            SpillsToRegisters,
            LowOccupancy,
            Unknown,
            None,
        ]
    };

    pub fn words(self) -> &'static str {
        match self {
            Trouble::CannotLaunch => "cannot launch",
            Trouble::ScratchInLoops => "scratch in loops",
            Trouble::SpillsToScratch => "spills to scratch",
            Trouble::Scratch => "scratch",
            Trouble::JustOverAStep => "just over a step",
            Trouble::SpillsToRegisters => "spills to registers",
            Trouble::LowOccupancy => "low occupancy",
            Trouble::Unknown => "occupancy unknown",
            Trouble::None => "fine",
        }
    }
}

impl Kernel {
    pub fn trouble(&self) -> Trouble {
        let (figures, distance) = (self.shipped_figures(), self.shipped().distance_to_step());
        match figures.uses_scratch() {
            _ if figures.occupancy == Some(0) => Trouble::CannotLaunch,
            true if self.scratch_in_loops > Some(0) => Trouble::ScratchInLoops,
            true if figures.vgpr_spills > Some(0) => Trouble::SpillsToScratch,
            true => Trouble::Scratch,
            _ if distance.is_some_and(|distance| distance <= NEAR) => Trouble::JustOverAStep,
            _ if figures.has_spills() => Trouble::SpillsToRegisters,
            _ if distance.is_some() => Trouble::LowOccupancy,
            _ if figures.occupancy.is_none() => Trouble::Unknown,
            _ => Trouble::None,
        }
    }

    /// Sorts the worst first: by trouble, then the most scratch accesses in loops, the most scratch, the fewest waves and the nearest step.
    pub fn severity(&self) -> impl Ord + use<> {
        let shipped = self.shipped();
        (
            shipped.trouble(),
            Reverse(shipped.scratch_in_loops),
            Reverse(shipped.figures.scratch_bytes),
            shipped.figures.occupancy,
            shipped.distance_to_step(),
        )
    }
}

/// A readable name, cut at its last list of template arguments.
pub fn split_template(name: &str) -> (&str, Vec<&str>) {
    let (mut depth, mut end, mut arguments) = (0, name.len().saturating_sub(1), Vec::new());
    for (at, byte) in name
        .bytes()
        .enumerate()
        .rev()
        .filter(|_| name.ends_with('>'))
    {
        depth += i32::from(b">)]}".contains(&byte)) - i32::from(b"<([{".contains(&byte));
        if depth == 0 || depth == 1 && byte == b',' {
            arguments.push(name[at + 1..end].trim());
            end = at;
        }
        if depth == 0 && at > 0 {
            arguments.reverse();
            return (&name[..at], arguments);
        } else if depth == 0 {
            break;
        }
    }
    (name, Vec::new())
}

/// Each symbol's readable name. Targets repeat a symbol, and demangling is slow.
pub fn readable_names<'a>(
    kernels: impl IntoIterator<Item = &'a Kernel>,
) -> HashMap<&'a str, String> {
    let mut names: HashMap<_, _> = kernels
        .into_iter()
        .map(|kernel| (&*kernel.name, String::new()))
        .collect();
    names
        .par_iter_mut()
        .for_each(|(symbol, name)| *name = readable_name(symbol));
    names
}

/// All instantiations of one template, on all targets.
#[derive(Serialize)]
pub struct Group<'a> {
    pub template: String,
    pub count: usize,
    /// The worst among them, and how many have it. All kinds of scratch count as one here.
    pub trouble: Trouble,
    pub affected: usize,
    /// What the affected ones have in common, and some of the others do not.
    pub shared_arguments: Vec<SharedArgument>,
    pub shared_target: Option<&'a str>,
    #[serde(rename = "worst", serialize_with = "symbol")]
    pub worst: &'a Kernel,
}

#[derive(Serialize)]
pub struct SharedArgument {
    /// From 1.
    pub position: usize,
    pub value: String,
}

fn symbol<S: serde::Serializer>(kernel: &&Kernel, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&kernel.name)
}

/// The worst first.
pub fn groups(kernels: &[Kernel]) -> Vec<Group<'_>> {
    let names = readable_names(kernels);
    let parts: HashMap<_, _> = names
        .iter()
        .map(|(&symbol, name)| (symbol, split_template(name)))
        .collect();
    let mut members: HashMap<&str, Vec<&Kernel>> = HashMap::new();
    for kernel in kernels {
        members
            .entry(parts[&*kernel.name].0)
            .or_default()
            .push(kernel);
    }
    let mut groups = Vec::new();
    for (template, mut members) in members {
        members.sort_by_cached_key(|kernel| kernel.severity());
        let (worst, trouble) = (members[0], members[0].trouble());
        let is_alike = |kernel: &&Kernel| {
            kernel.trouble() == trouble
                || trouble != Trouble::CannotLaunch && kernel.shipped_figures().uses_scratch()
        };
        let (affected, others) = members.split_at(members.partition_point(is_alike));
        let sets_apart = |is_same: &dyn Fn(&&Kernel) -> bool| {
            affected.iter().all(is_same) && !others.iter().all(is_same)
        };
        let arguments = parts[&*worst.name].1.iter().enumerate();
        let shared = arguments
            .filter(|&(at, value)| sets_apart(&|each| parts[&*each.name].1.get(at) == Some(value)));
        groups.push(Group {
            template: template.to_owned(),
            count: members.len(),
            trouble,
            affected: affected.len(),
            shared_arguments: shared
                .map(|(at, value)| SharedArgument {
                    position: at + 1,
                    value: value.to_string(),
                })
                .collect(),
            shared_target: sets_apart(&|each| each.target == worst.target).then_some(&worst.target),
            worst,
        });
    }
    groups.sort_by_cached_key(|group| (group.worst.severity(), group.template.clone()));
    groups
}

/// Such as `scratch_bytes>0 and occupancy<4`. A figure that is unknown meets no condition.
#[derive(Clone)]
pub struct Condition(Vec<(Counted, String, u64)>);

#[derive(Clone, Copy)]
enum Counted {
    Figure(Figure),
    /// Those that matter, of one kind or of any.
    Slowdowns(Option<SlowdownKind>),
}

impl Counted {
    fn all() -> Vec<(String, Counted)> {
        let figures = Figure::ALL
            .iter()
            .map(|&each| (each.key().into(), Counted::Figure(each)));
        let kinds = SlowdownKind::value_variants()
            .iter()
            .map(|&each| (each.key(), Counted::Slowdowns(Some(each))));
        figures
            .chain([("slowdowns".into(), Counted::Slowdowns(None))])
            .chain(kinds)
            .collect()
    }

    fn of(self, kernel: &Kernel) -> Option<u64> {
        match self {
            Counted::Figure(figure) => kernel.shipped_figures().get(figure),
            Counted::Slowdowns(kind) => {
                let timing = kernel.timing().filter(|own| own.slowdowns.is_some())?;
                Some(
                    timing
                        .notable_slowdowns()
                        .filter(|each| kind.is_none_or(|kind| kind == each.kind))
                        .count() as u64,
                )
            }
        }
    }
}

impl FromStr for Condition {
    type Err = String;

    fn from_str(text: &str) -> Result<Condition, String> {
        let is_sign = |c| "<>=!".contains(c);
        let clause = |clause: &str| {
            let (name, rest) =
                clause.split_at(clause.find(is_sign).ok_or(
                    "write a figure, a comparison and a number, such as 'scratch_bytes>0'",
                )?);
            let value = rest.trim_start_matches(is_sign);
            let sign = &rest[..rest.len() - value.len()];
            let (keys, all): (Vec<_>, Vec<_>) = Counted::all().into_iter().unzip();
            let figure = keys.iter().position(|key| key == name.trim());
            let figure = figure.ok_or(format!(
                "`{}` is no figure; they are {}",
                name.trim(),
                keys.join(", ")
            ))?;
            if !["<", "<=", ">", ">=", "=", "==", "!="].contains(&sign) {
                return Err(format!(
                    "`{sign}` is no comparison; they are <, <=, >, >=, == and !="
                ));
            }
            let number = value.trim().parse().ok().or(value
                .trim()
                .parse::<bool>()
                .ok()
                .map(u64::from));
            Ok((
                all[figure],
                sign.to_owned(),
                number.ok_or(format!("`{}` is no whole number", value.trim()))?,
            ))
        };
        let text = text.replace(" and ", ",").replace("&&", ",");
        text.split(',')
            .map(clause)
            .collect::<Result<_, _>>()
            .map(Condition)
    }
}

impl Condition {
    pub fn needs_slowdowns(&self) -> bool {
        self.0
            .iter()
            .any(|each| matches!(each.0, Counted::Slowdowns(_)))
    }

    pub fn holds(&self, kernel: &Kernel) -> bool {
        self.0.iter().all(|(figure, sign, limit)| {
            figure
                .of(kernel)
                .is_some_and(|value| match value.cmp(limit) {
                    std::cmp::Ordering::Less => sign.contains(['<', '!']),
                    std::cmp::Ordering::Equal => sign.contains('=') && !sign.contains('!'),
                    std::cmp::Ordering::Greater => sign.contains(['>', '!']),
                })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_outermost_arguments_are_split() {
        let name = "a<int>::k<256u, pair<int, float>, (op)1>";
        assert_eq!(
            split_template(name),
            ("a<int>::k", vec!["256u", "pair<int, float>", "(op)1"])
        );
        for plain in ["k", "", ">", "<b>", "é>"] {
            assert_eq!(split_template(plain), (plain, vec![]));
        }
    }
}
