//! A trial that helped, in words: what to write, what it costs, and what the author must be sure of.

use amdgpu::setting::{DROP_VOLATILE, INLINE, UNROLL};

use super::plan::{self, Plan};
use super::stock::Stock;
use super::trial::{Trial, Trials};
use crate::model::Figures;
use crate::model::explanation::{Change, Remedy, RemedyKind, Site};
use crate::model::tuning::{Setting, Tuned, in_words};
use crate::model::{Figure, readable_name};
use crate::{flags, judge};

/// Code that grows by less than this many per cent is not worth a mention.
const NOTABLE_GROWTH: usize = 5;

pub fn remedy(trials: &Trials, stock: &Stock, trial: &Trial) -> Remedy {
    let settings = trial.plan.settings();
    Remedy {
        kind: trial.plan.kind(),
        message: message(trials, &trial.plan),
        changes: settings
            .map(|it| change(trials, stock, trial, it))
            .collect(),
        after: trial.after.clone(),
        costs: costs(trials, stock, trial),
    }
}

pub fn message(trials: &Trials, plan: &Plan) -> String {
    Vec::from_iter(plan.settings().map(|setting| in_a_phrase(trials, setting))).join(", and ")
}

fn in_a_phrase(trials: &Trials, setting: Setting) -> String {
    match setting {
        Setting::Passes => "build with wavefit's passes".into(),
        Setting::MaxElements(elements) => {
            format!("build with wavefit's passes and a size gate of {elements} elements")
        }
        UNROLL => "unroll the loops that index the array".into(),
        INLINE => {
            let names = trials.callees.iter().map(|callee| readable_name(callee));
            format!("inline `{}`", Vec::from_iter(names).join("`, `"))
        }
        DROP_VOLATILE => "drop `volatile` from private variables".into(),
        Setting::WavesPerEu(waves) if is_more(trials, waves) => {
            format!("ask the compiler for {waves} waves per SIMD")
        }
        Setting::WavesPerEu(waves) => format!("lower the waves per SIMD asked for to {waves}"),
        Setting::BlockSize(threads) => format!("limit blocks to {threads} threads"),
        _ => setting.to_string(),
    }
}

fn is_more(Trials { kernel, .. }: &Trials, waves: u32) -> bool {
    kernel.causes().is_empty() && Some(waves) > kernel.figures.occupancy
}

/// A change that is the same in HIP and in OpenCL.
pub fn plain(kind: RemedyKind, message: String, line: Option<String>) -> Change {
    Change {
        kind,
        message,
        value: None,
        hip: line.clone(),
        opencl: line,
        remove: None,
        sites: Vec::new(),
        be_sure: None,
    }
}

fn change(trials: &Trials, stock: &Stock, trial: &Trial, setting: Setting) -> Change {
    let function = |symbol: &String| Site {
        name: Some(readable_name(symbol)),
        location: stock.frame(symbol).ok().and_then(|f| f.location.clone()),
    };
    let (kernel, attribute) = (trials.kernel, |text: String| {
        Some(format!("__attribute__(({text}))"))
    });
    let with_passes = |gate| flags::advice(trials.build.job, trials.build.runner, gate);
    let (line, value, sites) = match setting {
        UNROLL => (Some("#pragma unroll".into()), None, trial.loops.clone()),
        INLINE => (
            attribute("always_inline".into()),
            None,
            trials.callees.iter().map(function).collect(),
        ),
        DROP_VOLATILE => (None, None, trial.volatiles.clone()),
        Setting::WavesPerEu(waves) => (
            attribute(format!("amdgpu_waves_per_eu({waves})")),
            Some(waves),
            vec![function(&kernel.name)],
        ),
        Setting::BlockSize(threads) => (
            attribute(format!("amdgpu_flat_work_group_size(1, {threads})")),
            Some(threads),
            vec![function(&kernel.name)],
        ),
        Setting::MaxElements(gate) => (Some(with_passes(Some(gate))), Some(gate), Vec::new()),
        _ => (Some(with_passes(None)), None, Vec::new()),
    };
    let mut change = plain(plan::kind(setting), in_a_phrase(trials, setting), line);
    (change.value, change.sites) = (value, sites);
    match setting {
        INLINE => change.remove = Some("noinline"),
        DROP_VOLATILE => {
            let sure =
                "nothing needs these accesses to happen, such as a workaround for a compiler bug";
            (change.remove, change.be_sure) = (Some("volatile"), Some(sure.into()));
        }
        Setting::WavesPerEu(waves) if is_more(trials, waves) => {
            let threads = kernel
                .max_workgroup_size
                .unwrap_or(amdgpu::MAX_WORKGROUP_SIZE);
            change.hip = Some(format!("__launch_bounds__({threads}, {waves})"));
        }
        Setting::WavesPerEu(_) => {
            change.be_sure =
                Some("the kernel does not need more waves to hide memory latency".into())
        }
        Setting::BlockSize(threads) => {
            change.hip = Some(format!("__launch_bounds__({threads})"));
            change.be_sure = Some(format!(
                "the kernel is never launched with more than {threads} threads in a block"
            ));
        }
        _ => {}
    }
    change
}

/// What `tune` found, if that is a gain beyond the passes.
pub fn tuning(tuned: &Tuned) -> Option<Remedy> {
    let is_plain = |setting: &Setting| matches!(setting, Setting::Passes | Setting::NoPasses);
    (!tuned.settings.iter().all(is_plain)).then_some(())?;
    let settings = in_words(&tuned.settings);
    let message = format!("tune the compiler for this kernel ({settings})");
    let command = "wavefit tune -o wavefit-tuning.json".to_owned();
    Some(Remedy {
        kind: RemedyKind::Tuning,
        changes: vec![plain(RemedyKind::Tuning, message.clone(), Some(command))],
        message,
        after: tuned.after.clone(),
        costs: Vec::from_iter(
            (tuned.after.occupancy < tuned.before.occupancy)
                .then(|| fewer_waves(&tuned.before, &tuned.after)),
        ),
    })
}

fn fewer_waves(old: &Figures, new: &Figures) -> String {
    let change = Figure::Occupancy.change(old.get(Figure::Occupancy), new.get(Figure::Occupancy));
    format!("lower occupancy: {change} waves per SIMD")
}

fn costs(Trials { kernel, judge, .. }: &Trials, stock: &Stock, trial: &Trial) -> Vec<String> {
    let cost = |figure: Figure| {
        let change = figure.change(kernel.figures.get(figure), trial.after.get(figure));
        match figure {
            Figure::Occupancy => fewer_waves(&kernel.figures, &trial.after),
            Figure::LdsBytes => format!("an array moves to LDS: {change} B"),
            _ => format!("more VGPR spills: {change}"),
        }
    };
    let ruling = judge.compare(&kernel.figures, &trial.after, judge::Cost::default());
    let mut costs = Vec::from_iter(ruling.figures(judge::Change::Loss).map(cost));
    let (old, new) = (stock.calls.instructions(&kernel.name), trial.instructions);
    if new * 100 >= old * (100 + NOTABLE_GROWTH) {
        costs.push(format!("more code: {old} → {new} instructions"));
    }
    costs
}
