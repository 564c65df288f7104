//! What each major version of LLVM can do. Nothing else in Rust compares versions.
//!
//! For the next LLVM, widen the ranges below and add what it changes to [`Ability`]. The build then
//! asks for the rest: a cargo feature in `passes/Cargo.toml`, and in `passes/shim/version.h` any
//! call whose spelling in C++ has changed. `llvm-version.txt` names the default version.

use std::ops::RangeInclusive;

/// The versions that the passes can be built for.
pub const WITH_PASSES: RangeInclusive<u32> = 19..=22;
/// The clangs whose figures and remarks wavefit has been tried with.
pub const TRIED: RangeInclusive<u32> = 19..=23;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ability {
    /// A function's attribute can choose its scheduler.
    ChoosesScheduler,
    /// A plugin can add passes to the code generator.
    HooksCodeGenerator,
    /// LLVM's own promotion can be held to so many registers.
    LimitsPromotion,
    /// llc takes a pass plugin, and clang loads one before it reads the plugin's options.
    LoadsPluginsEarly,
    /// Version 2 of the plugin interface, which has one more callback.
    SecondPluginInterface,
    /// The optimizer leaves out an `amdgpu-waves-per-eu` that the block size implies.
    OmitsImpliedWaves,
    /// An option keeps the accumulators of matrix instructions in VGPRs.
    ChoosesMatrixForm,
}

impl Ability {
    /// The first version that has it.
    pub const fn since(self) -> u32 {
        use Ability::*;
        match self {
            ChoosesScheduler => 20,
            HooksCodeGenerator | LimitsPromotion | ChoosesMatrixForm => 21,
            LoadsPluginsEarly | SecondPluginInterface | OmitsImpliedWaves => 22,
        }
    }

    pub const fn is_in(self, major: u32) -> bool {
        major >= self.since()
    }
}
