//! What each user of an alias set does, or why it rules promotion out.

use super::declined::{Declined, Reason};
use super::offset::Offset;
use super::pointers::Pointers;
use crate::llvm::{Function, Op, Predicate, Type, Value};
use crate::progression::{Progression, gcd};

/// Claims of more alignment than a register's are so often wrong, and so little use, that they are ignored.
const TRUSTED_ALIGNMENT: u32 = 4;

/// Some bytes of the alias set, read or written.
#[derive(Clone)]
pub struct Access {
    pub offset: Offset,
    /// Where it can start. Absent if it is always outside the object, so that it never runs.
    pub starts: Option<Progression>,
    /// Whether the sum in `offset` cannot wrap.
    pub exact: bool,
    pub width: i64,
}

impl Access {
    pub fn is_runtime(&self) -> bool {
        self.starts.is_some_and(|starts| starts.step != 0)
    }

    /// LLVM takes every pointer to private memory for divergent, so a choice among them counts as that.
    pub fn is_divergent(&self, function: &Function) -> bool {
        let mut terms = self.offset.terms.iter();
        self.is_runtime()
            && (!self.offset.base.is_alloca()
                || terms.any(|term| function.is_divergent(term.value)))
    }

    /// `width` bytes of this access, `skip` bytes in.
    pub fn part(&self, skip: i64, width: i64) -> Self {
        let mut part = Self {
            width,
            ..self.clone()
        };
        part.offset.constant = part.offset.constant.wrapping_add(skip as i32);
        part.starts = self
            .starts
            .map(|starts| starts.plus(Progression::single(skip.into())));
        part
    }
}

#[derive(Clone, Copy)]
pub enum Length {
    Fixed(i64),
    /// A multiple of `unit`. The accesses are those of a loop that moves one unit at a time.
    Runtime {
        unit: i64,
    },
}

pub enum Use {
    Load(Access, Type),
    Store(Access, Type),
    Fill {
        to: Access,
        length: Length,
    },
    /// An absent side is memory outside the alias set.
    Copy {
        to: Option<Access>,
        from: Option<Access>,
        length: Length,
    },
    Compare,
    AsInteger,
    /// The start of a lifetime, where old contents die.
    Restart,
    NoEffect,
}

impl Use {
    pub fn read(&self) -> Option<&Access> {
        match self {
            Self::Load(from, _)
            | Self::Copy {
                from: Some(from), ..
            } => Some(from),
            _ => None,
        }
    }

    pub fn written(&self) -> Option<&Access> {
        match self {
            Self::Store(to, _) | Self::Fill { to, .. } | Self::Copy { to: Some(to), .. } => {
                Some(to)
            }
            _ => None,
        }
    }

    pub fn accesses(&self) -> impl Iterator<Item = &Access> + Clone {
        self.read().into_iter().chain(self.written())
    }
}

pub fn classify(function: &Function, pointers: &Pointers, user: Value) -> Result<Use, Declined> {
    let classifier = Classifier {
        function,
        pointers,
        user,
    };
    classifier.use_or_reason().map_err(|reason| reason.at(user))
}

struct Classifier<'a> {
    function: &'a Function,
    pointers: &'a Pointers,
    user: Value,
}

