//! `wavefit-index`: the cheapest code for each run-time index into a register vector.
//!
//! ```text
//! %x = extractelement <4 x float> %v, %i   =>   %odd = (%i & 1) != 0
//!                                               %x = %i > 1 ? (%odd ? v3 : v2) : (%odd ? v1 : v0)
//! ```
//!
//! llc compares the index with every lane. A tree tests each bit once, narrow lanes are chosen a
//! word at a time, and lanes that the index cannot name are left out.
//!
//! An index out of range gives poison, so any lane is a right answer for it. A `select` does not
//! pass on the poison of the arm it rejects, and lanes that share a word are frozen first.

mod choice;
mod cost;
mod lower;
mod packed;
mod site;
mod undefined;
mod window;

use std::ffi::CStr;

pub use cost::{Column, is_indexed_move};
pub use site::Site;
pub use undefined::define_lanes;

use crate::budget::Budget;
use crate::llvm::{Builder, Function, Remark, Severity};
use cost::{Best, Costs};

const PASS: &CStr = c"wavefit-index";

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    All,
    /// The same, unless no index gains enough to be worth the risk of changing a function at all.
    IfClearGain,
    /// Only vectors that llc would index through the stack, or not at all.
    TooLong,
}

pub fn run(function: &Function, scope: Scope) -> bool {
    let mut changed = scope != Scope::TooLong && window::run(function);
    // Packing and splitting leave a smaller index behind, which the next round takes.
    loop {
        let sites = Site::free_to_change(function, |site| {
            scope != Scope::TooLong
                || function.bits(site.vector.ty()) > Budget::of(function).widest_vector_bits()
        });
        let costs = Costs::new(function, &sites);
        let decided: Vec<_> = sites
            .iter()
            .filter_map(|site| Some((site, costs.best(site)?)))
            .collect();
        let is_clear_gain = || decided.iter().any(|(_, best)| costs.is_clear_gain(best));
        if decided.is_empty() || scope == Scope::IfClearGain && !changed && !is_clear_gain() {
            // Splitting pads the last part with poison.
            if changed {
                packed::carry_as_words(function);
                define_lanes(function);
            }
            return changed;
        }
        let mut replacements = Vec::new();
        for (site, Best { strategy, .. }) in decided {
            if function.wants_remarks(PASS) {
                let (name, text) = strategy.describe();
                (Remark::new(Severity::Passed, PASS, name).text("a run-time index that can name "))
                    .field("Lanes", site.lanes.len())
                    .text(format!(" lanes became {text}"))
                    .emit(function, site.instruction);
            }
            let new = lower::lower(function, site, &strategy);
            let marker = Builder::before(function, site.instruction).marker(new);
            replacements.push([site.instruction, marker]);
        }
        // A new value may be another site's old instruction. Its marker then follows that replacement.
        for &[old, marker] in &replacements {
            old.replace_with(marker.operand(0));
        }
        function.erase(replacements.as_flattened());
        changed = true;
    }
}
