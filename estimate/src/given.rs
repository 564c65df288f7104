//! The launch that a dry run starts from: what was given, and a fixed default for the rest.

use std::ops::RangeInclusive;

use amdgpu::Gpu;
use amdgpu::product::Product;
use anyhow::{Result, ensure};
use isa::metadata::{Argument, Inputs, Kind, Signature};
use wave::dry::{self, Basis, Guess, Hardware, Start};

use crate::arguments::{Arguments, float_bits};
use crate::code::Code;
use crate::launch::Launch;

const DEFAULT_THREADS: u32 = 256;
/// No kernel's arguments are longer.
const MAX_ARGUMENT_BYTES: usize = 1 << 20;
/// Debug info is read for at least so many bytes of an argument.
const MAX_DESCRIBED_BYTES: usize = 1024;

/// What stands in for all that was not given.
pub struct Defaults {
    /// A count, a size or a pitch. As a float it is just above zero.
    pub number: u32,
    /// An argument that only chooses among cases.
    pub choice: u32,
    /// How many threads lie along x, in a block of several dimensions.
    pub width: u32,
    /// The group that is run, along each axis, where there is no grid.
    pub group: u32,
    pub guess: Guess,
}

/// The usual ones, and the others that are tried. Two estimates are compared row by row, so a change needs a new `MODEL`.
#[rustfmt::skip]
pub const DEFAULTS: [Defaults; 3] = [
    Defaults { number: 4096, choice: 1, width: 64, group: 0, guess: Guess { data: (1024, 16), lean: 4.0, turns: 16 } },
    Defaults { number: 1032, choice: 2, width: 16, group: 0, guess: Guess { data: (64, 4), lean: 2.0, turns: 4 } },
    Defaults { number: 12288, choice: 1, width: 32, group: 3, guess: Guess { data: (2048, 32), lean: 8.0, turns: 64 } },
];

