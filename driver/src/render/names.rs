//! Shortens long kernel names to what tells them apart. A short name is a pattern for `--kernel`.

use std::collections::{HashMap, HashSet};

use crate::model::{Kernel, readable_names, split_template};

/// No name is cut below this.
const FEWEST_COLUMNS: usize = 36;

pub struct Names<'a> {
    readable: HashMap<&'a str, String>,
    /// The symbols of each template.
    siblings: HashMap<String, Vec<&'a str>>,
}

impl<'a> Names<'a> {
    pub fn among(kernels: impl IntoIterator<Item = &'a Kernel>) -> Names<'a> {
        let readable = readable_names(kernels.into_iter().map(|kernel| &*kernel.name));
        let mut siblings = HashMap::<String, Vec<_>>::new();
        for (&symbol, name) in &readable {
            let (template, _) = split_template(name);
            siblings.entry(template.into()).or_default().push(symbol);
        }
        Names { readable, siblings }
    }

    /// It may still be wider than `columns`, where nothing shorter tells the kernel apart.
    pub fn short(&self, kernel: &Kernel, columns: usize) -> String {
        let name = &self.readable[&*kernel.name];
        let variant = kernel.variant_in_brackets();
        let columns = columns.saturating_sub(variant.len()).max(FEWEST_COLUMNS);
        let (template, arguments) = split_template(name);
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
