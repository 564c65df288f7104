//! Turns results into text. Pure functions: commands decide where the text goes.

pub mod csv;
pub mod json;
mod markdown;
pub mod page;
pub mod report;
pub mod text;
