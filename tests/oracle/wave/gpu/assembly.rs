//! Reads llc's assembly into code, data, symbols and what is needed to launch each kernel.

use std::cell::OnceCell;
use std::collections::HashMap;

use anyhow::{Context, Result};
use isa::Instruction;
use wave::Executable;

use super::Lacks;
use super::memory::IMAGE;

const CODE: u64 = 0x7c00_0000_0000;
/// Every instruction is taken to be as long as one with a literal, so relocations come out right.
const INSTRUCTION_BYTES: u64 = 8;

pub fn address_of(index: usize) -> u64 {
    CODE + index as u64 * INSTRUCTION_BYTES
}

pub fn index_of(address: u64) -> Option<usize> {
    let offset = address.checked_sub(CODE)?;
    (offset % INSTRUCTION_BYTES == 0).then_some((offset / INSTRUCTION_BYTES) as usize)
}

pub struct Line<'a> {
    pub text: &'a str,
    address: u64,
    decoded: OnceCell<Result<Executable, String>>,
}

/// One of a kernel's arguments, from the metadata.
#[derive(Default)]
pub struct Slot<'a> {
    pub offset: usize,
    pub size: usize,
    pub kind: &'a str,
}

#[derive(Default)]
pub struct Kernel<'a> {
    /// The `.amdhsa_` directives that are plain numbers, without that prefix.
    pub descriptor: HashMap<&'a str, u64>,
    pub arguments: Vec<Slot<'a>>,
}

#[derive(Default)]
pub struct Assembly<'a> {
    pub code: Vec<Line<'a>>,
    /// Variables, then the global offset table. It is loaded at `IMAGE`.
    pub image: Vec<u8>,
    pub kernels: HashMap<&'a str, Kernel<'a>>,
    /// Whether it must work where LDS takes no misaligned store.
    pub aligns_lds: bool,
    symbols: HashMap<&'a str, u64>,
    /// Where the global offset table has each symbol's address.
    table: HashMap<&'a str, u64>,
}

impl<'a> Assembly<'a> {
    pub fn new(text: &'a str) -> Result<Self> {
        let (body, metadata) = text.split_once(".amdgpu_metadata").unwrap_or((text, ""));
        let mut assembly = Assembly::default();
        let read = assembly.read_body(body);
        read.map_err(|error| Lacks(format!("{error:#}")))?;
        assembly.read_metadata(metadata)?;
        assembly.align(8);
        let mut symbols = Vec::from_iter(assembly.symbols.clone());
        symbols.sort();
        for (name, address) in symbols {
            assembly.table.insert(name, assembly.end_of_image());
            assembly.image.extend(address.to_le_bytes());
        }
        Ok(assembly)
    }

    pub fn symbol(&self, name: &str) -> Option<u64> {
        self.symbols.get(name).copied()
    }

