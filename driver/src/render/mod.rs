//! Turns results into text. Pure functions: commands decide where the text goes.

pub mod comparison;
pub mod csv;
pub mod explain;
pub mod frame;
pub mod json;
pub mod junit;
mod markdown;
pub mod page;
pub mod report;
pub mod sarif;
pub mod snippet;
pub mod text;
