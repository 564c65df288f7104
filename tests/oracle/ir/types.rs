//! Types, laid out as amdgcn's data layout says.

use std::fmt;
use std::rc::Rc;

use super::{FLAT, LDS, PRIVATE};

#[derive(Clone, Copy, PartialEq)]
pub enum Float {
    Half,
    Brain,
    Single,
    Double,
}

#[derive(Clone, Default, PartialEq)]
pub enum Type {
    #[default]
    Void,
    Int(u32),
    Float(Float),
    Pointer(u32),
    Vector(u64, Rc<Type>),
    Array(u64, Rc<Type>),
    Struct {
        packed: bool,
        fields: Rc<[Type]>,
    },
}

impl Type {
    /// A vector's element, or the type itself.
    pub fn scalar(&self) -> &Type {
        match self {
            Type::Vector(_, element) => element,
            other => other,
        }
    }

    /// The bits in one lane of a scalar or a vector.
    pub fn width(&self) -> u32 {
        match self.scalar() {
            wide if wide.is_wide() => 8,
            Type::Int(bits) => *bits,
            Type::Float(Float::Half | Float::Brain) => 16,
            Type::Float(Float::Single) | Type::Pointer(LDS | PRIVATE) => 32,
            Type::Float(Float::Double) | Type::Pointer(_) => 64,
            _ => 0,
        }
    }

    pub fn space(&self) -> u32 {
        match self.scalar() {
            Type::Pointer(space) => *space,
            _ => FLAT,
        }
    }

    /// Whether this is an integer too wide for a lane, and so has a lane for each byte.
    pub fn is_wide(&self) -> bool {
        matches!(self, Type::Int(129..))
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self, Type::Array(..) | Type::Struct { .. })
    }

    /// The number of scalars, through vectors, arrays and structs.
    pub fn lanes(&self) -> usize {
        match self {
            Type::Void => 0,
            Type::Int(bits) if self.is_wide() => *bits as usize / 8,
            Type::Vector(count, element) | Type::Array(count, element) => {
                *count as usize * element.lanes()
            }
            Type::Struct { fields, .. } => fields.iter().map(Type::lanes).sum(),
            _ => 1,
        }
    }

    pub fn align(&self) -> u64 {
        match self {
            Type::Array(_, element) => element.align(),
            Type::Struct { packed: true, .. } => 1,
            Type::Struct { fields, .. } => fields.iter().map(Type::align).max().unwrap_or(1),
            Type::Vector(..) => self.stored_bytes().next_power_of_two(),
            _ => self.stored_bytes().next_power_of_two().min(8),
        }
    }

    /// The bytes that a load or a store touches.
    pub fn stored_bytes(&self) -> u64 {
        match self {
            Type::Array(count, element) => count * element.stride(),
            Type::Struct { .. } => {
                let last = self.members().pop();
                let end = last.map_or(0, |(offset, ty)| offset + ty.stride());
                end.next_multiple_of(self.align())
            }
            _ => (self.lanes() as u64 * u64::from(self.width())).div_ceil(8),
        }
    }

    /// The distance between neighbours in an array.
    pub fn stride(&self) -> u64 {
        self.stored_bytes().next_multiple_of(self.align())
    }

    /// An aggregate's direct members, with their byte offsets.
    pub fn members(&self) -> Vec<(u64, &Type)> {
        match self {
            Type::Array(count, element) => {
                let stride = element.stride();
                (0..*count).map(|at| (at * stride, &**element)).collect()
            }
            Type::Struct { packed, fields } => {
                let mut end = 0u64;
                let place = |field| {
                    let align = if *packed { 1 } else { Type::align(field) };
                    let offset = end.next_multiple_of(align);
                    end = offset + field.stride();
                    (offset, field)
                };
                fields.iter().map(place).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The scalars and vectors inside, with their byte offsets.
    pub fn leaves(&self) -> Vec<(u64, &Type)> {
        if !self.is_aggregate() {
            return vec![(0, self)];
        }
        let mut leaves = Vec::new();
        for (start, member) in self.members() {
            leaves.extend(member.leaves().iter().map(|&(at, ty)| (start + at, ty)));
        }
        leaves
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Type::Void => write!(f, "void"),
            Type::Int(bits) => write!(f, "i{bits}"),
            Type::Float(Float::Half) => write!(f, "half"),
            Type::Float(Float::Brain) => write!(f, "bfloat"),
            Type::Float(Float::Single) => write!(f, "float"),
            Type::Float(Float::Double) => write!(f, "double"),
            Type::Pointer(FLAT) => write!(f, "ptr"),
            Type::Pointer(space) => write!(f, "ptr addrspace({space})"),
            Type::Vector(count, element) => write!(f, "<{count} x {element}>"),
            Type::Array(count, element) => write!(f, "[{count} x {element}]"),
            Type::Struct { packed, fields } => {
                let fields: Vec<_> = fields.iter().map(Type::to_string).collect();
                let (open, close) = if *packed { ("<{", "}>") } else { ("{", "}") };
                write!(f, "{open} {} {close}", fields.join(", "))
            }
        }
    }
}
