//! Carries a plan out. Nothing here can refuse.

use std::mem::take;

use super::address::Addresses;
use super::alias_set::{AliasSet, Object};
use super::footprint::Footprint;
use super::offset::Term;
use super::outside::Outside;
use super::pack;
use super::plan::Plan;
use super::uses::{Access, Length, Use};
use super::words::{Place, Snapshot, Words};
use crate::fusion;
use crate::llvm::{Builder, Function, Mobility, Op, Type, Value};

/// A run-time offset into an object that is now in registers.
pub struct RuntimeOffset {
    pub object: Object,
    /// An unused instruction at the access, whose operand is as divergent as the offset.
    pub marker: Value,
}

/// The edits that wait for the end of a round, because one plan may name a load that another replaces.
#[derive(Default)]
pub struct Edits {
    replacements: Vec<(Value, Value)>,
    pub dead: Vec<Value>,
    slots: Vec<Value>,
    /// Those of every round so far.
    pub offsets: Vec<RuntimeOffset>,
}

impl Edits {
    pub fn finish_round(&mut self, function: &Function) {
        for (old, new) in self.replacements.drain(..) {
            old.replace_with(new);
        }
        let markers = self.offsets.iter_mut().map(|offset| &mut offset.marker);
        function.erase_and_promote(&take(&mut self.dead), &take(&mut self.slots), markers);
    }
}

/// A rewrite may split the entry block, and an alloca that ends up outside it needs a dynamic stack.
pub fn hoist_static_allocas(function: &Function) {
    let is_static = |instruction: &Value| matches!(instruction.op(), Op::Alloca { count, .. } if count.is_constant());
    let rest = Vec::from_iter(function.entry().instructions().skip_while(is_static));
    for alloca in rest.iter().copied().filter(is_static) {
        alloca.move_before(rest[0]);
    }
}

pub fn apply(function: &Function, set: &AliasSet, plan: &Plan, edits: &mut Edits) {
    for &(user, input) in &plan.seals.inputs {
        // llc would drop a seal on a word that is never read, and with it a use.
        let mobility = if fusion::has_counted_uses(input) {
            Mobility::Fixed
        } else {
            Mobility::InBlock
        };
        user.replace_operand(
            input,
            fusion::seal(&Builder::before(function, user), input, mobility),
        );
    }
    for &store in &plan.seals.blocks {
        let number = function
            .blocks()
            .into_iter()
            .take_while(|&block| block != store.block());
        Builder::before(function, store).keep_block(number.count() as i64);
    }
    let addresses = Addresses::new(function, set, &plan.pointers);
    let mut rewriter = Rewriter {
        function,
        set,
        plan,
        addresses,
        words: Words::new(function, plan),
        edits,
    };
    for (object, bytes) in set.objects.iter().zip(&plan.pointers.layout) {
        rewriter.words.describe(object.alloca, bytes.clone());
        object.alloca.forget_variable();
        rewriter.restart(object.alloca, object.alloca);
    }
    for (user, what) in &plan.uses {
        rewriter.rewrite(*user, what);
    }
    let Rewriter { words, edits, .. } = rewriter;
    edits.slots.extend(words.slots.into_values());
    edits.dead.extend(&set.users);
    // A mixed pointer lives on for the memory it may point to, with poison for its private sources.
    let is_private = |&&pointer: &&Value| plan.pointers.is_private(pointer);
    let private = set.pointers.iter().rev().filter(is_private);
    edits.dead.extend(private);
}

struct Rewriter<'a> {
    function: &'a Function,
    set: &'a AliasSet,
    plan: &'a Plan,
    addresses: Addresses<'a>,
    words: Words<'a>,
    edits: &'a mut Edits,
}

