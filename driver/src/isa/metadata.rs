//! A code object's metadata: YAML in assembly and MessagePack in an ELF note, with the same keys.

use amdgpu::Gpu;
use amdgpu::occupancy::Demand;
use anyhow::{Context, Result, bail};
use serde::Deserialize;

use crate::model::{Figures, Kernel, Target};

/// The processors on which the occupancy model has been compared with a compiler's.
const VERIFIED: [&str; 5] = ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1200"];

#[derive(Deserialize)]
pub struct Metadata {
    #[serde(rename = "amdhsa.kernels")]
    kernels: Option<Vec<Entry>>,
    #[serde(rename = "amdhsa.target")]
    target: Option<String>,
}

#[derive(Deserialize)]
pub struct Entry {
    #[serde(rename = ".symbol")]
    symbol: String,
    #[serde(rename = ".vgpr_count")]
    vgpr: Option<u32>,
    #[serde(rename = ".agpr_count")]
    agpr: Option<u32>,
    #[serde(rename = ".sgpr_count")]
    sgpr: Option<u32>,
    #[serde(rename = ".vgpr_spill_count")]
    vgpr_spills: Option<u32>,
    #[serde(rename = ".sgpr_spill_count")]
    sgpr_spills: Option<u32>,
    #[serde(rename = ".private_segment_fixed_size")]
    scratch_bytes: Option<u32>,
    #[serde(rename = ".uses_dynamic_stack")]
    dynamic_stack: Option<bool>,
    #[serde(rename = ".group_segment_fixed_size")]
    lds_bytes: Option<u32>,
    #[serde(rename = ".wavefront_size")]
    pub wave_size: Option<u32>,
    #[serde(rename = ".max_flat_workgroup_size")]
    max_workgroup_size: Option<u32>,
    #[serde(rename = ".reqd_workgroup_size")]
    required_workgroup_size: Option<[u32; 3]>,
}

/// What bears on occupancy and is not in the metadata.
#[derive(Clone, Copy)]
pub struct Descriptor {
    /// More than the kernel uses, when it asks for few waves.
    pub allocated_vgpr: Option<u32>,
    pub wgp_mode: bool,
    /// From llc's comment. llc also knows the smallest work-group size, which is recorded nowhere else.
    pub compiler_occupancy: Option<u32>,
}

/// What a launcher adds to a kernel, where that is known.
#[derive(Clone, Copy, Default)]
pub struct Launch {
    pub dynamic_lds_bytes: u32,
    pub workgroup_size: Option<u32>,
}

impl Metadata {
    pub fn from_yaml(text: &str) -> Result<Metadata> {
        // The default budget is too small for a module with thousands of kernels.
        let options = serde_saphyr::options! { budget: None, with_snippet: false };
        serde_saphyr::from_str_with_options(text, options).context("cannot read `.amdgpu_metadata`")
    }

    pub fn from_message_pack(bytes: &[u8]) -> Result<Metadata> {
        let mut deserializer = rmp_serde::Deserializer::from_read_ref(bytes);
        deserializer.set_max_depth(32);
        Metadata::deserialize(&mut deserializer).context("cannot read the metadata note")
    }

    pub fn target(&self) -> Option<Target> {
        Target::within(self.target.as_ref()?)
    }

    pub fn kernels(&self) -> &[Entry] {
        self.kernels.as_deref().unwrap_or_default()
    }
}

impl Entry {
    /// The symbol of the kernel's code.
    pub fn name(&self) -> &str {
        self.symbol.strip_suffix(".kd").unwrap_or(&self.symbol)
    }

    /// The kernel with its resources and occupancy, but without instruction counts.
    pub fn kernel(
        &self,
        target: &Target,
        descriptor: &Descriptor,
        launch: Launch,
    ) -> Result<Kernel> {
        let (Some(vgpr), Some(sgpr), Some(_), Some(static_lds_bytes)) =
            (self.vgpr, self.sgpr, self.scratch_bytes, self.lds_bytes)
        else {
            bail!(
                "the metadata of `{}` lacks a register count or a segment size",
                self.name()
            );
        };
        let lds_bytes = static_lds_bytes.saturating_add(launch.dynamic_lds_bytes);
        let required = self.required_workgroup_size.and_then(|sizes| {
            sizes
                .into_iter()
                .try_fold(1, u32::checked_mul)
                .filter(|&size| size > 0)
        });
        let fixed_size = launch.workgroup_size.or(required);
        let max_workgroup_size = fixed_size.or(self.max_workgroup_size);
        let occupancy = || {
            let gpu = Gpu {
                processor: target
                    .facts()
                    .filter(|each| VERIFIED.contains(&each.name))?,
                wave_size: self.wave_size?,
                wgp_mode: descriptor.wgp_mode,
            };
            gpu.occupancy(&Demand {
                vgpr,
                allocated_vgpr: descriptor.allocated_vgpr,
                sgpr,
                lds_bytes,
                workgroup_sizes: fixed_size.unwrap_or(1)..=max_workgroup_size?,
                ceiling: descriptor.compiler_occupancy,
            })
        };
        let (occupancy, occupancy_limit) = occupancy().unzip();
        Ok(Kernel {
            name: self.name().to_owned(),
            target: target.processor.clone(),
            max_workgroup_size,
            occupancy_limit,
            figures: Figures {
                vgpr: self.vgpr,
                agpr: self.agpr,
                sgpr: self.sgpr,
                vgpr_spills: self.vgpr_spills,
                sgpr_spills: self.sgpr_spills,
                scratch_bytes: self.scratch_bytes,
                dynamic_stack: self.dynamic_stack,
                lds_bytes: Some(lds_bytes),
                occupancy,
                ..Figures::default()
            },
            ..Kernel::default()
        })
    }
}
