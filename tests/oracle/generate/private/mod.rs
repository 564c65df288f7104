//! Programs over private aggregates. Each shows its values with volatile stores to `%out`.
//!
//! `%in` is only read and `%data` is read and written. `%zero` is 0, which no compiler knows.

mod accesses;
mod control;
mod objects;
mod pointers;
mod regions;
mod types;
mod vectors;
mod wide;

use super::Program;
use super::builder::Builder;
use crate::ir::{CONSTANT, GLOBAL, Type};
use crate::machine::{Argument, Input};
use regions::Region;

const BUFFER_BYTES: u64 = 768;
const INPUTS: usize = 4;

type Statement = fn(&mut Writer);

/// Statements that leave an object promotable, with their weights.
const STATEMENTS: &[(usize, (&str, Statement))] = &[
    (12, ("load", Writer::load)),
    (12, ("store", Writer::store)),
    (3, ("update in place", Writer::update)),
    (2, ("a[a[i]]", Writer::nested_index)),
    (4, ("memset", Writer::memset)),
    (6, ("memcpy or memmove", Writer::copy)),
    (2, ("an index out of range, unused", Writer::unused_index)),
    (
        1,
        (
            "a store wider than the object, not run",
            Writer::oversized_store,
        ),
    ),
    (3, ("a pointer walk", Writer::walk)),
    (2, ("pointers compared and subtracted", Writer::compare)),
    (2, ("swapped buffers", Writer::swap_buffers)),
    (1, ("a table of pointers", Writer::pointer_table)),
    (2, ("an object with a lifetime", Writer::scoped_object)),
    (2, ("poison beside values", Writer::poison_beside_values)),
    (2, ("a wide access", Writer::wide_access)),
    (2, ("neighbouring lanes", Writer::neighbouring_lanes)),
    (
        2,
        (
            "a small member beside a large one",
            Writer::small_beside_large,
        ),
    ),
    (6, ("a register vector", Writer::vector)),
    (4, ("if", Writer::conditional)),
    (4, ("a loop", Writer::repeat)),
    (1, ("switch", Writer::switch)),
    (1, ("an early return", Writer::early_return)),
];

/// Statements that may pin an object to memory. Few programs have one.
const OBSTACLES: &[(&str, Statement)] = &[
    ("a volatile access", Writer::volatile),
    ("an atomic access", Writer::atomic),
    ("an escape to a call", Writer::escape_to_call),
    (
        "an escape through an integer",
        Writer::escape_through_integer,
    ),
    ("an escape through memory", Writer::escape_through_memory),
];

struct Writer {
    code: Builder,
    /// The private objects that are alive.
    objects: Vec<Region>,
    /// How many more statements the program may have.
    budget: usize,
    depth: usize,
}

pub fn program(seed: u64) -> Program {
    let mut writer = Writer {
        code: Builder::new(seed),
        objects: Vec::new(),
        budget: 0,
        depth: 0,
    };
    let is_kernel = writer.code.chance(75);
    let by_value = (is_kernel && writer.code.chance(15)).then(|| writer.object_type());
    writer.body(by_value.as_ref());

    let mut code = writer.code;
    let inputs = (0..INPUTS).map(|_| input(&mut code, by_value.as_ref()));
    let inputs = inputs.collect();
    let convention = if is_kernel { "amdgpu_kernel " } else { "" };
    let by_value = by_value.map(|ty| format!(", ptr addrspace(4) byref({ty}) align 16 %by_value"));
    let bounds = code.pick(&[64, 256, 256, 1024]);
    let text = code.finish(&format!(
        "define {convention}void @p{seed}(ptr addrspace(1) %in, ptr addrspace(1) %data, \
         ptr addrspace(1) %out, i32 %zero, i32 %a, i32 %b{}) \
         \"amdgpu-flat-work-group-size\"=\"1,{bounds}\"",
        by_value.unwrap_or_default()
    ));
    Program { seed, text, inputs }
}

fn input(code: &mut Builder, by_value: Option<&Type>) -> Input {
    let buffer = |bytes| Argument::Buffer { bytes, offset: 0 };
    let mut arguments = Vec::from([BUFFER_BYTES; 3].map(buffer));
    let numbers = [0, code.rng.u32(..), code.rng.u32(..)];
    arguments.extend(numbers.map(|number| Argument::Number(number.into())));
    arguments.extend(by_value.map(|ty| buffer(ty.stride())));
    Input {
        arguments,
        work_item: code.rng.u32(..64),
        seed: code.rng.u64(..),
    }
}

impl Writer {
    fn body(&mut self, by_value: Option<&Type>) {
        self.code.remember("%a");
        self.code.remember("%b");
        if self.code.chance(75) {
            let lane = value!(self.code, "call i32 @llvm.amdgcn.workitem.id.x()");
            let mixed = value!(self.code, "mul i32 {lane}, -1640531535");
            let mixed = value!(self.code, "xor i32 {mixed}, %a");
            self.code.remember(&lane);
            self.code.remember(&mixed);
        }
        if let Some(ty) = by_value {
            let argument = Region::bytes("%by_value", CONSTANT, ty.stride());
            let mut copy = self.allocate(ty.clone());
            self.fill_by_copy(&mut copy, &argument);
            self.objects.push(copy);
        }
        let count = self.code.pick(&[1, 1, 1, 2, 2, 3]);
        while self.objects.len() < count {
            self.new_object();
        }

        self.budget = self.code.rng.usize(1..10);
        let mut obstacle = self.code.chance(10);
        while self.budget > 0 {
            self.statement();
            if std::mem::take(&mut obstacle) {
                let statement = self.code.pick(OBSTACLES);
                self.write(statement);
            }
        }
        for object in self.objects.clone() {
            self.show_object(&object);
        }
        self.code.effect("ret void");
    }

    fn statement(&mut self) {
        self.budget = self.budget.saturating_sub(1);
        let statement = self.code.weighted(STATEMENTS);
        self.write(statement);
    }

    fn write(&mut self, (name, statement): (&str, Statement)) {
        effect!(self.code, "; {name}");
        statement(self);
    }

    /// A few statements whose numbers don't outlive them.
    fn nested(&mut self) {
        let scope = self.code.numbers.len();
        self.depth += 1;
        for _ in 0..self.code.rng.u8(1..3) {
            if self.depth > 2 {
                self.store();
            } else {
                self.statement();
            }
        }
        self.depth -= 1;
        self.code.numbers.truncate(scope);
    }

    fn show(&mut self, ty: impl std::fmt::Display, value: &str) {
        effect!(
            self.code,
            "store volatile {ty} {value}, ptr addrspace(1) %out, align 4"
        );
    }

    fn input_buffer() -> Region {
        Region::bytes("%in", GLOBAL, BUFFER_BYTES)
    }

    fn data_buffer() -> Region {
        Region::bytes("%data", GLOBAL, BUFFER_BYTES)
    }
}
