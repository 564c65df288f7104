//! `wavefit-trial<threads=N;waves=N;drop-volatile;unroll>`: does to the IR what an author might
//! do to the source. A message names each variable and loop that it changed.

use amdgpu::message::{Message, Site};
use amdgpu::setting::{THREADS, WAVES};
use foldhash::HashSet;

use super::identify;
use crate::gate::Gate;
use crate::llvm::{Block, Function, Op, Value, messages};
use crate::options::Options;
use crate::promote::{self, AliasSet};
use crate::report::runtime_accesses;
use crate::target;

/// A longer loop indexes more than the registers could hold.
const MAX_TRIPS: u32 = 1024;

pub fn run(function: &Function, edits: &Options) -> bool {
    // Callees get the same bounds: the optimizer had handed them the kernel's old ones.
    if let Some(threads) = edits.threads {
        if !function.is_kernel() || target::has_implied_waves(function) {
            function.remove_attribute(WAVES);
        }
        function.set_attribute(THREADS, &format!("1,{threads}"));
    }
    if let Some(waves) = edits.waves {
        function.set_attribute(WAVES, &waves.to_string());
    }
    if edits.drop_volatile || edits.unroll {
        let mut unrolled = HashSet::default();
        for candidate in promote::survey(function, Gate::of(function, None)) {
            if edits.drop_volatile {
                drop_volatile(&candidate.set);
            }
            if edits.unroll {
                unroll(function, &candidate.set, &mut unrolled);
            }
        }
    }
    true
}

fn drop_volatile(set: &AliasSet) {
    let accesses: Vec<_> = set.users.iter().filter(|u| u.is_volatile()).collect();
    for object in set.objects.iter().filter(|_| !accesses.is_empty()) {
        messages::send(Message::DroppedVolatile(identify(set, object)));
    }
    for access in accesses {
        access.drop_volatile();
    }
}

fn unroll(function: &Function, set: &AliasSet, unrolled: &mut HashSet<Block>) {
    for header in indexing_loops(function, set) {
        if unrolled.insert(header) {
            let (name, location) = (None, function.loop_location(header));
            messages::send(Message::Unrolled(Site { name, location }));
            function.ask_to_unroll(header);
        }
    }
}

/// The headers of the short loops whose counters index the alias set.
pub fn indexing_loops(function: &Function, set: &AliasSet) -> Vec<Block> {
    let mut headers = Vec::new();
    for (access, position) in runtime_accesses(set) {
        let carriers = blocks_with_phis_behind(access.operand(position));
        headers.extend(function.loops_around(access.block()).filter(|&header| {
            carriers.contains(&header) && function.max_trips(header).is_some_and(|n| n <= MAX_TRIPS)
        }));
    }
    headers
}

/// The blocks whose phis an address is computed from. A loop's counter is a phi in its header.
fn blocks_with_phis_behind(address: Value) -> HashSet<Block> {
    let mut blocks = HashSet::default();
    let mut seen = HashSet::default();
    let mut pending = vec![address];
    while let Some(value) = pending.pop() {
        if !value.is_instruction() || !seen.insert(value) {
            continue;
        }
        match value.op() {
            // Unrolling does not make a loaded index constant.
            Op::Load(..) => continue,
            Op::Phi => blocks.extend([value.block()]),
            _ => {}
        }
        pending.extend(value.operands());
    }
    blocks
}
