//! What a recipe gave.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use amdgpu::message::{Frame, Message};
use anyhow::{Result, ensure};

use super::{Build, Job, ir};
use crate::containers::{self, MachineCode};
use crate::model::{Finding, Kernel, Report, Size};
use isa::assembly::Assembly;
use isa::calls::CallGraph;

const NO_DEVICE_LIBRARY: &str = "clang found no ROCm device library, so calls into it remain and \
    count as a dynamic stack; name it with `-- --rocm-path=DIR`";

const LINKED_WITH_OTHERS: &str = "this build links the GPU code of several files (-fgpu-rdc, OpenMP or \
    ThinLTO), which can change it; check the linked file too";

#[derive(Default)]
pub struct Compiled {
    /// In the recipe's form.
    pub file: PathBuf,
    pub messages: Vec<Message>,
    /// What the code generator said.
    pub diagnostics: String,
    /// This and the rest are empty unless that form is assembly.
    pub assembly: String,
    pub calls: CallGraph,
    /// The kernels' `file` is left for the caller to fill in.
    pub report: Report,
}

impl Compiled {
    pub(super) fn measure(&mut self, text: String, build: &Build) -> Result<()> {
        let (assembly, job) = (Assembly::parse(&text)?, build.job);
        ensure!(
            assembly.target.is_some(),
            "the compiler wrote no assembly for an AMD GPU"
        );
        self.calls = CallGraph::of(&assembly.functions);
        // llc turns an intrinsic that it does not know into a call.
        if let Some(name) = self.calls.callees().find(|name| name.starts_with("llvm.")) {
            let cause = format!("unknown intrinsic `{name}`");
            return Err(ir::broken_or_newer(&job.compiler, cause));
        }
        let mut report = containers::assembly::report(&assembly)?;
        for Kernel { name, size, .. } in &mut report.kernels {
            *size = Some(Size {
                instructions: self.calls.instructions(name),
                weight: self.calls.weight(name),
            });
        }
        job.launches.apply(&mut report.kernels);
        report.toolchain = [job.compiler.name.clone()].into();
        let mut stacks = report.kernels.iter().map(|k| k.figures.dynamic_stack);
        let lacks_library =
            (build.start.invocation()).is_some_and(|clang| clang.lacks_device_library);
        if lacks_library && stacks.any(|is_dynamic| is_dynamic == Some(true)) {
            report.caveats.insert(NO_DEVICE_LIBRARY.into());
        }
        if job.is_relocatable()
            || job
                .linked_later()
                .is_some_and(|clang| clang.has("-flto=thin"))
        {
            report.caveats.insert(LINKED_WITH_OTHERS.into());
        }
        (self.report, self.assembly) = (report, text);
        Ok(())
    }

    pub fn code(&self) -> MachineCode<'_> {
        MachineCode::Assembly(&self.assembly)
    }

    pub fn code_and_kernels(&mut self) -> (MachineCode<'_>, &mut [Kernel]) {
        (
            MachineCode::Assembly(&self.assembly),
            &mut self.report.kernels,
        )
    }

    pub fn frames(&self) -> impl Iterator<Item = &Frame> {
        self.messages.iter().filter_map(|message| match message {
            Message::Frame(frame) => Some(frame),
            _ => None,
        })
    }

    /// Whether one of the passes said that it changed a function.
    pub fn is_changed(&self) -> bool {
        (self.messages.iter()).any(|message| matches!(message, Message::Rewrote(_)))
    }

    /// The warnings about entries of a tuning that were not used.
    pub fn stale(&self) -> impl Iterator<Item = &String> {
        self.messages.iter().filter_map(|message| match message {
            Message::Stale(warning) => Some(warning),
            _ => None,
        })
    }

    /// The report of a build with the passes. Each kernel has the findings in itself and in all that it calls.
    pub fn with_findings(mut self, job: &Job) -> Report {
        let mut report = std::mem::take(&mut self.report);
        report.caveats.extend(self.stale().cloned());
        let mut findings: BTreeMap<String, Vec<Finding>> = BTreeMap::new();
        for message in self.messages {
            if let Message::Finding(each) = message {
                findings
                    .entry(each.function.clone())
                    .or_default()
                    .push(each);
            }
        }
        let mut reached = BTreeSet::new();
        for kernel in &mut report.kernels {
            for function in self.calls.reachable(&kernel.name) {
                (kernel.findings).extend(findings.get(function).into_iter().flatten().cloned());
                reached.insert(function);
            }
        }
        // clang keeps an uncalled copy of each OpenCL kernel, which would repeat its findings.
        findings.retain(|name, _| {
            !reached.contains(&**name) && !name.starts_with("__clang_ocl_kern_imp_")
        });
        report.other_findings = findings.into_values().flatten().collect();

        let gate = job
            .max_elements
            .map(|gate| format!(" (max-elements {gate})"));
        let (compiler, gate) = (&job.compiler.name, gate.unwrap_or_default());
        let wavefit = env!("CARGO_PKG_VERSION");
        report.toolchain = [format!("{compiler} with wavefit {wavefit}{gate}")].into();
        report
    }
}
