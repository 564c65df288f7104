//! The recorder: a library that `wavefit record` preloads into a HIP program.
//!
//! With no GPU it stands in for the runtime. Device memory is then host memory, and a kernel is written down
//! and not run. With a GPU, each call goes on to the real runtime first, and is noted in the same way.
//!
//! `calls/` has HIP's functions, and `foreign` all that is unsafe. The driver reads the program's code for it, over `link`.

mod calls;
mod capture;
mod code;
mod foreign;
mod graphs;
mod link;
mod memory;
mod state;
mod tally;
