//! All that the recorder knows of the program, and the work that streams and graphs carry out.

use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use amdgpu::recorder::{Kernel, Stop};

use crate::code::Code;
use crate::foreign::{self, Address};
use crate::graphs::Graphs;
use crate::link::{Link, RUN};
use crate::memory::{Copying, Filling, Memory};
use crate::tally::Tally;

/// A stream, an event, a module, a function, a graph or a node.
pub type Handle = usize;

#[derive(Default)]
pub struct State {
    process: u32,
    pub link: Link,
    pub code: Code,
    pub memory: Memory,
    pub graphs: Graphs,
    pub tally: Tally,
    handles: usize,
}

#[derive(Clone)]
pub enum Work {
    Kernel(Arc<Call>),
    Copy(Copying),
    Fill(Filling),
    Host(Address, [usize; 3]),
    Graph(Vec<Work>),
    Nothing,
}

/// A launch as the program made it.
pub struct Call {
    pub function: Handle,
    pub module: Handle,
    pub kernel: Arc<Kernel>,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_lds_bytes: u32,
    /// Laid out as the kernel has them.
    pub arguments: Vec<u8>,
}

pub fn state() -> MutexGuard<'static, State> {
    static STATE: LazyLock<Mutex<State>> = LazyLock::new(Mutex::default);
    let mut state = STATE.lock().unwrap_or_else(PoisonError::into_inner);
    // A forked process counts for itself.
    if state.process != std::process::id() {
        (state.process, state.link, state.tally) =
            (std::process::id(), Link::default(), Tally::default());
    }
    state
}

impl State {
    /// It is clear of HIP's constants for streams.
    pub fn new_handle(&mut self) -> Handle {
        self.handles += 1;
        0x1000 + 16 * self.handles
    }
}

/// Does the work at once, unless the stream is being captured.
pub fn submit(stream: Handle, work: Work) {
    let mut state = state();
    if state.graphs.is_capturing(stream) {
        let node = state.new_handle();
        state.graphs.capture(stream, node, work);
    } else {
        drop(state);
        perform(&work);
    }
}

/// On a GPU the runtime does it, and it is only noted here.
pub fn perform(work: &Work) {
    match work {
        Work::Kernel(call) => {
            let state = &mut *state();
            let launch = crate::capture::launch(call, &state.code, &mut state.memory);
            state
                .tally
                .count(launch, &mut state.memory, &mut state.link);
        }
        Work::Copy(copying) => {
            let state = &mut *state();
            state.memory.copy(copying);
            if state.memory.result_bytes > RUN.most_result_bytes {
                state.link.stop(Stop::Results);
            }
        }
        Work::Fill(filling) => state().memory.fill(filling),
        Work::Host(function, arguments) if !RUN.on_gpu => foreign::call_back(*function, *arguments),
        Work::Graph(all) => all.iter().for_each(perform),
        Work::Host(..) | Work::Nothing => {}
    }
}
