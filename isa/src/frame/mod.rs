//! Reads a function's stack frame from its assembly.
//!
//! `effect` says what each instruction computes, `trace` finds each access's address, `slots` places the addresses in the
//! frame, `overlap` compares them and `cost` counts the instructions that formed them.

mod access;
mod cost;
mod effect;
pub mod map;
mod overlap;
mod slots;
mod steps;
mod trace;
mod value;

use amdgpu::{Processor, message};

use super::assembly::Assembly;
use super::instruction::{Function, Instruction, Operation};
use crate::scratch::scratch_descriptor;
use access::{Encoding, StackAccess};
use map::{Access, Base, Fault, FaultKind, FrameMap, Origin, Overlap, ScratchMode, SlotSource};
use slots::Geometry;
use steps::Steps;
use trace::Convention;
use value::Value;

/// A stack access, with what is known of its address.
struct Site<'a> {
    step: usize,
    instruction: &'a Instruction<'a>,
    access: &'a StackAccess,
    address: Option<Value>,
}

/// `layout` is the compiler's own account of the frame, where the assembly was compiled here.
pub fn read(
    assembly: &Assembly,
    function: &Function,
    target: &Processor,
    layout: Option<&message::Frame>,
) -> FrameMap {
    let kernel = assembly.is_kernel(function.name);
    let calls = function.instructions.iter().any(Instruction::is_call);
    let stated_bytes = stated_bytes(assembly, function, calls);
    let allocates = assembly.resource(function.name, "has_dyn_sized_stack") == Some("1")
        || assembly.directive(function.name, ".amdhsa_uses_dynamic_stack") == Some("1");
    let has_stack_pointer = !kernel || calls || allocates;

    let mode = mode(assembly, function, target);
    let wave_size = wave_size(assembly, function, target);
    let has_stack = has_stack_pointer || stated_bytes != Some(0);
    // A callable function gets the descriptor in `s[0:3]`.
    let descriptor = if kernel {
        scratch_descriptor(function)
    } else {
        Some(0)
    };
    let descriptor = descriptor.filter(|_| mode == ScratchMode::Mubuf && has_stack);
    let mut code = Steps::new(function, descriptor);
    let scale = if mode == ScratchMode::Mubuf {
        wave_size.ilog2()
    } else {
        0
    };
    let convention = Convention {
        kernel,
        has_stack_pointer,
        scale,
    };
    let trace = trace::trace(&code, convention);
    for (at, step) in code.steps.iter_mut().enumerate() {
        let is_flat = |access: &mut StackAccess| matches!(access.encoding, Encoding::Flat { .. });
        step.access
            .take_if(|access| is_flat(access) && !trace.flat_accesses.contains(&at));
    }
    let sites = code.steps.iter().enumerate().filter_map(|(at, step)| {
        let (instruction, access) = (step.instruction, step.access.as_ref()?);
        Some(Site {
            step: at,
            instruction,
            access,
            address: trace.addresses.get(&at).copied(),
        })
    });
    let sites: Vec<_> = sites.collect();

    let geometry = Geometry::new(&code, &trace, kernel, stated_bytes);
    let slots = geometry.slots(&code, &sites, layout);
    let mut accesses: Vec<_> = sites
        .iter()
        .map(|site| site.describe(geometry.slot_of(site, &slots), kernel))
        .collect();
    overlap::relate(&code, &sites, &mut accesses);
    let address_steps = cost::address_steps(&code, &trace, convention);

    let mut faults = Vec::new();
    for site in &sites {
        faults.extend(fault(
            FaultKind::ImmediateOutOfRange,
            site.instruction,
            site.access.unencodable(target),
        ));
        faults.extend(fault(
            FaultKind::OutsideFrame,
            site.instruction,
            geometry.trespass(site),
        ));
    }
    let pointer_steps = trace.anchors.iter().filter_map(|anchor| anchor.set_at);
    for at in address_steps.iter().copied().chain(pointer_steps) {
        let instruction = code.steps[at].instruction;
        faults.extend(fault(
            FaultKind::ImmediateOutOfRange,
            instruction,
            access::unencodable_constant(instruction, target),
        ));
    }
    faults.sort_by_key(|fault| fault.line);

    FrameMap {
        name: function.name.to_owned(),
        kernel,
        target: target.name.to_owned(),
        mode,
        wave_size,
        frame_bytes: geometry.bytes,
        slots_from: if layout.is_some() {
            SlotSource::Compiler
        } else {
            SlotSource::Assembly
        },
        slots,
        accesses,
        address_instructions: address_steps.len(),
        faults,
    }
}

