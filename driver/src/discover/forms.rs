//! A directory often holds one kernel as source, IR, assembly and code object. It counts once, from
//! the form nearest to what ships. Files that the user names are all measured.
//!
//! Two files are forms of one kernel if they are in one directory and define the same name, unless
//! the better one already has a twin of its own stem: `a.hsaco` stands for `a.s`, and so not for `b.s`.
//! A stale form stands for nothing: built forms must agree in their figures, and a source or IR file
//! must be no newer than what was built from it.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::Path;
use std::time::SystemTime;

use super::{Input, Kind};
use crate::model::{Figures, Kernel, Report};
use crate::system::files;
use crate::toolchain::kernel_names;

/// Nearest to what ships first.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd)]
enum Form {
    Linked,
    Object,
    Assembly,
    Bitcode,
    Listing,
    Source,
}

const FORMS: [Form; 6] = [
    Form::Linked,
    Form::Object,
    Form::Assembly,
    Form::Bitcode,
    Form::Listing,
    Form::Source,
];

/// The files of one form in a directory: those of one stem, or all.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Place<'a> {
    directory: &'a Path,
    stem: Option<&'a OsStr>,
    form: Form,
}

impl<'a> Place<'a> {
    fn any_stem(self) -> Place<'a> {
        Place { stem: None, ..self }
    }

    fn of(input: &'a Input) -> Option<Place<'a>> {
        let has_extension = |extension| input.path.extension() == Some(OsStr::new(extension));
        let form = match input.kind {
            Kind::Binary if has_extension("o") => Form::Object,
            Kind::Binary => Form::Linked,
            Kind::Assembly => Form::Assembly,
            Kind::Ir if has_extension("bc") => Form::Bitcode,
            Kind::Ir => Form::Listing,
            Kind::Source(_) => Form::Source,
            Kind::Saved => return None,
        };
        input.discovered.then_some(Place {
            directory: input.path.parent()?,
            stem: input.path.file_stem(),
            form,
        })
    }
}

/// What has been measured in a better form.
#[derive(Default)]
pub struct Covered<'a> {
    /// When the newest of the better forms was written.
    places: HashMap<Place<'a>, Option<SystemTime>>,
    /// The targets and figures of the better forms' kernels, by name.
    kernels: HashMap<(Place<'a>, String), Vec<(String, Figures)>>,
}

impl<'a> Covered<'a> {
    pub fn new<K: AsRef<Kernel>>(inputs: &'a [Input], reports: &[Report<K>]) -> Covered<'a> {
        let present: HashSet<Place> = inputs.iter().filter_map(Place::of).collect();
        let directories: HashSet<Place> = present.iter().map(|place| place.any_stem()).collect();
        let mut covered = Covered::default();
        for (input, report) in inputs.iter().zip(reports) {
            let Some(own) = Place::of(input).filter(|_| !report.kernels.is_empty()) else {
                continue;
            };
            for form in FORMS.into_iter().filter(|&form| form > own.form) {
                let twin = Place { form, ..own };
                if !directories.contains(&twin.any_stem()) {
                    continue;
                }
                let place = if present.contains(&twin) {
                    twin
                } else {
                    twin.any_stem()
                };
                let newest = covered.places.entry(place).or_default();
                *newest = modified(input).max(*newest);
                for kernel in report.kernels.iter().map(K::as_ref) {
                    let namesakes = covered.kernels.entry((place, kernel.name.clone()));
                    let known = (kernel.target.clone(), kernel.figures.clone());
                    namesakes.or_default().push(known);
                }
            }
        }
        covered
    }

    /// Whether a source or IR file need not be compiled. It may well be from an LLVM that is too new.
    pub fn program(&self, input: &'a Input) -> bool {
        let Some(place) = Place::of(input) else {
            return false;
        };
        if place.form != Form::Listing {
            return self.places.contains_key(&place) && !self.has_changed(input, place);
        }
        let text = files::read_text(&input.path).unwrap_or_default();
        let mut names = kernel_names(&text).peekable();
        // Triton and FlyDSL dump their IR, which nobody edits.
        let is_dump = text.contains("LLVMDialectModule") || input.name.ends_with(".llir");
        names.peek().is_some()
            && names.all(|name| self.namesakes(place, name).next().is_some())
            && (is_dump || !self.has_changed(input, place))
    }

    /// Whether a kernel says nothing that a better form has not said.
    pub fn kernel(&self, input: &'a Input, kernel: &Kernel) -> bool {
        let Some(place) = Place::of(input) else {
            return false;
        };
        // What wavefit compiles differs from what another compiler built, so there only age tells.
        let is_current = place.form > Form::Assembly && !self.has_changed(input, place);
        let mut namesakes = self.namesakes(place, &kernel.name);
        namesakes.any(|(target, figures)| {
            let mut builds = kernel.stock().into_iter().chain([kernel.with_passes()]);
            *target == kernel.target
                && (is_current || builds.any(|build| build.figures.has_resources_of(figures)))
        })
    }

    /// Whether it was written after all of its better forms.
    fn has_changed(&self, input: &Input, place: Place) -> bool {
        let built = [place, place.any_stem()].map(|place| self.places.get(&place).copied());
        modified(input) > built.into_iter().flatten().flatten().max()
    }

    fn namesakes(&self, place: Place<'a>, name: &str) -> impl Iterator<Item = &(String, Figures)> {
        let lists =
            [place, place.any_stem()].map(|place| self.kernels.get(&(place, name.to_owned())));
        lists.into_iter().flatten().flatten()
    }
}

fn modified(input: &Input) -> Option<SystemTime> {
    input.path.metadata().and_then(|data| data.modified()).ok()
}
