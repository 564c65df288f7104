//! The launch that a dry run starts from: what was given, and a fixed default for the rest.

use std::ops::RangeInclusive;

use amdgpu::Gpu;
use amdgpu::product::Product;
use anyhow::{Result, bail, ensure};
use isa::metadata::{Argument, Inputs, Signature};
use wave::dry::{self, Basis, Hardware, Start};

use crate::code::Code;
use crate::launch::{Launch, Number};

/// A count, a size or a pitch. As a float it is just above zero.
pub const DEFAULT_NUMBER: u32 = 4096;
const DEFAULT_THREADS: u32 = 256;
/// No kernel's arguments are longer.
const MAX_ARGUMENT_BYTES: usize = 1 << 20;

/// What stands in for all that was not given.
#[derive(Clone)]
pub struct Defaults {
    pub number: u32,
    /// How many threads lie along x, in a block of several dimensions.
    pub width: u32,
    /// Arguments that get another number.
    pub lowered: Vec<(usize, u32)>,
}

impl Defaults {
    pub fn usual(lowered: Vec<(usize, u32)>) -> Defaults {
        Defaults {
            number: DEFAULT_NUMBER,
            width: 64,
            lowered,
        }
    }

    /// What changes under these rests on a default.
    pub fn other(&self) -> Defaults {
        Defaults {
            number: DEFAULT_NUMBER + 264,
            width: 16,
            lowered: self.lowered.clone(),
        }
    }
}

/// A kernel, with all that is known of its launch.
pub struct Given<'a> {
    pub product: &'static Product,
    pub gpu: Gpu,
    pub signature: Signature,
    pub inputs: Inputs,
    /// The threads that a block may have.
    pub block_sizes: RangeInclusive<u32>,
    pub static_lds_bytes: u32,
    pub launch: &'a Launch,
    /// How many blocks of so many threads a compute unit holds, or why it holds none.
    pub resident_groups: &'a dyn Fn(u32) -> Result<u32>,
}

