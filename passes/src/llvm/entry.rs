//! The functions that the host and the shim call. No panic leaves them.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

use inkwell::llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};

use super::messages::abort;
use super::shim::{self, Host, Text};
use super::version::{OPTIONAL_CALLBACKS, PLUGIN_API_VERSION};
use super::{Function, Module, handle};
use crate::options::Request;

/// LLVM's `PassPluginLibraryInfo`.
#[repr(C)]
pub struct PluginInfo {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register: Option<unsafe extern "C" fn(*mut c_void)>,
    /// A refusal leaves these unwritten.
    optional_callbacks: MaybeUninit<[usize; OPTIONAL_CALLBACKS]>,
}

/// This runs on loading, since `-load` calls nothing. Before LLVM 22 that is the only way into llc,
/// and the only way to have the options known by the time that clang reads `-mllvm`.
/// The unit tests have no LLVM to link it with.
#[cfg_attr(not(test), used, unsafe(link_section = ".init_array"))]
#[cfg_attr(test, expect(dead_code))]
static ON_LOAD: extern "C" fn() = load;

extern "C" fn load() {
    if shim::wavefit_fits_host() {
        // SAFETY: the host is the LLVM that the shim was built for.
        unsafe { shim::wavefit_load() };
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn llvmGetPassPluginInfo() -> PluginInfo {
    if !shim::wavefit_fits_host() {
        // The shim writes the result in place, and no more of it than an older host has room for.
        return shim::wavefit_refusal();
    }
    PluginInfo {
        api_version: PLUGIN_API_VERSION,
        name: c"wavefit".as_ptr(),
        version: concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast(),
        register: Some(shim::wavefit_register),
        optional_callbacks: MaybeUninit::zeroed(),
    }
}

#[unsafe(no_mangle)]
extern "C" fn wavefit_is_library(file: Text) -> bool {
    amdgpu::message::is_library(&file.read())
}

#[unsafe(no_mangle)]
extern "C" fn wavefit_accepts(pass: Text) -> bool {
    parse(&pass.read(), "").is_some()
}

/// # Safety
/// `host` is that of `function`, and both outlive the call.
#[unsafe(no_mangle)]
unsafe extern "C" fn wavefit_run(
    pass: Text,
    defaults: Text,
    host: Host,
    function: LLVMValueRef,
) -> bool {
    let Some(request) = parse(&pass.read(), &defaults.read()) else {
        return false;
    };
    // SAFETY: the caller's promise.
    let function = unsafe { Function::new(host, function) };
    let outcome = catch_unwind(AssertUnwindSafe(|| crate::run(&request, &function)));
    handle::expire_all();
    outcome.unwrap_or_else(|_| {
        let (pass, name) = (pass.read(), function.name());
        abort(&format!(
            "{pass} hit a bug in '{name}'; -wavefit-skip={name} works around it"
        ))
    })
}

/// # Safety
/// `host` is that of `module`, and both outlive the call.
#[unsafe(no_mangle)]
unsafe extern "C" fn wavefit_run_on_module(
    pass: Text,
    defaults: Text,
    host: Host,
    module: LLVMModuleRef,
) -> bool {
    let Some(request) = parse(&pass.read(), &defaults.read()) else {
        return false;
    };
    // SAFETY: the caller's promise.
    let module = unsafe { Module::new(host, module) };
    let outcome = catch_unwind(AssertUnwindSafe(|| crate::run_on_module(&request, &module)));
    handle::expire_all();
    outcome.unwrap_or_else(|_| {
        let pass = pass.read();
        abort(&format!(
            "{pass} hit a bug; -wavefit-skip=KERNEL keeps it out of a kernel and its callees"
        ))
    })
}

fn parse(pass: &str, defaults: &str) -> Option<Request> {
    Request::parse(pass, defaults).unwrap_or_else(|message| abort(&message))
}
