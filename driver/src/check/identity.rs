//! Which old kernel is which new one.
//!
//! A name and a target decide, where each side has one such kernel. Among several, the variant must
//! agree, and the longest common end of the paths wins. So no directory above the files, and no
//! cache hash, is part of a kernel's identity.

use std::collections::BTreeMap;

use crate::model::Kernel;

pub type Pair<'a> = (Option<&'a Kernel>, Option<&'a Kernel>);

/// A path's parts, with `*` for each cache hash in its directories, or in the name of a file of FlyDSL's.
pub fn portable_path(file: &str) -> Vec<String> {
    let mut parts: Vec<String> = file
        .split('/')
        .filter(|part| !["", "."].contains(part))
        .map(str::to_owned)
        .collect();
    let kept = usize::from(!file.ends_with(".pkl"));
    for part in parts.iter_mut().rev().skip(kept) {
        *part = without_hashes(part);
    }
    parts
}

/// The kernels' paths as a baseline holds them: without cache hashes, or the directory that all share.
pub fn portable_paths(kernels: &[Kernel]) -> Vec<String> {
    let paths = Vec::from_iter(kernels.iter().map(|kernel| portable_path(&kernel.file)));
    let shared_with_first = |path: &Vec<String>| {
        let parts = path.iter().zip(&paths[0]);
        let shared = parts.take_while(|(part, first)| part == first).count();
        shared.min(path.len().saturating_sub(1))
    };
    let shared = paths.iter().map(shared_with_first).min().unwrap_or(0);
    paths.iter().map(|path| path[shared..].join("/")).collect()
}

fn without_hashes(directory: &str) -> String {
    // Triton 3.1 wrote its SHA-256 in base64, which has 43 characters and includes `-` and `_`.
    let has = |class: fn(&u8) -> bool| directory.bytes().any(|byte| class(&byte));
    if directory.len() == 43 && has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase) {
        return "*".into();
    }
    let separator = |c: char| !c.is_ascii_alphanumeric();
    let words = directory.split_inclusive(separator).map(|piece| {
        let word = piece.trim_end_matches(separator);
        let is_hash =
            word.len() >= 32 || (word.len() >= 16 && word.chars().all(|c| c.is_ascii_hexdigit()));
        if is_hash {
            format!("*{}", &piece[word.len()..])
        } else {
            piece.to_owned()
        }
    });
    words.collect()
}

/// Every kernel of both lists appears in exactly one pair.
pub fn pair<'a>(old: &'a [Kernel], new: &'a [Kernel]) -> Vec<Pair<'a>> {
    let sides = [old, new].map(|kernels| kernels.iter().collect());
    let mut pairs = Vec::new();
    for namesakes in group(sides, |kernel| (&kernel.name, &kernel.target)) {
        if namesakes.iter().all(|side| side.len() == 1) {
            pairs.push((Some(namesakes[0][0]), Some(namesakes[1][0])));
            continue;
        }
        // Triton's constexprs follow a bar. They count only if both sides know them.
        let is_labelled = |kernel: &&Kernel| {
            kernel
                .variant
                .as_ref()
                .is_some_and(|text| text.contains(" | "))
        };
        let both_are = namesakes.iter().all(|side| side.iter().all(is_labelled));
        let variant = |kernel: &'a Kernel| {
            let text = kernel.variant.as_deref()?;
            text.split(" | ")
                .next()
                .filter(|_| !both_are)
                .or(Some(text))
        };
        for alike in group(namesakes, variant) {
            pair_by_path(alike, &mut pairs);
        }
    }
    pairs
}

