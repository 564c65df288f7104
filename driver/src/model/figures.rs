//! A kernel's static counts. One list defines the JSON fields, the CSV columns and the policy's keys.

use serde::{Deserialize, Serialize};

macro_rules! figures {
    ($($(#[doc = $doc:literal])* $field:ident $variant:ident: $type:ty = $label:literal,)*) => {
        /// `None` is "unknown", which is never the same as 0.
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub struct Figures {
            $($(#[doc = $doc])* pub $field: Option<$type>,)*
        }

        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[derive(Serialize, Deserialize, clap::ValueEnum)]
        #[serde(rename_all = "snake_case")]
        #[value(rename_all = "snake_case")]
        pub enum Figure {
            $($variant,)*
        }

        impl Figures {
            /// The figure as a number; yes is 1 and no is 0.
            pub fn get(&self, figure: Figure) -> Option<u64> {
                match figure {
                    $(Figure::$variant => self.$field.map(u64::from),)*
                }
            }
        }

        impl Figure {
            /// Every figure, the most telling first.
            pub const ALL: &[Figure] = &[$(Figure::$variant,)*];

            /// Its name in JSON, CSV and `wavefit.toml`.
            pub fn key(self) -> &'static str {
                match self {
                    $(Figure::$variant => stringify!($field),)*
                }
            }

            /// Its name at the head of a column.
            pub fn label(self) -> &'static str {
                match self {
                    $(Figure::$variant => $label,)*
                }
            }
        }
    };
}

figures! {
    /// Bytes per lane, callees included. A lower bound when the stack is dynamic.
    scratch_bytes ScratchBytes: u32 = "scratch",
    dynamic_stack DynamicStack: bool = "dynamic stack",
    /// Waves per SIMD, in whole work-groups. With 0, the kernel cannot launch.
    occupancy Occupancy: u32 = "waves",
    vgpr_spills VgprSpills: u32 = "v-spills",
    sgpr_spills SgprSpills: u32 = "s-spills",
    lds_bytes LdsBytes: u32 = "LDS",
    /// The metadata's count, which includes AGPRs.
    vgpr Vgpr: u32 = "VGPRs",
    agpr Agpr: u32 = "AGPRs",
    sgpr Sgpr: u32 = "SGPRs",
    /// This and the figures below cover the kernel's own body, without the functions it calls.
    instructions Instructions: u32 = "instructions",
    code_bytes CodeBytes: u32 = "code bytes",
    scratch_loads ScratchLoads: u32 = "scratch loads",
    scratch_stores ScratchStores: u32 = "scratch stores",
    ds_reads DsReads: u32 = "LDS reads",
    ds_writes DsWrites: u32 = "LDS writes",
    matrix_instructions MatrixInstructions: u32 = "matrix",
    flat_accesses FlatAccesses: u32 = "flat accesses",
    folded_flat_offsets FoldedFlatOffsets: u32 = "folded offsets",
}

impl Figures {
    pub fn uses_scratch(&self) -> bool {
        self.scratch_bytes > Some(0) || self.dynamic_stack == Some(true)
    }

    /// Whether both agree in all that the hardware is told.
    pub(crate) fn has_resources_of(&self, other: &Figures) -> bool {
        use Figure::*;
        let is_same = |&figure: &Figure| self.get(figure) == other.get(figure);
        [ScratchBytes, Vgpr, Sgpr, LdsBytes, Occupancy]
            .iter()
            .all(is_same)
    }

    /// SGPRs spill to VGPRs, and only those to memory.
    pub fn spills_to_memory(&self) -> bool {
        self.uses_scratch() && self.vgpr_spills > Some(0)
    }

    pub fn has_spills(&self) -> bool {
        self.vgpr_spills > Some(0) || self.sgpr_spills > Some(0)
    }
}

impl Figure {
    pub fn more_is_better(self) -> bool {
        matches!(self, Figure::Occupancy | Figure::FoldedFlatOffsets)
    }

    /// How far `new` is on the bad side of `old`; negative for an improvement.
    pub fn loss(self, old: u64, new: u64) -> i64 {
        let growth = new.cast_signed() - old.cast_signed();
        if self.more_is_better() {
            -growth
        } else {
            growth
        }
    }

    /// `80 → 0`, or one value where nothing changed.
    pub fn change(self, old: Option<u64>, new: Option<u64>) -> String {
        if old == new {
            self.show(new)
        } else {
            format!("{} → {}", self.show(old), self.show(new))
        }
    }

    /// The same from one build to another.
    pub fn between(self, old: &Figures, new: &Figures) -> String {
        self.change(old.get(self), new.get(self))
    }

    /// A value of this figure, for people.
    pub fn show(self, value: Option<u64>) -> String {
        match (self, value) {
            (_, None) => "?".into(),
            (Figure::DynamicStack, Some(0)) => "no".into(),
            (Figure::DynamicStack, Some(_)) => "yes".into(),
            (_, Some(number)) => number.to_string(),
        }
    }
}
