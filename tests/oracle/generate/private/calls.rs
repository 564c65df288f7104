//! Calls that are given pointers into objects. Each callee is a small program of its own.

use super::regions::{Contents, Region};
use super::types::{BYTE, WORD};
use super::{OBSTACLES, Statement, Writer};
use crate::generate::builder::Builder;
use crate::ir::{PRIVATE, Type};

/// What every function is given, so that any statement can stand in it.
const SHARED: &str =
    "ptr addrspace(1) %in, ptr addrspace(1) %data, ptr addrspace(1) %out, i32 %zero";
const MAX_LEVELS: usize = 3;

/// What callees mostly do.
const STATEMENTS: &[(usize, (&str, Statement))] = &[
    (6, ("load", Writer::load)),
    (6, ("store", Writer::store)),
    (3, ("update in place", Writer::update)),
    (3, ("every member written", Writer::overwrite)),
    (3, ("a store on one path", Writer::store_sometimes)),
    (2, ("memset", Writer::memset)),
    (2, ("memcpy or memmove", Writer::copy)),
    (1, ("a pointer walk", Writer::walk)),
    (1, ("a test for null", Writer::test_for_null)),
    (1, ("an early return", Writer::early_return)),
    (6, ("a call", Writer::call)),
    (3, ("anything", Writer::statement)),
];

impl Writer {
    /// New objects that are small enough to cross a call, the call, and what it leaves in them.
    pub fn call_with_small_objects(&mut self) {
        let mut small = Vec::new();
        for _ in 0..self.code.pick(&[1, 1, 2]) {
            let element = match self.code.rng.u8(..4) {
                0 => BYTE,
                1 => self.scalar_type(),
                _ => WORD,
            };
            let longest = (40 / element.stride()).min(13);
            let ty = Type::Array(self.code.rng.u64(1..=longest), element.into());
            let mut object = self.allocate(ty);
            let has_lifetime = self.code.chance(40);
            if has_lifetime {
                self.lifetime("start", &object);
            }
            self.fill(&mut object);
            small.push((object, has_lifetime));
        }
        let objects = small.iter().map(|(object, _)| object.clone()).collect();
        let mut outer = std::mem::replace(&mut self.objects, objects);
        if self.code.chance(15) {
            self.objects.push(self.code.pick(&outer));
        }
        for _ in 0..self.code.pick(&[1, 1, 2]) {
            self.call();
        }
        std::mem::swap(&mut self.objects, &mut outer);
        for (object, has_lifetime) in small {
            self.show_object(&object);
            if has_lifetime {
                self.lifetime("end", &object);
            }
        }
    }

    fn call(&mut self) {
        if self.level == MAX_LEVELS {
            return self.store();
        }
        let objects: Vec<_> = (0..self.code.pick(&[1, 1, 2, 2, 3]))
            .map(|_| self.object())
            .collect();
        let arguments: Vec<_> = objects.iter().map(|it| self.argument(it)).collect();
        let name = format!("@callee{:x}", self.code.rng.u64(..));
        let result = self.code.pick(&["void", "void", "i32"]);
        let (linkage, convention) = self.code.pick(&[
            ("internal ", "fastcc "),
            ("internal ", ""),
            ("hidden ", ""),
            ("linkonce_odr hidden ", ""),
        ]);
        // The linker may replace a weak function.
        let linkage = if self.code.chance(3) {
            "weak hidden "
        } else {
            linkage
        };
        let header = format!("define {linkage}{convention}{result} {name}");
        let mut text = self.callee(&header, &arguments, result);
        if (1..objects.len()).any(|at| {
            objects[..at]
                .iter()
                .any(|it| it.pointer == objects[at].pointer)
        }) {
            text = text.replace("@llvm.memcpy", "@llvm.memmove");
        }
        self.callees += &text;

        let pointers = Vec::from_iter(arguments.iter().map(Region::operand)).join(", ");
        for _ in 0..self.code.pick(&[1, 1, 1, 2]) {
            let [a, b] = [(); 2].map(|()| self.code.number());
            let call =
                format!("call {convention}{result} {name}({SHARED}, i32 {a}, i32 {b}, {pointers})");
            if result == "void" {
                self.code.effect(&call);
            } else {
                let value = self.code.value(&call);
                self.show("i32", &value);
            }
        }
    }

    /// The object or a part of it, as a private or a flat pointer.
    fn argument(&mut self, object: &Region) -> Region {
        let part = match &object.ty {
            Type::Array(length, element) if *length > 1 && self.code.chance(50) => {
                let first = self.code.rng.u64(..*length);
                let ty = Type::Array(self.code.rng.u64(1..=length - first), element.clone());
                match self.code.chance(5) && object.contents != Contents::Typed {
                    true => self.window(object, &ty),
                    false => self.part(object, first * element.stride(), &ty),
                }
            }
            _ => object.clone(),
        };
        match self.code.chance(40) {
            true => self.as_flat(&part),
            false => part,
        }
    }

    /// The text of a function that works on these regions, and of those that it calls.
    fn callee(&mut self, header: &str, arguments: &[Region], result: &str) -> String {
        let parameter = |(argument, position): (&Region, usize)| Region {
            pointer: format!("%parameter{position}"),
            ..argument.clone()
        };
        let mut callee = Writer {
            code: Builder::new(self.code.rng.u64(..)),
            objects: arguments.iter().zip(0..).map(parameter).collect(),
            budget: 0,
            depth: 1,
            level: self.level + 1,
            callees: String::new(),
        };
        callee.code.remember("%a");
        callee.code.remember("%b");
        for _ in 0..callee.code.rng.u8(1..5) {
            let statement = callee.code.weighted(STATEMENTS);
            callee.write(statement);
        }
        if callee.code.chance(5) {
            let obstacle = callee.code.pick(OBSTACLES);
            callee.write(obstacle);
        }
        callee.code.effect("ret void");
        let pointers = Vec::from_iter(callee.objects.iter().map(Region::operand)).join(", ");
        let header = format!("{header}({SHARED}, i32 %a, i32 %b, {pointers}) noinline");
        let mut text = callee.code.finish(&header);
        if result != "void" {
            text = text.replace("ret void", "ret i32 %b");
        }
        text + &callee.callees
    }

    fn overwrite(&mut self) {
        let object = self.object();
        for (offset, leaf) in object.ty.leaves().into_iter().take(12) {
            let member = self.part(&object, offset, leaf);
            self.store_to(&member);
        }
    }

    fn store_sometimes(&mut self) {
        let condition = self.code.condition();
        let (otherwise, scope) = (self.code.branch(&condition), self.code.numbers.len());
        self.store();
        self.code.numbers.truncate(scope);
        self.code.join(&otherwise);
    }

    fn test_for_null(&mut self) {
        let object = self.object();
        let null = match object.space {
            PRIVATE => "addrspacecast (ptr null to ptr addrspace(5))",
            _ => "null",
        };
        let is_null = value!(self.code, "icmp eq {}, {null}", object.operand());
        self.show("i1", &is_null);
    }
}
