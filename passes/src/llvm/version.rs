//! Everything in the Rust code that differs between LLVM 19 and 22. `shim/version.h` has the rest.

use inkwell::values::InstructionOpcode as Opcode;

pub const PLUGIN_API_VERSION: u32 = if cfg!(feature = "llvm22") { 2 } else { 1 };

/// How many optional callbacks end LLVM's `PassPluginLibraryInfo`.
pub const OPTIONAL_CALLBACKS: usize = if cfg!(feature = "llvm22") { 1 } else { 0 };

/// Whether the optimizer gives each kernel the `amdgpu-waves-per-eu` that its block size implies.
pub const RECORDS_IMPLIED_WAVES: bool = cfg!(feature = "llvm21");

pub fn is_pointer_to_integer(opcode: Opcode) -> bool {
    #[cfg(feature = "llvm22")]
    if opcode == Opcode::PtrToAddr {
        return true;
    }
    opcode == Opcode::PtrToInt
}
