//! AMDGPU assembly, as LLVM's back end prints it: functions, their instructions and the metadata.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result, bail, ensure};

use super::counts::{Counter, Operation};
use super::metadata::{Descriptor, Launch, Metadata};
use crate::model::{Kernel, Target};

pub struct Assembly<'a> {
    pub target: Option<Target>,
    /// The compilers named by `.ident`.
    pub producers: Vec<&'a str>,
    pub functions: Vec<Function<'a>>,
    /// Kernel descriptors by kernel name.
    descriptors: HashMap<&'a str, Descriptor>,
    /// The lines of each kernel's `.amdhsa_kernel` block.
    directives: HashMap<&'a str, Vec<&'a str>>,
    /// What `.set` gives each symbol.
    symbols: HashMap<&'a str, &'a str>,
    metadata: Vec<Metadata>,
}

pub struct Function<'a> {
    pub name: &'a str,
    pub body: Vec<Statement<'a>>,
    /// The comments after the body, such as `ScratchSize` and `16`.
    notes: Vec<(&'a str, &'a str)>,
}

pub enum Statement<'a> {
    Label(&'a str),
    Instruction(Instruction<'a>),
}

pub struct Instruction<'a> {
    pub mnemonic: &'a str,
    /// All that stands between the mnemonic and the comment.
    pub arguments: &'a str,
    pub comment: &'a str,
    /// Counted from 1.
    pub line: usize,
}

impl<'a> Assembly<'a> {
    pub fn parse(text: &'a str) -> Result<Assembly<'a>> {
        let mut assembly = Assembly {
            target: None,
            producers: Vec::new(),
            functions: Vec::new(),
            descriptors: HashMap::new(),
            directives: HashMap::new(),
            symbols: HashMap::new(),
            metadata: Vec::new(),
        };
        let mut in_body = false;
        let mut announced = BTreeSet::new();
        let mut lines = text.lines().zip(1..);
        while let Some((line, number)) = lines.next() {
            let (mut code, comment) = split_comment(line);
            if let Some((label, rest)) = split_label(code) {
                code = rest;
                if announced.remove(label) {
                    assembly.functions.push(Function {
                        name: label,
                        body: Vec::new(),
                        notes: Vec::new(),
                    });
                    in_body = true;
                } else if label.starts_with(".Lfunc_end") {
                    in_body = false;
                } else if let Some(function) = assembly.functions.last_mut().filter(|_| in_body) {
                    function.body.push(Statement::Label(label));
                }
            }
            let (word, arguments) = split_word(code);
            match (word, assembly.functions.last_mut()) {
                (".amdgcn_target", _) => assembly.target = Target::within(unquote(arguments)),
                (".ident", _) => assembly.producers.push(unquote(arguments)),
                (".type", _) if arguments.ends_with("function") => {
                    announced.extend(arguments.rsplit_once(',').map(|(name, _)| unquote(name)));
                }
                (".size", Some(function)) if arguments.contains(function.name) => in_body = false,
                (".set", _) => {
                    let definition = arguments.split_once(", ");
                    assembly
                        .symbols
                        .extend(definition.map(|(name, value)| (unquote(name), value)));
                }
                (".amdhsa_kernel", _) => {
                    let block = block(&mut lines, ".end_amdhsa_kernel")?;
                    assembly
                        .descriptors
                        .insert(unquote(arguments), descriptor(&block));
                    assembly.directives.insert(unquote(arguments), block);
                }
                (".amdgpu_metadata", _) => {
                    let yaml = block(&mut lines, ".end_amdgpu_metadata")?.join("\n");
                    assembly.metadata.push(Metadata::from_yaml(&yaml)?);
                }
                ("", Some(function)) if !in_body => {
                    let note = comment.split_once([':', '=']);
                    function
                        .notes
                        .extend(note.map(|(key, value)| (key.trim(), value.trim())));
                }
                (mnemonic, Some(function)) if in_body && is_mnemonic(mnemonic, arguments) => {
                    function.body.push(Statement::Instruction(Instruction {
                        mnemonic,
                        arguments,
                        comment,
                        line: number,
                    }));
                }
                _ => {}
            }
        }
        Ok(assembly)
    }

    /// The kernels, in the metadata's order. Their `file` is left for the caller to fill in.
    pub fn kernels(&self, launch: Launch) -> Result<Vec<Kernel>> {
        let functions = self.functions_by_name();
        let mut kernels = Vec::new();
        for metadata in &self.metadata {
            let target = self.target.clone().or_else(|| metadata.target());
            let target = target.context("the assembly does not name its target")?;
            for entry in metadata.kernels() {
                let name = entry.name();
                let (Some(function), Some(descriptor)) =
                    (functions.get(name), self.descriptors.get(name))
                else {
                    bail!("the metadata lists `{name}`, but its code or descriptor is missing");
                };
                let descriptor = Descriptor {
                    compiler_occupancy: function.note("Occupancy"),
                    ..*descriptor
                };
                let mut kernel = entry.kernel(&target, &descriptor, launch)?;
                let mut counter = Counter::default();
                function
                    .instructions()
                    .for_each(|instruction| counter.add(Operation::of(instruction)));
                counter.finish(&target, &mut kernel.figures);
                kernel.figures.code_bytes = function.note("codeLenInByte");
                kernels.push(kernel);
            }
        }
        ensure!(
            kernels.len() >= self.descriptors.len(),
            "a kernel has no entry in `.amdgpu_metadata`: is the file cut short?"
        );
        Ok(kernels)
    }

    pub fn has_metadata(&self) -> bool {
        !self.metadata.is_empty()
    }

    pub fn is_kernel(&self, name: &str) -> bool {
        self.descriptors.contains_key(name)
    }

    /// The value of a directive in a kernel's descriptor.
    pub fn directive(&self, kernel: &str, name: &str) -> Option<&'a str> {
        directive(self.directives.get(kernel)?, name)
    }

