//! Kernels of floating-point arithmetic on values from LDS and global memory, with what may come
//! between a load and its use: stores, barriers, atomics, branches and loops.
//!
//! They have no races. A lane's own word of the tile is its alone, the shared words change only
//! between two barriers, and the last words are for other waves to change there.

use super::builder::Builder;
use crate::wave::FOR_OTHER_WAVES;

/// In floats.
pub const INPUT: usize = 512;
pub const OWN: usize = 16;
const SHARED: usize = 64;
const ARRAY: usize = 8;

/// The values of `-ffp-contract`, and `-ffast-math`.
#[derive(Clone, Copy, PartialEq)]
pub enum Contraction {
    Off,
    WithinExpressions,
    WherePragmasAllow,
    /// llc then fuses what has no flag too.
    Everywhere,
    FastMath,
}

struct Kernel {
    code: Builder,
    contraction: Contraction,
    floats: Vec<String>,
    tile: String,
    array: String,
    /// Whether only some lanes may be running.
    is_divergent: bool,
}

/// `@p<seed>` takes `INPUT` floats to read, `OWN` floats a lane to update and to fill, and a count below 8.
pub fn program(seed: u64, contraction: Contraction) -> String {
    let mut code = Builder::new(seed);
    // LLVM leaves the longer one in memory, and wavefit takes the part that is used.
    let length = code.pick(&[ARRAY + 1, 40]);
    let (array, tile) = (
        code.alloca(format!("[{length} x float]"), 4),
        format!("@tile{seed}"),
    );
    code.effect("%lane = call i32 @llvm.amdgcn.workitem.id.x()");
    for name in ["data", "out"] {
        effect!(
            code,
            "%{name} = getelementptr inbounds [{OWN} x float], ptr addrspace(1) %all.{name}, i32 %lane"
        );
    }
    code.effect("%row = getelementptr inbounds float, ptr addrspace(1) %in, i32 %lane");
    effect!(
        code,
        "%own = getelementptr inbounds float, ptr addrspace(3) {tile}, i32 %lane"
    );
    let mut kernel = Kernel {
        code,
        contraction,
        floats: Vec::new(),
        tile,
        array,
        is_divergent: false,
    };
    kernel.fill();
    for _ in 0..kernel.code.rng.u32(10..60) {
        kernel.statement(2);
    }
    kernel.write_results();
    let Kernel { mut code, tile, .. } = kernel;
    let restrict = code.pick(&["noalias readonly", "noalias readonly", ""]);
    let waves = code.pick(&["", r#""amdgpu-waves-per-eu"="8,8""#]);
    let header = format!(
        "{tile} = internal addrspace(3) global [256 x float] undef, align 16\n\
         define amdgpu_kernel void @p{seed}(ptr addrspace(1) {restrict} %in, ptr addrspace(1) %all.data, \
         ptr addrspace(1) %all.out, i32 %count) {waves}"
    );
    code.finish(&header)
}

impl Kernel {
    fn at(&mut self, space: u32, base: &str, floats: usize) -> String {
        let at = value!(
            self.code,
            "getelementptr inbounds float, ptr addrspace({space}) {base}, i32 {floats}"
        );
        format!("ptr addrspace({space}) {at}")
    }

    fn anywhere(&mut self, space: u32, base: &str, floats: std::ops::Range<usize>) -> String {
        let offset = self.code.rng.usize(floats);
        self.at(space, base, offset)
    }

    /// Recent ones are likelier, so that chains form.
    fn float(&mut self) -> String {
        let recent = if self.code.chance(50) {
            self.floats.len().saturating_sub(4)
        } else {
            0
        };
        self.floats[self.code.rng.usize(recent..self.floats.len())].clone()
    }

    /// Under a pragma, or in a library, an operation may have none.
    fn flags(&mut self) -> &'static str {
        match self.contraction {
            Contraction::Off | Contraction::WithinExpressions => "",
            _ if self.code.chance(15) => "",
            Contraction::FastMath => "reassoc nsz arcp contract afn",
            _ => "contract",
        }
    }

    fn fill(&mut self) {
        let (is_scaled, flags) = (self.code.chance(30), self.flags());
        // The last is like another member of a struct: no run-time index reaches it.
        for number in 0..=ARRAY {
            let from = self.at(1, "%row", 37 * number);
            let mut value = value!(self.code, "load float, {from}");
            if is_scaled {
                value = value!(self.code, "fmul {flags} float {value}, 0x3FF19999A0000000");
            }
            let element = self.at(5, &self.array.clone(), number);
            effect!(self.code, "store float {value}, {element}");
            if number < 4 {
                let word = self.at(3, "%own", 64 * number);
                effect!(self.code, "store float {value}, {word}");
            }
            self.floats.push(value);
        }
        self.barrier();
    }

    fn barrier(&mut self) {
        self.code.effect(r#"fence syncscope("workgroup") release"#);
        self.code.effect("call void @llvm.amdgcn.s.barrier()");
        self.code.effect(r#"fence syncscope("workgroup") acquire"#);
    }

    fn statement(&mut self, depth: u32) {
        let made = match self.code.rng.u32(..100) {
            ..30 => self.load(),
            30..72 => self.arithmetic(),
            72..77 => return self.store(),
            77..80 if !self.is_divergent => return self.exchange(),
            80..85 => self.indexed(),
            85..91 if depth > 0 => self.branch(depth - 1),
            91..96 if depth > 0 => self.repeat(depth - 1),
            96..98 if depth == 2 => return self.filter(),
            _ => self.arithmetic(),
        };
        self.floats.push(made);
    }

    fn load(&mut self) -> String {
        let from = match self.code.rng.u32(..8) {
            0 => self.at(3, "%own", 0),
            1 | 2 => self.anywhere(3, "%own", SHARED..SHARED + 6),
            3 => self.anywhere(
                3,
                "%own",
                FOR_OTHER_WAVES.start - 4..FOR_OTHER_WAVES.start + 1,
            ),
            4 => self.anywhere(3, &self.tile.clone(), SHARED..FOR_OTHER_WAVES.end),
            5 => self.anywhere(1, "%data", 0..OWN),
            _ => self.anywhere(1, "%row", 0..12),
        };
        let (ty, conversion) = match self.code.rng.u32(..10) {
            0 => ("i8", "uitofp"),
            1 => ("i16", "sitofp"),
            _ => return value!(self.code, "load float, {from}"),
        };
        let narrow = value!(self.code, "load {ty}, {from}, align 4");
        value!(self.code, "{conversion} {ty} {narrow} to float")
    }

    /// A constant, or a value that is the same in every lane.
    fn weight(&mut self) -> String {
        if self.code.chance(70) {
            return self
                .code
                .pick(&[
                    "0x3FD3333340000000",
                    "0x3FE6666660000000",
                    "0xBFB99999A0000000",
                ])
                .into();
        }
        let from = self.anywhere(1, "%in", 0..4);
        value!(self.code, "load float, {from}")
    }

    fn arithmetic(&mut self) -> String {
        let (a, b, flags) = (self.float(), self.float(), self.flags());
        match self.code.rng.u32(..14) {
            12 => value!(
                self.code,
                "call {flags} float @llvm.maxnum.f32(float {a}, float {b})"
            ),
            13 => {
                let function = self.code.pick(&["fabs", "fabs", "round", "exp2", "sqrt"]);
                value!(
                    self.code,
                    "call {flags} float @llvm.{function}.f32(float {a})"
                )
            }
            0..3 => value!(self.code, "fadd {flags} float {a}, {b}"),
            3 => value!(self.code, "fsub {flags} float {a}, {b}"),
            4 => value!(self.code, "fmul {flags} float {a}, {b}"),
            5 => value!(self.code, "fneg {flags} float {a}"),
            6 => {
                let weight = self.weight();
                value!(
                    self.code,
                    "call float @llvm.fmuladd.f32(float {a}, float {weight}, float {b})"
                )
            }
            7..10 => {
                let weight = self.weight();
                value!(self.code, "fmul {flags} float {a}, {weight}")
            }
            _ => {
                let weight = self.weight();
                self.add_product(&b, &a, &weight)
            }
        }
    }

    fn add_product(&mut self, sum: &str, a: &str, b: &str) -> String {
        if self.contraction == Contraction::WithinExpressions {
            return value!(
                self.code,
                "call float @llvm.fmuladd.f32(float {a}, float {b}, float {sum})"
            );
        }
        let flags = self.flags();
        let product = value!(self.code, "fmul {flags} float {a}, {b}");
        value!(self.code, "fadd {flags} float {sum}, {product}")
    }

    fn store(&mut self) {
        let to = match self.code.chance(60) {
            true => self.at(3, "%own", 0),
            false => self.anywhere(1, "%data", 0..OWN),
        };
        let value = self.float();
        match self.code.rng.u32(..5) {
            0 if to.contains("(3)") => drop(value!(
                self.code,
                r#"atomicrmw xor {to}, i32 4097 syncscope("workgroup") monotonic"#
            )),
            _ => effect!(self.code, "store float {value}, {to}"),
        }
    }

    /// Lets other waves write, and perhaps this one too.
    fn exchange(&mut self) {
        self.barrier();
        if self.code.chance(40) {
            let (to, value) = (self.at(3, "%own", SHARED), self.float());
            effect!(self.code, "store float {value}, {to}");
        }
        self.barrier();
    }

    fn small_number(&mut self, below: usize) -> String {
        let source = self.code.pick(&["%lane", "%lane", "%count"]);
        let shift = self.code.rng.u32(..3);
        let shifted = value!(self.code, "lshr i32 {source}, {shift}");
        value!(self.code, "and i32 {shifted}, {}", below - 1)
    }

    fn indexed(&mut self) -> String {
        let index = match self.code.rng.u32(..8) {
            0 => self.code.rng.usize(..ARRAY).to_string(),
            2 => ARRAY.to_string(),
            1 => {
                let value = self.float();
                let condition = value!(self.code, "fcmp olt float {value}, 0.5");
                value!(self.code, "select i1 {condition}, i32 2, i32 5")
            }
            _ => self.small_number(ARRAY),
        };
        let at = value!(
            self.code,
            "getelementptr inbounds float, ptr addrspace(5) {}, i32 {index}",
            self.array
        );
        let (old, new) = (
            value!(self.code, "load float, ptr addrspace(5) {at}"),
            self.float(),
        );
        if self.code.chance(50) {
            effect!(self.code, "store float {new}, ptr addrspace(5) {at}");
        }
        old
    }

    /// Returns a value that it made. The others go out of scope.
    fn body(&mut self, depth: u32, is_divergent: bool) -> String {
        let (scope, was_divergent) = (self.floats.len(), self.is_divergent);
        self.is_divergent |= is_divergent;
        for _ in 0..self.code.rng.u32(1..10) {
            self.statement(depth);
        }
        let result = self.arithmetic();
        self.floats.truncate(scope);
        self.is_divergent = was_divergent;
        result
    }

    fn condition(&mut self) -> String {
        let bit = self.small_number(2);
        value!(self.code, "icmp eq i32 {bit}, 0")
    }

    fn branch(&mut self, depth: u32) -> String {
        let condition = self.condition();
        let (otherwise, merge) = (self.code.branch(&condition), self.code.fresh("merge"));
        let (first, first_block) = (self.body(depth, true), self.code.block.clone());
        effect!(self.code, "br label %{merge}");
        self.code.start(&otherwise);
        let second = if self.code.chance(50) {
            self.body(depth, true)
        } else {
            self.float()
        };
        let second_block = self.code.block.clone();
        self.code.join(&merge);
        value!(
            self.code,
            "phi float [{first}, %{first_block}], [{second}, %{second_block}]"
        )
    }

    fn repeat(&mut self, depth: u32) -> String {
        let is_divergent = self.code.chance(30);
        let last = if is_divergent {
            self.small_number(4)
        } else {
            "%count".into()
        };
        let initial = self.float();
        let (opened, sum) = (self.code.open_loop(8), self.code.carry("float", &initial));
        let at = value!(
            self.code,
            "getelementptr inbounds [9 x float], ptr addrspace(1) %row, i32 {}",
            opened.counter
        );
        let streamed = value!(self.code, "load float, ptr addrspace(1) {at}");
        self.floats.extend([sum.name.clone(), streamed.clone()]);
        let made = self.body(depth, is_divergent);
        let next = if self.code.chance(70) {
            self.add_product(&sum.name, &made, &streamed)
        } else {
            made
        };
        self.floats.truncate(self.floats.len() - 2);
        let again = self.code.until(&opened, &last);
        self.code.close_loop(opened, &again, &[(&sum, &next)]);
        next
    }

    /// Outputs that share their inputs far apart, which is what makes real kernels spill.
    fn filter(&mut self) {
        let (space, base, first) = self.code.pick(&[(3, "%own", SHARED), (1, "%row", 0)]);
        let (taps, distance) = (self.code.rng.usize(20..66), self.code.rng.usize(20..64));
        let mut sums = [self.float(), self.float()];
        for tap in 0..taps {
            let weight = self.weight();
            for (output, sum) in sums.iter_mut().enumerate() {
                let from = self.at(space, base, first + output * distance + tap);
                let value = value!(self.code, "load float, {from}");
                *sum = self.add_product(sum, &value, &weight);
            }
        }
        self.floats.extend(sums);
    }

    /// Some are written on a condition, which draws their arithmetic down after it.
    fn write_results(&mut self) {
        for number in 0..OWN {
            let skipped = self
                .code
                .chance(30)
                .then(|| self.condition())
                .map(|it| self.code.branch(&it));
            let last = self.floats[self.floats.len() - 1 - number % 8].clone();
            let (value, to) = (
                if number < 4 { last } else { self.float() },
                self.at(1, "%out", number),
            );
            effect!(self.code, "store float {value}, {to}");
            skipped.inspect(|label| self.code.join(label));
        }
        self.code.effect("ret void");
    }
}
