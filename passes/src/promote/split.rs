//! Splits an object that is over the size gate, so that its small parts can be promoted.
//!
//! ```text
//! %w = alloca {i32, [4 x float], [96 x i32]}   =>   %w.0 = alloca i32
//!                                                   %w.4 = alloca [4 x float]
//!                                                   %w.20 = alloca [96 x i32]
//! ```
//!
//! Each access can reach a known range of bytes. Ranges that overlap make one part, and each part
//! becomes an object of its own. That is legal for the same reason as promotion: every use is in
//! sight, and none looks at an address. A fill or a copy of fixed bytes is cut at the parts' edges.

use std::ops::Range;

use super::address::Addresses;
use super::alias_set::{AliasSet, Object};
use super::pointers::Pointers;
use super::rewrite::Edits;
use super::uses::{Access, Length, Use, classify};
use super::{PASS, pack, plan};
use crate::gate::Gate;
use crate::llvm::{Builder, Function, Op, Remark, Severity, Shape, Type, Value};
use crate::order::Order;

pub struct Split {
    pointers: Pointers,
    uses: Vec<(Value, Use)>,
    /// In ascending order. Each lies in one object.
    parts: Vec<Part>,
}

struct Part {
    bytes: Range<i64>,
    /// Whether a run-time offset reaches into it.
    is_indexed: bool,
    is_over_gate: bool,
}

/// Absent unless some part is over the gate, and another that is accessed is not.
pub fn plan(function: &Function, order: &Order, set: &AliasSet, gate: Gate) -> Option<Split> {
    let pointers = Pointers::trace(function, order, set).ok()?;
    let is_static = |object: &Object| object.alloca.block() == function.entry();
    if !set.objects.iter().all(is_static) || set.pointers.iter().any(|&it| pointers.is_mixed(it)) {
        return None;
    }
    let classified = |&user| Some((user, classify(function, &pointers, user).ok()?));
    let uses: Vec<_> = set.users.iter().map(classified).collect::<Option<_>>()?;
    let scalar = plan::common_scalar(function, &uses);

    let mut reached = Vec::new();
    for (_, what) in uses.iter().filter(|(_, what)| !can_be_cut(what)) {
        if matches!(what, Use::Compare | Use::AsInteger) {
            return None;
        }
        for access in what.accesses() {
            let elements = plan::elements_in_reach(function, set, &pointers, access, scalar);
            reached.push(Part {
                bytes: reach(access)?,
                is_indexed: access.is_runtime(),
                is_over_gate: elements > gate.max_elements,
            });
        }
    }
    let accessed = merge(reached);
    let in_one_object = |part: &Part| {
        pointers
            .layout
            .iter()
            .any(|object| contains(object, &part.bytes))
    };
    let has = |is_over_gate| {
        accessed
            .iter()
            .any(|part| part.is_over_gate == is_over_gate)
    };
    if !has(true) || !has(false) || !accessed.iter().all(in_one_object) {
        return None;
    }

    // What lies between indexed parts is plain scalars, which need no further cuts.
    let mut parts = Vec::new();
    let mut indexed = accessed
        .into_iter()
        .filter(|part| part.is_indexed)
        .peekable();
    for object in &pointers.layout {
        let plain = |bytes| Part {
            bytes,
            is_indexed: false,
            is_over_gate: false,
        };
        let mut end = object.start;
        while let Some(part) = indexed.next_if(|part| part.bytes.end <= object.end) {
            parts.push(plain(end..part.bytes.start));
            end = part.bytes.end;
            parts.push(part);
        }
        parts.push(plain(end..object.end));
    }
    parts.retain(|part| !part.bytes.is_empty());
    Some(Split {
        pointers,
        uses,
        parts,
    })
}

/// A copy within the set is not cut: its pieces could overwrite each other's sources.
fn can_be_cut(what: &Use) -> bool {
    let is_fixed = |access: &Access| access.starts.is_some() && !access.is_runtime();
    matches!(
        what,
        Use::Fill {
            length: Length::Fixed(_),
            ..
        } | Use::Copy {
            length: Length::Fixed(_),
            ..
        }
    ) && what.accesses().count() == 1
        && what.accesses().all(is_fixed)
}

