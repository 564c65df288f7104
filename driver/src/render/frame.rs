//! Stack frames: a picture of each, then its accesses and its faults.

use std::collections::BTreeMap;

use isa::access::Direction;
use isa::frame::map::{Access, Base, FrameMap, Role, ScratchMode, Slot, SlotKind, SlotSource};
use unicode_width::UnicodeWidthStr;

use super::page::{Align, Page, Span, Table};
use super::style::{BAD, BOLD, DIM};
use crate::model::readable_name;
use crate::text::{count, printable};

/// A longer list of addresses is cut to those most accessed.
const MOST_ROWS: usize = 32;

pub fn page(frames: &[FrameMap]) -> Page {
    let mut page = Page::default();
    let is_empty = |frame: &&FrameMap| {
        frame.slots.is_empty() && frame.accesses.is_empty() && frame.faults.is_empty()
    };
    for frame in frames.iter().filter(|frame| !is_empty(frame)) {
        page.gap();
        page.line(heading(frame));
        page.gap();
        picture(&mut page, frame);
        page.gap();
        accesses(&mut page, frame);
        page.gap();
        summary(&mut page, frame);
    }
    page.gap();
    frames
        .iter()
        .filter(is_empty)
        .for_each(|frame| page.line(heading(frame)));
    page
}

fn heading(frame: &FrameMap) -> [Span; 2] {
    let kind = if frame.kernel { "kernel" } else { "function" };
    let mode = match frame.mode {
        ScratchMode::Mubuf => "MUBUF scratch",
        ScratchMode::FlatScratch => "flat scratch",
    };
    let size = match frame.frame_bytes {
        Some(0) => "no frame".into(),
        Some(bytes) => format!("a frame of {bytes} bytes per lane"),
        None => "a frame of unknown size".into(),
    };
    let facts = format!(
        ": {kind} for {}, wave{}, {mode}, {size}",
        frame.target, frame.wave_size
    );
    [Span::styled(readable_name(&frame.name), BOLD), facts.into()]
}

fn label(slot: &Slot, source: SlotSource) -> String {
    let kind = match (slot.role, slot.kind) {
        (Some(Role::Incoming), _) => "incoming arguments",
        (Some(Role::Outgoing), _) => "outgoing arguments",
        (Some(Role::Emergency), _) => "emergency spill",
        (Some(Role::Dynamic), _) => "run-time allocation",
        (None, SlotKind::Spill) => "spills",
        (None, _) if source == SlotSource::Assembly => "variables or padding",
        (None, _) => "variable",
    };
    match &slot.name {
        Some(name) => format!("{kind} {}", printable(name)),
        None => kind.into(),
    }
}

fn slot_of(access: &Access) -> Option<usize> {
    access
        .slot
        .or(access.indexed_from.and_then(|origin| origin.slot))
}

fn traffic<'a>(accesses: impl Iterator<Item = &'a Access>) -> [usize; 2] {
    let (loads, stores): (Vec<_>, Vec<_>) =
        accesses.partition(|access| access.direction == Direction::Load);
    [loads.len(), stores.len()]
}

/// A box for each slot, lowest address first. Neighbouring spills or arguments share one.
fn picture(page: &mut Page, frame: &FrameMap) {
    let numbered: Vec<_> = frame.slots.iter().enumerate().collect();
    let runs = numbered.chunk_by(|(_, a), (_, b)| {
        a.kind != SlotKind::Variable
            && (a.kind, a.role) == (b.kind, b.role)
            && a.end() == i64::from(b.offset)
    });
    let boxes: Vec<_> = runs
        .map(|run| {
            let (start, first) = run[0];
            let bytes: Option<u64> = run.iter().map(|(_, slot)| slot.bytes.map(u64::from)).sum();
            let inside = |access: &&Access| {
                slot_of(access).is_some_and(|slot| (start..start + run.len()).contains(&slot))
            };
            let counts = traffic(frame.accesses.iter().filter(inside));
            let uses = counts
                .into_iter()
                .zip(["load", "store"])
                .filter(|&(number, _)| number > 0);
            let uses: Vec<_> = uses.map(|(number, noun)| count(number, noun)).collect();
            let size = bytes.map_or("?".into(), |bytes| format!("{bytes} B"));
            [
                first.base.plus(first.offset),
                label(first, frame.slots_from),
                size,
                uses.join(", "),
            ]
        })
        .collect();
    let [margin, names, sizes] = [0, 1, 2].map(|column| {
        boxes
            .iter()
            .map(|row| row[column].width())
            .max()
            .unwrap_or(0)
    });
    let rule = "─".repeat(names + sizes + 4);
    for (number, [address, label, size, uses]) in boxes.iter().enumerate() {
        let [left, right] = if number == 0 {
            ['┌', '┐']
        } else {
            ['├', '┤']
        };
        page.item([format!("{address:>margin$} {left}{rule}{right}").into()]);
        let padding = " ".repeat(names - label.width());
        let uses = if uses.is_empty() {
            String::new()
        } else {
            format!(" {uses}")
        };
        page.item([
            format!("{:margin$} │ {label}{padding}  {size:>sizes$} │", "").into(),
            Span::styled(uses, DIM),
        ]);
    }
    if !boxes.is_empty() {
        page.item([format!("{:margin$} └{rule}┘", "").into()]);
    }
}

