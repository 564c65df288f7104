//! Reads IR as `opt -S` prints it. LLVM has verified the text, so this checks little.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};

use super::tokens::Tokens;
use super::{
    Function, Global, Instruction, Lane, Module, Operand, Operation, Source, Type, constants,
};

impl<'a> Module<'a> {
    pub fn new(text: &'a str) -> Self {
        let symbol = |line: &'a str| line.split(['(', ' ']).find(|word| word.starts_with('@'));
        let mut functions = HashMap::new();
        let mut globals = HashMap::new();
        let mut start = 0;
        let mut end = 0;
        for line in text.split_inclusive('\n') {
            if line.starts_with("define ") {
                start = end;
            }
            end += line.len();
            if line.starts_with('}') {
                let definition = &text[start..end];
                functions.extend(symbol(definition).map(|name| (name, definition)));
            } else if line.starts_with('@') {
                globals.extend(symbol(line).map(|name| (name, line)));
            }
        }
        Module { functions, globals }
    }

    pub fn text_of(&self, name: &str) -> Result<&'a str> {
        let text = self.functions.get(name).copied();
        text.with_context(|| format!("{name} is gone"))
    }

    pub fn defines(&self, name: &str) -> bool {
        self.functions.contains_key(name)
    }

    /// The text of a function, and of each that it calls, directly or not.
    pub fn text_with_callees(&self, name: &str) -> String {
        let mut texts = Vec::from_iter(self.functions.get(name).copied());
        let mut next = 0;
        while let Some(text) = texts.get(next) {
            for callee in text
                .split(['(', ' '])
                .filter_map(|word| self.functions.get(word))
            {
                if !texts.contains(callee) {
                    texts.push(callee);
                }
            }
            next += 1;
        }
        texts.concat()
    }

    pub fn function(&self, name: &str) -> Result<Function<'a>> {
        let text = self.text_of(name)?;
        let (header, mut body) = text.split_once('\n').context("a function has a body")?;
        let mut parser = Parser::new(header);
        parser.parameters()?;
        let mut blocks = HashMap::<usize, Vec<Instruction>>::new();
        let mut block = 0;
        if body.starts_with(' ') {
            // An entry block without a label has the first number.
            number_of(&mut parser.blocks, "0");
        }
        while !body.starts_with('}') {
            let last = if body.starts_with("  switch ") {
                "]"
            } else {
                ""
            };
            let length = body.find(last).unwrap_or(0);
            let length = length + body[length..].find('\n').context("a line ends")?;
            let line = &body[..length];
            body = &body[length + 1..];
            parser.tokens = Tokens::new(line);
            if parser.tokens.peek(1) == ":" {
                block = number_of(&mut parser.blocks, parser.tokens.peek(0));
            } else if !parser.tokens.peek(0).is_empty() {
                let instruction = parser.instruction(line.trim());
                let instruction = instruction.with_context(|| format!("cannot read `{line}`"))?;
                blocks.entry(block).or_default().push(instruction);
            }
        }
        let in_order = (0..parser.blocks.len()).map(|at| blocks.remove(&at).unwrap_or_default());
        Ok(Function {
            slots: parser.slots.len(),
            blocks: in_order.collect(),
        })
    }

    pub fn global(&self, name: &str) -> Result<Global<'a>> {
        let line = self.globals.get(name);
        let mut parser = Parser::new(line.with_context(|| format!("{name} is not defined"))?);
        while !matches!(parser.tokens.peek(0), "addrspace" | "global" | "constant") {
            parser.tokens.take()?;
        }
        Ok(Global {
            space: parser.tokens.address_space()?,
            writable: parser.tokens.take()? == "global",
            initial: parser.typed()?,
            align: parser.tokens.trailing_align()?,
        })
    }
}

/// Numbers names in the order of their first mention.
fn number_of<'a>(numbers: &mut HashMap<&'a str, usize>, name: &'a str) -> usize {
    let next = numbers.len();
    *numbers.entry(name.trim_start_matches('%')).or_insert(next)
}

struct Parser<'a> {
    tokens: Tokens<'a>,
    slots: HashMap<&'a str, usize>,
    blocks: HashMap<&'a str, usize>,
}

impl<'a> Parser<'a> {
    fn new(line: &'a str) -> Self {
        Parser {
            tokens: Tokens::new(line),
            slots: HashMap::new(),
            blocks: HashMap::new(),
        }
    }

    fn parameters(&mut self) -> Result<()> {
        while !self.tokens.take()?.starts_with('@') {}
        self.tokens.expect("(")?;
        while !self.tokens.accept(")") {
            self.typed()?;
            self.tokens.accept(",");
        }
        Ok(())
    }

