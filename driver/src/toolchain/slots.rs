//! llc's own list of each function's stack slots, from the MIR after it has laid the frame out.
//!
//! Its `stack-frame-layout` remarks lack the variables' names, and list SGPRs that were spilled to
//! VGPR lanes as if they were in memory.

use std::collections::HashMap;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::model::frame::{Base, Role, Slot, SlotKind};
use crate::yaml;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct MachineFunction {
    name: String,
    fixed_stack: Vec<Object>,
    stack: Vec<Object>,
    machine_function_info: Information,
}

#[derive(Deserialize)]
struct Information {
    #[serde(rename = "scavengeFI", default)]
    emergency_slot: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Object {
    id: u32,
    #[serde(default)]
    name: String,
    #[serde(rename = "type")]
    kind: String,
    offset: i32,
    size: Option<u32>,
    stack_id: String,
    #[serde(default)]
    debug_info_variable: String,
}

/// Each function's slots, with offsets from the start of its frame.
pub fn by_function(mir: &str) -> Result<HashMap<String, Vec<Slot>>> {
    let mut documents = mir.split("\n---\n");
    let variables = source_variables(documents.next().unwrap_or_default());
    let function = |document: &str| {
        let header = document.split("\nbody:").next().unwrap_or_default();
        let function: MachineFunction =
            yaml::parse(header).context("cannot read llc's list of stack slots")?;
        let fixed = function
            .fixed_stack
            .iter()
            .map(|object| ("fixed-stack", object));
        let objects = fixed.chain(function.stack.iter().map(|object| ("stack", object)));
        let in_memory = objects.filter(|(_, object)| object.stack_id == "default");
        let slot = |(list, object): (&str, &Object)| {
            let is_emergency =
                function.machine_function_info.emergency_slot == format!("%{list}.{}", object.id);
            let (kind, role) = match (list, object.kind.as_str()) {
                _ if is_emergency => (SlotKind::Spill, Some(Role::Emergency)),
                (_, "spill-slot") => (SlotKind::Spill, None),
                ("fixed-stack", _) => (SlotKind::Argument, Some(Role::Incoming)),
                (_, "variable-sized") => (SlotKind::Variable, Some(Role::Dynamic)),
                _ => (SlotKind::Variable, None),
            };
            let name = variables
                .get(object.debug_info_variable.as_str())
                .copied()
                .unwrap_or(&object.name);
            Slot {
                kind,
                role,
                name: (!name.is_empty()).then(|| name.to_owned()),
                base: Base::Absolute,
                offset: if role == Some(Role::Dynamic) {
                    0
                } else {
                    object.offset
                },
                bytes: object.size,
            }
        };
        let slots = in_memory.map(slot).collect();
        Ok((function.name, slots))
    };
    documents.map(function).collect()
}

/// The names in lines such as `!12 = !DILocalVariable(name: "hits", ...)`.
fn source_variables(module: &str) -> HashMap<&str, &str> {
    let variables = module.lines().filter_map(|line| {
        let (number, rest) = line
            .trim_start()
            .split_once(" = !DILocalVariable(name: \"")?;
        Some((number, rest.split_once('"')?.0))
    });
    variables.collect()
}
