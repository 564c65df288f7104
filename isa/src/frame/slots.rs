//! The map of a frame: llc's own where there is one, else what the accesses show.

use std::collections::BTreeSet;

use amdgpu::message;

use super::Site;
use super::map::{Base, Role, Slot, SlotKind};
use super::steps::Steps;
use super::trace::Trace;
use crate::access::Direction;

/// Where the parts of a frame are addressed from.
pub struct Geometry {
    pub bytes: Option<u32>,
    /// The base of variables and spills.
    locals: Base,
    /// The base of incoming arguments.
    arguments: Base,
    /// Where sp stands once the frame is set up, if it is moved at all.
    top: Option<i32>,
    /// Whether sp moves on from there.
    grows: bool,
    calls: bool,
}

/// The part of the stack in which an address lies.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// So far from the start of the frame, or of the incoming arguments.
    FrameMap(i64),
    /// So far above sp, where outgoing arguments and run-time allocations go.
    Above(i64),
    /// In a caller's frame, or at no known distance from this one.
    Elsewhere,
}

impl Geometry {
    pub fn new(code: &Steps, trace: &Trace, kernel: bool, stated_bytes: Option<u32>) -> Geometry {
        let has = |base| trace.anchors.iter().any(|anchor| anchor.base == base);
        let moves = trace
            .anchors
            .iter()
            .filter(|anchor| anchor.base == Base::Sp);
        let positions: BTreeSet<_> = moves
            .map(|anchor| anchor.position)
            .filter(|&at| kernel || at != Some(0))
            .collect();
        let top = positions.iter().flatten().next().copied();
        let locals = match kernel {
            true => Base::Absolute,
            false if has(Base::Fp) => Base::Fp,
            false => Base::Sp,
        };
        Geometry {
            bytes: stated_bytes.or(top.and_then(|top| top.try_into().ok())),
            locals,
            arguments: if has(Base::Bp) { Base::Bp } else { locals },
            top,
            grows: positions.len() > 1 || positions.contains(&None),
            calls: code.steps.iter().any(|step| step.instruction.is_call()),
        }
    }

    /// Where the known part of a site's address lies.
    pub fn place(&self, site: &Site) -> Place {
        let Some(address) = site.address else {
            return Place::Elsewhere;
        };
        let offset = i64::from(address.offset);
        let Some(anchor) = address.anchor else {
            return if self.locals == Base::Absolute {
                Place::FrameMap(offset)
            } else {
                Place::Elsewhere
            };
        };
        let is_moved_sp = anchor.base == Base::Sp && anchor.set_at.is_some();
        match (anchor.position, self.top) {
            (None, _) if is_moved_sp && offset >= 0 => Place::Above(offset),
            (None, _) => Place::Elsewhere,
            (Some(position), Some(top)) if is_moved_sp && position >= top && offset >= 0 => {
                Place::Above(offset)
            }
            (Some(position), _) => Place::FrameMap(i64::from(position) + offset),
        }
    }

    /// Why a fixed access lies in neither the frame nor an argument area.
    pub fn trespass(&self, site: &Site) -> Option<String> {
        let (base, offset) = site.fixed()?;
        let (frame, bytes) = (self.bytes?, site.access.bytes.unwrap_or(1));
        let cause = match self.place(site) {
            Place::FrameMap(..0) => "lies before the frame".to_owned(),
            Place::FrameMap(start) if start + i64::from(bytes) > frame.into() => {
                format!("runs past the frame's {frame} bytes")
            }
            Place::Above(_) if self.grows => return None,
            Place::Above(_) if !self.calls => {
                "lies above the frame, in a function that calls nothing".to_owned()
            }
            Place::Above(_) if site.access.direction == Direction::Load => {
                "reads above the frame, where arguments are only written".to_owned()
            }
            _ => return None,
        };
        Some(format!(
            "the {bytes}-byte access at {} {cause}",
            base.plus(offset)
        ))
    }

    /// The slots in order of address. `layout` is the compiler's own, where there is one.
    pub fn slots(
        &self,
        code: &Steps,
        sites: &[Site],
        layout: Option<&message::Frame>,
    ) -> Vec<Slot> {
        let mut slots = match layout {
            Some(layout) => layout.slots.iter().map(|slot| self.listed(slot)).collect(),
            None => self.inferred(code, sites),
        };
        if self.grows && !slots.iter().any(|slot| slot.role == Some(Role::Dynamic)) {
            slots.push(self.slot(SlotKind::Variable, Some(Role::Dynamic), 0, None));
        }
        let outgoing = sites
            .iter()
            .filter(|site| self.calls && site.access.direction == Direction::Store);
        let ends = outgoing.filter_map(|site| match (self.place(site), site.fixed()) {
            (Place::Above(start), Some(_)) if !self.grows || site.is_through_sp() => {
                Some(start + i64::from(site.access.bytes?))
            }
            _ => None,
        });
        slots.extend(
            ends.max()
                .map(|end| self.slot(SlotKind::Argument, Some(Role::Outgoing), 0, Some(end))),
        );
        for slot in &mut slots {
            slot.base = match slot.role {
                Some(Role::Incoming) => self.arguments,
                Some(Role::Outgoing | Role::Dynamic) => Base::Sp,
                _ => self.locals,
            };
        }
        let rank = |slot: &Slot| {
            (
                is_above(slot),
                slot.role == Some(Role::Outgoing),
                slot.offset,
                slot.bytes,
            )
        };
        slots.sort_by_key(rank);
        slots.dedup_by_key(|slot| (rank(slot), slot.name.clone()));
        slots
    }