impl Rewriter<'_> {
    fn restart(&self, alloca: Value, at: Value) {
        let pointers = &self.plan.pointers;
        let offset = pointers
            .offset(alloca)
            .expect("only allocas have lifetimes");
        let build = Builder::before(self.function, at);
        self.words.reset(&build, pointers.home(offset));
    }

    fn rewrite(&mut self, user: Value, what: &Use) {
        let build = Builder::before(self.function, user);
        for access in what.accesses().filter(|access| access.is_runtime()) {
            self.mark_runtime_offset(&build, access);
        }
        let result = match (what, user.op()) {
            (Use::Load(from, ty), _) => {
                let outside = self.separate(user, 0);
                let build = Builder::before(self.function, user);
                let mut value = self.load(&build, from, *ty);
                if self.plan.seals.loads.contains(&user) {
                    value = fusion::seal(&build, value, Mobility::InBlock);
                }
                Some(outside.map_or(value, |(outside, join)| {
                    let phi = Builder::before(self.function, join).phi(*ty);
                    phi.add_incoming(value, user.block());
                    phi.add_incoming(outside, outside.block());
                    phi
                }))
            }
            (Use::Store(to, _), Op::Store { value, .. }) => {
                self.separate(user, 1);
                self.store(&Builder::before(self.function, user), to, value);
                None
            }
            (Use::Fill { to, length }, _) => {
                self.separate(user, 0);
                self.fill(user, to, *length);
                None
            }
            (Use::Copy { to, from, length }, _) => {
                self.copy_any(user, to.as_ref(), from.as_ref(), *length);
                None
            }
            (Use::Compare, Op::Compare(predicate, ..)) => {
                Some(self.addresses.compare(&build, predicate, user))
            }
            (Use::AsInteger, _) => {
                let address = self.addresses.as_integer(&build, user.operand(0));
                Some(build.resize(address, user.ty()))
            }
            (Use::Restart, _) => {
                let alloca = user.operands().find(|operand| operand.is_alloca());
                self.restart(alloca.expect("only allocas have lifetimes"), user);
                None
            }
            _ => None,
        };
        self.edits
            .replacements
            .extend(result.map(|result| (user, result)));
    }

    fn mark_runtime_offset(&mut self, build: &Builder, access: &Access) {
        let start = self.plan.pointers.home(&access.offset).start;
        let layout = &self.plan.pointers.layout;
        let position = layout.partition_point(|bytes| bytes.start < start);
        let marker = build.marker(self.addresses.sum(build, &access.offset, 0, 1));
        let object = self.set.objects[position].clone();
        self.edits.offsets.push(RuntimeOffset { object, marker });
    }

    /// Where an operand may point outside the alias set, branches on that and leaves a copy of
    /// `user` to serve the outside. Returns the copy and the first instruction after both.
    fn separate(&self, user: Value, operand: u32) -> Option<(Value, Value)> {
        if !self.plan.pointers.is_mixed(user.operand(operand)) {
            return None;
        }
        let build = Builder::before(self.function, user);
        // A copy of no bytes may have a poison pointer, and a branch on poison is undefined.
        let inside = build.freeze(self.addresses.is_inside(user.operand(operand)));
        let (then, otherwise) = build.if_else(inside);
        let join = user.next().expect("an access does not end its block");
        let outside = Builder::before(self.function, otherwise).copy_of(user);
        user.move_before(then);
        Some((outside, join))
    }

    fn place(&self, build: &Builder, access: &Access) -> Option<Place> {
        self.addresses.place(build, access, self.words.word_bytes)
    }

    fn load(&self, build: &Builder, from: &Access, ty: Type) -> Value {
        if let Some(fields) = pack::fields(self.function, ty) {
            return (0..)
                .zip(fields)
                .fold(ty.undef(), |aggregate, (position, (skip, field))| {
                    let part = from.part(skip, self.function.store_size(field));
                    build.with_field(aggregate, position, self.load(build, &part, field))
                });
        }
        self.place(build, from).map_or(ty.undef(), |place| {
            let snapshot = self.words.snapshot(build, &place.footprint);
            pack::from_words(build, &self.words.read(build, &place, &snapshot), ty)
        })
    }

    fn store(&self, build: &Builder, to: &Access, value: Value) {
        if let Some(fields) = pack::fields(self.function, value.ty()) {
            for (position, (skip, field)) in (0..).zip(fields) {
                let part = to.part(skip, self.function.store_size(field));
                self.store(build, &part, build.field(value, position));
            }
        } else if let Some(place) = self.place(build, to) {
            let value = if self.words.is_shared(&place.footprint) {
                build.freeze(value)
            } else {
                value
            };
            self.words
                .write(build, &place, &pack::to_words(build, value, self.plan.word));
        }
    }

    /// The builder for one step of a fill or copy, and how many bytes earlier steps have moved.
    fn steps(&self, user: Value, length: Length) -> (Builder<'_>, Option<Term>) {
        let build = Builder::before(self.function, user);
        let Length::Runtime { unit } = length else {
            return (build, None);
        };
        let count = build.divide_exactly(build.resize(user.operand(2), self.function.i32()), unit);
        let (body, counter) = build.repeat(count);
        let done = Term {
            value: counter,
            scale: unit as i32,
            inbounds: false,
        };
        (body, Some(done))
    }

    fn step_place(&self, build: &Builder, access: &Access, done: Option<Term>) -> Option<Place> {
        let mut access = access.clone();
        access.offset.terms.extend(done);
        self.place(build, &access)
    }

    fn fill(&self, user: Value, to: &Access, length: Length) {
        let (build, done) = self.steps(user, length);
        let Some(place) = self.step_place(&build, to, done) else {
            return;
        };
        let integer = self.function.integer(8 * self.words.word_bytes as u32);
        let byte = build.resize(build.freeze(user.operand(1)), integer);
        let word = build.multiply(byte, integer.constant(0x0101_0101_0101_0101));
        let word = build.reinterpret(word, self.plan.word);
        self.words
            .write(&build, &place, &vec![word; self.words.count(&place)]);
    }

    /// Separates the cases of mixed pointers, so that each side is known to be inside or outside.
    fn copy_any(
        &mut self,
        user: Value,
        to: Option<&Access>,
        from: Option<&Access>,
        length: Length,
    ) {
        let mut cases = vec![(user, [to, from])];
        for operand in 0..2 {
            for (user, mut sides) in cases.clone() {
                if let Some((outside, _)) = self.separate(user, operand as u32) {
                    sides[operand] = None;
                    cases.push((outside, sides));
                }
            }
        }
        cases.retain(|(_, sides)| sides.iter().any(Option::is_some));
        for (case, [to, from]) in cases {
            self.copy(case, to, from, length);
            self.edits.dead.extend((case != user).then_some(case));
        }
    }

    fn copy(&self, user: Value, to: Option<&Access>, from: Option<&Access>, length: Length) {
        if to.iter().chain(&from).any(|side| side.starts.is_none()) {
            return;
        }
        // Taken before any write, which also makes a memmove right in either direction.
        let footprint = from.and_then(|from| Footprint::of(from, self.words.word_bytes));
        let before: Snapshot = footprint.map_or_else(Snapshot::new, |footprint| {
            self.words
                .snapshot(&Builder::before(self.function, user), &footprint)
        });
        let (build, done) = self.steps(user, length);
        let (Length::Fixed(bytes) | Length::Runtime { unit: bytes }) = length;
        let outside = |operand| Outside::new(&build, user, operand, done, bytes);
        let mut data = match from.and_then(|from| self.step_place(&build, from, done)) {
            Some(place) => self.words.read(&build, &place, &before),
            None => outside(1).load(&build, self.plan.word),
        };
        match to.and_then(|to| self.step_place(&build, to, done)) {
            Some(place) => {
                if self.words.is_shared(&place.footprint) {
                    data.iter_mut().for_each(|word| *word = build.freeze(*word));
                }
                self.words.write(&build, &place, &data);
            }
            None => outside(0).store(&build, &data),
        }
    }
}
