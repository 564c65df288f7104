//! Pointers into the IR that cannot be used once LLVM may have freed their target.
//!
//! Whatever frees IR calls [`expire_all`], as does the end of a pass. Using an older handle then
//! panics, so the pointer that [`Handle::get`] returns is always live.

use std::cell::Cell;

thread_local! {
    static GENERATION: Cell<u64> = const { Cell::new(0) };
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Handle<T> {
    pointer: T,
    generation: u64,
}

impl<T> Handle<T> {
    /// `pointer` has just come from LLVM.
    pub fn new(pointer: T) -> Self {
        let generation = GENERATION.get();
        Self {
            pointer,
            generation,
        }
    }

    pub fn get(self) -> T {
        assert!(
            self.generation == GENERATION.get(),
            "a handle outlived an erasure"
        );
        self.pointer
    }
}

pub fn expire_all() {
    GENERATION.set(GENERATION.get() + 1);
}

#[test]
#[should_panic = "outlived an erasure"]
fn an_expired_handle_cannot_be_used() {
    let handle = Handle::new(());
    expire_all();
    handle.get()
}
