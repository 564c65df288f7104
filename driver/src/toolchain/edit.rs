//! Edits of a kernel's source that must come before the optimiser, made to its front end's IR as text.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use amdgpu::message::is_library;

use super::ir_text;
use crate::model::{Edit, Location};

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

/// The arguments that are pointers which may alias, by their places, with their names.
pub fn aliasing_arguments(text: &str, kernel: &str) -> BTreeMap<usize, Option<String>> {
    let mut found = BTreeMap::new();
    let header = text.lines().find_map(|line| header(line, kernel));
    let (_, parameters, _) = header.unwrap_or_default();
    for (index, parameter) in parameters.into_iter().enumerate() {
        let has = |mark| parameter.contains(mark);
        let is_apart = has("noalias") || has("byref") || has("addrspace(3)");
        if parameter.trim_start().starts_with("ptr") && !is_apart {
            let name = parameter
                .rsplit_once('%')
                .map(|(_, name)| name.trim_end_matches(".coerce").to_owned());
            found.insert(index, name.filter(|name| name.parse::<u32>().is_err()));
        }
    }
    found
}

/// For each line that closes a loop: the function that it is in, and where that loop starts.
fn latches(text: &str) -> HashMap<usize, (&str, Location)> {
    let metadata = text.lines().filter(|line| line.starts_with('!'));
    let nodes = HashMap::<_, _>::from_iter(metadata.filter_map(|line| line.split_once(" = ")));
    let after = |node: &str, key: &str| Some(nodes.get(node)?.split_once(key)?.1);
    let field = |node: &str, key: &str| after(node, key)?.split([',', ')']).next();
    let start = |node: &str| {
        let mut parts = nodes.get(node)?.split([' ', ',', '}']);
        let place = parts.find(|part| after(part, "!DILocation(").is_some())?;
        let file = field(field(place, "scope: ")?, "file: ")?;
        let quoted = |key| after(file, key)?.split('"').nth(1).map(ir_text::unescaped);
        let file = Path::new(&quoted("directory:")?).join(quoted("filename:")?);
        let number = |key| field(place, key)?.parse().ok();
        Some(Location {
            file: file.display().to_string(),
            line: number("line: ")?,
            column: number("column: ").unwrap_or(0),
        })
    };
    let (mut found, mut function) = (HashMap::new(), "");
    for (number, line) in text.lines().enumerate() {
        if let Some((_, rest)) = line.split_once('@').filter(|_| line.starts_with("define ")) {
            function = ir_text::symbol(rest);
        } else if let Some((_, rest)) = line.rsplit_once("!llvm.loop ")
            && let Some(place) = rest.split(',').next().and_then(start)
        {
            found.insert(number, (function, place));
        }
    }
    found
}

/// The user's loops in a kernel and in all that it calls.
pub fn loops(text: &str, kernel: &str) -> BTreeSet<Location> {
    let reached = ir_text::reachable(&ir_text::mentions(text), kernel);
    let mut latches = latches(text);
    latches.retain(|_, (function, place)| reached.contains(function) && !is_library(&place.file));
    latches.into_values().map(|(_, place)| place).collect()
}

/// Other edits leave the text as it is.
pub fn apply(text: String, edit: &Edit, kernel: &str) -> String {
    match edit {
        Edit::Restrict(chosen) => {
            let edited = |line| restricted(line, kernel, chosen).unwrap_or_else(|| line.into());
            String::from_iter(text.lines().map(|line| edited(line) + "\n"))
        }
        Edit::UnrollLoop(place, count) => unrolled(&text, place, *count),
        _ => text,
    }
}

fn restricted(
    line: &str,
    kernel: &str,
    chosen: &BTreeMap<usize, Option<String>>,
) -> Option<String> {
    let (before, parameters, after) = header(line, kernel)?;
    let marked = |(index, parameter): (usize, &str)| match parameter.rsplit_once(' ') {
        Some((ty, name)) if chosen.contains_key(&index) => format!("{ty} noalias {name}"),
        _ => parameter.into(),
    };
    let parameters = Vec::from_iter(parameters.into_iter().enumerate().map(marked));
    Some(format!("{before}{}{after}", parameters.join(",")))
}

fn unrolled(text: &str, place: &Location, count: u32) -> String {
    let hint = match count {
        1 => "!{!\"llvm.loop.unroll.disable\"}".into(),
        _ => format!("!{{!\"llvm.loop.unroll.count\", i32 {count}}}"),
    };
    let (mut lines, mut nodes) = (
        Vec::from_iter(text.lines().map(String::from)),
        BTreeSet::new(),
    );
    for (number, (_, start)) in latches(text) {
        if let Some((before, old)) = lines[number].rsplit_once("!llvm.loop !")
            && let Ok(old) = old.parse::<usize>()
            && start == *place
        {
            let (node, progress) = (FIRST_NEW_NODE + old, "!{!\"llvm.loop.mustprogress\"}");
            nodes.insert(format!(
                "!{node} = distinct !{{!{node}, {progress}, {hint}}}"
            ));
            lines[number] = format!("{before}!llvm.loop !{node}");
        }
    }
    String::from_iter(lines.into_iter().chain(nodes).map(|line| line + "\n"))
}
