//! Looks a kernel up in the file that `-wavefit-tuning` names.

use std::ffi::{OsStr, c_void};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::sync::OnceLock;

use amdgpu::message::Message;
use amdgpu::tuning::{self, Subject, Tuning};

use super::messages::{self, abort};
use super::shim::Text;

/// `TunedKernel` in the shim.
#[repr(C)]
struct Kernel<'a> {
    function: *mut c_void,
    name: Text<'a>,
    processor: Text<'a>,
    version: Text<'a>,
    fingerprint: u64,
    set_attribute: extern "C" fn(*mut c_void, Text, Text),
    warn: extern "C" fn(*mut c_void, Text),
}

#[unsafe(no_mangle)]
extern "C" fn wavefit_tune(file: Text, kernel: &Kernel) {
    static TUNING: OnceLock<Tuning> = OnceLock::new();
    let tuning = TUNING.get_or_init(|| {
        let path = OsStr::from_bytes(file.items());
        let text = fs::read_to_string(path).map_err(|error| error.to_string());
        (text.and_then(|text| Tuning::parse(&text)))
            .unwrap_or_else(|why| abort(&format!("wavefit cannot read {}: {why}", path.display())))
    });
    let subject = Subject {
        kernel: kernel.name.read().to_string(),
        target: kernel.processor.read().to_string(),
        llvm: kernel.version.read().to_string(),
        fingerprint: format!("{:016x}", kernel.fingerprint),
    };
    match tuning.settings(&subject) {
        Ok(settings) => {
            for (key, value) in tuning::attributes(settings) {
                (kernel.set_attribute)(kernel.function, Text::of(key), Text::of(&value));
            }
        }
        Err(why) => {
            let warning = tuning::stale(&subject, &why);
            (kernel.warn)(kernel.function, Text::of(&warning));
            messages::send(Message::Stale(warning));
        }
    }
    messages::send(Message::Subject(subject));
}
