//! What Triton records beside a kernel and not in it: its LDS, its launch size, its configuration.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::isa::Launch;
use crate::system::files;

#[derive(Default)]
pub struct Companion {
    pub launch: Launch,
    /// Tells apart the configurations that share a kernel's name, whatever their cache hashes.
    pub variant: Option<String>,
}

#[derive(Deserialize)]
struct Options {
    shared: u32,
    num_warps: Option<u32>,
    warp_size: Option<u32>,
    num_stages: Option<u32>,
    waves_per_eu: Option<u32>,
    matrix_instr_nonkdim: Option<u32>,
    kpack: Option<u32>,
}

/// Reads the `.json` and `.ttir` files beside `path`, if they are Triton's.
pub fn companion(path: &Path) -> Result<Companion> {
    let json = path.with_extension("json");
    if !json.is_file() {
        return Ok(Companion::default());
    }
    let context = || format!("cannot read Triton's {}", json.display());
    let text = files::read_text(&json).with_context(context)?;
    if !["\"shared\"", "\"hash\"", "\"num_warps\""]
        .iter()
        .any(|key| text.contains(key))
    {
        return Ok(Companion::default());
    }
    let options: Options = serde_json::from_str(&text).with_context(context)?;

    let settings = [
        ("warps", options.num_warps),
        ("stages", options.num_stages),
        (
            "waves_per_eu",
            options.waves_per_eu.filter(|&waves| waves > 0),
        ),
        (
            "nonkdim",
            options.matrix_instr_nonkdim.filter(|&size| size > 0),
        ),
        ("kpack", options.kpack.filter(|&factor| factor > 1)),
    ];
    let mut words: Vec<String> = settings
        .iter()
        .filter_map(|&(name, value)| Some(format!("{name}={}", value?)))
        .collect();
    if let Ok(ir) = files::read_text(&path.with_extension("ttir")) {
        words.extend(tiles(&ir));
    }
    let workgroup_size = options
        .num_warps
        .zip(options.warp_size)
        .and_then(|(warps, size)| warps.checked_mul(size));
    Ok(Companion {
        launch: Launch {
            dynamic_lds_bytes: options.shared,
            workgroup_size,
        },
        variant: (!words.is_empty()).then(|| words.join(" ")),
    })
}

/// The tiles that the kernel loads and stores, such as `128x64xf16`. Block sizes and data types are
/// compile-time constants, which survive only in these types.
fn tiles(ir: &str) -> BTreeSet<String> {
    let accesses = ir
        .lines()
        .filter(|line| line.contains("tt.load") || line.contains("tt.store"));
    let tile = |line: &str| {
        let (shape, rest) = line.split_once("tensor<")?.1.split_once("!tt.ptr<")?;
        Some(format!("{shape}{}", rest.split_once('>')?.0))
    };
    accesses.filter_map(tile).collect()
}
