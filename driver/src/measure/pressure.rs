//! Which source lines hold a kernel's registers, and which variables its LDS.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use amdgpu::Agprs;
use anyhow::{Context, Result};
use isa::assembly::Assembly;
use isa::blame::Blame;
use isa::instruction::{HINT, Operation};
use isa::listing::Listing;
use isa::live::{Analysis, Liveness, Value};
use isa::roles::Roles;

use crate::containers::MachineCode;
use crate::model::pressure::{Holder, HolderKind, Line, Position, Pressure, ScratchLine};
use crate::model::{Kernel, Location};
use crate::system::Runner;
use crate::toolchain::{self, Build};

/// How many rows stand for code that has no line tables.
const STRETCHES: usize = 16;

pub fn add(runner: &Runner, code: MachineCode, kernels: &mut [&mut Kernel]) -> Result<()> {
    if kernels.is_empty() {
        return Ok(());
    }
    let listing = toolchain::listing(runner, code, kernels)?;
    let (parts, roles) = (Assembly::parse_with_hints(&listing.text)?, Roles::llvms());
    let mut analyses = Vec::from_iter(
        parts
            .iter()
            .map(|part| Analysis::new(&part.functions, roles)),
    );
    for kernel in kernels {
        let (name, target) = (&kernel.name, kernel.target_id());
        let mut candidates = parts
            .iter()
            .zip(&mut analyses)
            .filter(|(part, _)| part.may_be_for(&target));
        let live = candidates.find_map(|(part, own)| own.kernel(name, listing.inputs(part, name)));
        let live = live.with_context(|| format!("the code of `{name}` cannot be read"))?;
        kernel.pressure = Some(summary(kernel, &live, &listing).into());
    }
    Ok(())
}

/// For kernels that were compiled here, whose IR names what is in LDS.
pub fn add_with_lds(build: &Build, code: MachineCode, mut kernels: Vec<&mut Kernel>) -> Result<()> {
    add(build.runner, code, &mut kernels)?;
    kernels.retain(|kernel| kernel.static_lds_bytes() > 0);
    if !kernels.is_empty() {
        let names = Vec::from_iter(kernels.iter().map(|kernel| kernel.name.as_str()));
        let variables = build.lds_variables(&names)?;
        for (kernel, variables) in kernels.into_iter().zip(variables) {
            kernel.pressure.get_or_insert_default().lds_variables = variables;
        }
    }
    Ok(())
}

fn summary(kernel: &Kernel, live: &Liveness, listing: &Listing) -> Pressure {
    let facts = kernel.target_id().facts();
    let agprs = facts.map_or(Agprs::Shared, |facts| facts.agprs);
    let (blame, instructions) = (
        Blame::new(live.function, &listing.lines),
        &live.function.instructions,
    );
    let vgpr = |at: usize| live.counts[at].vector(agprs);
    let real =
        Vec::from_iter((0..instructions.len()).filter(|&at| instructions[at].mnemonic != HINT));
    // A copy carries the line of whatever the compiler had at hand, which may be far away.
    let is_stray = |at: usize| blame.stated[at].is_none() || instructions[at].is_copy();
    // Of equal places, one that the compiler named, and that is inlined least, is the plainest.
    let highest = |among: &[usize]| {
        let depth = |at: usize| blame.stated[at].map_or(usize::MAX, Vec::len);
        let best = among
            .iter()
            .min_by_key(|&&at| (Reverse(vgpr(at)), is_stray(at), depth(at)));
        best.copied().unwrap_or(0)
    };
    let position = |at: usize| {
        let address = listing.addresses.get(&instructions[at].position).copied();
        Position {
            address,
            index: real.partition_point(|&other| other < at),
            text: instructions[at].text().trim_end().to_owned(),
            vgpr: vgpr(at),
        }
    };

    let mut lines: BTreeMap<(&str, u32), (u32, u32)> = BTreeMap::new();
    let peak = highest(&real);
    for &at in real.iter().filter(|&&at| at == peak || !is_stray(at)) {
        for place in blame.lines(at) {
            let most = lines.entry((&place.file, place.line)).or_default();
            *most = (most.0.max(vgpr(at)), most.1.max(live.counts[at].sgpr));
        }
    }
    for &at in real.iter().filter(|&&at| is_stray(at)) {
        for place in blame.lines(at) {
            (lines.entry((&place.file, place.line))).or_insert((vgpr(at), live.counts[at].sgpr));
        }
    }
    let stretches = real
        .chunks(real.len().div_ceil(STRETCHES).max(1))
        .filter(|_| lines.is_empty());
    Pressure {
        peak_vgpr: vgpr(peak),
        peak_agpr: live.counts[peak].agpr,
        own_peak_vgpr: live.own_peak.vector(agprs),
        peak_sgpr: live
            .counts
            .iter()
            .map(|count| count.sgpr)
            .max()
            .unwrap_or(0),
        peak: blame.line(peak).cloned(),
        peak_chain: blame.chains[peak].cloned().unwrap_or_default(),
        peak_instruction: position(peak),
        holders: holders(live, &blame, listing, peak),
        stretches: stretches
            .map(|stretch| position(highest(stretch)))
            .collect(),
        lines: (lines.into_iter())
            .map(|((file, line), (vgpr, sgpr))| Line {
                file: file.to_owned(),
                line,
                vgpr,
                sgpr,
            })
            .collect(),
        scratch_lines: scratch_lines(kernel, live, &blame),
        lds_variables: Vec::new(),
        read_undefined: live
            .read_undefined()
            .into_iter()
            .map(isa::operand::name)
            .collect(),
        estimated_because: live.doubts().to_vec(),
    }
}

