//! A compiler's command line as a build writes it: the compiler, and what stands before it.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::installed::on_path;
use crate::system::files;

/// Programs that stand before the compiler, and leave its output as it is.
const CACHES: [&str; 5] = ["ccache", "sccache", "distcc", "icecc", "buildcache"];
/// With one of these a command is for an AMD GPU, if it is a compiler's at all.
const SURE_SIGNS: [&str; 6] = [
    "offload-arch",
    "gpu-arch",
    "=amdgcn",
    "amdgpu-target",
    "--hip-link",
    "-fgpu-rdc",
];
const WEAK_SIGNS: [&str; 5] = [
    "amdgcn",
    "amdgpu",
    "offload-targets",
    "--offload-link",
    "--config",
];

#[derive(Clone)]
pub struct CommandLine {
    /// All that stands before the compiler.
    pub before: Vec<OsString>,
    /// Those of them that may change what it does, such as `env CPATH=...` or a script.
    wrappers: Vec<OsString>,
    /// What a `wavefit cc` among them asks for.
    pub launcher: Option<WithPasses>,
    pub compiler: OsString,
    pub arguments: Vec<OsString>,
    /// Where it runs.
    pub directory: PathBuf,
}

/// How a build asks for the passes.
#[derive(Clone, Debug, Default)]
pub struct WithPasses {
    pub max_elements: Option<u32>,
    pub tuning: Option<PathBuf>,
    pub skipped: Vec<String>,
}

impl WithPasses {
    /// `name` is that of an option of `wavefit cc`, or of the plugin without its prefix.
    pub(super) fn set(&mut self, name: &str, value: &OsStr, directory: &Path) {
        match name {
            "max-elements" => self.max_elements = value.to_str().and_then(|text| text.parse().ok()),
            "tuning" => self.tuning = Some(directory.join(value)),
            "skip" => self.skipped.push(value.display().to_string()),
            _ => {}
        }
    }
}

fn name_of(word: &OsStr) -> &str {
    let name = Path::new(word).file_name().and_then(OsStr::to_str);
    name.unwrap_or_default()
}