/// Absent for an access that never runs.
fn reach(access: &Access) -> Option<Range<i64>> {
    let starts = access.starts.filter(|_| access.width > 0)?;
    Some(starts.first as i64..starts.last as i64 + access.width)
}

fn contains(outer: &Range<i64>, inner: &Range<i64>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// Makes one part of those that overlap.
fn merge(mut parts: Vec<Part>) -> Vec<Part> {
    parts.sort_by_key(|part| part.bytes.start);
    parts.dedup_by(|later, earlier| {
        let is_one = later.bytes.start < earlier.bytes.end;
        if is_one {
            earlier.bytes.end = earlier.bytes.end.max(later.bytes.end);
            earlier.is_indexed |= later.is_indexed;
            earlier.is_over_gate |= later.is_over_gate;
        }
        is_one
    });
    parts
}

pub fn apply(function: &Function, set: &AliasSet, split: &Split, edits: &mut Edits) {
    let Split {
        pointers,
        uses,
        parts,
    } = split;
    let addresses = Addresses::new(function, set, pointers);
    let allocas = Vec::from_iter(
        parts
            .iter()
            .map(|part| allocate(function, set, pointers, part)),
    );
    let placed = || parts.iter().zip(&allocas);
    let (_, first_over) = placed()
        .find(|(part, _)| part.is_over_gate)
        .expect("a part is over");
    if function.wants_remarks(PASS) {
        let stays = first_over.part_name().unwrap_or_default();
        (set.objects[0].describe(Remark::new(Severity::Passed, PASS, "SplitObject")))
            .text(" is split, so that only '")
            .field("Part", stays)
            .text("' and any other part over the size gate stay in memory")
            .emit(function, set.location());
    }

    for &(user, ref what) in uses {
        let build = Builder::before(function, user);
        let sides = match what {
            Use::Load(from, _) => vec![(0, from)],
            Use::Store(to, _) => vec![(1, to)],
            _ => [(0, what.written()), (1, what.read())]
                .into_iter()
                .filter_map(|(at, side)| Some((at, side?)))
                .collect(),
        };
        if can_be_cut(what) {
            let (operand, whole) = (sides[0].0, reach(sides[0].1).unwrap_or_default());
            for (part, &alloca) in placed() {
                let piece = whole.start.max(part.bytes.start)..whole.end.min(part.bytes.end);
                if !piece.is_empty() {
                    let within = piece.start - part.bytes.start;
                    let inside = build.offset(alloca, build.i32(within), true);
                    let added = cut(
                        &build,
                        user,
                        operand,
                        inside,
                        piece.start - whole.start,
                        piece.end - piece.start,
                    );
                    added.weaken_alignment(
                        operand,
                        1 << (within | i64::from(alloca.alignment())).trailing_zeros(),
                    );
                }
            }
        } else if sides.is_empty() {
            // A lifetime now covers each part of its object. Other hints are dropped.
            if user.is_lifetime_marker()
                && let Some(offset) = user.operands().find_map(|it| pointers.offset(it))
            {
                let parts =
                    placed().filter(|(part, _)| contains(&pointers.home(offset), &part.bytes));
                parts.for_each(|(_, &alloca)| build.lifetime_like(user, alloca));
            }
        } else {
            for (operand, access) in sides {
                let start = reach(access).unwrap_or_default().start;
                let (part, &alloca) = placed()
                    .find(|(part, _)| part.bytes.contains(&start))
                    .expect("parts cover their objects");
                let pointer = build.offset(
                    alloca,
                    addresses.sum(&build, &access.offset, part.bytes.start, 1),
                    false,
                );
                user.set_operand(
                    operand,
                    build.cast_pointer(pointer, user.operand(operand).ty()),
                );
                user.weaken_alignment(operand, alignment(alloca, &part.bytes, access));
            }
            continue;
        }
        edits.dead.push(user);
    }
    set.objects
        .iter()
        .for_each(|object| object.alloca.forget_variable());
    edits.dead.extend(set.pointers.iter().rev());
}

/// What every start of the access is aligned to in its part.
fn alignment(alloca: Value, part: &Range<i64>, access: &Access) -> u32 {
    let starts = access.starts.expect("the access can run");
    let bits =
        (starts.first as i64 - part.start) | starts.step as i64 | i64::from(alloca.alignment());
    1 << bits.trailing_zeros()
}

/// Adds the piece of a fill or copy that is `skip` bytes in, with `inside` for its side in the set.
fn cut(build: &Builder, whole: Value, operand: u32, inside: Value, skip: i64, bytes: i64) -> Value {
    let inside = build.cast_pointer(inside, whole.operand(operand).ty());
    let outside = matches!(whole.op(), Op::Copy(_))
        .then(|| build.offset(whole.operand(1 - operand), build.i32(skip), true));
    let piece = build.copy_of(whole);
    piece.set_operand(operand, inside);
    piece.set_operand(2, whole.operand(2).ty().constant(bytes));
    if let Some(outside) = outside {
        piece.set_operand(1 - operand, outside);
        piece.weaken_alignment(1 - operand, 1 << skip.trailing_zeros().min(16));
    }
    piece
}

fn allocate(function: &Function, set: &AliasSet, pointers: &Pointers, part: &Part) -> Value {
    let mut objects = set.objects.iter().zip(&pointers.layout);
    let (object, home) = objects
        .find(|(_, home)| contains(home, &part.bytes))
        .expect("it lies in an object");
    let bytes = part.bytes.start - home.start..part.bytes.end - home.start;
    let size = bytes.end - bytes.start;
    let ty =
        field_at(function, object.ty, &bytes).unwrap_or(function.integer(8).array(size as u32));
    let alloca = Builder::before(function, object.alloca).alloca(ty);
    alloca.set_alignment(object.alloca.alignment().max(4));
    alloca.describe_as_part_of(object.alloca, bytes.start, size);

    // Without debug info, clang's name for a member's address is the member's name.
    let names_member = |&&pointer: &&Value| {
        let offset = pointers
            .offset(pointer)
            .filter(|it| it.base == object.alloca && it.terms.is_empty());
        offset.is_some_and(|offset| bytes.start > 0 && i64::from(offset.constant) == bytes.start)
    };
    let names = set
        .pointers
        .iter()
        .filter(names_member)
        .map(|pointer| pointer.name());
    let mut names = names.filter(|name| {
        !name.is_empty()
            && !name.contains('.')
            && !name.starts_with("array")
            && !name.starts_with("scevgep")
    });
    let member = object
        .alloca
        .member_at(bytes.start, size)
        .or_else(|| names.next());
    let whole = object.name.as_deref().unwrap_or("object");
    alloca.set_part_name(&match member {
        _ if part.bytes == *home => whole.to_owned(),
        Some(member) if !part.is_indexed && bytes.end - bytes.start > 16 => format!(
            "{whole}.{member}, bytes {} to {}",
            bytes.start,
            bytes.end - 1
        ),
        Some(member) => format!("{whole}.{member}"),
        None => format!("{whole}, bytes {} to {}", bytes.start, bytes.end - 1),
    });
    alloca
}

/// The type of the member, at any depth, that is just these bytes. The size gate counts by it.
fn field_at(function: &Function, ty: Type, bytes: &Range<i64>) -> Option<Type> {
    if *bytes == (0..function.allocation_size(ty)?) {
        return Some(ty);
    }
    let is_struct = matches!(ty.shape(), Shape::Struct(_));
    let fields = is_struct.then(|| pack::fields(function, ty))??;
    let (start, field) = fields
        .into_iter()
        .rfind(|&(start, _)| start <= bytes.start)?;
    field_at(function, field, &(bytes.start - start..bytes.end - start))
}
