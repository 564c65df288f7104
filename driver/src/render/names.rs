//! Shortens long kernel names and variants to what tells them apart. A short name is a pattern for `--kernel`.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use crate::model::{Kernel, readable_names, split_template};

/// No name is cut below this.
const FEWEST_COLUMNS: usize = 36;
/// A variant, or a name that is no template, is shown whole up to this length.
const LONGEST_WHOLE: usize = 100;
/// Names that agree in so many letters at their start are taken for configurations of one kernel.
const FAMILY_LETTERS: usize = 20;

pub struct Names<'a> {
    readable: HashMap<&'a str, String>,
    /// The symbols of each template.
    siblings: HashMap<String, Vec<&'a str>>,
    families: HashMap<String, Shared<'a>>,
}

/// What all kernels of a family have.
struct Shared<'a> {
    /// Each piece of their names, or `None` where they differ.
    pieces: Vec<Option<String>>,
    variant_words: HashSet<&'a str>,
}

impl<'a> Names<'a> {
    pub fn among(kernels: impl IntoIterator<Item = &'a Kernel>) -> Names<'a> {
        let kernels = Vec::from_iter(kernels);
        let readable = readable_names(kernels.iter().map(|kernel| &*kernel.name));
        let mut siblings = HashMap::<String, Vec<_>>::new();
        for (&symbol, name) in &readable {
            let (template, _) = split_template(name);
            siblings.entry(template.into()).or_default().push(symbol);
        }
        let mut families = HashMap::new();
        for kernel in kernels {
            let name = &readable[&*kernel.name];
            let own = Shared::of(name, kernel);
            match families.entry(family(name)) {
                Entry::Vacant(place) => _ = place.insert(own),
                Entry::Occupied(mut shared) => shared.get_mut().narrow_to(&own),
            }
        }
        Names {
            readable,
            siblings,
            families,
        }
    }

    /// It may still be wider than `columns`, where nothing shorter tells the kernel apart.
    pub fn short(&self, kernel: &Kernel, columns: usize) -> String {
        let name = &self.readable[&*kernel.name];
        let shared = &self.families[&family(name)];
        let variant = match &kernel.variant {
            Some(variant) if variant.len() > columns.max(LONGEST_WHOLE) => {
                format!(" [{}]", shared.short_variant(variant))
            }
            _ => kernel.variant_in_brackets(),
        };
        let columns = columns.saturating_sub(variant.len()).max(FEWEST_COLUMNS);
        let (template, arguments) = split_template(name);
        if arguments.is_empty() && name.len() > columns.max(LONGEST_WHOLE) {
            return shared.short_name(name) + &variant;
        }
        if name.len() <= columns || arguments.is_empty() {
            return format!("{name}{variant}");
        }
        let siblings = self.siblings[template]
            .iter()
            .map(|symbol| split_template(&self.readable[symbol]).1);
        let mut alike = Vec::from_iter(siblings.filter(|other| *other != arguments));
        // Each argument that is kept is the one that rules out the most siblings.
        let mut kept = HashSet::new();
        while !alike.is_empty() {
            let agrees = |other: &Vec<&str>, at: usize| other.get(at) == Some(&arguments[at]);
            let left = |at| alike.iter().filter(|other| agrees(other, at)).count();
            let open = (0..arguments.len()).filter(|at| !kept.contains(at));
            let Some(at) = open.min_by_key(|&at| (left(at), arguments[at].len())) else {
                break;
            };
            alike.retain(|other| agrees(other, at));
            kept.insert(at);
        }
        let show = |(at, &argument)| if kept.contains(&at) { argument } else { "*" };
        let shown = Vec::from_iter(arguments.iter().enumerate().map(show));
        // The demangler puts a space between two closing brackets.
        let end = if name.ends_with(" >") && shown.last() != Some(&"*") {
            " >"
        } else {
            ">"
        };
        let mut list = if kept.is_empty() {
            "*".to_owned()
        } else {
            shown.join(", ")
        };
        let mut template = template.to_owned();
        let is_long = |template: &str, list: &str| template.len() + list.len() + 2 > columns;
        if let Some((_, own)) = template
            .rsplit_once("::")
            .filter(|_| is_long(&template, &list))
        {
            template = format!("*::{own}");
        }
        while is_long(&template, &list) && list.contains("*, *") {
            list = list.replace("*, *", "*");
        }
        format!("{template}<{list}{end}{variant}")
    }
}

impl<'a> Shared<'a> {
    fn of(name: &str, kernel: &'a Kernel) -> Shared<'a> {
        let words = kernel.variant.iter().flat_map(|text| text.split(' '));
        // A template is shortened by its arguments.
        let pieces = (!name.ends_with('>')).then(|| pieces(name));
        Shared {
            pieces: Vec::from_iter(pieces.into_iter().flatten().map(|own| Some(own.into()))),
            variant_words: words.collect(),
        }
    }

    fn narrow_to(&mut self, other: &Shared<'a>) {
        self.pieces.truncate(other.pieces.len());
        for (piece, theirs) in self.pieces.iter_mut().zip(&other.pieces) {
            piece.take_if(|piece| Some(&*piece) != theirs.as_ref());
        }
        (self.variant_words).retain(|word| other.variant_words.contains(word));
    }

    /// Its start, and the pieces in which the family differs.
    fn short_name(&self, name: &str) -> String {
        let mut shown = String::new();
        for (at, piece) in pieces(name).enumerate() {
            let is_shared = self.pieces.get(at).is_some_and(Option::is_some);
            if !is_shared || shown.len() < FAMILY_LETTERS {
                shown.push_str(piece);
            } else if !shown.ends_with('*') {
                shown.push('*');
            }
        }
        shown
    }

    /// The words in which the family differs, or else its start.
    fn short_variant(&self, variant: &str) -> String {
        let is_shared = |word: &str| self.variant_words.contains(word);
        let words = variant.split(' ');
        if words.clone().all(is_shared) {
            return String::from_iter(variant.chars().take(FEWEST_COLUMNS).chain(['*']));
        }
        let mut shown = Vec::from_iter(words.map(|word| if is_shared(word) { "*" } else { word }));
        shown.dedup();
        shown.join(" ")
    }
}

fn family(name: &str) -> String {
    let letters = name.chars().filter(|letter| !letter.is_ascii_digit());
    letters.take(FAMILY_LETTERS).collect()
}

/// A name, cut after each number that ends a word, so that a piece is such as `BLOCK_M_64_`.
fn pieces(name: &str) -> impl Iterator<Item = &str> {
    let mut last = ' ';
    name.split_inclusive(move |letter| {
        std::mem::replace(&mut last, letter).is_ascii_digit() && letter == '_'
    })
}

/// The text, with a `*` for as much of its start as does not fit.
pub fn fit(text: &str, columns: usize) -> String {
    match text
        .chars()
        .count()
        .checked_sub(columns.max(FEWEST_COLUMNS))
    {
        Some(over @ 1..) => format!("*{}", String::from_iter(text.chars().skip(over + 1))),
        _ => text.to_owned(),
    }
}
