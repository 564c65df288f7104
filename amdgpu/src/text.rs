//! Small pieces of sentences.

/// `1 kernel`, `2 kernels`.
pub fn count<N: std::fmt::Display + PartialEq + From<u8>>(number: N, noun: &str) -> String {
    format!(
        "{number} {noun}{}",
        if number == N::from(1) { "" } else { "s" }
    )
}

/// `a, b and c`.
pub fn list(items: &[impl std::fmt::Display]) -> String {
    let mut words = Vec::from_iter(items.iter().map(ToString::to_string));
    match words.pop() {
        Some(last) if !words.is_empty() => format!("{} and {last}", words.join(", ")),
        last => last.unwrap_or_default(),
    }
}
