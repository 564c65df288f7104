//! Holds the launches that the user stated to the kernels that were measured.

use anyhow::{Result, bail};
use estimate::Assumption;
use estimate::arguments::RECORDING;

use crate::model::{Kernel, Launch};
use crate::request::Request;
use crate::text::{count, printable};

/// Refuses an argument that fits no kernel, and warns of a rule or of dynamic LDS that was left out.
pub fn verify<'a>(request: &Request, kernels: impl Iterator<Item = &'a Kernel>) -> Result<()> {
    let (observer, launches) = (&request.runner.observer, &request.launches);
    let kernels = Vec::from_iter(kernels.filter(|kernel| request.covers(kernel)));
    verify_arguments(&launches.every_kernel, &kernels, true, "--arg")?;
    // A rule may be meant for a kernel that this run leaves out.
    let is_whole = request.kernels.is_everything();
    for rule in &launches.rules {
        let source = format!("the launch for `{}`", rule.kernel);
        let own = Vec::from_iter(
            kernels
                .iter()
                .copied()
                .filter(|kernel| kernel.matches(&rule.kernel)),
        );
        if own.is_empty() && is_whole {
            observer.warning(&format!("{source} matches no kernel"));
        }
        let is_wide = rule.kernel.to_string().contains(['*', '?']);
        verify_arguments(
            &rule.launch,
            &own,
            is_whole || !is_wide,
            &format!("{source}: argument"),
        )?;
    }
    let is_stale = |kernel: &&&Kernel| {
        kernel.estimate().is_some_and(|estimate| {
            estimate
                .refused
                .iter()
                .any(|refusal| refusal.key == RECORDING)
        })
    };
    if let stale @ [first, ..] = &Vec::from_iter(kernels.iter().filter(is_stale))[..] {
        let (number, name) = (
            count(stale.len(), "kernel"),
            printable(&first.readable_name()),
        );
        observer.warning(&format!("the recorded arguments no longer fit {number}, such as `{name}`, and are left out; record again"));
    }
    let lacks_lds = |kernel: &&&Kernel| {
        let estimate = kernel.estimate();
        estimate.is_some_and(|estimate| estimate.assumed.contains(&Assumption::DynamicLds))
    };
    if let lacking @ [first, ..] = &Vec::from_iter(kernels.iter().filter(lacks_lds))[..] {
        let (number, name) = (
            count(lacking.len(), "kernel"),
            printable(&first.readable_name()),
        );
        observer.warning(&format!(
            "dynamic LDS is used and not stated for {number}, such as `{name}`, so occupancy may be too high; \
             --dynamic-lds or a [[launch]] gives it"
        ));
    }
    Ok(())
}

/// Kernels that lack an argument ignore it, unless it `must_be_taken` and all of them do.
fn verify_arguments(
    launch: &Launch,
    kernels: &[&Kernel],
    must_be_taken: bool,
    source: &str,
) -> Result<()> {
    for stated @ (key, _) in &launch.arguments {
        let given = Vec::from_iter(
            kernels
                .iter()
                .filter(|kernel| kernel.launch.arguments.contains(stated)),
        );
        let refusals = Vec::from_iter(given.iter().filter_map(|kernel| {
            let mut refused = kernel.estimate()?.refused.iter();
            Some((kernel, refused.find(|refusal| refusal.key == *key)?))
        }));
        let none_takes_it = must_be_taken && refusals.len() == given.len();
        let misfit = refusals.iter().find(|(_, refusal)| !refusal.is_absent);
        if let Some((kernel, refusal)) = misfit.or(refusals.first().filter(|_| none_takes_it)) {
            let name = printable(&kernel.readable_name());
            bail!("{source} {key} does not suit `{name}`: {}", refusal.why);
        }
    }
    Ok(())
}
