//! Finds the inputs under the paths given, in an order that does not depend on the file system.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use walkdir::{DirEntry, WalkDir};

use super::kind::{self, Kind};
use super::{Input, database, name_of};
use crate::containers::binary;
use crate::model::Report;
use crate::request::Request;
use crate::toolchain::Language;

/// The inputs, and what could not be opened. A file reached twice counts once.
pub fn walk(request: &Request, paths: &[PathBuf], baseline: Option<&Path>) -> (Vec<Input>, Report) {
    let (mut inputs, mut failures) = (Vec::new(), Report::default());
    // The baseline is no build, and neither is the file that a shell has just made for the output.
    let own_files = baseline.into_iter().chain([Path::new("/dev/stdout")]);
    let mut seen: HashSet<PathBuf> = own_files.flat_map(fs::canonicalize).collect();
    let mut is_new =
        |path: &Path| seen.insert(fs::canonicalize(path).unwrap_or_else(|_| path.to_owned()));
    let mut keep = |path: &Path, opened: Result<Option<Input>>| match opened {
        Ok(input) => inputs.extend(input),
        Err(error) => failures.absorb(Report::failed(&name_of(path), &error)),
    };

    for path in paths.iter().filter(|path| !request.excludes(path)) {
        if !path.is_dir() {
            if is_new(path) {
                keep(path, Input::open(path).map(Some));
            }
            continue;
        }
        let walk = WalkDir::new(path).follow_links(true).sort_by_file_name();
        let is_wanted = |entry: &DirEntry| {
            entry.depth() == 0 || !(is_not_built(entry) || request.excludes(entry.path()))
        };
        for entry in walk.into_iter().filter_entry(is_wanted) {
            match entry {
                Ok(entry) if entry.file_type().is_file() && is_new(entry.path()) => {
                    keep(entry.path(), recognize(entry.path()).map_err(with_advice));
                }
                Ok(_) => {}
                Err(error) => {
                    let at = error.path().unwrap_or(path).to_owned();
                    // A link that loops, or leads nowhere and is not named like an input, hides nothing.
                    let is_input =
                        Kind::of(&at, &[]).is_some() || binary::is_named_like_binary(&name_of(&at));
                    let is_harmless =
                        request.excludes(&at) || at.is_symlink() && !at.exists() && !is_input;
                    if let Some(cause) = error.into_io_error().filter(|_| !is_harmless) {
                        keep(&at, Err(cause.into()));
                    }
                }
            }
        }
    }
    (inputs, failures)
}

/// The GPU files of a build, or those of them under `paths`.
pub fn of_build(request: &Request, build: &Path, paths: &[PathBuf]) -> (Vec<Input>, Report) {
    let entries = match database::read(build) {
        Ok(entries) => entries,
        Err(error) => return (Vec::new(), Report::failed(&name_of(build), &error)),
    };
    let chosen = Vec::from_iter(paths.iter().map(|path| database::tidy(path)));
    let mut failures = Report::default();
    for (path, real) in paths.iter().zip(&chosen) {
        if entries.iter().all(|entry| !entry.file.starts_with(real)) {
            let error = anyhow!("the build compiles no GPU source there");
            failures.absorb(Report::failed(&name_of(path), &error));
        }
    }
    let here = database::tidy(".".as_ref());
    let inputs = entries
        .chunk_by(|a, b| a.file == b.file)
        .filter_map(|commands| {
            let file = &commands[0].file;
            let path = file.strip_prefix(&here).unwrap_or(file);
            let is_chosen = chosen.is_empty() || chosen.iter().any(|real| file.starts_with(real));
            (is_chosen && !request.excludes(path)).then(|| Input {
                path: path.to_owned(),
                name: name_of(path),
                kind: Kind::Source(Language::Hip),
                discovered: true,
                stream: None,
                commands: commands.to_vec(),
            })
        });
    (inputs.collect(), failures)
}

/// For a file in a directory, which the user did not ask for by name.
pub fn with_advice(error: anyhow::Error) -> anyhow::Error {
    anyhow!("{error:#} (--exclude leaves a file out)")
}

/// A hidden file, or one of CMake's own: it tries the compiler out under `CMakeFiles/<version>/`.
fn is_not_built(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_cmakes = (entry.path().parent()).is_some_and(|parent| parent.ends_with("CMakeFiles"))
        && !name.ends_with(".dir");
    name.starts_with('.')
        || is_cmakes
        || name.starts_with("CompilerId") && entry.file_type().is_dir()
}

fn recognize(path: &Path) -> Result<Option<Input>> {
    let head = kind::head(path)?;
    let Some(kind) = Kind::of(path, &head) else {
        return kind::check_unrecognized(path, &head).map(|()| None);
    };
    Ok(Some(Input {
        path: path.to_owned(),
        name: name_of(path),
        kind,
        discovered: true,
        stream: None,
        commands: Vec::new(),
    }))
}
