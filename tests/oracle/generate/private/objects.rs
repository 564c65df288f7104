//! Making, filling and showing objects.

use super::Writer;
use super::regions::{Contents, Region};
use super::types::{BYTE, WORD, has_odd_bits, has_padding};
use crate::ir::{CONSTANT, GLOBAL, PRIVATE, Type};

impl Writer {
    pub fn allocate(&mut self, ty: Type) -> Region {
        let align = ty.align().max(self.code.pick(&[1, 4, 16]));
        Region {
            pointer: self.code.alloca(&ty, align),
            space: PRIVATE,
            ty,
            align,
            contents: Contents::Partial,
        }
    }

    pub fn new_object(&mut self) {
        let ty = match self.objects.last() {
            Some(last) if self.code.chance(40) => last.ty.clone(),
            _ => self.object_type(),
        };
        let mut object = self.allocate(ty);
        if self.code.chance(25) {
            self.lifetime("start", &object);
        }
        self.fill(&mut object);
        self.objects.push(object);
    }

    pub fn scoped_object(&mut self) {
        let ty = self.object_type();
        let mut object = self.allocate(ty);
        self.lifetime("start", &object);
        self.fill(&mut object);
        self.objects.push(object.clone());
        self.nested();
        self.show_object(&object);
        self.objects.pop();
        self.lifetime("end", &object);
    }

    pub fn lifetime(&mut self, edge: &str, object: &Region) {
        effect!(
            self.code,
            "call void @llvm.lifetime.{edge}.p5({})",
            object.operand()
        );
    }

    fn fill(&mut self, object: &mut Region) {
        if has_odd_bits(&object.ty) {
            return self.fill_by_members(object);
        }
        let size = object.size();
        match self.code.rng.u8(..12) {
            0..3 => self.fill_by_copy(object, &Self::input_buffer()),
            3 if size <= 256 => self.fill_by_copy(object, &Self::constant_table()),
            4 => {
                self.set_bytes(object, &size.to_string());
                object.contents = Contents::Defined;
            }
            5 => self.fill_at_once(object),
            6 => self.fill_in_a_loop(object),
            7 => {
                for _ in 0..self.code.rng.u8(..6) {
                    let place = self.place_in(object.clone());
                    self.store_to(&place);
                }
            }
            _ => self.fill_by_members(object),
        }
    }

    pub fn constant_table() -> Region {
        Region::bytes("@table", CONSTANT, 256)
    }

    pub fn fill_by_copy(&mut self, object: &mut Region, source: &Region) {
        self.transfer("memcpy", object, source, &object.size().to_string());
        object.contents = Contents::Defined;
        if has_odd_bits(&object.ty) {
            self.fill_by_members(object);
        }
    }

    fn fill_at_once(&mut self, object: &mut Region) {
        let size = object.size();
        let element = if size.is_multiple_of(4) { WORD } else { BYTE };
        let ty = Type::Vector(size / element.stride(), element.into());
        let value = self.value_of(&ty);
        effect!(self.code, "store {ty} {value}, {}", object.address());
        object.contents = Contents::Defined;
    }

    fn fill_in_a_loop(&mut self, object: &mut Region) {
        let element = if object.size().is_multiple_of(4) {
            WORD
        } else {
            BYTE
        };
        let count = object.size() / element.stride();
        let opened = self.code.open_loop(count);
        let index = format!("i32 {}", opened.counter);
        let from = self.gep(&element, &Self::input_buffer(), &index);
        let value = value!(
            self.code,
            "load {element}, ptr addrspace(1) {from}, align 1"
        );
        let to = self.gep(&element, object, &index);
        let to = object.moved(to, &element, element.stride());
        effect!(self.code, "store {element} {value}, {}", to.address());
        let again = self.code.until(&opened, &(count - 1).to_string());
        self.code.close_loop(opened, &again, &[]);
        object.contents = Contents::Defined;
    }

    /// Some objects get holes: members that are poison, undef or never written.
    fn fill_by_members(&mut self, object: &mut Region) {
        let ty = object.ty.clone();
        let typed = has_odd_bits(&ty);
        let holes = !typed && self.code.chance(35);
        for (offset, leaf) in ty.leaves() {
            let value = match self.code.rng.u8(..10) {
                0 if holes => continue,
                1 if holes => "undef".into(),
                2 | 3 if holes => self.poison(leaf),
                _ => self.value_of(leaf),
            };
            let member = self.part(object, offset, leaf);
            effect!(self.code, "store {leaf} {value}, {}", member.address());
        }
        object.contents = if typed {
            Contents::Typed
        } else if holes || has_padding(&ty) {
            Contents::Partial
        } else {
            Contents::Defined
        };
    }

    /// Poison that a compiler can see, or that only a run shows.
    pub fn poison(&mut self, ty: &Type) -> String {
        if self.code.chance(20) {
            return "poison".into();
        }
        let [a, b] = [(); 2].map(|()| self.value_of(ty));
        let too_far = value!(self.code, "add i32 %zero, 32");
        let shifted = value!(self.code, "lshr i32 %a, {too_far}");
        let condition = value!(self.code, "trunc i32 {shifted} to i1");
        value!(self.code, "select i1 {condition}, {ty} {a}, {ty} {b}")
    }

    /// A few bytes become poison, by each kind of write. Their neighbours must not.
    pub fn poison_beside_values(&mut self) {
        let element = self.code.pick(&[BYTE, BYTE, Type::Int(16), WORD]);
        let ty = Type::Array(self.code.rng.u64(4..13), element.clone().into());
        let mut object = self.allocate(ty);
        self.fill_by_copy(&mut object, &Self::input_buffer());
        let span = self.code.pick(&[BYTE, Type::Int(16), WORD, WORD]);
        let bytes = span.stride();
        let poison = self.poison(&BYTE);
        let to = self.window(&object, &span);
        match self.code.rng.u8(..4) {
            0 => effect!(self.code, "store i8 {poison}, {}", to.address()),
            1 => effect!(
                self.code,
                "call void @llvm.memset.p5.i32({}, i8 {poison}, i32 {bytes}, i1 false)",
                to.operand()
            ),
            _ => {
                let mut source = self.allocate(Type::Array(4, span.clone().into()));
                self.fill_by_copy(&mut source, &Self::data_buffer());
                let index = self.code.subscript(4);
                let pointer = self.gep(&span, &source, &index);
                let from = source.moved(pointer, &span, bytes);
                let poison = self.poison(&span);
                effect!(self.code, "store {span} {poison}, {}", from.address());
                self.transfer("memcpy", &to, &from, &bytes.to_string());
            }
        }
        for offset in (0..object.size()).step_by(element.stride() as usize) {
            let member = self.part(&object, offset, &element);
            let value = value!(self.code, "load {element}, {}", member.address());
            self.show(&element, &value);
        }
    }

    /// Shows all of an object or some of it, so that earlier stores matter.
    pub fn show_object(&mut self, object: &Region) {
        let leaves = object.ty.leaves();
        match self.code.rng.u8(..4) {
            0 if object.contents == Contents::Defined => {
                let out = Region::bytes("%out", GLOBAL, object.size());
                self.transfer("memcpy", &out, object, &object.size().to_string());
            }
            0..3 if leaves.len() <= 24 => {
                for (offset, leaf) in leaves {
                    let member = self.part(object, offset, leaf);
                    self.load_from(&member);
                }
            }
            _ => {
                for _ in 0..3 {
                    let place = self.place_in(object.clone());
                    self.load_from(&place);
                }
            }
        }
    }
}
