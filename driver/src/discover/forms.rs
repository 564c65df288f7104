//! A directory often holds one kernel as source, IR, assembly and code object. It counts once, from
//! the form nearest to what ships. Files that the user names are all measured.
//!
//! Two files are forms of one kernel if they are in one directory and define the same name, unless
//! the better one already has a twin of its own stem: `a.hsaco` stands for `a.s`, and so not for `b.s`.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::Path;

use super::{Input, Kind};
use crate::model::{Kernel, Report};
use crate::system::files;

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
    places: HashSet<Place<'a>>,
    /// By name, with the target and without.
    kernels: HashSet<(Place<'a>, String, Option<String>)>,
}

impl<'a> Covered<'a> {
    pub fn new(inputs: &'a [Input], reports: &[Report]) -> Covered<'a> {
        let present: HashSet<Place> = inputs.iter().filter_map(Place::of).collect();
        let directories: HashSet<Place> = present.iter().map(|place| place.any_stem()).collect();
        let mut covered = Covered::default();
        for (input, report) in inputs.iter().zip(reports) {
            let Some(own) = Place::of(input) else {
                continue;
            };
            for form in FORMS.into_iter().filter(|&form| form > own.form) {
                let twin = Place { form, ..own };
                let all = twin.any_stem();
                if !directories.contains(&all) {
                    continue;
                }
                let place = if present.contains(&twin) { twin } else { all };
                for kernel in &report.kernels {
                    covered.places.insert(place);
                    let key = |target| (place, kernel.name.clone(), target);
                    (covered.kernels).extend([None, Some(kernel.target.clone())].map(key));
                }
            }
        }
        covered
    }

    /// Whether a source or IR file need not be compiled. It may well be from an LLVM that is too new.
    pub fn program(&self, input: &Input) -> bool {
        let Some(place) = Place::of(input) else {
            return false;
        };
        if place.form != Form::Listing {
            return self.places.contains(&place);
        }
        let text = files::read_text(&input.path).unwrap_or_default();
        let mut names = kernel_names(&text).peekable();
        names.peek().is_some() && names.all(|name| self.contains(place, name, None))
    }

    pub fn kernel(&self, input: &Input, kernel: &Kernel) -> bool {
        Place::of(input)
            .is_some_and(|place| self.contains(place, &kernel.name, Some(&kernel.target)))
    }

    fn contains(&self, place: Place, name: &str, target: Option<&str>) -> bool {
        let key = |place| (place, name.to_owned(), target.map(str::to_owned));
        [place, place.any_stem()]
            .into_iter()
            .any(|place| self.kernels.contains(&key(place)))
    }
}

fn kernel_names(ir: &str) -> impl Iterator<Item = &str> {
    let definitions = ir
        .lines()
        .filter(|line| line.starts_with("define ") && line.contains(" amdgpu_kernel "));
    definitions
        .filter_map(|line| Some(line.split_once('@')?.1.split_once('(')?.0.trim_matches('"')))
}
