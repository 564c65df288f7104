//! The changes that a trial can make, and the opt pipeline that makes them.

use crate::model::explanation::RemedyKind;
use crate::model::readable_name;
use crate::toolchain::Attributes;

/// What -O2 would make of an edit, without the inliner: alone in its module, a kernel would
/// swallow callees that it shares with other kernels in the real build.
const CLEAN_UP: &str = "function(infer-address-spaces,sroa,early-cse<memssa>,\
    instcombine<no-verify-fixpoint>,simplifycfg,loop(loop-unroll-full),sroa,\
    amdgpu-promote-alloca-to-vector,gvn,instcombine<no-verify-fixpoint>,dse,adce,simplifycfg)";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Edit {
    Passes,
    Gate(u32),
    Unroll,
    /// The callees' symbols.
    Inline(Vec<String>),
    DropVolatile,
    Waves(u32),
    MoreWaves(u32),
    Threads(u32),
}

/// Edits to make together, in `Edit`'s order.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Plan(Vec<Edit>);

impl Edit {
    pub fn kind(&self) -> RemedyKind {
        match self {
            Edit::Passes => RemedyKind::Passes,
            Edit::Gate(_) => RemedyKind::Gate,
            Edit::Unroll => RemedyKind::Unroll,
            Edit::Inline(_) => RemedyKind::Inline,
            Edit::DropVolatile => RemedyKind::DropVolatile,
            Edit::Waves(_) | Edit::MoreWaves(_) => RemedyKind::WavesPerEu,
            Edit::Threads(_) => RemedyKind::LaunchBound,
        }
    }

    pub fn message(&self) -> String {
        match self {
            Edit::Passes => "build with wavefit's passes".into(),
            Edit::Gate(elements) => {
                format!("build with wavefit's passes and a size gate of {elements} elements")
            }
            Edit::Unroll => "unroll the loops that index the array".into(),
            Edit::Inline(callees) => {
                let names = callees.iter().map(|callee| readable_name(callee));
                format!("inline `{}`", names.collect::<Vec<_>>().join("`, `"))
            }
            Edit::DropVolatile => "drop `volatile` from private variables".into(),
            Edit::Waves(waves) => format!("lower the waves per SIMD asked for to {waves}"),
            Edit::MoreWaves(waves) => format!("ask the compiler for {waves} waves per SIMD"),
            Edit::Threads(threads) => format!("limit blocks to {threads} threads"),
        }
    }
}

impl FromIterator<Edit> for Plan {
    fn from_iter<I: IntoIterator<Item = Edit>>(edits: I) -> Plan {
        let mut edits = Vec::from_iter(edits);
        edits.sort();
        Plan(edits)
    }
}

impl Plan {
    pub fn edits(&self) -> &[Edit] {
        &self.0
    }

    pub fn with(&self, edit: Edit) -> Plan {
        self.0.iter().cloned().chain([edit]).collect()
    }

    pub fn keeping(&self, keep: impl Fn(&Edit) -> bool) -> Plan {
        self.0.iter().filter(|edit| keep(edit)).cloned().collect()
    }

    pub fn kind(&self) -> RemedyKind {
        match self.edits() {
            [edit] => edit.kind(),
            _ => RemedyKind::Combination,
        }
    }

    pub fn message(&self) -> String {
        let messages: Vec<_> = self.0.iter().map(Edit::message).collect();
        messages.join(", and ")
    }

    /// The passes that it includes, as opt names them.
    pub fn passes(&self) -> Option<String> {
        self.0.iter().find_map(|edit| match edit {
            Edit::Passes => Some("wavefit".to_owned()),
            Edit::Gate(gate) => Some(format!("wavefit<max-elements={gate}>")),
            _ => None,
        })
    }

    /// The edits that are attributes, which need no plugin.
    pub fn attributes(&self, kernel: &str) -> Vec<Attributes> {
        let set = |key: &'static str, value: String| Attributes {
            function: kernel.to_owned(),
            changes: vec![(key, Some(format!("{key}=\"{value}\"")))],
        };
        let inline = |callee: &String| Attributes {
            function: callee.clone(),
            changes: vec![("noinline", Some("alwaysinline".into())), ("optnone", None)],
        };
        let attributes = self.0.iter().flat_map(|edit| match edit {
            Edit::Threads(threads) => vec![set(
                "\"amdgpu-flat-work-group-size\"",
                format!("1,{threads}"),
            )],
            Edit::Waves(waves) | Edit::MoreWaves(waves) => {
                vec![set("\"amdgpu-waves-per-eu\"", waves.to_string())]
            }
            Edit::Inline(callees) => callees.iter().map(inline).collect(),
            _ => Vec::new(),
        });
        attributes.collect()
    }

    /// opt's `-passes`, and its other options.
    pub fn pipeline(&self) -> (String, Vec<String>) {
        let mut inline = None;
        let (mut parameters, mut options) = (Vec::new(), Vec::new());
        for edit in &self.0 {
            match edit {
                Edit::Passes | Edit::Gate(_) => {}
                Edit::Unroll => parameters.push("unroll".to_owned()),
                Edit::DropVolatile => parameters.push("drop-volatile".to_owned()),
                Edit::Waves(waves) | Edit::MoreWaves(waves) => {
                    parameters.push(format!("waves={waves}"))
                }
                Edit::Threads(threads) => parameters.push(format!("threads={threads}")),
                Edit::Inline(callees) => {
                    inline = Some("forceattrs,always-inline,wavefit-isolate".to_owned());
                    for callee in callees {
                        options.push(format!("-force-remove-attribute={callee}:noinline"));
                        options.push(format!("-force-attribute={callee}:alwaysinline"));
                    }
                }
            }
        }
        let rewrites = self.0.contains(&Edit::Unroll) || self.0.contains(&Edit::DropVolatile);
        let stages = [
            inline.map(|inline| format!("{inline},{CLEAN_UP}")),
            Some(format!("function(wavefit-trial<{}>)", parameters.join(";"))),
            rewrites.then(|| CLEAN_UP.to_owned()),
            self.passes(),
        ];
        let stages: Vec<_> = stages.into_iter().flatten().collect();
        (stages.join(","), options)
    }
}
