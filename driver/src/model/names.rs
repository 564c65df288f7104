//! Symbols as their authors wrote them.

use std::collections::{BTreeSet, HashMap};

use rayon::prelude::*;

/// A symbol, demangled.
pub fn readable_name(name: &str) -> String {
    if let Ok(rust) = rustc_demangle::try_demangle(name) {
        return format!("{rust:#}");
    }
    if name.starts_with("_Z") && !name.is_ascii() {
        return with_other_letters(name);
    }
    let options = cpp_demangle::DemangleOptions::new()
        .no_params()
        .no_return_type();
    // Without the prefix, a C name such as `f` would be read as a type.
    let symbol = name
        .starts_with("_Z")
        .then(|| cpp_demangle::Symbol::new(name));
    symbol
        .and_then(|symbol| symbol.ok()?.demangle_with_options(&options).ok())
        .unwrap_or_else(|| name.to_owned())
}

/// The demangler takes only ASCII, so each other letter stands in as a token of as many bytes.
fn with_other_letters(name: &str) -> String {
    let letters = BTreeSet::from_iter(name.chars().filter(|letter| !letter.is_ascii()));
    let (mut plain, mut tokens) = (name.to_owned(), Vec::new());
    for (letter, mark) in letters.into_iter().zip(('A'..='Z').chain('a'..='z')) {
        let token = format!("${mark}{}", "_".repeat(letter.len_utf8() - 2));
        plain = plain.replace(letter, &token);
        tokens.push((token, letter.to_string()));
    }
    if !plain.is_ascii() || name.contains('$') {
        return name.to_owned();
    }
    let restore = |text: String, (token, letter): &(String, String)| text.replace(token, letter);
    tokens.iter().fold(readable_name(&plain), restore)
}

/// Each symbol's readable name. Targets repeat a symbol, and demangling is slow.
pub fn readable_names<'a>(symbols: impl Iterator<Item = &'a str>) -> HashMap<&'a str, String> {
    let distinct = BTreeSet::from_iter(symbols).into_par_iter();
    distinct
        .map(|symbol| (symbol, readable_name(symbol)))
        .collect()
}

/// A readable name, cut at its last list of template arguments.
pub fn split_template(name: &str) -> (&str, Vec<&str>) {
    let (mut depth, mut end, mut arguments) = (0, name.len().saturating_sub(1), Vec::new());
    for (at, byte) in name
        .bytes()
        .enumerate()
        .rev()
        .filter(|_| name.ends_with('>'))
    {
        depth += i32::from(b">)]}".contains(&byte)) - i32::from(b"<([{".contains(&byte));
        if depth == 0 || depth == 1 && byte == b',' {
            arguments.push(name[at + 1..end].trim());
            end = at;
        }
        if depth == 0 && at > 0 {
            arguments.reverse();
            return (&name[..at], arguments);
        } else if depth == 0 {
            break;
        }
    }
    (name, Vec::new())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_outermost_arguments_are_split() {
        let name = "a<int>::k<256u, pair<int, float>, (op)1>";
        assert_eq!(
            split_template(name),
            ("a<int>::k", vec!["256u", "pair<int, float>", "(op)1"])
        );
        for plain in ["k", "", ">", "<b>", "é>"] {
            assert_eq!(split_template(plain), (plain, vec![]));
        }
    }
}
