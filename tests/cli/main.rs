//! Tests of the `wavefit` command.

mod bad_input;
mod browser;
mod builds;
mod check;
mod compile;
mod compilers;
mod corruption;
mod cost;
mod costs;
mod databases;
mod directories;
mod dry_run;
mod encodings;
mod estimate;
mod explain;
mod explain_remedies;
mod false_passes;
mod flags;
mod flydsl;
mod formats;
mod frame;
#[allow(dead_code, unused_imports, reason = "the oracle uses more of it")]
#[path = "../oracle/wave/gpu/mod.rs"]
mod gpu;
mod html;
mod install;
mod kernels;
mod launch;
mod launcher;
mod measured;
mod occupancy;
mod policy;
mod project;
mod readme;
mod record;
mod registers;
mod released;
mod report;
mod retiles;
mod scene;
mod shipped;
mod slowdowns;
mod stress;
#[path = "../support/mod.rs"]
mod support;
mod traces;
mod triage;
mod tune;
mod tune_time;
mod tuning_file;
mod unusual_input;
mod verdicts;
mod whole_code;
