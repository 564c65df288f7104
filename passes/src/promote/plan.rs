//! Decides whether and how an alias set becomes words. Reads only.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use super::alias_set::AliasSet;
use super::cancellation;
use super::declined::{Declined, Reason};
use super::footprint::Footprint;
use super::pack;
use super::pointers::Pointers;
use super::uses::{Access, Length, Use, classify};
use crate::gate::{self, Gate};
use crate::index;
use crate::llvm::{Function, Op, Type, Value};
use crate::order::Order;
use crate::target::is_non_integral;

/// Twice the largest register file. A copy of a large object may still fold away to a few words.
const MAX_WORDS: i64 = 1024;

pub struct Plan {
    pub pointers: Pointers,
    pub uses: Vec<(Value, Use)>,
    /// The one type that the program reads and writes, if there is one; otherwise `i32`.
    pub word: Type,
    /// Every word that is touched.
    pub words: BTreeSet<i64>,
    /// The words whose bytes are handled apart. They must never be poison, or a poison byte would spread.
    pub shared: BTreeSet<i64>,
    /// The words that a run-time offset can reach.
    pub indexed: BTreeSet<i64>,
    /// Whether those are one vector for every access, and not one for each member of an element.
    pub is_one_row: bool,
    pub seals: Seals,
}

/// Where llc must not see through what was memory, or results would round differently.
#[derive(Default)]
pub struct Seals {
    pub loads: HashSet<Value>,
    /// Each user, with its operand.
    pub inputs: Vec<(Value, Value)>,
    /// A store in each block that must not become empty.
    pub blocks: Vec<Value>,
}

/// An access that is moved as one scalar or vector, or as raw bytes.
struct Piece {
    user: Value,
    access: Access,
    ty: Option<Type>,
    is_write: bool,
}

pub fn plan(
    function: &Function,
    order: &Order,
    set: &AliasSet,
    gate: Gate,
) -> Result<Plan, Declined> {
    let pointers = Pointers::trace(function, order, set)?;
    let mut uses = Vec::new();
    for &user in &set.users {
        uses.push((user, classify(function, &pointers, user)?));
    }

    cancellation::check(order, set, &pointers)?;

    let scalar = common_scalar(function, &uses);
    for (user, what) in &uses {
        for access in what.accesses() {
            let elements = elements_in_reach(function, set, &pointers, access, scalar);
            let gate = gate.max_elements;
            if elements > gate {
                return Err(Reason::OverGate { elements, gate }.at(*user));
            }
        }
    }

    let pieces = pieces(function, &uses)?;
    let word = scalar
        .filter(|&scalar| suits(function, scalar, &pieces))
        .unwrap_or(function.i32());
    let [mut words, mut shared, mut indexed] = [const { BTreeSet::new() }; 3];
    for piece in &pieces {
        let Some(footprint) = Footprint::of(&piece.access, function.store_size(word)) else {
            continue;
        };
        if footprint.choices > MAX_WORDS || words.len() > MAX_WORDS as usize {
            return Err(Reason::TooLarge.at(piece.user));
        }
        words.extend(footprint.words());
        if footprint.choices > 1 {
            indexed.extend(footprint.words());
        }
        let is_ragged = |ty: Type| function.bits(ty) % 32 != 0;
        let splits_words = match piece.is_write {
            true => !footprint.is_whole || piece.ty.map(Type::scalar).is_some_and(is_ragged),
            false => {
                footprint.length > 1 && (!footprint.is_whole || piece.ty.is_some_and(is_ragged))
            }
        };
        if splits_words {
            shared.extend(footprint.words());
        }
    }
    Ok(Plan {
        is_one_row: is_best_as_one_row(function, word, &pieces, &indexed),
        pointers,
        uses,
        word,
        words,
        shared,
        indexed,
        seals: Seals::default(),
    })
}

/// llc serves a uniform index by one indexed move, but only into a vector that is long enough.
fn is_best_as_one_row(
    function: &Function,
    word: Type,
    pieces: &[Piece],
    indexed: &BTreeSet<i64>,
) -> bool {
    let has_no_gaps = indexed
        .iter()
        .zip(indexed.iter().skip(1))
        .all(|(word, next)| word + 1 == *next);
    let is_indexed_move = |lanes| index::is_indexed_move(function, lanes, function.bits(word));
    let mut footprints =
        (pieces.iter()).filter_map(|piece| Footprint::of(&piece.access, function.store_size(word)));
    has_no_gaps
        && is_indexed_move(indexed.len() as u32)
        && footprints
            .any(|footprint| footprint.choices > 3 && !is_indexed_move(footprint.choices as u32))
        && pieces
            .iter()
            .all(|piece| !piece.access.is_divergent(function))
}

/// The scalar type of every load and store, if they agree on one that fills one or two registers.
pub fn common_scalar(function: &Function, uses: &[(Value, Use)]) -> Option<Type> {
    let bytes = function.integer(8);
    let mut scalars = uses.iter().filter_map(|(_, what)| match what {
        // Vectors of bytes are what is left of copies, which take any type.
        Use::Load(_, ty) | Use::Store(_, ty) if ty.lanes().is_some() && ty.scalar() == bytes => {
            None
        }
        Use::Load(_, ty) | Use::Store(_, ty) => Some(ty.scalar()),
        _ => None,
    });
    let first = scalars.next()?;
    let is_word =
        pack::fields(function, first).is_none() && [32, 64].contains(&function.bits(first));
    (is_word && scalars.all(|scalar| scalar == first)).then_some(first)
}

