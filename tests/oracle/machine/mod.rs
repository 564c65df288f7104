//! Runs a function as one lane of a GPU would, by the LangRef's rules.
//!
//! Native execution hides poison, undef and a false `inbounds`; here they are part of every value.
//! Moves keep undef bits. Computing with them, or `freeze`, picks random bits, which is one of the
//! executions that the LangRef allows. Undefined behaviour is an error.

mod arithmetic;
mod calls;
mod effects;
mod frames;
mod memory;
mod outcome;
mod values;
mod wide;

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;

use crate::ir::{Function, GLOBAL, Instruction, Lane, Module, Operand, Source, Value};
pub use memory::Byte;
use memory::{Memory, encode};
use outcome::Event;
pub use outcome::Outcome;

/// Generated programs take a few thousand steps.
const STEP_LIMIT: usize = 1_000_000;

#[derive(Debug)]
pub enum Argument {
    Number(u64),
    /// A pointer `offset` bytes into a new global buffer of random bytes, or outside it.
    Buffer {
        bytes: u64,
        offset: i64,
    },
}

#[derive(Debug)]
pub struct Input {
    pub arguments: Vec<Argument>,
    pub work_item: u32,
    /// Decides what buffers hold.
    pub seed: u64,
}

struct Machine<'a> {
    module: &'a Module<'a>,
    globals: HashMap<&'a str, Lane>,
    /// Those of the function that is running.
    slots: Vec<Value>,
    callees: HashMap<&'a str, Rc<Function<'a>>>,
    /// How many calls deep it is.
    depth: usize,
    memory: Memory,
    events: Vec<Event>,
    work_item: u32,
    rng: Rng,
}

enum Flow {
    Next,
    Jump(usize),
    Return(Value),
    /// The whole program ends.
    Stop,
}

pub fn run<'a>(module: &'a Module, function: &'a Function, input: &Input) -> Result<Outcome> {
    let mut machine = Machine {
        module,
        globals: HashMap::new(),
        slots: vec![Value::new(); function.slots],
        callees: HashMap::new(),
        depth: 0,
        memory: Memory::default(),
        events: Vec::new(),
        work_item: input.work_item,
        rng: Rng::with_seed(input.seed),
    };
    for (slot, argument) in input.arguments.iter().enumerate() {
        machine.slots[slot] = vec![machine.argument(argument)];
    }
    let buffers = machine.memory.objects.len();
    machine.execute(function)?;
    let buffers = machine.memory.objects.into_iter().take(buffers);
    Ok(Outcome {
        events: machine.events,
        buffers: buffers.map(|object| object.bytes).collect(),
    })
}

impl<'a> Machine<'a> {
    fn argument(&mut self, argument: &Argument) -> Lane {
        match *argument {
            Argument::Number(bits) => Lane::of(bits.into()),
            Argument::Buffer { bytes, offset } => {
                let mut contents = vec![0; bytes as usize];
                self.rng.fill(&mut contents);
                let contents = contents.into_iter().map(Byte::of).collect();
                let mut pointer = self.memory.allocate(GLOBAL, 256, contents, true);
                pointer.bits = pointer.bits.wrapping_add_signed(offset.into());
                pointer
            }
        }
    }

    /// Gives the function's result, or nothing if the program ended inside it.
    fn execute(&mut self, function: &Function<'a>) -> Result<Option<Value>> {
        let (mut previous, mut current) = (0, 0);
        let mut steps = 0;
        while steps < STEP_LIMIT {
            let block = &function.blocks[current];
            steps += block.len();
            let phis = block.partition_point(|each| each.operation.opcode == "phi");
            self.enter(&block[..phis], previous)?;
            for instruction in &block[phis..] {
                let flow = self.step(instruction);
                match flow.with_context(|| format!("at `{}`", instruction.text))? {
                    Flow::Next => {}
                    Flow::Jump(next) => (previous, current) = (current, next),
                    Flow::Return(value) => return Ok(Some(value)),
                    Flow::Stop => return Ok(None),
                }
            }
        }
        bail!("the program does not end")
    }

