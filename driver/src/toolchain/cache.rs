//! The results of a build's commands, kept so that a file that has not changed is not compiled again.
//!
//! A result is found by its command, its options, and every file that the command names or that the
//! preprocessor reads. That runs each time, since a new header can change what it reads.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;
use std::{env, fs};

use anyhow::Result;

use super::{Build, Invocation, Origin};
use crate::model::Report;
use crate::store::StoredReport;
use crate::system::{files, user_cache};

/// A larger file, such as a compiler, is known by its size and time.
const MAX_HASHED_BYTES: u64 = 4 << 20;

pub struct Cache {
    /// Most headers are read by every source.
    digests: Mutex<HashMap<PathBuf, Option<String>>>,
    /// No digest is older than this.
    opened: SystemTime,
}

impl Cache {
    pub fn open() -> Cache {
        Cache {
            digests: Mutex::default(),
            opened: SystemTime::now(),
        }
    }

    /// `question` tells apart the results that one build can give.
    pub fn get_or_measure(
        &self,
        build: &Build,
        question: &str,
        measure: impl FnOnce() -> Result<Report>,
    ) -> Result<Report> {
        let Some((path, read)) = self.place(build, question) else {
            return measure();
        };
        let stored = fs::read(&path).ok();
        let stored = stored.and_then(|bytes| serde_json::from_slice(&bytes).ok());
        if let Some((report, caveats)) = stored {
            let mut report = StoredReport::open(report);
            build.job.launches.apply(&mut report.kernels);
            return Ok(Report { caveats, ..report });
        }
        let report = measure()?;
        let modified = |file: &PathBuf| file.metadata().and_then(|data| data.modified()).ok();
        let is_settled = |file| modified(file).is_some_and(|time| time < self.opened);
        if report.errors.is_empty() && read.iter().all(is_settled) {
            // Failing to store a result only costs time.
            let entry = serde_json::to_vec(&(StoredReport::of(&report), &report.caveats));
            let _ = entry.map(|bytes| files::replace(&path, &bytes));
        }
        Ok(report)
    }

    /// Where the result is kept, and the files that it depends on. Absent for what is not kept.
    fn place(&self, build: &Build, question: &str) -> Option<(PathBuf, BTreeSet<PathBuf>)> {
        let job = build.job;
        let Origin::Command(invocation) = &job.origin else {
            return None;
        };
        let mut read = preprocessed(build, build.start.invocation()?)?;
        read.extend(invocation.named_files().chain(env::current_exe()));
        let digests: Option<Vec<_>> = read.iter().map(|file| self.digest(file)).collect();
        let tuning = job.tuning.as_deref();
        let guard = (&job.skipped, job.is_guarded, job.ships_as_stock);
        let passes = (job.max_elements, tuning, guard);
        let options = (question, job.debug_info, &job.launches, &job.compiler.name);
        let key = format!(
            "{:?}",
            (invocation.identity(), &read, digests?, passes, options)
        );
        let name = user_cache::digest(key.as_bytes()) + ".json";
        Some((user_cache::directory("results").ok()?.join(name), read))
    }

    fn digest(&self, file: &Path) -> Option<String> {
        let read = || match file.metadata().ok()? {
            large if large.len() > MAX_HASHED_BYTES => {
                Some(format!("{} {:?}", large.len(), large.modified().ok()?))
            }
            _ => Some(user_cache::digest(&fs::read(file).ok()?)),
        };
        let mut digests = self.digests.lock().unwrap_or_else(PoisonError::into_inner);
        digests.entry(file.to_owned()).or_insert_with(read).clone()
    }
}

/// The files that the preprocessor reads or finds.
fn preprocessed(build: &Build, invocation: &Invocation) -> Option<BTreeSet<PathBuf>> {
    let (mut clang, list) = (invocation.whole("-Eonly"), build.file("dependencies.d"));
    clang.args(["-sys-header-deps", "-MT", "_", "-dependency-file"]);
    build.runner.ask(clang.arg(&list)).ok()?;
    let rule = files::read_text(&list).ok()?;
    let rule = rule.replace("\\\n", " ").replace("\\ ", "\0");
    let (_, names) = rule.lines().next()?.split_once(": ")?;
    let unescaped = |name: &str| {
        name.replace('\0', " ")
            .replace("\\#", "#")
            .replace("$$", "$")
    };
    Some(
        names
            .split_whitespace()
            .map(|name| invocation.resolve(&unescaped(name)))
            .collect(),
    )
}
