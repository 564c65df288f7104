//! Questions that LLVM's tools answer about code: its instructions, and the variables in its LDS.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result};

use super::build::{Build, Compiled};
use super::{Compiler, ir};
use crate::model::pressure::LdsVariable;
use crate::model::readable_name;
use crate::system::{Runner, files};

const IN_LDS: &str = " addrspace(3) global ";
/// More names than this may not fit on a command line.
const MAX_SYMBOL_BYTES: usize = 60_000;

/// What `llvm-objdump -d` prints for at least these functions.
pub fn disassemble(
    runner: &Runner,
    code_object: &[u8],
    processor: &str,
    symbols: &[String],
) -> Result<String> {
    let objdump = Compiler::find(runner).and_then(|llvm| llvm.tool(runner, "llvm-objdump"));
    let mut objdump =
        objdump.context("a code object needs LLVM's disassembler, which its assembly would not")?;
    let directory = runner.work_directory()?;
    let path = directory.path().join("code.hsaco");
    files::write(&path, code_object)?;
    let symbols = symbols.join(",");
    objdump.arg(match symbols.len() {
        ..MAX_SYMBOL_BYTES => format!("--disassemble-symbols={symbols}"),
        _ => "--disassemble".to_owned(),
    });
    Ok(runner
        .run(objdump.arg(format!("--mcpu={processor}")).arg(path))?
        .stdout)
}

impl Build<'_> {
    /// The stock build, without the time that the machine verifier takes.
    pub fn unverified(&self) -> Result<Compiled> {
        self.trial(self.optimized()?.to_owned(), false, self.runner.timeout)
    }

    /// For each kernel, the LDS variables that it or its callees use, the largest first.
    pub fn lds_variables(&self, kernels: &[&str]) -> Result<Vec<Vec<LdsVariable>>> {
        let listing = self.file("optimized.ll");
        ir::convert(&self.job.compiler, self.runner, self.optimized()?, &listing)?;
        let text = files::read_text(&listing)?;
        let (sizes, mentions) = (self.lds_sizes(&text)?, mentions(&text));
        let of_kernel = |&kernel: &&str| {
            let (mut reached, mut pending) = (BTreeSet::new(), vec![kernel]);
            while let Some(name) = pending.pop() {
                if reached.insert(name) {
                    pending.extend(mentions.get(name).into_iter().flatten());
                }
            }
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
        let (mut module, mut names) = (String::new(), Vec::new());
        for line in text.lines() {
            if line.starts_with("target ") || line.starts_with('%') {
                module += &format!("{line}\n");
            } else if let Some((name, rest)) =
                line.split_once(IN_LDS).filter(|_| line.starts_with('@'))
                && let Some((of_type, _)) = rest.split_once(" undef").or(rest.split_once(" poison"))
            {
                module += &format!(
                    "@v{} = addrspace(1) global {of_type} zeroinitializer\n",
                    names.len()
                );
                names.push(symbol(&name[1..]));
            }
        }
        let path = self.file("types.ll");
        files::write(&path, module)?;
        let assembly = self.trial(path, false, self.runner.timeout)?.assembly;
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

/// The global names that each function's body has in it.
fn mentions(text: &str) -> HashMap<&str, BTreeSet<&str>> {
    let (mut mentions, mut current) = (HashMap::<_, BTreeSet<_>>::new(), None);
    for line in text.lines() {
        let mut names = line.split('@').skip(1).map(symbol);
        if line.starts_with("define ") {
            current = names.next();
        } else if let Some(function) = current.filter(|_| line.starts_with(' ')) {
            mentions.entry(function).or_default().extend(names);
        }
    }
    mentions
}

/// The name that a text begins with, just after an `@`.
fn symbol(text: &str) -> &str {
    let mut pieces = match text.strip_prefix('"') {
        Some(quoted) => quoted.split(&['"'][..]),
        None => text.split(&[' ', ',', '(', ')'][..]),
    };
    pieces.next().unwrap_or_default()
}
