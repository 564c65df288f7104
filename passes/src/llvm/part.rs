//! What splitting an alloca needs: the parts' names, debug info, alignment and lifetimes.

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::values::BasicMetadataValueEnum;

use super::shim::{self, Text};
use super::{Builder, Op, Value};

/// Metadata that names a part for remarks. A value's own name may be discarded.
const PART_NAME: &str = "wavefit.part";

impl Value {
    pub fn part_name(self) -> Option<String> {
        let kind = self.block().get().get_context().get_kind_id(PART_NAME);
        let values = self.instruction().get_metadata(kind)?.get_node_values()?;
        let BasicMetadataValueEnum::MetadataValue(name) = values.first()? else {
            return None;
        };
        Some(String::from_utf8_lossy(name.get_string_value()?).into_owned())
    }

    pub fn set_part_name(self, name: &str) {
        let context = self.block().get().get_context();
        let node = context.metadata_node(&[context.metadata_string(name).into()]);
        let kind = context.get_kind_id(PART_NAME);
        self.instruction().set_metadata(node, kind).expect("a node");
    }

    /// Tells a debugger that this alloca holds some bytes of the variables in `whole`.
    pub fn describe_as_part_of(self, whole: Value, offset: i64, bytes: i64) {
        assert!(self.is_alloca() && whole.is_alloca());
        // SAFETY: both are allocas.
        unsafe { shim::wavefit_describe_part(self.raw(), whole.raw(), offset as u64, bytes as u64) }
    }

    /// The name, in the debug info, of the member of an alloca's variable that holds these bytes.
    pub fn member_at(self, offset: i64, bytes: i64) -> Option<String> {
        assert!(self.is_alloca());
        // SAFETY: it is an alloca.
        let name: Text =
            unsafe { shim::wavefit_member_at(self.raw(), offset as u64, bytes as u64) };
        name.non_empty()
    }

    pub fn set_alignment(self, align: u32) {
        self.instruction().set_alignment(align).expect("an access");
    }

    /// Makes an access claim no more of a pointer operand than that it has this alignment.
    pub fn weaken_alignment(self, operand: u32, align: u32) {
        // SAFETY: any live instruction will do.
        unsafe { shim::wavefit_drop_alias_facts(self.instruction()) }
        if !matches!(self.op(), Op::Fill(_) | Op::Copy(_)) {
            return self.set_alignment(self.alignment().min(align));
        }
        let align = self.argument_alignment(operand).min(align);
        let (call, place) = (self.call_site(), AttributeLoc::Param(operand));
        for name in ["align", "dereferenceable", "dereferenceable_or_null"] {
            call.remove_enum_attribute(place, Attribute::get_named_enum_kind_id(name));
        }
        call.set_alignment_attribute(place, align);
    }

    pub fn is_lifetime_marker(self) -> bool {
        matches!(self.op(), Op::LifetimeStart | Op::MemoryHint)
            && (self.callee()).is_some_and(|callee| callee.name().starts_with("llvm.lifetime."))
    }
}

impl Builder<'_> {
    /// Starts or ends the lifetime of a whole alloca, as `marker` does for another.
    pub fn lifetime_like(&self, marker: Value, alloca: Value) {
        assert!(marker.is_lifetime_marker() && alloca.is_alloca());
        let starts = matches!(marker.op(), Op::LifetimeStart);
        // SAFETY: both are live instructions, and the second is an alloca.
        unsafe { shim::wavefit_mark_lifetime(marker.instruction(), alloca.raw(), starts) }
    }
}
