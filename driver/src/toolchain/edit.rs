//! Edits of a kernel's source that must come before the optimiser, made to its front end's IR as text.

use std::collections::{BTreeSet, HashMap};

use super::ir_text;
use crate::model::Location;

#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    /// `__restrict__` on these arguments.
    Restrict(Vec<usize>),
    /// `#pragma unroll` with this count, on the loop that starts there.
    Unroll(Location, u32),
}

/// Metadata is numbered from 0, and no module has so much.
const FIRST_NEW_NODE: usize = 1 << 30;

/// A kernel's first line: up to its parameters, each of those, and the rest.
fn header<'a>(line: &'a str, kernel: &str) -> Option<(&'a str, Vec<&'a str>, &'a str)> {
    line.starts_with("define ").then_some(())?;
    let start = [format!("@{kernel}("), format!("@\"{kernel}\"(")]
        .iter()
        .find_map(|name| Some(line.find(name)? + name.len()))?;
    let (mut parameters, mut from, mut depth) = (Vec::new(), start, 0);
    for (at, byte) in line.bytes().enumerate().skip(start) {
        depth += i32::from(b"([{<".contains(&byte)) - i32::from(b")]}>".contains(&byte));
        if depth < 0 || depth == 0 && byte == b',' {
            parameters.push(&line[from..at]);
            from = at + 1;
        }
        if depth < 0 {
            return Some((&line[..start], parameters, &line[at..]));
        }
    }
    None
}

/// The arguments that are pointers which may alias, with their names.
pub fn aliasing_arguments(text: &str, kernel: &str) -> Vec<(usize, Option<String>)> {
    let parameters = text
        .lines()
        .find_map(|line| header(line, kernel))
        .map_or(Vec::new(), |header| header.1);
    let may_alias = |each: &&str| {
        each.trim_start().starts_with("ptr")
            && !each.contains("noalias")
            && !each.contains("byref")
            && !each.contains("addrspace(3)")
    };
    let name = |each: &str| {
        Some(
            each.rsplit_once('%')?
                .1
                .trim_end_matches(".coerce")
                .to_owned(),
        )
        .filter(|name| name.parse::<u32>().is_err())
    };
    parameters
        .into_iter()
        .enumerate()
        .filter(|each| may_alias(&each.1))
        .map(|(index, each)| (index, name(each)))
        .collect()
}

/// For each line that closes a loop: the function that it is in, and where that loop starts.
fn latches(text: &str) -> HashMap<usize, (&str, Location)> {
    let nodes = HashMap::<_, _>::from_iter(
        text.lines()
            .filter(|line| line.starts_with('!'))
            .filter_map(|line| line.split_once(" = ")),
    );
    let field = |node: &str, name: &str| {
        nodes
            .get(node)?
            .split_once(name)?
            .1
            .split([',', ')'])
            .next()
    };
    let start = |node: &str| {
        let place = nodes.get(node)?.split([' ', ',', '}']).find(|part| {
            nodes
                .get(part)
                .is_some_and(|it| it.contains("!DILocation("))
        })?;
        let file = field(field(place, "scope: ")?, "file: ")?;
        let quoted = |name| nodes.get(file)?.split_once(name)?.1.split('"').nth(1);
        let file = std::path::Path::new(quoted("directory:")?)
            .join(quoted("filename:")?)
            .display()
            .to_string();
        let column = field(place, "column: ").and_then(|text| text.parse().ok());
        Some(Location {
            file,
            line: field(place, "line: ")?.parse().ok()?,
            column: column.unwrap_or(0),
        })
    };
    let (mut found, mut function) = (HashMap::new(), "");
    for (number, line) in text.lines().enumerate() {
        if line.starts_with("define ") {
            function = line
                .split_once('@')
                .and_then(|it| it.1.split('(').next())
                .unwrap_or_default()
                .trim_matches('"');
        } else if let Some(place) = line
            .rsplit_once("!llvm.loop ")
            .and_then(|it| start(it.1.split(',').next()?))
        {
            found.insert(number, (function, place));
        }
    }
    found
}

/// The user's loops in a kernel and in all that it calls.
pub fn loops(text: &str, kernel: &str) -> BTreeSet<Location> {
    let (mentions, mut reached, mut pending) =
        (ir_text::mentions(text), BTreeSet::new(), vec![kernel]);
    while let Some(name) = pending.pop() {
        if reached.insert(name) {
            pending.extend(mentions.get(name).into_iter().flatten());
        }
    }
    let own = latches(text)
        .into_values()
        .filter(|(function, _)| reached.contains(function));
    own.map(|each| each.1)
        .filter(|place| !amdgpu::message::is_library(&place.file))
        .collect()
}

impl Edit {
    pub fn apply(&self, text: &str, kernel: &str) -> String {
        let (latches, mut nodes) = (latches(text), String::new());
        let mut edit = |(number, line): (usize, &str)| match self {
            Edit::Restrict(chosen) => {
                let (before, parameters, after) = header(line, kernel)?;
                let marked = |(index, each): (usize, &str)| match each
                    .rsplit_once(' ')
                    .filter(|_| chosen.contains(&index))
                {
                    Some((ty, name)) => format!("{ty} noalias {name}"),
                    None => each.into(),
                };
                Some(format!(
                    "{before}{}{after}",
                    Vec::from_iter(parameters.into_iter().enumerate().map(marked)).join(",")
                ))
            }
            Edit::Unroll(place, count) => {
                let (before, old) = line
                    .rsplit_once("!llvm.loop ")
                    .filter(|_| latches.get(&number).is_some_and(|it| it.1 == *place))?;
                let node = FIRST_NEW_NODE + old[1..].parse::<usize>().ok()?;
                let hint = if *count == 1 {
                    "disable\"".into()
                } else {
                    format!("count\", i32 {count}")
                };
                let definition = format!(
                    "!{node} = distinct !{{!{node}, !{{!\"llvm.loop.mustprogress\"}}, !{{!\"llvm.loop.unroll.{hint}}}}}\n"
                );
                nodes += if nodes.contains(&definition) {
                    ""
                } else {
                    &definition
                };
                Some(format!("{before}!llvm.loop !{node}"))
            }
        };
        let lines = String::from_iter(
            text.lines()
                .enumerate()
                .map(|each| edit(each).unwrap_or_else(|| each.1.into()) + "\n"),
        );
        lines + &nodes
    }
}
