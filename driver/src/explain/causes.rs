//! Splits a kernel's scratch among its causes: its own frame, then each frame on its deepest call path.

use std::cmp::Reverse;
use std::collections::HashMap;

use amdgpu::message::{Call, Frame, Object, Obstacle, Slot, SlotKind};
use anyhow::Result;

use super::stock::Stock;
use crate::model::explanation::{Cause, CauseKind, Traffic};
use crate::model::{Figures, Kernel, readable_name};

/// A slot, and the bytes of it that no slot before it covers.
type Share<'a> = (&'a Slot, u32);

/// Empty for a kernel without scratch, spills or an array in LDS.
pub fn of_kernel(stock: &Stock, kernel: &Kernel) -> Result<Vec<Cause>> {
    let frame = stock.frame(&kernel.name)?;
    let figures = &kernel.figures;
    let mut causes = of_frame(stock, frame, Some(figures));
    let mut left = (figures.scratch_bytes.unwrap_or(0)).saturating_sub(frame.bytes);
    for (call, callee) in deepest_path(stock, frame) {
        // LLVM may have cut a cycle of calls elsewhere.
        let Some(rest) = left.checked_sub(callee.bytes) else {
            break;
        };
        left = rest;
        causes.extend(of_callee(stock, call, callee));
    }
    if figures.dynamic_stack == Some(true) {
        causes.push(dynamic_stack(stock, frame, left));
    } else if left > 0 {
        let message = "bytes that no known frame accounts for";
        causes.push(Cause::new(CauseKind::Unknown, left, message));
    }
    sort(&mut causes);
    Ok(causes)
}

/// Largest first, but what no one can act on comes last.
fn sort(causes: &mut [Cause]) {
    causes.sort_by_key(|cause| {
        let is_filler = matches!(cause.kind, CauseKind::Reserved | CauseKind::Padding);
        (is_filler, Reverse(cause.bytes))
    });
}

/// `kernel` has the figures of a kernel's frame; a callee has none.
fn of_frame(stock: &Stock, frame: &Frame, kernel: Option<&Figures>) -> Vec<Cause> {
    let shares = shares(frame);
    let mut causes: Vec<Cause> = (stock.in_memory(frame))
        .filter_map(|object| of_object(frame, object, &shares))
        .collect();

    let is_listed = |slot: &Slot| {
        stock
            .objects(frame)
            .iter()
            .any(|o| slot.alloca.as_ref() == Some(&o.label))
    };
    let kind_of = |slot: &Slot| match slot.kind {
        SlotKind::Dynamic => None,
        SlotKind::Alloca => (!is_listed(slot)).then_some(CauseKind::Array),
        SlotKind::Spill => Some(CauseKind::VgprSpills),
        SlotKind::WholeWaveSpill => Some(CauseKind::SgprSpills),
        SlotKind::Argument => Some(CauseKind::StackArguments),
        SlotKind::Emergency => Some(CauseKind::Reserved),
        SlotKind::Temporary => Some(CauseKind::Temporary),
    };
    for kind in [
        CauseKind::Array,
        CauseKind::VgprSpills,
        CauseKind::SgprSpills,
        CauseKind::StackArguments,
        CauseKind::Temporary,
        CauseKind::Reserved,
    ] {
        let of_kind = shares
            .iter()
            .filter(|(slot, _)| kind_of(slot) == Some(kind));
        let count = kernel.and_then(|figures| match kind {
            CauseKind::VgprSpills => figures.vgpr_spills,
            CauseKind::SgprSpills => figures.sgpr_spills,
            _ => None,
        });
        let cause = with_slots(Cause::new(kind, 0, ""), of_kind);
        if cause.bytes > 0 || count > Some(0) {
            let message = describe(kind, count, cause.bytes > 0);
            causes.push(Cause { message, ..cause });
        }
    }
    let padding = (frame.bytes).saturating_sub(causes.iter().map(|cause| cause.bytes).sum());
    if padding > 0 {
        let message = "padding, for alignment";
        causes.push(Cause::new(CauseKind::Padding, padding, message));
    }
    causes
}

