//! The functions of `passes/shim/`, as C declares them.

use std::ffi::{c_char, c_void};
use std::marker::PhantomData;
use std::path::Path;

use amdgpu::message::Location;
use inkwell::basic_block::BasicBlock;
use inkwell::llvm_sys::prelude::{LLVMTypeRef, LLVMValueRef as Value};
use inkwell::values::InstructionValue;

#[repr(C)]
pub struct Effects {
    pub reads_memory: bool,
    pub writes_memory: bool,
    /// Whether it is a call that touches no memory but what its arguments point to.
    pub only_through_arguments: bool,
    pub has_side_effects: bool,
    pub is_convergent: bool,
    /// Whether it cannot fail, whatever its operands hold.
    pub is_safe_to_speculate: bool,
}

/// What is known of an integer, read as signed.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct IntegerFacts {
    pub min: i64,
    pub max: i64,
    pub zeros: u64,
    pub ones: u64,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub enum Severity {
    Passed,
    Missed,
    Analysis,
    Warning,
    Error,
}

pub type Host = *mut c_void;
// inkwell's types are transparent wrappers of LLVM's pointers.
pub type Block = BasicBlock<'static>;
type Instruction = InstructionValue<'static>;

#[repr(C)]
pub struct Pair(pub Value, pub Value);

/// An instruction, and a block that it can move to.
#[repr(C)]
pub struct Motion(pub Value, pub Block);

/// The fields of a [`MemoryPlace`](super::MemoryPlace).
#[repr(C)]
pub struct Read(pub Value, pub i64, pub bool);

/// Borrowed items. Whoever hands one over keeps them alive for the call, or for as long as the IR.
#[repr(C)]
pub struct Slice<'a, T> {
    data: *const T,
    size: usize,
    borrow: PhantomData<&'a [T]>,
}

pub type Text<'a> = Slice<'a, u8>;

impl<'a, T> Slice<'a, T> {
    pub fn of(items: &'a (impl AsRef<[T]> + ?Sized)) -> Self {
        let items = items.as_ref();
        Self {
            data: items.as_ptr(),
            size: items.len(),
            borrow: PhantomData,
        }
    }

    pub fn items(&self) -> &'a [T] {
        if self.size == 0 {
            return &[];
        }
        // SAFETY: the fields are private, so they come from `of` or from the shim.
        unsafe { std::slice::from_raw_parts(self.data, self.size) }
    }
}

impl Text<'_> {
    pub fn read(&self) -> String {
        String::from_utf8_lossy(self.items()).into_owned()
    }

    pub fn non_empty(&self) -> Option<String> {
        (self.size > 0).then(|| self.read())
    }
}

#[repr(C)]
pub struct Place<'a> {
    directory: Text<'a>,
    file: Text<'a>,
    line: u32,
    column: u32,
}

impl Place<'_> {
    /// With the file named as the compiler was given it.
    pub fn as_given(&self) -> Option<Location> {
        let (file, line, column) = (self.file.non_empty()?, self.line, self.column);
        Some(Location { file, line, column })
    }

    /// With the file's whole path. Line 0, which marks made-up code, is no location.
    pub fn whole(&self) -> Option<Location> {
        let given = self.as_given().filter(|given| given.line > 0)?;
        let path = Path::new(&self.directory.read()).join(&given.file);
        let file = path.display().to_string();
        Some(Location { file, ..given })
    }
}

