//! Finds the new name of a kernel that is missing, where there is only one that it can be.

use std::collections::HashMap;

use super::identity::{Pair, portable_path};
use crate::model::Kernel;
use crate::model::triage::split_template;

/// Beyond so many comparisons in one file, its kernels stay missing and new.
const MAX_COMPARISONS: usize = 4_000_000;

/// A kernel's place among the pairs, and its readable name.
type Unpaired<'a> = (usize, &'a Kernel, String);

/// Joins a missing kernel and a new one that resemble each other and nothing else.
/// With `by_figures`, equal figures are enough where the names have nothing in common.
pub fn join<'a>(
    pairs: Vec<Pair<'a>>,
    by_figures: bool,
    may_join: impl Fn(&Kernel) -> bool,
) -> Vec<Pair<'a>> {
    let mut places: HashMap<_, [Vec<Unpaired>; 2]> = HashMap::new();
    for (at, pair) in pairs.iter().enumerate() {
        if let &(Some(kernel), None) | &(None, Some(kernel)) = pair
            && may_join(kernel)
        {
            let place = (
                &kernel.target,
                &kernel.variant,
                portable_path(&kernel.file).pop(),
            );
            places.entry(place).or_default()[usize::from(pair.0.is_none())].push((
                at,
                kernel,
                kernel.readable_name(),
            ));
        }
    }
    let mut pairs = pairs;
    for [missing, new] in places
        .values()
        .filter(|[old, new]| old.len() * new.len() <= MAX_COMPARISONS)
    {
        let [old_names, new_names] = [missing, new]
            .map(|side| Vec::from_iter(side.iter().map(|each| split_template(&each.2))));
        let (mut likely, mut partners) = (Vec::new(), HashMap::<usize, u32>::new());
        for (old, old_name) in missing.iter().zip(&old_names) {
            for (new, new_name) in new.iter().zip(&new_names) {
                if old.1.name != new.1.name
                    && resemble(
                        old_name,
                        new_name,
                        by_figures && old.1.figures == new.1.figures,
                    )
                {
                    likely.push((old.0, new.0));
                    [old.0, new.0]
                        .into_iter()
                        .for_each(|at| *partners.entry(at).or_default() += 1);
                }
            }
        }
        for (old, new) in likely
            .into_iter()
            .filter(|(old, new)| partners[old] == 1 && partners[new] == 1)
        {
            pairs[new].0 = pairs[old].0.take();
        }
    }
    pairs
}

fn resemble(
    (old, old_arguments): &(&str, Vec<&str>),
    (new, new_arguments): &(&str, Vec<&str>),
    has_same_figures: bool,
) -> bool {
    let is_within = |few: &[&str], many: &[&str]| {
        let mut many = many.iter();
        few.iter().all(|argument| many.any(|each| each == argument))
    };
    if old == new {
        return is_within(old_arguments, new_arguments) || is_within(new_arguments, old_arguments);
    }
    let is_extended = old.len().min(new.len()) >= 4 && (new.contains(old) || old.contains(new));
    old_arguments == new_arguments && (has_same_figures || is_extended)
}
