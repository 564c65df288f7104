//! Turns results into text. The caller decides where the text goes.
//!
//! `format/` has a file for each format. The other files lay out the pages for people, which the
//! text and Markdown formats share.

mod comparison;
mod doctor;
mod estimate;
mod explain;
mod format;
mod frame;
mod names;
mod page;
mod pressure;
mod report;
mod snippet;
#[cfg_attr(not(feature = "helpers"), doc(hidden))]
pub mod style;
mod summary;
mod tuning;

use std::cmp::Reverse;
use std::path::Path;

use anyhow::Result;

use crate::check::{Comparison, Entry};
use crate::model::frame::Frames;
use crate::model::{Diagnosis, Figure, Kernel, Launch, Report, Target};
use crate::request::Request;

pub type Render<T> = fn(&T, &View) -> Result<String>;

/// A form of output, with a function for each kind of result that it can show.
pub struct Format {
    pub name: &'static str,
    /// Whether its text has a terminal's colours in it.
    pub is_styled: bool,
    pub report: Option<Render<Report>>,
    pub comparison: Option<Render<Comparison>>,
    pub explanation: Option<Render<Report>>,
    pub registers: Option<Render<Report>>,
    pub tuning: Option<Render<Report>>,
    pub frames: Option<Render<Frames>>,
    pub diagnosis: Option<Render<Diagnosis>>,
}

/// A format's function for estimates. Programs write a `Format` out whole, so that can gain no field.
struct ForEstimates(&'static str, Render<Report>);

inventory::collect!(Format);
inventory::collect!(ForEstimates);

impl Format {
    const fn named(name: &'static str) -> Format {
        Format {
            name,
            is_styled: false,
            report: None,
            comparison: None,
            explanation: None,
            registers: None,
            tuning: None,
            frames: None,
            diagnosis: None,
        }
    }

    /// For the result of [`estimate`](crate::estimate()).
    pub fn estimate(&self) -> Option<Render<Report>> {
        let mut all = inventory::iter::<ForEstimates>.into_iter();
        Some(all.find(|each| each.0 == self.name)?.1)
    }

    /// Every format, in the order of their names.
    pub fn all() -> Vec<&'static Format> {
        let mut formats = Vec::from_iter(inventory::iter::<Format>);
        formats.sort_by_key(|format| format.name);
        formats
    }
}

/// What puts a kernel first.
#[derive(Clone, Copy)]
pub enum Order {
    Severity,
    /// The worst in this figure.
    By(Figure),
}

/// How much of a result to show, and what is needed to suggest the next command.
pub struct View<'a> {
    pub request: &'a Request,
    pub sort: Option<Order>,
    /// Fold the kernels of each template together.
    pub groups: bool,
    /// The columns that text should fit in.
    pub width: usize,
    /// List at most this many kernels.
    pub top: Option<usize>,
    /// For a check against a baseline: the command that accepts the figures.
    pub update_command: Option<String>,
}

impl<'a> View<'a> {
    pub fn new(request: &'a Request) -> View<'a> {
        View {
            request,
            sort: None,
            groups: false,
            width: 120,
            top: None,
            update_command: None,
        }
    }

    fn kernels<'r>(&self, report: &'r Report) -> Vec<&'r Kernel> {
        let mut kernels = Vec::from_iter(&report.kernels);
        let is_cut = self.top.is_some_and(|top| top < kernels.len());
        if matches!(self.sort, Some(Order::Severity)) || self.sort.is_none() && is_cut {
            kernels.sort_by_cached_key(|kernel| kernel.severity());
        }
        if let Some(Order::By(figure)) = self.sort {
            let badness = |value| figure.loss(0, value);
            kernels
                .sort_by_key(|kernel| Reverse(kernel.shipped_figures().get(figure).map(badness)));
        }
        kernels.truncate(self.top.unwrap_or(usize::MAX));
        kernels
    }

    /// All of them, in the order to show them in.
    fn entries<'c>(&self, comparison: &'c Comparison) -> Vec<&'c Entry> {
        let mut entries = Vec::from_iter(&comparison.entries);
        if let Some(Order::By(figure)) = self.sort {
            entries.sort_by_key(|entry| Reverse(entry.loss(figure)));
        }
        entries
    }

    /// The command that explains a kernel, as it was built for this result.
    fn explain_command(&self, kernel: &Kernel) -> String {
        self.explain_command_for(kernel, &kernel.name)
    }

    fn explain_command_for(&self, kernel: &Kernel, pattern: &str) -> String {
        let request = self.request;
        let mut words = vec!["wavefit".to_owned(), "explain".into()];
        if Path::new(&kernel.file).is_file() {
            words.push(kernel.file.clone());
        } else {
            words.extend(request.paths.iter().map(|path| path.display().to_string()));
        }
        let target = request
            .targets
            .iter()
            .find(|t| t.agrees_with(&kernel.target_id()));
        let target = target.map_or(kernel.target.clone(), Target::to_string);
        words.extend(["--kernel", pattern, "--target", &target].map(String::from));
        for (flag, path) in [("-p", &request.build), ("--compiler", &request.compiler)] {
            words.extend(
                path.iter()
                    .flat_map(|path| [flag.to_owned(), path.display().to_string()]),
            );
        }
        words.extend(request.no_opt.then(|| "--no-opt".into()));
        let Launch {
            block_size,
            dynamic_lds_bytes,
        } = request.launches.every_kernel;
        words.extend(block_size.map(|size| format!("--block-size={size}")));
        words.extend(dynamic_lds_bytes.map(|bytes| format!("--dynamic-lds={bytes}")));
        let flags = &request.clang_flags;
        words.extend((!flags.is_empty()).then(|| "--".into()));
        words.extend(flags.iter().map(|flag| flag.to_string_lossy().into_owned()));
        crate::text::shell_line(words)
    }
}
