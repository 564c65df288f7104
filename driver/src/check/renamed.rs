//! Finds the new name of a kernel that is missing, where there is only one that it can be.

use std::collections::HashMap;

use super::identity::{Pair, portable_path};
use crate::model::{Kernel, split_template};

/// Beyond so many comparisons in one file, its kernels stay missing and new.
const MAX_COMPARISONS: usize = 4_000_000;

struct Unpaired<'a> {
    /// Its place among the pairs.
    at: usize,
    kernel: &'a Kernel,
    template: String,
    arguments: Vec<String>,
}

/// Joins a missing kernel and a new one that resemble each other and nothing else.
pub fn join<'a>(mut pairs: Vec<Pair<'a>>, may_join: impl Fn(&Kernel) -> bool) -> Vec<Pair<'a>> {
    let mut places: HashMap<_, [Vec<Unpaired>; 2]> = HashMap::new();
    for (at, &(old, new)) in pairs.iter().enumerate() {
        if let Some(kernel) = old.xor(new).filter(|&kernel| may_join(kernel)) {
            let (name, file) = (kernel.readable_name(), portable_path(&kernel.file).pop());
            let (template, arguments) = split_template(&name);
            let sides = places.entry((&kernel.target, &kernel.variant, file));
            sides.or_default()[usize::from(new.is_some())].push(Unpaired {
                at,
                kernel,
                template: template.into(),
                arguments: arguments.into_iter().map(String::from).collect(),
            });
        }
    }
    places.retain(|_, [missing, new]| missing.len() * new.len() <= MAX_COMPARISONS);
    let (mut likely, mut partners) = (Vec::new(), vec![0; pairs.len()]);
    for [missing, new] in places.values() {
        for old in missing {
            for new in new.iter().filter(|new| resemble(old, new)) {
                likely.push((old.at, new.at));
                partners[old.at] += 1;
                partners[new.at] += 1;
            }
        }
    }
    for (old, new) in likely {
        if partners[old] == 1 && partners[new] == 1 {
            pairs[new].0 = pairs[old].0.take();
        }
    }
    pairs
}

fn resemble(old: &Unpaired, new: &Unpaired) -> bool {
    let is_within = |few: &Unpaired, many: &Unpaired| {
        let mut many = many.arguments.iter();
        few.arguments
            .iter()
            .all(|kept| many.any(|other| other == kept))
    };
    let (was, is) = (&old.template, &new.template);
    if was == is {
        return old.kernel.name != new.kernel.name && (is_within(old, new) || is_within(new, old));
    }
    let is_extended = was.len().min(is.len()) >= 4 && (is.contains(was) || was.contains(is));
    old.arguments == new.arguments && (is_extended || old.kernel.figures == new.kernel.figures)
}
