//! Listens to the recorder in each of the program's processes.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use amdgpu::recorder::{Answer, Launch, Message, SOCKET, Stop};
use anyhow::{Context, Result};

use super::code::Code;
use super::program::Stage;

/// What one process has told.
#[derive(Default)]
pub struct Heard {
    /// The name of its file of counts.
    pub counts: Option<String>,
    pub slots: BTreeMap<usize, Launch>,
    pub stop: Option<Stop>,
    pub lacks_data: bool,
}

/// One process.
pub struct Peer(BufReader<UnixStream>);

/// Answers while `run` runs.
pub fn serve<T>(stage: &Stage, code: &Code, run: impl FnOnce() -> T) -> Result<(T, Vec<Heard>)> {
    let socket = stage.plain_path().join(SOCKET);
    let listener = UnixListener::bind(&socket).context("cannot listen to the recorder")?;
    let has_ended = AtomicBool::new(false);
    thread::scope(|scope| {
        let accept = || {
            let mut peers = Vec::new();
            // Once the program has ended, those that still wait are taken, and no more.
            while let Ok((stream, _)) = listener.accept() {
                stream.set_nonblocking(false)?;
                peers.push((
                    stream.try_clone()?,
                    scope.spawn(|| Peer(BufReader::new(stream)).listen(code)),
                ));
                listener.set_nonblocking(has_ended.load(SeqCst))?;
            }
            // What was sent can still be read, and a process that stays behind holds nothing up.
            let finish = |(stream, thread): (UnixStream, thread::ScopedJoinHandle<Heard>)| {
                let _ = stream.shutdown(Shutdown::Read);
                thread
                    .join()
                    .ok()
                    .context("the recorder's messages could not be read")
            };
            peers.into_iter().map(finish).collect::<Result<Vec<_>>>()
        };
        let accepting = scope.spawn(accept);
        let result = run();
        has_ended.store(true, SeqCst);
        UnixStream::connect(&socket)?;
        Ok((
            result,
            accepting
                .join()
                .ok()
                .context("the recorder could not be heard")??,
        ))
    })
}

impl Peer {
    /// A process may die in the middle of a message.
    fn listen(mut self, code: &Code) -> Heard {
        let mut heard = Heard::default();
        while self.handle(code, &mut heard).is_ok() {}
        let _ = self.0.get_ref().shutdown(Shutdown::Both);
        heard
    }

    fn handle(&mut self, code: &Code, heard: &mut Heard) -> Result<()> {
        let mut line = String::new();
        self.0.read_line(&mut line)?;
        let number = |found: Option<u64>| Some(found.map_or(Answer::NotFound, Answer::Number));
        let mut answer = None;
        match serde_json::from_str(&line)? {
            Message::Counts(name) => heard.counts = Some(name),
            Message::Launch { slot, launch } => drop(heard.slots.insert(slot, launch)),
            Message::DataLeftOut => heard.lacks_data = true,
            Message::Stop(stop) => heard.stop = Some(stop),
            Message::Specialisation { kernel, key } => code.specialise(kernel, key),
            Message::Device { code: images, real } => {
                answer = Some(Answer::Device(code.device(self, &images, real)))
            }
            Message::Module { code: image } => answer = number(code.add_module(self, image)),
            Message::Kernel { module, name } => {
                answer = Some(
                    code.add_kernel(module, &name)
                        .map_or(Answer::NotFound, Answer::Kernel),
                )
            }
            Message::Variable { module, name } => {
                answer = number(code.variable_size(module, &name))
            }
            Message::Occupancy {
                kernel,
                threads,
                dynamic_lds_bytes,
            } => answer = number(code.blocks_in_unit(kernel, threads, dynamic_lds_bytes)),
        }
        answer.map_or(Ok(()), |answer| self.send(&answer))
    }

    fn send(&mut self, answer: &Answer) -> Result<()> {
        Ok(self
            .0
            .get_mut()
            .write_all((serde_json::to_string(answer)? + "\n").as_bytes())?)
    }

    /// As many of these bytes of its memory as it has.
    pub fn read(&mut self, address: u64, length: u64) -> Result<Vec<u8>> {
        self.send(&Answer::Read { address, length })?;
        let (mut bytes, mut size) = (Vec::new(), [0; 8]);
        loop {
            self.0.read_exact(&mut size)?;
            if self
                .0
                .by_ref()
                .take(u64::from_le_bytes(size))
                .read_to_end(&mut bytes)?
                == 0
            {
                return Ok(bytes);
            }
        }
    }
}
