//! LLVM IR as text. Nothing else in the driver parses or writes it, and it is edited only for a
//! compiler that has no plugin.

use std::collections::{BTreeSet, HashMap};

/// Far above the numbers that LLVM gives.
const ADDED_GROUP: &str = "#1000000";

pub fn triple(text: &str) -> Option<&str> {
    let mut lines = text.lines().map(str::trim_start);
    let rest = lines.find_map(|line| line.strip_prefix("target triple"))?;
    rest.split('"').nth(1)
}

/// The value of a string attribute in a list of them.
pub fn attribute(list: &str, key: &str) -> Option<String> {
    let (_, rest) = list.split_once(&format!("\"{key}\"=\""))?;
    Some(rest.split_once('"')?.0.to_owned())
}

/// The lines that can hold functions' attributes.
pub fn attribute_lists(text: &str) -> impl Iterator<Item = &str> {
    (text.lines()).filter(|line| line.starts_with("attributes ") || line.starts_with("define "))
}

/// Each defined function's list of attributes.
pub fn attributes(text: &str) -> HashMap<&str, &str> {
    let groups: HashMap<_, _> = (text.lines())
        .filter_map(|line| line.strip_prefix("attributes ")?.split_once(" = "))
        .collect();
    let of_function = |(function, group)| Some((function, *groups.get(group)?));
    (text.lines().filter_map(definition).filter_map(of_function)).collect()
}

/// The name of a function that a line defines, and that of its attribute group.
fn definition(line: &str) -> Option<(&str, &str)> {
    let (_, rest) = line.strip_prefix("define ")?.split_once('@')?;
    Some((
        symbol(rest),
        rest.split(' ').rfind(|word| word.starts_with('#'))?,
    ))
}

/// The name that a text begins with, just after an `@`.
pub fn symbol(text: &str) -> &str {
    let mut pieces = match text.strip_prefix('"') {
        Some(quoted) => quoted.split(&['"'][..]),
        None => text.split(&[' ', ',', '(', ')'][..]),
    };
    pieces.next().unwrap_or_default()
}

/// The text of a string, in which IR writes other bytes as `\C3`.
pub fn unescaped(string: &str) -> String {
    percent_encoding::percent_decode_str(
        &string
            .replace('%', "%25")
            .replace("\\\\", "%5C")
            .replace('\\', "%"),
    )
    .decode_utf8_lossy()
    .into_owned()
}

pub fn retargeted(text: &str, processor: &str) -> String {
    let edit = |line: &str| {
        let own = |key: &str| attribute(attribute_lists(line).next()?, key);
        let changes = amdgpu::retargeted(processor, own).into_iter();
        changes.fold(format!("{line}\n"), |line, (key, new)| {
            let [old, new] =
                [own(key).unwrap_or_default(), new].map(|value| format!("\"{key}\"=\"{value}\""));
            line.replace(&old, &new)
        })
    };
    text.lines().map(edit).collect()
}

/// These kernels get a second group of attributes, which wins over the first. The others become
/// internal, so that the optimizer drops them.
pub fn only_kernels(text: &str, kernels: &[String], added: &[(&str, String)]) -> String {
    let edit = |line: &str| match (definition(line), line.split_once(" amdgpu_kernel ")) {
        (Some((name, group)), _) if kernels.iter().any(|kernel| kernel == name) => {
            line.replacen(
                &format!(" {group} "),
                &format!(" {group} {ADDED_GROUP} "),
                1,
            ) + "\n"
        }
        (Some(_), Some((_, rest))) => format!("define internal amdgpu_kernel {rest}\n"),
        _ => format!("{line}\n"),
    };
    let added = String::from_iter(
        added
            .iter()
            .map(|(key, value)| format!(" \"{key}\"=\"{value}\"")),
    );
    // A group may not be empty.
    let group = format!("attributes {ADDED_GROUP} = {{ \"wavefit-trial\"{added} }}\n");
    text.lines().map(edit).chain([group]).collect()
}

/// The LDS variables, and a module in which `v0`, `v1` and so on have their types in ordinary memory.
pub fn lds_variables(text: &str) -> (Vec<&str>, String) {
    let (mut names, mut module) = (Vec::new(), String::new());
    for line in text.lines() {
        if line.starts_with("target ") || line.starts_with('%') {
            module += &format!("{line}\n");
        } else if let Some(line) = line.strip_prefix('@')
            && let Some((_, rest)) = line.split_once(" addrspace(3) global ")
            && let Some((of_type, _)) = rest.split_once(" undef").or(rest.split_once(" poison"))
        {
            let number = names.len();
            module += &format!("@v{number} = addrspace(1) global {of_type} zeroinitializer\n");
            names.push(symbol(line));
        }
    }
    (names, module)
}

/// The global names that each function's body has in it.
pub fn mentions(text: &str) -> HashMap<&str, BTreeSet<&str>> {
    let (mut mentions, mut current) = (HashMap::<_, BTreeSet<_>>::new(), None);
    for line in text.lines() {
        let mut names = line.split('@').skip(1).map(symbol);
        if line.starts_with("define ") {
            current = names.next();
        } else if let Some(function) = current.filter(|_| line.starts_with(' ')) {
            mentions.entry(function).or_default().extend(names);
        }
    }
    mentions
}

/// A function, and every global that it names, itself or through others.
pub fn reachable<'a>(
    mentions: &HashMap<&str, BTreeSet<&'a str>>,
    from: &'a str,
) -> BTreeSet<&'a str> {
    let (mut reached, mut pending) = (BTreeSet::new(), vec![from]);
    while let Some(name) = pending.pop() {
        if reached.insert(name) {
            pending.extend(mentions.get(name).into_iter().flatten());
        }
    }
    reached
}

pub fn kernel_names(ir: &str) -> impl Iterator<Item = &str> {
    let definitions = ir
        .lines()
        .filter(|line| line.starts_with("define ") && line.contains(" amdgpu_kernel "));
    definitions.filter_map(|line| Some(symbol(line.split_once('@')?.1)))
}
