//! The passes behind `wavefit explain`. No pipeline includes them: a trial may change what a
//! program means, so its output is only ever measured.

pub mod inventory;
pub mod trial;

use amdgpu::message::Site;

use crate::llvm::{Op, Value};
use crate::promote::{AliasSet, Object};

/// An object's name and where it is declared.
fn identify(set: &AliasSet, object: &Object) -> Site {
    // Line tables list no variables, but a lifetime starts at the declaration.
    let starts_its_life = |user: &&Value| {
        matches!(user.op(), Op::LifetimeStart) && user.operands().any(|op| op == object.alloca)
    };
    let location = (set.users.iter().filter(starts_its_life))
        .chain([&object.alloca])
        .find_map(|instruction| instruction.location());
    // LLVM's suffixes, as in `hits.i.sroa.0`, are not the author's.
    let name = object.name.as_ref().and_then(|name| name.split('.').next());
    let name = name.filter(|name| !name.is_empty()).map(str::to_owned);
    Site { name, location }
}