fn is_assignment(word: &OsStr) -> bool {
    let is_name = |name: &str| {
        name.bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    (word.to_string_lossy().split_once('=')).is_some_and(|(name, _)| is_name(name))
}

impl CommandLine {
    /// Absent if it has no compiler at all.
    pub fn parse(words: &[OsString], directory: &Path) -> Option<CommandLine> {
        let is_clang = |word: &OsStr| {
            let name = name_of(word).trim_end_matches(|c: char| c.is_ascii_digit() || c == '-');
            let is_named = ["clang", "clang++", "hipcc"]
                .iter()
                .any(|end| name.ends_with(end));
            is_named && (directory.join(word).is_file() || on_path(word).is_some())
        };
        // Where no clang is named, the compiler is the first word that is no launcher.
        let named = (0..words.len().saturating_sub(1))
            .find(|&at| is_clang(&words[at]) && (at == 0 || words[at - 1] != "-o"));
        let (mut wrappers, mut launcher, mut at) = (Vec::new(), None, 0);
        loop {
            let word = words.get(at)?;
            if name_of(word) == "wavefit" && words.get(at + 1).is_some_and(|next| next == "cc") {
                let options: &mut WithPasses = launcher.insert(WithPasses::default());
                at += 2;
                while let Some(option) = words
                    .get(at)?
                    .to_str()
                    .and_then(|word| word.strip_prefix("--"))
                {
                    match option.split_once('=') {
                        Some((name, value)) => options.set(name, value.as_ref(), directory),
                        None => options.set(option, words.get(at + 1)?, directory),
                    }
                    at += 1 + usize::from(!option.is_empty() && !option.contains('='));
                }
                continue;
            } else if CACHES.contains(&name_of(word)) {
            } else if is_assignment(word) && wrappers.is_empty() {
                wrappers.extend(["env".into(), word.clone()]);
            } else if named > Some(at) || is_assignment(word) || name_of(word) == "env" {
                wrappers.push(word.clone());
            } else {
                break;
            }
            at += 1;
        }
        Some(CommandLine {
            before: words[..at].to_vec(),
            wrappers,
            launcher,
            compiler: words[at].clone(),
            arguments: words[at + 1..].to_vec(),
            directory: directory.to_owned(),
        })
    }

    pub fn has_before(&self, program: &str) -> bool {
        self.before.iter().any(|word| name_of(word) == program)
    }

    pub fn is_cached(&self) -> bool {
        CACHES.iter().any(|cache| self.has_before(cache))
    }

    pub fn reads_standard_input(&self) -> bool {
        let words = Vec::from_iter(self.words());
        (words.windows(2)).any(|pair| pair[1] == "-" && !["-o", "-MF"].contains(&&*pair[0]))
    }

    /// A cross compiler has its target before a dash.
    pub fn is_nvcc_or_gcc(&self) -> bool {
        let name = name_of(&self.compiler).rsplit('-').next();
        matches!(name, Some("nvcc" | "gcc" | "g++"))
    }

    /// Most commands that are not for an AMD GPU are cheap to tell.
    pub fn may_be_for_gpu(&self) -> bool {
        let has_sign = |word: &str| {
            let ends = ["hip", ".cu", "hipcc"]
                .iter()
                .any(|end| word.ends_with(end));
            ends || word.starts_with('@') || WEAK_SIGNS.iter().any(|sign| word.contains(sign))
        };
        self.is_surely_for_gpu() || self.words().any(|word| has_sign(&word))
    }

    pub fn is_surely_for_gpu(&self) -> bool {
        let has_sign = |word: &str| {
            ["hip", "-xhip"].contains(&word)
                || word.ends_with(".hip") && !word.starts_with('-')
                || SURE_SIGNS.iter().any(|sign| word.contains(sign))
        };
        self.words().any(|word| has_sign(&word))
    }

    /// The compiler and its arguments, with those of response files.
    pub fn words(&self) -> impl Iterator<Item = String> {
        let words = [&self.compiler].into_iter().chain(&self.arguments);
        words.flat_map(|word| {
            let own = word.display().to_string();
            self.expanded(word, 0).into_iter().flatten().chain([own])
        })
    }

    /// The words in a response file.
    fn expanded(&self, word: &OsStr, depth: u32) -> Option<Vec<String>> {
        const DEEPEST: u32 = 8;
        let name = word
            .to_str()?
            .strip_prefix('@')
            .filter(|_| depth < DEEPEST)?;
        let path = Some(self.directory.join(name)).filter(|path| path.is_file())?;
        let words = shlex::split(&files::read_text(&path).ok()?.replace("\r\n", "\n"))?;
        let nested = |word: String| {
            self.expanded(word.as_ref(), depth + 1)
                .unwrap_or(vec![word])
        };
        Some(words.into_iter().flat_map(nested).collect())
    }

    /// With `-save-temps`, each of the driver's commands would be several. With `-MJ`, even asking
    /// for them would delete the file that it names.
    fn without_records(&self) -> Vec<OsString> {
        let is_record = |word: &str| {
            word.starts_with("-MJ") || word.starts_with('-') && word.contains("-save-temps")
        };
        let opened = |word: &OsString| match self.expanded(word, 0) {
            Some(words) if words.iter().any(|word| is_record(word)) => {
                words.into_iter().map(Into::into).collect()
            }
            _ => vec![word.clone()],
        };
        let (mut words, mut kept) = (self.arguments.iter().flat_map(opened), Vec::new());
        while let Some(word) = words.next() {
            if word == "-MJ" {
                words.next();
            } else if !is_record(&word.to_string_lossy()) {
                kept.push(word);
            }
        }
        kept
    }

    /// These win over the flags that it has.
    pub fn add(&mut self, flags: &[OsString]) {
        let end = self.arguments.iter().position(|word| word == "--");
        let end = end.unwrap_or(self.arguments.len());
        self.arguments.splice(end..end, flags.iter().cloned());
    }

    /// With no cache before it, and these flags first.
    pub fn uncached(&self, flags: &[impl AsRef<OsStr>]) -> Command {
        self.command(&self.wrappers, flags)
    }

    /// The same for a question to the driver, which must leave no trace.
    pub fn dry_run(&self, flags: &[&str]) -> Command {
        let arguments = self.without_records();
        CommandLine {
            arguments,
            ..self.clone()
        }
        .uncached(flags)
    }

    /// As it was written, with these flags first.
    pub fn whole(&self, flags: &[impl AsRef<OsStr>]) -> Command {
        self.command(&self.before, flags)
    }

    fn command(&self, before: &[OsString], flags: &[impl AsRef<OsStr>]) -> Command {
        let mut words = before.iter().chain([&self.compiler]);
        let mut command = Command::new(words.next().expect("there is a compiler"));
        command.args(words).args(flags).args(&self.arguments);
        command.current_dir(&self.directory);
        command
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clang_plus_plus_is_not_g_plus_plus() {
        let compilers = [
            "/opt/bin/clang++",
            "amdclang++",
            "g++",
            "/bin/x86_64-linux-gnu-g++",
        ];
        let line = |compiler: &str| CommandLine::parse(&[compiler.into()], ".".as_ref()).unwrap();
        assert_eq!(
            compilers.map(|name| line(name).is_nvcc_or_gcc()),
            [false, false, true, true]
        );
    }
}
