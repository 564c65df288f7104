//! Starts a kernel as the hardware would, or a function as a caller would.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use isa::operand::EXEC;
use wave::{LANES, Wave};

use super::assembly::{Assembly, Kernel};
use super::memory::{LDS_BYTES, Memory, STACK_BYTES};
use super::{HOST, Running, Watcher, execute};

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
    /// All of a kernel's threads get thread 0's copy, and may write it.
    Common(Vec<u8>),
}

/// What one lane did to one of its own buffers.
pub struct Trace {
    pub argument: usize,
    pub contents: Vec<u8>,
    /// Its volatile stores in order, byte by byte, with their offsets.
    pub shown: Vec<(usize, u8)>,
}

/// Takes each thread's arguments, and gives each thread's traces.
pub fn run(assembly: &Assembly, name: &str, threads: &[Vec<Passed>]) -> Result<Vec<Vec<Trace>>> {
    interleave(assembly, name, threads, 0)
}

/// The same, where `seed` decides in which order the waves take turns.
pub fn interleave(
    assembly: &Assembly,
    name: &str,
    threads: &[Vec<Passed>],
    seed: u64,
) -> Result<Vec<Vec<Trace>>> {
    launch(
        assembly,
        name,
        threads,
        Rng::with_seed(seed).fork(),
        &mut |_, _| (),
    )
}

pub fn watch(
    assembly: &Assembly,
    name: &str,
    threads: &[Vec<Passed>],
    watcher: Watcher,
) -> Result<Vec<Vec<Trace>>> {
    launch(assembly, name, threads, Rng::with_seed(0), watcher)
}

/// Threads fill waves of 64 lanes, or one of 32.
fn launch(
    assembly: &Assembly,
    name: &str,
    threads: &[Vec<Passed>],
    rng: Rng,
    watcher: Watcher,
) -> Result<Vec<Vec<Trace>>> {
    let next = assembly.symbol(name).context("the program has no code")?;
    let kernel = assembly.kernels.get(name);
    let is_narrow =
        kernel.is_some_and(|kernel| kernel.descriptor.get("wavefront_size32") == Some(&1));
    let mut memory = memory_for(assembly, kernel, threads.len());
    let buffers = place_buffers(&mut memory, threads);
    let mut waves = Vec::new();
    for (number, lanes) in threads.chunks(LANES).enumerate() {
        let mut wave = of_junk(if is_narrow { 32 } else { LANES });
        wave.set_pair(EXEC, u64::MAX >> (LANES - lanes.len()));
        match kernel {
            Some(kernel) => {
                dispatch(&mut wave, &mut memory, kernel, threads, &buffers[0]);
                wave.vectors[0] = std::array::from_fn(|lane| (number * LANES + lane) as u32);
            }
            None => call(&mut wave, lanes, &buffers),
        }
        waves.push(Running {
            wave,
            next,
            is_at_barrier: false,
        });
    }
    let before = callee_saved(&waves[0].wave);
    execute(&mut waves, &mut memory, assembly, rng, watcher)?;
    ensure!(
        kernel.is_some() || callee_saved(&waves[0].wave) == before,
        "the function changes a register that it must preserve"
    );
    let traces = |thread: usize| {
        let is_written = |argument: &usize| {
            matches!(
                threads[thread][*argument],
                Passed::Own(_) | Passed::Common(_)
            )
        };
        let trace = |argument| trace(&memory, thread, argument, &buffers[thread][argument]);
        (0..threads[thread].len())
            .filter(is_written)
            .map(trace)
            .collect()
    };
    Ok((0..threads.len()).map(traces).collect())
}

/// A kernel gets only the scratch and LDS that its descriptor asks for.
fn memory_for(assembly: &Assembly, kernel: Option<&Kernel>, threads: usize) -> Memory {
    let field = |key| Some(*kernel?.descriptor.get(key)? as usize);
    let is_fixed = field("uses_dynamic_stack") == Some(0);
    let stack = field("private_segment_fixed_size").filter(|_| is_fixed);
    let lds = field("group_segment_fixed_size").unwrap_or(LDS_BYTES);
    let mut memory = Memory::new(&assembly.image, threads, stack.unwrap_or(STACK_BYTES), lds);
    memory.aligns_lds = assembly.aligns_lds;
    memory
}

