//! The functions that the host and the shim call. No panic leaves them.

use std::ffi::{c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

use llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};

use super::messages::abort;
use super::shim::{self, Host, Text};
use super::{Function, Module, handle};
use crate::options::Request;

const LLVM_MAJOR: &str = include_str!("../../../llvm-version.txt").trim_ascii();
const PLUGIN_API_VERSION: u32 = 2;

/// LLVM's `PassPluginLibraryInfo`.
#[repr(C)]
pub struct PluginInfo {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register: unsafe extern "C" fn(*mut c_void),
    before_code_generation: *const c_void,
}

#[unsafe(no_mangle)]
pub extern "C" fn llvmGetPassPluginInfo() -> PluginInfo {
    let major = shim::wavefit_host_major();
    let fits = major.to_string() == LLVM_MAJOR;
    if fits {
        // SAFETY: the host is the LLVM that the shim was built for.
        unsafe { shim::wavefit_load() };
    } else {
        let host = match major {
            0 => "an older LLVM, or hides its own".to_owned(),
            _ => format!("LLVM {major}"),
        };
        eprintln!("error: the wavefit plugin needs LLVM {LLVM_MAJOR}, but this program has {host}");
    }
    PluginInfo {
        // No host knows version 0, so each refuses the plugin in its own way.
        api_version: if fits { PLUGIN_API_VERSION } else { 0 },
        name: c"wavefit".as_ptr(),
        version: concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast(),
        register: shim::wavefit_register,
        before_code_generation: std::ptr::null(),
    }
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
