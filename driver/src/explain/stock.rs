//! The facts about a stock build: each function's frame, and each alloca with why it is in memory.

use std::collections::HashMap;

use amdgpu::message::{Call, Frame, Message, Object};
use anyhow::{Context, Result};

use crate::toolchain::{Build, Compiled, DebugInfo, Recipe, Watch};

#[derive(Default)]
pub struct Stock {
    frames: HashMap<String, Frame>,
    objects: HashMap<String, Vec<Object>>,
}

impl Stock {
    /// Compiles these kernels, or all of them if none is named.
    pub fn build(build: &Build, kernels: Vec<String>) -> Result<(Stock, Compiled)> {
        let recipe = Recipe {
            kernels,
            watch: Watch::Objects,
            ..Recipe::default()
        };
        let mut compiled = build.run(&recipe)?;
        // Debug info for variables can change the code. Their names are then not worth wrong figures.
        if matches!(build.job.debug_info, DebugInfo::Full) {
            let mut plain = build.run(&Recipe {
                has_only_lines: true,
                ..recipe
            })?;
            let pairs = plain.report.kernels.iter().zip(&compiled.report.kernels);
            let changed = Vec::from_iter(
                pairs
                    .filter(|(one, other)| one.figures != other.figures)
                    .map(|(one, _)| one.name.clone()),
            );
            let is_changed = |message: &Message| match message {
                Message::Frame(Frame { function, .. })
                | Message::Object(Object { function, .. }) => changed.contains(function),
                _ => false,
            };
            plain.messages.retain(is_changed);
            plain.messages.extend(
                compiled
                    .messages
                    .into_iter()
                    .filter(|message| !is_changed(message)),
            );
            compiled = plain;
        }
        let mut stock = Stock::default();
        for message in compiled.messages.drain(..) {
            match message {
                Message::Frame(frame) => drop(stock.frames.insert(frame.function.clone(), frame)),
                Message::Object(object) => {
                    let of_function = stock.objects.entry(object.function.clone());
                    of_function.or_default().push(object);
                }
                _ => {}
            }
        }
        Ok((stock, compiled))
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
