//! The functions that the host and the shim call. No panic leaves them.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

use amdgpu::llvm::Ability::SecondPluginInterface;
use inkwell::llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};

use crate::llvm::host::{self, FLAGS, abort};
use crate::llvm::{Function, Host, Module, Text, expire_all, messages};
use crate::options::Request;
use crate::{pipeline, switchboard, tuning};

/// In version 2 of the interface, an optional callback ends the struct.
const EXTRA_CALLBACKS: usize = host::can(SecondPluginInterface) as usize;

/// LLVM's `PassPluginLibraryInfo`.
#[repr(C)]
pub struct PluginInfo {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register: Option<unsafe extern "C" fn(*mut c_void)>,
    /// A refusal leaves these unwritten.
    extra_callbacks: MaybeUninit<[usize; EXTRA_CALLBACKS]>,
}

unsafe extern "C" {
    safe fn wavefit_fits_host() -> bool;
    safe fn wavefit_refusal() -> PluginInfo;
    fn wavefit_hook_code_generator();
    fn wavefit_register(builder: *mut c_void);
    fn wavefit_add_pass(passes: *mut c_void, name: Text, takes_module: bool);
}

/// This runs on loading, since `-load` calls nothing. Before LLVM 22 that is the only way into llc,
/// and the only way to have the options known by the time that clang reads `-mllvm`.
/// The unit tests have no LLVM to link it with.
#[cfg_attr(not(test), used, unsafe(link_section = ".init_array"))]
#[cfg_attr(test, expect(dead_code))]
static ON_LOAD: extern "C" fn() = load;

extern "C" fn load() {
    if wavefit_fits_host() {
        host::define_flags();
        // SAFETY: the host is the LLVM that the shim was built for.
        unsafe { wavefit_hook_code_generator() };
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn llvmGetPassPluginInfo() -> PluginInfo {
    if !wavefit_fits_host() {
        // The shim writes the result in place, and no more of it than an older host has room for.
        return wavefit_refusal();
    }
    PluginInfo {
        api_version: 1 + EXTRA_CALLBACKS as u32,
        name: c"wavefit".as_ptr(),
        version: concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast(),
        register: Some(wavefit_register),
        extra_callbacks: MaybeUninit::zeroed(),
    }
}

#[unsafe(no_mangle)]
extern "C" fn wavefit_is_library(file: Text) -> bool {
    amdgpu::message::is_library(&file.read())
}

#[unsafe(no_mangle)]
extern "C" fn wavefit_watches_frames() -> bool {
    messages::wanted()
}

#[unsafe(no_mangle)]
extern "C" fn wavefit_changes_code_generator() -> bool {
    !FLAGS.only_watches
}

#[unsafe(no_mangle)]
extern "C" fn wavefit_is_function_pass(pass: Text) -> bool {
    parse(&pass.read()).is_some_and(|request| !request.pass.takes_module())
}

/// # Safety
/// `passes` is a `ModulePassManager`.
#[unsafe(no_mangle)]
unsafe extern "C" fn wavefit_add_to_module(passes: *mut c_void, pass: Text) -> bool {
    let Some(request) = parse(&pass.read()) else {
        return false;
    };
    for stage in pipeline::stages(&pass.read(), &request) {
        // SAFETY: the caller's promise.
        unsafe { wavefit_add_pass(passes, Text::of(&stage), ours(&stage).pass.takes_module()) };
    }
    true
}

/// # Safety
/// `passes` is a `ModulePassManager`.
#[unsafe(no_mangle)]
unsafe extern "C" fn wavefit_extend_optimizer(passes: *mut c_void, at_end: bool) {
    // SAFETY: the caller's promise.
    unsafe { wavefit_add_to_module(passes, Text::of(pipeline::in_optimizer(at_end))) };
}

/// # Safety
/// `host` is that of `function`, and both outlive the call.
#[unsafe(no_mangle)]
unsafe extern "C" fn wavefit_run(pass: Text, host: Host, function: LLVMValueRef) -> bool {
    // SAFETY: the caller's promise.
    let (pass, function) = (pass.read(), unsafe { Function::new(host, function) });
    let run = || pipeline::run(&ours(&pass), &function);
    guarded(run).unwrap_or_else(|| {
        let name = function.name();
        abort(&format!(
            "{pass} hit a bug in '{name}'; -wavefit-skip={name} works around it"
        ))
    })
}

/// # Safety
/// As for [`wavefit_run`].
#[unsafe(no_mangle)]
unsafe extern "C" fn wavefit_run_late(host: Host, function: LLVMValueRef) -> bool {
    // SAFETY: the caller's promise.
    let run = |pass| unsafe { wavefit_run(Text::of(pass), host, function) };
    pipeline::IN_CODE_GENERATOR.map(run).contains(&true)
}

/// # Safety
/// `host` is that of `module`, and both outlive the call.
#[unsafe(no_mangle)]
unsafe extern "C" fn wavefit_run_on_module(pass: Text, host: Host, module: LLVMModuleRef) -> bool {
    // SAFETY: the caller's promise.
    let (pass, module) = (pass.read(), unsafe { Module::new(host, module) });
    guarded(|| pipeline::run_on_module(&ours(&pass), &module)).unwrap_or_else(|| {
        abort(&format!(
            "{pass} hit a bug; -wavefit-skip=KERNEL keeps it out of a kernel and its callees"
        ))
    })
}

/// # Safety
/// `module` outlives the call.
#[unsafe(no_mangle)]
unsafe extern "C" fn wavefit_bind_switches(module: LLVMModuleRef) -> bool {
    // SAFETY: the caller's promise. Neither of these asks for an analysis, so they need no host.
    let module = unsafe { Module::new(std::ptr::null_mut(), module) };
    tuning::resume(&module);
    switchboard::bind(&module)
}

#[unsafe(no_mangle)]
extern "C" fn wavefit_may_run(pass: Text, unit: Text) -> bool {
    switchboard::may_run(&pass.read(), &unit.read())
}

/// Absent if the pass panicked.
fn guarded(pass: impl FnOnce() -> bool) -> Option<bool> {
    let outcome = catch_unwind(AssertUnwindSafe(pass));
    expire_all();
    if matches!(outcome, Ok(true)) {
        messages::mark_as_changed();
    }
    outcome.ok()
}

fn parse(pass: &str) -> Option<Request> {
    Request::parse(pass, &FLAGS).unwrap_or_else(|message| abort(&message))
}

fn ours(pass: &str) -> Request {
    parse(pass).expect("the shim runs only passes that were accepted")
}
