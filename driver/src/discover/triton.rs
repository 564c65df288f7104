//! What Triton records beside a kernel and not in it: its LDS, its launch size, its configuration.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::model::{Kernel, Launch};
use crate::system::files;

pub const UNKNOWN_LDS: &str = "a Triton kernel's LDS, and so its occupancy, are unknown without \
    the `.json` that Triton writes beside it; --dynamic-lds gives the LDS";

#[derive(Deserialize)]
struct Options {
    shared: u32,
    num_warps: Option<u32>,
    warp_size: Option<u32>,
    num_stages: Option<u32>,
    waves_per_eu: Option<u32>,
    matrix_instr_nonkdim: Option<u32>,
    kpack: Option<u32>,
    /// Added by the Python package.
    #[serde(default)]
    wavefit_constexprs: BTreeMap<String, String>,
    #[serde(default)]
    wavefit_launch: Launch,
    wavefit_specialisation: Option<String>,
}

/// Adds what the `.json` and `.ttir` files beside `path` say, if they are Triton's.
pub fn complete(path: &Path, kernels: &mut [Kernel]) -> Result<()> {
    let json = path.with_extension("json");
    let context = || format!("cannot read Triton's {}", json.display());
    let text = json.is_file().then(|| files::read_text(&json)).transpose();
    let text = text.with_context(context)?.unwrap_or_default();
    let is_empty = text.trim().is_empty();
    let is_beside = |stage| path.with_extension(stage).is_file();
    let has_stages = ["ttir", "ttgir", "llir"].into_iter().any(is_beside);
    let options: Options = match serde_json::from_str(&text) {
        Ok(options) => options,
        Err(error) if text.contains("\"num_warps\"") || has_stages && !is_empty => {
            return Err(error).with_context(context);
        }
        Err(_) => {
            if has_stages {
                kernels.iter_mut().for_each(Kernel::needs_dynamic_lds);
            }
            return Ok(());
        }
    };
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
    // These tell apart the configurations that share a name, whatever their cache hashes.
    let mut words: Vec<String> = settings
        .iter()
        .filter_map(|&(name, value)| Some(format!("{name}={}", value?)))
        .collect();
    if let Ok(ir) = files::read_text(&path.with_extension("ttir")) {
        words.extend(tiles(&ir));
    }
    let constexprs = options.wavefit_constexprs.iter();
    words.extend(constexprs.clone().next().map(|_| "|".to_owned()));
    words.extend(constexprs.map(|(name, value)| format!("{name}={value}")));
    let sizes = options.num_warps.zip(options.warp_size);
    let block_size = sizes.and_then(|(warps, lanes)| warps.checked_mul(lanes));
    for kernel in kernels {
        // Triton's launcher has the last word on the size.
        if let (Some(size), Some(own)) = (block_size, &mut kernel.allocation) {
            (own.min_workgroup_size, own.max_workgroup_size) = (size, size);
            kernel.max_workgroup_size = block_size;
        }
        kernel
            .specialisation
            .clone_from(&options.wavefit_specialisation);
        kernel.needs_dynamic_lds();
        kernel.set_launch(Launch {
            dynamic_lds_bytes: Some(options.shared),
            ..options.wavefit_launch.clone()
        });
        if !words.is_empty() {
            kernel.add_to_variant(&words.join(" "));
        }
    }
    Ok(())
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