    /// The expression that llc gives a function's resource, such as `private_seg_size`.
    pub fn resource(&self, function: &str, name: &str) -> Option<&'a str> {
        let symbol = |prefix| self.symbols.get(&*format!("{prefix}{function}.{name}"));
        symbol("").or_else(|| symbol(".L")).copied()
    }

    pub fn functions_by_name(&self) -> HashMap<&'a str, &Function<'a>> {
        self.functions
            .iter()
            .map(|function| (function.name, function))
            .collect()
    }
}

impl<'a> Function<'a> {
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction<'a>> {
        self.body.iter().filter_map(|statement| match statement {
            Statement::Instruction(instruction) => Some(instruction),
            Statement::Label(_) => None,
        })
    }

    /// A figure from llc's comments. `None` where it is absent, or an expression.
    pub fn note(&self, key: &str) -> Option<u32> {
        let (_, value) = self.notes.iter().find(|(name, _)| *name == key)?;
        value.parse().ok()
    }

    /// The symbols whose address it takes, which include every function that it calls directly.
    pub fn references(&self) -> impl Iterator<Item = &'a str> {
        self.instructions().filter_map(|instruction| {
            let (before, _) = instruction.arguments.split_once('@')?;
            Some(unquote(before.rsplit(", ").next()?))
        })
    }
}

impl<'a> Instruction<'a> {
    /// The operands, without the modifiers that follow the last.
    pub fn operands(&self) -> impl Iterator<Item = &'a str> {
        let operands = self
            .arguments
            .split(',')
            .map(|operand| split_word(operand.trim()).0);
        operands.filter(|operand| !operand.is_empty())
    }

    pub fn text(&self) -> String {
        format!("{} {}", self.mnemonic, self.arguments)
    }

    /// The value of a modifier such as `offset:16`.
    pub fn modifier(&self, name: &str) -> Option<&'a str> {
        let mut words = self.arguments.split_whitespace();
        words.find_map(|word| word.strip_prefix(name)?.strip_prefix(':'))
    }
}

/// The lines up to the directive that ends a block.
fn block<'a>(
    lines: &mut impl Iterator<Item = (&'a str, usize)>,
    end: &str,
) -> Result<Vec<&'a str>> {
    let mut block = Vec::new();
    for (line, _) in lines {
        if line.trim_start().starts_with(end) {
            return Ok(block);
        }
        block.push(line);
    }
    bail!("`{end}` is missing: is the file cut short?")
}

fn directive<'a>(lines: &[&'a str], wanted: &str) -> Option<&'a str> {
    let mut fields = lines.iter().map(|line| split_word(split_comment(line).0));
    fields
        .find(|(name, _)| *name == wanted)
        .map(|(_, value)| value)
}

fn descriptor(lines: &[&str]) -> Descriptor {
    let number = |name: &str| {
        let value = directive(lines, name)?;
        // With calls the count is `max(<what is used>, 1, <what waves-per-EU reserves>)`.
        value
            .trim_end_matches(')')
            .rsplit(", ")
            .next()?
            .parse::<u32>()
            .ok()
    };
    Descriptor {
        allocated_vgpr: number(".amdhsa_next_free_vgpr"),
        workgroup_processor_mode: number(".amdhsa_workgroup_processor_mode") != Some(0),
        compiler_occupancy: None,
    }
}

fn split_comment(line: &str) -> (&str, &str) {
    let mut quoted = false;
    for (at, byte) in line.bytes().enumerate() {
        match byte {
            b'"' => quoted = !quoted,
            b';' if !quoted => return (line[..at].trim(), line[at + 1..].trim()),
            b'/' if !quoted && line[at..].starts_with("//") => return (line[..at].trim(), ""),
            _ => {}
        }
    }
    (line.trim(), "")
}

fn split_label(code: &str) -> Option<(&str, &str)> {
    let end = match code.strip_prefix('"') {
        Some(rest) => rest.find('"')? + 2,
        None => code.find([':', ' ', '\t'])?,
    };
    Some((
        unquote(&code[..end]),
        code[end..].strip_prefix(':')?.trim_start(),
    ))
}

fn split_word(code: &str) -> (&str, &str) {
    code.split_once([' ', '\t'])
        .map_or((code, ""), |(word, rest)| (word, rest.trim_start()))
}

fn is_mnemonic(word: &str, arguments: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphabetic()) && !arguments.starts_with('=')
}

fn unquote(text: &str) -> &str {
    text.trim().trim_matches('"')
}
