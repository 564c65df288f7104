//! Where each work-group's accesses lie, from the footprint of one.
//!
//! A stream is the accesses to one buffer that move together from group to group. The first wave of a
//! few other groups shows how far. If that is even along each axis it holds for all groups, and otherwise
//! each group is run as far as its first accesses.

use std::collections::BTreeMap;

use amdgpu::product::SECTOR_BYTES;
use isa::access::Direction;
use rustc_hash::FxHashSet;
use wave::Space;
use wave::dry::{Basis, Event, Start, Touch, buffer_of};

use crate::code::Code;
use crate::groups::Sample;
use crate::run::touches;

/// No more of a stream's lines are kept. They stand for the rest.
const MOST_LINES: usize = 2048;
/// The groups that show whether a stream moves evenly, as shares of the way along each axis.
const FAR_GROUPS: [[f64; 3]; 3] = [
    [0.618, 0.236, 0.854],
    [0.146, 0.764, 0.382],
    [0.91, 0.59, 0.09],
];
/// A load through indices is random if its lanes span this many times the lines that they touch.
const SPREAD: u64 = 8;

/// A site, and the buffer that it reaches.
pub type Source = (usize, u64);

/// The first and the last byte that is touched of a line, or of a sector that is written.
pub type Piece = [u64; 2];

pub struct Stream {
    pub sources: Vec<Source>,
    pub direction: Direction,
    /// The size of what a cache moves for each piece.
    pub grain: u64,
    pub pieces: Vec<Piece>,
    /// How many pieces each of those stands for.
    pub scale: f64,
    /// The share of its lines that those pieces take.
    pub filling: f64,
    /// Its lowest address and its highest.
    pub span: (u64, u64),
    /// Whether other groups touch other places within the same span, as in a gather.
    pub is_random: bool,
    pub motion: Motion,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Motion {
    /// The bytes by which it moves from one group to the next, along each axis.
    Even([i64; 3]),
    /// Only running a group tells.
    Uneven,
    /// Each group is taken to have its own lines.
    Unknown,
}

/// The first access that a wave makes from a source.
#[derive(Clone, Copy)]
struct First {
    event: usize,
    ends: [u64; 2],
}

type Firsts = BTreeMap<Source, First>;

pub struct Streams<'a> {
    code: &'a Code<'a>,
    /// Its waves stop once they have shown all uneven streams.
    start: Start,
    group: [u32; 3],
    firsts: Firsts,
    pub all: Vec<Stream>,
    known: FxHashSet<Source>,
    /// The instructions that were run to place groups.
    pub effort: usize,
}

pub fn global<'e>(
    events: impl IntoIterator<Item = &'e Event>,
) -> impl Iterator<Item = (&'e Event, &'e Touch)> {
    touches(events).filter(|(_, touch)| touch.space == Space::Global && touch.lines > 0)
}

fn firsts(events: &[Event]) -> Firsts {
    let mut firsts = Firsts::new();
    for (at, event) in events.iter().enumerate() {
        for (_, touch) in global([event]) {
            let first = First {
                event: at,
                ends: [touch.first, touch.last],
            };
            firsts.entry((event.site, touch.buffer())).or_insert(first);
        }
    }
    firsts
}

