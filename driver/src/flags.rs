//! `flags`: what makes a compiler use the passes and a tuning, whether it compiles, links or both.
//!
//! All advice on how to build comes from here.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use amdgpu::llvm::Ability;
use anyhow::{Result, ensure};

use crate::request::Request;
use crate::system::process::option;
use crate::system::{Runner, files, user_cache};
use crate::text::shell_line;
use crate::toolchain::{Compiler, Job, plugin};

/// The ways to build with a tuning file, for `tune` to print.
pub(crate) const WITH_A_TUNING: [&str; 3] = [
    "wavefit cc --tuning FILE COMPILER ...",
    "eval \"COMPILER $(wavefit flags --compiler COMPILER --tuning FILE) ...\"",
    "wavefit compile --tuning FILE ...",
];

/// The flags for the request's compiler, gate, tuning and `deny`. A plugin that is missing is built.
pub fn flags(request: &Request) -> Result<Vec<OsString>> {
    let runner = &request.runner;
    let Some(path) = &request.compiler else {
        return with_plugin(request, &Compiler::find(runner)?, &plugin::path()?, &[]);
    };
    let compiler = Compiler::at(path, runner)?;
    with_plugin(request, &compiler, &plugin_for(&compiler, runner)?, &[])
}

/// The plugin that a compiler loads. One that is missing is built.
pub fn plugin_for(compiler: &Compiler, runner: &Runner) -> Result<PathBuf> {
    let plugin = plugin::find_or_build(compiler, runner)?;
    ensure!(
        compiler.loads(&plugin, runner),
        "{} does not load plugins built for LLVM {}; put `wavefit cc` before it instead",
        compiler
            .own
            .as_ref()
            .unwrap_or(&compiler.directory)
            .display(),
        compiler.major()
    );
    Ok(plugin)
}

/// `options` are further ones for the plugin.
pub(crate) fn with_plugin(
    request: &Request,
    compiler: &Compiler,
    plugin: &Path,
    options: &[&str],
) -> Result<Vec<OsString>> {
    let mut options = Vec::from_iter(options.iter().map(OsString::from));
    options
        .extend((request.max_elements).map(|gate| format!("-wavefit-max-elements={gate}").into()));
    options.extend(request.deny.then(|| "-wavefit-deny".into()));
    if let Some((path, digest)) = tuning_file(request)? {
        // The digest is for caches such as ccache, which would not look into the file.
        options.extend([
            option("-wavefit-tuning=", path),
            option("-wavefit-digest=", digest),
        ]);
    }
    let mut flags = vec![option("-fpass-plugin=", plugin)];
    if !options.is_empty() && !compiler.can(Ability::LoadsPluginsEarly) {
        flags.push(option("-fplugin=", plugin));
    }
    // The driver would hand a plain -mllvm to the linker too, which does not know these.
    let for_compiler = |word| ["-Xclang".into(), "-mllvm".into(), "-Xclang".into(), word];
    flags.extend(options.into_iter().flat_map(for_compiler));
    flags.extend(dependency(request)?);
    // Stored flags keep an old digest. clang ignores this option, but ccache looks at the file that it names.
    flags.extend(tuning_file(request)?.map(|(path, _)| option("--specs=", path)));
    if compiler.links_with(plugin, &request.runner) {
        flags.extend([
            "-Xoffload-linker".into(),
            option("--load-pass-plugin=", plugin),
        ]);
        // Some settings are options of the whole process, so kernels must be compiled one at a time.
        let one_thread = ["-Xoffload-linker", "--lto-partitions=1"].map(OsString::from);
        flags.extend(one_thread.into_iter().filter(|_| request.tuning.is_some()));
    }
    Ok(never_unused(flags))
}

/// A command that only compiles, or only links, uses some of them.
pub(crate) fn never_unused(mut flags: Vec<OsString>) -> Vec<OsString> {
    if !flags.is_empty() {
        flags.insert(0, "--start-no-unused-arguments".into());
        flags.push("--end-no-unused-arguments".into());
    }
    flags
}

/// What has the dependency file name the tuning file.
pub(crate) fn dependency(request: &Request) -> Result<Vec<OsString>> {
    let entry = |(path, _)| ["-Xclang".into(), option("-fdepfile-entry=", path)];
    Ok(tuning_file(request)?.into_iter().flat_map(entry).collect())
}

/// Its whole path, and a digest of its entries. One that came from no file is put in the cache.
pub(crate) fn tuning_file(request: &Request) -> Result<Option<(PathBuf, String)>> {
    let Some(text) = request.tuning.as_ref().map(|tuning| tuning.text()) else {
        return Ok(None);
    };
    let digest = user_cache::digest(text.as_bytes());
    if let Some(path) = &request.tuning_path {
        return Ok(Some((std::path::absolute(path)?, digest)));
    }
    let path = user_cache::directory("tunings")?.join(&digest);
    files::replace(&path, text.as_bytes())?;
    Ok(Some((path, digest)))
}

/// What to add to the job's compiler for the passes, or for one that loads no plugin, what to put before it.
pub(crate) fn advice(job: &Job, runner: &Runner, gate: Option<u32>) -> String {
    let gate = gate.map_or(String::new(), |gate| format!(" --max-elements={gate}"));
    if !(job.compiler.passes(runner)).is_ok_and(|passes| passes.loads_in_compiler) {
        return format!("wavefit cc{gate}");
    }
    let named = |path| format!(" --compiler {}", shell_line([path]));
    let compiler = job.compiler.own.as_ref().map_or(String::new(), named);
    format!("$(wavefit flags{compiler}{gate})")
}

/// Options of LLVM's as flags for a whole file. Where that has host code, they must not reach it.
pub(crate) fn for_gpu_code(options: &[String], has_host_code: bool) -> Vec<String> {
    let flags = |option: &String| match has_host_code {
        true => ["-Xarch_device".to_owned(), format!("-mllvm={option}")],
        false => ["-mllvm".to_owned(), option.clone()],
    };
    options.iter().flat_map(flags).collect()
}
