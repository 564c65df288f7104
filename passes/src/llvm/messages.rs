//! The plugin's ways out: messages for the `wavefit` command, and fatal errors.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;

use amdgpu::message::Message;

use super::shim::{self, Text};

/// Whether `-wavefit-messages` names a file.
pub fn wanted() -> bool {
    !shim::wavefit_message_file().items().is_empty()
}

/// Appends the message in one write, so that processes can share the file.
pub fn send(message: Message) {
    if wanted() {
        let path = OsStr::from_bytes(shim::wavefit_message_file().items());
        (File::options().append(true).create(true).open(path))
            .and_then(|mut file| file.write_all(message.line().as_bytes()))
            .unwrap_or_else(|error| abort(&format!("cannot write {}: {error}", path.display())));
    }
}

pub(super) fn abort(message: &str) -> ! {
    shim::wavefit_abort(Text::of(message))
}
