//! A tuning file on disk.

use std::path::Path;

use amdgpu::tuning::{Tuning, stable_symbol};
use anyhow::{Context, Result, anyhow};

use crate::system::files;

/// A tuning file that has been read.
pub struct TuningFile {
    pub tuning: Tuning,
}

impl TuningFile {
    pub fn read(path: &Path) -> Result<TuningFile> {
        let tuning = files::read_text(path)
            .and_then(|text| Tuning::parse(&text).map_err(|why| anyhow!(why)));
        Ok(TuningFile {
            tuning: tuning.with_context(|| format!("cannot read {}", path.display()))?,
        })
    }

    pub fn has_entry_for(&self, kernel: &str) -> bool {
        let mut entries = self.tuning.entries.iter();
        entries.any(|entry| {
            stable_symbol(&entry.subject.kernel) == stable_symbol(kernel)
                && !entry.settings.is_empty()
        })
    }
}
