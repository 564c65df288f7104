//! One of clang's own commands for a source.
//!
//! The driver turns the user's flags into one `-cc1` command for each GPU. wavefit runs that command,
//! whole or in two halves, so every flag means just what it does in the user's own build.

use std::path::{Path, PathBuf};
use std::process::Command;

use memchr::memmem;

use super::WithPasses;
use crate::model::Target;

const ACTIONS: [&str; 4] = ["-emit-obj", "-emit-llvm-bc", "-emit-llvm", "-S"];
/// Options whose value is a file that the command writes, besides its output.
const SIDE_OUTPUTS: [&str; 4] = [
    "-dependency-file",
    "-split-dwarf-file",
    "-split-dwarf-output",
    "-stack-usage-file",
];
/// The same, but half a compile would leave them cut short.
const RECORDS: [&str; 4] = [
    "-diagnostic-log-file",
    "-header-include-file",
    "-opt-record-file",
    "-serialize-diagnostic-file",
];
/// Flags that start like these only write or show something, or make a warning fatal.
const FOR_THE_BUILD: [&str; 6] = [
    "-ftime-trace",
    "-stats-file",
    "-coverage-notes-file",
    "-fdepfile-entry",
    "-Werror",
    "-fcolor-diagnostics",
];
/// OpenMP compiles for the GPU with what the host's compile left in this file.
const HOST_IR: &str = "-fopenmp-host-ir-file-path";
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
    /// The command that makes the file after [`HOST_IR`].
    pub(super) host: Option<Box<Invocation>>,
    /// How the build asked for the passes. Those flags are no longer among the words.
    pub passes: Option<WithPasses>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DebugInfo {
    /// What the flags say.
    AsGiven,
    /// Line tables and value names, for findings to point to.
    Lines,
    /// The same, even where the flags ask for variables.
    OnlyLines,
    /// Variables too.
    Full,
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

    /// `all` are the driver's commands, this one among them.
    pub(super) fn for_measuring(
        words: &[String],
        all: &[Vec<String>],
        directory: Option<PathBuf>,
    ) -> Option<Invocation> {
        let in_directory = |words: &[String]| {
            let mut invocation = Invocation {
                words: words.to_vec(),
                directory: directory.clone(),
                ..Invocation::default()
            };
            invocation.take_out_passes();
            invocation
        };
        let mut invocation = in_directory(&Invocation::of(words.to_vec())?.words);
        if let Some([_, file]) = words.windows(2).find(|pair| pair[0] == HOST_IR) {
            let writes_it =
                |words: &&Vec<String>| words.windows(2).any(|pair| pair == ["-o", file]);
            invocation.host = all
                .iter()
                .find(writes_it)
                .map(|words| in_directory(words).into());
        }
        Some(invocation)
    }

    /// Two copies of the plugin cannot be loaded at once, and the stock build must have none.
    fn take_out_passes(&mut self) {
        let is_ours = |file: &str| {
            let library = std::fs::read(self.resolve(file));
            library.map_or(file.contains("wavefit"), |bytes| {
                memmem::find(&bytes, b"wavefit-promote").is_some()
            })
        };
        let (mut kept, mut passes, mut is_loaded) = (Vec::new(), WithPasses::default(), false);
        let mut words = self.words.iter().peekable();
        while let Some(word) = words.next() {
            let option = words
                .peek()
                .and_then(|next| next.trim_start_matches('-').strip_prefix("wavefit-"));
            if let Some(option) = option.filter(|_| word == "-mllvm") {
                let (name, value) = option.split_once('=').unwrap_or_default();
                passes.set(name, value.as_ref(), &self.resolve(""));
                words.next();
            } else if word.strip_prefix("-fpass-plugin=").is_some_and(is_ours) {
                is_loaded = true;
            } else if word != "-load" || words.next_if(|file| is_ours(file)).is_none() {
                kept.push(word.clone());
            }
        }
        (self.words, self.passes) = (kept, is_loaded.then_some(passes));
    }

    /// The command that makes OpenMP's host IR in `file`, which this one then reads.
    pub(super) fn take_host_ir_from(&mut self, file: &Path) -> Option<Command> {
        let mut host = self.host.as_ref()?.whole("-emit-llvm-bc");
        host.arg("-o").arg(file);
        let at = self.words.iter().position(|word| word == HOST_IR)?;
        self.words[at + 1] = file.display().to_string();
        Some(host)
    }

    pub fn program(&self) -> &str {
        &self.words[0]
    }

    /// Whether it leaves the code to be generated by a linker.
    pub fn emits_bitcode(&self) -> bool {
        self.action() == Some("-emit-llvm-bc")
    }

    /// Whether its source is compiled for the host too.
    pub fn has_host_code(&self) -> bool {
        self.has("-aux-triple")
    }

    /// Has its own back end make the code, where the build leaves that to a linker.
    pub fn generate_at_once(&mut self) {
        self.words
            .retain(|word| !word.starts_with("-flto") && word != "-emit-llvm-bc");
        self.words.insert(2, "-emit-obj".into());
    }

    /// The GPU's link, which optimises and generates code. It writes assembly to `OUTPUT.lto.s`.
    pub(super) fn link(&self, target: &Target, ir: &Path, output: &Path) -> Command {
        let mut clang = Command::new(self.program());
        clang.args([
            "--target=amdgcn-amd-amdhsa",
            "-nogpulib",
            "-flto",
            self.level(),
        ]);
        clang.arg(format!("-mcpu={target}")).arg("-Xlinker").arg(ir);
        let options = self.values("-mllvm").chain(["-amdgpu-internalize-symbols"]);
        clang.args(options.flat_map(|option| ["-Xlinker".into(), format!("-plugin-opt={option}")]));
        clang.args(["-Xlinker", "--lto-emit-asm", "-o"]).arg(output);
        clang
    }

    fn level(&self) -> &str {
        let level = self.words.iter().rfind(|word| word.starts_with("-O"));
        level.map_or("-O0", String::as_str)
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
        self.level() != "-O0" && !self.has("-disable-llvm-passes")
    }

    pub fn target(&self) -> Option<Target> {
        let processor = self.values("-target-cpu").last()?;
        Some(Target::with_features(
            processor,
            self.values("-target-feature"),
        ))
    }

    /// The command without the names of temporary files.
    pub(super) fn identity(&self) -> Command {
        self.command(&self.words, "-S", &[HOST_IR])
    }

    /// The program, and each file that an argument or its value names.
    pub(super) fn named_files(&self) -> impl Iterator<Item = PathBuf> {
        let command = self.identity();
        let words = command.get_args().filter_map(|word| word.to_str());
        let names = words.flat_map(|word| [word, word.split_once('=').unwrap_or_default().1]);
        let files = Vec::from_iter(names.chain([self.program()]).map(|name| self.resolve(name)));
        files.into_iter().filter(|file| file.is_file())
    }

    pub(super) fn resolve(&self, file: &str) -> PathBuf {
        self.directory.clone().unwrap_or_default().join(file)
    }

    pub(super) fn has_debug_variables(&self) -> bool {
        self.has("-debug-info-kind=") && !self.has("-debug-info-kind=line-")
    }

    pub(super) fn with_debug_info(mut self, wanted: DebugInfo) -> Invocation {
        let (kind, replaced) = match wanted {
            DebugInfo::AsGiven => return self,
            DebugInfo::Lines => ("line-tables-only", "-debug-info-kind=line-"),
            DebugInfo::OnlyLines => ("line-tables-only", "-debug-info-kind="),
            DebugInfo::Full => ("constructor", "-debug-info-kind=line-"),
        };
        (self.words).retain(|word| word != "-discard-value-names" && !word.starts_with(replaced));
        if !self.has("-debug-info-kind=") {
            self.words.splice(
                2..2,
                [
                    format!("-debug-info-kind={kind}"),
                    "-dwarf-version=5".into(),
                ],
            );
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
        // Without the source's pragmas, it could make errors of warnings that the source turns off.
        flags.retain(|flag| !flag.starts_with("-Werror"));
        let unwanted = [&LINKED_BITCODE[..], &[SIDE_OUTPUTS[0], HOST_IR]].concat();
        let mut clang = self.command(&flags, action, &unwanted);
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
            // Only bitcode for a linker is optimised as -flto has it.
            let is_for_the_build = FOR_THE_BUILD.iter().any(|flag| word.starts_with(flag))
                || word.starts_with("-flto") && action != "-emit-llvm-bc";
            if word == "-o"
                || unwanted.contains(&word)
                || is_measuring && SIDE_OUTPUTS.contains(&word)
                || RECORDS.contains(&word)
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