/// `spills` is the metadata's count, which only a kernel has.
fn describe(kind: CauseKind, spills: Option<u32>, in_scratch: bool) -> String {
    match (kind, spills, in_scratch) {
        (CauseKind::VgprSpills, Some(count), true) => {
            format!("the kernel runs out of vector registers (VGPR spills: {count})")
        }
        (CauseKind::VgprSpills, Some(count), false) => {
            format!("VGPRs spill to spare registers, not to memory (VGPR spills: {count})")
        }
        (CauseKind::VgprSpills, None, _) => "VGPRs that it spills, or saves for its caller".into(),
        (CauseKind::SgprSpills, Some(count), false) => {
            format!(
                "scalar registers spill to lanes of VGPRs, not to memory (SGPR spills: {count})"
            )
        }
        (CauseKind::SgprSpills, Some(count), true) => {
            format!("scalar registers spill to VGPRs, which spill in turn (SGPR spills: {count})")
        }
        (CauseKind::SgprSpills, None, _) => {
            "VGPRs that it saves to make room for scalar registers, such as its return address"
                .into()
        }
        (CauseKind::StackArguments, ..) => "arguments that go on the stack".into(),
        (CauseKind::Temporary, ..) => {
            "a copy that LLVM makes in memory, as for a run-time index into a long vector".into()
        }
        (CauseKind::Reserved, ..) => {
            "a slot that LLVM reserves once a function uses scratch".into()
        }
        _ => "variables of a function that is not optimised, or that llc added".into(),
    }
}

fn shares(frame: &Frame) -> Vec<Share<'_>> {
    let mut slots: Vec<&Slot> = frame.slots.iter().collect();
    slots.sort_by_key(|slot| slot.offset);
    let mut covered = 0;
    let share = |slot: &Slot| {
        let end = (slot.offset + slot.bytes).min(frame.bytes.into());
        let bytes = end - slot.offset.max(covered);
        covered = covered.max(end);
        u32::try_from(bytes).unwrap_or(0)
    };
    let bytes: Vec<u32> = slots.iter().copied().map(share).collect();
    slots.into_iter().zip(bytes).collect()
}

/// Gives a cause the bytes and the traffic of some slots.
fn with_slots<'a>(mut cause: Cause, shares: impl Iterator<Item = &'a Share<'a>>) -> Cause {
    let mut traffic = Traffic::default();
    let mut deepest = None;
    for (slot, bytes) in shares {
        cause.bytes += bytes;
        traffic.loads += slot.traffic.loads;
        traffic.stores += slot.traffic.stores;
        traffic.in_loops += slot.traffic.in_loops;
        if slot.traffic.location.is_some() && Some(slot.loop_depth) > deepest {
            deepest = Some(slot.loop_depth);
            traffic.location.clone_from(&slot.traffic.location);
        }
    }
    if traffic.loads + traffic.stores > 0 {
        cause.in_loop = Some(traffic.in_loops > 0);
        cause.traffic = Some(traffic);
    }
    cause
}

fn of_object(frame: &Frame, object: &Object, shares: &[Share]) -> Option<Cause> {
    let (kind, noun) = if object.is_array {
        (CauseKind::Array, "array or struct")
    } else {
        (CauseKind::Variable, "variable")
    };
    let subject = match &object.variable.name {
        Some(name) => format!("`{name}`"),
        None => format!("an unnamed {noun}"),
    };
    let cause = Cause {
        kind,
        name: object.variable.name.clone(),
        location: object.variable.location.clone(),
        size: object.bytes,
        kept_by: Some(object.kept_by.clone()),
        ..Cause::default()
    };
    let own = shares
        .iter()
        .filter(|(slot, _)| slot.alloca.as_ref() == Some(&object.label));
    let mut cause = with_slots(cause, own);
    let (size, why) = (object.bytes?, &object.why);
    cause.message = if let Some(&lds_bytes) = frame.moved_to_lds.get(&object.label) {
        (cause.kind, cause.lds_bytes) = (CauseKind::LdsArray, Some(lds_bytes));
        format!(
            "LLVM moved {subject} to LDS, where {size} B for each thread take {lds_bytes} B: {why}"
        )
    } else if cause.bytes > 0 {
        format!("{subject} stays in memory: {why}")
    } else if frame.bytes > 0 && size > 0 && object.kept_by.reason != Obstacle::DynamicAllocation {
        format!("{subject} ({size} B) stays in memory, in another variable's slot: {why}")
    } else {
        return None;
    };
    Some(cause)
}