impl Given<'_> {
    /// The arguments of its source, in order.
    pub fn arguments(&self) -> impl Iterator<Item = &Argument> {
        self.signature
            .arguments
            .iter()
            .filter(|each| !each.kind.starts_with("hidden_"))
    }

    /// The threads in a block, if that is known.
    pub fn threads(&self) -> Option<u32> {
        let (fewest, most) = self.block_sizes.clone().into_inner();
        self.launch.block_size.or((fewest == most).then_some(most))
    }

    pub(crate) fn start(&self, code: &Code, defaults: &Defaults) -> Result<Start> {
        let gpu = self.gpu;
        let hardware = Hardware {
            lanes: gpu.wave_size as usize,
            line_bytes: self.product.line_bytes.into(),
            l1_bytes_per_cycle: self.product.l1_bytes_per_cycle.into(),
            lds_banks: self.product.lds_banks as usize,
            has_group_in_ttmps: gpu.processor.generation >= 12,
            packs_coordinates: gpu.processor.generation >= 11
                || gpu.processor.agprs == amdgpu::Agprs::Shared,
        };
        let most = *self.block_sizes.end();
        let threads = self.threads().unwrap_or(DEFAULT_THREADS.min(most));
        ensure!(
            (1..=amdgpu::MAX_WORKGROUP_SIZE).contains(&threads),
            "no block has {threads} threads"
        );
        // A kernel that calls is given all coordinates, whether it needs them or not.
        let has_rows = self.inputs.dimensions > 1
            && (!hardware.packs_coordinates || code.unpacks_coordinates());
        let required = self
            .signature
            .required_block
            .filter(|axes| axes.map(u64::from).iter().product::<u64>() == u64::from(threads));
        let (block, block_basis) = match self.launch.block.map(|block| block.axes()).or(required) {
            Some(block) => (block, Basis::default()),
            None if !has_rows => ([threads, 1, 1], Basis::default()),
            None if threads.is_multiple_of(defaults.width) => {
                ([defaults.width, threads / defaults.width, 1], Basis::SHAPE)
            }
            None => ([threads, 1, 1], Basis::SHAPE),
        };
        let mut start = Start {
            hardware,
            inputs: self.inputs,
            block,
            grid: self.launch.grid.map_or([1; 3], |grid| grid.axes()),
            block_basis,
            grid_basis: if self.launch.grid.is_some() {
                Basis::default()
            } else {
                Basis::GRID
            },
            arguments: Vec::new(),
        };
        for (index, argument) in self.signature.arguments.iter().enumerate() {
            let end = argument.offset.saturating_add(argument.size);
            ensure!(
                end <= MAX_ARGUMENT_BYTES,
                "its metadata has an argument out of range"
            );
            let (bytes, basis) = self.value(index, argument, &start, defaults)?;
            start
                .arguments
                .resize(end.max(start.arguments.len()), Default::default());
            let filled = bytes
                .into_iter()
                .chain(std::iter::repeat(0))
                .map(|byte| (byte, basis));
            start.arguments[argument.offset..end]
                .iter_mut()
                .zip(filled)
                .for_each(|(place, byte)| *place = byte);
        }
        Ok(start)
    }

    fn value(
        &self,
        index: usize,
        argument: &Argument,
        start: &Start,
        defaults: &Defaults,
    ) -> Result<(Vec<u8>, Basis)> {
        let known = |value: u64| (value.to_le_bytes().to_vec(), Basis::default());
        let along = |sizes: [u32; 3], basis| {
            let axis = ["_x", "_y", "_z"]
                .iter()
                .position(|end| argument.kind.ends_with(end));
            (sizes[axis.unwrap_or(0)].to_le_bytes().to_vec(), basis)
        };
        let is_float = argument.is_float();
        let float = |value: f64| match argument.size {
            8 => known(value.to_bits()),
            _ => known((value as f32).to_bits().into()),
        };
        Ok(
            match (argument.kind.as_str(), self.launch.argument(index)) {
                ("by_value", Some(_)) if argument.size > 8 => {
                    bail!(
                        "argument {index} has {} bytes, so it cannot be given as a number",
                        argument.size
                    )
                }
                ("by_value", Some(&Number::Whole(value))) if is_float => float(value as f64),
                ("by_value", Some(&Number::Whole(value))) => known(value as u64),
                ("by_value", Some(&Number::Float(value))) => float(value),
                ("by_value", None) if is_float => (float(1.0).0, Basis::argument(index)),
                ("by_value", None) => {
                    let lowered = defaults.lowered.iter().find(|each| each.0 == index);
                    let first = lowered.map_or(
                        if argument.size == 1 {
                            1
                        } else {
                            defaults.number
                        },
                        |each| each.1,
                    );
                    // A struct's words differ, so that its pointers do.
                    let words = if argument.size > 8 {
                        argument.size.div_ceil(4) as u32
                    } else {
                        1
                    };
                    (
                        (0..words)
                            .flat_map(|word| (first + 128 * (word % 64)).to_le_bytes())
                            .collect(),
                        Basis::argument(index),
                    )
                }
                ("global_buffer", Some(Number::Whole(0))) => known(0),
                ("dynamic_shared_pointer", _) => {
                    let fixed = self.static_lds_bytes.next_multiple_of(256);
                    let earlier = self.signature.arguments[..index]
                        .iter()
                        .filter(|each| each.kind == argument.kind);
                    known(u64::from(fixed) + ((earlier.count() as u64) << 14))
                }
                (kind, _) if kind.starts_with("hidden_block_count") => {
                    along(start.grid, start.grid_basis)
                }
                (kind, _) if kind.starts_with("hidden_group_size") => {
                    along(start.block, start.block_basis)
                }
                ("hidden_grid_dims", _) => known(start.dimensions().into()),
                ("hidden_dynamic_lds_size", _) => {
                    known(self.launch.dynamic_lds_bytes.unwrap_or(0).into())
                }
                (kind, _) if argument.size == 8 && !kind.starts_with("hidden_global_offset") => {
                    known(dry::buffer(index % 512))
                }
                _ => known(0),
            },
        )
    }
}
