//! Neighbouring lanes at one run-time index, which is what LLVM's own promotion makes of a wide access.
//!
//! ```text
//! %a = extractelement %v, %i
//! %b = extractelement %v, %i + 1      =>     one shifter moves %v down by %i
//! %c = extractelement %v, %i + 2
//! ```
//!
//! Of such reads some may be out of range while others are not, so the vector is padded at both
//! ends. A write out of range makes the vector poison, but later writes define their lanes again,
//! so only the last of them is sure to be in range.

use foldhash::HashMap;

use super::{PASS, Site, packed};
use crate::budget::Budget;
use crate::llvm::{Builder, Function, Op, Remark, Severity, Type, Value};
use crate::shifter::{Patch, Window, shifted_down};

const MIN_ACCESSES: usize = 3;
/// A larger constant is left in the index.
const MAX_DISTANCE: i64 = 1 << 10;

/// Accesses to one vector at `base` plus a constant each, in program order.
struct Group<'a> {
    base: Value,
    sites: Vec<(&'a Site, i64)>,
}

/// Returns whether it changed the function.
pub fn run(function: &Function) -> bool {
    let sites = Site::free_to_change(function, |_| true);
    let mut groups = groups(&sites);
    groups.retain(|group| group.is_worthwhile(function));
    let starts = Vec::from_iter(groups.iter().map(|group| group.starts(function)));
    let mut replacements = Vec::new();
    for (group, starts) in groups.iter().zip(starts) {
        let (first, _) = group.sites[0];
        if function.wants_remarks(PASS) {
            (Remark::new(Severity::Passed, PASS, "Shifter").field("Lanes", group.sites.len()))
                .text(" neighbouring lanes at a run-time index now share one shifter")
                .emit(function, first.instruction);
        }
        replacements.extend(group.lower(function, starts));
    }
    // One group's result may be another's operand; the markers follow such replacements.
    for &(old, marker) in &replacements {
        old.replace_with(marker.operand(0));
    }
    let sites = groups.iter().flat_map(|group| &group.sites);
    let dead = sites.map(|(site, _)| site.instruction);
    let dead = Vec::from_iter(dead.chain(replacements.iter().map(|&(_, marker)| marker)));
    if !dead.is_empty() {
        function.erase(&dead);
    }
    !dead.is_empty()
}

fn groups(sites: &[Site]) -> Vec<Group<'_>> {
    let mut groups: Vec<Group> = Vec::new();
    // Reads go by their vector. A write follows the write that made its vector.
    let mut open = HashMap::default();
    for site in sites {
        let (base, distance) = match site.index.op() {
            Op::Add(base, constant) | Op::DisjointOr(base, constant) => {
                match constant.as_signed() {
                    Some(distance) if distance.unsigned_abs() < MAX_DISTANCE as u64 => {
                        (base, distance)
                    }
                    _ => (site.index, 0),
                }
            }
            _ => (site.index, 0),
        };
        let key = |vector| (vector, base, site.instruction.block(), site.is_write());
        let is_shared =
            site.is_write() && site.vector.is_instruction() && site.vector.users().count() > 1;
        let known = open.remove(&key(site.vector)).filter(|_| !is_shared);
        let number = known.unwrap_or_else(|| {
            let sites = Vec::new();
            groups.push(Group { base, sites });
            groups.len() - 1
        });
        groups[number].sites.push((site, distance));
        let next = if site.is_write() {
            site.instruction
        } else {
            site.vector
        };
        open.insert(key(next), number);
    }
    groups
}

