//! `wavefit-tuning`: gives each kernel the attributes of its entry in the `-wavefit-tuning` file, and
//! marks those that `wavefit cc` has found to be better without the passes.
//!
//! Some settings act only if the plugin is in the code generator too, and that may be a linker which
//! runs much later. So `wavefit-tuning<defer>` takes back the attributes that LLVM would heed by
//! itself, and plants a warning. The next host with the plugin undoes both. Any other makes none of
//! the settings, and says so.

use std::fs;

use amdgpu::Target;
use amdgpu::llvm::Ability::HooksCodeGenerator;
use amdgpu::message::Message;
use amdgpu::setting::{self, SKIP, Setting, WAVES};
use amdgpu::tuning::{self, Subject, Tuning};
use foldhash::{HashMap, HashSet};

use crate::llvm::host::{self, FLAGS, abort};
use crate::llvm::{Function, Module, Value, messages};

/// On a kernel that has its settings. For one that can be deferred, it lists the other values of
/// LLVM's attributes, as `key=value;`. An empty value is an attribute that is absent.
const TUNED: &str = "wavefit-tuned";
const DEFERRED: &str = "wavefit-deferred";
const NOT_APPLIED: &str = "a wavefit tuning was not applied, since the plugin is not loaded where \
    this code is generated: give the link step `wavefit flags` too, or put `wavefit cc` before it";
const NO_HOOK: &str =
    "it needs the plugin where the code is generated, and that program loads none";

/// Returns whether it changed the module.
pub fn apply(module: &Module) -> bool {
    let mut changed = resume(module);
    let functions = module.definitions().into_iter();
    let mut kernels = Vec::from_iter(functions.map(|each| module.function(each)));
    kernels.retain(|it| it.is_for_gpu() && it.is_kernel());
    for kernel in kernels
        .iter()
        .filter(|kernel| is_skipped_for_its_target(kernel))
    {
        changed |= kernel.set_attribute(SKIP, "");
        skip_callees(module, kernel);
    }
    kernels.retain(|kernel| kernel.attribute(TUNED).is_none());
    let Some(path) = FLAGS.tuning.as_ref().filter(|_| !kernels.is_empty()) else {
        return changed;
    };
    let file = fs::read(path).map_err(|error| error.to_string());
    let tuning = (file.and_then(|file| Tuning::parse(&file)))
        .unwrap_or_else(|why| abort(&format!("wavefit cannot read {}: {why}", path.display())));

    // An entry for a symbol that is not here may be for a kernel whose signature has changed.
    let here = HashSet::from_iter(module.functions().into_iter().map(Value::name));
    let symbols = tuning.entries.iter().map(|entry| &*entry.subject.kernel);
    let absent = symbols.filter(|&symbol| !here.contains(symbol));
    let names = HashMap::from_iter(absent.map(|symbol| (symbol, host::demangled(symbol))));
    for kernel in &kernels {
        let (subject, name) = (subject(kernel), kernel.value().demangled_name());
        match tuning.settings(&subject, |symbol| names.get(symbol) == Some(&name)) {
            Ok(settings) if FLAGS.has_no_hook && settings.iter().any(needs_hook) => {
                warn(kernel.value(), tuning::unused(&subject, NO_HOOK));
            }
            Ok([]) => {}
            Ok(settings) => give(module, kernel, settings),
            Err(why) => warn(kernel.value(), tuning::stale(&subject, &why)),
        }
        messages::send(Message::Subject(subject));
    }
    true
}

/// `-wavefit-skip=KERNEL@TARGET` is for a command that compiles for several.
fn is_skipped_for_its_target(kernel: &Function) -> bool {
    let mut skips = FLAGS.skip.iter().filter_map(|skip| skip.rsplit_once('@'));
    skips.any(|(symbol, target)| {
        tuning::stable_symbol(symbol) == tuning::stable_symbol(&kernel.name())
            && target
                .parse()
                .is_ok_and(|target| target_of(kernel).is_among(&[target]))
    })
}

fn target_of(kernel: &Function) -> Target {
    // opt has put its -mcpu on each function by now.
    let [processor, features] =
        ["target-cpu", "target-features"].map(|key| kernel.attribute(key).unwrap_or_default());
    Target::with_features(&processor, features.split(','))
}

fn subject(kernel: &Function) -> Subject {
    let waves = kernel.attribute(WAVES).unwrap_or_default();
    Subject {
        kernel: kernel.value().name(),
        target: target_of(kernel).to_string(),
        llvm: host::version(),
        fingerprint: tuning::fingerprint(kernel.fingerprint(), &waves),
    }
}

fn needs_hook(setting: &Setting) -> bool {
    setting.needs() == Some(HooksCodeGenerator)
}

pub fn warn(kernel: Value, warning: String) {
    // A launcher's build must neither fail by it under -Werror, nor lose it under -w.
    match FLAGS.is_quiet {
        true => eprintln!("warning: {warning}"),
        false => kernel.warn(&warning),
    }
    messages::send(Message::Stale(warning));
}

fn give(module: &Module, kernel: &Function, settings: &[Setting]) {
    if let Some(setting) = settings.iter().find(|it| !it.needs().is_none_or(host::can)) {
        let (name, version) = (kernel.name(), host::version());
        abort(&format!(
            "the tuning of `{name}` asks for `{setting}`, which LLVM {version} lacks"
        ));
    }
    let mut before = String::new();
    for (key, value) in setting::attributes(settings) {
        let old = kernel.attribute(key).unwrap_or_default();
        if !key.starts_with("wavefit") && settings.iter().any(needs_hook) {
            before += &format!("{key}={old};");
        }
        kernel.set_attribute(key, &setting::within(key, value, &old));
    }
    kernel.set_attribute(TUNED, &before);
    if settings.iter().any(needs_hook) {
        kernel.set_attribute(DEFERRED, "false");
    }
    skip_callees(module, kernel);
}

/// The callees of a kernel that is skipped carry that themselves, for the passes that run in a linker.
fn skip_callees(module: &Module, kernel: &Function) {
    let mut pending = Vec::from_iter(kernel.attribute(SKIP).map(|_| kernel.value()));
    while let Some(caller) = pending.pop() {
        let caller = module.function(caller);
        let callees = caller.instructions().flat_map(Value::operands);
        pending.extend(callees.filter(|it| it.has_body() && it.set_attribute(SKIP, "")));
    }
}

/// Returns whether there was anything to defer.
pub fn defer(module: &Module) -> bool {
    let last = switch_over(module, "false", "true");
    last.inspect(|&kernel| module.plant_warning(kernel, NOT_APPLIED))
        .is_some()
}

/// Returns whether anything had been deferred.
pub fn resume(module: &Module) -> bool {
    module.remove_warnings() | switch_over(module, "true", "false").is_some()
}

/// Gives each kernel in the state `from` its other attributes. Returns the last of them.
fn switch_over(module: &Module, from: &str, to: &str) -> Option<Value> {
    let mut kernels = module.definitions();
    kernels.retain(|it| it.attribute(DEFERRED).as_deref() == Some(from));
    for &kernel in &kernels {
        let (others, mut present) = (kernel.attribute(TUNED).unwrap_or_default(), String::new());
        for (key, value) in others.split(';').filter_map(|pair| pair.split_once('=')) {
            present += &format!("{key}={};", kernel.attribute(key).unwrap_or_default());
            kernel.remove_attribute(key);
            if !value.is_empty() {
                kernel.set_attribute(key, value);
            }
        }
        kernel.set_attribute(TUNED, &present);
        kernel.set_attribute(DEFERRED, to);
    }
    kernels.pop()
}
