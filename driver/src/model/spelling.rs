//! The ways in which a profiler spells a kernel's symbol: as it is, demangled, or cut to its bare name.

use amdgpu::tuning::stable_symbol;

use super::{readable_name, split_template};

/// The surest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fit {
    Symbol,
    Signature,
    /// Demanglers differ most in how they spell the parameters of a template.
    WithoutParameters,
    BareName,
}

pub fn spellings_of_symbol(symbol: &str) -> Vec<(Fit, String)> {
    let symbol = stable_symbol(symbol);
    let (name, mut all) = (
        readable_name(symbol),
        vec![(Fit::Symbol, symbol.to_owned())],
    );
    let whole = Some(symbol)
        .filter(|symbol| symbol.starts_with("_Z"))
        .and_then(|symbol| cpp_demangle::Symbol::new(symbol).ok()?.demangle().ok());
    all.extend(whole.map(|whole| (Fit::Signature, plain(&whole))));
    let bare = split_template(&name)
        .0
        .rsplit("::")
        .next()
        .unwrap_or_default();
    all.extend([
        (Fit::WithoutParameters, plain(&name)),
        (Fit::BareName, bare.into()),
    ]);
    all
}

pub fn spellings_of_name(name: &str) -> Vec<(Fit, String)> {
    let name = name.split(" [clone ").next().unwrap_or_default();
    let name = name.rsplit_once(" (.").map_or(name, |(name, _)| name);
    let name = stable_symbol(name.strip_suffix(".kd").unwrap_or(name));
    let mut all = vec![
        (Fit::Symbol, name.to_owned()),
        (Fit::Signature, plain(name)),
    ];
    let mut depth = 0;
    let opening = name.rfind(|letter| {
        depth += i32::from(letter == ')') - i32::from(letter == '(');
        depth == 0
    });
    match opening
        .filter(|_| name.ends_with(')'))
        .map(|at| &name[..at])
    {
        // Overloads of a plain function differ in nothing else.
        Some(start) => all.extend(
            start
                .contains('<')
                .then(|| (Fit::WithoutParameters, plain(start))),
        ),
        None => all.extend([
            (Fit::WithoutParameters, plain(name)),
            (Fit::BareName, name.into()),
        ]),
    }
    all
}

/// Without what demanglers differ in: spaces, the type of the result, the types of numbers, and the names of lambdas.
fn plain(name: &str) -> String {
    let mut name = name.strip_prefix("void ").unwrap_or(name).replace(' ', "");
    for kind in [
        "unsignedlonglong",
        "unsignedlong",
        "unsignedint",
        "unsignedshort",
        "unsignedchar",
        "longlong",
        "long",
        "int",
        "short",
    ] {
        for digit in "-0123456789".chars() {
            name = name.replace(&format!("({kind}){digit}"), &digit.to_string());
        }
    }
    let (mut plain, mut is_in_number, mut last) = (String::new(), false, ' ');
    for letter in name
        .replace("'lambda'", "lambda")
        .replace("{lambda", "lambda")
        .replace("#1}", "")
        .chars()
    {
        let is_in_word = last.is_alphanumeric() || last == '_';
        is_in_number = letter.is_ascii_digit() && (is_in_number || !is_in_word)
            || is_in_number && "ul".contains(letter);
        plain.extend((!is_in_number || letter.is_ascii_digit()).then_some(letter));
        last = letter;
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fit(symbol: &str, name: &str) -> Option<Fit> {
        let names = spellings_of_name(name);
        spellings_of_symbol(symbol)
            .into_iter()
            .find(|spelling| names.contains(spelling))
            .map(|(fit, _)| fit)
    }

    #[test]
    fn a_name_fits_as_well_as_it_is_spelled() {
        let symbol = "_ZN2ns4copyIfLm3EEEvPT_PKS1_";
        assert_eq!(fit(symbol, &format!("{symbol}.kd")), Some(Fit::Symbol));
        let whole = "void ns::copy<float, 3ul>(float*, float const*) [clone .kd]";
        assert_eq!(fit(symbol, whole), Some(Fit::Signature));
        assert_eq!(
            fit(symbol, "void ns::copy<float, 3ul>(T*, T const*)"),
            Some(Fit::WithoutParameters)
        );
        assert_eq!(fit(symbol, "copy"), Some(Fit::BareName));
        assert_eq!(
            fit(symbol, "void ns::copy<float, 4ul>(float*, float const*)"),
            None
        );
        assert_eq!(fit("_Z4fillPi", "fill(float*)"), None);
    }
}
