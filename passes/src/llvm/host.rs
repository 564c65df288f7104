//! The program that loaded the plugin: its LLVM, its command line, and how to stop it.

use std::ffi::CStr;
use std::sync::LazyLock;

use amdgpu::llvm::Ability;
use inkwell::llvm_sys::core::LLVMDisposeMessage;
use inkwell::support::get_llvm_version;

use super::shim::{self, Text};
use crate::options::{self, Flags};

unsafe extern "C" {
    safe fn wavefit_define_flag(name: Text<'static>, value: Text<'static>, help: Text<'static>);
    fn wavefit_flag_value(name: Text, index: usize, value: &mut Text<'static>) -> bool;
    fn wavefit_swap_option(name: Text, value: &mut bool) -> bool;
    safe fn wavefit_has_pass(name: Text) -> bool;
    safe fn wavefit_abort(message: Text) -> !;
}

/// Every host has parsed its command line by the time that it builds a pipeline.
pub static FLAGS: LazyLock<Flags> =
    LazyLock::new(|| Flags::parse(values_of).unwrap_or_else(|message| abort(&message)));

pub fn define_flags() {
    for (name, value, help) in options::FLAGS {
        wavefit_define_flag(Text::of(name), Text::of(value), Text::of(help));
    }
}

fn values_of(flag: &str) -> Vec<&'static [u8]> {
    assert!(options::FLAGS.iter().any(|each| each.0 == flag));
    let value = |index| {
        let mut value = Text::of("");
        // SAFETY: the flag was defined on loading.
        unsafe { wavefit_flag_value(Text::of(flag), index, &mut value) }.then(|| value.items())
    };
    (0..).map_while(value).collect()
}

pub const fn can(ability: Ability) -> bool {
    ability.is_in(include!(concat!(env!("OUT_DIR"), "/llvm-major")))
}

pub fn version() -> String {
    let (major, minor, patch) = get_llvm_version();
    format!("{major}.{minor}.{patch}")
}

/// Whether the code generator has a pass that is registered by this name.
pub fn has_pass(name: &str) -> bool {
    wavefit_has_pass(Text::of(name))
}

/// Sets an option such as `-misched-cluster=false`, or else its opposite. Returns whether it was
/// set so before. Absent if it is none of the settings' options, or if this LLVM lacks it.
pub fn set_option(option: &str, is_set: bool) -> Option<bool> {
    let known = amdgpu::setting::is_known_option(option).then_some(option)?;
    let (name, on) = known.trim_start_matches('-').split_once('=')?;
    let mut value = (on == "true") == is_set;
    // SAFETY: the settings' options are all booleans.
    unsafe { wavefit_swap_option(Text::of(name), &mut value) }.then_some(value == (on == "true"))
}

/// A symbol as its author wrote it, without its parameters.
pub fn demangled(symbol: &str) -> String {
    // SAFETY: the shim returns a C string for the caller to free.
    unsafe {
        let raw = shim::wavefit_demangle(Text::of(symbol));
        let name = CStr::from_ptr(raw).to_string_lossy().into_owned();
        LLVMDisposeMessage(raw);
        name
    }
}

pub fn abort(message: &str) -> ! {
    wavefit_abort(Text::of(message))
}
