//! A value that must be uniform, and is not known to be.
//!
//! An index into registers, a buffer's descriptor or a function's address must be the same in all
//! lanes. If it may not be, the compiler loops: it takes one lane's value, and serves all that have it.

use super::{Evidence, Found, Means};

/// The compiler's own loops are no longer than this.
const MAX_INSTRUCTIONS: usize = 64;

pub(super) fn find(evidence: &Evidence) -> Vec<Found> {
    let code = evidence.code;
    let of_loop = |id| {
        let sites = evidence.sites_of(id);
        let first = |start| {
            sites
                .iter()
                .copied()
                .find(|&site| code.instructions[site].is_any(&[start]))
        };
        let (picks, compares) = (
            first("v_readfirstlane")?,
            first("v_cmp_eq_u").or(first("v_cmpx_eq_u"))?,
        );
        let retires = |&site: &usize| {
            code.instructions[site].mask_change().is_some()
                && code.instructions[site].is_any(&[
                    "s_xor_b",
                    "s_andn2_wrexec",
                    "s_and_not1_wrexec",
                ])
        };
        let words = sites
            .iter()
            .filter(|&&site| code.instructions[site].is_any(&["v_readfirstlane"]))
            .count();
        let advice = [
            Some(Means::Rewrite.to("compute the value only from the kernel's arguments and the block's number, if it is the same in all lanes")),
            // The builtin would cut anything else down to an `int`.
            (words == 1).then(|| Means::C.to("or pass it through `__builtin_amdgcn_readfirstlane`, which is only right for a 32-bit integer")),
        ];
        (picks < compares && sites.len() <= MAX_INSTRUCTIONS && sites.iter().any(retires)).then(|| Found {
            culprit: Some(picks),
            sites: sites.clone(),
            ..Found::of(
                evidence.events_in(id).filter(|event| event.site == picks),
                "the compiler loops over the lanes here, since a value that must be the same in all is not known to be",
                advice.into_iter().flatten(),
                |_, event, cost| cost.scale(if event.touch.is_some() { 1.0 } else { 0.0 }),
            )
        })
    };
    evidence.loops().filter_map(of_loop).collect()
}
