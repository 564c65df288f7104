//! Programs whose flat pointers leave their objects and come back.
//!
//! Beside each pointer the program computes its offset in its object, and it accesses only what
//! that offset shows to be inside. An argument's offset is another argument, so a compiler learns
//! nothing from the test. A false `inbounds` makes poison, which an access or an output then meets.

use super::Program;
use super::builder::Builder;
use crate::machine::{Argument, Input};

/// The size of every object, the prelude's included.
const OBJECT_BYTES: i64 = 256;
const OUTPUT_SLOTS: u64 = 64;
const INPUTS: usize = 12;

#[derive(Clone)]
struct Tracked {
    pointer: String,
    /// An `i64`: how far the pointer is from the start of its object.
    offset: String,
    /// The start of its object, or the argument that it came from.
    origin: String,
}

struct Writer {
    code: Builder,
    pointers: Vec<Tracked>,
    outputs: u64,
    depth: usize,
}

pub fn program(seed: u64) -> Program {
    let mut writer = Writer {
        code: Builder::new(seed),
        pointers: Vec::new(),
        outputs: 0,
        depth: 0,
    };
    writer.code.remember("%a");
    writer.code.remember("%b");
    for _ in 0..writer.code.rng.u8(1..3) {
        writer.new_root();
    }
    for _ in 0..writer.code.rng.u8(1..4) {
        writer.statement();
    }
    let result = writer.pointer();
    let result = writer.distance(&result);
    let mut code = writer.code;
    effect!(code, "ret i64 {result}");
    let inputs = (0..INPUTS).map(|_| input(&mut code)).collect();
    let text = code.finish(&format!(
        "define i64 @p{seed}(ptr %p, i64 %p.offset, ptr %q, i64 %q.offset, \
         ptr dereferenceable(128) %known, ptr addrspace(1) %out, i32 %zero, i32 %a, i32 %b)"
    ));
    Program { seed, text, inputs }
}

fn input(code: &mut Builder) -> Input {
    let bytes = OBJECT_BYTES as u64;
    let mut arguments = Vec::new();
    for _ in 0..2 {
        let words = if code.chance(65) { 8..48 } else { -24..88 };
        let offset = code.rng.i64(words) * 4;
        arguments.push(Argument::Buffer { bytes, offset });
        arguments.push(Argument::Number(offset as u64));
    }
    arguments.push(Argument::Buffer { bytes, offset: 128 });
    arguments.push(Argument::Buffer {
        bytes: OUTPUT_SLOTS * 16,
        offset: 0,
    });
    let numbers = [0, code.rng.u32(..), code.rng.u32(..)];
    arguments.extend(numbers.map(|number| Argument::Number(number.into())));
    Input {
        arguments,
        work_item: 0,
        seed: code.rng.u64(..),
    }
}

impl Writer {
    fn new_root(&mut self) {
        let cast = |code: &mut Builder, from: &str| value!(code, "addrspacecast {from} to ptr");
        let (pointer, offset) = match self.code.rng.u8(..10) {
            0 => (cast(&mut self.code, "ptr addrspace(1) @global"), "0"),
            1 => (cast(&mut self.code, "ptr addrspace(3) @lds"), "0"),
            2 => {
                let object = self.code.alloca("[64 x i32]", 16);
                (
                    cast(&mut self.code, &format!("ptr addrspace(5) {object}")),
                    "0",
                )
            }
            3 => ("%known".into(), "128"),
            4..6 => ("%q".into(), "%q.offset"),
            _ => ("%p".into(), "%p.offset"),
        };
        let (origin, offset) = (pointer.clone(), offset.into());
        self.pointers.push(Tracked {
            pointer,
            offset,
            origin,
        });
    }

    fn pointer(&mut self) -> Tracked {
        self.code.pick(&self.pointers)
    }

