//! LLVM passes for AMD GPU kernels. `docs/passes.md` says what each does and why that is legal.

mod anchor;
mod calls;
mod explain;
mod gate;
mod inbounds;
mod index;
mod llvm;
mod options;
mod order;
mod planted;
mod pressure;
mod progression;
mod promote;
mod recompute;
mod report;
mod shifter;
mod target;

use gate::Gate;
use llvm::{Function, Module};
use options::{Options, Pass, Request};

/// Each round can uncover more to do, such as arrays whose pointers were kept in an array.
const MAX_ROUNDS: usize = 8;

/// Runs the one pass that takes a whole module. Returns whether it changed the module.
fn run_on_module(request: &Request, module: &Module) -> bool {
    calls::run(module, request.options.max_elements)
}

/// Runs one pass on one function of an amdgcn module. Returns whether it changed the function.
fn run(Request { pass, options }: &Request, function: &Function) -> bool {
    let gate = Gate::of(function, options.max_elements);
    match pass {
        Pass::All => run_all(function, gate, options),
        Pass::Gate => gate.record(function) | gate.bind_early(function),
        Pass::Calls => unreachable!("it is registered only for modules"),
        Pass::Promote => {
            let demoted = gate.demote_vectors(function);
            let promoted = promote::run(function, gate).changed;
            let split = promoted && index::run(function, index::Scope::TooLong);
            if promoted {
                promote::erase_dead_freezes(function);
            }
            demoted | promoted | split | gate.record(function) | gate.bind_late(function)
        }
        Pass::Index => index::run(function, index::Scope::All),
        Pass::Anchor => anchor::run(function, options.always),
        Pass::Recompute => recompute::run(function, options.registers),
        Pass::Inbounds if options.late => {
            index::define_lanes(function) | inbounds::run(function, true)
        }
        Pass::Inbounds => inbounds::run(function, false),
        Pass::Inventory => explain::inventory::run(function),
        Pass::Trial => explain::trial::run(function, &options.trial),
        Pass::Report => {
            report::vector_offsets(function);
            report::memory(function, gate, options.deny);
            false
        }
    }
}

fn run_all(function: &Function, gate: Gate, options: &Options) -> bool {
    let mut changed = gate.demote_vectors(function);
    // Before the index pass dissolves them.
    report::vector_offsets(function);
    for _ in 0..MAX_ROUNDS {
        // First, so that the budget for arrays has the registers that this frees.
        changed |= anchor::run(function, false);
        let promoted = promote::run(function, gate);
        report::promoted_offsets(function, &promoted.offsets);
        if !(promoted.changed | index::run(function, index::Scope::All)) {
            break;
        }
        // Only now, so that a function with nothing to gain is compiled exactly as stock.
        function.clean_up();
        index::define_lanes(function);
        changed = true;
    }
    changed |= gate.record(function) | gate.bind_late(function);
    changed |= inbounds::run(function, false);
    report::memory(function, gate, options.deny);
    changed
}
