//! Makes the code generator heed the switches in kernels' attributes.
//!
//! Each optional pass asks before it runs on a function. That is where a pass is skipped, and where
//! LLVM's global options are given the values for that function.

use std::cell::RefCell;

use amdgpu::setting::{OPTIONS, SKIPPED_PASSES, VECTORIZER, registered_name};
use foldhash::HashMap;

use crate::llvm::Module;
use crate::llvm::host::{self, abort};
use crate::{fusion, tuning};

#[derive(Default)]
struct Board {
    /// By function: the passes to skip, and the options to set.
    switches: HashMap<String, [Vec<String>; 2]>,
    skipped: Vec<String>,
    /// The options that were set for the present function, with how they were before.
    changed: Vec<(String, bool)>,
}

thread_local! {
    static BOARD: RefCell<Board> = RefCell::default();
}

/// Returns whether the module has any switch. One that this LLVM lacks is an error.
pub fn bind(module: &Module) -> bool {
    let mut switches = HashMap::default();
    for function in module.definitions() {
        let [mut passes, options] = [SKIPPED_PASSES, OPTIONS].map(|key| {
            let list = function.attribute(key).unwrap_or_default();
            Vec::from_iter(list.split_terminator(',').map(str::to_owned))
        });
        let is_missing = |pass: &&String| !host::has_pass(registered_name(pass));
        if let Some(pass) = passes.iter().find(is_missing) {
            lacks(&format!("a pass `{pass}` to skip"));
        }
        let is_vectorizer = |pass: &String| VECTORIZER.split(',').any(|name| name == pass);
        if passes.iter().any(is_vectorizer) && fusion::has_vector_link(function) {
            passes.retain(|pass| !is_vectorizer(pass));
            let (name, why) = (function.name(), "it could change how its results round");
            let warning = format!("`no-vectorizer` was not used for `{name}`: {why}");
            tuning::warn(function, warning);
        }
        if !(passes.is_empty() && options.is_empty()) {
            switches.insert(function.name(), [passes, options]);
        }
    }
    BOARD.with_borrow_mut(|board| {
        board.enter("");
        board.switches = switches;
        !board.switches.is_empty()
    })
}

pub fn may_run(pass: &str, unit: &str) -> bool {
    BOARD.with_borrow_mut(|board| {
        // A pass over a loop does not name its function, but one over the function has run before it.
        if let Some(name) = unit.strip_prefix("function (") {
            board.enter(name.strip_suffix(')').unwrap_or(name));
        }
        board.skipped.iter().all(|skipped| skipped != pass)
    })
}

impl Board {
    fn enter(&mut self, function: &str) {
        for (option, was_set) in self.changed.drain(..).rev() {
            host::set_option(&option, was_set);
        }
        let [passes, options] = self.switches.get(function).cloned().unwrap_or_default();
        self.skipped = passes;
        for option in options {
            let was_set = host::set_option(&option, true);
            let was_set = was_set.unwrap_or_else(|| lacks(&format!("the option `{option}`")));
            self.changed.push((option, was_set));
        }
    }
}

fn lacks(what: &str) -> ! {
    let version = host::version();
    abort(&format!(
        "a tuning asks for {what}, which LLVM {version} lacks; run `wavefit tune` again"
    ))
}