    fn statement(&mut self) {
        let scope = (self.pointers.len(), self.code.numbers.len());
        self.depth += 1;
        let keeps_values = match self.code.rng.u8(..12) {
            0 | 1 if self.depth < 3 => self.walk(),
            2 if self.depth < 3 => self.conditional(),
            3 => self.choice(),
            4 => self.false_evidence(),
            _ => self.group(),
        };
        self.depth -= 1;
        if !keeps_values {
            self.pointers.truncate(scope.0);
            self.code.numbers.truncate(scope.1);
        }
    }

    fn gep(&mut self, base: &Tracked, flags: &str, ty: &str, indices: &[(&str, i64)]) -> Tracked {
        let mut offset = base.offset.clone();
        let mut text = format!("getelementptr {flags}{ty}, ptr {}", base.pointer);
        for (index, stride) in indices {
            text += &format!(", i64 {index}");
            let bytes = value!(self.code, "mul i64 {index}, {stride}");
            offset = value!(self.code, "add i64 {offset}, {bytes}");
        }
        let (pointer, origin) = (self.code.value(&text), base.origin.clone());
        Tracked {
            pointer,
            offset,
            origin,
        }
    }

    fn shifted(&mut self, base: &Tracked, words: i64) -> Tracked {
        match self.code.chance(60) {
            true => self.gep(base, "", "i8", &[(&(words * 4).to_string(), 1)]),
            false => self.gep(base, "", "i32", &[(&words.to_string(), 4)]),
        }
    }

    /// An `i64` from `low` up to `low + count`, excluded.
    fn index(&mut self, low: i64, count: u64) -> String {
        let index = self.code.index(count);
        let index = value!(self.code, "zext i32 {index} to i64");
        if low == 0 {
            index
        } else {
            value!(self.code, "add nsw i64 {index}, {low}")
        }
    }

    fn derive(&mut self, base: &Tracked) -> Tracked {
        match self.code.rng.u8(..16) {
            0..3 => {
                let count = self.code.pick(&[4, 16, 32, 33, 64, 65, 66, 128]);
                let low = self.code.pick(&[0, 0, 0, -1, -16]);
                let index = self.index(low, count);
                self.gep(base, "", "i32", &[(&index, 4)])
            }
            // The product wraps, and lands where the small index does.
            3 | 4 => {
                let [small, high] = [16, 4].map(|count| self.index(0, count));
                let high = value!(self.code, "shl i64 {high}, 62");
                let index = value!(self.code, "add i64 {small}, {high}");
                self.gep(base, "", "i32", &[(&index, 4)])
            }
            // The first index leaves the object, and the second comes back.
            5 | 6 => {
                let rows = self.code.pick(&[-9, -1, 1, 9]);
                let column = match self.code.chance(50) {
                    true => self.index(-16 * rows, 8),
                    false => (self.code.rng.i64(0..8) - 16 * rows).to_string(),
                };
                self.gep(
                    base,
                    "",
                    "[16 x i32]",
                    &[(&rows.to_string(), 64), (&column, 4)],
                )
            }
            7 | 8 => {
                let away = self.code.pick(&[-300, -70, 70, 300]);
                let outside = self.shifted(base, away);
                let words = self.code.rng.i64(-4..12) - away;
                self.shifted(&outside, words)
            }
            9 | 10 => self.derive_inbounds(base),
            _ => {
                let words = self.code.rng.i64(-12..24);
                self.shifted(base, words)
            }
        }
    }

    /// `inbounds` holds outside the object too, if the offset is zero.
    fn derive_inbounds(&mut self, base: &Tracked) -> Tracked {
        let index = self.index(0, 16);
        let wanted = self.gep(base, "", "i32", &[(&index, 4)]);
        let allowed = self.all_inside(&[base.clone(), wanted], 0);
        let index = value!(self.code, "select i1 {allowed}, i64 {index}, i64 0");
        self.gep(base, "inbounds ", "i32", &[(&index, 4)])
    }

    /// An `i1`: whether `bytes` bytes can be accessed at each pointer.
    fn all_inside(&mut self, pointers: &[Tracked], bytes: i64) -> String {
        let mut all = "true".to_owned();
        for Tracked { offset, .. } in pointers {
            let inside = value!(self.code, "icmp ule i64 {offset}, {}", OBJECT_BYTES - bytes);
            all = value!(self.code, "and i1 {all}, {inside}");
        }
        all
    }

