//! Where the floating-point mode may change. Arithmetic must stay on the side of that where stock has it.

use foldhash::{HashMap, HashSet};

use super::groups::Delayed;
use crate::known;
use crate::llvm::{Block, Function};

pub struct ModeChanges {
    blocks: HashSet<Block>,
    is_between: HashMap<(Block, Block), bool>,
}

impl ModeChanges {
    pub fn of(function: &Function) -> Self {
        let changes = (function.instructions()).filter(|&each| !known::keeps_float_mode(each));
        ModeChanges {
            blocks: changes.map(|change| change.block()).collect(),
            is_between: HashMap::default(),
        }
    }

    /// Whether it is arithmetic that could meet another mode in its early block than in its late one.
    pub fn bear_on(&mut self, &Delayed { value, early, late }: &Delayed) -> bool {
        let has_floats = || value.ty().is_float() || value.operands().any(|it| it.ty().is_float());
        let search = || {
            let (mut pending, mut seen) = (vec![early], HashSet::from_iter([early, late]));
            while let Some(block) = pending.pop() {
                pending.extend(block.successors().filter(|&next| seen.insert(next)));
            }
            !seen.is_disjoint(&self.blocks)
        };
        !self.blocks.is_empty()
            && has_floats()
            && *self.is_between.entry((early, late)).or_insert_with(search)
    }
}
