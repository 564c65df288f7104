//! The commands that clang's driver would run.
//!
//! The driver turns the user's flags into one `-cc1` command for each GPU. wavefit runs that command,
//! whole or in two halves, so every flag means just what it does in the user's own build.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::model::Target;
use crate::system::Runner;
use crate::system::process::ToolError;

const ACTIONS: [&str; 4] = ["-emit-obj", "-emit-llvm-bc", "-emit-llvm", "-S"];
/// Options whose value is a file that the command writes, besides its output.
const SIDE_OUTPUTS: [&str; 6] = [
    "-dependency-file",
    "-opt-record-file",
    "-serialize-diagnostic-file",
    "-split-dwarf-file",
    "-split-dwarf-output",
    "-stack-usage-file",
];
const LINKED_BITCODE: [&str; 2] = ["-mlink-builtin-bitcode", "-mlink-bitcode-file"];

/// The `-cc1` command for one source and one GPU. It ends with the language and the source.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub(super) words: Vec<String>,
    /// Where it runs, if not here.
    pub(super) directory: Option<PathBuf>,
    /// Whether it is run as the user's build would, with all that it writes and says.
    pub(super) is_for_real: bool,
    pub(super) lacks_device_library: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DebugInfo {
    /// What the flags say.
    AsGiven,
    /// Line tables and value names, for findings to point to.
    Lines,
    /// Variables too.
    Full,
}

/// Whether a compiler's command line may ask for code for an AMD GPU. Most that do not are cheap to tell.
pub fn may_be_for_gpu(words: &[impl AsRef<OsStr>]) -> bool {
    words
        .iter()
        .map(|word| word.as_ref().to_string_lossy())
        .any(|word| {
            [
                "offload-arch",
                "gpu-arch",
                "amdgcn",
                "amdgpu",
                "offload-targets",
                "--config",
            ]
            .iter()
            .any(|hint| word.contains(hint))
                || ["hip", ".hip", ".cu", "hipcc"]
                    .iter()
                    .any(|end| word.ends_with(end))
                || word.starts_with('@')
        })
}

/// The GPU commands among those that `driver` would run, with some flags `added`.
pub fn ask_driver(runner: &Runner, driver: &Command, added: &[&str]) -> Result<Vec<Invocation>> {
    let mut dry_run = Command::new(driver.get_program());
    // With -save-temps each command would be several.
    dry_run.args(
        driver
            .get_args()
            .filter(|flag| !flag.to_string_lossy().contains("-save-temps")),
    );
    let directory = driver.get_current_dir();
    dry_run.current_dir(directory.unwrap_or(".".as_ref()));
    let answer = runner
        .ask(dry_run.args(added).arg("-###"))
        .map_err(without_commands)?;
    let commands = answer
        .stderr
        .lines()
        .filter_map(parse_command)
        .filter_map(Invocation::of);
    let directory = directory.map(Path::to_owned);
    Ok(commands
        .map(|each| Invocation {
            directory: directory.clone(),
            ..each
        })
        .collect())
}

/// One line of what `-###` prints.
pub fn parse_command(line: &str) -> Option<Vec<String>> {
    line.starts_with(" \"").then(|| shlex::split(line))?
}

/// Keeps the complaints of a driver that also printed its version and its commands.
fn without_commands(error: anyhow::Error) -> anyhow::Error {
    match error.downcast() {
        Ok(ToolError::Failed { tool, stderr }) => {
            let complaints = Vec::from_iter(stderr.lines().filter(|line| line.contains("error:")));
            ToolError::Failed {
                tool,
                stderr: complaints.join("\n"),
            }
            .into()
        }
        Ok(other) => other.into(),
        Err(other) => other,
    }
}

impl Invocation {
    /// Absent for a command that compiles no code for an AMD GPU.
    fn of(words: Vec<String>) -> Option<Invocation> {
        let invocation = Invocation {
            words,
            ..Invocation::default()
        };
        let is_for_gpu = invocation.words.get(1)? == "-cc1"
            && invocation.values("-triple").next()?.starts_with("amdg");
        (is_for_gpu && invocation.action().is_some()).then_some(invocation)
    }

    /// For a launcher, which stands in for the user's compiler.
    pub fn for_real(words: &[String]) -> Option<Invocation> {
        Some(Invocation {
            is_for_real: true,
            ..Invocation::of(words.to_vec())?
        })
    }

    fn values(&self, option: &str) -> impl Iterator<Item = &str> {
        let pairs = self.words.windows(2).filter(move |pair| pair[0] == option);
        pairs.map(|pair| pair[1].as_str())
    }