unsafe extern "C" {
    pub fn wavefit_integer_facts(host: Host, value: Value, at: Instruction) -> IntegerFacts;
    pub fn wavefit_fold(instruction: Instruction, operands: Slice<Value>) -> Value;
    pub fn wavefit_is_divergent(host: Host, value: Value) -> bool;
    pub fn wavefit_is_divergent_use(host: Host, user: Instruction, operand: u32) -> bool;
    pub fn wavefit_dominates(host: Host, definition: Instruction, user: Instruction) -> bool;
    pub fn wavefit_block_dominates(host: Host, a: Block, b: Block) -> bool;
    pub fn wavefit_post_dominates(host: Host, a: Block, b: Block) -> bool;
    pub fn wavefit_is_for_gpu(host: Host) -> bool;
    pub fn wavefit_fingerprint(kernel: Value) -> u64;
    pub fn wavefit_reverse_post_order(host: Host, out: *mut Block) -> usize;
    pub fn wavefit_loop_header(host: Host, block: Block, outer: bool) -> Option<Block>;
    pub fn wavefit_always_continues(instruction: Instruction) -> bool;
    pub fn wavefit_sinking(host: Host, out: *mut Motion) -> usize;
    pub fn wavefit_effects(instruction: Instruction) -> Effects;
    pub fn wavefit_has_only_metadata(instruction: Instruction, kinds: Slice<Text>) -> bool;
    pub fn wavefit_read(host: Host, load: Instruction) -> Read;
    pub fn wavefit_instruction_count(host: Host) -> usize;
    pub fn wavefit_may_be_undef(value: Value) -> bool;
    pub fn wavefit_dereferenceable_bytes(host: Host, pointer: Value) -> u64;
    pub fn wavefit_llc_vectorises(host: Host, allocas: Slice<Value>, out: *mut bool);
    pub fn wavefit_index_bits(host: Host, pointer: LLVMTypeRef) -> u32;

    pub fn wavefit_forget_analyses(host: Host);
    pub fn wavefit_promote_to_ssa(host: Host, allocas: Slice<Value>);
    pub fn wavefit_begin_attempt(host: Host) -> Value;
    pub fn wavefit_end_attempt(host: Host, saved: Value, keeps_copy: bool);
    pub fn wavefit_clean_up(host: Host);
    pub fn wavefit_merge_repeats(host: Host);
    pub fn wavefit_split_if_else(condition: Value, before: Instruction) -> Pair;
    pub fn wavefit_split_loop(runs: Value, count: Value, before: Instruction) -> Pair;
    pub fn wavefit_hoist(instruction: Instruction, to: Block);
    pub fn wavefit_move_before(instruction: Instruction, before: Instruction);

    pub fn wavefit_erase_if_dead(instruction: Instruction);
    pub fn wavefit_forget_variable(alloca: Value);
    pub fn wavefit_describe_part(part: Value, whole: Value, offset: u64, bytes: u64);
    pub fn wavefit_member_at<'a>(alloca: Value, offset: u64, bytes: u64) -> Text<'a>;
    pub fn wavefit_marked_alloca(marker: Instruction) -> Value;
    pub fn wavefit_mark_lifetime(before: Instruction, alloca: Value, starts: bool);
    pub fn wavefit_drop_alias_facts(access: Instruction);

    pub fn wavefit_wants_remarks(host: Host, pass: *const c_char) -> bool;
    pub fn wavefit_remark(
        host: Host,
        severity: Severity,
        pass: *const c_char,
        name: Text,
        at: Instruction,
        keys_and_values: Slice<[Text; 2]>,
    );
    pub fn wavefit_warn(function: Value, message: Text);
    pub fn wavefit_source_variable<'a>(value: Value, name: &mut Text<'a>, bits: &mut u64) -> bool;
    pub fn wavefit_variable_in_scope<'a>(at: Instruction, bytes: u64) -> Text<'a>;
    pub fn wavefit_demangle(symbol: Text) -> *mut c_char;

    pub fn wavefit_place<'a>(instruction: Instruction) -> Place<'a>;
    pub fn wavefit_remark_place<'a>(at: Instruction) -> Place<'a>;
    pub fn wavefit_loop_place<'a>(host: Host, header: Block) -> Place<'a>;
    pub fn wavefit_max_trips(host: Host, header: Block) -> u32;
    pub fn wavefit_may_unroll(host: Host, header: Block) -> bool;
    pub fn wavefit_unroll(host: Host, headers: Slice<Block>, count: u32);
    pub fn wavefit_ask_to_unroll(host: Host, header: Block);
}
