//! Puts what `tune` found into the tuning file, beside what is there.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use amdgpu::tuning::{Entry, Subject, Tuning, stable_symbol};
use anyhow::Result;

use crate::model::{Kernel, readable_name};
use crate::system::files;
use crate::toolchain::TuningFile;

pub fn read(path: &Path) -> Result<Tuning> {
    match path.metadata().is_ok_and(|file| file.len() > 0) {
        true => Ok(TuningFile::read(path)?.tuning),
        false => Ok(Tuning::default()),
    }
}

/// With `is_whole`, the kernels are all that their sources have.
pub fn update(path: &Path, kernels: &[Kernel], is_whole: bool) -> Result<()> {
    // Another run may be tuning other kernels.
    let _lock = files::Lock::beside(path)?;
    let mut tuning = read(path)?;
    let home = std::path::absolute(path)?
        .with_file_name("")
        .canonicalize()?;
    let entry = |kernel: &Kernel| {
        let tuned = kernel.tuned.as_ref()?;
        Some(Entry {
            subject: Subject {
                kernel: stable_symbol(&kernel.name).into(),
                ..tuned.subject.clone()
            },
            settings: tuned.settings.clone(),
            file: relative(kernel.file.as_ref(), &home),
        })
    };
    let mut found = Vec::from_iter(kernels.iter().filter_map(entry));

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
    tuning.entries.retain(|old| !is_replaced(old));

    // A namesake gets an empty entry, or it would be taken for a kernel that has changed.
    let name = |entry: &Entry| readable_name(&entry.subject.kernel);
    let all = tuning.entries.iter().chain(&found);
    let with_settings: HashSet<_> = all.filter(|it| !it.settings.is_empty()).map(name).collect();
    found.retain(|entry| with_settings.contains(&name(entry)));
    tuning.entries.extend(found);
    files::replace(path, tuning.text().as_bytes())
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
