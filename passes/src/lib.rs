//! The plugin's entry point. It accepts the pass names; the passes are not written yet.
#![allow(unsafe_code)]
use std::ffi::{c_char, c_void};

#[repr(C)]
pub struct PluginInfo(
    u32,
    *const c_char,
    *const c_char,
    unsafe extern "C" fn(*mut c_void),
    usize,
);
unsafe extern "C" {
    fn wavefit_register(builder: *mut c_void);
}
#[unsafe(no_mangle)]
pub extern "C" fn llvmGetPassPluginInfo() -> PluginInfo {
    PluginInfo(
        2,
        c"wavefit".as_ptr(),
        c"0.1.0".as_ptr(),
        wavefit_register,
        0,
    )
}
