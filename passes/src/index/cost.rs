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

/// The accesses with one index, which share its compares.
#[derive(Default)]
struct Sharing {
    reads: f64,
    writes: f64,
}

pub struct Costs<'a> {
    function: &'a Function,
    sharing: HashMap<Value, Sharing>,
    /// For each site, how many more VGPRs cost no occupancy. Worked out when first needed.
    spare_registers: OnceCell<HashMap<Value, i64>>,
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
            spare_registers: OnceCell::new(),
            sites,
        }
    }

    /// A chain needs one temporary, and a tree one for each level. Near an occupancy step, that decides.
    fn has_room_for_tree(&self, access: &Access) -> bool {
        let spare = self.spare_registers.get_or_init(|| {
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
            self.sites.iter().filter_map(spare).collect()
        });
        let levels = access.site.lanes.len().next_power_of_two().ilog2();
        let temporaries = i64::from(levels) * access.select() as i64;
        levels < 2 || temporaries <= spare[&access.site.instruction]
    }

    /// Absent where llc's own code is as good.
    pub fn best(&self, site: &Site) -> Option<Strategy> {
        if site.lanes.is_empty() {
            return None;
        }
        let access = Access::new(self, site);
        let is_packable = [8, 16].contains(&access.lane_bits) && access.vector_bits > 64;
        let is_splittable =
            access.vector_bits > access.widest_bits && [32, 64].contains(&access.lane_bits);
        let reads = !site.is_write();
        let unpack = access.unpack(&site.lanes);
        let mut options = Vec::new();
        if reads && let Some(choice) = &site.choice {
            let selects = f64::from(choice.selects()) * access.select();
            options.push((Strategy::Conditions, selects + unpack));
        }
        options.push((Strategy::Chain, access.chain(site.lanes.len()) + unpack));
        if reads && self.has_room_for_tree(&access) {
            options.push((Strategy::Tree, access.tree(&site.lanes) + unpack));
        }
        if is_packable {
            options.push((Strategy::Packed, access.packed()));
        }
        if is_splittable && reads && !access.divergent {
            options.push((Strategy::Split, access.split()));
        }
        let (strategy, cost) = options.into_iter().min_by(|a, b| a.1.total_cmp(&b.1))?;
        // A choice among pointers, unlike a vector of them, lets promotion follow where they point.
        let address_space = site.vector.ty().scalar().address_space();
        let frees_pointers = matches!(address_space, Some(FLAT | PRIVATE));
        (cost < access.stock() || frees_pointers).then_some(strategy)
    }
}

struct Access<'a> {
    site: &'a Site,
    sharing: &'a Sharing,
    divergent: bool,
    lane_bits: i64,
    vector_bits: i64,
    widest_bits: i64,
    part_bits: i64,
}

impl<'a> Access<'a> {
    fn new(costs: &'a Costs, site: &'a Site) -> Self {
        let function = costs.function;
        Self {
            site,
            sharing: &costs.sharing[&site.index],
            divergent: function.is_divergent_operand(site.instruction, site.index_position()),
            lane_bits: function.bits(site.vector.ty().scalar()),
            vector_bits: function.bits(site.vector.ty()),
            widest_bits: Budget::of(function).widest_vector_bits(),
            part_bits: Budget::of(function).vector_part_bits(),
        }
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
        moved as f64 * if self.site.is_write() { 2.0 } else { 1.0 }
    }

    fn chain(&self, lanes: usize) -> f64 {
        let Sharing { reads, writes } = *self.sharing;
        match self.site.is_write() {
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
        let mut words: Vec<_> = self.site.lanes.iter().map(word_of).collect();
        words.dedup();
        let read = self.tree(&words) + SHIFT;
        if self.site.is_write() {
            read + self.chain(words.len()) + SHIFT
        } else {
            read
        }
    }

    fn split(&self) -> f64 {
        let parts = (self.vector_bits as f64 / self.part_bits as f64).ceil();
        parts * (self.select() * (INDEXED_MOVE + 1.0) + self.compare())
    }

    fn stock(&self) -> f64 {
        let length = self.site.length();
        let expanded = f64::from(length) * (1.0 + self.select());
        match self.lane_bits {
            _ if self.vector_bits > self.widest_bits => f64::INFINITY,
            ..32 if self.vector_bits <= 64 => SHIFT,
            32.. if !self.divergent && expanded > LLC_EXPANDS_UP_TO => INDEXED_MOVE * self.select(),
            _ => self.chain(length as usize) + self.unpack(&(0..length).collect::<Vec<_>>()),
        }
    }
}
