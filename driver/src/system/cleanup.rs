//! Leaves no child process or temporary file behind, however the run ends.
//!
//! Whoever starts a child or creates a temporary file does so under the lock of `pending()`. On a
//! signal a thread takes that lock for good, so nothing new appears while it cleans up.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fs, io, thread};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, waitpid};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

pub struct Pending {
    /// Each leads a process group of its own.
    pub children: Vec<Pid>,
    pub directories: Vec<PathBuf>,
    /// The first signal goes to this child alone, so that what it has done can be kept.
    pub attached: Option<Pid>,
}

static PENDING: Mutex<Pending> = Mutex::new(Pending {
    children: Vec::new(),
    directories: Vec::new(),
    attached: None,
});

pub fn pending() -> MutexGuard<'static, Pending> {
    PENDING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From now on, a signal that ends the process first stops its children and removes its files.
pub fn watch_signals() -> io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGQUIT, SIGXFSZ])?;
    if !under_nohup() {
        signals.add_signal(SIGHUP)?;
    }
    thread::spawn(move || {
        // Catching SIGXFSZ turns a file size limit into an ordinary failed write.
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            let mut pending = pending();
            if let Some(child) = pending.attached.take() {
                let _ = kill_process(
                    child,
                    Signal::from_named_raw(signal).unwrap_or(Signal::TERM),
                );
                continue;
            }
            for &child in &pending.children {
                let _ = kill_process_group(child, Signal::KILL);
                let _ = waitpid(Some(child), WaitOptions::empty());
            }
            pending.directories.iter().for_each(|path| remove(path));
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
    Ok(())
}

fn under_nohup() -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status
        .lines()
        .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|mask| mask & (1 << (SIGHUP - 1)) != 0)
}

pub fn remove(directory: &Path) {
    // A worker thread may still be adding one last file.
    for _ in 0..10 {
        if fs::remove_dir_all(directory).is_ok() {
            break;
        }
        thread::sleep(Duration::from_millis(10));
    }
}
