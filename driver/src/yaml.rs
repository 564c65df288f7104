//! The YAML that LLVM writes: kernel metadata and remarks.

use anyhow::Result;
use serde::de::DeserializeOwned;

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    // The default budget is too small for a module with thousands of kernels.
    let options = serde_saphyr::options! { budget: None, with_snippet: false };
    Ok(serde_saphyr::from_str_with_options(text, options)?)
}
