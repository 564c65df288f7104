//! `opt` and `llc`, with and without the plugin. This is all that the oracle knows of the passes.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use tempfile::tempdir;

use crate::support::{PLUGIN, llvm, stdout_of};

/// The first of llc's passes to follow the plugin's and make IR that only a wave can run.
const AFTER_THE_LATE_PASS: &str = "amdgpu-unify-divergent-exit-nodes";

/// The tools' version. ci/checks/versions.sh names other tools than the default, and their plugin.
static MAJOR: LazyLock<u32> = LazyLock::new(|| {
    let version = stdout_of(llvm("llvm-config").arg("--version"));
    let major = version.split('.').next().unwrap_or_default();
    major.parse().expect("llvm-config prints a version")
});

/// Whether a plugin can add a pass to llc.
pub fn has_late_pass() -> bool {
    *MAJOR >= 21
}

#[derive(Clone)]
pub struct Plugin {
    pub path: PathBuf,
    pub planted_bug: Option<&'static str>,
}

impl Plugin {
    pub fn as_shipped() -> Self {
        Plugin {
            path: env::var_os("WAVEFIT_ORACLE_PLUGIN").map_or(PLUGIN.into(), PathBuf::from),
            planted_bug: None,
        }
    }
}

pub struct Tools<'a> {
    pub target: &'static str,
    /// Without it, the tools are stock.
    pub plugin: Option<&'a Plugin>,
}

pub struct Output {
    pub text: String,
    /// A `pass/name` for each rewrite.
    pub rewrites: Vec<String>,
}

impl Tools<'_> {
    pub fn opt(&self, pipeline: &str, module: &str) -> Result<Output> {
        let passes = format!("-passes={pipeline}");
        let mut arguments = vec!["-S", &passes];
        if self.plugin.is_some() {
            arguments.push("-verify-each");
        }
        self.run(llvm("opt"), &arguments, module)
    }

    /// The IR inside llc, once the plugin's late pass has run.
    pub fn late_ir(&self, module: &str) -> Result<Output> {
        let stop = format!("-stop-before={AFTER_THE_LATE_PASS}");
        // The atomic optimiser works across lanes, and the interpreter runs one.
        let arguments = [&stop, "-amdgpu-atomic-optimizer-strategy=None"];
        let mut output = self.run(llvm("llc"), &arguments, module)?;
        // The IR is the first document of the MIR file, indented.
        let document = output
            .text
            .lines()
            .skip(1)
            .take_while(|line| *line != "...");
        let lines = document.map(|line| line.get(2..).unwrap_or_default());
        output.text = lines.flat_map(|line| [line, "\n"]).collect();
        Ok(output)
    }

    pub fn llc(&self, module: &str) -> Result<Output> {
        self.run(llvm("llc"), &["-verify-machineinstrs"], module)
    }

    /// Leaves out the checks that the IR run makes, which cost time.
    pub fn opt_unchecked(&self, pipeline: &str, module: &str) -> Result<Output> {
        let passes = format!("-passes={pipeline}");
        self.run_unchecked(llvm("opt"), &["-S", &passes], module)
    }

    pub fn assembly(&self, options: &[String], module: &str) -> Result<Output> {
        // llc 22 loops for ever on some run-time indices into vectors with undef lanes.
        let mut llc = Command::new("timeout");
        llc.args(["--verbose", "120"])
            .arg(llvm("llc").get_program());
        let mut arguments = vec!["-asm-verbose=false"];
        arguments.extend(options.iter().map(String::as_str));
        self.run_unchecked(llc, &arguments, module)
    }

    /// llc prints some instructions that do not exist.
    pub fn assemble(&self, text: &str) -> Result<()> {
        let directory = tempdir()?;
        let input = directory.path().join("in.s");
        fs::write(&input, text)?;
        let mut assembler = llvm("llvm-mc");
        assembler.args([
            "-triple=amdgcn-amd-amdhsa",
            "-filetype=null",
            &format!("-mcpu={}", self.target),
        ]);
        assembler.args(
            text.contains("wavefront_size32 0")
                .then_some("-mattr=+wavefrontsize64"),
        );
        let output = assembler.arg(input).output()?;
        ensure!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(())
    }

    fn run(&self, mut tool: Command, arguments: &[&str], module: &str) -> Result<Output> {
        if self.plugin.is_some() {
            // Overwriting freed memory makes any use of an erased instruction a crash.
            tool.env(
                "GLIBC_TUNABLES",
                "glibc.malloc.tcache_count=0:glibc.malloc.perturb=165",
            );
        }
        self.run_unchecked(tool, arguments, module)
    }

    fn run_unchecked(&self, mut tool: Command, arguments: &[&str], module: &str) -> Result<Output> {
        let directory = tempdir()?;
        let [input, remarks] = ["in.ll", "remarks.yaml"].map(|name| directory.path().join(name));
        fs::write(&input, with_lifetime_sizes(module))?;
        if let Some(Plugin { path, planted_bug }) = self.plugin {
            let llc = llvm("llc");
            let is_llc = |word| word == llc.get_program();
            let is_old_llc =
                *MAJOR < 22 && (is_llc(tool.get_program()) || tool.get_args().any(is_llc));
            tool.arg(if is_old_llc {
                "-load"
            } else {
                "-load-pass-plugin"
            })
            .arg(path);
            tool.envs(planted_bug.map(|bug| ("WAVEFIT_PLANTED_BUG", bug)));
        }
        tool.arg(format!("-mcpu={}", self.target)).args(arguments);
        tool.arg("-pass-remarks-filter=wavefit")
            .arg("-pass-remarks-output")
            .arg(&remarks);
        let output = tool.arg(&input).args(["-o", "-"]).output();
        let output = output.context("LLVM is missing: run ci/setup.sh")?;
        ensure!(
            output.status.success(),
            "{} {} failed:\n{}",
            tool.get_program().display(),
            arguments.join(" "),
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(Output {
            text: without_lifetime_sizes(String::from_utf8(output.stdout)?),
            rewrites: rewrites(&fs::read_to_string(remarks)?),
        })
    }
}

/// The oracle writes and reads the IR of LLVM 22. Before that, a lifetime marker took a size.
fn with_lifetime_sizes(module: &str) -> String {
    edit_lifetime_operands(module.into(), |line, operands| {
        let size = if line.starts_with("declare") {
            "i64"
        } else {
            "i64 -1"
        };
        format!("{size}, {operands}")
    })
}

fn without_lifetime_sizes(module: String) -> String {
    edit_lifetime_operands(module, |_, operands| {
        operands.split_once(", ").unwrap_or_default().1.into()
    })
}

fn edit_lifetime_operands(module: String, edit: fn(&str, &str) -> String) -> String {
    if *MAJOR >= 22 {
        return module;
    }
    let edited = module.lines().map(|line| match line.split_once('(') {
        Some((callee, operands)) if callee.contains("@llvm.lifetime.") => {
            format!("{callee}({}\n", edit(line, operands))
        }
        _ => format!("{line}\n"),
    });
    edited.collect()
}

fn rewrites(remarks: &str) -> Vec<String> {
    let passed = remarks
        .split("\n--- ")
        .filter(|remark| remark.trim_start_matches("--- ").starts_with("!Passed"));
    let identify = |remark: &str| {
        let field = |key| remark.lines().find_map(|line| line.strip_prefix(key));
        Some(format!(
            "{}/{}",
            field("Pass:")?.trim(),
            field("Name:")?.trim()
        ))
    };
    passed.filter_map(identify).collect()
}
