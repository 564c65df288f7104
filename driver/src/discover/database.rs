//! A build directory's `compile_commands.json`.

use std::path::{Component, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::system::files;
use crate::toolchain::invocation::may_be_for_gpu;

const NAME: &str = "compile_commands.json";
/// Programs that stand before the compiler, and leave its output as it is.
const LAUNCHERS: [&str; 6] = ["ccache", "sccache", "distcc", "icecc", "buildcache", "env"];

/// How the build compiles one file.
#[derive(Clone)]
pub struct Entry {
    pub file: PathBuf,
    pub compiler: PathBuf,
    arguments: Vec<String>,
    directory: PathBuf,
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
        if let [compiler, arguments @ ..] = without_launchers(&words)
            && may_be_for_gpu(&words)
            && !is_no_clang(compiler)
        {
            let is_path = compiler.contains('/');
            entries.push(Entry {
                file: tidy(&directory.join(file)),
                compiler: if is_path {
                    in_tidy_directory(&directory.join(compiler))
                } else {
                    compiler.into()
                },
                arguments: arguments.to_vec(),
                directory,
            });
        }
    }
    entries.sort_by(|a, b| a.file.cmp(&b.file));
    Ok(entries)
}

fn is_no_clang(compiler: &str) -> bool {
    // A cross compiler has its target before a dash.
    matches!(
        compiler.rsplit(['/', '-']).next(),
        Some("nvcc" | "gcc" | "g++")
    )
}

/// The words from the compiler on.
pub fn without_launchers<T: AsRef<Path>>(mut words: &[T]) -> &[T] {
    let name = |word: &T| {
        word.as_ref()
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    };
    loop {
        words = match words {
            [first, second, rest @ ..] if name(first) == "wavefit" && name(second) == "cc" => rest,
            // Their options, and the variables of `env`, are no compilers either.
            [first, rest @ ..]
                if LAUNCHERS.contains(&&*name(first))
                    || first.as_ref().to_string_lossy().contains('=') =>
            {
                rest
            }
            _ => return words,
        };
    }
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

impl Entry {
    /// The command, with another compiler if one is given.
    pub fn command(&self, compiler: &Path) -> Command {
        let mut command = Command::new(compiler);
        command.args(&self.arguments).current_dir(&self.directory);
        command
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn clang_plus_plus_is_not_g_plus_plus() {
        let compilers = [
            "/opt/bin/clang++",
            "amdclang++",
            "g++",
            "/bin/x86_64-linux-gnu-g++",
        ];
        assert_eq!(
            compilers.map(super::is_no_clang),
            [false, false, true, true]
        );
    }
}
