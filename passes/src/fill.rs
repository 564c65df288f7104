//! `wavefit-fill`: a long `memset` stores wide pieces.
//!
//! ```text
//! memset(%p, %byte, %n)    =>    narrow stores, up to a multiple of 16 if the memory needs that
//!                                16 bytes a turn
//!                                narrow stores for the rest
//! ```
//!
//! llc makes a loop that stores one byte a turn of any `memset` whose length is unknown, or over 1,024.
//!
//! It is legal because the three loops cover the same bytes, each once. A narrow store is as wide as
//! both the address and the length are known to allow. A wide one claims no more alignment than it has.
//! In LDS a misaligned wide store is slow or wrong, so there, and behind a flat pointer, the first loop
//! aligns them. Its count is frozen, since a `memset` of no bytes may be given any pointer.
//!
//! It skips what is volatile, what is known to be short, and buffer pointers. In a private array it
//! looks at no address, which would keep llc from moving the array to LDS, and so stores only as much at
//! once as is known to be aligned. llc's own loops for `memcpy`, and since LLVM 20 for `memmove`, are wide already.

use std::ffi::CStr;

use crate::budget::Budget;
use crate::llvm::{Builder, Function, Op, Remark, Severity, Value};
use crate::order::Order;
use crate::planted;
use crate::pressure::Pressure;
use crate::target::{FLAT, GLOBAL, LDS, PRIVATE};

const PASS: &CStr = c"wavefit-fill";

/// The widest store.
const WIDE: u32 = 16;
/// llc writes a constant length up to this out in wide stores.
const LLC_UNROLLS_UP_TO: u64 = 1024;
/// A private array up to this size may yet become a vector in llc, if its stores stay bytes.
const LLC_VECTORISES_UP_TO: u64 = 128;
/// For the wide value, the address and the counter.
const REGISTERS: i64 = 8;

struct Plan {
    fill: Value,
    /// The bytes of each store in the middle loop, and in the other two.
    wide: u32,
    narrow: u32,
    needs_aligning: bool,
}

/// Why a `memset` stays a loop of bytes.
enum Declined {
    Unusual,
    SmallOrUnaligned,
    NoRegisters,
}

impl Declined {
    /// The name and the end of its remark.
    fn describe(&self) -> (&'static str, &'static str) {
        match self {
            Self::Unusual => ("Unusual", "it is volatile, or fills a buffer"),
            Self::SmallOrUnaligned => (
                "SmallOrUnaligned",
                "its private array is small, or its start is not known to be aligned",
            ),
            Self::NoRegisters => (
                "NoRegisters",
                "wider stores would need registers that the launch bounds do not allow",
            ),
        }
    }
}

pub fn run(function: &Function) -> bool {
    let fills = Vec::from_iter(
        function
            .instructions()
            .filter(|&each| is_long_fill(function, each)),
    );
    if fills.is_empty() {
        return false;
    }
    let order = Order::new(function.instructions().collect());
    let live = Pressure::of_values(function, &order).live;
    let mut plans = Vec::new();
    for fill in fills {
        let position = order.position(fill).expect("it is reachable");
        let outcome = plan(function, fill, live[position]);
        if function.wants_remarks(PASS) {
            remark(&outcome).emit(function, fill);
        }
        plans.extend(outcome);
    }
    plans.iter().for_each(|plan| apply(function, plan));
    function.erase(&Vec::from_iter(plans.iter().map(|plan| plan.fill)));
    !plans.is_empty()
}

fn is_long_fill(function: &Function, instruction: Value) -> bool {
    let Op::Fill(length) = instruction.op() else {
        return false;
    };
    match length.as_unsigned() {
        _ if length.ty().integer_bits() < Some(8) => false,
        Some(bytes) => bytes > LLC_UNROLLS_UP_TO,
        None => (function.facts(length, instruction))
            .is_some_and(|facts| facts.min < 0 || facts.max >= (2 * WIDE).into()),
    }
}

