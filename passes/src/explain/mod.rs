//! The passes behind `wavefit explain`. No pipeline includes them: a trial may change what a
//! program means, so its output is only ever measured.

pub mod inventory;
pub mod trial;

use crate::llvm::{Op, Remark, Value};
use crate::promote::{Family, Object};

/// Adds an object's name and the place of its declaration.
fn identify(remark: Remark, family: &Family, object: &Object) -> Remark {
    // Line tables list no variables, but a lifetime starts at the declaration.
    let starts_its_life = |user: &&Value| {
        matches!(user.op(), Op::LifetimeStart) && user.operands().any(|op| op == object.alloca)
    };
    let mut places = (family.users.iter().filter(starts_its_life))
        .chain([&object.alloca])
        .map(|instruction| instruction.place());
    // LLVM's suffixes, as in `hits.i.sroa.0`, are not the author's.
    let name = object.name.as_deref().unwrap_or_default();
    remark
        .field("Variable", name.split('.').next().unwrap_or_default())
        .field(
            "Place",
            places.find(|place| !place.is_empty()).unwrap_or_default(),
        )
}
