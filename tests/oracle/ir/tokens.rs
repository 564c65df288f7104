//! One line of IR as tokens, and the types written in it.

use anyhow::{Context, Result, bail, ensure};

use super::{FLAT, Float, Type};

pub struct Tokens<'a> {
    /// In reverse, so that the next one is the last.
    rest: Vec<&'a str>,
}

impl<'a> Tokens<'a> {
    pub fn new(line: &'a str) -> Self {
        let in_word = |byte: u8| byte.is_ascii_alphanumeric() || b"_.%@!#-+$\"".contains(&byte);
        let bytes = line.as_bytes();
        let mut rest = Vec::new();
        let mut end = 0;
        while end < bytes.len() && bytes[end] != b';' {
            let start = end;
            let mut quoted = false;
            while end < bytes.len() && (quoted || in_word(bytes[end])) {
                quoted ^= bytes[end] == b'"';
                end += 1;
            }
            end = end.max(start + 1);
            if !bytes[start].is_ascii_whitespace() {
                rest.push(&line[start..end]);
            }
        }
        rest.reverse();
        Tokens { rest }
    }

    /// The token `distance` ahead; empty at the end of the line.
    pub fn peek(&self, distance: usize) -> &'a str {
        let index = self.rest.len().checked_sub(distance + 1);
        index.map_or("", |index| self.rest[index])
    }

    pub fn take(&mut self) -> Result<&'a str> {
        self.rest.pop().context("the line ends too early")
    }

    pub fn accept(&mut self, token: &str) -> bool {
        self.rest.pop_if(|next| *next == token).is_some()
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        ensure!(self.accept(token), "`{}` is not `{token}`", self.peek(0));
        Ok(())
    }

    pub fn number(&mut self) -> Result<u64> {
        Ok(self.take()?.parse()?)
    }

    /// Takes a keyword together with its arguments, as in `range(i32 0, 4)` or `align 4`.
    pub fn keyword(&mut self) -> Result<&'a str> {
        let word = self.take()?;
        if word == "align" {
            self.take()?;
        }
        let mut depth = usize::from(self.accept("("));
        while depth > 0 {
            match self.take()? {
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
        }
        Ok(word)
    }

    /// The `align` in the rest of the line, or 1.
    pub fn trailing_align(&mut self) -> Result<u64> {
        while let Some(token) = self.rest.pop() {
            if token == "align" {
                return self.number();
            }
        }
        Ok(1)
    }

    pub fn address_space(&mut self) -> Result<u32> {
        if !self.accept("addrspace") {
            return Ok(FLAT);
        }
        self.expect("(")?;
        let space = self.number()?;
        self.expect(")")?;
        Ok(space as u32)
    }

    pub fn at_type(&self) -> bool {
        let token = self.peek(0);
        integer_width(token).is_some()
            || matches!(
                token,
                "ptr" | "<" | "[" | "{" | "void" | "half" | "bfloat" | "float" | "double"
            )
    }

    pub fn ty(&mut self) -> Result<Type> {
        Ok(match self.take()? {
            "void" => Type::Void,
            "half" => Type::Float(Float::Half),
            "bfloat" => Type::Float(Float::Brain),
            "float" => Type::Float(Float::Single),
            "double" => Type::Float(Float::Double),
            "ptr" => Type::Pointer(self.address_space()?),
            "{" => self.fields(false)?,
            "<" if self.accept("{") => {
                let packed = self.fields(true)?;
                self.expect(">")?;
                packed
            }
            open @ ("<" | "[") => {
                let count = self.number()?;
                self.expect("x")?;
                let element = self.ty()?;
                self.take()?;
                match open {
                    "<" if element.is_wide() => bail!("the oracle has no vectors of wide integers"),
                    "<" => Type::Vector(count, element.into()),
                    _ => Type::Array(count, element.into()),
                }
            }
            other => match integer_width(other) {
                Some(width) if width <= 128 || width % 8 == 0 => Type::Int(width),
                _ => bail!("the oracle has no type `{other}`"),
            },
        })
    }

    fn fields(&mut self, packed: bool) -> Result<Type> {
        let mut fields = Vec::new();
        while !self.accept("}") {
            fields.push(self.ty()?);
            self.accept(",");
        }
        let fields = fields.into();
        Ok(Type::Struct { packed, fields })
    }
}

fn integer_width(token: &str) -> Option<u32> {
    token.strip_prefix('i')?.parse().ok()
}
