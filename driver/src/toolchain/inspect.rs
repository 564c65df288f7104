//! Questions that LLVM's tools answer about code: its instructions, its symbols, and the variables in its LDS.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result};

use super::build::{Build, Start};
use super::{Compiler, Recipe, ir, ir_text};
use crate::containers::MachineCode;
use crate::model::pressure::LdsVariable;
use crate::model::{Kernel, readable_name};
use crate::system::{Runner, files};
use isa::listing::Listing;

/// More names than this may not fit on a command line.
const MAX_SYMBOL_BYTES: usize = 60_000;

#[derive(Debug, thiserror::Error)]
#[error("a code object needs LLVM's disassembler, which its assembly would not")]
pub struct NoDisassembler;

/// The code of one or more kernels, and of all that they might call.
pub fn listing<'a>(
    runner: &Runner,
    code: MachineCode<'a>,
    kernels: &[&mut Kernel],
) -> Result<Listing<'a>> {
    match code {
        MachineCode::Assembly(text) => Ok(Listing::of_assembly(text)),
        MachineCode::Object(bytes) => {
            let names = Vec::from_iter(kernels.iter().map(|kernel| kernel.name.as_str()));
            let symbols = Listing::symbols_for(bytes, &names)?;
            let gpus = kernels
                .iter()
                .filter_map(|kernel| kernel.allocation.as_ref());
            let wave_sizes = BTreeSet::from_iter(gpus.map(|allocation| allocation.wave_size));
            let mut texts = Vec::new();
            for size in wave_sizes {
                let text =
                    disassemble(runner, bytes, &kernels[0].target, size, symbols.as_deref())?;
                texts.push((size, text));
            }
            Listing::of_code_object(bytes, &texts)
        }
    }
}

/// A code object whose debug info may have the types of the kernels' arguments. Assembly is assembled for that, if need be.
pub fn described<'a>(
    runner: &Runner,
    code: MachineCode<'a>,
    kernels: &[&mut Kernel],
) -> Option<Cow<'a, [u8]>> {
    let text = match code {
        MachineCode::Object(bytes) => return Some(bytes.into()),
        MachineCode::Assembly(text) => text,
    };
    let kernel = kernels.iter().find(|kernel| kernel.launch.needs_types())?;
    let assemble = || {
        let directory = runner.work_directory()?;
        let [input, output] = ["code.s", "code.hsaco"].map(|name| directory.path().join(name));
        files::write(&input, text)?;
        let mut clang = Compiler::find(runner)?.tool(runner, "clang")?;
        clang.args([
            "--target=amdgcn-amd-amdhsa",
            "-nogpulib",
            "-Wl,--unresolved-symbols=ignore-all",
        ]);
        clang.arg(format!("-mcpu={}", kernel.target_id()));
        runner.run(clang.arg(input).arg("-o").arg(&output))?;
        files::read(&output)
    };
    // Without it, an argument that needs its type is refused.
    text.contains("DW_TAG_formal_parameter")
        .then(assemble)?
        .ok()
        .map(Cow::from)
}

/// What `llvm-objdump -d` prints for at least these functions.
fn disassemble(
    runner: &Runner,
    code: &[u8],
    target: &str,
    wave_size: u32,
    symbols: Option<&[String]>,
) -> Result<String> {
    let objdump = Compiler::find(runner).and_then(|llvm| llvm.tool(runner, "llvm-objdump"));
    let mut objdump = objdump.context(NoDisassembler)?;
    let directory = runner.work_directory()?;
    let path = directory.path().join("code.hsaco");
    files::write(&path, code)?;
    objdump.arg(match symbols.map(|names| names.join(",")) {
        Some(names) if names.len() < MAX_SYMBOL_BYTES => format!("--disassemble-symbols={names}"),
        _ => "--disassemble".to_owned(),
    });
    // The encoding does not say whether a mask takes one register or two.
    objdump.arg(format!("--mattr=+wavefrontsize{wave_size}"));
    objdump.arg(format!("--mcpu={target}")).arg(path);
    Ok(runner.run(&mut objdump)?.stdout)
}

impl Build<'_> {
    /// The symbols that the input defines, its kernels among them.
    pub fn symbols(&self) -> Result<Vec<String>> {
        let mut llvm_nm = self.job.compiler.tool(self.runner, "llvm-nm")?;
        llvm_nm.args(["--defined-only", "--just-symbol-name", "--quiet"]);
        llvm_nm.arg(match &self.start {
            Start::Bitcode(input) => input.clone(),
            Start::Source(_) => self.optimized(None)?,
        });
        let listing = self.runner.run(&mut llvm_nm)?.stdout;
        Ok(listing.lines().map(str::to_owned).collect())
    }

    /// For each kernel, the LDS variables that it or its callees use, the largest first.
    pub fn lds_variables(&self, kernels: &[&str]) -> Result<Vec<Vec<LdsVariable>>> {
        let (listing, bitcode) = (self.file("optimized.ll"), self.optimized(None)?);
        ir::convert(&self.job.compiler, self.runner, &bitcode, &listing)?;
        let text = files::read_text(&listing)?;
        let (sizes, mentions) = (self.lds_sizes(&text)?, ir_text::mentions(&text));
        let of_kernel = |&kernel: &&str| {
            let reached = ir_text::reachable(&mentions, kernel);
            let mut variables = Vec::from_iter(reached.into_iter().filter_map(|symbol| {
                let bytes = *sizes.get(symbol)?;
                // A variable inside a function is `function::name` in HIP, and `function.name` in OpenCL.
                let name = readable_name(symbol);
                let name = name.rsplit("::").next()?;
                let name = name
                    .strip_prefix(&format!("{kernel}."))
                    .unwrap_or(name)
                    .to_owned();
                Some(LdsVariable { name, bytes })
            }));
            variables.sort_by_key(|variable| std::cmp::Reverse(variable.bytes));
            variables
        };
        Ok(kernels.iter().map(of_kernel).collect())
    }

    /// The code generator merges LDS variables and drops their names. So it is asked to lay out
    /// the same types in ordinary memory.
    fn lds_sizes<'a>(&self, text: &'a str) -> Result<HashMap<&'a str, u32>> {
        let ((names, module), path) = (ir_text::lds_variables(text), self.file("types.ll"));
        files::write(&path, module)?;
        let recipe = Recipe {
            part: Some(path),
            ..Recipe::default()
        };
        let assembly = self.run(&recipe)?.assembly;
        let sizes = assembly.lines().filter_map(|line| {
            let (number, bytes) = line.trim().strip_prefix(".size\tv")?.split_once(", ")?;
            Some((
                *names.get(number.parse::<usize>().ok()?)?,
                bytes.parse().ok()?,
            ))
        });
        Ok(sizes.collect())
    }
}
