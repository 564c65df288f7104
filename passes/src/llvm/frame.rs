//! Makes a message of the stack frame that `shim/frames.cpp` describes. The structs mirror its own.

use amdgpu::message::{Bounds, Call, Frame, Message, Slot, SlotKind, Traffic};
use inkwell::llvm_sys::prelude::LLVMValueRef;
use inkwell::values::FunctionValue;

use super::function::{attribute, symbol};
use super::messages;
use super::shim::{Place, Slice, Text};

/// In the order of the shim's `SlotKind`.
const KINDS: [SlotKind; 7] = {
    use SlotKind::*;
    [
        Alloca,
        Dynamic,
        Spill,
        WholeWaveSpill,
        Argument,
        Emergency,
        Temporary,
    ]
};

#[repr(C)]
struct SlotFacts<'a> {
    kind: u32,
    alloca: Text<'a>,
    variable: Text<'a>,
    offset: i64,
    bytes: i64,
    loads: u32,
    stores: u32,
    in_loops: u32,
    loop_depth: u32,
    hottest: Place<'a>,
}

#[repr(C)]
struct CallFacts<'a> {
    callee: Text<'a>,
    in_loop: bool,
    place: Place<'a>,
}

#[repr(C)]
struct LdsFacts<'a> {
    alloca: Text<'a>,
    bytes: u64,
}

#[repr(C)]
struct FrameFacts<'a> {
    function: LLVMValueRef,
    place: Place<'a>,
    bytes: u64,
    vgpr_limit: u32,
    slots: Slice<'a, SlotFacts<'a>>,
    calls: Slice<'a, CallFacts<'a>>,
    allocas: Slice<'a, Text<'a>>,
    moved_to_lds: Slice<'a, LdsFacts<'a>>,
}

#[unsafe(no_mangle)]
extern "C" fn wavefit_send_frame(frame: &FrameFacts) {
    // SAFETY: only the shim makes a `FrameFacts`, of the function that is being compiled.
    let function = unsafe { FunctionValue::new(frame.function).unwrap_unchecked() };
    let narrow = |bytes: u64| bytes.try_into().unwrap_or(u32::MAX);
    let slots = frame.slots.items().iter().map(|slot| Slot {
        kind: KINDS[slot.kind as usize],
        alloca: slot.alloca.non_empty(),
        variable: slot.variable.non_empty(),
        offset: slot.offset,
        bytes: slot.bytes,
        traffic: Traffic {
            loads: slot.loads,
            stores: slot.stores,
            in_loops: slot.in_loops,
            location: slot.hottest.whole(),
        },
        loop_depth: slot.loop_depth,
    });
    let calls = frame.calls.items().iter().map(|call| Call {
        callee: call.callee.non_empty(),
        in_loop: call.in_loop,
        location: call.place.whole(),
    });
    messages::send(Message::Frame(Frame {
        function: symbol(function),
        location: frame.place.whole(),
        bytes: narrow(frame.bytes),
        bounds: Bounds::from_attributes(|key| attribute(function, key)),
        vgpr_limit: frame.vgpr_limit,
        slots: slots.collect(),
        calls: calls.collect(),
        allocas: frame.allocas.items().iter().map(Text::read).collect(),
        moved_to_lds: (frame.moved_to_lds.items().iter())
            .map(|moved| (moved.alloca.read(), narrow(moved.bytes)))
            .collect(),
    }));
}
