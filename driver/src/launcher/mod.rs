//! `wavefit cc`: runs a compiler's command line with the passes.
//!
//! A compiler that loads the plugin just gets the [flags](crate::flags()). The command of any other
//! is taken `apart`. Either way it is `guarded`: no kernel is worse than stock's.

mod apart;
mod guarded;

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use crate::flags;
use crate::request::Request;
use crate::system::process::run_as_self;
use crate::system::{files, user_cache};
use crate::text::shell_line;
use crate::toolchain::{CommandLine, Compiler, DriverPlan, plugin};

/// Runs a compiler's command line with the passes. Diagnostics go to this process's stderr.
///
/// Returns the compiler's exit status, or for a signal 128 plus its number.
pub fn launch(request: &Request, words: &[OsString]) -> Result<u8> {
    let line = CommandLine::parse(words, ".".as_ref()).context("no compiler given")?;
    let (runner, untouched) = (&request.runner, || run_as_self(&mut line.whole(&[""; 0])));
    // The compiler reports a bad command line itself.
    let plan = (line.may_be_for_gpu() && !line.is_nvcc_or_gcc())
        .then(|| DriverPlan::ask(runner, &line, &[]).ok());
    let Some(plan) = plan.flatten().filter(DriverPlan::makes_gpu_code) else {
        return untouched();
    };
    let without_passes = |why: anyhow::Error| {
        // A link has no passes to lose, and says so itself if a tuning needed them.
        if plan.compiles_gpu_code() {
            apart::warn_of_no_passes(request, &format!("{why:#}"));
        }
        untouched()
    };
    let found = Compiler::at(line.compiler.as_ref(), runner);
    let (plugin, compiler) = match found.and_then(|found| Ok((plugin::existing(&found)?, found))) {
        Ok(found) => found,
        Err(why) => return without_passes(why),
    };
    let compiler = Arc::new(compiler);
    refuse_a_cache_before_us()?;
    if request.tuning.is_some()
        && plan.compiles_gpu_code()
        && words.iter().any(|word| word == "-fgpu-rdc")
    {
        compiler.check_tunes_relocatable()?;
    }
    if plan.compiles_gpu_code() && line.has_before("ccache") && compiler.passes(runner).is_ok() {
        return through_ccache(request, &line, &plugin);
    }
    if compiler.loads(&plugin, runner) {
        let has_no_hook = plan.links_later() && !compiler.links_with(&plugin, runner);
        let flags = |more: &[String]| {
            let mut options = Vec::from_iter(has_no_hook.then_some("-wavefit-no-hook"));
            options.extend(more.iter().map(String::as_str));
            flags::with_plugin(request, &compiler, &plugin, &options)
        };
        return guarded::build(request, &compiler, &line, flags);
    }
    match compiler.passes(runner) {
        Err(why) => without_passes(why),
        Ok(_) if !plan.compiles_gpu_code() => untouched(),
        Ok(_) => apart::build(request, &compiler, &line),
    }
}

/// Set where a cache runs wavefit because wavefit told it to.
const BEHIND_CACHE: &str = "WAVEFIT_BEHIND_CACHE";

/// Such a cache takes wavefit for the compiler, and would not see the real one or the tuning change.
fn refuse_a_cache_before_us() -> Result<()> {
    let parent = fs::read_to_string(format!(
        "/proc/{}/comm",
        std::os::unix::process::parent_id()
    ))
    .unwrap_or_default();
    let parent = parent.trim();
    ensure!(
        !["ccache", "sccache"].contains(&parent) || std::env::var_os(BEHIND_CACHE).is_some(),
        "{parent} comes before `wavefit cc`, where it would return stale objects; put it after, as in `wavefit cc {parent} clang++`"
    );
    Ok(())
}

/// On a miss ccache runs a script in the compiler's place, which comes back here. The script says
/// all that the result depends on, and ccache hashes it.
fn through_ccache(request: &Request, line: &CommandLine, plugin: &std::path::Path) -> Result<u8> {
    let mut words = vec![std::env::current_exe()?.into_os_string(), "cc".into()];
    words.extend((request.max_elements).map(|gate| format!("--max-elements={gate}").into()));
    let (tuning, digest) = flags::tuning_file(request)?.unzip();
    words.extend(
        tuning
            .into_iter()
            .flat_map(|path| ["--tuning".into(), path.into()]),
    );
    let (plugin, digest) = (
        user_cache::digest(&files::read(plugin)?),
        digest.unwrap_or_default(),
    );
    let text = format!(
        "#!/bin/sh\n# {plugin} {digest}\nexec {} \"$@\"\n",
        shell_line(words)
    );
    let script = user_cache::directory("launchers")?.join(user_cache::digest(text.as_bytes()));
    let _one_writer = files::Lock::beside(&script)?;
    files::replace(&script, text.as_bytes())?;
    fs::set_permissions(&script, Permissions::from_mode(0o755))?;
    drop(_one_writer);

    let mut hashed = script.clone().into_os_string();
    hashed.extend(
        std::env::var_os("CCACHE_EXTRAFILES")
            .into_iter()
            .flat_map(|files| [":".into(), files]),
    );
    let mut ccache = line.whole(&[""; 0]);
    run_as_self(
        ccache
            .env(BEHIND_CACHE, "1")
            .env("CCACHE_PREFIX", script)
            .env("CCACHE_EXTRAFILES", hashed),
    )
}
