//! The way to the driver: its socket, and the files beside that.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::LazyLock;

use amdgpu::recorder::{Answer, Message, SETTINGS, SOCKET, Settings, Stop};

use crate::foreign;

pub static DIRECTORY: LazyLock<PathBuf> =
    LazyLock::new(|| foreign::own_directory().unwrap_or_default());

pub static RUN: LazyLock<Settings> = LazyLock::new(|| {
    let read = || {
        Ok(serde_json::from_slice(&fs::read(
            DIRECTORY.join(SETTINGS),
        )?)?)
    };
    or_exit(read())
});

/// Without the driver, nothing can be recorded.
pub fn or_exit<T>(result: io::Result<T>) -> T {
    result.unwrap_or_else(|error| {
        eprintln!("error: the recorder has lost touch with `wavefit record`: {error}");
        foreign::exit()
    })
}

/// It connects when it is first used.
#[derive(Default)]
pub struct Link(Option<BufReader<UnixStream>>);

impl Link {
    fn socket(&mut self) -> &mut BufReader<UnixStream> {
        (self.0).get_or_insert_with(|| {
            BufReader::new(or_exit(UnixStream::connect(DIRECTORY.join(SOCKET))))
        })
    }

    pub fn tell(&mut self, message: &Message) {
        let line = serde_json::to_string(message).expect("keys are strings") + "\n";
        or_exit(self.socket().get_mut().write_all(line.as_bytes()));
    }

    pub fn ask(&mut self, message: &Message) -> Answer {
        self.tell(message);
        or_exit(self.answer())
    }

    pub fn number(&mut self, message: &Message) -> Option<u64> {
        match self.ask(message) {
            Answer::Number(number) => Some(number),
            _ => None,
        }
    }

    fn answer(&mut self) -> io::Result<Answer> {
        loop {
            let mut line = String::new();
            self.socket().read_line(&mut line)?;
            let (address, length) = match serde_json::from_str(&line)? {
                Answer::Read { address, length } => (address, length),
                answer => return Ok(answer),
            };
            // The driver may ask for more than is there, which this way is no fault.
            let (memory, mut piece, mut done) =
                (File::open("/proc/self/mem")?, vec![0; 1 << 16], 0);
            loop {
                let wanted = piece.len().min((length - done) as usize);
                let size = memory
                    .read_at(&mut piece[..wanted], address + done)
                    .unwrap_or(0);
                let socket = self.socket().get_mut();
                socket.write_all(&(size as u64).to_le_bytes())?;
                socket.write_all(&piece[..size])?;
                done += size as u64;
                if size == 0 {
                    break;
                }
            }
        }
    }

    pub fn stop(&mut self, why: Stop) -> ! {
        self.tell(&Message::Stop(why));
        foreign::exit()
    }
}
