//! `wavefit-tuning`: gives each kernel the attributes of its entry in the `-wavefit-tuning` file.

use std::fs;

use amdgpu::message::Message;
use amdgpu::setting::{self, Setting};
use amdgpu::tuning::{self, Subject, Tuning};

use crate::llvm::host::{self, FLAGS, abort};
use crate::llvm::{Function, Module, messages};

pub fn run(module: &Module) -> bool {
    let Some(path) = &FLAGS.tuning else {
        return false;
    };
    let functions = module.definitions().into_iter();
    let mut kernels = Vec::from_iter(functions.map(|each| module.function(each)));
    kernels.retain(|each| each.is_for_gpu() && each.is_kernel());
    if !kernels.is_empty() {
        let text = fs::read_to_string(path).map_err(|error| error.to_string());
        let tuning = (text.and_then(|text| Tuning::parse(&text)))
            .unwrap_or_else(|why| abort(&format!("wavefit cannot read {}: {why}", path.display())));
        kernels.iter().for_each(|kernel| apply(&tuning, kernel));
    }
    !kernels.is_empty()
}

fn apply(tuning: &Tuning, kernel: &Function) {
    let subject = Subject {
        kernel: kernel.value().name(),
        // opt has put its -mcpu on each function by now.
        target: kernel.attribute("target-cpu").unwrap_or_default(),
        llvm: host::version(),
        fingerprint: format!("{:016x}", kernel.fingerprint()),
    };
    match tuning.settings(&subject) {
        Ok(settings) => {
            let is_lacking = |each: &&Setting| !each.needs().is_none_or(host::can);
            if let Some(setting) = settings.iter().find(is_lacking) {
                let Subject { kernel, llvm, .. } = &subject;
                abort(&format!(
                    "the tuning of `{kernel}` asks for `{setting}`, which LLVM {llvm} lacks"
                ));
            }
            for (key, value) in setting::attributes(settings) {
                kernel.set_attribute(key, &value);
            }
        }
        Err(why) => {
            let warning = tuning::stale(&subject, &why);
            kernel.warn(&warning);
            messages::send(Message::Stale(warning));
        }
    }
    messages::send(Message::Subject(subject));
}
