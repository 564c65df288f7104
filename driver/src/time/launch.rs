//! The launch that a dry run starts from: what was given, and a fixed default for the rest.

use amdgpu::product::Product;
use anyhow::{Context, Result, bail, ensure};
use wave::dry::{self, Basis, Hardware, Inputs};

use super::code::Code;
use crate::isa::metadata::{Argument, Signature};
use crate::model::Kernel;
use crate::model::dispatch::{Dispatch, Number};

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
    pub kernel: &'a Kernel,
    pub product: &'static Product,
    pub signature: Signature,
    pub inputs: Inputs,
    pub dispatch: Dispatch,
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
        let own = self.kernel.allocation.as_ref()?;
        let required = Some(own.max_workgroup_size).filter(|&most| most == own.min_workgroup_size);
        let shape = self.dispatch.block.and_then(|block| block.threads().ok());
        shape.or(self.kernel.launch.block_size).or(required)
    }

    pub fn launch(&self, code: &Code, defaults: &Defaults) -> Result<dry::Launch> {
        let gpu = self.kernel.gpu().context("its occupancy is unknown")?;
        let hardware = Hardware {
            lanes: gpu.wave_size as usize,
            line_bytes: self.product.line_bytes.into(),
            l1_bytes_per_cycle: self.product.l1_bytes_per_cycle.into(),
            lds_banks: self.product.lds_banks as usize,
            has_group_in_ttmps: gpu.processor.generation >= 12,
            packs_coordinates: gpu.processor.generation >= 11
                || gpu.processor.agprs == amdgpu::Agprs::Shared,
        };
        let most = self.kernel.max_workgroup_size.unwrap_or(DEFAULT_THREADS);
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
        let (block, block_basis) = match self.dispatch.block.map(|block| block.axes()).or(required)
        {
            Some(block) => (block, Basis::default()),
            None if !has_rows => ([threads, 1, 1], Basis::default()),
            None if threads.is_multiple_of(defaults.width) => {
                ([defaults.width, threads / defaults.width, 1], Basis::SHAPE)
            }
            None => ([threads, 1, 1], Basis::SHAPE),
        };
        let mut launch = dry::Launch {
            hardware,
            inputs: self.inputs,
            block,
            grid: self.dispatch.grid.map_or([1; 3], |grid| grid.axes()),
            block_basis,
            grid_basis: if self.dispatch.grid.is_some() {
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
            let (bytes, basis) = self.value(index, argument, &launch, defaults)?;
            launch
                .arguments
                .resize(end.max(launch.arguments.len()), Default::default());
            let filled = bytes
                .into_iter()
                .chain(std::iter::repeat(0))
                .map(|byte| (byte, basis));
            launch.arguments[argument.offset..end]
                .iter_mut()
                .zip(filled)
                .for_each(|(place, byte)| *place = byte);
        }
        Ok(launch)
    }

    fn value(
        &self,
        index: usize,
        argument: &Argument,
        launch: &dry::Launch,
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
            match (argument.kind.as_str(), self.dispatch.arguments.get(&index)) {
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
                    let own = self
                        .kernel
                        .allocation
                        .as_ref()
                        .map_or(0, |own| own.static_lds_bytes.next_multiple_of(256));
                    let earlier = self.signature.arguments[..index]
                        .iter()
                        .filter(|each| each.kind == argument.kind);
                    known(u64::from(own) + ((earlier.count() as u64) << 14))
                }
                (kind, _) if kind.starts_with("hidden_block_count") => {
                    along(launch.grid, launch.grid_basis)
                }
                (kind, _) if kind.starts_with("hidden_group_size") => {
                    along(launch.block, launch.block_basis)
                }
                ("hidden_grid_dims", _) => known(launch.dimensions().into()),
                ("hidden_dynamic_lds_size", _) => {
                    known(self.kernel.launch.dynamic_lds_bytes.unwrap_or(0).into())
                }
                (kind, _) if argument.size == 8 && !kind.starts_with("hidden_global_offset") => {
                    known(dry::buffer(index % 512))
                }
                _ => known(0),
            },
        )
    }
}
