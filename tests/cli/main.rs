//! Tests of the `wavefit` command.