/// The old kernels of which a new one, that has no partner, may be another copy: those of its
/// name, target and variant whose paths end most like its own.
pub fn originals<'a>(copy: &Kernel, namesakes: &[&'a Kernel]) -> Vec<&'a Kernel> {
    let variant = |kernel: &Kernel| {
        let words = kernel.variant.iter().flat_map(|text| text.split(' '));
        String::from_iter(words.filter(|word| !word.starts_with('#')))
    };
    let own_path = portable_path(&copy.file);
    let likeness = |kernel: &Kernel| {
        let path = portable_path(&kernel.file);
        let parts = path.iter().rev().zip(own_path.iter().rev());
        parts.take_while(|(theirs, ours)| theirs == ours).count()
    };
    let mut originals = namesakes.to_vec();
    // Without the file that gives it, a variant is unknown rather than different.
    originals.retain(|old| copy.variant.is_none() || variant(old) == variant(copy));
    let best = originals.iter().map(|old| likeness(old)).max();
    originals.retain(|old| Some(likeness(old)) == best);
    originals
}

/// The old kernels and the new.
type Sides<'a> = [Vec<&'a Kernel>; 2];

fn pair_by_path<'a>(mut sides: Sides<'a>, pairs: &mut Vec<Pair<'a>>) {
    let depths = sides.each_ref().map(|side| {
        side.iter()
            .map(|kernel| portable_path(&kernel.file).len())
            .max()
    });
    for depth in (0..=depths[0].min(depths[1]).unwrap_or(0)).rev() {
        let path_end = |kernel: &Kernel| {
            portable_path(&kernel.file)
                .into_iter()
                .rev()
                .take(depth)
                .collect::<Vec<_>>()
        };
        // Where paths cannot tell kernels apart, those that did not change find each other first.
        sides = pair_within(
            group(sides, |kernel| (path_end(kernel), &kernel.figures)),
            pairs,
        );
        sides = pair_within(group(sides, path_end), pairs);
    }
    pairs.extend(sides[0].iter().map(|&old| (Some(old), None)));
    pairs.extend(sides[1].iter().map(|&new| (None, Some(new))));
}

/// Pairs off each group's kernels in the order of their figures. Returns those left over.
fn pair_within<'a>(groups: Vec<Sides<'a>>, pairs: &mut Vec<Pair<'a>>) -> Sides<'a> {
    let mut left_over = Sides::default();
    for mut sides in groups {
        let paired = sides[0].len().min(sides[1].len());
        for (side, rest) in sides.iter_mut().zip(&mut left_over) {
            side.sort_by_key(|&kernel| &kernel.figures);
            rest.extend(side.drain(paired..));
        }
        pairs.extend(
            sides[0]
                .iter()
                .zip(&sides[1])
                .map(|(&old, &new)| (Some(old), Some(new))),
        );
    }
    left_over
}

fn group<'a, K: Ord>(sides: Sides<'a>, key: impl Fn(&'a Kernel) -> K) -> Vec<Sides<'a>> {
    let mut groups: BTreeMap<K, Sides> = BTreeMap::new();
    for (side, kernels) in sides.into_iter().enumerate() {
        for kernel in kernels {
            groups.entry(key(kernel)).or_default()[side].push(kernel);
        }
    }
    groups.into_values().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kernels(files: &[&str]) -> Vec<Kernel> {
        let kernel = |file: &&str| Kernel {
            file: file.to_string(),
            ..Kernel::default()
        };
        files.iter().map(kernel).collect()
    }

    #[test]
    fn cache_hashes_are_no_part_of_a_path() {
        let path = format!("./cache/{}/0123456789abcdef-x/k.hsaco", "A".repeat(52));
        assert_eq!(portable_path(&path), ["cache", "*", "*-x", "k.hsaco"]);
    }

    #[test]
    fn namesakes_pair_by_the_longest_common_end_of_their_paths() {
        let (old, new) = (
            kernels(&["a/k.s", "b/k.s"]),
            kernels(&["x/b/k.s", "x/a/k.s"]),
        );
        let file = |kernel: Option<&Kernel>| kernel.unwrap().file.clone();
        let pairs = pair(&old, &new).into_iter();
        let files = Vec::from_iter(pairs.map(|(old, new)| [file(old), file(new)]));
        assert_eq!(files, [["a/k.s", "x/a/k.s"], ["b/k.s", "x/b/k.s"]]);
    }
}