impl<'a> Streams<'a> {
    /// With no grid, there are no other groups to look at.
    pub fn of(code: &'a Code<'a>, start: &Start, sample: &Sample, has_grid: bool) -> Streams<'a> {
        let mut streams = Streams {
            code,
            start: start.clone(),
            group: sample.group,
            firsts: firsts(&sample.trace.waves[0]),
            all: Vec::new(),
            known: FxHashSet::default(),
            effort: 0,
        };
        streams.start.only_first = Some(usize::MAX);
        let motions = if has_grid {
            streams.motions()
        } else {
            BTreeMap::new()
        };
        let (mut places, mut kinds) = (BTreeMap::<Source, usize>::new(), Vec::new());
        for (event, touch) in global(sample.trace.events()) {
            let source = (event.site, touch.buffer());
            let at = *places.entry(source).or_insert_with(|| {
                let own = (source.1, touch.direction);
                let found = match event.basis.has(Basis::GROUP) {
                    true => motions.get(&source).cloned(),
                    false => Some((Motion::Even([0; 3]), Vec::new())),
                };
                // What the first wave never runs moves like the rest of its buffer.
                let fits = |(buffer, motion): &(_, _)| {
                    *buffer == own && found.as_ref().is_none_or(|found| found == motion)
                };
                let at = kinds.iter().position(fits).unwrap_or_else(|| {
                    let found = found.clone().unwrap_or((Motion::Unknown, Vec::new()));
                    streams
                        .all
                        .push(Stream::new(touch, found.0, start.hardware.line_bytes));
                    kinds.push((own, found));
                    kinds.len() - 1
                });
                streams.all[at].sources.push(source);
                at
            });
            streams.all[at].add(event, touch, start.hardware.line_bytes);
        }
        let mut lines = vec![0; streams.all.len()];
        for line in &sample.trace.lines {
            let found = places.get(&(line.site, buffer_of(line.address)));
            if let Some(&at) = found.filter(|&&at| lines[at] < MOST_LINES) {
                lines[at] += 1;
                streams.all[at].add_pieces(line.address, line.bytes, start.hardware.line_bytes);
            }
        }
        for (stream, lines) in streams.all.iter_mut().zip(lines) {
            if lines > 0 {
                stream.scale /= lines as f64;
                stream.filling = (stream.pieces.len() as u64 * stream.grain) as f64
                    / (lines as u64 * start.hardware.line_bytes) as f64;
            }
            // Groups seldom write the same lines, and stores come last, so they are not worth a run.
            if (stream.motion, stream.direction) == (Motion::Uneven, Direction::Store) {
                stream.motion = Motion::Unknown;
            }
        }
        streams.known.extend(places.into_keys());
        let uneven = streams
            .all
            .iter()
            .filter(|stream| stream.motion == Motion::Uneven);
        let last = uneven
            .map(|stream| streams.firsts[&stream.sources[0]].event)
            .max();
        streams.start.only_first = last.map(|last| last + last / 4 + 16);
        streams
    }

    fn firsts_of(&mut self, group: [u32; 3]) -> Firsts {
        let trace = self.code.follow(&self.start, [(group, 0)]);
        trace.map_or(Firsts::new(), |trace| {
            self.effort += trace.effort;
            firsts(&trace.waves[0])
        })
    }

    /// A guard may turn off lanes at either end, so the rounder of their two distances counts.
    fn shift(&self, source: &Source, other: &Firsts) -> Option<i64> {
        let (own, other) = (self.firsts.get(source)?, other.get(source)?);
        let shifts = [1, 0].map(|end| other.ends[end].wrapping_sub(own.ends[end]) as i64);
        shifts
            .into_iter()
            .max_by_key(|shift| shift.trailing_zeros())
    }

    /// For each source of the first wave. Uneven ones come with the shifts that tell them apart.
    fn motions(&mut self) -> BTreeMap<Source, (Motion, Vec<Option<i64>>)> {
        let (grid, own) = (self.start.grid, self.group);
        // Towards the middle, where no guard is in the way.
        let signs = [0, 1, 2].map(|axis| if own[axis] < grid[axis] / 2 { 1 } else { -1 });
        let near = [0, 1, 2].map(|axis| {
            let mut group = own;
            group[axis] = own[axis].saturating_add_signed(signs[axis]);
            (grid[axis] > 1).then(|| self.firsts_of(group))
        });
        let far = FAR_GROUPS.map(|shares| {
            let group = [0, 1, 2].map(|axis| (shares[axis] * f64::from(grid[axis])) as u32);
            (group, self.firsts_of(group))
        });
        let motion = |source: &Source| {
            let steps = [0, 1, 2].map(|axis| match &near[axis] {
                Some(near) => Some(self.shift(source, near)?.wrapping_mul(signs[axis].into())),
                None => Some(0),
            });
            let shifts = Vec::from_iter(far.iter().map(|(_, firsts)| self.shift(source, firsts)));
            let holds = |steps| {
                far.iter().zip(&shifts).all(|((group, _), shift)| {
                    shift.is_none_or(|shift| shift == self.even_shift(steps, *group))
                })
            };
            match steps {
                [Some(x), Some(y), Some(z)] if holds([x, y, z]) => {
                    (Motion::Even([x, y, z]), Vec::new())
                }
                _ => (Motion::Uneven, shifts),
            }
        };
        self.firsts
            .keys()
            .map(|source| (*source, motion(source)))
            .collect()
    }

    fn even_shift(&self, steps: [i64; 3], group: [u32; 3]) -> i64 {
        let along = |axis: usize| {
            steps[axis].wrapping_mul(i64::from(group[axis]) - i64::from(self.group[axis]))
        };
        (0..3).map(along).fold(0, i64::wrapping_add)
    }

    /// How far each stream lies from its pieces, in a group that has it.
    pub fn shifts(&mut self, group: [u32; 3]) -> Vec<Option<i64>> {
        let firsts = self.start.only_first.map(|_| self.firsts_of(group));
        let shift = |stream: &Stream| match stream.motion {
            Motion::Even(steps) => Some(self.even_shift(steps, group)),
            Motion::Uneven => self.shift(&stream.sources[0], firsts.as_ref()?),
            Motion::Unknown => None,
        };
        self.all.iter().map(shift).collect()
    }

    /// A source that the group never ran, such as the remainder of a loop, joins the largest stream of its buffer.
    pub fn adopt(&mut self, source: Source, direction: Direction) {
        if !self.known.insert(source) {
            return;
        }
        let alike = self
            .all
            .iter_mut()
            .filter(|stream| (stream.sources[0].1, stream.direction) == (source.1, direction));
        if let Some(stream) = alike.max_by_key(|stream| stream.pieces.len()) {
            stream.sources.push(source);
        }
    }

    /// The most bytes that all groups together can touch of a stream, if that is known.
    pub fn extent(&self, stream: &Stream) -> Option<f64> {
        let own = (stream.span.1 / stream.grain - stream.span.0 / stream.grain + 1) as f64
            * stream.grain as f64;
        let along = |(step, size): (i64, u32)| step.unsigned_abs() as f64 * f64::from(size - 1);
        match stream.motion {
            _ if stream.is_random => Some(own),
            Motion::Even(steps) => Some(
                own + steps
                    .into_iter()
                    .zip(self.start.grid)
                    .map(along)
                    .sum::<f64>(),
            ),
            _ => None,
        }
    }
}

