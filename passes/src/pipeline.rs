//! The order of the passes.

use crate::gate::Gate;
use crate::llvm::host::FLAGS;
use crate::llvm::{Function, Module};
use crate::options::{Options, Pass, Request};
use crate::{
    anchor, calls, explain, fill, inbounds, index, llc_faults, promote, recompute, reload, report,
    shuffle, target, tuning, unroll,
};

/// Each round can uncover more to do, such as arrays whose pointers were kept in an array.
const MAX_ROUNDS: usize = 8;

/// These run inside llc, just before it selects instructions.
pub const IN_CODE_GENERATOR: [&str; 2] = ["wavefit-recompute", "wavefit-inbounds<late>"];

/// What is added at the start of `-O2` and its like, or at the end.
pub fn in_optimizer(at_end: bool) -> &'static str {
    if at_end { "wavefit" } else { "wavefit-gate" }
}

/// What a pass stands for where it is given a whole module. `text` is the pass as it was written.
pub fn stages(text: &str, request: &Request) -> Vec<String> {
    let calls = match (request.pass, request.options.max_elements) {
        (Pass::All, Some(gate)) => format!("wavefit-calls<max-elements={gate}>"),
        (Pass::All, None) => "wavefit-calls".into(),
        _ => return vec![text.into()],
    };
    Vec::from(["wavefit-tuning", &calls, text, "wavefit-tuning<defer>"].map(String::from))
}

/// Returns whether it changed the module.
pub fn run_on_module(Request { pass, options }: &Request, module: &Module) -> bool {
    match pass {
        Pass::Calls => return calls::run(module, options.max_elements),
        Pass::Tuning if options.defer => return tuning::defer(module),
        Pass::Tuning => return tuning::apply(module),
        Pass::Isolate => module.isolate(&FLAGS.keep, options.sharers),
        Pass::Retarget => target::retarget(module, &options.processor),
        _ => unreachable!("it is registered only for functions"),
    }
    true
}

/// Returns whether it changed the function.
pub fn run(Request { pass, options }: &Request, function: &Function) -> bool {
    // An inventory changes only names, so it also covers what is not optimised.
    if target::is_off_limits(function)
        && !(matches!(pass, Pass::Inventory) && function.is_for_gpu())
    {
        return false;
    }
    let gate = Gate::of(function, options.max_elements);
    let changed = match pass {
        Pass::All => run_all(function, gate, options),
        Pass::Gate => gate.record(function) | gate.bind_early(function),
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
        Pass::Reload => reload::run(function, options.always),
        Pass::Shuffle => shuffle::run(function),
        Pass::Fill => fill::run(function),
        Pass::Recompute => recompute::run(function, options.registers),
        Pass::Inbounds if options.late => {
            let changed = index::define_lanes(function) | inbounds::run(function, true);
            llc_faults::hide_frame_offsets(function) | changed
        }
        Pass::Inbounds => inbounds::run(function, false),
        Pass::Inventory => explain::inventory::run(function),
        Pass::Trial => explain::trial::run(function, options),
        Pass::Report => {
            report::vector_offsets(function);
            report::memory(function, gate, options.deny);
            false
        }
        _ => unreachable!("it is registered only for modules"),
    };
    if changed {
        llc_faults::split_bfloat_casts(function);
    }
    changed
}

fn run_all(function: &Function, gate: Gate, options: &Options) -> bool {
    let mut changed = unroll::run(function) | gate.demote_vectors(function);
    // Before the index pass dissolves them.
    report::vector_offsets(function);
    for _ in 0..MAX_ROUNDS {
        // First, so that the budget for arrays has the registers that this frees.
        changed |= anchor::run(function, false);
        let promoted = promote::run(function, gate);
        report::promoted_offsets(function, &promoted.offsets);
        let scope = match changed || promoted.changed {
            true => index::Scope::All,
            false => index::Scope::IfClearGain,
        };
        if !(promoted.changed | index::run(function, scope)) {
            break;
        }
        // Only now, so that a function with nothing to gain is compiled exactly as stock.
        function.clean_up();
        index::define_lanes(function);
        changed = true;
    }
    changed |= shuffle::run(function) | reload::run(function, false);
    changed |= gate.record(function) | gate.bind_late(function);
    changed |= inbounds::run(function, false);
    if options.deny || !FLAGS.is_quiet {
        report::memory(function, gate, options.deny);
    }
    // Last, so that the report gives the reason that promotion had.
    fill::run(function) | changed
}
