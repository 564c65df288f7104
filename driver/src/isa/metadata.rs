//! A code object's metadata: YAML in assembly and MessagePack in an ELF note, with the same keys.

use amdgpu::Gpu;
use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::model::{Allocation, Figures, Kernel, Launch, Target};

/// `A` is a kernel's list of arguments, which is quicker to ignore than to read.
#[derive(Deserialize)]
pub struct Metadata<A> {
    #[serde(rename = "amdhsa.kernels")]
    kernels: Option<Vec<Entry<A>>>,
    #[serde(rename = "amdhsa.target")]
    target: Option<String>,
}

#[derive(Deserialize)]
pub struct Entry<A> {
    #[serde(rename = ".args")]
    arguments: Option<A>,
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
    wave_size: Option<u32>,
    #[serde(rename = ".max_flat_workgroup_size")]
    max_workgroup_size: Option<u32>,
    #[serde(rename = ".reqd_workgroup_size")]
    required_workgroup_size: Option<[u32; 3]>,
}

#[derive(Clone, Deserialize)]
pub struct Argument {
    #[serde(rename = ".offset")]
    pub offset: usize,
    #[serde(rename = ".size")]
    pub size: usize,
    /// Such as `by_value`, `global_buffer` or `hidden_group_size_x`.
    #[serde(rename = ".value_kind")]
    pub kind: String,
    #[serde(rename = ".name")]
    pub name: Option<String>,
    #[serde(rename = ".type_name")]
    type_name: Option<String>,
}

/// What a kernel takes from its launch.
#[derive(Clone)]
pub struct Signature {
    pub arguments: Vec<Argument>,
    pub required_block: Option<[u32; 3]>,
}

impl Argument {
    /// Only OpenCL records that.
    pub fn is_float(&self) -> bool {
        matches!(self.type_name.as_deref(), Some("float" | "double"))
    }
}

impl Entry<Vec<Argument>> {
    pub fn signature(&self) -> Signature {
        Signature {
            arguments: self.arguments.clone().unwrap_or_default(),
            required_block: self.required_workgroup_size,
        }
    }
}

/// What the kernel descriptor says. The hardware goes by this, and not by the metadata.
#[derive(Clone, Copy, Default)]
pub struct Descriptor {
    /// More than the kernel uses, when it asks for few waves.
    pub vgpr: u32,
    pub sgpr: u32,
    pub lds_bytes: u32,
    pub scratch_bytes: u32,
    pub wgp_mode: bool,
}

/// The unit in which a descriptor counts SGPRs.
pub const SGPR_GRANULE: u32 = 8;

impl<A: DeserializeOwned> Metadata<A> {
    pub fn from_yaml(text: &str) -> Result<Self> {
        // The default budget is too small for a module with thousands of kernels.
        let options = serde_saphyr::options! { budget: None, with_snippet: false };
        serde_saphyr::from_str_with_options(text, options).context("cannot read `.amdgpu_metadata`")
    }

    pub fn from_message_pack(bytes: &[u8]) -> Result<Self> {
        let mut deserializer = rmp_serde::Deserializer::from_read_ref(bytes);
        deserializer.set_max_depth(32);
        Metadata::deserialize(&mut deserializer).context("cannot read the metadata note")
    }

    pub fn target(&self) -> Option<Target> {
        Target::within(self.target.as_ref()?)
    }

    pub fn kernels(&self) -> &[Entry<A>] {
        self.kernels.as_deref().unwrap_or_default()
    }
}

impl<A> Entry<A> {
    /// The symbol of the kernel's code.
    pub fn name(&self) -> &str {
        self.symbol.strip_suffix(".kd").unwrap_or(&self.symbol)
    }

    /// The kernel with its resources and occupancy, but without instruction counts.
    pub fn kernel(&self, target: &Target, descriptor: &Descriptor) -> Result<Kernel> {
        let (Some(_), Some(_), Some(scratch_bytes), Some(lds_bytes)) =
            (self.vgpr, self.sgpr, self.scratch_bytes, self.lds_bytes)
        else {
            bail!(
                "the metadata of `{}` lacks a register count or a segment size",
                self.name()
            );
        };
        ensure!(
            descriptor.scratch_bytes <= scratch_bytes,
            "`{}` has more scratch in its descriptor than in its metadata",
            self.name()
        );
        let lds_bytes = lds_bytes.max(descriptor.lds_bytes);
        let required = (self.required_workgroup_size)
            .and_then(|sizes| sizes.into_iter().try_fold(1, u32::checked_mul))
            .filter(|&size| size > 0);
        let max_workgroup_size = required.or(self.max_workgroup_size);
        let allocation = || {
            let gpu = self.gpu(target, descriptor.wgp_mode)?;
            let round = |count: u32, granule| count.max(1).checked_next_multiple_of(granule);
            let counted_sgprs = gpu.processor.sgprs.map(|_| descriptor.sgpr);
            Some(Allocation {
                wave_size: gpu.wave_size,
                wgp_mode: gpu.wgp_mode,
                reserved_vgpr: round(descriptor.vgpr, gpu.descriptor_granule())?,
                reserved_sgpr: counted_sgprs.map_or(Some(0), |count| round(count, SGPR_GRANULE))?,
                static_lds_bytes: lds_bytes,
                needs_dynamic_lds: false,
                min_workgroup_size: required.unwrap_or(1),
                max_workgroup_size: max_workgroup_size?,
                likely_workgroup_size: None,
            })
        };
        let mut kernel = Kernel {
            name: self.name().to_owned(),
            target: target.processor.clone(),
            target_features: target.features.clone(),
            max_workgroup_size,
            allocation: allocation(),
            figures: Figures {
                vgpr: self.vgpr,
                agpr: self.agpr,
                sgpr: self.sgpr,
                vgpr_spills: self.vgpr_spills,
                sgpr_spills: self.sgpr_spills,
                scratch_bytes: self.scratch_bytes,
                dynamic_stack: self.dynamic_stack,
                lds_bytes: Some(lds_bytes),
                ..Figures::default()
            },
            ..Kernel::default()
        };
        kernel.set_launch(Launch::default());
        Ok(kernel)
    }

    /// `wgp_mode` is the descriptor's bit.
    pub fn gpu(&self, target: &Target, wgp_mode: bool) -> Option<Gpu> {
        let processor = *target.facts()?;
        // From gfx13 on, code does not record its mode, so the default is assumed.
        let wgp_mode = wgp_mode || processor.generation >= 13;
        Some(Gpu {
            processor,
            wave_size: self.wave_size.filter(|size| [32, 64].contains(size))?,
            wgp_mode: wgp_mode && processor.has_wgp_mode,
        })
    }
}
