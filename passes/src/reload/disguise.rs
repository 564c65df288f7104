//! Gives loads addresses that LLVM takes for new ones, so that it cannot merge them again.
//!
//! Each is a hidden constant away from the real base, and near enough for the rest to fit in the
//! instruction. llc would otherwise make an address for each pair of loads, and hold those instead.

use foldhash::{HashMap, HashSet};

use crate::llvm::{Block, Builder, Function, MemoryPlace, Value};
use crate::target::LDS;

/// The bytes that one address reaches: by `ds_read2_b32`, and by a global load on any processor.
const LDS_REACH: i64 = 1024;
const GLOBAL_REACH: i64 = 2048;
/// An address that so many loads in a row have not used is let go.
const MAX_IDLE: usize = 48;

struct Disguise {
    address: Value,
    last_use: usize,
    /// Another load of one of these would be merged with the first.
    offsets: HashSet<i64>,
}

pub fn loads_of(function: &Function, blocks: &[Block], places: &HashMap<Value, MemoryPlace>) {
    let all = blocks.iter().flat_map(|block| block.instructions());
    let loads = all.filter_map(|it| Some((it, *places.get(&it)?)));
    let mut disguises = HashMap::<(Value, i64), Disguise>::default();
    for (number, (load, MemoryPlace { base, offset, .. })) in
        Vec::from_iter(loads).into_iter().enumerate()
    {
        let reach = match base.ty().address_space() {
            Some(LDS) => LDS_REACH,
            _ => GLOBAL_REACH,
        };
        let (near, build) = (
            offset - offset.rem_euclid(reach),
            Builder::before(function, load),
        );
        let width = function.integer(function.index_bits(base.ty()));
        let is_good = |own: &Disguise| {
            own.address.block() == load.block()
                && number - own.last_use <= MAX_IDLE
                && !own.offsets.contains(&offset)
        };
        let mut own = (disguises.remove(&(base, near)).filter(is_good)).unwrap_or_else(|| {
            let distance = build.hidden(near, number as i64);
            // Otherwise llc hoists it from the head of a loop, and with it the loads that it hides.
            distance.mark_call("convergent");
            Disguise {
                address: build.offset(base, build.resize_signed(distance, width), false),
                last_use: number,
                offsets: HashSet::default(),
            }
        });
        load.set_operand(
            0,
            build.offset(own.address, width.constant(offset - near), false),
        );
        own.last_use = number;
        own.offsets.insert(offset);
        disguises.insert((base, near), own);
    }
}