    /// Lets what follows run only if `condition` holds. A label that it returns must be joined.
    fn guard(&mut self, condition: &str) -> Option<String> {
        match self.code.rng.u8(..4) {
            0 => self.code.leave_unless(condition, "ret i64 0"),
            1 => effect!(self.code, "call void @exit_unless(i1 {condition})"),
            _ => return Some(self.code.branch(condition)),
        }
        None
    }

    /// Accesses around one base, which may itself be accessed first, last or never.
    fn group(&mut self) -> bool {
        let mut base = self.pointer();
        if self.code.chance(50) {
            base = self.derive(&base);
        }
        let mut members = Vec::new();
        for _ in 0..self.code.rng.u8(1..4) {
            let from = members.last().filter(|_| self.code.chance(20));
            members.push(self.derive(&from.unwrap_or(&base).clone()));
        }
        if self.code.chance(50) {
            members.push(base);
        }
        self.code.rng.shuffle(&mut members);
        self.pointers.extend(members.clone());
        for member in &members {
            if self.code.chance(20) {
                self.show_address(member);
            }
        }
        let bytes = self.code.pick(&[1, 4, 4, 4, 8, 16]);
        let together = self.code.pick(&[1, 2, 4, 4]);
        let scope = self.code.numbers.len();
        for chunk in members.chunks(together) {
            let inside = self.all_inside(chunk, bytes);
            let after = self.guard(&inside);
            chunk.iter().for_each(|member| self.access(member, bytes));
            if let Some(after) = after {
                self.code.join(&after);
            }
            self.code.numbers.truncate(scope);
        }
        true
    }

    fn access(&mut self, at: &Tracked, bytes: i64) {
        let ty = match bytes {
            16 => "<4 x i32>".into(),
            _ => format!("i{}", bytes * 8),
        };
        let at = &at.pointer;
        let value = match self.code.rng.u8(..12) {
            0 if bytes == 4 => value!(
                self.code,
                "atomicrmw add ptr {at}, i32 %a monotonic, align 4"
            ),
            1 if bytes == 4 => {
                let pair = value!(
                    self.code,
                    "cmpxchg ptr {at}, i32 0, i32 %a monotonic monotonic, align 4"
                );
                value!(self.code, "extractvalue {{ i32, i1 }} {pair}, 0")
            }
            2 => {
                return effect!(
                    self.code,
                    "call void @llvm.memset.p0.i64(ptr {at}, i8 7, i64 {bytes}, i1 false)"
                );
            }
            3..6 if bytes == 4 => return effect!(self.code, "store i32 %b, ptr {at}, align 4"),
            3..6 => return effect!(self.code, "store {ty} zeroinitializer, ptr {at}, align 4"),
            _ => value!(self.code, "load {ty}, ptr {at}, align 4"),
        };
        self.show(&ty, &value);
    }

    /// Things that look like accesses but are allowed outside any object, then a real one.
    fn false_evidence(&mut self) -> bool {
        let base = self.pointer();
        let base = self.derive(&base);
        let other = self.derive(&base);
        for at in [&base, &other] {
            let pointer = &at.pointer;
            match self.code.rng.u8(..4) {
                0 => _ = value!(self.code, "load volatile i8, ptr {pointer}, align 1"),
                1 => effect!(
                    self.code,
                    "call void @llvm.prefetch.p0(ptr {pointer}, i32 0, i32 3, i32 1)"
                ),
                2 => {
                    let inside = self.all_inside(std::slice::from_ref(at), 4);
                    let length = value!(self.code, "select i1 {inside}, i64 4, i64 0");
                    effect!(
                        self.code,
                        "call void @llvm.memset.p0.i64(ptr {pointer}, i8 9, i64 {length}, i1 false)"
                    );
                }
                _ => {
                    let empty = self.code.pick(&["{}", "[0 x i32]"]);
                    effect!(
                        self.code,
                        "store {empty} zeroinitializer, ptr {pointer}, align 1"
                    );
                }
            }
        }
        let inside = self.all_inside(std::slice::from_ref(&other), 4);
        let after = self.code.branch(&inside);
        self.access(&other, 4);
        self.code.join(&after);
        true
    }

