//! A trial in words: what to write, what it costs, and what the author must be sure of.

use amdgpu::message::Message;

use super::stock::Stock;
use super::trials::{Trials, Tried};
use crate::flags;
use crate::judge::Pace;
use crate::judge::remedies::losses;
use crate::model::explanation::{Attempt, Change, Explained, Outcome, Remedy, RemedyKind, Site};
use crate::model::tuning::{Setting, in_words};
use crate::model::{Edit, Edits, Figure, Kernel, Trial, UNSAFE_ATOMICS, VGPR_FORM, readable_name};
use crate::text::list;
use crate::toolchain::Ending;

/// Code that grows by less than this many per cent is not worth a mention.
const NOTABLE_GROWTH: usize = 5;

pub fn remedy(trials: &Trials, stock: &Stock, tried: &Tried) -> Remedy {
    let (kind, message) = summary(trials.explained, &tried.edits);
    let changes = tried
        .edits
        .iter()
        .map(|edit| change(trials, stock, tried, edit));
    Remedy {
        kind,
        message,
        changes: changes.collect(),
        costs: costs(&trials.explained.kernel, &tried.trial),
        trial: tried.trial.clone(),
    }
}

/// In an order that does not depend on which trial finished first.
pub fn attempts(trials: &Trials) -> Vec<Attempt> {
    let mut attempts = Vec::new();
    for (edits, ending) in trials.endings().iter() {
        let (scratch_bytes, error) = match ending {
            Ending::Built(tried) => (tried.trial.figures().scratch_bytes, None),
            Ending::SameAs(_) if edits.len() > 1 => continue,
            Ending::SameAs(_) => (trials.explained.kernel.figures.scratch_bytes, None),
            Ending::OutOfTime => (None, None),
            Ending::Failed(error) => (None, Some(error.clone())),
        };
        let ((kind, message), outcome) = (summary(trials.explained, edits), trials.outcome(ending));
        let ratio_alone = match (ending, outcome) {
            (Ending::Built(tried), Outcome::NoGain) => {
                tried.trial.ratios.time.map(|ratio| ratio.alone)
            }
            _ => None,
        };
        attempts.push(Attempt {
            ratio_alone: ratio_alone.filter(|&ratio| Pace::of(ratio) == Pace::Faster),
            kind,
            message,
            outcome,
            scratch_bytes,
            error,
        });
    }
    attempts.sort_by_key(|attempt| attempt.kind);
    attempts
}

fn summary(explained: &Explained, edits: &Edits) -> (RemedyKind, String) {
    let (kinds, phrases): (Vec<_>, Vec<_>) = edits
        .iter()
        .map(|edit| in_a_phrase(explained, edit))
        .unzip();
    match kinds[..] {
        [kind] => (kind, phrases.concat()),
        _ => (RemedyKind::Combination, phrases.join(", and ")),
    }
}

fn in_a_phrase(explained: &Explained, edit: &Edit) -> (RemedyKind, String) {
    use RemedyKind::*;
    match edit {
        Edit::Passes => (Passes, "build with wavefit's passes".into()),
        Edit::Gate(elements) => (
            Gate,
            format!("build with wavefit's passes and a size gate of {elements} elements"),
        ),
        Edit::UnrollIndexing => (Unroll, "unroll the loops that index the array".into()),
        Edit::Inline(callees) => {
            let names = Vec::from_iter(callees.iter().map(|callee| readable_name(callee)));
            (Inline, format!("inline `{}`", names.join("`, `")))
        }
        Edit::DropVolatile => (
            DropVolatile,
            "drop `volatile` from private variables".into(),
        ),
        Edit::WavesPerEu(waves) if is_more(explained, *waves) => (
            WavesPerEu,
            format!("ask the compiler for {waves} waves per SIMD"),
        ),
        Edit::WavesPerEu(waves) => (
            WavesPerEu,
            format!("lower the waves per SIMD asked for to {waves}"),
        ),
        Edit::LaunchBound(threads) => (LaunchBound, format!("limit blocks to {threads} threads")),
        Edit::Restrict(_) => (Restrict, format!("mark {} `__restrict__`", pointers(edit))),
        Edit::UnsafeAtomics => (
            Flag,
            format!("build with `{UNSAFE_ATOMICS}`, for the GPU's own float atomics"),
        ),
        Edit::VgprForm => (
            Flag,
            format!("build with `-mllvm {VGPR_FORM}`, to keep the accumulators in VGPRs"),
        ),
        Edit::UnrollLoop(at, 1) => (
            Unroll,
            format!("keep the loop at line {} from being unrolled", at.line),
        ),
        Edit::UnrollLoop(at, count) => (
            Unroll,
            format!("unroll the loop at line {} {count} times", at.line),
        ),
    }
}

fn pointers(edit: &Edit) -> String {
    let Edit::Restrict(arguments) = edit else {
        return String::new();
    };
    list(&Vec::from_iter(arguments.iter().map(
        |(place, name)| match name {
            Some(name) => format!("`{name}`"),
            None => format!("argument {place}"),
        },
    )))
}

fn is_more(explained: &Explained, waves: u32) -> bool {
    waves > explained.explanation.asked_waves
}

