//! AMDGPU assembly, as LLVM's back end prints it: functions, their instructions and the metadata.

use std::collections::{BTreeSet, HashMap};

use amdgpu::Target;
use anyhow::{Result, bail};

use super::body::Body;
use super::instruction::{Function, HINT, Instruction};
use super::metadata::{Argument, Metadata, Signature};
use super::operand;

#[derive(Default)]
pub struct Assembly<'a> {
    pub target: Option<Target>,
    /// The compilers named by `.ident`.
    pub producers: Vec<&'a str>,
    pub functions: Vec<Function<'a>>,
    /// The comments after each function, such as `ScratchSize` and `16`.
    notes: HashMap<(&'a str, &'a str), &'a str>,
    /// The lines of each kernel's `.amdhsa_kernel` block.
    pub directives: HashMap<&'a str, Vec<&'a str>>,
    /// What `.set` gives each symbol.
    symbols: HashMap<&'a str, &'a str>,
    pub metadata: Vec<Metadata<Vec<Argument>>>,
    /// For a function whose code only an assembler can work out, the directive that is to blame.
    pub unexpanded: HashMap<&'a str, &'a str>,
    /// Whether its debug info names Triton as the producer.
    pub is_from_triton: bool,
}

impl<'a> Assembly<'a> {
    /// Each of the assembler's inputs in a text. A compiler writes one for each target.
    pub fn parse_all(text: &'a str) -> Result<Vec<Assembly<'a>>> {
        Assembly::parse_parts(text, false)
    }

    /// The same, with an instruction for each [`HINT`].
    pub fn parse_with_hints(text: &'a str) -> Result<Vec<Assembly<'a>>> {
        Assembly::parse_parts(text, true)
    }

    fn parse_parts(text: &'a str, keeps_hints: bool) -> Result<Vec<Assembly<'a>>> {
        let mut bounds = vec![0];
        for (at, _) in text.match_indices(".amdgcn_target") {
            let start = text[..at].rfind('\n').map_or(0, |end| end + 1);
            // Within one input the directive may be repeated, but the metadata comes last.
            if text[bounds[bounds.len() - 1]..start].contains(".end_amdgpu_metadata") {
                bounds.push(start);
            }
        }
        bounds.push(text.len());
        let mut first_line = 1;
        let parts = bounds.windows(2).map(|bounds| {
            let part = &text[bounds[0]..bounds[1]];
            let assembly = Assembly::parse_from(part, first_line, keeps_hints);
            first_line += part.lines().count() as u32;
            assembly
        });
        parts.collect()
    }

    pub fn parse(text: &'a str) -> Result<Assembly<'a>> {
        Assembly::parse_from(text, 1, false)
    }

    fn parse_from(text: &'a str, first_line: u32, keeps_hints: bool) -> Result<Assembly<'a>> {
        let mut assembly = Assembly::default();
        let mut bodies: Vec<(&str, Body)> = Vec::new();
        let mut in_body = false;
        // A hand-written kernel may have no `.type`.
        let descriptors = text.split(".amdhsa_kernel ").skip(1);
        let mut announced =
            BTreeSet::from_iter(descriptors.filter_map(|rest| rest.lines().next().map(unquote)));
        let mut lines = text.lines().zip(first_line..);
        while let Some((line, number)) = lines.next() {
            let (mut code, comment) = split_comment(line);
            if let Some((label, rest)) = split_label(code) {
                code = rest;
                if announced.remove(label) {
                    bodies.push((label, Body::default()));
                    in_body = true;
                } else if label.starts_with(".Lfunc_end") {
                    in_body = false;
                } else if let Some((_, body)) = bodies.last_mut().filter(|_| in_body) {
                    body.add_label(label);
                }
            }
            let (word, arguments) = split_word(code);
            match (word, bodies.last_mut()) {
                (".amdgcn_target", _) => assembly.target = Target::within(unquote(arguments)),
                (".ident", _) => assembly.producers.push(unquote(arguments)),
                (".asciz", _) => {
                    assembly.is_from_triton |=
                        arguments == "\"triton\"" && comment.contains("offset=0")
                }
                (".type", _) if arguments.ends_with("function") => {
                    announced.extend(arguments.rsplit_once(',').map(|(name, _)| unquote(name)));
                }
                (".size", Some((name, _))) if arguments.contains(*name) => in_body = false,
                (".rept", Some((_, body))) if in_body && operand::number(arguments).is_some() => {
                    body.begin_repetition(operand::number(arguments).unwrap_or(1));
                }
                (".endr", Some((_, body))) if in_body => body.end_repetition()?,
                (
                    ".rept" | ".irp" | ".irpc" | ".macro" | ".if" | ".ifdef" | ".ifndef",
                    Some((name, _)),
                ) if in_body => {
                    assembly.unexpanded.insert(name, word);
                }
                (".set", _) => {
                    let definition = arguments.split_once(", ");
                    assembly
                        .symbols
                        .extend(definition.map(|(name, value)| (unquote(name), value)));
                }
                (".amdhsa_kernel", _) => {
                    let block = block(&mut lines, ".end_amdhsa_kernel")?;
                    assembly.directives.insert(unquote(arguments), block);
                }
                (".amdgpu_metadata", _) => {
                    let yaml = block(&mut lines, ".end_amdgpu_metadata")?.join("\n");
                    assembly.metadata.push(Metadata::from_yaml(&yaml)?);
                }
                ("", Some((name, _))) if !in_body => {
                    if let Some((key, value)) = comment.split_once([':', '=']) {
                        (assembly.notes.entry((name, key.trim()))).or_insert(value.trim());
                    }
                }
                ("", Some((_, body)))
                    if keeps_hints
                        && (comment.starts_with("implicit-def:")
                            || comment.starts_with("kill:")) =>
                {
                    body.instructions.push(Instruction {
                        position: number,
                        ..Instruction::parse(HINT, comment)
                    });
                }
                (mnemonic, Some((_, body))) if in_body && is_mnemonic(mnemonic, arguments) => {
                    body.instructions.push(Instruction {
                        position: number,
                        is_spill: comment.contains("Folded "),
                        ..Instruction::parse(mnemonic, arguments)
                    });
                }
                _ => {}
            }
        }
        for (name, body) in bodies {
            let preloaded = assembly.directive(name, ".amdhsa_user_sgpr_kernarg_preload_length");
            let has_header = preloaded.is_some_and(|words| words != "0");
            assembly.functions.push(body.finish(name, has_header));
        }
        Ok(assembly)
    }

    pub fn by_name(&self) -> HashMap<&'a str, &Function<'a>> {
        HashMap::from_iter(self.functions.iter().map(|code| (code.name, code)))
    }

    pub fn signature(&self, kernel: &str) -> Option<Signature> {
        let mut entries = self.metadata.iter().flat_map(Metadata::kernels);
        Some(entries.find(|entry| entry.name() == kernel)?.signature())
    }

    /// A disassembly names no target.
    pub fn may_be_for(&self, target: &Target) -> bool {
        self.target
            .as_ref()
            .is_none_or(|built| built.agrees_with(target))
    }

    pub fn is_kernel(&self, name: &str) -> bool {
        self.directives.contains_key(name)
    }

    /// A figure from llc's comments. `None` where it is absent, or an expression.
    pub fn note(&self, function: &str, key: &str) -> Option<u32> {
        self.notes.get(&(function, key))?.parse().ok()
    }

    /// The value of a directive in a kernel's descriptor.
    pub fn directive(&self, kernel: &str, name: &str) -> Option<&'a str> {
        let lines = self.directives.get(kernel)?.iter();
        let mut fields = lines.map(|line| split_word(split_comment(line).0));
        fields.find_map(|(key, value)| (key == name).then_some(value))
    }

    /// The expression that llc gives a function's resource, such as `private_seg_size`.
    pub fn resource(&self, function: &str, name: &str) -> Option<&'a str> {
        let symbol = |prefix| self.symbols.get(&*format!("{prefix}{function}.{name}"));
        symbol("").or_else(|| symbol(".L")).copied()
    }
}

/// The lines up to the directive that ends a block.
fn block<'a>(lines: &mut impl Iterator<Item = (&'a str, u32)>, end: &str) -> Result<Vec<&'a str>> {
    let mut block = Vec::new();
    for (line, _) in lines {
        if line.trim_start().starts_with(end) {
            return Ok(block);
        }
        block.push(line);
    }
    bail!("`{end}` is missing: is the file cut short?")
}

fn split_comment(line: &str) -> (&str, &str) {
    let (mut quoted, mut bytes) = (false, line.bytes().enumerate());
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' if quoted => drop(bytes.next()),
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
