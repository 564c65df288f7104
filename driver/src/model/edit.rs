//! What an author can change about a kernel, or about how it is built. `explain` tries these.

use std::collections::{BTreeMap, BTreeSet};

use amdgpu::message::Location;
use amdgpu::setting::Setting;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Edit {
    Passes,
    /// The passes, with this size gate.
    Gate(u32),
    /// `#pragma unroll` on each loop whose counter indexes an array.
    UnrollIndexing,
    /// Of these callees.
    Inline(Vec<String>),
    DropVolatile,
    WavesPerEu(u32),
    LaunchBound(u32),
    /// `__restrict__` on the arguments in these places, which have these names.
    Restrict(BTreeMap<usize, Option<String>>),
    /// `#pragma unroll` with this count, on the loop that starts there.
    UnrollLoop(Location, u32),
    /// For the whole file, [`UNSAFE_ATOMICS`] or [`VGPR_FORM`].
    UnsafeAtomics,
    VgprForm,
}

pub const UNSAFE_ATOMICS: &str = "-munsafe-fp-atomics";
pub const VGPR_FORM: &str = "-amdgpu-mfma-vgpr-form=1";

pub type Edits = BTreeSet<Edit>;

impl Edit {
    /// The setting of `tune` that does the same.
    pub(crate) fn setting(&self) -> Option<Setting> {
        match *self {
            Edit::Gate(elements) => Some(Setting::MaxElements(elements)),
            Edit::WavesPerEu(waves) => Some(Setting::WavesPerEu(waves)),
            Edit::LaunchBound(threads) => Some(Setting::BlockSize(threads)),
            _ => None,
        }
    }

    pub(crate) fn brings_passes(&self) -> bool {
        matches!(self, Edit::Passes | Edit::Gate(_))
    }

    /// These aim at time, and must come before the optimiser.
    pub(crate) fn is_for_time(&self) -> bool {
        matches!(
            self,
            Edit::Restrict(_) | Edit::UnrollLoop(..) | Edit::UnsafeAtomics | Edit::VgprForm
        )
    }
}