/// Whether all accesses cover whole words of this type.
fn suits(function: &Function, word: Type, pieces: &[Piece]) -> bool {
    let footprint = |piece: &Piece| Footprint::of(&piece.access, function.store_size(word));
    pieces.iter().filter_map(footprint).all(|it| it.is_whole)
}

/// The most elements of one object that the access's run-time offset can reach.
pub fn elements_in_reach(
    function: &Function,
    set: &AliasSet,
    pointers: &Pointers,
    access: &Access,
    scalar: Option<Type>,
) -> i64 {
    let Some(starts) = access.starts.filter(|_| access.is_runtime()) else {
        return 0;
    };
    let (first, end) = (starts.first as i64, starts.last as i64 + access.width);
    // Some front ends declare every object as bytes, and only the accesses tell its elements.
    let scalar_bytes = scalar.map_or(1, |scalar| function.store_size(scalar));
    let objects = set.objects.iter().zip(&pointers.layout);
    let in_objects = objects.map(|(object, bytes)| {
        let span = first.max(bytes.start) - bytes.start..end.min(bytes.end) - bytes.start;
        let as_accessed = (span.end - span.start + scalar_bytes - 1) / scalar_bytes;
        gate::elements(function, object.ty, span).min(as_accessed)
    });
    in_objects.max().unwrap_or(0)
}

fn pieces(function: &Function, uses: &[(Value, Use)]) -> Result<Vec<Piece>, Declined> {
    let mut pieces = Vec::new();
    for &(user, ref what) in uses {
        let ty = match what {
            Use::Load(_, ty) | Use::Store(_, ty) => Some(*ty),
            _ => None,
        };
        for (access, is_write) in [(what.read(), false), (what.written(), true)] {
            let Some(access) = access else { continue };
            if access.width > MAX_WORDS * 4 {
                return Err(Reason::TooLarge.at(user));
            }
            let mut pending = vec![(access.clone(), ty)];
            while let Some((access, ty)) = pending.pop() {
                let address_space = ty.and_then(|ty| ty.scalar().address_space());
                if let Some(fields) = ty.and_then(|ty| pack::fields(function, ty)) {
                    pending.extend(fields.into_iter().map(|(skip, field)| {
                        (access.part(skip, function.store_size(field)), Some(field))
                    }));
                } else if address_space.is_some_and(is_non_integral) {
                    return Err(Reason::UnsupportedType.at(user));
                } else {
                    pieces.push(Piece {
                        user,
                        access,
                        ty,
                        is_write,
                    });
                }
            }
        }
    }
    Ok(pieces)
}

impl Plan {
    pub fn has_runtime_offset(&self) -> bool {
        self.uses
            .iter()
            .any(|(_, what)| what.accesses().any(Access::is_runtime))
    }

    /// How many loops are around each access.
    pub fn loop_depths(&self, function: &Function) -> impl Iterator<Item = i32> {
        let accesses = (self.uses.iter()).filter(|(_, what)| what.accesses().next().is_some());
        accesses.map(|(user, _)| function.loops_around(user.block()).count() as i32)
    }

    pub fn is_accessed_in_a_loop(&self, function: &Function) -> bool {
        self.loop_depths(function).any(|depth| depth > 0)
    }

    /// The first use of each kind that needs more than a move: its remark's name and text.
    pub fn notable_rewrites(&self, set: &AliasSet) -> Vec<(&'static str, &'static str, Value)> {
        let mut found = BTreeMap::new();
        let mut note = |name, text, at| {
            found.entry(name).or_insert((name, text, at));
        };
        for &at in &set.pointers {
            if matches!(at.op(), Op::Phi | Op::Select(..)) {
                let text = "a choice among pointers became one among offsets";
                note("PointerChoice", text, at);
            }
            if self.pointers.is_mixed(at) {
                let text = "accesses through this pointer now branch to registers or memory";
                note("PrivateOrMemory", text, at);
            }
        }
        for &(at, ref what) in &self.uses {
            match what {
                Use::Fill { .. } => note("Fill", "a memset now sets registers", at),
                Use::Copy { .. } => note("Copy", "a copy now moves registers", at),
                Use::Compare | Use::AsInteger => {
                    let text = "pointers are now compared or subtracted as offsets";
                    note("PointerArithmetic", text, at);
                }
                _ => {}
            }
            if let Use::Fill { length, .. } | Use::Copy { length, .. } = what
                && matches!(length, Length::Runtime { .. })
            {
                let text = "a run-time length became a loop over registers";
                note("RuntimeLength", text, at);
            }
            let mut footprints = what.accesses().filter_map(|it| Footprint::of(it, 4));
            if footprints
                .clone()
                .any(|footprint| footprint.overlaps_itself())
            {
                note(
                    "Shifter",
                    "a wide access at a run-time offset now has one shifter",
                    at,
                );
            }
            if footprints.any(|footprint| footprint.misalignment.is_none()) {
                let text = "a run-time byte offset became a word and a shift";
                note("ShiftedBytes", text, at);
            }
        }
        found.into_values().collect()
    }
}