/// Where each lane has each argument. A number's range is empty.
fn place_buffers(memory: &mut Memory, lanes: &[Vec<Passed>]) -> Vec<Vec<Range<u64>>> {
    let mut buffers = vec![Vec::new(); lanes.len()];
    for argument in 0..lanes[0].len() {
        let copies = Vec::from_iter(lanes.iter().map(|lane| match &lane[argument] {
            Passed::Number(_) => &[][..],
            Passed::Shared(bytes) | Passed::Own(bytes) | Passed::Common(bytes) => bytes,
        }));
        let whole = memory.allocate(&copies.concat());
        let mut start = whole.start;
        for (lane, copy) in copies.iter().enumerate() {
            let range = start..start + copy.len() as u64;
            start = range.end;
            match lanes[lane][argument] {
                Passed::Own(_) => memory.writable[lane].push(range.clone()),
                Passed::Common(_) => memory.writable[lane].push(whole.clone()),
                _ => {}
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

fn of_junk(lanes: usize) -> Wave {
    let (mut rng, mut wave) = (Rng::with_seed(1), Wave::new(lanes));
    let words = wave
        .scalars
        .iter_mut()
        .chain(wave.vectors.iter_mut().flatten());
    words.for_each(|word| *word = rng.u32(..));
    wave.scc = true;
    wave
}

/// The grid is one work-group of one dimension.
fn dispatch(
    wave: &mut Wave,
    memory: &mut Memory,
    kernel: &Kernel,
    threads: &[Vec<Passed>],
    buffers: &[Range<u64>],
) {
    let (arguments, size) = (&threads[0], threads.len() as u16);
    let field = |key: &str| kernel.descriptor.get(key).map_or(0, |n| *n as usize);
    let mut segment = vec![0; field("kernarg_size")];
    for (position, slot) in kernel.arguments.iter().enumerate() {
        let number = |number: u64| number.to_le_bytes()[..slot.size.min(8)].to_vec();
        let bytes = match (arguments.get(position), slot.kind) {
            (Some(Passed::Number(value)), _) => number((*value).into()),
            (Some(Passed::Shared(bytes)), "by_value") => bytes[..slot.size].to_vec(),
            (Some(_), _) => number(buffers[position].start),
            (None, "hidden_group_size_x") => number(size.into()),
            (None, kind) if kind.contains("group_size") || kind.contains("block_count") => {
                number(1)
            }
            (None, _) => number(0),
        };
        segment[slot.offset..][..bytes.len()].copy_from_slice(&bytes);
    }
    let packet = [0, 1, size, 1, 1, 0, size, 0, 1, 0, 1, 0];
    let packet = packet.map(u16::to_le_bytes).concat();
    let pairs = [
        ("dispatch_ptr", memory.allocate(&packet).start),
        ("queue_ptr", 0),
        ("kernarg_segment_ptr", memory.allocate(&segment).start),
        ("dispatch_id", 0),
    ];
    let wanted = (pairs.iter()).filter(|(name, _)| field(&format!("user_sgpr_{name}")) == 1);
    for (position, (_, value)) in wanted.enumerate() {
        wave.set_pair(
            4 * field("user_sgpr_private_segment_buffer") + 2 * position,
            *value,
        );
    }
    let ids = ["x", "y", "z"].map(|axis| field(&format!("system_sgpr_workgroup_id_{axis}")));
    wave.scalars[field("user_sgpr_count")..][..ids.iter().sum()].fill(0);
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
    let stripes = (40..256).filter(|number| number / 8 % 2 == 1);
    (
        wave.pair(EXEC),
        wave.scalars[STACK_POINTER..][..3].to_vec(),
        stripes.map(|number| wave.vectors[number]).collect(),
    )
}
