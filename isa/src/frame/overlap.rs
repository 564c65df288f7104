//! Which accesses touch the same bytes. Offsets are compared only from one and the same base.

use std::collections::BTreeMap;

use super::Site;
use super::effect::Formula;
use super::map::Access;
use super::steps::Steps;
use super::value::Anchor;
use crate::operand::Register;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    /// From one value of sp, fp or bp, or from the start of scratch.
    Fixed(Option<Anchor>),
    /// From the same operands, unchanged since this step of a block.
    Registers(Vec<(Register, i32)>, usize),
    Alone(usize),
}

/// Fills in each access's group and overlaps.
pub fn relate(code: &Steps, sites: &[Site], accesses: &mut [Access]) {
    let mut numbers = BTreeMap::new();
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (index, site) in sites.iter().enumerate() {
        let group = *numbers.entry(key(code, site)).or_insert(groups.len());
        groups.resize(groups.len().max(group + 1), Vec::new());
        groups[group].push(index);
        accesses[index].group = group;
    }
    let mut groups_by_base = BTreeMap::new();
    for group in &groups {
        *groups_by_base.entry(accesses[group[0]].base).or_insert(0) += 1;
    }
    for mut group in groups {
        group.sort_by_key(|&index| accesses[index].offset);
        for (rank, &first) in group.iter().enumerate() {
            let Access {
                base,
                offset,
                bytes,
                ..
            } = accesses[first];
            let end = i64::from(offset) + i64::from(bytes.unwrap_or(0));
            for &second in &group[rank + 1..] {
                if i64::from(accesses[second].offset) >= end {
                    break;
                }
                accesses[first].overlap.yes.push(second);
                accesses[second].overlap.yes.push(first);
            }
            let others = groups_by_base
                .iter()
                .filter(|&(&other, &count)| other != base || count > 1);
            accesses[first].overlap.unknown = others.map(|(&other, _)| other).collect();
            accesses[first].overlap.yes.sort_unstable();
        }
    }
}

fn key(code: &Steps, site: &Site) -> Key {
    if site.access.bytes.is_none() {
        return Key::Alone(site.step);
    }
    if let Some(address) = site.address.filter(|address| !address.indexed) {
        return Key::Fixed(address.anchor);
    }
    let mut operands = Vec::new();
    for part in [&site.access.vector, &site.access.scalar] {
        operands.push(match *part {
            Formula::Register(register) => (register, 0),
            Formula::Constant(constant) => (Register::MAX, constant),
            _ => return Key::Alone(site.step),
        });
    }
    let block = &code.blocks[code
        .blocks
        .partition_point(|block| block.instructions.end <= site.step)];
    let changes = |&at: &usize| {
        let step = &code.steps[at];
        let mut written = step.effects.iter().flat_map(|effect| &effect.writes);
        step.instruction.is_call()
            || step.instruction.indexes() != (false, false)
            || step.instruction.index_mode().is_some()
            || written.any(|target| operands.iter().any(|(register, _)| register == target))
    };
    let since = (block.instructions.start..site.step).rfind(changes);
    Key::Registers(
        operands,
        since.map_or(block.instructions.start, |at| at + 1),
    )
}
