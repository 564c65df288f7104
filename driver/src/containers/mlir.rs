//! A compiled module of MLIR's GPU dialect, as text: its code objects, and how its host code launches them.

use std::collections::HashMap;

use anyhow::{Context, Result};
use estimate::launch::{Extent, Number};

use crate::model::Launch;

#[derive(Default)]
pub struct Module {
    pub code_objects: Vec<Vec<u8>>,
    /// By the kernel's symbol. Each has only what is constant.
    pub launches: HashMap<String, Launch>,
}

/// The whole numbers that one function has defined so far, by their names, such as `%3`.
#[derive(Default)]
struct Constants<'a>(HashMap<&'a str, i64>);

impl Module {
    pub fn parse(text: &str) -> Result<Module> {
        let (mut module, mut constants) = (Module::default(), Constants::default());
        for line in text.lines().map(str::trim_start) {
            if line.starts_with("gpu.binary ") {
                // Of several objects, the first is the one that is loaded.
                let (_, escaped) = line
                    .split_once("bin = \"")
                    .context("its GPU code is not a code object")?;
                let bytes = unescaped(escaped).context("its code object is damaged")?;
                module.code_objects.push(bytes);
            } else if line.starts_with("llvm.func ") {
                constants = Constants::default();
            } else if let Some((name, value)) = line.split_once(" = llvm.mlir.constant(") {
                let number = value.split(' ').next().and_then(|text| text.parse().ok());
                constants.0.extend(number.map(|number| (name, number)));
            } else if let Some((_, operands)) = line.split_once("gpu.launch_func ") {
                let symbol = between(operands, "::@", " ").context("a launch names no kernel")?;
                module.add(symbol.trim_matches('"'), constants.launch(operands));
            }
        }
        Ok(module)
    }

    /// Of a kernel's launches, the one that may need the most LDS counts.
    fn add(&mut self, symbol: &str, launch: Launch) {
        let need = |launch: &Launch| launch.dynamic_lds_bytes.unwrap_or(u32::MAX);
        let known = self.launches.get(symbol);
        if known.is_none_or(|known| need(known) < need(&launch)) {
            self.launches.insert(symbol.into(), launch);
        }
    }
}

impl Constants<'_> {
    fn launch(&self, operands: &str) -> Launch {
        let block = self.extent(between(operands, "threads in (", ")"));
        let dynamic_lds_bytes = match operands.split_once("dynamic_shared_memory_size ") {
            Some((_, rest)) => rest.split(' ').next().and_then(|name| self.size(name)),
            None => Some(0),
        };
        let (_, passed) = operands.split_once(" args(").unwrap_or_default();
        // No type has a `%` in it.
        let arguments = passed.match_indices('%').enumerate();
        let arguments = arguments.filter_map(|(place, (at, _))| {
            let value = self.0.get(passed[at..].split(' ').next()?)?;
            Some((place.to_string(), Number::Whole(*value)))
        });
        Launch {
            block,
            block_size: block.map(|block| block.axes().into_iter().fold(1, u32::saturating_mul)),
            grid: self.extent(between(operands, "blocks in (", ")")),
            dynamic_lds_bytes,
            arguments: arguments.collect(),
            ..Launch::default()
        }
    }

    fn size(&self, name: &str) -> Option<u32> {
        u32::try_from(*self.0.get(name)?).ok()
    }

    fn extent(&self, names: Option<&str>) -> Option<Extent> {
        let axes: Option<Vec<u32>> = names?.split(", ").map(|name| self.size(name)).collect();
        axes?.try_into().ok()
    }
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}

/// A string up to its closing quote. MLIR prints a byte as itself, as `\\`, or as `\` and two hexadecimal digits.
fn unescaped(text: &str) -> Option<Vec<u8>> {
    let (mut letters, mut bytes) = (text.bytes(), Vec::new());
    let digit = |letter: u8| char::from(letter).to_digit(16);
    loop {
        bytes.push(match letters.next()? {
            b'"' => return Some(bytes),
            b'\\' => match letters.next()? {
                b'\\' => b'\\',
                high => (digit(high)? * 16 + digit(letters.next()?)?) as u8,
            },
            plain => plain,
        });
    }
}