fn whole_line(place: &Location) -> Location {
    Location {
        column: 0,
        ..place.clone()
    }
}

fn holders(live: &Liveness, blame: &Blame, listing: &Listing, peak: usize) -> Vec<Holder> {
    let (values, around) = (live.values_at(peak), live.loop_around(peak));
    // Unrolled or not, a loop's lines in the kernel's own body are those between its first and last.
    let outermost = |at: usize| Some(blame.stated[at]?.last()?.line);
    let in_loop: BTreeSet<u32> = around
        .iter()
        .cloned()
        .flatten()
        .filter_map(outermost)
        .collect();
    let accumulates = |at: usize, value: &Value| {
        let instruction = &live.function.instructions[at];
        instruction.operation == Operation::Matrix
            && instruction.reads().any(|read| read == value.register)
    };
    let kind = |value: &Value| match value.produced {
        None => HolderKind::Given,
        // A matrix instruction's accumulator is made anew in each turn, from its own old value.
        Some(at) if around.iter().any(|block| block.contains(&at)) && accumulates(at, value) => {
            HolderKind::AcrossLoop
        }
        Some(at) if around.is_empty() || around.iter().any(|block| block.contains(&at)) => {
            HolderKind::Value
        }
        Some(at)
            if value.read_in_loop
                && !value.written_in_loop
                && outermost(at).is_some_and(|line| {
                    in_loop.range(..=line).next().is_some()
                        && in_loop.range(line..).next().is_some()
                }) =>
        {
            HolderKind::Hoisted
        }
        Some(_) => HolderKind::AcrossLoop,
    };
    let line_of = |at: usize| live.function.instructions[at].position;
    let variable = |value: &Value| {
        let all = &listing.lines.variables;
        let after = |line| all.partition_point(|&(from, ..)| from <= line);
        let (from, to) = (value.produced.unwrap_or(0), value.last_read.unwrap_or(peak));
        let span = all.get(after(line_of(from))..after(line_of(to)))?;
        let (.., name) = span.iter().find(|&&(_, held, _)| held == value.register)?;
        Some(name.clone())
    };

    let mut groups: BTreeMap<_, (u32, BTreeSet<String>)> = BTreeMap::new();
    for value in &values {
        let place = |at: Option<usize>| blame.line(at?).map(whole_line);
        let group = groups
            .entry((kind(value), place(value.produced), place(value.last_read)))
            .or_default();
        group.0 += 1;
        group.1.extend(variable(value));
    }
    let count = live.counts[peak];
    let in_callee = (count.vgpr + count.agpr).saturating_sub(values.len() as u32);
    if in_callee > 0 {
        let call = blame.line(peak).map(whole_line);
        groups.insert(
            (HolderKind::Callee, call, None),
            (in_callee, BTreeSet::new()),
        );
    }
    let holder = |((kind, produced, last_needed), (vgpr, names)): (_, (_, BTreeSet<_>))| Holder {
        kind,
        produced,
        last_needed,
        vgpr,
        variables: Vec::from_iter(names),
    };
    let mut holders = Vec::from_iter(groups.into_iter().map(holder));
    holders.sort_by_key(|holder| Reverse(holder.vgpr));
    holders
}

fn scratch_lines(kernel: &Kernel, live: &Liveness, blame: &Blame) -> Vec<ScratchLine> {
    let (processor, has_stack) = (kernel.target_id().facts(), kernel.figures.uses_scratch());
    let mut counts: BTreeMap<Location, [u32; 2]> = BTreeMap::new();
    for (at, direction) in isa::scratch::accesses(live.function, processor, has_stack) {
        if let Some(place) = blame.line(at) {
            counts.entry(whole_line(place)).or_default()[direction as usize] += 1;
        }
    }
    let line = |(location, [loads, stores]): (_, [u32; 2])| ScratchLine {
        location,
        loads,
        stores,
    };
    let mut lines = Vec::from_iter(counts.into_iter().map(line));
    lines.sort_by_key(|line| Reverse(line.loads + line.stores));
    lines
}
