//! `init`: a policy that fails only on cliffs, and a first baseline.

use std::path::Path;

use anyhow::{Result, ensure};

use super::{Comparison, POLICY_FILE, Policy, update};
use crate::request::Request;
use crate::system::files;

const CLIFFS_ONLY: &str = r#"# wavefit's check fails only on a cliff: more scratch, a new slowdown, or fewer waves that cost time.

[tolerance]
# These matter when they cost a wave or need scratch, and both of those are checked.
vgpr = "any"
lds_bytes = "any"
vgpr_spills = "any"
sgpr_spills = "any"

[verdict]
traded = "warn"  # fewer waves in return for an end to scratch
renamed = "warn" # it is still held to the figures of its old name

[time]
slowdown = "fail"      # a new one, in code that takes a good part of the time
slower = "warn"        # any other rise of the estimate beyond the tolerance
tolerance_percent = 20
"#;

/// Writes the baseline, and `wavefit.toml` beside it unless there is one. Nothing is overwritten.
pub fn init(request: &Request, baseline: &Path) -> Result<Comparison> {
    ensure!(
        !baseline.exists(),
        "{} exists already; `wavefit check --update` renews it",
        baseline.display()
    );
    let first = update(request, baseline, &Policy::parse(CLIFFS_ONLY)?)?;
    let reasons = first
        .entries
        .iter()
        .filter_map(|entry| entry.kernel.timing()?.no_estimate.clone());
    if let reasons @ [first, ..] = &Vec::from_iter(reasons)[..] {
        let kernels = crate::text::count(reasons.len(), "kernel");
        (request.runner.observer).note(&format!(
            "{kernels} will be checked for resources only, and not for slowdowns: {first}"
        ));
    }
    let (path, observer) = (
        baseline.with_file_name(POLICY_FILE),
        &request.runner.observer,
    );
    if path.exists() {
        observer.note(&format!(
            "{} is left as it is. For a check of cliffs alone, add:\n{CLIFFS_ONLY}",
            path.display()
        ));
    } else if baseline.exists() {
        files::replace(&path, CLIFFS_ONLY.as_bytes())?;
        observer.note(&format!("wrote {}", path.display()));
    }
    Ok(first)
}