fn change(trials: &Trials, stock: &Stock, tried: &Tried, edit: &Edit) -> Change {
    let (explained, build) = (trials.explained, trials.experiment.build);
    let (kernel, mut change) = (&explained.kernel, Change::new(in_a_phrase(explained, edit)));
    let function = |symbol: &String| Site {
        name: Some(readable_name(symbol)),
        location: stock
            .frame(symbol)
            .ok()
            .and_then(|frame| frame.location.clone()),
    };
    let bound_in_hip = |change: &mut Change, arguments: String| {
        if build.has_launch_bounds() {
            change.hip = Some(format!("__launch_bounds__({arguments})"));
        }
    };
    // Inlining and unrolling repeat a site.
    for message in &tried.messages {
        if let (Edit::UnrollIndexing, Message::Unrolled(site))
        | (Edit::DropVolatile, Message::DroppedVolatile(site)) = (edit, message)
            && !change.sites.contains(site)
        {
            change.sites.push(site.clone());
        }
    }
    match *edit {
        Edit::Passes => change.write(flags::advice(build.job, build.runner, None)),
        Edit::Gate(gate) => {
            change.write(flags::advice(build.job, build.runner, Some(gate)));
            change.value = Some(gate);
        }
        Edit::UnrollIndexing => change.write("#pragma unroll".into()),
        Edit::Inline(ref callees) => {
            change.write("__attribute__((always_inline))".into());
            (change.remove, change.sites) =
                (Some("noinline"), callees.iter().map(function).collect());
        }
        Edit::DropVolatile => {
            let sure =
                "nothing needs these accesses to happen, such as a workaround for a compiler bug";
            (change.remove, change.be_sure) = (Some("volatile"), Some(sure.into()));
        }
        Edit::WavesPerEu(waves) => {
            change.write(format!("__attribute__((amdgpu_waves_per_eu({waves})))"));
            (change.value, change.sites) = (Some(waves), vec![function(&kernel.name)]);
            if is_more(explained, waves) {
                let threads = kernel
                    .max_workgroup_size
                    .unwrap_or(amdgpu::MAX_WORKGROUP_SIZE);
                bound_in_hip(&mut change, format!("{threads}, {waves}"));
            } else {
                let sure = "the kernel does not need more waves to hide memory latency";
                change.be_sure = Some(sure.into());
            }
        }
        Edit::LaunchBound(threads) => {
            change.write(format!(
                "__attribute__((amdgpu_flat_work_group_size(1, {threads})))"
            ));
            bound_in_hip(&mut change, threads.to_string());
            (change.value, change.sites) = (Some(threads), vec![function(&kernel.name)]);
            change.be_sure = Some(format!(
                "the kernel is never launched with more than {threads} threads in a block"
            ));
        }
        Edit::Restrict(ref arguments) => {
            (change.hip, change.opencl) = (Some("__restrict__".into()), Some("restrict".into()));
            let site = |name| Site {
                name,
                ..function(&kernel.name)
            };
            change.sites = arguments.values().cloned().map(site).collect();
            change.be_sure = Some(format!(
                "in every launch, what the kernel writes through any pointer never overlaps what it reaches through {}, unless that is the same pointer",
                pointers(edit)
            ));
        }
        Edit::UnsafeAtomics => {
            change.write(UNSAFE_ATOMICS.into());
            let sure = "every float atomic in this file, in any kernel, is on ordinary device memory from `hipMalloc`, and may flush denormal sums";
            change.be_sure = Some(sure.into());
        }
        Edit::VgprForm => change.write(format!("-mllvm {VGPR_FORM}")),
        Edit::UnrollLoop(ref place, count) => {
            change.write(format!("#pragma unroll {count}"));
            let (name, location) = (None, Some(place.clone()));
            (change.value, change.sites) = (Some(count), vec![Site { name, location }]);
        }
    }
    change
}

/// What `tune` chose, if that is a gain beyond the passes.
pub fn tuning(kernel: &Kernel, trial: Trial) -> Option<Remedy> {
    let is_plain = |setting: &Setting| matches!(setting, Setting::Passes | Setting::NoPasses);
    (!trial.settings.iter().all(is_plain)).then_some(())?;
    let (kind, settings) = (RemedyKind::Tuning, in_words(&trial.settings));
    let message = format!("tune the compiler for this kernel ({settings})");
    let mut change = Change::new((kind, message.clone()));
    change.write("wavefit tune -o wavefit-tuning.json".into());
    Some(Remedy {
        kind,
        message,
        changes: vec![change],
        costs: costs(kernel, &trial),
        trial,
    })
}

fn costs(kernel: &Kernel, trial: &Trial) -> Vec<String> {
    let mut costs = Vec::from_iter(losses(kernel, trial).into_iter().map(|figure| {
        let change = figure.between(&kernel.figures, trial.figures());
        match figure {
            Figure::Occupancy => format!("lower occupancy: {change} waves per SIMD"),
            Figure::LdsBytes => format!("an array moves to LDS: {change} B"),
            _ => format!("more VGPR spills: {change}"),
        }
    }));
    let [old, new] =
        [kernel, &trial.kernel].map(|build| build.size.map_or(0, |size| size.instructions));
    if new * 100 >= old * (100 + NOTABLE_GROWTH) {
        costs.push(format!("more code: {old} → {new} instructions"));
    }
    costs
}
