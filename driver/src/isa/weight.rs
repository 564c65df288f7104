//! A model of what a function costs to run: its instructions, each weighted by the loops around it.

use std::collections::HashMap;

/// How often a loop is taken to run.
const TURNS: f64 = 8.0;

/// By function, from the loop depths in llc's comments.
pub fn loop_weighted(assembly: &str) -> HashMap<&str, f64> {
    let (mut weights, mut function, mut depth) = (HashMap::new(), "", 0);
    for line in assembly.lines() {
        let (code, comment) = line.split_once(';').unwrap_or((line, ""));
        if let Some(name) = code
            .strip_prefix("\t.type\t")
            .and_then(|rest| rest.trim().strip_suffix(",@function"))
        {
            (function, depth) = (name.trim_matches('"'), 0);
        } else if code.starts_with(".LBB") || comment.starts_with(" %bb.") {
            depth = 0;
        }
        // A header's comment also lists its parents and its children.
        if comment.contains("Loop Header: ") || comment.contains("in Loop: ") {
            depth = comment
                .rsplit("Depth=")
                .next()
                .and_then(|digits| digits.trim().parse().ok())
                .unwrap_or(0);
        }
        if code
            .strip_prefix('\t')
            .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_lowercase()))
        {
            *weights.entry(function).or_default() += TURNS.powi(depth);
        }
    }
    weights
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_level_of_loop_counts_eight_times() {
        let text = "\t.type\tk,@function\nk:\n\ts_nop 0\n.LBB0_1: ; =>This Loop Header: Depth=1\n ; Child Loop BB0_2 Depth 2\n\ts_nop 0\n\
                    .LBB0_2: ; Parent Loop BB0_1 Depth=1\n ; => This Inner Loop Header: Depth=2\n\ts_nop 0\n\
                    ; %bb.3: ; in Loop: Header=BB0_1 Depth=1\n\ts_nop 0\n; %bb.4:\n\ts_endpgm\n";
        assert_eq!(
            super::loop_weighted(text)["k"],
            1.0 + 8.0 + 64.0 + 8.0 + 1.0
        );
    }
}