impl Site<'_> {
    /// The base and offset, if no part of the address is left to run time.
    fn fixed(&self) -> Option<(Base, i32)> {
        let address = self.address.filter(|address| !address.indexed)?;
        Some((address.base(), address.offset))
    }

    /// Whether the instruction names sp itself, not a copy of it.
    fn is_through_sp(&self) -> bool {
        self.access
            .address_registers()
            .any(|register| register == effect::SP)
    }

    fn describe(&self, slot: Option<usize>, kernel: bool) -> Access {
        let immediate = self
            .access
            .immediate
            .clamp(i32::MIN.into(), i32::MAX.into()) as i32;
        let (base, offset) = self.fixed().unwrap_or((Base::Register, immediate));
        let indexed = self
            .address
            .filter(|address| address.indexed && (kernel || address.anchor.is_some()));
        Access {
            line: self.instruction.position as usize,
            instruction: self.instruction.text(),
            direction: self.access.direction,
            base,
            offset,
            bytes: self.access.bytes,
            slot: self.fixed().and(slot),
            indexed_from: indexed.map(|address| Origin {
                base: address.base(),
                offset: address.offset,
                slot,
            }),
            group: 0,
            overlap: Overlap::default(),
        }
    }
}

fn fault(kind: FaultKind, instruction: &Instruction, message: Option<String>) -> Option<Fault> {
    Some(Fault {
        kind,
        message: message?,
        line: instruction.position as usize,
        instruction: instruction.text(),
    })
}

/// The size of the function's own frame, as the assembly states it.
fn stated_bytes(assembly: &Assembly, function: &Function, calls: bool) -> Option<u32> {
    // With calls, the symbol is `<own size>+max(<the callees'>)`.
    let symbol = assembly.resource(function.name, "private_seg_size");
    let own = symbol.and_then(|sum| sum.split('+').next()?.parse().ok());
    let allocated = assembly.directive(function.name, ".amdhsa_private_segment_fixed_size");
    let allocated = allocated.and_then(|bytes| bytes.parse().ok());
    match own {
        Some(own) => Some(allocated.map_or(own, |allocated: u32| allocated.min(own))),
        None if calls => None,
        None => allocated.or(assembly.note(function.name, "ScratchSize")),
    }
}

/// Some targets have both modes, and a function that never touches the stack follows its file.
fn mode(assembly: &Assembly, function: &Function, target: &Processor) -> ScratchMode {
    let is_flat =
        |instruction: &Instruction| matches!(instruction.operation, Operation::Scratch(_));
    let is_buffer =
        |instruction: &Instruction| matches!(instruction.operation, Operation::Buffer(..));
    let flat = target.only_flat_scratch
        || function.instructions.iter().any(is_flat)
        || !function.instructions.iter().any(is_buffer)
            && assembly
                .functions
                .iter()
                .flat_map(|function| &function.instructions)
                .any(is_flat);
    if flat {
        ScratchMode::FlatScratch
    } else {
        ScratchMode::Mubuf
    }
}

fn wave_size(assembly: &Assembly, function: &Function, target: &Processor) -> u32 {
    let stated = |function: &Function| {
        let narrow = assembly.directive(function.name, ".amdhsa_wavefront_size32")?;
        Some(if narrow == "1" { 32 } else { 64 })
    };
    // Only a kernel states it. Elsewhere the width of lane masks shows it, or the unscaling of sp.
    let shown = function.instructions.iter().find_map(|instruction| {
        let has = |wanted: &[&str]| {
            instruction
                .operands()
                .any(|operand| wanted.contains(&operand))
        };
        let unscales = instruction.mnemonic.contains("_lshr") && has(&["s32", "s33"]);
        let is_wide = has(&["exec", "vcc"])
            || instruction.mnemonic.ends_with("saveexec_b64")
            || unscales && has(&["6"]);
        is_wide.then_some(64)
    });
    match target.generation {
        10.. => stated(function)
            .or(shown)
            .or_else(|| assembly.functions.iter().find_map(stated))
            .unwrap_or(32),
        _ => 64,
    }
}