    /// A loop over rows, by a carried pointer or by its counter, tested before it starts or inside.
    fn walk(&mut self) -> bool {
        let start = self.pointer();
        let trips = self.code.rng.i64(2..6);
        let step = self.code.pick(&[-4, 1, 2, 4, 8]);
        let columns: Vec<_> = (0..self.code.rng.u8(2..4))
            .map(|_| self.code.rng.i64(-4..12))
            .collect();
        let last = self.code.index(trips as u64);
        let tested_before = self.code.chance(60);
        let mut after = None;
        if tested_before {
            let ends = columns
                .iter()
                .flat_map(|column| [*column, column + step * (trips - 1)]);
            let ends: Vec<_> = ends.map(|words| self.shifted(&start, words)).collect();
            let inside = self.all_inside(&ends, 4);
            after = self.guard(&inside);
        }
        let opened = self.code.open_loop(trips as u64);
        let cursor = self.code.carry("ptr", &start.pointer);
        let offset = self.code.carry("i64", &start.offset);
        let mut row = Tracked {
            pointer: cursor.name.clone(),
            offset: offset.name.clone(),
            ..start.clone()
        };
        let next = self.shifted(&row, step);
        if self.code.chance(50) {
            let counter = value!(self.code, "zext i32 {} to i64", opened.counter);
            let index = value!(self.code, "mul nsw i64 {counter}, {step}");
            row = self.gep(&start, "", "i32", &[(&index, 4)]);
        }
        if tested_before {
            for column in columns {
                let at = self.shifted(&row, column);
                self.access(&at, 4);
            }
        } else {
            self.pointers.push(row);
            self.statement();
        }
        let again = self.code.until(&opened, &last);
        self.code.close_loop(
            opened,
            &again,
            &[(&cursor, &next.pointer), (&offset, &next.offset)],
        );
        if self.code.chance(30) {
            self.show_address(&next);
        }
        if let Some(after) = after {
            self.code.join(&after);
        }
        false
    }

    fn conditional(&mut self) -> bool {
        let condition = self.code.condition();
        let after = self.code.branch(&condition);
        self.statement();
        self.code.join(&after);
        false
    }

    fn choice(&mut self) -> bool {
        let [a, b] = [(); 2].map(|()| {
            let base = self.pointer();
            self.derive(&base)
        });
        let condition = self.code.condition();
        let choices = [
            ("ptr", &*a.pointer, &*b.pointer),
            ("i64", &a.offset, &b.offset),
            ("ptr", &a.origin, &b.origin),
        ];
        let chosen = self.code.choose(&condition, &choices);
        let [pointer, offset, origin] = [0, 1, 2].map(|at| chosen[at].clone());
        self.pointers.push(Tracked {
            pointer,
            offset,
            origin,
        });
        self.group()
    }

    /// A number that depends on the pointer, but not on where its object lies.
    fn distance(&mut self, at: &Tracked) -> String {
        let [to, from] =
            [&at.pointer, &at.origin].map(|each| value!(self.code, "ptrtoint ptr {each} to i64"));
        value!(self.code, "sub i64 {to}, {from}")
    }

    fn show_address(&mut self, at: &Tracked) {
        let distance = self.distance(at);
        self.show("i64", &distance);
    }

    /// A plain store: a volatile one may not return, which would stop the proofs under test.
    fn show(&mut self, ty: &str, value: &str) {
        self.outputs = (self.outputs + 1) % OUTPUT_SLOTS;
        let slot = value!(
            self.code,
            "getelementptr i8, ptr addrspace(1) %out, i64 {}",
            self.outputs * 16
        );
        effect!(
            self.code,
            "store {ty} {value}, ptr addrspace(1) {slot}, align 4"
        );
    }
}
