//! Deliberate miscompiles, which show that the oracle can fail.
//!
//! They exist only with the `planted-bugs` feature, where `WAVEFIT_PLANTED_BUG` names one.

pub fn bug(name: &str) -> bool {
    cfg!(feature = "planted-bugs")
        && std::env::var_os("WAVEFIT_PLANTED_BUG").is_some_and(|chosen| chosen == name)
}