    pub fn has(&self, flag: &str) -> bool {
        self.words.iter().any(|word| word.starts_with(flag))
    }

    /// Such as `-emit-obj`.
    pub fn action(&self) -> Option<&str> {
        let mut words = self.words.iter().map(String::as_str);
        words.rfind(|word| ACTIONS.contains(word))
    }

    pub fn output(&self) -> Option<&str> {
        self.values("-o").next()
    }

    pub fn is_optimized(&self) -> bool {
        let level = self.words.iter().rfind(|word| word.starts_with("-O"));
        level.is_some_and(|level| level != "-O0") && !self.has("-disable-llvm-passes")
    }

    pub fn target(&self) -> Option<Target> {
        let mut target = Target::new(self.values("-target-cpu").last()?);
        for feature in self.values("-target-feature") {
            if let Some((sign, name @ ("xnack" | "sramecc"))) = feature.split_at_checked(1) {
                target.features.push(format!("{name}{sign}"));
            }
        }
        target.features.sort();
        Some(target)
    }

    /// The files that it reads, apart from those that the preprocessor does.
    pub(super) fn tools_and_libraries(&self) -> impl Iterator<Item = PathBuf> {
        let libraries = LINKED_BITCODE.iter().flat_map(|option| self.values(option));
        let plugins = self
            .words
            .iter()
            .filter_map(|word| word.strip_prefix("-fpass-plugin="));
        let files = libraries.chain(plugins).chain([self.words[0].as_str()]);
        files.map(|file| self.resolve(file))
    }

    pub(super) fn resolve(&self, file: &str) -> PathBuf {
        self.directory.clone().unwrap_or_default().join(file)
    }

    pub(super) fn with_debug_info(mut self, wanted: DebugInfo) -> Invocation {
        let kind = match wanted {
            DebugInfo::AsGiven => return self,
            DebugInfo::Lines => "-debug-info-kind=line-tables-only",
            DebugInfo::Full => "-debug-info-kind=constructor",
        };
        let is_lesser = |word: &String| word.starts_with("-debug-info-kind=line-");
        self.words
            .retain(|word| word != "-discard-value-names" && !is_lesser(word));
        if !self.has("-debug-info-kind=") {
            self.words
                .splice(2..2, [kind, "-dwarf-version=5"].map(String::from));
        }
        self
    }

    /// Compiles the source. `action` is such as `-S`; the caller adds the output.
    pub fn whole(&self, action: &str) -> Command {
        self.command(&self.words, action, &[])
    }

    /// Optimises IR and generates code for it; the caller adds the output.
    pub fn on_ir(&self, action: &str, ir: &Path) -> Command {
        let mut flags = self.words[..self.words.len().saturating_sub(3)].to_vec();
        // The IR records this one, and clang refuses it without the source's options.
        flags.retain(|flag| flag != "-mno-amdgpu-ieee");
        let mut clang = self.command(
            &flags,
            action,
            &[LINKED_BITCODE[0], LINKED_BITCODE[1], SIDE_OUTPUTS[0]],
        );
        clang.args(["-x", "ir"]).arg(ir);
        clang
    }

    /// The same for IR that is optimised already.
    pub fn back_end(&self, action: &str, ir: &Path) -> Command {
        // A real build wants the form that it asked for.
        let own = self.action().filter(|_| self.is_for_real);
        let mut clang = self.on_ir(own.unwrap_or(action), ir);
        clang.arg("-disable-llvm-passes");
        clang
    }

    /// Leaves out the action, the output, and the options in `unwanted` with their values.
    pub(super) fn command(&self, words: &[String], action: &str, unwanted: &[&str]) -> Command {
        let is_measuring = !self.is_for_real;
        let mut clang = Command::new(&words[0]);
        clang.current_dir(self.directory.as_deref().unwrap_or(".".as_ref()));
        let mut words = words[1..].iter().map(String::as_str);
        while let Some(word) = words.next() {
            let is_for_the_build = ["-flto", "-ftime-trace", "-Werror", "-fcolor-diagnostics"]
                .iter()
                .any(|flag| word.starts_with(flag));
            if word == "-o"
                || unwanted.contains(&word)
                || is_measuring && SIDE_OUTPUTS.contains(&word)
            {
                words.next();
            } else if !(ACTIONS.contains(&word) || is_measuring && is_for_the_build) {
                clang.arg(word);
            }
        }
        // The order of uses decides ties in the code generator, so it has to survive the file.
        clang.args([action, "-emit-llvm-uselists"]);
        clang
    }
}
