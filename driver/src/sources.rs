//! The source files that results point into.

use std::collections::{BTreeSet, HashMap};
use std::env;
use std::path::{Component, Path, PathBuf};

use crate::model::Report;
use crate::system::files;

/// Names the files that each kernel `points_into` from the current directory, and reads them.
pub fn read<K>(report: &mut Report<K>, points_into: impl Fn(&mut K) -> Vec<&mut String>) {
    let here = env::current_dir().unwrap_or_default();
    let mut renamed: HashMap<String, String> = HashMap::new();
    for file in report.kernels.iter_mut().flat_map(points_into) {
        let name = renamed.entry(file.clone());
        file.clone_from(name.or_insert_with(|| name_from(&here, file)));
    }
    report.sources.extend(renamed.into_values().flat_map(text));
}

/// Reads the files that findings point into, under the names that those give.
pub fn read_for_findings(report: &mut Report) {
    let places = report.findings().flat_map(|finding| &finding.location);
    let names = BTreeSet::from_iter(places.map(|place| place.file.clone()));
    report.sources.extend(names.into_iter().flat_map(text));
}

/// A file that is gone is shown by its name alone.
fn text(name: String) -> Option<(String, String)> {
    let path = Some(Path::new(&name)).filter(|path| path.is_file())?;
    Some((name.clone(), files::read_text(path).ok()?))
}

fn name_from(here: &Path, file: &str) -> String {
    let mut path = PathBuf::from_iter(Path::new(file).components());
    // A build directory names its sources by way of itself.
    if path.components().any(|part| part == Component::ParentDir) {
        path = path.canonicalize().unwrap_or(path);
    }
    path.strip_prefix(here)
        .unwrap_or(&path)
        .display()
        .to_string()
}
