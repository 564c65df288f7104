//! Finds the new name of a kernel that is missing, where there is only one that it can be.

use std::collections::HashMap;
use std::hash::Hash;

use super::identity::{Pair, portable_path};
use crate::model::{Kernel, split_template};

/// Beyond so many comparisons in one file, its kernels stay missing and new.
const MAX_COMPARISONS: usize = 4_000_000;
/// After these letters, a number is the width of a type.
const TYPES: [&str; 10] = [
    "b", "bf", "bfloat", "f", "float", "fp", "i", "int", "u", "uint",
];
/// A smaller number that is part of a word, as in `pass2`, is no size.
const LEAST_SIZE: u64 = 4;

struct Unpaired<'a> {
    /// Its place among the pairs.
    at: usize,
    kernel: &'a Kernel,
    file: String,
    template: String,
    arguments: Vec<String>,
    name: Numbered,
}

/// A name, taken apart into the numbers that may be sizes and the rest.
#[derive(Default)]
struct Numbered {
    /// It has a `#` for each number.
    rest: String,
    numbers: Vec<Number>,
}

struct Number {
    value: u64,
    is_in_word: bool,
}

/// Joins a missing kernel and a new one that resemble each other, or differ only in sizes.
pub fn join<'a>(mut pairs: Vec<Pair<'a>>, may_join: impl Fn(&Kernel) -> bool) -> Vec<Pair<'a>> {
    let same_place = |own: &Unpaired<'a>| (&own.kernel.variant, own.file.clone());
    let alike = |old: &Unpaired, new: &Unpaired| resemble(old, new).then_some(0);
    join_nearest(&mut pairs, &may_join, same_place, alike);
    join_nearest(&mut pairs, &may_join, without_sizes, changed_sizes);
    pairs
}

/// Among kernels of one target and one `key`, joins two if each is nearer to the other than to any third.
fn join_nearest<'a, K: Hash + Eq>(
    pairs: &mut [Pair<'a>],
    may_join: impl Fn(&Kernel) -> bool,
    key: impl Fn(&Unpaired<'a>) -> K,
    distance: impl Fn(&Unpaired, &Unpaired) -> Option<usize>,
) {
    let mut places: HashMap<_, [Vec<Unpaired>; 2]> = HashMap::new();
    for (at, &(old, new)) in pairs.iter().enumerate() {
        if let Some(kernel) = old.xor(new).filter(|&kernel| may_join(kernel)) {
            let unpaired = Unpaired::new(at, kernel);
            let sides = places.entry((&kernel.target, key(&unpaired)));
            sides.or_default()[usize::from(new.is_some())].push(unpaired);
        }
    }
    places.retain(|_, [missing, new]| missing.len() * new.len() <= MAX_COMPARISONS);
    // For each kernel, the least distance so far, and the kernel there if it is the only one.
    let mut nearest = vec![(usize::MAX, None); pairs.len()];
    for [missing, new] in places.values() {
        for old in missing {
            for new in new {
                let Some(distance) = distance(old, new) else {
                    continue;
                };
                for (own, other) in [(old.at, new.at), (new.at, old.at)] {
                    let least = nearest[own].0;
                    if distance <= least {
                        nearest[own] = (distance, (distance < least).then_some(other));
                    }
                }
            }
        }
    }
    for old in places.values().flat_map(|[missing, _]| missing) {
        let partner = nearest[old.at].1;
        if let Some(new) = partner.filter(|&new| nearest[new].1 == Some(old.at)) {
            pairs[new].0 = pairs[old.at].0.take();
        }
    }
}

impl<'a> Unpaired<'a> {
    fn new(at: usize, kernel: &'a Kernel) -> Unpaired<'a> {
        let name = kernel.readable_name();
        let (template, arguments) = split_template(&name);
        Unpaired {
            at,
            kernel,
            file: portable_path(&kernel.file).pop().unwrap_or_default(),
            template: template.into(),
            arguments: arguments.into_iter().map(String::from).collect(),
            name: Numbered::of(&name),
        }
    }
}

impl Numbered {
    fn of(name: &str) -> Numbered {
        let (mut parts, mut letters) = (Numbered::default(), String::new());
        let class = |letter: &char| (letter.is_ascii_digit(), letter.is_alphabetic());
        let name = Vec::from_iter(name.chars());
        for run in name.chunk_by(|one, next| class(one) == class(next)) {
            let text = String::from_iter(run);
            let is_width = TYPES.contains(&letters.trim_start_matches("mx"));
            match text.parse() {
                Ok(value) if !is_width => {
                    let is_in_word = !letters.is_empty();
                    parts.numbers.push(Number { value, is_in_word });
                    parts.rest.push('#');
                }
                _ => parts.rest.push_str(&text),
            }
            letters = text.to_lowercase();
            letters.retain(char::is_alphabetic);
        }
        parts
    }
}

/// What stays as it is when a kernel gets another tile.
fn without_sizes<'a>(own: &Unpaired<'a>) -> (String, Option<(&'a Option<String>, String)>) {
    // Triton's variant has the tile too, and its file is named after the start of the symbol.
    let is_tritons = own.kernel.has_triton_options();
    let place = (!is_tritons).then(|| (&own.kernel.variant, Numbered::of(&own.file).rest));
    (own.name.rest.clone(), place)
}

/// How many numbers of the name and words of the variant differ, if a size in the name does.
fn changed_sizes(old: &Unpaired, new: &Unpaired) -> Option<usize> {
    let numbers = old.name.numbers.iter().zip(&new.name.numbers);
    let changed = numbers.filter(|(was, is)| was.value != is.value);
    let is_resized =
        (changed.clone()).any(|(was, is)| !is.is_in_word || was.value.max(is.value) >= LEAST_SIZE);
    let [was, is] = [old, new].map(|side| side.kernel.variant.as_deref().unwrap_or_default());
    let is_new = |word: &&str| was.split(' ').all(|had| had != *word);
    is_resized.then(|| changed.count() + is.split(' ').filter(is_new).count())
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
