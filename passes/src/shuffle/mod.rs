//! `wavefit-shuffle`: a shuffle whose lanes are known stops going through the LDS unit.
//!
//! ```text
//! %at = (lane ^ 1) * 4
//! %y = ds.bpermute(%at, %x)     =>     %y = update.dpp(%x, quad_perm:[1,0,3,2], bound_ctrl)
//! ```
//!
//! The address must be made of constants and the lane's number alone. `pattern` works it out for every
//! lane, and `form` looks for an instruction in which every lane reads that same lane.
//!
//! It is legal because the new instruction stands where the old one did, so the same lanes are on, and
//! because both give zero for a source lane that is off. Each lane reads its source directly: two
//! moves in a row would lose a value that passes through a lane that is off. A lane that names itself
//! is on, and keeps its value. `readlane`, `permlane64` and the swaps of gfx950 do not give that zero,
//! and are not used.
//!
//! llc folds a DPP move into the instruction that uses it, and gets some of those wrong: the hardware
//! moves the other operand of a reversed integer subtraction or shift, a 64-bit multiplication has no
//! such form, and llc may swap the operands afterwards. So only `x op shuffle(x)` may be folded, for an `op` whose operands commute.
//!
//! It skips a function whose GPU or wave size is not stated, and a call with a convergence token.

mod form;
mod pattern;

use std::ffi::CStr;

use amdgpu::Gpu;
use foldhash::HashMap;

use crate::llvm::{Builder, Function, Mobility, Op, Remark, Severity, Value};
use crate::{planted, target};
use form::{Form, Move};
use pattern::Lanes;

const PASS: &CStr = c"wavefit-shuffle";

/// Why a shuffle stays as it is.
enum Declined {
    UnknownWave,
    UnknownLanes,
    NoInstruction,
}

impl Declined {
    /// The name and the end of its remark.
    fn describe(&self) -> (&'static str, &'static str) {
        match self {
            Self::UnknownWave => (
                "UnknownWave",
                "the function does not state its GPU and wave size",
            ),
            Self::UnknownLanes => (
                "UnknownLanes",
                "its lanes are not known when it is compiled",
            ),
            Self::NoInstruction => (
                "NoInstruction",
                "nothing else on this GPU moves those lanes",
            ),
        }
    }
}

pub fn run(function: &Function) -> bool {
    let is_shuffle =
        |call: &Value| call.calls_exactly("llvm.amdgcn.ds.bpermute") && call.is_plain_call();
    let shuffles = Vec::from_iter(function.instructions().filter(is_shuffle));
    let mut planner = target::stated_gpu(function).map(Planner::new);
    let mut planned = Vec::new();
    for shuffle in shuffles {
        let planner = planner.as_mut().ok_or(Declined::UnknownWave);
        let form = planner.and_then(|planner| planner.form_for(function, shuffle.operand(0)));
        if function.wants_remarks(PASS) {
            remark(&form).emit(function, shuffle);
        }
        planned.extend(
            form.ok()
                .map(|form| (shuffle, form, may_be_folded(function, shuffle))),
        );
    }
    for (shuffle, form, may_be_folded) in &planned {
        let build = Builder::before(function, *shuffle);
        let mut moved = build_form(&build, form, shuffle.operand(1));
        if matches!(form, Form::Dpp(..)) && !may_be_folded && !planted::bug("dpp-folded") {
            moved = build.opaque(moved, Mobility::Free);
        }
        shuffle.replace_with(moved);
    }
    if !planned.is_empty() {
        function.erase_with_operands(&Vec::from_iter(
            planned.iter().map(|&(shuffle, ..)| shuffle),
        ));
    }
    !planned.is_empty()
}

struct Planner {
    gpu: Gpu,
    lanes: Lanes,
    /// By address.
    forms: HashMap<Value, Option<Form>>,
}

impl Planner {
    fn new(gpu: Gpu) -> Planner {
        Planner {
            gpu,
            lanes: Lanes::new(gpu.wave_size),
            forms: HashMap::default(),
        }
    }

    fn form_for(&mut self, function: &Function, address: Value) -> Result<Form, Declined> {
        let sources = self
            .lanes
            .named_by(function, address)
            .ok_or(Declined::UnknownLanes)?;
        let form = self
            .forms
            .entry(address)
            .or_insert_with(|| Form::of(&sources, self.gpu));
        form.clone().ok_or(Declined::NoInstruction)
    }
}

fn remark(form: &Result<Form, Declined>) -> Remark {
    match form {
        Ok(form) => {
            let (name, text) = form.describe();
            Remark::new(Severity::Passed, PASS, name).text(format!("a shuffle became {text}"))
        }
        Err(declined) => {
            let (name, text) = declined.describe();
            (Remark::new(Severity::Missed, PASS, name).text("a shuffle stays a ds_bpermute: "))
                .field("Reason", text)
        }
    }
}

/// Whether each use is `x op shuffle(x)`.
fn may_be_folded(function: &Function, shuffle: Value) -> bool {
    let uncast = |value: Value| match value.op() {
        Op::BitCast(source) => source,
        _ => value,
    };
    let source = shuffle.operand(1);
    let is_reduction = |user: Value| {
        let is_same = |operand| uncast(operand) == uncast(source);
        user.commutes() && function.bits(user.ty().scalar()) == 32 && user.operands().any(is_same)
    };
    let is_harmless = |user: Value| match user.op() {
        Op::BitCast(_) => user.users().all(is_reduction),
        _ => is_reduction(user),
    };
    shuffle.users().all(is_harmless) && function.is_divergent(source)
}

fn build_form(build: &Builder, form: &Form, source: Value) -> Value {
    let (word, flag) = (source.ty(), build.function.integer(1));
    let dpp = |old: Value, each: &Move| {
        let [control, rows, banks] =
            [each.control, each.rows, each.banks].map(|bits| build.i32(bits.into()));
        let reads_zero = flag.constant((!planted::bug("dpp-keeps-own")).into());
        build.call(
            "llvm.amdgcn.update.dpp",
            &[word],
            &[old, source, control, rows, banks, reads_zero],
        )
    };
    let unwritten = if planted::bug("dpp-keeps-own") {
        source
    } else {
        word.poison()
    };
    match form {
        Form::Dpp(only) => dpp(unwritten, only),
        Form::DppOrOwn(only) => dpp(source, only),
        Form::TwoDpps([first, second]) => dpp(dpp(unwritten, first), second),
        Form::DppAndChoice {
            moved,
            lanes,
            wave_size,
        } => {
            let mask = build.function.integer(*wave_size).constant(*lanes as i64);
            let is_moved = build.call("llvm.amdgcn.inverse.ballot", &[mask.ty()], &[mask]);
            build.select(is_moved, dpp(unwritten, moved), source)
        }
        Form::Permlane {
            crosses_rows,
            selectors,
        } => {
            let name = if *crosses_rows {
                "llvm.amdgcn.permlanex16"
            } else {
                "llvm.amdgcn.permlane16"
            };
            let [low, high] = [0, 32].map(|shift| build.i32((selectors >> shift) as i64));
            // It does not read lanes that are off, and gives zero for them.
            build.call(
                name,
                &[word],
                &[
                    word.poison(),
                    source,
                    low,
                    high,
                    flag.zero(),
                    flag.constant(1),
                ],
            )
        }
        Form::Swizzle(offset) => build.call(
            "llvm.amdgcn.ds.swizzle",
            &[],
            &[source, build.i32((*offset).into())],
        ),
    }
}
