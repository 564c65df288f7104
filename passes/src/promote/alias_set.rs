//! Alias sets: allocas whose pointers meet in a phi or select, with all that uses them.
//!
//! The objects of a set are laid end to end and promoted as one, or not at all.

use std::collections::BTreeSet;

use foldhash::HashSet;

use crate::llvm::{Function, Op, Remark, Shape, Type, Value};
use crate::order::Order;
use crate::target::{FLAT, PRIVATE};

#[derive(Clone)]
pub struct Object {
    pub alloca: Value,
    pub ty: Type,
    /// Absent if it is decided at run time.
    pub bytes: Option<i64>,
    /// Anything but a lone scalar.
    pub is_array: bool,
    /// From the debug info, or else the IR.
    pub name: Option<String>,
}

/// Each list is in program order.
pub struct AliasSet {
    pub objects: Vec<Object>,
    /// The allocas, and the pointers computed from them.
    pub pointers: Vec<Value>,
    /// Every other instruction that uses one of the pointers.
    pub users: Vec<Value>,
}

impl Object {
    fn new(function: &Function, alloca: Value, ty: Type, count: Value) -> Self {
        let count = count.as_unsigned();
        let size = count.zip(function.allocation_size(ty));
        let shape = ty.shape();
        let is_scalar = matches!(
            shape,
            Shape::Integer(_) | Shape::Float | Shape::Pointer { .. }
        );
        let variable = || Some(alloca.source_variable()?.name);
        let name = (alloca.part_name().or_else(variable)).unwrap_or_else(|| alloca.name());
        Self {
            alloca,
            ty,
            bytes: size
                .map(|(count, size)| size.saturating_mul(count.try_into().unwrap_or(i64::MAX))),
            is_array: count != Some(1) || !is_scalar,
            name: Some(name).filter(|name| !name.is_empty()),
        }
    }

    /// Adds "'hits' (64 bytes)" to a remark.
    pub fn describe(&self, remark: Remark) -> Remark {
        let unnamed = if self.is_array {
            "a private array"
        } else {
            "a private variable"
        };
        remark.variable(self.name.as_deref(), unnamed, self.bytes)
    }
}

impl AliasSet {
    /// An instruction with a useful source location: allocas have none.
    pub fn location(&self) -> Value {
        *self.users.first().unwrap_or(&self.pointers[0])
    }
}

/// The pointers that `instruction` passes on, if it only computes a pointer from pointers.
pub fn sources(instruction: Value) -> Option<Vec<Value>> {
    let address_space = instruction.ty().address_space()?;
    match instruction.op() {
        Op::Gep { base, .. } | Op::Relabel(base) => Some(vec![base]),
        Op::AddressSpaceCast(from) if [FLAT, PRIVATE].contains(&address_space) => Some(vec![from]),
        Op::Select(_, if_true, if_false) => Some(vec![if_true, if_false]),
        Op::Phi => Some(instruction.operands().collect()),
        _ => None,
    }
}

pub fn find(function: &Function, order: &Order) -> Vec<AliasSet> {
    let mut allocas = order.instructions.clone();
    allocas.retain(|value| value.is_alloca() && value.ty().address_space() == Some(PRIVATE));
    let derived_from = |pointer: Value| {
        pointer.users().filter(move |&user| {
            order.position(user).is_some()
                && sources(user).is_some()
                && !matches!(user.op(), Op::Relabel(from) if from != pointer)
        })
    };
    let mut unclaimed: HashSet<Value> = allocas.iter().copied().collect();
    let mut pending = allocas.clone();
    while let Some(pointer) = pending.pop() {
        pending.extend(derived_from(pointer).filter(|&user| unclaimed.insert(user)));
    }

    let in_order = |positions: BTreeSet<usize>| -> Vec<Value> {
        Vec::from_iter(positions.into_iter().map(|at| order.instructions[at]))
    };
    let mut sets = Vec::new();
    for alloca in allocas {
        let (mut pointers, mut users) = (BTreeSet::new(), BTreeSet::new());
        pending.push(alloca);
        while let Some(pointer) = pending.pop() {
            if unclaimed.remove(&pointer) {
                pointers.extend(order.position(pointer));
                pending.extend(derived_from(pointer).chain(sources(pointer).unwrap_or_default()));
                users.extend(pointer.users().filter_map(|user| order.position(user)));
            }
        }
        if pointers.is_empty() {
            continue;
        }
        let users = in_order(&users - &pointers);
        let pointers = in_order(pointers);
        let objects = pointers.iter().filter_map(|&pointer| match pointer.op() {
            Op::Alloca { ty, count, .. } => Some(Object::new(function, pointer, ty, count)),
            _ => None,
        });
        sets.push(AliasSet {
            objects: objects.collect(),
            pointers,
            users,
        });
    }
    sets
}