impl Group<'_> {
    /// The least constant, and how many lanes there are from it to the greatest.
    fn extent(&self) -> (i64, i64) {
        let distances = || self.sites.iter().map(|&(_, distance)| distance);
        let least = distances().min().unwrap_or(0);
        (least, distances().max().unwrap_or(0) - least + 1)
    }

    fn is_worthwhile(&self, function: &Function) -> bool {
        let ((site, _), (_, width)) = (self.sites[0], self.extent());
        let (ty, count) = (site.vector.ty(), self.sites.len());
        let (lane_bits, bits) = (function.bits(ty.scalar()), function.bits(ty));
        let is_dense = match site.is_write() {
            true => {
                let mut distances = Vec::from_iter(self.sites.iter().map(|&(_, at)| at));
                distances.sort_unstable();
                distances.windows(2).all(|pair| pair[1] == pair[0] + 1)
            }
            false => 2 * count as i64 > width,
        };
        let is_supported = [8, 16, 32, 64].contains(&lane_bits)
            && ty.scalar().address_space().is_none()
            && matches!(self.base.ty().integer_bits(), Some(16..=64))
            && width < site.length().into()
            && i64::from(site.length()) < MAX_DISTANCE;
        if count < MIN_ACCESSES || !is_dense || !is_supported {
            return false;
        }
        let overlaps =
            |(other, _): &(&Site, i64)| other.lanes.iter().any(|lane| site.lanes.contains(lane));
        // llc serves a uniform index into words by an indexed move.
        let is_cheap = bits <= Budget::of(function).widest_vector_bits()
            && !function.is_divergent_operand(site.instruction, site.index_position());
        match lane_bits {
            ..32 => bits > 64,
            _ => !is_cheap && self.sites[1..].iter().any(overlaps),
        }
    }

    /// The first and the last lane at which the group can start while it matters what it does.
    fn starts(&self, function: &Function) -> (i64, i64) {
        let ((site, _), (least, width)) = (self.sites[0], self.extent());
        let length = i64::from(site.length());
        let (first, last) = match site.is_write() {
            true => {
                let last = self.sites[self.sites.len() - 1].1 - least;
                (-last, length - 1 - last)
            }
            false => (1 - width, length - 1),
        };
        // The sum may wrap, but not to a lane: the index has at least 16 bits, and both are small.
        let facts = function.facts(self.base, site.instruction);
        let bound = |base: i64| base.saturating_add(least).clamp(first, last);
        facts.map_or((first, last), |facts| (bound(facts.min), bound(facts.max)))
    }

    /// Each instruction that is still used, with a marker of its new value.
    fn lower(&self, function: &Function, (first, last): (i64, i64)) -> Vec<(Value, Value)> {
        let ((head, _), (least, width)) = (self.sites[0], self.extent());
        let (at, _) = self.sites[if head.is_write() {
            self.sites.len() - 1
        } else {
            0
        }];
        let build = &Builder::before(function, at.instruction);
        let packing = Packing::of(function, head.vector);
        let per_word = packing.per_word;

        // Positions count from the start of the word that holds the first start.
        let origin = first.div_euclid(per_word);
        let base = build.freeze(self.base);
        let position = build.add(base, base.ty().constant(least - origin * per_word));
        let position = build.resize(position, function.i32());
        let shift = match per_word {
            1 => build.i32(0),
            _ => build.and(
                build.multiply(position, build.i32(32 / per_word)),
                build.i32(31),
            ),
        };
        let window = Window {
            choice: build.shift_right(position, build.i32(per_word.ilog2().into())),
            choices: (last.div_euclid(per_word) - origin + 1) as usize,
            stride: 1,
            length: ((width + 2 * per_word - 2) / per_word) as usize,
        };
        let mut words = packing.words(build, head.vector);
        let reached = (origin..).take(window.span());
        let row = reached
            .clone()
            .map(|at| words[at.clamp(0, words.len() as i64 - 1) as usize]);
        let mut row = Vec::from_iter(row);

        if !head.is_write() {
            let count = ((width + per_word - 1) / per_word) as usize;
            let moved = shifted_down(build, &window.read(build, &row), shift, count);
            let lanes = packing.lanes(build, &moved);
            let replace = |&(site, distance): &(&Site, i64)| {
                let lane = build.lane(lanes, (distance - least) as u32);
                (site.instruction, build.marker(lane))
            };
            return self.sites.iter().map(replace).collect();
        }

        let mut written = self.sites.clone();
        written.sort_by_key(|&(_, distance)| distance);
        let elements = Vec::from_iter(written.iter().filter_map(|(site, _)| site.element));
        let mut data = packing.words(build, build.gather(&elements));
        if per_word > 1 {
            let patch = Patch::new(build, &data, width * 4 / per_word, shift);
            let old = window.read(build, &row);
            data = Vec::from_iter((0..old.len()).map(|nth| patch.apply(build, nth, &|| old[nth])));
        }
        window.write(build, &mut row, &data);
        for (at, new) in (origin..).zip(row) {
            if let Some(word) = usize::try_from(at).ok().and_then(|at| words.get_mut(at)) {
                *word = new;
            }
        }
        let vector = build.slice(packing.lanes(build, &words), 0, head.length());
        vec![(at.instruction, build.marker(vector))]
    }
}

/// Narrow lanes share a 32-bit word. A wider lane is a word of its own.
struct Packing {
    lane: Type,
    per_word: i64,
}

impl Packing {
    fn of(function: &Function, vector: Value) -> Packing {
        let lane = vector.ty().scalar();
        let per_word = (32 / function.bits(lane)).max(1);
        Packing { lane, per_word }
    }

    fn words(&self, build: &Builder, mut vector: Value) -> Vec<Value> {
        let per_word = self.per_word as u32;
        let count = vector.ty().lanes().unwrap_or(1).div_ceil(per_word);
        if per_word > 1 {
            vector = packed::to_words(build, vector);
        }
        (0..count).map(|lane| build.lane(vector, lane)).collect()
    }

    fn lanes(&self, build: &Builder, words: &[Value]) -> Value {
        let ty = self.lane.vector(words.len() as u32 * self.per_word as u32);
        build.reinterpret(build.gather(words), ty)
    }
}
