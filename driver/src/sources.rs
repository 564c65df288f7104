//! The source files that results point into.

use std::collections::{BTreeSet, HashMap};
use std::env;
use std::path::{Component, Path, PathBuf};

use crate::model::Report;
use crate::system::files;

/// Names files from the current directory, and reads them. One that is gone is shown by name alone.
pub fn read(report: &mut Report) {
    let here = env::current_dir().unwrap_or_default();
    let mut renamed: HashMap<String, String> = HashMap::new();
    let mut rename = |file: &mut String| {
        let name = renamed
            .entry(file.clone())
            .or_insert_with(|| name_from(&here, file));
        file.clone_from(name);
    };
    for kernel in &mut report.kernels {
        let explained = kernel
            .explanation
            .iter_mut()
            .flat_map(|each| each.locations());
        let held = kernel.pressure.iter_mut().flat_map(|each| each.locations());
        explained
            .map(|location| &mut location.file)
            .chain(held)
            .for_each(&mut rename);
        if kernel
            .timing()
            .is_some_and(|timing| timing.estimate.is_some())
        {
            kernel.edit_timing(|timing| timing.files().into_iter().for_each(&mut rename));
        }
    }
    for name in renamed
        .into_values()
        .filter(|name| Path::new(name).is_file())
    {
        let text = files::read_text(Path::new(&name));
        report.sources.extend(text.map(|text| (name, text)));
    }
}

/// Reads the files that findings point into, under the names that those give.
pub fn read_for_findings(report: &mut Report) {
    let findings = report.kernels.iter().flat_map(|kernel| &kernel.findings);
    let places = findings
        .chain(&report.other_findings)
        .flat_map(|it| &it.location);
    for name in BTreeSet::from_iter(places.map(|place| &place.file)) {
        let text = Path::new(name)
            .is_file()
            .then(|| files::read_text(name.as_ref()).ok());
        report
            .sources
            .extend(text.flatten().map(|text| (name.clone(), text)));
    }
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
