//! From the paths on a command line to built kernels, and to jobs for what is not built yet.

mod built;
pub mod database;
mod forms;
mod found;
mod jobs;
mod kind;
mod large;
mod triton;
mod walk;

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

pub use found::Found;
pub use jobs::{Planner, without_spare_defaults};
pub use kind::Kind;

use crate::containers::Visitor;
use crate::model::Kernel;
use crate::request::Request;
use crate::system::files;

pub struct Input {
    pub path: PathBuf,
    /// The path, as reports show it.
    pub name: String,
    pub kind: Kind,
    /// Found in a directory, where files that hold no GPU code are expected.
    pub discovered: bool,
    /// The contents of what can be read only once: standard input, or a pipe.
    stream: Option<Vec<u8>>,
    /// How a build compiles it, if it came from one. It may do so several times.
    commands: Vec<database::Entry>,
}

impl Input {
    /// A file that the user named; `-` is standard input.
    pub fn open(path: &Path) -> Result<Input> {
        let stream = if path == Path::new("-") {
            Some(files::read_stream(io::stdin(), 0)?)
        } else {
            let metadata = path.metadata()?;
            ensure!(
                !metadata.is_dir(),
                "is a directory, and this command takes one file"
            );
            (!metadata.is_file())
                .then(|| files::read(path))
                .transpose()?
        };
        let head = match &stream {
            Some(bytes) => bytes[..bytes.len().min(kind::HEAD_BYTES)].to_vec(),
            None => kind::head(path)?,
        };
        ensure!(!head.is_empty(), "the file is empty");
        let kind = Kind::of(path, &head).or_else(|| Kind::guess(path, &head)).context(
            "not a kind of file that wavefit reads (HIP, OpenCL, LLVM IR, AMDGPU assembly, a code object, \
             a host binary with HIP kernels, FlyDSL's cache, or a JSON report)",
        )?;
        Ok(Input {
            path: path.to_owned(),
            name: name_of(path),
            kind,
            discovered: false,
            stream,
            commands: Vec::new(),
        })
    }

    pub fn bytes(&self) -> Result<Cow<'_, [u8]>> {
        Ok(match &self.stream {
            Some(bytes) => Cow::Borrowed(bytes),
            None => Cow::Owned(files::read(&self.path)?),
        })
    }
}

/// The built kernels under some paths, for a command that must see them all before it reads any
/// in depth. `None` if something there can be read only once. Errors are left for that reading.
pub fn survey(request: &Request, paths: &[PathBuf], visit: Option<Visitor>) -> Option<Vec<Kernel>> {
    if request.build.is_some() || paths.iter().any(|path| !path.is_file() && !path.is_dir()) {
        return None;
    }
    let (mut inputs, _) = walk::walk(request, paths, None);
    inputs.retain(|input| matches!(input.kind, Kind::Binary | Kind::Assembly));
    let reports = inputs
        .par_iter()
        .flat_map(|input| built::read(input, request, visit));
    let kernels = reports.flat_map(|report| report.kernels);
    Some(kernels.filter(|kernel| request.covers(kernel)).collect())
}

pub fn name_of(path: &Path) -> String {
    if path == Path::new("-") {
        "<stdin>".into()
    } else {
        path.display().to_string()
    }
}
