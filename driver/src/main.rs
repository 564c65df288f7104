//! The `wavefit` command.

fn main() {}
