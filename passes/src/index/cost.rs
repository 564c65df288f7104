//! The cost model: estimated instructions for each way to serve an index, llc's own included.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::site::Site;
use crate::budget::Budget;
use crate::llvm::{Function, Value};
use crate::order::Order;
use crate::pressure::Pressure;
use crate::target::{FLAT, PRIVATE};

/// `s_set_gpr_idx_on`, a move and `s_set_gpr_idx_off`.
const INDEXED_MOVE: f64 = 3.0;
/// llc uses that for a uniform index once compares and selects together would be more than this.
const LLC_EXPANDS_UP_TO: f64 = 16.0;
/// Each compare that is kept for later takes two SGPRs, and more than these would spill.
const MAX_KEPT_COMPARES: usize = 32;
/// Scaling the index, and the shift.
const SHIFT: f64 = 2.0;
/// At most this share of llc's instructions. Any change to a function that spills can make it spill more.
const CLEAR_GAIN: f64 = 0.85;
const CLEAR_GAIN_WHERE_IT_SPILLS: f64 = 0.5;

#[derive(Clone, Copy, PartialEq)]
pub enum Strategy {
    /// Reuse the conditions that chose the index.
    Conditions,
    /// A binary tree of selects on the index's bits.
    Tree,
    /// Compare the index with each lane that it can name.
    Chain,
    /// Index words, then shift.
    Packed,
    /// Index each register-sized part, then choose among the parts.
    Split,
}

impl Strategy {
    /// The name and the end of its remark.
    pub fn describe(self) -> (&'static str, &'static str) {
        match self {
            Self::Conditions => ("Conditions", "selects on the conditions that chose it"),
            Self::Tree => ("SelectTree", "a tree of selects"),
            Self::Chain => ("CompareChain", "a compare with each"),
            Self::Packed => ("PackedWords", "an index into words, and a shift"),
            Self::Split => ("Split", "an index into each register-sized part"),
        }
    }
}

/// Whether llc serves a uniform index into such a vector by an indexed move.
pub fn is_indexed_move(function: &Function, lanes: u32, lane_bits: i64) -> bool {
    let expanded = f64::from(lanes) * (1 + lane_bits / 32) as f64;
    let fits = i64::from(lanes) * lane_bits <= Budget::of(function).widest_vector_bits();
    lane_bits >= 32 && expanded > LLC_EXPANDS_UP_TO && fits
}

pub struct Best {
    pub strategy: Strategy,
    /// Its instructions, as a share of llc's. None are counted where it has to be taken.
    share: f64,
}

/// An access to a vector of words that promotion has yet to make.
pub struct Column {
    pub lanes: u32,
    pub lane_bits: i64,
    pub is_write: bool,
    pub is_divergent: bool,
}

impl Column {
    /// For so many such vectors, at one index.
    pub fn least_cost(&self, function: &Function, vectors: i64) -> f64 {
        let (lanes, sharers) = (Vec::from_iter(0..self.lanes), vectors as f64);
        let (reads, writes) = if self.is_write {
            (0.0, sharers)
        } else {
            (sharers, 0.0)
        };
        let access = Access {
            lanes: &lanes,
            length: self.lanes,
            is_write: self.is_write,
            sharing: Sharing { reads, writes },
            divergent: self.is_divergent,
            lane_bits: self.lane_bits,
            function,
        };
        let costs = access.options(|| true).into_iter().map(|(_, cost)| cost);
        match self.lanes {
            ..=1 => 0.0,
            _ => sharers * costs.fold(access.stock(), f64::min),
        }
    }
}

/// The accesses with one index, which share its compares.
#[derive(Clone, Copy, Default)]
struct Sharing {
    reads: f64,
    writes: f64,
}

struct Room {
    peak: i64,
    /// For each site, how many more VGPRs cost no occupancy.
    spare: HashMap<Value, i64>,
}

pub struct Costs<'a> {
    function: &'a Function,
    sharing: HashMap<Value, Sharing>,
    /// Worked out when first needed.
    room: OnceCell<Room>,
    sites: &'a [Site],
}

impl<'a> Costs<'a> {
    pub fn new(function: &'a Function, sites: &'a [Site]) -> Self {
        let mut sharing: HashMap<_, Sharing> = HashMap::default();
        for site in sites {
            let shared = sharing.entry(site.index).or_default();
            match site.is_write() {
                true => shared.writes += 1.0,
                false => shared.reads += 1.0,
            }
        }
        Self {
            function,
            sharing,
            room: OnceCell::new(),
            sites,
        }
    }

    fn room(&self) -> &Room {
        self.room.get_or_init(|| {
            let order = Order::new(self.function.instructions().collect());
            let pressure = Pressure::of_values(self.function, &order);
            let (live, peak) = (&pressure.live, pressure.peak());
            let ceiling = Budget::of(self.function).free_at_an_index(peak);
            let spare = |site: &Site| {
                let position = order.position(site.instruction)?;
                // Lanes that die here make room too.
                let before = live[position.saturating_sub(1)];
                let room = ceiling.max(before) - live[position];
                Some((site.instruction, room))
            };
            let spare = self.sites.iter().filter_map(spare).collect();
            Room { peak, spare }
        })
    }

    /// A chain needs one temporary, and a tree one for each level. Near an occupancy step, that decides.
    fn has_room_for_tree(&self, site: &Site, access: &Access) -> bool {
        let levels = site.lanes.len().next_power_of_two().ilog2();
        let temporaries = i64::from(levels) * access.select() as i64;
        levels < 2 || temporaries <= self.room().spare[&site.instruction]
    }

