//! A code object's metadata: YAML in assembly and MessagePack in an ELF note, with the same keys.

use amdgpu::Target;
use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::parameters;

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
    name: Option<String>,
    #[serde(rename = ".type_name")]
    type_name: Option<String>,
    /// Only debug info has these.
    #[serde(skip)]
    pub fields: Vec<Field>,
}

/// A number or a pointer inside an argument, or the argument itself.
#[derive(Clone)]
pub struct Field {
    /// Such as `.range.end` or `.sizes[1]`. It is empty for the argument itself.
    pub path: String,
    /// From the start of the argument.
    pub offset: usize,
    pub size: usize,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
    Pointer,
}

/// What a kernel takes from its launch.
#[derive(Clone)]
pub struct Signature {
    pub arguments: Vec<Argument>,
    pub required_block: Option<[u32; 3]>,
}

impl Argument {
    /// As the source has it. clang adds `.coerce` to some.
    pub fn name(&self) -> Option<&str> {
        self.name.as_ref()?.split('.').next()
    }

    pub fn is_hidden(&self) -> bool {
        self.kind.starts_with("hidden_")
    }

    /// What it is, if it is no struct, and its type is on record. OpenCL's metadata has that.
    pub fn type_kind(&self) -> Option<Kind> {
        let described = self.fields.first().filter(|field| field.path.is_empty());
        match self.type_name.as_deref() {
            _ if self.kind != "by_value" => Some(Kind::Pointer),
            Some("half" | "float" | "double") => Some(Kind::Float),
            Some("char" | "short" | "int" | "long") => Some(Kind::Signed),
            Some("uchar" | "ushort" | "uint" | "ulong") => Some(Kind::Unsigned),
            _ => described.map(|field| field.kind),
        }
    }
}

impl Signature {
    /// Takes the names and the types in a linked code object's debug info, if that has them.
    pub fn describe(&mut self, code_object: &[u8], kernel: &str) -> Result<()> {
        let mut own = Vec::from_iter(
            self.arguments
                .iter_mut()
                .filter(|argument| !argument.is_hidden()),
        );
        let parameters = parameters::of(code_object, kernel, own.len());
        for (argument, (name, fields)) in own
            .iter_mut()
            .zip(parameters.context("its debug info is damaged")?)
        {
            (argument.name, argument.fields) = (name.or(argument.name.take()), fields);
        }
        Ok(())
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

/// What may come in a kernel's first SGPRs, in order: its directive's name, and its words.
pub const USER_SGPRS: [(&str, usize); 7] = [
    ("private_segment_buffer", 4),
    ("dispatch_ptr", 2),
    ("queue_ptr", 2),
    ("kernarg_segment_ptr", 2),
    ("dispatch_id", 2),
    ("flat_scratch_init", 2),
    ("private_segment_size", 1),
];
/// The place among those of the pointer to the arguments.
pub const ARGUMENTS_INPUT: usize = 3;

/// The registers that a kernel's descriptor asks the hardware to fill.
#[derive(Clone, Copy, Default)]
pub struct Inputs {
    /// Which of [`USER_SGPRS`] it gets.
    pub user_inputs: [bool; USER_SGPRS.len()],
    /// How many words of its arguments come in the SGPRs after those, and from which word on.
    pub preloaded_words: usize,
    pub first_preloaded_word: usize,
    pub user_sgprs: usize,
    /// Those, and the ones that follow them.
    pub sgprs: usize,
    pub group_numbers: [bool; 3],
    /// How many of a thread's coordinates it gets.
    pub dimensions: usize,
}

impl Inputs {
    fn sgprs_before(&self, input: usize) -> usize {
        let wanted = (0..input).filter(|&earlier| self.user_inputs[earlier]);
        wanted.map(|earlier| USER_SGPRS[earlier].1).sum()
    }

    /// The first SGPR of one of [`USER_SGPRS`].
    pub fn sgpr_of(&self, input: usize) -> Option<usize> {
        self.user_inputs[input].then(|| self.sgprs_before(input))
    }

    /// Each SGPR that holds a word of the arguments, with that word's offset.
    pub fn preloaded(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let offsets = (4 * self.first_preloaded_word..).step_by(4);
        let sgprs = self.sgprs_before(USER_SGPRS.len())..;
        sgprs.zip(offsets).take(self.preloaded_words.min(32))
    }

    /// From `COMPUTE_PGM_RSRC2` and the word after it in a kernel's descriptor.
    pub(crate) fn of_descriptor(resources: u32, properties: u32) -> Inputs {
        let user_sgprs = resources as usize >> 1 & 0x1f;
        Inputs {
            user_inputs: std::array::from_fn(|bit| properties >> bit & 1 == 1),
            preloaded_words: properties as usize >> 16 & 0x7f,
            first_preloaded_word: properties as usize >> 23,
            user_sgprs,
            sgprs: user_sgprs + (resources & 0x781).count_ones() as usize,
            group_numbers: [7, 8, 9].map(|bit| resources >> bit & 1 == 1),
            dimensions: 1 + (resources as usize >> 11 & 3).min(2),
        }
    }

    /// `directive` gives the value of one, by its name without `.amdhsa_`.
    pub(crate) fn of_directives(directive: impl Fn(&str) -> Option<usize>) -> Inputs {
        let user = |name: &str| directive(&format!("user_sgpr_{name}"));
        let has_system = |name: &str| directive(&format!("system_sgpr_{name}")) != Some(0);
        let mut inputs = Inputs {
            user_inputs: USER_SGPRS.map(|(name, _)| user(name) > Some(0)),
            preloaded_words: user("kernarg_preload_length").unwrap_or(0).min(32),
            first_preloaded_word: user("kernarg_preload_offset").unwrap_or(0).min(512),
            group_numbers: [0, 1, 2].map(|axis| {
                let given = directive(&format!(
                    "system_sgpr_workgroup_id_{}",
                    ["x", "y", "z"][axis]
                ));
                given.map_or(axis == 0, |flag| flag > 0)
            }),
            dimensions: 1 + directive("system_vgpr_workitem_id").unwrap_or(0).min(2),
            ..Inputs::default()
        };
        let implied = inputs.sgprs_before(USER_SGPRS.len()) + inputs.preloaded_words;
        inputs.user_sgprs = user("count").unwrap_or(implied).min(32);
        let others = ["workgroup_info", "private_segment_wavefront_offset"].map(has_system);
        let system = inputs.group_numbers.into_iter().chain(others);
        inputs.sgprs = inputs.user_sgprs + system.filter(|&is_given| is_given).count();
        inputs
    }
}
