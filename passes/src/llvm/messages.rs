//! Messages for the `wavefit` command.

use std::fs::File;
use std::io::Write;

use amdgpu::message::Message;

use super::host::{FLAGS, abort};

pub fn wanted() -> bool {
    FLAGS.messages.is_some()
}

/// Appends the message in one write, so that processes can share the file.
pub fn send(message: Message) {
    if let Some(path) = &FLAGS.messages {
        (File::options().append(true).create(true).open(path))
            .and_then(|mut file| file.write_all(message.line().as_bytes()))
            .unwrap_or_else(|error| abort(&format!("cannot write {}: {error}", path.display())));
    }
}

/// Lets `wavefit cc` know that the file is not as stock would build it.
pub fn mark_as_changed() {
    if let Some(path) = std::env::var_os(amdgpu::MARK_VARIABLE)
        && let Err(error) = File::create(&path)
    {
        abort(&format!("cannot write {}: {error}", path.display()));
    }
}
