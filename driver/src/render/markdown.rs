//! Escaping for Markdown as GitHub shows it.

use super::text::printable;

/// Text that stays text: no markup, HTML or table cell starts inside it.
pub fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in printable(text).chars() {
        match c {
            '&' => escaped += "&amp;",
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// A name in code style, where it also cannot mention a user or link to an issue.
pub fn code(text: &str) -> String {
    if text.contains(['`', '|', '<', '>', '\\', '[']) {
        format!("<code>{}</code>", escape(text))
    } else {
        format!("`{}`", printable(text))
    }
}
