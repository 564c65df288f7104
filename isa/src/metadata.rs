//! A code object's metadata: YAML in assembly and MessagePack in an ELF note, with the same keys.

use amdgpu::Target;
use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;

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
    pub vgpr: Option<u32>,
    #[serde(rename = ".agpr_count")]
    pub agpr: Option<u32>,
    #[serde(rename = ".sgpr_count")]
    pub sgpr: Option<u32>,
    #[serde(rename = ".vgpr_spill_count")]
    pub vgpr_spills: Option<u32>,
    #[serde(rename = ".sgpr_spill_count")]
    pub sgpr_spills: Option<u32>,
    #[serde(rename = ".private_segment_fixed_size")]
    pub scratch_bytes: Option<u32>,
    #[serde(rename = ".uses_dynamic_stack")]
    pub dynamic_stack: Option<bool>,
    #[serde(rename = ".group_segment_fixed_size")]
    pub lds_bytes: Option<u32>,
    #[serde(rename = ".wavefront_size")]
    pub wave_size: Option<u32>,
    #[serde(rename = ".max_flat_workgroup_size")]
    pub max_workgroup_size: Option<u32>,
    #[serde(rename = ".reqd_workgroup_size")]
    pub required_workgroup_size: Option<[u32; 3]>,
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
}

/// The registers that a kernel's descriptor asks the hardware to fill.
#[derive(Clone, Copy, Default)]
pub struct Inputs {
    /// The scratch descriptor, the dispatch packet, the queue and the arguments, in this order.
    pub pointers: [bool; 4],
    pub user_sgprs: usize,
    /// Those, and the ones that follow them.
    pub sgprs: usize,
    pub group_numbers: [bool; 3],
    /// How many of a thread's coordinates it gets.
    pub dimensions: usize,
}
