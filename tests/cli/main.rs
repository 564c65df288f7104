//! Tests of the `wavefit` command.

mod frame;
#[path = "../support/mod.rs"]
mod support;
