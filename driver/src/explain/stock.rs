//! The facts about a stock build: each function's frame, and each alloca with why it is in memory.

use std::collections::HashMap;

use amdgpu::message::{Call, Frame, Message, Object, Obstacle, Site, Use};
use anyhow::{Context, Result};

use crate::isa::CallGraph;
use crate::model::Report;
use crate::toolchain::Build;

pub struct Stock {
    frames: HashMap<String, Frame>,
    objects: HashMap<String, Vec<Object>>,
    pub calls: CallGraph,
    pub assembly: String,
    /// For a compiler with no plugin in it: the IR that trials edit as text.
    pub unoptimized: Option<String>,
}

impl Stock {
    /// Compiles the kernels in `only`, or all of them if it is empty.
    pub fn build(build: &Build, only: &[String]) -> Result<(Stock, Report)> {
        let passes = "function(wavefit-inventory)";
        let (labelled, messages) = build.transform(only, passes, &[], build.runner.timeout)?;
        let compiled = build.stock_with_frames(labelled)?;

        let mut objects: HashMap<String, Vec<Object>> = HashMap::new();
        for message in messages {
            if let Message::Object(object) = message {
                objects
                    .entry(object.function.clone())
                    .or_default()
                    .push(object);
            }
        }
        let frames = compiled.frames.into_iter();
        let stock = Stock {
            frames: frames.map(|each| (each.function.clone(), each)).collect(),
            objects,
            calls: compiled.calls,
            assembly: compiled.assembly,
            unoptimized: None,
        };
        Ok((stock, compiled.report))
    }

    /// The same from the compiler's remarks, which name the variables but not what keeps them in memory.
    pub fn from_remarks(build: &Build) -> Result<(Stock, Report)> {
        let ir = build.unoptimized()?;
        let (assembly, report, calls, mut frames) = build.stock_with_remarks(&ir)?;
        let objects = frames.iter_mut().map(|frame| {
            let named = frame.slots.iter_mut().filter_map(|slot| {
                let location = slot.traffic.location.take();
                Some(Object {
                    function: frame.function.clone(),
                    label: slot.alloca.clone()?,
                    variable: Site {
                        name: slot.variable.clone(),
                        location: location.clone(),
                    },
                    bytes: slot.bytes.try_into().ok(),
                    is_array: slot.bytes > 8,
                    can_unroll: false,
                    is_volatile: false,
                    kept_by: Use {
                        reason: Obstacle::Unknown,
                        location,
                        instruction: String::new(),
                    },
                    why: "as a rule for a run-time index, an address that escapes, or `volatile`"
                        .into(),
                    elements: None,
                    callees: Vec::new(),
                })
            });
            (frame.function.clone(), named.collect())
        });
        let objects = objects.collect();
        let frames = frames
            .into_iter()
            .map(|each| (each.function.clone(), each))
            .collect();
        Ok((
            Stock {
                frames,
                objects,
                calls,
                assembly,
                unoptimized: Some(ir),
            },
            report,
        ))
    }

    pub fn frame(&self, function: &str) -> Result<&Frame> {
        (self.frames.get(function))
            .with_context(|| format!("llc did not describe the frame of `{function}`"))
    }

    /// The frame of what a call reaches, if that is known and in this module.
    pub fn callee(&self, call: &Call) -> Option<&Frame> {
        self.frames.get(call.callee.as_ref()?)
    }

    pub fn objects(&self, frame: &Frame) -> &[Object] {
        self.objects.get(&frame.function).map_or(&[], Vec::as_slice)
    }

    /// A frame, then those of all that it calls.
    pub fn reachable<'a>(&'a self, frame: &'a Frame) -> Vec<&'a Frame> {
        let mut frames = vec![frame];
        let mut next = 0;
        while let Some(&caller) = frames.get(next) {
            for callee in caller.calls.iter().filter_map(|call| self.callee(call)) {
                if frames.iter().all(|seen| seen.function != callee.function) {
                    frames.push(callee);
                }
            }
            next += 1;
        }
        frames
    }

    /// The objects that llc's own promotion failed to put in registers.
    pub fn in_memory<'a>(&'a self, frame: &'a Frame) -> impl Iterator<Item = &'a Object> {
        self.objects(frame).iter().filter(|Object { label, .. }| {
            frame.allocas.contains(label) || frame.moved_to_lds.contains_key(label)
        })
    }
}
