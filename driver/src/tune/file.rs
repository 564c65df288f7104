//! Puts what `tune` found into the tuning file, beside what is there.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use amdgpu::tuning::{Entry, Tuning, stable_symbol};
use anyhow::Result;

use crate::model::readable_name;
use crate::store::read_tuning;
use crate::system::files;

pub fn read(path: &Path) -> Result<Tuning> {
    match path.metadata().is_ok_and(|file| file.len() > 0) {
        true => read_tuning(path),
        false => Ok(Tuning::default()),
    }
}

/// With `is_whole`, the entries are for all the kernels that their sources have.
pub fn update(path: &Path, mut found: Vec<Entry>, is_whole: bool) -> Result<()> {
    let home = home(path)?;
    for entry in &mut found {
        entry.subject.kernel = stable_symbol(&entry.subject.kernel).into();
        entry.file = entry
            .file
            .take()
            .and_then(|file| relative(file.as_ref(), &home));
    }
    // Another run may be tuning other kernels.
    let _lock = files::Lock::beside(path)?;
    files::replace(
        path,
        with(read(path)?, found, &home, is_whole).text().as_bytes(),
    )
}

/// Puts what the parts of a split search found into one file. Returns how many entries were new to it.
pub fn merge_tunings(parts: &[PathBuf], path: &Path) -> Result<usize> {
    let (home, _lock) = (home(path)?, files::Lock::beside(path)?);
    let (tuning, mut found) = (read(path)?, Vec::new());
    for part in parts {
        found.extend(read_tuning(part)?.entries);
    }
    // A part that started from this file still has the other parts' old entries.
    found.retain(|entry| !tuning.entries.contains(entry));
    found.sort();
    found.dedup();
    let count = found.len();
    files::replace(path, with(tuning, found, &home, false).text().as_bytes())?;
    Ok(count)
}

fn home(path: &Path) -> Result<PathBuf> {
    Ok(std::path::absolute(path)?
        .with_file_name("")
        .canonicalize()?)
}

fn with(mut tuning: Tuning, mut found: Vec<Entry>, home: &Path, is_whole: bool) -> Tuning {
    let place = |entry: &Entry| (entry.file.clone(), entry.subject.target.clone());
    let places: HashSet<_> = found.iter().map(place).collect();
    let is_replaced = |old: &Entry| {
        let is_gone = old
            .file
            .as_ref()
            .is_some_and(|file| !home.join(file).exists());
        let replaces = |new: &Entry| {
            let is_namesake =
                old.subject.is_named_like(&new.subject) && old.subject.target == new.subject.target;
            old.is_for(&new.subject) || is_namesake && (is_gone || old.file == new.file)
        };
        is_whole && old.file.is_some() && places.contains(&place(old)) || found.iter().any(replaces)
    };
    let replaced = Vec::from_iter(tuning.entries.extract_if(.., |old| is_replaced(old)));

    // A namesake gets an empty entry, or it would be taken for a kernel that has changed. So does a
    // kernel that was searched in vain, and one whose old entry a merge has to replace.
    let name = |entry: &Entry| readable_name(&entry.subject.kernel);
    let all = tuning
        .entries
        .iter()
        .chain(&found)
        .chain(replaced.iter().filter(|_| !is_whole));
    let with_settings: HashSet<_> = all
        .filter(|entry| !entry.settings.is_empty())
        .map(name)
        .collect();
    found.retain(|entry| entry.search.is_some() || with_settings.contains(&name(entry)));
    tuning.entries.extend(found);
    tuning
}

/// A source's path from a directory, so that it is the same in every checkout.
fn relative(file: &Path, directory: &Path) -> Option<String> {
    let file = file.canonicalize().ok()?;
    let shared = file
        .iter()
        .zip(directory)
        .take_while(|(a, b)| a == b)
        .count();
    let up = directory
        .components()
        .skip(shared)
        .map(|_| Component::ParentDir);
    Some(
        PathBuf::from_iter(up.chain(file.components().skip(shared)))
            .display()
            .to_string(),
    )
}
