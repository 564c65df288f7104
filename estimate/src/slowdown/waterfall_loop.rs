//! A value that must be uniform, and is not known to be.
//!
//! An index into registers, a buffer's descriptor or a function's address must be the same in all
//! lanes. If it may not be, the compiler loops: it takes one lane's value, and serves all that have it.

use super::{Evidence, Found};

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
        (picks < compares && sites.len() <= MAX_INSTRUCTIONS && sites.iter().any(retires)).then(|| Found {
            count: evidence.events_in(id).filter(|event| event.site == picks).map(|event| event.weight).sum(),
            culprit: Some(picks),
            sites: sites.clone(),
            ..Found::of(
                [],
                "the compiler loops over the lanes here, since a value that must be the same in all is not known to be",
                "pass the value through `__builtin_amdgcn_readfirstlane`, if it is the same in all lanes of a wave",
            )
        })
    };
    evidence.loops().filter_map(of_loop).collect()
}