fn address(access: &Access) -> String {
    match (access.base, access.indexed_from) {
        (Base::Register, Some(origin)) => format!("{} + index", origin.base.plus(origin.offset)),
        (Base::Register, None) => "base unknown".into(),
        (base, _) => base.plus(access.offset),
    }
}

/// A row for each address and width. Accesses through unknown bases share rows.
fn accesses(page: &mut Page, frame: &FrameMap) {
    let mut places: BTreeMap<_, Vec<&Access>> = BTreeMap::new();
    for access in &frame.accesses {
        let place = match (access.base, access.indexed_from) {
            (Base::Register, Some(origin)) => (origin.base, usize::MAX, origin.offset),
            (Base::Register, None) => (Base::Register, 0, 0),
            (base, _) => (base, access.group, access.offset),
        };
        places
            .entry((place, access.bytes))
            .or_default()
            .push(access);
    }
    let mut places: Vec<_> = places.into_iter().collect();
    let omitted = places.len().saturating_sub(MOST_ROWS);
    places.sort_by_key(|(_, same)| std::cmp::Reverse(same.len()));
    places.truncate(MOST_ROWS);
    places.sort_by_key(|(key, _)| *key);
    let rows: Vec<_> = places.iter().map(|(_, same)| row(frame, same)).collect();
    if rows.is_empty() {
        return;
    }
    let (left, right) = (Align::Left, Align::Right);
    let columns = [
        ("address", left),
        ("bytes", right),
        ("loads", right),
        ("stores", right),
        ("first line", right),
        ("slot", left),
        ("overlaps", left),
    ];
    page.table(Table {
        columns: columns.into(),
        rows,
    });
    if omitted > 0 {
        page.aside(format!("and {omitted} more, which --format json lists"));
    }
}

fn width(access: &Access) -> String {
    access.bytes.map_or("?".into(), |bytes| bytes.to_string())
}

fn row(frame: &FrameMap, same: &[&Access]) -> Vec<Span> {
    let first = same[0];
    let [loads, stores] = traffic(same.iter().copied());
    let name = slot_of(first).map(|slot| label(&frame.slots[slot], frame.slots_from));
    let slot = match name {
        Some(name) if first.slot.is_none() => format!("starts in {name}"),
        name => name.unwrap_or("?".into()),
    };
    let cells = [
        address(first),
        width(first),
        loads.to_string(),
        stores.to_string(),
        first.line.to_string(),
        slot,
        overlaps(frame, first),
    ];
    cells.map(Span::from).into()
}

/// Whether other rows touch the same bytes.
fn overlaps(frame: &FrameMap, access: &Access) -> String {
    if access.base == Base::Register {
        return "unknown".into();
    }
    let others = access
        .overlap
        .yes
        .iter()
        .map(|&other| &frame.accesses[other]);
    let mut others: BTreeMap<_, _> = others
        .map(|other| ((other.offset, other.bytes), other))
        .collect();
    others.remove(&(access.offset, access.bytes));
    let describe = |other: &Access| format!("{} ({} B)", address(other), width(other));
    let others: Vec<_> = others.into_values().map(describe).collect();
    let known = if others.is_empty() {
        "no".into()
    } else {
        format!("yes: {}", others.join(", "))
    };
    let name = |&base: &Base| {
        if base == access.base {
            format!("another {base}")
        } else {
            base.to_string()
        }
    };
    let unknown: Vec<_> = access.overlap.unknown.iter().map(name).collect();
    if unknown.is_empty() {
        known
    } else {
        format!("{known}; unknown against {}", unknown.join(", "))
    }
}

fn summary(page: &mut Page, frame: &FrameMap) {
    let spent = count(frame.address_instructions, "instruction");
    page.item([format!("Spent only on forming stack addresses: {spent}.").into()]);
    for fault in &frame.faults {
        page.item([
            Span::styled("fault:", BAD),
            format!(" line {}: {}", fault.line, fault.message).into(),
        ]);
        page.aside(format!("  {}", fault.instruction));
    }
}
