//! One file for each format. It registers itself, so a new one needs only its line here.

mod csv;
mod html;
mod json;
mod junit;
mod markdown;
mod sarif;
mod text;