    /// An instruction is decoded when it is first reached.
    pub fn decoded<'l>(&self, line: &'l Line) -> &'l Result<Executable, String> {
        let resolve = |text: &str| self.resolve(text, line.address);
        let (mnemonic, arguments) = line.text.split_once([' ', '\t']).unwrap_or((line.text, ""));
        let decode = || Executable::of(&Instruction::parse(mnemonic, arguments.trim()), resolve);
        line.decoded
            .get_or_init(|| decode().map_err(|error| error.to_string()))
    }

    /// A label, or a relocation such as `table@gotpcrel32@lo+4` in the instruction at `address`.
    fn resolve(&self, text: &str, address: u64) -> Option<u64> {
        let Some((name, relocation)) = text.split_once('@') else {
            return self.symbol(text);
        };
        let (kind, rest) = relocation.split_once('@')?;
        let (half, addend) = rest.split_at_checked(2)?;
        let target = match kind {
            "rel32" => self.symbol(name)?,
            "gotpcrel32" => *self.table.get(name)?,
            _ => return None,
        };
        let literal = address + 4;
        let distance = (target.wrapping_add_signed(addend.parse().ok()?)).wrapping_sub(literal);
        Some(match half {
            "hi" => distance >> 32,
            _ => distance & 0xffff_ffff,
        })
    }

    fn end_of_image(&self) -> u64 {
        IMAGE + self.image.len() as u64
    }

    fn align(&mut self, bytes: usize) {
        let length = self.image.len().next_multiple_of(bytes);
        self.image.resize(length, 0);
    }

    fn read_body(&mut self, body: &'a str) -> Result<()> {
        let (mut in_code, mut kernel) = (true, "");
        for whole in body.lines() {
            let text = whole.split(';').next().unwrap_or_default().trim();
            let (word, rest) = text.split_once([' ', '\t']).unwrap_or((text, ""));
            if let Some(label) = word.strip_suffix(':') {
                let address = match in_code {
                    true => address_of(self.code.len()),
                    false => self.end_of_image(),
                };
                self.symbols.insert(label, address);
            } else if word == ".amdhsa_kernel" {
                kernel = rest;
            } else if let Some(key) = word.strip_prefix(".amdhsa_") {
                let descriptor = &mut self.kernels.entry(kernel).or_default().descriptor;
                descriptor.extend(integer(rest).map(|value| (key, value)));
            } else if matches!(word, ".text" | ".data" | ".bss" | ".section") {
                in_code = word == ".text" || rest.starts_with(".text");
            } else if !in_code {
                self.read_data(word, rest, whole)
                    .with_context(|| format!("`{text}`"))?;
            } else if !word.is_empty() && !word.starts_with('.') {
                self.code.push(Line {
                    text,
                    address: address_of(self.code.len()),
                    decoded: OnceCell::new(),
                });
            }
        }
        Ok(())
    }

    fn read_data(&mut self, directive: &str, rest: &str, whole: &str) -> Result<()> {
        let mut numbers = rest.split(',').map(|number| integer(number.trim()));
        let mut number = || numbers.next().flatten().context("not a number");
        match directive {
            ".byte" => self.image.push(number()? as u8),
            ".short" => self.image.extend((number()? as u16).to_le_bytes()),
            ".long" => self.image.extend((number()? as u32).to_le_bytes()),
            ".quad" => self.image.extend(number()?.to_le_bytes()),
            ".p2align" => self.align(1 << number()?),
            ".zero" => {
                let (length, byte) = (number()?, number().unwrap_or(0));
                self.image.extend(vec![byte as u8; length as usize]);
            }
            ".ascii" | ".asciz" => {
                self.image.extend(string(whole).context("not a string")?);
                self.image.extend((directive == ".asciz").then_some(0));
            }
            _ => {}
        }
        Ok(())
    }

    /// Keys are in alphabetical order, so a kernel's arguments come before its symbol.
    fn read_metadata(&mut self, metadata: &'a str) -> Result<()> {
        let (mut arguments, mut slot) = (Vec::new(), Slot::default());
        for (key, value) in metadata.lines().filter_map(|line| line.split_once(':')) {
            let value = value.trim();
            match key.trim_start_matches([' ', '-']) {
                ".offset" => slot.offset = value.parse()?,
                ".size" => slot.size = value.parse()?,
                ".value_kind" => arguments.push(Slot {
                    kind: value,
                    ..slot
                }),
                ".symbol" => {
                    let kernel = self.kernels.entry(value.trim_end_matches(".kd"));
                    kernel.or_default().arguments = std::mem::take(&mut arguments);
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn integer(text: &str) -> Option<u64> {
    text.parse()
        .ok()
        .or(isa::operand::number(text).map(i64::cast_unsigned))
}

/// The bytes of the first quoted string on a line.
fn string(line: &str) -> Option<Vec<u8>> {
    let mut rest = line.split_once('"')?.1.bytes();
    let mut bytes = Vec::new();
    loop {
        bytes.push(match rest.next()? {
            b'"' => return Some(bytes),
            b'\\' => match rest.next()? {
                b'b' => 8,
                b'f' => 12,
                b'n' => b'\n',
                b'r' => b'\r',
                b't' => b'\t',
                high @ b'0'..=b'3' => [high, rest.next()?, rest.next()?]
                    .iter()
                    .fold(0, |byte, digit| byte << 3 | digit & 7),
                other => other,
            },
            other => other,
        });
    }
}
