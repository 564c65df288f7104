//! The results of a build's commands, kept so that a file that has not changed is not compiled again.
//!
//! A result is found by its command and options. It holds if each file that the compiler read still
//! has the same contents.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;
use std::{env, fs};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Build, Program};
use crate::model::Report;
use crate::system::{files, user_cache};

#[derive(Default)]
pub struct Cache {
    /// Most headers are read by every source.
    digests: Mutex<HashMap<PathBuf, Option<String>>>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    read: BTreeMap<PathBuf, String>,
    report: Report,
    caveats: BTreeSet<String>,
}

impl Cache {
    /// `purpose` tells apart the results that one build can give.
    pub fn get_or_measure(
        &self,
        build: &Build,
        purpose: &str,
        measure: impl FnOnce() -> Result<Report>,
    ) -> Result<Report> {
        let Some(path) = place(build, purpose) else {
            return measure();
        };
        let stored = fs::read(&path)
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let is_current = |entry: &Entry| {
            entry
                .read
                .iter()
                .all(|(file, digest)| self.digest(file).as_ref() == Some(digest))
        };
        if let Some(Entry {
            report, caveats, ..
        }) = stored.filter(is_current)
        {
            return Ok(Report { caveats, ..report });
        }

        let started = SystemTime::now();
        let report = measure()?;
        let Some(read) = self
            .files_read(build, started)
            .filter(|_| report.errors.is_empty())
        else {
            return Ok(report);
        };
        let entry = Entry {
            read,
            caveats: report.caveats.clone(),
            report,
        };
        // Failing to store a result only costs time.
        let _ = serde_json::to_vec(&entry).map(|bytes| files::replace(&path, &bytes));
        Ok(entry.report)
    }

    /// Absent if one of them has changed since the compiler started.
    fn files_read(&self, build: &Build, started: SystemTime) -> Option<BTreeMap<PathBuf, String>> {
        let Program::Command(invocation) = &build.job.program else {
            return None;
        };
        let rule = files::read_text(&build.dependency_file()).ok()?;
        let rule = rule.replace("\\\n", " ").replace("\\ ", "\0");
        let (_, names) = rule.lines().next()?.split_once(": ")?;
        let names = names.split_whitespace().map(|name| {
            name.replace('\0', " ")
                .replace("\\#", "#")
                .replace("$$", "$")
        });
        let with_digest = |file: PathBuf| {
            let is_settled = file.metadata().ok()?.modified().ok()? < started;
            // Another job's digest may be older than the file.
            let digest = user_cache::digest(&fs::read(&file).ok()?);
            is_settled.then_some((file, digest))
        };
        names
            .map(|name| with_digest(invocation.resolve(&name)))
            .collect()
    }

    fn digest(&self, file: &Path) -> Option<String> {
        let mut digests = self.digests.lock().unwrap_or_else(PoisonError::into_inner);
        let read = || fs::read(file).ok().map(|bytes| user_cache::digest(&bytes));
        digests.entry(file.to_owned()).or_insert_with(read).clone()
    }
}

/// Absent for what is not kept.
fn place(build: &Build, purpose: &str) -> Option<PathBuf> {
    let job = build.job;
    let Program::Command(invocation) = &job.program else {
        return None;
    };
    // Programs are known by their size and time, since they are too large to read for this.
    let programs = invocation.tools_and_libraries().chain(env::current_exe());
    let stamps = programs.map(|file| {
        file.metadata()
            .map(|it| (it.len(), it.modified().ok()))
            .ok()
    });
    let options = (
        purpose,
        job.debug_info,
        job.max_elements,
        &job.launches,
        job.tuning.as_ref().map(|file| &file.tuning),
        &job.compiler.name,
    );
    let key = format!(
        "{:?}",
        (invocation.whole("-S"), Vec::from_iter(stamps), options)
    );
    let name = user_cache::digest(key.as_bytes()) + ".json";
    Some(user_cache::directory("results").ok()?.join(name))
}
