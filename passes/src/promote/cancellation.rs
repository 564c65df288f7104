//! Whether an alias set's address cancels out of all arithmetic on its pointers as integers.
//!
//! Each such integer is `n × address + something else`. Once `n` is zero, as in `end - begin` or
//! in the trip count that LLVM derives for a pointer loop, any address would have given a valid
//! result, and nothing can turn that result back into a pointer to the alias set.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::alias_set::AliasSet;
use super::declined::{Declined, Reason};
use super::pointers::Pointers;
use crate::llvm::{Op, Value};
use crate::order::Order;
use crate::target::PRIVATE;

pub fn check(order: &Order, set: &AliasSet, pointers: &Pointers) -> Result<(), Declined> {
    let is_cast = |user: &&Value| matches!(user.op(), Op::PointerToInteger(_));
    let casts = set.users.iter().filter(is_cast);
    let mut pending: BTreeSet<_> = casts.filter_map(|&cast| order.position(cast)).collect();
    let Some(&first) = pending.first() else {
        return Ok(());
    };
    // A flat and a private address of one object differ by the aperture's.
    let pointer_type = order.instructions[first].operand(0).ty();

    let mut multiples: HashMap<Value, i64> = HashMap::default();
    while let Some(position) = pending.pop_first() {
        let value = order.instructions[position];
        let of = |operand| multiples.get(&operand).copied().unwrap_or(0);
        let common = |a, b| (of(a) == of(b)).then(|| of(a));
        let multiple = match value.op() {
            Op::PointerToInteger(pointer) => {
                let is_known = pointers.is_private(pointer) && pointers.flat_is_inbounds;
                (is_known && pointer.ty() == pointer_type).then_some(1)
            }
            Op::Add(a, b) => of(a).checked_add(of(b)),
            Op::Subtract(a, b) => of(a).checked_sub(of(b)),
            Op::Not(a) => of(a).checked_neg(),
            // Only a whole private address extends without depending on its own high bits.
            Op::ZeroExtend(a) => {
                let is_whole = matches!(a.op(), Op::PointerToInteger(_))
                    && pointer_type.address_space() == Some(PRIVATE);
                is_whole.then(|| of(a))
            }
            Op::Truncate(a) => Some(of(a)),
            Op::UnsignedMinOrMax(a, b) | Op::Select(_, a, b) => common(a, b),
            Op::Compare(_, left, right) => common(left, right).map(|_| 0),
            _ => None,
        };
        let keeps_address =
            |&multiple: &i64| multiple == 0 || value.ty().integer_bits() >= Some(32);
        let multiple = multiple
            .filter(keeps_address)
            .ok_or(Reason::AddressAsInteger.at(value))?;
        if multiple != 0 {
            multiples.insert(value, multiple);
            pending.extend(value.users().filter_map(|user| order.position(user)));
        }
    }
    Ok(())
}
