//! Finds the inputs under the paths given, in an order that does not depend on the file system.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use super::kind::{self, Kind};
use super::{Input, name_of};
use crate::model::Report;

/// The inputs, and what could not be opened. A file reached twice counts once.
pub fn walk(paths: &[PathBuf]) -> (Vec<Input>, Report) {
    let (mut inputs, mut failures) = (Vec::new(), Report::default());
    let mut seen = HashSet::new();
    let mut is_new =
        |path: &Path| seen.insert(fs::canonicalize(path).unwrap_or_else(|_| path.to_owned()));
    let mut keep = |path: &Path, opened: Result<Option<Input>>| match opened {
        Ok(input) => inputs.extend(input),
        Err(error) => failures.absorb(Report::failed(&name_of(path), &error)),
    };
    for path in paths {
        if !path.is_dir() {
            if is_new(path) {
                keep(path, Input::open(path).map(Some));
            }
            continue;
        }
        let walk = WalkDir::new(path)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter();
        let visible = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        for entry in walk.filter_entry(visible) {
            match entry {
                Ok(entry) if entry.file_type().is_file() && is_new(entry.path()) => {
                    keep(entry.path(), recognize(entry.path()));
                }
                Ok(_) => {}
                Err(error) => {
                    let at = error.path().unwrap_or(path).to_owned();
                    // A link that loops, or leads nowhere and is not named like an input, hides nothing.
                    let harmless = at.is_symlink() && !at.exists() && Kind::of(&at, &[]).is_none();
                    if let Some(cause) = error.into_io_error().filter(|_| !harmless) {
                        keep(&at, Err(cause.into()));
                    }
                }
            }
        }
    }
    (inputs, failures)
}

fn recognize(path: &Path) -> Result<Option<Input>> {
    let kind = Kind::of(path, &kind::head(path)?);
    Ok(kind.map(|kind| Input {
        path: path.to_owned(),
        name: name_of(path),
        kind,
        discovered: true,
        stream: None,
    }))
}
