//! A trial that helped, in words: what to write, what it costs, and what the author must be sure of.

use super::edit::Edit;
use super::stock::Stock;
use super::trial::Trial;
use crate::model::explanation::{Change, Remedy, RemedyKind, Site};
use crate::model::tuning::{Setting, Tuned, in_words};
use crate::model::{Kernel, readable_name};
use crate::text::shell_line;
use crate::toolchain::Build;

/// Code that grows by less than this many per cent is not worth a mention.
const NOTABLE_GROWTH: usize = 5;

pub fn remedy(build: &Build, stock: &Stock, kernel: &Kernel, trial: &Trial) -> Remedy {
    let edits = trial.plan.edits().iter();
    Remedy {
        kind: trial.plan.kind(),
        message: trial.plan.message(),
        changes: edits
            .map(|e| change(build, stock, kernel, trial, e))
            .collect(),
        after: trial.after.clone(),
        costs: costs(stock, kernel, trial),
    }
}

fn change(build: &Build, stock: &Stock, kernel: &Kernel, trial: &Trial, edit: &Edit) -> Change {
    let function = |symbol: &String| Site {
        name: Some(readable_name(symbol)),
        location: stock.frame(symbol).ok().and_then(|f| f.location.clone()),
    };
    let write = |line: String, sites| Change {
        kind: edit.kind(),
        message: edit.message(),
        value: None,
        hip: Some(line.clone()),
        opencl: Some(line),
        remove: None,
        sites,
        be_sure: None,
    };
    match edit {
        Edit::Passes => write(how_to_use_passes(build, None), Vec::new()),
        Edit::Gate(elements) => Change {
            value: Some(*elements),
            ..write(how_to_use_passes(build, Some(*elements)), Vec::new())
        },
        Edit::Unroll => write("#pragma unroll".into(), trial.loops.clone()),
        Edit::Inline(callees) => Change {
            remove: Some("noinline"),
            ..write(
                "__attribute__((always_inline))".into(),
                callees.iter().map(function).collect(),
            )
        },
        Edit::DropVolatile => Change {
            hip: None,
            opencl: None,
            remove: Some("volatile"),
            be_sure: Some(
                "nothing needs these accesses to happen, such as a workaround for a compiler bug"
                    .into(),
            ),
            ..write(String::new(), trial.volatiles.clone())
        },
        Edit::Waves(waves) => Change {
            value: Some(*waves),
            be_sure: Some("the kernel does not need more waves to hide memory latency".into()),
            ..write(
                format!("__attribute__((amdgpu_waves_per_eu({waves})))"),
                vec![function(&kernel.name)],
            )
        },
        Edit::MoreWaves(waves) => Change {
            value: Some(*waves),
            hip: Some(format!(
                "__launch_bounds__({}, {waves})",
                kernel
                    .max_workgroup_size
                    .unwrap_or(amdgpu::MAX_WORKGROUP_SIZE)
            )),
            ..write(
                format!("__attribute__((amdgpu_waves_per_eu({waves})))"),
                vec![function(&kernel.name)],
            )
        },
        Edit::Threads(threads) => Change {
            value: Some(*threads),
            hip: Some(format!("__launch_bounds__({threads})")),
            be_sure: Some(format!(
                "the kernel is never launched with more than {threads} threads in a block"
            )),
            ..write(
                format!("__attribute__((amdgpu_flat_work_group_size(1, {threads})))"),
                vec![function(&kernel.name)],
            )
        },
    }
}

/// What `tune` found, if that is a gain beyond the passes.
pub fn tuning(tuned: &Tuned) -> Option<Remedy> {
    let is_plain = |setting: &Setting| matches!(setting, Setting::Passes | Setting::NoPasses);
    (!tuned.settings.iter().all(is_plain)).then_some(())?;
    let settings = in_words(&tuned.settings);
    let message = format!("tune the compiler for this kernel ({settings})");
    let command = Some("wavefit tune -o wavefit-tuning.json".to_owned());
    let growth = (tuned.cost - 1.0) * 100.0;
    Some(Remedy {
        kind: RemedyKind::Tuning,
        changes: vec![Change {
            kind: RemedyKind::Tuning,
            message: message.clone(),
            value: None,
            hip: command.clone(),
            opencl: command,
            remove: None,
            sites: Vec::new(),
            be_sure: None,
        }],
        message,
        after: tuned.after.clone(),
        costs: Vec::from_iter(
            (growth >= 1.0).then(|| format!("{growth:.0}% more loop-weighted instructions")),
        ),
    })
}

/// Flags for clang, or for a clang that loads no plugin, the launcher to put before it.
fn how_to_use_passes(build: &Build, gate: Option<u32>) -> String {
    let compiler = &build.job.compiler;
    if !compiler
        .passes(build.runner)
        .is_ok_and(|passes| passes.loads_in_compiler)
    {
        return "wavefit cc".to_owned()
            + &gate.map_or(String::new(), |gate| format!(" --max-elements={gate}"));
    }
    let which = compiler
        .own
        .iter()
        .map(|path| format!(" --compiler {}", shell_line([path])));
    let plugin = format!("$(wavefit plugin-path{})", String::from_iter(which));
    let gate = gate.map_or(String::new(), |gate| match compiler.loads_plugins_early() {
        true => format!(" -mllvm -wavefit-max-elements={gate}"),
        false => format!(" -fplugin={plugin} -mllvm -wavefit-max-elements={gate}"),
    });
    format!("-fpass-plugin={plugin}{gate}")
}

fn costs(stock: &Stock, kernel: &Kernel, trial: &Trial) -> Vec<String> {
    let (before, after) = (&kernel.figures, &trial.after);
    let rise = |old: Option<u32>, new: Option<u32>| old.zip(new).filter(|(old, new)| new > old);
    let mut costs = Vec::new();
    if let Some((new, old)) = rise(after.occupancy, before.occupancy) {
        costs.push(format!("lower occupancy: {old} → {new} waves per SIMD"));
    }
    if let Some((old, new)) = rise(before.lds_bytes, after.lds_bytes) {
        costs.push(format!("an array moves to LDS: {old} → {new} B"));
    }
    if let Some((old, new)) = rise(before.vgpr_spills, after.vgpr_spills) {
        costs.push(format!("more VGPR spills: {old} → {new}"));
    }
    let (old, new) = (stock.calls.instructions(&kernel.name), trial.instructions);
    if new * 100 >= old * (100 + NOTABLE_GROWTH) {
        costs.push(format!("more code: {old} → {new} instructions"));
    }
    costs
}
