//! Tests of the `wavefit` command.

mod bad_input;
mod check;
mod compile;
mod compilers;
mod corruption;
mod cost;
mod directories;
mod encodings;
mod explain;
mod explain_remedies;
mod false_passes;
mod flags;
mod formats;
mod frame;
mod html;
mod install;
mod kernels;
mod launch;
mod occupancy;
mod policy;
mod readme;
mod registers;
mod released;
mod report;
mod scene;
mod shipped;
mod stress;
#[path = "../support/mod.rs"]
mod support;
mod triage;
mod tune;
