use super::{View, page::Page};
pub fn page(_: &crate::Report, _: &View) -> Page { Page::default() }