/// The callee's frame, and apart from it the arguments that lie at its start.
fn of_callee(stock: &Stock, call: &Call, callee: &Frame) -> Vec<Cause> {
    let name = readable_name(&callee.function);
    let (mut causes, mut parts): (Vec<_>, Vec<_>) = of_frame(stock, callee, None)
        .into_iter()
        .partition(|cause| cause.kind == CauseKind::StackArguments);
    for arguments in &mut causes {
        arguments.message = format!("arguments of `{name}` that go on the stack");
    }
    let bytes = parts.iter().map(|part| part.bytes).sum();
    if bytes > 0 {
        sort(&mut parts);
        let message = format!("the stack frame of `{name}`, which is not inlined");
        causes.push(Cause {
            parts,
            ..Cause::new(CauseKind::Callee, bytes, message)
        });
    }
    for cause in &mut causes {
        cause.name = Some(callee.function.clone());
        cause.location.clone_from(&call.location);
        cause.in_loop = Some(call.in_loop);
    }
    causes
}

type Path<'a> = Vec<(&'a Call, &'a Frame)>;

/// The chain of calls whose frames add up to the most.
fn deepest_path<'a>(stock: &'a Stock, kernel: &'a Frame) -> Path<'a> {
    /// `None` in `known` marks a function that is being visited, so a call to it closes a cycle.
    fn below<'a>(
        stock: &'a Stock,
        frame: &'a Frame,
        known: &mut HashMap<&'a str, Option<Path<'a>>>,
    ) -> Option<Path<'a>> {
        if let Some(path) = known.get(frame.function.as_str()) {
            return path.clone();
        }
        known.insert(&frame.function, None);
        let paths = frame.calls.iter().filter_map(|call| {
            let callee = stock.callee(call)?;
            Some([vec![(call, callee)], below(stock, callee, known)?].concat())
        });
        let deepest = paths.min_by_key(|path| {
            let bytes: u64 = path.iter().map(|(_, frame)| u64::from(frame.bytes)).sum();
            Reverse((bytes, path[0].0.in_loop))
        });
        let deepest = Some(deepest.unwrap_or_default());
        known.insert(&frame.function, deepest.clone());
        deepest
    }
    below(stock, kernel, &mut HashMap::new()).unwrap_or_default()
}

/// `assumed` is what LLVM sets aside for the part that it cannot size.
fn dynamic_stack(stock: &Stock, kernel: &Frame, assumed: u32) -> Cause {
    let culprit = |frame: &Frame| {
        if frame
            .slots
            .iter()
            .any(|slot| slot.kind == SlotKind::Dynamic)
        {
            let is_late = |object: &&Object| {
                object.bytes.is_some() && object.kept_by.reason == Obstacle::DynamicAllocation
            };
            let late = Vec::from_iter(stock.objects(frame).iter().filter(is_late));
            if let [first, ..] = late[..] {
                let name = |object: &&Object| {
                    format!(
                        "`{}`",
                        object.variable.name.as_ref().unwrap_or(&object.label)
                    )
                };
                let names = crate::text::list(&Vec::from_iter(late.iter().map(name)));
                let why = format!(
                    "the alloca of {names} stands outside the function's entry block; move it there"
                );
                return Some((why, first.variable.location.clone()));
            }
            let mut objects = stock.objects(frame).iter();
            let object =
                objects.find(|object| object.kept_by.reason == Obstacle::DynamicAllocation);
            let place =
                object.and_then(|o| o.variable.location.clone().or(o.kept_by.location.clone()));
            return Some(("memory is allocated at run time".to_owned(), place));
        }
        frame.calls.iter().find_map(|call| {
            let why = match (&call.callee, stock.callee(call)) {
                (None, _) => "a call goes through a pointer".to_owned(),
                (Some(name), None) => format!("`{}` is defined elsewhere", readable_name(name)),
                (Some(name), Some(callee)) => {
                    let mut below = stock.reachable(callee).into_iter();
                    below.find(|below| below.function == frame.function)?;
                    format!("`{}` is recursive", readable_name(name))
                }
            };
            Some((why, call.location.clone()))
        })
    };
    let (why, location) = (stock.reachable(kernel).into_iter().find_map(culprit))
        .unwrap_or_else(|| ("a callee may be recursive".to_owned(), None));
    let message = format!("the stack is dynamic, so the total is a lower bound: {why}");
    Cause {
        location,
        ..Cause::new(CauseKind::DynamicStack, assumed, message)
    }
}