impl Classifier<'_> {
    fn use_or_reason(&self) -> Result<Use, Reason> {
        let is_ours = |pointer| self.pointers.offset(pointer).is_some();
        let is_mixed = |pointer| self.pointers.is_mixed(pointer);
        match self.user.op() {
            Op::Store { value, .. } if is_ours(value) => Err(Reason::AddressStored),
            _ if self.user.is_volatile() => Err(Reason::Volatile),
            Op::Load(_) | Op::Store { .. } if self.user.is_atomic() => Err(Reason::Atomic),
            Op::AtomicUpdate { pointer, .. } if is_ours(pointer) => Err(Reason::Atomic),
            Op::Load(from) => Ok(Use::Load(self.typed(from, self.user.ty())?, self.user.ty())),
            Op::Store { value, pointer } => {
                Ok(Use::Store(self.typed(pointer, value.ty())?, value.ty()))
            }
            Op::Fill(length) | Op::Copy(length) if length.as_unsigned() == Some(0) => {
                Ok(Use::NoEffect)
            }
            Op::Fill(length) => {
                let (to, length) = self.block(0, length)?;
                let to = to.expect("a fill has one pointer");
                Ok(Use::Fill { to, length })
            }
            Op::Copy(length) => {
                let (to, _) = self.block(0, length)?;
                let (from, length) = self.block(1, length)?;
                Ok(Use::Copy { to, from, length })
            }
            Op::Compare(predicate, left, right) => {
                let is_equality = matches!(predicate, Predicate::EQ | Predicate::NE);
                let both_private =
                    self.pointers.is_private(left) && self.pointers.is_private(right);
                match (self.pointers.flat_is_inbounds, is_equality || both_private) {
                    (true, true) => Ok(Use::Compare),
                    (false, _) => Err(Reason::Escapes),
                    (_, false) => Err(Reason::AddressOrdered),
                }
            }
            Op::PointerToInteger(_) => Ok(Use::AsInteger),
            Op::LifetimeStart => Ok(Use::Restart),
            // Other memory still needs the hint.
            Op::MemoryHint if self.user.operands().any(is_mixed) => Err(Reason::Escapes),
            Op::MemoryHint => Ok(Use::NoEffect),
            Op::Call(callee) => Err(Reason::PassedToCall(callee)),
            _ => Err(Reason::Escapes),
        }
    }

    fn typed(&self, pointer: Value, ty: Type) -> Result<Access, Reason> {
        let (function, offset) = (self.function, self.pointers.offset(pointer));
        function
            .allocation_size(ty)
            .ok_or(Reason::UnsupportedType)?;
        let offset = offset.expect("the user has no other pointer");
        let (width, align) = (function.store_size(ty), self.user.alignment());
        self.access(offset, Progression::single(0), width, align)
    }

    /// One side of a fill or copy.
    fn block(&self, position: u32, bytes: Value) -> Result<(Option<Access>, Length), Reason> {
        let align = self.user.argument_alignment(position);
        let size = self.pointers.bytes();
        let (length, onwards, width, align) = if let Some(bytes) = bytes.as_unsigned() {
            let bytes = bytes.min(i32::MAX as u64) as i64;
            (Length::Fixed(bytes), Progression::single(0), bytes, align)
        } else {
            let lengths = Progression::of(self.function.facts(bytes, self.user));
            let unit = gcd(gcd(lengths.first, lengths.step), 4);
            let longest = if lengths.first < 0 {
                size.into()
            } else {
                lengths.last.min(size.into())
            };
            let onwards = Progression::congruent(0, unit, 0, longest - unit);
            let onwards = onwards.unwrap_or(Progression::single(0));
            let unit = unit as i64;
            let align = align.min(unit as u32);
            (Length::Runtime { unit }, onwards, unit, align)
        };
        let offset = self.pointers.offset(self.user.operand(position));
        let access = offset
            .map(|offset| self.access(offset, onwards, width, align))
            .transpose()?;
        Ok((access, length))
    }

    /// `onwards` is how far past the pointer the access may start.
    fn access(
        &self,
        offset: &Offset,
        onwards: Progression,
        width: i64,
        align: u32,
    ) -> Result<Access, Reason> {
        let mut access = Access {
            offset: offset.clone(),
            starts: None,
            exact: false,
            width,
        };
        let Some((pointer, exact)) = self.pointers.values(self.function, offset, self.user) else {
            return Ok(access);
        };
        let home = self.pointers.home(offset);
        let [first, end, width] = [home.start, home.end, width].map(i128::from);
        let starts = pointer
            .within(first, end)
            .map(|inside| inside.plus(onwards));
        access.exact = exact;
        access.starts = starts.and_then(|starts| starts.within(first, end - width));
        // Undefined as well, but it works in memory often enough for programs to rely on it.
        if access.starts.is_none() && pointer.within(first - width + 1, end - 1).is_some() {
            return Err(Reason::OutOfBounds);
        }
        let align = align.min(TRUSTED_ALIGNMENT).into();
        access.starts = (access.starts).map(|all| all.multiples_of(align).unwrap_or(all));
        Ok(access)
    }
}
