//! LLVM passes for AMD GPU kernels. `docs/passes.md` says what each does and why that is legal.

mod anchor;
mod budget;
mod calls;
mod entry;
mod explain;
mod fusion;
mod gate;
mod inbounds;
mod index;
mod llc_faults;
mod llvm;
mod options;
mod order;
mod pipeline;
mod planted;
mod pressure;
mod progression;
mod promote;
mod recompute;
mod reload;
mod report;
mod shifter;
mod switchboard;
mod target;
mod tuning;
mod unroll;
