//! A build directory's `compile_commands.json`.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::system::files;
use crate::toolchain::CommandLine;

const NAME: &str = "compile_commands.json";

/// How the build compiles one file.
#[derive(Clone)]
pub struct Entry {
    pub file: PathBuf,
    pub line: CommandLine,
}

#[derive(Deserialize)]
struct Stored {
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

/// The entries that may be for a GPU, in the order of their files.
pub fn read(build_directory: &Path) -> Result<Vec<Entry>> {
    let path = match build_directory.is_dir() {
        true => build_directory.join(NAME),
        false => build_directory.to_owned(),
    };
    ensure!(
        path.exists(),
        "it has no {NAME}; CMake writes one with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
    );
    let stored: Vec<Stored> = serde_json::from_str(&files::read_text(&path)?)
        .with_context(|| format!("cannot read its {NAME}"))?;
    let root = std::path::absolute(&path)?.with_file_name("");
    let cmake_cache = files::read_text(&root.join("CMakeCache.txt")).unwrap_or_default();
    let mut entries = Vec::new();
    for Stored {
        directory,
        file,
        command,
        arguments,
    } in stored
    {
        let words = arguments.or_else(|| shlex::split(command.as_ref()?));
        let words =
            words.with_context(|| format!("the command for {} cannot be read", file.display()))?;
        let directory = tidy(&root.join(directory));
        let words = Vec::from_iter(words.iter().map(OsString::from));
        let line = CommandLine::parse(&words, &directory);
        let Some(mut line) = line.filter(|line| line.may_be_for_gpu() && !line.is_nvcc_or_gcc())
        else {
            continue;
        };
        if line.compiler.as_encoded_bytes().contains(&b'/') {
            line.compiler = in_tidy_directory(&directory.join(&line.compiler)).into();
        }
        line.launcher = line
            .launcher
            .clone()
            .or_else(|| cmake_launcher(&cmake_cache, &line)?.launcher);
        let file = tidy(&directory.join(file));
        entries.push(Entry { file, line });
    }
    entries.sort_by(|a, b| a.file.cmp(&b.file));
    Ok(entries)
}

/// CMake leaves its launcher out of the database. One that was set on the command line is in its cache.
fn cmake_launcher(cache: &str, line: &CommandLine) -> Option<CommandLine> {
    let value = |name: &str| {
        let mut lines = cache
            .lines()
            .filter_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
        Some(lines.next()?.split_once('=')?.1)
    };
    let is_hip = value("CMAKE_HIP_COMPILER").is_some() && line.words().any(|word| word == "hip");
    let launcher = value(if is_hip {
        "CMAKE_HIP_COMPILER_LAUNCHER"
    } else {
        "CMAKE_CXX_COMPILER_LAUNCHER"
    })?;
    let words = launcher
        .split(';')
        .map(OsString::from)
        .chain([line.compiler.clone()]);
    CommandLine::parse(&Vec::from_iter(words), &line.directory)
}

/// Without `.` and `..`, for showing and for comparing.
pub fn tidy(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| {
        path.components()
            .filter(|&part| part != Component::CurDir)
            .collect()
    })
}

/// A compiler's own name decides how it acts, so a link there is not followed.
fn in_tidy_directory(program: &Path) -> PathBuf {
    tidy(program.parent().unwrap_or(program)).join(program.file_name().unwrap_or_default())
}
