//! Reads what `--launches` names: recordings, and the traces of profilers. A trace is read as a stream, and summed up as it goes.

mod database;
mod json;
mod table;
mod trace;

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytes;
use estimate::total::Calls;
use flate2::bufread::MultiGzDecoder;

use crate::model::Launch;
use crate::model::observed::{Counted, Observed, RecordedKernel};
use crate::store::recording::{self, Recording};
use crate::system::{Observer, files};
use trace::Trace;

const HEAD_BYTES: u64 = 4096;
const FORMATS: &str =
    "a recording, rocprofv3's kernel trace as CSV, JSON or database, or PyTorch's trace";

/// The calls and the times of several files add up.
pub fn read_launches(paths: &[PathBuf], observer: &dyn Observer) -> Result<Observed> {
    let (mut observed, mut trace, mut seen) = (Observed::default(), Trace::default(), Vec::new());
    for path in paths {
        let real = path.canonicalize().unwrap_or(path.clone());
        if !seen.contains(&real) {
            seen.push(real);
            add(path, &mut observed, &mut trace, observer)
                .with_context(|| path.display().to_string())?;
            observed.files.push(path.clone());
        }
    }
    trace.finish(&mut observed);
    ensure!(
        !observed.recorded.is_empty() || !observed.traced.is_empty(),
        "{}: it has no launch of a kernel",
        paths[0].display()
    );
    Ok(observed)
}

/// How its text begins, and the whole of that as UTF-8.
fn open(path: &Path) -> Result<(Vec<u8>, impl Read + use<>)> {
    let mut file = BufReader::new(File::open(path)?);
    let bytes: Box<dyn Read> = match file.fill_buf()?.starts_with(b"\x1f\x8b") {
        true => Box::new(MultiGzDecoder::new(file)),
        false => Box::new(file),
    };
    let mut text = DecodeReaderBytes::new(bytes);
    let head = files::read_stream(text.by_ref().take(HEAD_BYTES), 0)?;
    Ok((head.clone(), Cursor::new(head).chain(text)))
}

fn begins_a_recording(head: &[u8]) -> bool {
    let text = String::from_iter(String::from_utf8_lossy(head).split_whitespace());
    text.contains(&format!("\"kind\":\"{}\"", recording::KIND))
}

pub fn is_recording(path: &Path) -> bool {
    open(path).is_ok_and(|(head, _)| begins_a_recording(&head))
}

fn add(
    path: &Path,
    observed: &mut Observed,
    trace: &mut Trace,
    observer: &dyn Observer,
) -> Result<()> {
    let (head, text) = open(path)?;
    let start = String::from_utf8_lossy(&head);
    let start = start.trim_start_matches('\u{feff}').trim_start();
    if start.is_empty() {
        bail!("the file is empty");
    } else if begins_a_recording(&head) {
        add_recording(
            path,
            &files::text(&files::read_stream(text, 0)?),
            observed,
            observer,
        )
    } else if head.starts_with(b"SQLite format 3\0") {
        database::read(path, trace)
    } else if start.starts_with('{') {
        json::read(text, trace).with_context(|| format!("it is damaged, or not {FORMATS}"))
    } else if head.starts_with(b"PK\x03\x04") || head.starts_with(b"\xd0\xcf\x11\xe0") {
        bail!("it is a spreadsheet's own file, or a zip file; give {FORMATS}")
    } else {
        table::read(path, start, text, trace)
    }
}

fn add_recording(
    path: &Path,
    text: &str,
    observed: &mut Observed,
    observer: &dyn Observer,
) -> Result<()> {
    let recording = Recording::parse(text)?;
    let entries = recording.data(path).unwrap_or_else(|error| {
        let name = recording::data_path(path);
        observer.warning(&format!(
            "cannot read {}, so estimates that need the program's data are assumed: {error:#}",
            name.display()
        ));
        Vec::new()
    });
    let partial = recording.cut_short.iter().map(|clause| {
        format!(
            "{} may lack launches: the program {clause}.",
            path.display()
        )
    });
    observed.caveats.extend(partial);
    observed.processor.get_or_insert(recording.target.clone());
    observed.recordings += 1;
    for stored in &recording.launches {
        let [grid, block] = [stored.grid, stored.block]
            .map(|axes| axes.to_vec().try_into().map_err(anyhow::Error::msg));
        let launch = Launch {
            grid: Some(grid?),
            block: Some(block?),
            dynamic_lds_bytes: Some(stored.dynamic_lds_bytes),
            recorded: Some(
                stored
                    .recorded(
                        &entries,
                        recording.data_digest.as_deref().unwrap_or_default(),
                    )?
                    .into(),
            ),
            ..Launch::default()
        };
        let launch = Launch {
            gpu: recording.gpu.clone(),
            ..launch.checked()?
        };
        ensure!(stored.calls > 0, "a launch has no calls");
        let own = observed.recorded.entry(stored.kernel.clone()).or_default();
        let at = own
            .iter()
            .position(|kernel| kernel.specialisation == stored.specialisation)
            .unwrap_or_else(|| {
                own.push(RecordedKernel {
                    specialisation: stored.specialisation.clone(),
                    launches: Vec::new(),
                });
                own.len() - 1
            });
        own[at].launches.push(Counted {
            launch,
            calls: Calls {
                count: stored.calls as f64,
                is_sample: stored.sample,
            },
        });
    }
    Ok(())
}
