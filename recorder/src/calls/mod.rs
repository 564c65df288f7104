//! HIP's functions. The driver preloads a stub for each that is not here, which calls [`wavefit_lacks`].
#![allow(unsafe_code, reason = "to export a function is unsafe")]

use std::cell::Cell;

use amdgpu::recorder::Stop;

use crate::foreign::{At, Text};
use crate::link::RUN;
use crate::state::{Handle, state};

pub type Status = i32;
pub type Outcome = Result<(), Status>;

const INVALID_VALUE: Status = 1;
const OUT_OF_MEMORY: Status = 2;
const INVALID_CONFIGURATION: Status = 9;
const INVALID_SYMBOL: Status = 13;
const INVALID_FUNCTION: Status = 98;
const INVALID_DEVICE: Status = 101;
const INVALID_IMAGE: Status = 200;
const FILE_NOT_FOUND: Status = 301;
const ILLEGAL_STATE: Status = 401;
const NOT_FOUND: Status = 500;

thread_local! {
    static LAST_ERROR: Cell<Status> = const { Cell::new(0) };
    static IS_INSIDE_RUNTIME: Cell<bool> = const { Cell::new(false) };
}

/// What the real runtime calls of its own functions is not the program's doing.
pub fn inside_runtime<T>(call: impl FnOnce() -> T) -> T {
    let before = IS_INSIDE_RUNTIME.replace(true);
    let result = call();
    IS_INSIDE_RUNTIME.set(before);
    result
}

fn status(outcome: Outcome) -> Status {
    outcome
        .err()
        .inspect(|&error| LAST_ERROR.set(error))
        .unwrap_or(0)
}

/// For a call that a recording has no use for.
fn served(real: impl FnOnce() -> Status, serve: impl FnOnce() -> Outcome) -> Status {
    if RUN.on_gpu { real() } else { status(serve()) }
}

/// For a call that is noted. On a GPU, that comes after the real one has succeeded.
fn noted(real: impl FnOnce() -> Status, note: impl FnOnce() -> Outcome) -> Status {
    if !RUN.on_gpu {
        return status(note());
    }
    let status = real();
    if status == 0 && !IS_INSIDE_RUNTIME.get() {
        // The program's result is the runtime's, whatever becomes of the note.
        let _ = note();
    }
    status
}

/// The same, for one that returns nothing.
fn registered(real: impl FnOnce() -> Status, note: impl FnOnce() -> Outcome) -> Status {
    let real = || {
        real();
        0
    };
    noted(real, note)
}

/// Exports functions that return a status. Each may have several names.
///
/// Only the arguments that are listed reach the real runtime, so each must be, even if it is not used.
macro_rules! calls {
    ($($mode:ident $($name:ident)|+ ($($parameters:tt)*) $body:block)*) => {
        $(calls!(@names $mode [$($name)+] ($($parameters)*) $body);)*
    };
    (@names $mode:ident [$($name:ident)+] $parameters:tt $body:block) => {
        $(calls!(@one $mode $name $parameters $body);)+
    };
    (@one $mode:ident $name:ident ($($argument:ident: $type:ty),*) $body:block) => {
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: $type),*) -> super::Status {
            let real = || crate::foreign::real!($name($($argument: $type),*) -> super::Status);
            super::$mode(|| real().unwrap_or(super::NOT_FOUND), || $body)
        }
    };
}

/// Exports functions that have nothing to do here. None has more than six arguments, and C ignores spare ones.
macro_rules! idle {
    ($($name:ident)*) => {
        calls! { served $($name)|* (_a: usize, _b: usize, _c: usize, _d: usize, _e: usize, _f: usize) { Ok(()) } }
    };
}

pub mod device;
mod graphs;
mod launch;
pub mod memory;
mod modules;
mod streams;

fn answer<T: Copy>(to: At<T>, value: T) -> Outcome {
    to.set(value);
    (to.address() != 0).then_some(()).ok_or(INVALID_VALUE)
}

/// The handle that a call gives: the real runtime's, or a new one.
fn handle(given: At<Handle>) -> Result<Handle, Status> {
    if !RUN.on_gpu {
        given.set(state().new_handle());
    }
    given.get().ok_or(INVALID_VALUE)
}

#[unsafe(no_mangle)]
extern "C" fn wavefit_lacks(name: Text) -> ! {
    state().link.stop(Stop::Lacks(name.string()))
}