fn plan(function: &Function, fill: Value, live: i64) -> Result<Plan, Declined> {
    let (pointer, align) = (fill.operand(0), fill.argument_alignment(0).min(WIDE));
    let space = pointer.ty().address_space().filter(|_| !fill.is_volatile());
    let (wide, needs_aligning) = match space {
        Some(GLOBAL) => (WIDE, false),
        Some(LDS | FLAT) => (WIDE, align < WIDE && !planted::bug("fill-misaligned")),
        Some(PRIVATE) if align >= 4 && !is_in_small_array(function, pointer) => (align, false),
        Some(PRIVATE) => return Err(Declined::SmallOrUnaligned),
        _ => return Err(Declined::Unusual),
    };
    if live + REGISTERS > Budget::of(function).limit {
        return Err(Declined::NoRegisters);
    }
    let zeros = function
        .facts(fill.operand(2), fill)
        .map_or(0, |facts| facts.zeros);
    let narrow = align.min(1 << zeros.trailing_ones().min(WIDE.ilog2()));
    Ok(Plan {
        fill,
        wide,
        narrow,
        needs_aligning,
    })
}

fn is_in_small_array(function: &Function, pointer: Value) -> bool {
    let mut bases =
        std::iter::successors(Some(pointer), |step| step.is_gep().then(|| step.operand(0)));
    bases.any(|base| {
        base.is_alloca() && function.dereferenceable_bytes(base) <= LLC_VECTORISES_UP_TO
    })
}

fn remark(outcome: &Result<Plan, Declined>) -> Remark {
    match outcome {
        Ok(plan) => (Remark::new(Severity::Passed, PASS, "WideStores").text("a memset stores "))
            .field("Bytes", plan.wide)
            .text(" bytes a turn"),
        Err(declined) => {
            let (name, text) = declined.describe();
            (Remark::new(Severity::Missed, PASS, name).text("a memset stores one byte a turn: "))
                .field("Reason", text)
        }
    }
}

fn apply(function: &Function, plan: &Plan) {
    let &Plan {
        fill, wide, narrow, ..
    } = plan;
    let (mut pointer, mut align) = (fill.operand(0), fill.argument_alignment(0).min(wide));
    let build = || Builder::before(function, fill);
    let offsets = function.integer(function.index_bits(pointer.ty()));
    let mut length = build().freeze(fill.operand(2));
    let size = length.ty();
    let byte = build().resize(build().freeze(fill.operand(1)), function.i32());
    let word = build().multiply(byte, build().i32(0x0101_0101));
    // Returns the address after the last byte.
    let store_all = |start: Value, bytes: Value, width: u32, align: u32| {
        let data = match width {
            ..=4 => build().resize(word, function.integer(8 * width)),
            _ => build().gather(&vec![word; width as usize / 4]),
        };
        let shift = size.constant(width.ilog2().into());
        let (body, turn) = build().repeat(build().shift_right(bytes, shift));
        let done = body.resize(body.shift_left(turn, shift), offsets);
        body.store(data, body.offset(start, done, false), align.min(width));
        build().offset(start, build().resize(bytes, offsets), false)
    };
    let below_wide = size.constant(i64::from(wide) - 1);
    if plan.needs_aligning {
        let address = build().reinterpret(
            pointer,
            function.integer(function.bits(pointer.ty()) as u32),
        );
        let missing = build().subtract(size.zero(), build().resize(build().freeze(address), size));
        let head = build().unsigned_min(build().and(missing, below_wide), length);
        pointer = store_all(pointer, head, narrow, align);
        (length, align) = (build().subtract(length, head), wide);
    }
    pointer = store_all(
        pointer,
        build().and(length, build().not(below_wide)),
        wide,
        align,
    );
    if narrow < wide {
        store_all(pointer, build().and(length, below_wide), narrow, narrow);
    }
}
