//! Starts a kernel as the hardware would, or a function as a caller would.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use wave::{EXEC, FILE, LANES, Wave};

use super::assembly::{Assembly, Kernel};
use super::memory::{LDS_BYTES, Memory, STACK_BYTES};
use super::{HOST, Watcher, execute};

const RETURN_ADDRESS: usize = 30;
const STACK_POINTER: usize = 32;
/// The VGPR in which a function gets the work-item's number.
const WORK_ITEM: usize = 31;

/// An argument, as one lane has it.
pub enum Passed {
    Number(u32),
    /// A kernel's lanes all get lane 0's copy, which none may write.
    Shared(Vec<u8>),
    /// A kernel gets the address of lane 0's copy, and the others follow it without gaps.
    Own(Vec<u8>),
}

/// What one lane did to one of its own buffers.
pub struct Trace {
    pub argument: usize,
    pub contents: Vec<u8>,
    /// Its volatile stores in order, byte by byte, with their offsets.
    pub shown: Vec<(usize, u8)>,
}

/// Takes each lane's arguments, and gives each lane's traces.
pub fn run(assembly: &Assembly, name: &str, lanes: &[Vec<Passed>]) -> Result<Vec<Vec<Trace>>> {
    watch(assembly, name, lanes, &mut |_, _| ())
}

pub fn watch(
    assembly: &Assembly,
    name: &str,
    lanes: &[Vec<Passed>],
    watcher: Watcher,
) -> Result<Vec<Vec<Trace>>> {
    let entry = assembly.symbol(name).context("the program has no code")?;
    let kernel = assembly.kernels.get(name);
    let (mut wave, mut memory) = (of_junk(), memory_for(assembly, kernel));
    let buffers = place_buffers(&mut memory, lanes);
    match kernel {
        Some(kernel) => dispatch(&mut wave, &mut memory, kernel, &lanes[0], &buffers[0]),
        None => call(&mut wave, lanes, &buffers),
    }
    let before = callee_saved(&wave);
    execute(&mut wave, &mut memory, assembly, entry, watcher)?;
    ensure!(
        kernel.is_some() || callee_saved(&wave) == before,
        "the function changes a register that it must preserve"
    );
    let traces = |lane: usize| {
        let own = |argument: &usize| matches!(lanes[lane][*argument], Passed::Own(_));
        let trace = |argument| trace(&memory, lane, argument, &buffers[lane][argument]);
        (0..lanes[lane].len()).filter(own).map(trace).collect()
    };
    Ok((0..LANES).map(traces).collect())
}

/// A kernel gets only the scratch and LDS that its descriptor asks for.
fn memory_for(assembly: &Assembly, kernel: Option<&Kernel>) -> Memory {
    let field = |key| Some(*kernel?.descriptor.get(key)? as usize);
    let is_fixed = field("uses_dynamic_stack") == Some(0);
    let stack = field("private_segment_fixed_size").filter(|_| is_fixed);
    let lds = field("group_segment_fixed_size").unwrap_or(LDS_BYTES);
    Memory::new(&assembly.image, stack.unwrap_or(STACK_BYTES), lds)
}

/// Where each lane has each argument. A number's range is empty.
fn place_buffers(memory: &mut Memory, lanes: &[Vec<Passed>]) -> Vec<Vec<Range<u64>>> {
    let mut buffers = vec![Vec::new(); LANES];
    for argument in 0..lanes[0].len() {
        let copies = Vec::from_iter(lanes.iter().map(|lane| match &lane[argument] {
            Passed::Number(_) => &[][..],
            Passed::Shared(bytes) | Passed::Own(bytes) => bytes,
        }));
        let mut start = memory.allocate(&copies.concat()).start;
        for (lane, copy) in copies.iter().enumerate() {
            let range = start..start + copy.len() as u64;
            start = range.end;
            if let Passed::Own(_) = lanes[lane][argument] {
                memory.writable[lane].push(range.clone());
            }
            buffers[lane].push(range);
        }
    }
    buffers
}

