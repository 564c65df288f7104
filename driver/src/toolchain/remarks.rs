//! What the plugin would have said of frames and variables, from the remarks of a clang that has none.

use std::ffi::OsString;
use std::path::Path;

use amdgpu::message::{
    Bounds, Call, Frame, Location, Message, Object, Obstacle, Site, Slot, SlotKind, Use,
};
use anyhow::{Context, Result};
use serde::Deserialize;

use super::{Invocation, ir_text};
use crate::system::files;
use isa::calls::CallGraph;

const PASSES: &str = "^(stack-frame-layout|prolog-?epilog)$";
/// The size of the slot that LLVM keeps for freeing a register in an emergency.
const EMERGENCY_BYTES: i64 = 4;
const USUAL_REASONS: &str =
    "as a rule for a run-time index, an address that escapes, or `volatile`";

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Remark {
    function: String,
    debug_loc: Option<Place>,
    args: Vec<Field>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Place {
    file: String,
    line: String,
}

/// Each has one of these. A slot is an offset, a type, a size, and then its variables.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Field {
    num_stack_bytes: Option<String>,
    offset: Option<String>,
    r#type: Option<String>,
    size: Option<String>,
    /// `name @ file:line`
    data_loc: Option<String>,
}

/// For `clang -cc1`. The layout is worked out only if it is also to be shown.
pub fn options(record: &Path) -> [OsString; 5] {
    [
        format!("-Rpass-analysis={PASSES}").into(),
        "-opt-record-passes".into(),
        PASSES.into(),
        "-opt-record-file".into(),
        record.into(),
    ]
}

/// The frames have no traffic. `ir` is the module's text, which has each function's bounds.
pub fn read(
    record: &Path,
    clang: &Invocation,
    ir: &str,
    calls: &CallGraph,
) -> Result<Vec<Message>> {
    let remarks: Vec<Remark> = serde_saphyr::from_multiple(&files::read_text(record)?)
        .context("cannot read clang's remarks")?;
    let location = |file: &str, line: &str| {
        let file = std::path::absolute(clang.resolve(file)).ok()?;
        let (file, line, column) = (file.display().to_string(), line.parse().ok()?, 0);
        Some(Location { file, line, column })
    };
    let (mut messages, attributes) = (Vec::new(), ir_text::attributes(ir));
    for remarks in remarks.chunk_by(|a, b| a.function == b.function) {
        let (function, place) = (&remarks[0].function, remarks[0].debug_loc.as_ref());
        let call = |callee: &str| Call {
            callee: Some(callee.into()),
            in_loop: false,
            location: None,
        };
        let own = attributes.get(&**function).unwrap_or(&"");
        let mut frame = Frame {
            function: function.clone(),
            location: place.and_then(|place| location(&place.file, &place.line)),
            bounds: Bounds::from_attributes(|key| ir_text::attribute(own, key)),
            calls: calls.callees_of(function).map(call).collect(),
            ..Frame::default()
        };
        for field in remarks.iter().flat_map(|remark| &remark.args) {
            let variable = field
                .data_loc
                .as_ref()
                .and_then(|text| text.split_once(" @ "));
            let place = |text: &str| {
                text.rsplit_once(':')
                    .and_then(|(file, line)| location(file, line))
            };
            add(&mut frame, field).context("cannot read clang's remarks")?;
            messages.extend(variable.and_then(|(name, at)| declare(&mut frame, name, place(at))));
        }
        // SGPRs that were spilled to lanes are listed at offset 0, where a real slot may be too.
        frame.slots.sort_by_key(|slot| slot.kind == SlotKind::Spill);
        let bytes = i64::from(frame.bytes);
        (frame.slots)
            .retain(|slot| slot.kind == SlotKind::Dynamic || slot.offset + slot.bytes <= bytes);
        messages.push(Message::Frame(frame));
    }
    Ok(messages)
}

fn add(frame: &mut Frame, field: &Field) -> Option<()> {
    if let Some(bytes) = &field.num_stack_bytes {
        frame.bytes = bytes.parse().ok()?;
    } else if let Some(offset) = &field.offset {
        frame.slots.push(Slot::default());
        frame.slots.last_mut()?.offset = offset.parse().ok()?;
    } else if let Some(kind) = &field.r#type {
        frame.slots.last_mut()?.kind = match &**kind {
            "Spill" => SlotKind::Spill,
            "VariableSized" => SlotKind::Dynamic,
            "Fixed" => SlotKind::Argument,
            _ => SlotKind::Alloca,
        };
    } else if let Some(bytes) = &field.size {
        let slot = frame.slots.last_mut()?;
        slot.bytes = bytes.parse().unwrap_or(0);
        if slot.bytes == EMERGENCY_BYTES
            && matches!(slot.kind, SlotKind::Alloca | SlotKind::Argument)
        {
            slot.kind = SlotKind::Emergency;
        }
    }
    Some(())
}

/// Gives the last slot its variable, unless it has one.
fn declare(frame: &mut Frame, name: &str, location: Option<Location>) -> Option<Message> {
    let (label, name) = (frame.slots.len().to_string(), Some(name.to_owned()));
    let is_free = |slot: &&mut Slot| slot.kind != SlotKind::Spill && slot.variable.is_none();
    let slot = frame.slots.last_mut().filter(is_free)?;
    (slot.kind, slot.variable, slot.alloca) = (SlotKind::Alloca, name.clone(), Some(label.clone()));
    frame.allocas.push(label.clone());
    Some(Message::Object(Object {
        function: frame.function.clone(),
        label,
        bytes: slot.bytes.try_into().ok(),
        is_array: slot.bytes > 8,
        can_unroll: false,
        is_volatile: false,
        kept_by: Use {
            reason: Obstacle::Unknown,
            location: location.clone(),
            instruction: String::new(),
        },
        variable: Site { name, location },
        why: USUAL_REASONS.into(),
        elements: None,
        callees: Vec::new(),
    }))
}