    /// Absent where llc's own code is as good.
    pub fn best(&self, site: &Site) -> Option<Best> {
        if site.lanes.is_empty() {
            return None;
        }
        let access = Access::new(self, site);
        let mut options = Vec::new();
        if let Some(choice) = site.choice.as_ref().filter(|_| !site.is_write()) {
            let selects = f64::from(choice.selects()) * access.select();
            options.push((Strategy::Conditions, selects + access.unpack(&site.lanes)));
        }
        options.extend(access.options(|| self.has_room_for_tree(site, &access)));
        let (strategy, cost) = options.into_iter().min_by(|a, b| a.1.total_cmp(&b.1))?;
        // A choice among pointers, unlike a vector of them, lets promotion follow where they point.
        let address_space = site.vector.ty().scalar().address_space();
        let frees_pointers = matches!(address_space, Some(FLAT | PRIVATE));
        let share = if frees_pointers {
            0.0
        } else {
            cost / access.stock()
        };
        (share < 1.0).then_some(Best { strategy, share })
    }

    pub fn is_clear_gain(&self, best: &Best) -> bool {
        let may_spill = || 8 * self.room().peak >= 7 * Budget::of(self.function).limit;
        best.share <= CLEAR_GAIN_WHERE_IT_SPILLS || best.share <= CLEAR_GAIN && !may_spill()
    }
}

struct Access<'a> {
    /// Those that the index can name, and how many the vector has.
    lanes: &'a [u32],
    length: u32,
    is_write: bool,
    sharing: Sharing,
    divergent: bool,
    lane_bits: i64,
    function: &'a Function,
}

impl<'a> Access<'a> {
    fn new(costs: &'a Costs, site: &'a Site) -> Self {
        let function = costs.function;
        Self {
            lanes: &site.lanes,
            length: site.length(),
            is_write: site.is_write(),
            sharing: costs.sharing[&site.index],
            divergent: function.is_divergent_operand(site.instruction, site.index_position()),
            lane_bits: function.bits(site.vector.ty().scalar()),
            function,
        }
    }

    fn options(&self, has_room_for_tree: impl FnOnce() -> bool) -> Vec<(Strategy, f64)> {
        let (reads, unpack) = (!self.is_write, self.unpack(self.lanes));
        let mut options = vec![(Strategy::Chain, self.chain(self.lanes.len()) + unpack)];
        if reads && has_room_for_tree() {
            options.push((Strategy::Tree, self.tree(self.lanes) + unpack));
        }
        if [8, 16].contains(&self.lane_bits) && self.vector_bits() > 64 {
            options.push((Strategy::Packed, self.packed()));
        }
        if self.is_too_long() && [32, 64].contains(&self.lane_bits) && reads && !self.divergent {
            options.push((Strategy::Split, self.split()));
        }
        options
    }

    fn vector_bits(&self) -> i64 {
        i64::from(self.length) * self.lane_bits
    }

    fn is_too_long(&self) -> bool {
        self.vector_bits() > Budget::of(self.function).widest_vector_bits()
    }

    fn select(&self) -> f64 {
        ((self.lane_bits + 31) / 32) as f64
    }

    /// A scalar compare also has to become a lane mask.
    fn compare(&self) -> f64 {
        if self.divergent { 1.0 } else { 2.0 }
    }

    /// Moving narrow lanes out of their words, and back after a write.
    fn unpack(&self, lanes: &[u32]) -> f64 {
        let is_inside_word = |&&lane: &&u32| i64::from(lane) * self.lane_bits % 32 != 0;
        let moved = lanes.iter().filter(is_inside_word).count();
        moved as f64 * if self.is_write { 2.0 } else { 1.0 }
    }

    fn chain(&self, lanes: usize) -> f64 {
        let Sharing { reads, writes } = self.sharing;
        match self.is_write {
            true => lanes as f64 * (self.select() + self.compare() / writes),
            // A write with this index needs the same compares anyway.
            false if writes > 0.0 && lanes <= MAX_KEPT_COMPARES => {
                (lanes - 1) as f64 * self.select()
            }
            false if writes > 0.0 => (lanes - 1) as f64 * (self.select() + self.compare()),
            false => (lanes - 1) as f64 * (self.select() + self.compare() / reads),
        }
    }

    fn tree(&self, lanes: &[u32]) -> f64 {
        let varying = lanes.iter().fold(0, |bits, lane| bits | (lane ^ lanes[0]));
        // The top bit needs no mask, and a scalar bit test is one instruction.
        let tests = f64::from(varying.count_ones() * 2 - u32::from(self.divergent && varying != 0));

        (lanes.len() - 1) as f64 * self.select() + tests / self.sharing.reads.max(1.0)
    }

    fn packed(&self) -> f64 {
        let word_of = |lane: &u32| lane * self.lane_bits as u32 / 32;
        let mut words: Vec<_> = self.lanes.iter().map(word_of).collect();
        words.dedup();
        let read = self.tree(&words) + SHIFT;
        if self.is_write {
            read + self.chain(words.len()) + SHIFT
        } else {
            read
        }
    }

    fn split(&self) -> f64 {
        let parts = (self.vector_bits() as f64
            / Budget::of(self.function).vector_part_bits() as f64)
            .ceil();
        parts * (self.select() * (INDEXED_MOVE + 1.0) + self.compare())
    }

    fn stock(&self) -> f64 {
        let length = self.length;
        match self.lane_bits {
            _ if self.is_too_long() => f64::INFINITY,
            ..32 if self.vector_bits() <= 64 => SHIFT,
            _ if !self.divergent && is_indexed_move(self.function, length, self.lane_bits) => {
                INDEXED_MOVE * self.select()
            }
            _ => self.chain(length as usize) + self.unpack(&(0..length).collect::<Vec<_>>()),
        }
    }
}
