//! Kernels that shuffle values between lanes, in the ways that people work out the lane, while some lanes are off.

use super::builder::Builder;

/// In words.
pub const OWN: usize = 8;

struct Kernel {
    code: Builder,
    words: Vec<String>,
    wave_size: u32,
}

/// `@p<seed>` takes `OWN` words a thread to update.
pub fn program(seed: u64, wave_size: u32) -> String {
    let mut code = Builder::new(seed);
    code.effect("%thread = call i32 @llvm.amdgcn.workitem.id.x()");
    code.effect("%low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)");
    code.effect("%lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low)");
    let place = |code: &mut Builder, number| {
        value!(
            code,
            "getelementptr inbounds [{OWN} x i32], ptr addrspace(1) %data, i32 %thread, i32 {number}"
        )
    };
    let places = Vec::from_iter((0..OWN).map(|number| place(&mut code, number)));
    let words = places
        .iter()
        .map(|at| value!(code, "load i32, ptr addrspace(1) {at}"))
        .collect();
    let mut kernel = Kernel {
        code,
        words,
        wave_size,
    };
    for _ in 0..kernel.code.rng.u32(OWN as u32..16) {
        kernel.statement(2);
    }
    let Kernel {
        mut code, words, ..
    } = kernel;
    for (word, at) in words.iter().rev().zip(&places) {
        effect!(code, "store i32 {word}, ptr addrspace(1) {at}");
    }
    code.effect("ret void");
    let features = format!(r#""target-features"="+wavefrontsize{wave_size}""#);
    code.finish(&format!(
        "define amdgpu_kernel void @p{seed}(ptr addrspace(1) %data) {features}"
    ))
}

impl Kernel {
    fn word(&mut self) -> String {
        self.code.pick(&self.words)
    }

    fn statement(&mut self, depth: u32) {
        let made = match self.code.rng.u32(..10) {
            0..3 if depth > 0 => self.branch(depth - 1),
            3 if depth > 0 => self.repeat(),
            _ => {
                let word = self.word();
                self.shuffle(&word)
            }
        };
        self.words.push(made);
    }

    /// Some lanes, by their data or by their number.
    fn condition(&mut self) -> String {
        let source = if self.code.chance(60) {
            self.word()
        } else {
            "%lane".into()
        };
        let bits = value!(self.code, "and i32 {source}, {}", self.code.rng.u32(1..64));
        value!(
            self.code,
            "icmp {} i32 {bits}, 0",
            self.code.pick(&["ne", "ne", "eq"])
        )
    }

    fn branch(&mut self, depth: u32) -> String {
        let (condition, otherwise, scope) = (self.condition(), self.word(), self.words.len());
        let before = self.code.block.clone();
        let merge = self.code.branch(&condition);
        for _ in 0..self.code.rng.u32(1..4) {
            self.statement(depth);
        }
        let (made, block) = (
            self.words[self.words.len() - 1].clone(),
            self.code.block.clone(),
        );
        self.words.truncate(scope);
        self.code.join(&merge);
        value!(
            self.code,
            "phi i32 [{made}, %{block}], [{otherwise}, %{before}]"
        )
    }

    /// Lanes leave it at different times.
    fn repeat(&mut self) -> String {
        let (initial, turns) = (self.word(), self.word());
        let last = value!(self.code, "and i32 {turns}, 3");
        let (opened, carried) = (self.code.open_loop(4), self.code.carry("i32", &initial));
        let next = self.shuffle(&carried.name);
        let again = self.code.until(&opened, &last);
        self.code.close_loop(opened, &again, &[(&carried, &next)]);
        next
    }

    fn shuffle(&mut self, own: &str) -> String {
        let source = self.source_lane();
        let address = value!(self.code, "shl i32 {source}, 2");
        let moved = value!(
            self.code,
            "call i32 @llvm.amdgcn.ds.bpermute(i32 {address}, i32 {own})"
        );
        let other = if self.code.chance(60) {
            own.into()
        } else {
            self.word()
        };
        let [left, right] = if self.code.chance(50) {
            [other, moved.clone()]
        } else {
            [moved.clone(), other]
        };
        let code = &mut self.code;
        match code.pick(&[
            "add", "add", "sub", "sub", "xor", "mul", "shl", "lshr", "smax", "fadd", "fsub", "",
        ]) {
            "" => moved,
            "smax" => value!(code, "call i32 @llvm.smax.i32(i32 {left}, i32 {right})"),
            shift @ ("shl" | "lshr") => {
                let bits = value!(code, "and i32 {right}, 31");
                value!(code, "{shift} i32 {left}, {bits}")
            }
            float @ ("fadd" | "fsub") => {
                let [left, right] =
                    [left, right].map(|word| value!(code, "bitcast i32 {word} to float"));
                let result = value!(code, "{float} float {left}, {right}");
                // Which NaN comes out is llc's choice.
                let number = value!(
                    code,
                    "call float @llvm.maxnum.f32(float {result}, float -1.0e10)"
                );
                value!(code, "bitcast float {number} to i32")
            }
            "mul" => {
                let product = value!(code, "mul i32 {left}, {right}");
                value!(code, "add i32 {product}, %thread")
            }
            integer => value!(code, "{integer} i32 {left}, {right}"),
        }
    }

    fn source_lane(&mut self) -> String {
        let width = self.wave_size
            >> self
                .code
                .weighted(&[(3, 0), (3, 1), (3, 2), (1, 3), (1, 4)]);
        let data = self.word();
        let code = &mut self.code;
        let by = if code.chance(70) {
            1 << code.rng.u32(..6)
        } else {
            code.rng.u32(1..32)
        };
        let start = value!(code, "and i32 %lane, {}", -(width as i32));
        let within = value!(code, "and i32 %lane, {}", width - 1);
        let (other, stays) = match code.rng.u32(..12) {
            // The first three are HIP's __shfl_xor, __shfl_down and __shfl_up.
            0..4 => {
                let (other, end) = (
                    value!(code, "xor i32 %lane, {by}"),
                    value!(code, "add i32 {start}, {width}"),
                );
                (other.clone(), value!(code, "icmp sge i32 {other}, {end}"))
            }
            4 | 5 => (value!(code, "add i32 %lane, {by}"), {
                let further = value!(code, "add i32 {within}, {by}");
                value!(code, "icmp sge i32 {further}, {width}")
            }),
            6 | 7 => {
                let other = value!(code, "sub i32 %lane, {by}");
                (other.clone(), value!(code, "icmp slt i32 {other}, {start}"))
            }
            8 => return value!(code, "add i32 {start}, {}", by % width),
            9 => {
                let turned = value!(
                    code,
                    "add i32 %lane, {}",
                    code.pick(&[by as i32, -(by as i32)])
                );
                let wrapped = value!(code, "and i32 {turned}, {}", width - 1);
                return value!(code, "or i32 {start}, {wrapped}");
            }
            10 => {
                let kept = value!(code, "and i32 %lane, {}", code.rng.u32(..32) | 32);
                return value!(code, "xor i32 {kept}, {}", code.rng.u32(..32));
            }
            _ => {
                return value!(
                    code,
                    "xor i32 %lane, {}",
                    code.pick(&[data, by.to_string()])
                );
            }
        };
        value!(code, "select i1 {stays}, i32 %lane, i32 {other}")
    }
}
