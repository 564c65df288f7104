//! Another block or grid as a remedy. It needs no compiler, so built code gets it too.

use crate::judge::remedies::saves_time;
use crate::model::explanation::{Change, NewLaunch, Remedy, RemedyKind};
use crate::model::{Kernel, Time, Trial};

pub fn remedy(kernel: &Kernel) -> Option<Remedy> {
    let estimate = kernel.detail()?.better_launch.as_deref()?;
    let (block, grid) = (estimate.block, estimate.grid?);
    let launch = kernel.launch.with_shape(block, grid)?;
    let is_same_block = block == kernel.estimate()?.block;
    let mut launched = kernel.launched(&launch);
    launched.time = Time::Estimated(estimate.clone().into());
    let (kind, message) = (
        RemedyKind::Launch,
        format!("launch {}", crate::text::launch(block, grid)),
    );
    let sure = match is_same_block {
        true => "nothing else in the program depends on the number of blocks",
        false => "nothing else in the program depends on the shape of a block",
    };
    let change = Change {
        launch: Some(NewLaunch { block, grid }),
        be_sure: Some(sure.into()),
        ..Change::new((kind, message.clone()))
    };
    let trial = Trial::new(launched, Vec::new(), kernel);
    saves_time(kernel, &trial).then(|| Remedy {
        kind,
        message,
        changes: vec![change],
        costs: Vec::new(),
        trial,
    })
}