    fn instruction(&mut self, text: &'a str) -> Result<Instruction<'a>> {
        let mut slot = None;
        if self.tokens.peek(1) == "=" {
            slot = Some(number_of(&mut self.slots, self.tokens.take()?));
            self.tokens.take()?;
        }
        self.tokens.accept("tail");
        let mut operation = Operation {
            opcode: self.tokens.take()?,
            ..Operation::default()
        };
        while !self.tokens.at_type() && !matches!(self.tokens.peek(0), "label" | "" | ",") {
            operation.words.push(self.tokens.keyword()?);
        }
        self.arguments(&mut operation)?;
        operation.align = self.tokens.trailing_align()?;
        Ok(Instruction {
            text,
            slot,
            operation,
        })
    }

    fn arguments(&mut self, operation: &mut Operation<'a>) -> Result<()> {
        match operation.opcode {
            "ret" if self.tokens.accept("void") => {}
            "alloca" | "load" | "getelementptr" => {
                operation.ty = self.tokens.ty()?;
                self.tokens.accept(",");
                self.list(operation)?;
            }
            "phi" => {
                let ty = self.tokens.ty()?;
                while self.tokens.accept("[") {
                    operation.operands.push(self.operand(ty.clone())?);
                    self.tokens.expect(",")?;
                    operation.blocks.push(self.block()?);
                    self.tokens.expect("]")?;
                    self.tokens.accept(",");
                }
            }
            "switch" => {
                operation.operands.push(self.typed()?);
                self.tokens.expect(",")?;
                while self.tokens.accept("label") {
                    operation.blocks.push(self.block()?);
                    self.tokens.accept("[");
                    if !self.tokens.accept("]") {
                        operation.operands.push(self.typed()?);
                        self.tokens.expect(",")?;
                    }
                }
            }
            "call" => {
                operation.ty = self.tokens.ty()?;
                operation.callee = self.tokens.take()?;
                if operation.callee == "asm" {
                    let constraints = match operation.ty.width() {
                        0 => "\"v\"",
                        _ => "\"=s,0,i\"",
                    };
                    let empty = ["sideeffect", "\"\"", ",", constraints];
                    empty.iter().try_for_each(|word| self.tokens.expect(word))?;
                }
                self.tokens.expect("(")?;
                self.list(operation)?;
            }
            "extractvalue" | "insertvalue" => {
                self.list(operation)?;
                while let Ok(index) = self.tokens.peek(0).parse() {
                    operation.path.push(index);
                    self.tokens.take()?;
                    self.tokens.accept(",");
                }
            }
            _ => {
                self.list(operation)?;
                if self.tokens.accept("to") {
                    operation.ty = self.tokens.ty()?;
                } else if let ([first], true) = (&operation.operands[..], self.at_value()) {
                    let second = self.operand(first.ty.clone())?;
                    operation.operands.push(second);
                }
            }
        }
        Ok(())
    }

    /// Typed operands and labels, as far as they go.
    fn list(&mut self, operation: &mut Operation<'a>) -> Result<()> {
        loop {
            let untyped_vector = self.tokens.peek(0) == "<"
                && self.tokens.peek(2) != "x"
                && self.tokens.peek(1) != "{";
            if self.tokens.accept("label") {
                operation.blocks.push(self.block()?);
            } else if self.tokens.at_type() && !untyped_vector {
                operation.operands.push(self.typed()?);
            } else {
                return Ok(());
            }
            if !self.tokens.accept(",") {
                return Ok(());
            }
        }
    }

    fn block(&mut self) -> Result<usize> {
        Ok(number_of(&mut self.blocks, self.tokens.take()?))
    }

    fn at_value(&self) -> bool {
        let token = self.tokens.peek(0);
        token.starts_with(|first: char| first.is_ascii_digit() || "%@-<[{".contains(first))
            || token.starts_with("c\"")
            || matches!(token, "true" | "false" | "null" | "zeroinitializer")
            || matches!(token, "undef" | "poison" | "splat")
            || is_constant_opcode(token)
    }

    fn typed(&mut self) -> Result<Operand<'a>> {
        let ty = self.tokens.ty()?;
        self.operand(ty)
    }

    fn operand(&mut self, ty: Type) -> Result<Operand<'a>> {
        let mut align = 1;
        while !self.at_value() {
            if self.tokens.accept("align") {
                align = self.tokens.number()?;
            } else {
                let attribute = self.tokens.keyword()?;
                ensure!(attribute != ",", "the oracle cannot read an operand");
            }
        }
        let source = self.source(&ty)?;
        Ok(Operand { ty, align, source })
    }

    fn source(&mut self, ty: &Type) -> Result<Source<'a>> {
        let all = |lane| Source::Literal(vec![lane; ty.lanes()]);
        Ok(match self.tokens.take()? {
            name if name.starts_with('%') => Source::Slot(number_of(&mut self.slots, name)),
            name if name.starts_with('@') => Source::Global(name),
            "true" => all(Lane::of(1)),
            "false" | "null" | "zeroinitializer" => all(Lane::of(0)),
            "poison" => all(Lane::POISON),
            "undef" => Source::Literal(constants::undef(ty)),
            "splat" => {
                self.tokens.expect("(")?;
                let Source::Literal(element) = self.typed()?.source else {
                    bail!("the oracle only splats literals");
                };
                self.tokens.expect(")")?;
                all(element[0])
            }
            "<" | "[" | "{" => {
                let packed = matches!(ty, Type::Struct { packed: true, .. });
                if packed {
                    self.tokens.expect("{")?;
                }
                let mut members = Operation::default();
                self.list(&mut members)?;
                self.tokens.take()?;
                if packed {
                    self.tokens.expect(">")?;
                }
                Source::Aggregate(members.operands)
            }
            opcode if is_constant_opcode(opcode) => {
                let mut operation = Operation {
                    opcode,
                    ..Operation::default()
                };
                while !self.tokens.accept("(") {
                    operation.words.push(self.tokens.take()?);
                }
                self.arguments(&mut operation)?;
                self.tokens.expect(")")?;
                Source::Expression(operation.into())
            }
            text if text.starts_with('c') => Source::Literal(constants::string(text)?),
            number if ty.is_wide() => Source::Literal(constants::wide_number(number, ty)?),
            number => all(constants::number(number, ty.scalar())?),
        })
    }
}

fn is_constant_opcode(token: &str) -> bool {
    matches!(token, "getelementptr" | "add" | "sub" | "xor")
        || matches!(
            token,
            "addrspacecast" | "ptrtoint" | "inttoptr" | "bitcast" | "trunc"
        )
        || matches!(token, "extractelement" | "insertelement" | "shufflevector")
}