    /// The slot that holds the first byte of a site's known address.
    pub fn slot_of(&self, site: &Site, slots: &[Slot]) -> Option<usize> {
        let holds = |slot: &Slot, at| (slot.offset.into()..slot.end()).contains(&at);
        match self.place(site) {
            Place::FrameMap(at) => slots
                .iter()
                .position(|slot| !is_above(slot) && holds(slot, at)),
            Place::Above(at) => {
                let is_argument = !self.grows
                    || site.is_through_sp() && site.access.direction == Direction::Store;
                let role = Some(if is_argument && self.calls {
                    Role::Outgoing
                } else {
                    Role::Dynamic
                });
                let mut fitting = (0..slots.len())
                    .filter(|&slot| slots[slot].role == role && holds(&slots[slot], at));
                // Nothing tells one run-time allocation from another.
                fitting.next().filter(|_| fitting.next().is_none())
            }
            Place::Elsewhere => None,
        }
    }

    fn listed(&self, slot: &message::Slot) -> Slot {
        use message::SlotKind::*;
        let fixed = |kind, role| self.slot(kind, role, slot.offset, Some(slot.offset + slot.bytes));
        let placed = match slot.kind {
            Alloca | Temporary => fixed(SlotKind::Variable, None),
            Spill | WholeWaveSpill => fixed(SlotKind::Spill, None),
            Emergency => fixed(SlotKind::Spill, Some(Role::Emergency)),
            Argument => fixed(SlotKind::Argument, Some(Role::Incoming)),
            Dynamic => self.slot(SlotKind::Variable, Some(Role::Dynamic), 0, None),
        };
        let name = slot.variable.clone().or(slot.alloca.clone());
        Slot { name, ..placed }
    }

    fn slot(&self, kind: SlotKind, role: Option<Role>, start: i64, end: Option<i64>) -> Slot {
        let bytes = end.map(|end| (end - start) as u32);
        Slot {
            kind,
            role,
            name: None,
            base: self.locals,
            offset: start as i32,
            bytes,
        }
    }

    /// Spills by llc's comments, incoming arguments by being read unwritten, and variables between.
    fn inferred(&self, code: &Steps, sites: &[Site]) -> Vec<Slot> {
        let size = self.bytes.map_or(0, i64::from);
        let span = |site: &Site| match self.place(site) {
            Place::FrameMap(start) if site.fixed().is_some() && self.trespass(site).is_none() => {
                Some((start, start + i64::from(site.access.bytes?)))
            }
            _ => None,
        };
        let is_spill = |site: &&Site| site.instruction.is_spill;
        let spills: BTreeSet<_> = sites.iter().filter(is_spill).filter_map(span).collect();

        let calls = code
            .steps
            .iter()
            .position(|step| step.instruction.is_call());
        let stores = || {
            sites
                .iter()
                .filter(|site| site.access.direction == Direction::Store)
        };
        let is_unwritten = |load: &&Site| {
            let straight = load.step < code.blocks[0].instructions.end;
            let precedes = |step: usize| step < load.step || !straight;
            let may_write = |store: &Site| match (span(store), span(load)) {
                (Some(store), Some(load)) => store.0 < load.1 && load.0 < store.1,
                _ => store.fixed().is_none(),
            };
            load.access.direction == Direction::Load
                && !calls.is_some_and(precedes)
                && !stores().any(|store| precedes(store.step) && may_write(store))
        };
        let is_argument = |site: &&Site| match self.arguments {
            Base::Absolute => false,
            Base::Bp => site.fixed().is_some_and(|(base, _)| base == Base::Bp),
            _ => !is_spill(site) && is_unwritten(site),
        };
        let below_spills = |&end: &i64| spills.first().is_none_or(|&(start, _)| end <= start);
        let ends = sites
            .iter()
            .filter(is_argument)
            .filter_map(span)
            .map(|(_, end)| end);
        let mut end = ends.filter(below_spills).max().unwrap_or(0);

        let mut slots = Vec::new();
        if end > 0 {
            slots.push(self.slot(SlotKind::Argument, Some(Role::Incoming), 0, Some(end)));
        }
        for (start, stop) in spills.into_iter().chain([(size, size)]) {
            if start > end {
                slots.push(self.slot(SlotKind::Variable, None, end, Some(start)));
            }
            match slots.last_mut() {
                // A register tuple may be spilled whole and reloaded in parts.
                Some(last) if start < end && stop > end => {
                    last.bytes = Some((stop - i64::from(last.offset)) as u32)
                }
                _ if start >= end && stop > start => {
                    slots.push(self.slot(SlotKind::Spill, None, start, Some(stop)))
                }
                _ => {}
            }
            end = end.max(stop);
        }
        slots
    }
}

fn is_above(slot: &Slot) -> bool {
    matches!(slot.role, Some(Role::Outgoing | Role::Dynamic))
}
