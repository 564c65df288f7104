//! Where in the source each line of assembly comes from, and which variables its registers hold.

use std::collections::HashMap;
use std::path::Path;

use super::operand::{Register, named_in_comment};
use amdgpu::message::Location;

/// A place, then the call that it was inlined into, and so on out to the kernel.
pub type Chain = Vec<Location>;

#[derive(Default)]
pub struct Lines {
    pub chains: Vec<Chain>,
    /// From this line of the assembly on, this chain holds.
    starts: Vec<(u32, usize)>,
    /// From this line of the assembly on, the register holds this variable.
    pub variables: Vec<(u32, Register, String)>,
}

impl Lines {
    /// Reads `.loc` directives, and the comments that llc adds to them.
    pub fn of_assembly(text: &str) -> Lines {
        let mut lines = Lines::default();
        let (mut by_number, mut by_name) = (HashMap::new(), HashMap::new());
        for line in text
            .lines()
            .filter_map(|line| line.trim_start().strip_prefix(".file"))
        {
            let (number, strings) = line.split_once('"').unwrap_or_default();
            let (number, parts) = (number.trim(), quoted_strings(strings));
            if let Some(name) = parts.last().filter(|_| !number.is_empty()) {
                let path = Path::new(&parts[0]).join(parts.get(1).map_or("", |name| name));
                let path = path.components().as_path().display().to_string();
                by_name.insert(name.clone(), path.clone());
                by_number.insert(number, path);
            }
        }
        let mut known = HashMap::new();
        for (line, number) in text.lines().map(str::trim_start).zip(1..) {
            if let Some(rest) = line
                .strip_prefix(".loc")
                .filter(|rest| rest.starts_with([' ', '\t']))
            {
                let chain = *known.entry(rest).or_insert_with(|| {
                    lines
                        .chains
                        .push(chain(rest, &by_number, &by_name).unwrap_or_default());
                    lines.chains.len() - 1
                });
                lines.starts.push((number, chain));
            } else if line.starts_with(".Lfunc_end") {
                lines.begin(number, Vec::new());
            } else if let Some(rest) = line.strip_prefix(";DEBUG_VALUE: ")
                && let Some((name, place)) = rest.split_once(" <- ")
            {
                let name = name.rsplit(':').next().unwrap_or(name);
                let registers = place.split([' ', '[', '+']).flat_map(named_in_comment);
                (lines.variables)
                    .extend(registers.map(|register| (number, register, name.to_owned())));
            }
        }
        lines
    }

    /// Lines must be given in order.
    pub fn begin(&mut self, line: u32, chain: Chain) {
        if self.starts.last().map(|last| &self.chains[last.1]) != Some(&chain) {
            self.starts.push((line, self.chains.len()));
            self.chains.push(chain);
        }
    }

    /// The index of the chain, if the compiler gave the instruction a place.
    pub fn at(&self, line: u32) -> Option<usize> {
        let after = self.starts.partition_point(|start| start.0 <= line);
        let chain = self.starts[..after].last()?.1;
        (!self.chains[chain].is_empty()).then_some(chain)
    }
}

/// `0 18 43 ; a.h:18:43 @[ k.hip:29:18 ]`
fn chain(
    text: &str,
    by_number: &HashMap<&str, String>,
    by_name: &HashMap<String, String>,
) -> Option<Chain> {
    let (directive, comment) = text.split_once(';').unwrap_or((text, ""));
    let mut words = directive.split_whitespace();
    let own = Location {
        file: by_number.get(words.next()?)?.clone(),
        line: words.next()?.parse().ok()?,
        column: words.next().and_then(|word| word.parse().ok()).unwrap_or(0),
    };
    let calls = comment.split(" @[ ").skip(1).filter_map(|call| {
        let call = call.trim_end_matches([' ', ']']);
        let (rest, last) = call.rsplit_once(':')?;
        let with_column = rest
            .rsplit_once(':')
            .and_then(|(name, line)| Some((name, line.parse().ok()?, last.parse().ok()?)));
        let (name, line, column) = with_column.or_else(|| Some((rest, last.parse().ok()?, 0)))?;
        let file = by_name.get(name).map_or(name, |path| path).to_owned();
        Some(Location { file, line, column })
    });
    // Line 0 is code that belongs to no one line.
    Some(
        [own]
            .into_iter()
            .chain(calls)
            .filter(|place| place.line > 0)
            .collect(),
    )
}

/// The strings of a directive, from just after the first quote. Bytes outside ASCII are written in octal.
fn quoted_strings(text: &str) -> Vec<String> {
    let (mut strings, mut current, mut bytes) = (Vec::new(), Vec::new(), text.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => {
                strings.push(String::from_utf8_lossy(&std::mem::take(&mut current)).into_owned());
                if bytes.find(|next| *next != b' ') != Some(b'"') {
                    break;
                }
            }
            b'\\' => current.extend(bytes.next().map(|first| match first {
                b'0'..=b'3' => {
                    (bytes.by_ref().take(2)).fold(first - b'0', |sum, digit| sum * 8 + (digit & 7))
                }
                b't' => b'\t',
                other => other,
            })),
            _ => current.push(byte),
        }
    }
    strings
}
