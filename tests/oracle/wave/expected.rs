//! Each lane's input, what the IR interpreter makes of it, and whether a wave did the same.

use anyhow::{Context, Result, ensure};
use fastrand::Rng;

use super::gpu::{self, Assembly, LANES, Passed, Trace};
use super::source::{self, OUT, OWN};
use crate::generate::Program;
use crate::ir::Module;
use crate::machine::{self, Argument, Byte, Input, Outcome};

pub struct Expected {
    name: String,
    arguments: Vec<Vec<Passed>>,
    /// One for each lane, or one for all if they cannot differ.
    outcomes: Vec<Outcome>,
}

impl Expected {
    pub fn of(program: &Program) -> Result<Self> {
        let text = source::reference(program);
        let module = Module::new(&text);
        let function = module.function(&program.symbol())?;
        let inputs = Vec::from_iter((0..LANES).map(|lane| input(program, lane)));
        let is_uniform = source::is_kernel(program) && !text.contains("workitem.id");
        let run = |input| {
            machine::run(&module, &function, input).with_context(|| format!("on {input:?}"))
        };
        let distinct = inputs.iter().take(if is_uniform { 1 } else { LANES });
        Ok(Expected {
            name: program.symbol().replace('@', ""),
            arguments: inputs.iter().map(arguments).collect(),
            outcomes: distinct.map(run).collect::<Result<_>>()?,
        })
    }

    pub fn check(&self, assembly: &Assembly) -> Result<()> {
        let lanes = gpu::run(assembly, &self.name, &self.arguments)?;
        let outcomes = self.outcomes.iter().cycle();
        for (lane, (traces, outcome)) in lanes.iter().zip(outcomes).enumerate() {
            for trace in traces {
                compare(trace, outcome).with_context(|| format!("lane {lane}"))?;
            }
        }
        Ok(())
    }
}

/// A kernel's lanes differ in their work-item alone. A function's differ in every argument,
/// but for those that are 0, on which programs rely.
fn input(program: &Program, lane: usize) -> Input {
    let first = &program.inputs[0];
    let variant = if source::is_kernel(program) { 0 } else { lane };
    let mut rng = Rng::with_seed(first.seed ^ variant as u64).fork();
    let vary = |argument: &Argument| match *argument {
        Argument::Number(0) => Argument::Number(0),
        Argument::Number(_) => Argument::Number(rng.u32(..).into()),
        Argument::Buffer { bytes, offset } => Argument::Buffer { bytes, offset },
    };
    Input {
        arguments: first.arguments.iter().map(vary).collect(),
        work_item: lane as u32,
        seed: rng.u64(..),
    }
}

/// Buffers are filled from the seed as the IR interpreter fills them.
fn arguments(input: &Input) -> Vec<Passed> {
    let mut rng = Rng::with_seed(input.seed);
    let pass = |(position, argument): (usize, &Argument)| match *argument {
        Argument::Number(number) => Passed::Number(number as u32),
        Argument::Buffer { bytes, .. } => {
            let mut contents = vec![0; bytes as usize];
            rng.fill(&mut contents);
            match OWN.iter().any(|(own, _)| *own == position) {
                true => Passed::Own(contents),
                false => Passed::Shared(contents),
            }
        }
    };
    input.arguments.iter().enumerate().map(pass).collect()
}

fn allows(expected: Byte, found: u8) -> bool {
    expected.poison || (expected.bits ^ found) & !expected.undef == 0
}

fn compare(trace: &Trace, outcome: &Outcome) -> Result<()> {
    if trace.argument == OUT {
        compare_shown(trace, outcome)?;
    }
    let expected = &outcome.buffers[trace.argument];
    for (offset, (&expected, &found)) in expected.iter().zip(&trace.contents).enumerate() {
        ensure!(
            allows(expected, found),
            "buffer {}: byte {offset} is {found:#04x}, not {:#04x}",
            trace.argument,
            expected.bits
        );
    }
    Ok(())
}

/// llc splits a volatile store as it likes, so each byte of `%out` is followed on its own.
fn compare_shown(trace: &Trace, outcome: &Outcome) -> Result<()> {
    let mut histories: Vec<(Vec<Byte>, Vec<u8>)> = Vec::new();
    let events = outcome.events.iter().map(|event| event.bytes.len());
    let offsets = trace.shown.iter().map(|(offset, _)| offset + 1);
    histories.resize_with(events.chain(offsets).max().unwrap_or(0), Default::default);
    for event in &outcome.events {
        for (history, byte) in histories.iter_mut().zip(&event.bytes) {
            history.0.push(*byte);
        }
    }
    for &(offset, byte) in &trace.shown {
        histories[offset].1.push(byte);
    }
    for (offset, (expected, found)) in histories.iter().enumerate() {
        let describe = |byte: &Byte| match is_undefined(*byte) {
            true => "??".into(),
            false => format!("{:02x}", byte.bits),
        };
        ensure!(
            follows(expected, found),
            "volatile stores set byte {offset} to {found:02x?}, not [{}]",
            Vec::from_iter(expected.iter().map(describe)).join(", ")
        );
    }
    Ok(())
}

fn is_undefined(byte: Byte) -> bool {
    byte.poison || byte.undef == 0xff
}

/// A store of padding, undef or poison may be left out.
fn follows(expected: &[Byte], found: &[u8]) -> bool {
    // How many of the found bytes the expected ones so far can account for.
    let mut counts = vec![0];
    for &byte in expected {
        let matches = |count: &&usize| found.get(**count).is_some_and(|&it| allows(byte, it));
        let advanced = Vec::from_iter(counts.iter().filter(matches).map(|count| count + 1));
        if is_undefined(byte) {
            counts.extend(advanced);
            counts.sort();
            counts.dedup();
        } else {
            counts = advanced;
        }
    }
    counts.contains(&found.len())
}