/// A kernel, with all that is known of its launch.
#[derive(Clone)]
pub struct Given<'a> {
    pub product: &'static Product,
    pub gpu: Gpu,
    pub signature: Signature,
    pub inputs: Inputs,
    /// The threads that a block may have.
    pub block_sizes: RangeInclusive<u32>,
    pub static_lds_bytes: u32,
    /// Whether its author writes Triton, and not C.
    pub is_triton: bool,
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
            .filter(|argument| !argument.is_hidden())
    }

    /// The threads in a block, if that is known.
    pub fn threads(&self) -> Option<u32> {
        let (fewest, most) = self.block_sizes.clone().into_inner();
        self.launch.block_size.or((fewest == most).then_some(most))
    }

    pub fn start(&self, code: &Code, arguments: &Arguments, defaults: &Defaults) -> Result<Start> {
        let gpu = self.gpu;
        let hardware = Hardware {
            lanes: gpu.wave_size as usize,
            line_bytes: self.product.line_bytes.into(),
            l1_bytes_per_cycle: self.product.l1_bytes_per_cycle.into(),
            lds_banks: self.product.lds_banks as usize,
            reads_lds_in_order: gpu.processor.generation >= 12,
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
        // With no grid, there is a thread for each of the default's elements.
        let covering = [0, 1, 2].map(|axis| match axis < 2 && self.inputs.group_numbers[axis] {
            true => defaults.number.div_ceil(block[axis].max(1)),
            false => 1,
        });
        let mut start = Start {
            guess: defaults.guess,
            in_full: None,
            only_first: None,
            digests_stores: false,
            hardware,
            inputs: self.inputs,
            block,
            grid: self.launch.grid.map_or(covering, |grid| grid.axes()),
            block_basis,
            grid_basis: if self.launch.grid.is_some() {
                Basis::default()
            } else {
                Basis::GRID
            },
            arguments: Vec::new(),
            regions: self
                .launch
                .recorded
                .iter()
                .flat_map(|recorded| recorded.regions(code))
                .collect(),
        };
        for (index, argument) in self.signature.arguments.iter().enumerate() {
            let end = argument.offset.saturating_add(argument.size);
            ensure!(
                end <= MAX_ARGUMENT_BYTES,
                "its metadata has an argument out of range"
            );
            let (bytes, basis) = match argument.kind == "by_value" && arguments.is_choice(argument)
            {
                true => (defaults.choice.to_le_bytes().into(), Basis::argument(index)),
                false => self.default_value(index, argument, &start, defaults),
            };
            start
                .arguments
                .resize(end.max(start.arguments.len()), Default::default());
            let padded = bytes.into_iter().chain(std::iter::repeat(0));
            put(&mut start.arguments[argument.offset..end], padded, basis);
            // Padding is loaded with the fields beside it, and means nothing.
            let is_padding = |at: &usize| {
                argument.fields.iter().all(|field| {
                    !(field.offset..field.offset.saturating_add(field.size)).contains(at)
                })
            };
            for at in (0..argument.size.min(MAX_DESCRIBED_BYTES))
                .filter(|at| !argument.fields.is_empty() && is_padding(at))
            {
                start.arguments[argument.offset + at].1 = Basis::default();
            }
            // In a struct, a word may be the upper half of a pointer, or of a count.
            let words = arguments.uses.range(argument.offset..end);
            for (&at, own) in
                words.filter(|(at, _)| argument.size > 8 && *at % 8 == 4 && **at > argument.offset)
            {
                if own.as_pointer {
                    let address = dry::buffer(512 + at / 8 % 256);
                    put(
                        &mut start.arguments[at - 4..end],
                        address.to_le_bytes(),
                        Basis::default(),
                    );
                } else if own.as_upper_half {
                    put(&mut start.arguments[at..end], [0; 4], basis);
                }
            }
        }
        let stated = arguments
            .values
            .iter()
            .map(|(at, value)| (at, &value.bytes));
        for (&at, bytes) in arguments.recorded.iter().chain(stated) {
            put(
                &mut start.arguments[at..],
                bytes.iter().copied(),
                Basis::default(),
            );
        }
        Ok(start)
    }

    fn default_value(
        &self,
        index: usize,
        argument: &Argument,
        start: &Start,
        defaults: &Defaults,
    ) -> (Vec<u8>, Basis) {
        let known = |value: u64| (value.to_le_bytes().to_vec(), Basis::default());
        let assumed = |value: u64| (value.to_le_bytes().to_vec(), Basis::argument(index));
        let along = |sizes: [u32; 3], basis| {
            let axis = ["_x", "_y", "_z"]
                .iter()
                .position(|end| argument.kind.ends_with(end));
            (sizes[axis.unwrap_or(0)].to_le_bytes().to_vec(), basis)
        };
        match argument.kind.as_str() {
            "by_value" if argument.type_kind() == Some(Kind::Float) => {
                assumed(float_bits(1.0, argument.size).unwrap_or(0))
            }
            "by_value" if argument.size == 1 => assumed(1),
            "by_value" if argument.size <= 8 => assumed(defaults.number.into()),
            // A struct's words differ, so that a range in it is not empty.
            "by_value" => {
                let words = (0..argument.size.div_ceil(4) as u32)
                    .map(|word| defaults.number + 128 * (word % 64));
                (
                    words.flat_map(u32::to_le_bytes).collect(),
                    Basis::argument(index),
                )
            }
            "dynamic_shared_pointer" => {
                let fixed = self.static_lds_bytes.next_multiple_of(256);
                let earlier = self.signature.arguments[..index]
                    .iter()
                    .filter(|other| other.kind == argument.kind);
                known(u64::from(fixed) + ((earlier.count() as u64) << 14))
            }
            kind if kind.starts_with("hidden_block_count") => along(start.grid, start.grid_basis),
            kind if kind.starts_with("hidden_group_size") => along(start.block, start.block_basis),
            "hidden_grid_dims" => known(start.dimensions().into()),
            "hidden_dynamic_lds_size" => known(self.launch.dynamic_lds_bytes.unwrap_or(0).into()),
            kind if argument.size == 8 && !kind.starts_with("hidden_global_offset") => {
                known(dry::buffer(index % 512))
            }
            _ => known(0),
        }
    }
}

fn put(places: &mut [(u8, Basis)], bytes: impl IntoIterator<Item = u8>, basis: Basis) {
    for (place, byte) in places.iter_mut().zip(bytes) {
        *place = (byte, basis);
    }
}
