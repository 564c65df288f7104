//! Which compilers there are, and what works with each.

use std::path::PathBuf;

use rayon::prelude::*;

use crate::model::{Diagnosis, Examined};
use crate::system::Runner;
use crate::toolchain::{Compiler, installed_clangs};

/// Examines wavefit's own LLVM, the clangs that are installed, and those `also` named.
pub fn doctor(also: &[PathBuf], runner: &Runner) -> Diagnosis {
    let own = Compiler::find(runner);
    let paths = [also.to_vec(), installed_clangs()].concat();
    Diagnosis {
        llvm: own
            .as_ref()
            .ok()
            .map(|llvm| format!("{} in {}", llvm.name, llvm.directory.display())),
        llvm_problem: own.err().map(|error| format!("{error:#}")),
        compilers: paths
            .into_par_iter()
            .map(|path| examine(path, runner))
            .collect(),
    }
}

fn examine(path: PathBuf, runner: &Runner) -> Examined {
    let mut examined = Examined {
        path: path.display().to_string(),
        ..Examined::default()
    };
    let compiler = match Compiler::at(&path, runner) {
        Ok(compiler) => compiler,
        Err(error) => {
            return Examined {
                problem: Some(format!("{error:#}")),
                ..examined
            };
        }
    };
    examined.name = Some(compiler.name.clone());
    if !compiler.is_tried() {
        examined.problem = Some("wavefit has not been tried with this version".into());
        return examined;
    }
    let passes = compiler.passes(runner);
    Examined {
        figures: true,
        exact_causes: compiler.shows_frames(runner),
        plugin: passes.as_ref().is_ok_and(|passes| passes.loads_in_compiler),
        launcher: passes.is_ok(),
        problem: passes.err().map(|error| format!("{error:#}")),
        ..examined
    }
}
