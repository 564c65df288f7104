//! What `wavefit explain` asks of the IR, and the few edits that its trials make.

use amdgpu::message::Location;
use llvm_sys::core::*;

use super::shim::{self, take_message};
use super::{Block, Function, Op, Value};

impl Value {
    /// An instruction's source location. That of an alloca is its variable's declaration.
    pub fn location(self) -> Option<Location> {
        assert!(self.is_instruction());
        ffi!(shim::wavefit_place(self.0)).whole()
    }

    pub fn listing(self) -> String {
        take_message(ffi!(LLVMPrintValueToString(self.0)))
    }

    pub fn rename(self, name: &str) {
        ffi!(LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()));
    }

    /// The parameters of a function that has a body.
    pub fn parameters(self) -> Option<Vec<Value>> {
        let is_function = !ffi!(LLVMIsAFunction(self.0)).is_null();
        (is_function && ffi!(LLVMIsDeclaration(self.0)) == 0).then(|| {
            (0..ffi!(LLVMCountParams(self.0)))
                .map(|position| Value(ffi!(LLVMGetParam(self.0, position))))
                .collect()
        })
    }

    pub fn is_volatile(self) -> bool {
        matches!(
            self.op(),
            Op::Load { volatile: true, .. }
                | Op::Store { volatile: true, .. }
                | Op::Fill { volatile: true, .. }
                | Op::Copy { volatile: true, .. }
        )
    }

    pub fn drop_volatile(self) {
        const INTRINSIC_FLAG: u32 = 3;
        match self.op() {
            Op::Load { .. } | Op::Store { .. } => ffi!(LLVMSetVolatile(self.0, 0)),
            Op::Fill { .. } | Op::Copy { .. } => {
                let no = Value(ffi!(LLVMConstNull(self.operand(INTRINSIC_FLAG).ty().0)));
                self.set_operand(INTRINSIC_FLAG, no);
            }
            _ => {}
        }
    }
}

impl Function {
    pub fn loop_location(&self, header: Block) -> Option<Location> {
        ffi!(shim::wavefit_loop_place(self.host, header.0)).whole()
    }

    /// The most times that the loop with this header can run, if that is known.
    pub fn max_trips(&self, header: Block) -> Option<u32> {
        Some(ffi!(shim::wavefit_max_trips(self.host, header.0))).filter(|&trips| trips > 0)
    }

    /// Does what `#pragma unroll` does.
    pub fn ask_to_unroll(&self, header: Block) {
        ffi!(shim::wavefit_ask_to_unroll(self.host, header.0));
    }
}