impl Stream {
    fn new(touch: &Touch, motion: Motion, line_bytes: u64) -> Stream {
        Stream {
            sources: Vec::new(),
            direction: touch.direction,
            grain: if touch.direction == Direction::Store {
                SECTOR_BYTES.into()
            } else {
                line_bytes
            },
            pieces: Vec::new(),
            scale: 0.0,
            filling: 1.0,
            span: touch.span,
            is_random: false,
            motion,
        }
    }

    fn add(&mut self, event: &Event, touch: &Touch, line_bytes: u64) {
        self.scale += event.weight * f64::from(touch.new_to_group);
        self.span = (self.span.0.min(touch.span.0), self.span.1.max(touch.span.1));
        // Stand-ins are not random, but recorded indices may be.
        self.is_random |= self.motion == Motion::Uneven
            && event.basis.last_load().is_some()
            && 2 * touch.lines > event.lanes
            && touch.span.1 - touch.span.0 > SPREAD * u64::from(touch.lines) * line_bytes
            && touch.last.wrapping_sub(touch.first)
                != (touch.stride as u64).wrapping_mul(u64::from(event.lanes) - 1);
    }

    fn add_pieces(&mut self, line: u64, bytes: u128, line_bytes: u64) {
        for offset in (0..line_bytes).step_by(self.grain as usize) {
            let own = bytes >> offset & u128::MAX >> (128 - self.grain);
            let ends = (own != 0).then(|| [own.trailing_zeros(), own.ilog2()]);
            self.pieces
                .extend(ends.map(|ends| ends.map(|end| line + offset + u64::from(end))));
        }
    }
}