fn trace(memory: &Memory, lane: usize, argument: usize, buffer: &Range<u64>) -> Trace {
    let within = (memory.shown[lane].iter()).filter(|(at, _)| buffer.contains(at));
    Trace {
        argument,
        contents: memory.contents(buffer).to_vec(),
        shown: Vec::from_iter(within.map(|(at, byte)| ((at - buffer.start) as usize, *byte))),
    }
}

fn of_junk() -> Wave {
    let (mut rng, mut wave) = (Rng::with_seed(1), Wave::new(LANES));
    let words = wave
        .scalars
        .iter_mut()
        .chain(wave.vectors.iter_mut().flatten());
    words.for_each(|word| *word = rng.u32(..));
    wave.scc = true;
    wave.set_pair(EXEC, !0);
    wave
}

/// The grid is one work-group of 64 by 1 by 1.
fn dispatch(
    wave: &mut Wave,
    memory: &mut Memory,
    kernel: &Kernel,
    arguments: &[Passed],
    buffers: &[Range<u64>],
) {
    let field = |key: &str| kernel.descriptor.get(key).map_or(0, |n| *n as usize);
    let mut segment = vec![0; field("kernarg_size")];
    for (position, slot) in kernel.arguments.iter().enumerate() {
        let number = |number: u64| number.to_le_bytes()[..slot.size.min(8)].to_vec();
        let bytes = match (arguments.get(position), slot.kind) {
            (Some(Passed::Number(value)), _) => number((*value).into()),
            (Some(Passed::Shared(bytes)), "by_value") => bytes[..slot.size].to_vec(),
            (Some(_), _) => number(buffers[position].start),
            (None, "hidden_group_size_x") => number(LANES as u64),
            (None, kind) if kind.contains("group_size") || kind.contains("block_count") => {
                number(1)
            }
            (None, _) => number(0),
        };
        segment[slot.offset..][..bytes.len()].copy_from_slice(&bytes);
    }
    let packet = [0, 1, LANES as u16, 1, 1, 0, LANES as u16, 0, 1, 0, 1, 0];
    let packet = packet.map(u16::to_le_bytes).concat();
    let pairs = [
        ("dispatch_ptr", memory.allocate(&packet).start),
        ("queue_ptr", 0),
        ("kernarg_segment_ptr", memory.allocate(&segment).start),
        ("dispatch_id", 0),
    ];
    let wanted = (pairs.iter()).filter(|(name, _)| field(&format!("user_sgpr_{name}")) == 1);
    for (position, (_, value)) in wanted.enumerate() {
        wave.set_pair(2 * position, *value);
    }
    let ids = ["x", "y", "z"].map(|axis| field(&format!("system_sgpr_workgroup_id_{axis}")));
    wave.scalars[field("user_sgpr_count")..][..ids.iter().sum()].fill(0);
    wave.vectors[0] = std::array::from_fn(|lane| lane as u32);
}

fn call(wave: &mut Wave, lanes: &[Vec<Passed>], buffers: &[Vec<Range<u64>>]) {
    for (lane, (arguments, buffers)) in lanes.iter().zip(buffers).enumerate() {
        let words = (arguments.iter().zip(buffers)).flat_map(|(passed, buffer)| match passed {
            Passed::Number(number) => vec![*number],
            _ => vec![buffer.start as u32, (buffer.start >> 32) as u32],
        });
        for (register, word) in words.enumerate() {
            wave.vectors[register][lane] = word;
        }
        wave.vectors[WORK_ITEM][lane] = lane as u32;
    }
    wave.set_pair(RETURN_ADDRESS, HOST);
    // Aligned as the calling convention promises, and no more.
    wave.scalars[STACK_POINTER] = 48;
}

/// `exec`, the stack, frame and base pointers, and every other eight VGPRs from `v40`.
fn callee_saved(wave: &Wave) -> (u64, Vec<u32>, Vec<[u32; LANES]>) {
    let stripes = (40..FILE).filter(|number| number / 8 % 2 == 1);
    (
        wave.pair(EXEC),
        wave.scalars[STACK_POINTER..][..3].to_vec(),
        stripes.map(|number| wave.vectors[number]).collect(),
    )
}
