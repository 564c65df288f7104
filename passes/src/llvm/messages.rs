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
