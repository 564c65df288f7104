//! The functions of `passes/shim/`, as C declares them.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};

use llvm_sys::core::LLVMDisposeMessage;
use llvm_sys::prelude::{LLVMBasicBlockRef as Block, LLVMTypeRef, LLVMValueRef as Value};

use super::{IntegerFacts, Severity};

pub type Host = *mut c_void;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Text {
    pub data: *const u8,
    pub size: usize,
}

impl Text {
    pub fn of(text: &str) -> Self {
        Self {
            data: text.as_ptr(),
            size: text.len(),
        }
    }

    pub fn read(&self) -> Cow<'_, str> {
        if self.size == 0 {
            return "".into();
        }
        // SAFETY: whoever makes a `Text` keeps its bytes alive while it is in use.
        String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(self.data, self.size) })
    }
}

#[repr(C)]
pub struct RemarkPart {
    pub key: Text,
    pub value: Text,
}

#[repr(C)]
pub struct SourceVariable {
    pub name: Text,

    pub bits: u64,
}

unsafe extern "C" {
    pub fn wavefit_host_major() -> u32;
    pub fn wavefit_load();
    pub fn wavefit_register(builder: *mut c_void);
    pub fn wavefit_abort(message: Text) -> !;

    pub fn wavefit_integer_facts(host: Host, value: Value, at: Value) -> IntegerFacts;
    pub fn wavefit_is_divergent(host: Host, value: Value) -> bool;
    pub fn wavefit_is_divergent_use(host: Host, user: Value, operand: u32) -> bool;
    pub fn wavefit_dominates(host: Host, definition: Value, user: Value) -> bool;
    pub fn wavefit_block_dominates(host: Host, a: Block, b: Block) -> bool;
    pub fn wavefit_reverse_post_order(host: Host, out: *mut Block) -> usize;
    pub fn wavefit_loop_header(host: Host, block: Block, outer: bool) -> Block;
    pub fn wavefit_always_continues(instruction: Value) -> bool;
    pub fn wavefit_only_computes(instruction: Value) -> bool;
    pub fn wavefit_may_be_undef(value: Value) -> bool;
    pub fn wavefit_dereferenceable_bytes(host: Host, pointer: Value) -> u64;
    pub fn wavefit_index_bits(host: Host, pointer: LLVMTypeRef) -> u32;

    pub fn wavefit_forget_analyses(host: Host);
    pub fn wavefit_promote_to_ssa(host: Host, allocas: *const Value, count: usize);
    pub fn wavefit_clean_up(host: Host);
    pub fn wavefit_split_if_else(on: Value, before: Value, then: *mut Value, other: *mut Value);
    pub fn wavefit_split_if(on: Value, before: Value) -> Value;
    pub fn wavefit_split_loop(count: Value, before: Value, counter: *mut Value) -> Value;
    pub fn wavefit_move_before(instruction: Value, before: Value);

    pub fn wavefit_erase_if_dead(value: Value);
    pub fn wavefit_forget_variable(alloca: Value);

    pub fn wavefit_wants_remarks(host: Host, pass: *const c_char) -> bool;
    pub fn wavefit_remark(
        host: Host,
        severity: Severity,
        pass: *const c_char,
        name: Text,
        at: Value,
        parts: *const RemarkPart,
        count: usize,
    );
    pub fn wavefit_source_variable(value: Value, out: *mut SourceVariable) -> bool;
    pub fn wavefit_variable_in_scope(at: Value, bytes: u64) -> Text;
    pub fn wavefit_demangle(symbol: Text) -> *mut c_char;

    pub fn wavefit_place(instruction: Value) -> *mut c_char;
    pub fn wavefit_loop_place(host: Host, header: Block) -> *mut c_char;
    pub fn wavefit_max_trips(host: Host, header: Block) -> u32;
    pub fn wavefit_ask_to_unroll(host: Host, header: Block);
}

/// Copies and frees a string that LLVM or the shim allocated.
pub fn take_message(raw: *mut c_char) -> String {
    let text = ffi!(CStr::from_ptr(raw)).to_string_lossy().into_owned();
    ffi!(LLVMDisposeMessage(raw));
    text
}