    /// A block's phis all read before any is written.
    fn enter(&mut self, phis: &[Instruction<'a>], from: usize) -> Result<()> {
        let mut incoming = Vec::new();
        for Instruction { operation, .. } in phis {
            let edge = operation.blocks.iter().position(|&block| block == from);
            let edge = edge.context("a phi lacks an edge")?;
            incoming.push(self.evaluate(&operation.operands[edge])?);
        }
        for (slot, value) in phis.iter().filter_map(|phi| phi.slot).zip(incoming) {
            self.slots[slot] = value;
        }
        Ok(())
    }

    fn step(&mut self, instruction: &Instruction<'a>) -> Result<Flow> {
        let operation = &instruction.operation;
        let operands = self.evaluate_all(&operation.operands)?;
        let result = match operation.opcode {
            "br" if operands.is_empty() => return Ok(Flow::Jump(operation.blocks[0])),
            "br" => {
                let untaken = decided(operands[0][0])? == 0;
                return Ok(Flow::Jump(operation.blocks[usize::from(untaken)]));
            }
            "switch" => {
                let key = decided(operands[0][0])?;
                let case = (1..operands.len()).find(|&case| operands[case][0].bits == key);
                return Ok(Flow::Jump(operation.blocks[case.unwrap_or(0)]));
            }
            "ret" if self.depth > 0 => return Ok(Flow::Return(operands.concat())),
            "ret" => {
                if let Some(value) = operands.first() {
                    self.record("the result", encode(value, &operation.operands[0].ty));
                }
                return Ok(Flow::Stop);
            }
            "unreachable" => bail!("unreachable code is reached"),
            "call" if operation.callee == "@exit_unless" => {
                let goes_on = decided(operands[0][0])? == 1;
                return Ok(if goes_on { Flow::Next } else { Flow::Stop });
            }
            "call" if self.module.defines(operation.callee) => {
                match self.run_callee(operation.callee, operands)? {
                    Some(result) => result,
                    None => return Ok(Flow::Stop),
                }
            }
            "call" => self.call(operation, &operands)?,
            "alloca" | "load" | "store" | "atomicrmw" | "cmpxchg" => {
                self.access(operation, &operands)?
            }
            _ => self.compute(operation, operands)?,
        };
        if let Some(slot) = instruction.slot {
            self.slots[slot] = wide::spread_poison(result, &operation.ty);
        }
        Ok(Flow::Next)
    }

    fn evaluate_all(&mut self, operands: &[Operand<'a>]) -> Result<Vec<Value>> {
        operands.iter().map(|each| self.evaluate(each)).collect()
    }

    fn evaluate(&mut self, operand: &Operand<'a>) -> Result<Value> {
        Ok(match &operand.source {
            Source::Slot(slot) => self.slots[*slot].clone(),
            Source::Literal(value) => value.clone(),
            Source::Global(name) => vec![self.global(name)?],
            Source::Aggregate(members) => self.evaluate_all(members)?.concat(),
            Source::Expression(operation) => {
                let operands = self.evaluate_all(&operation.operands)?;
                self.compute(operation, operands)?
            }
        })
    }

    fn global(&mut self, name: &'a str) -> Result<Lane> {
        if let Some(pointer) = self.globals.get(name) {
            return Ok(*pointer);
        }
        let global = self.module.global(name)?;
        let bytes = encode(&self.evaluate(&global.initial)?, &global.initial.ty);
        let pointer = self
            .memory
            .allocate(global.space, global.align, bytes, global.writable);
        self.globals.insert(name, pointer);
        Ok(pointer)
    }

    fn record(&mut self, what: &'static str, bytes: Vec<Byte>) {
        self.events.push(Event { what, bytes });
    }

    /// Picks a value for the undef bits, anew at each use.
    fn settle(&mut self, lane: Lane) -> Lane {
        if lane.undef == 0 {
            return lane;
        }
        Lane {
            bits: lane.bits & !lane.undef | self.rng.u128(..) & lane.undef,
            undef: 0,
            ..lane
        }
    }
}

/// The bits of a value on which control flow depends.
fn decided(lane: Lane) -> Result<u128> {
    ensure!(!lane.poison, "a decision on poison");
    ensure!(lane.undef == 0, "a decision on undef");
    Ok(lane.bits)
}
