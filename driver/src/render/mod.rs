//! Turns results into text. The caller decides where the text goes.
//!
//! `format/` has a file for each format. The other files lay out the pages for people, which the
//! text and Markdown formats share.

mod answer;
mod application;
mod comparison;
mod doctor;
mod estimate;
mod explain;
mod format;
mod frame;
mod names;
pub mod page;
mod pressure;
mod report;
mod snippet;
pub mod style;
mod summary;
mod tuning;

use std::cmp::Reverse;
use std::path::Path;

pub use format::{Format, Shown};
use names::Names;
use page::{Page, Span};

use crate::check::Comparison;
use crate::model::observation::Entry;
use crate::model::{Figure, Kernel, Report, Target};
use crate::request::Request;

/// What puts a kernel first.
#[derive(Clone, Copy)]
pub enum Order {
    Severity,
    Time,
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
    /// The condition that the kernels were chosen by.
    pub condition: Option<String>,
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
            condition: None,
            update_command: None,
        }
    }

    fn order<K>(&self, report: &Report<K>) -> Option<Order> {
        self.sort
            .or(report.application.as_ref().map(|_| Order::Time))
    }

    fn kernels<'r, K: AsRef<Kernel>>(&self, report: &'r Report<K>) -> Vec<&'r K> {
        let mut kernels = Vec::from_iter(&report.kernels);
        let is_cut = self.top.is_some_and(|top| top < kernels.len());
        match self.order(report).or(is_cut.then_some(Order::Severity)) {
            Some(Order::Time) => kernels.sort_by_cached_key(|row| row.as_ref().by_time()),
            Some(Order::Severity) => kernels.sort_by_cached_key(|row| row.as_ref().severity()),
            Some(Order::By(figure)) => kernels.sort_by_key(|row| {
                let value = row.as_ref().figures.get(figure);
                Reverse(value.map(|value| figure.loss(0, value)))
            }),
            None => {}
        }
        kernels.truncate(self.top.unwrap_or(usize::MAX));
        kernels
    }

    /// All of them, in the order to show them in.
    fn entries<'c>(&self, comparison: &'c Comparison) -> Vec<&'c Entry> {
        let mut entries = Vec::from_iter(&comparison.entries);
        match self.sort {
            Some(Order::By(figure)) => entries.sort_by_key(|entry| Reverse(entry.loss(figure))),
            Some(Order::Time) => entries.sort_by_cached_key(|entry| entry.kernel.by_time()),
            Some(Order::Severity) | None => {}
        }
        entries
    }

    /// The next step. A long symbol is cut to what tells it from the others.
    fn suggest<'k>(&self, page: &mut Page, kernel: &Kernel, all: impl Iterator<Item = &'k Kernel>) {
        let short = (kernel.name.len() > self.width / 2)
            .then(|| Names::among(all).short(kernel, self.width / 2));
        let command =
            Span::name(self.explain_command(kernel, short.as_ref().unwrap_or(&kernel.name)));
        page.lead(|page| page.line(["For causes and remedies: ".into(), command]));
    }

    /// The options that left kernels out, and those that state a launch.
    fn options(&self) -> Option<String> {
        let request = self.request;
        let words = request
            .kernels
            .texts()
            .map(|pattern| format!("--kernel={pattern}"))
            .chain(
                self.condition
                    .iter()
                    .map(|condition| format!("--where={condition}")),
            )
            .chain(
                request
                    .exclude
                    .texts()
                    .map(|pattern| format!("--exclude={pattern}")),
            )
            .chain(request.launches.every_kernel.flags());
        Some(crate::text::shell_line(words)).filter(|line| !line.is_empty())
    }

    /// The command that explains a kernel, as it was built for this result.
    fn explain_command(&self, kernel: &Kernel, pattern: &str) -> String {
        let request = self.request;
        let mut words = vec!["wavefit".to_owned(), "explain".into()];
        if Path::new(&kernel.file).is_file() {
            words.push(kernel.file.clone());
        } else {
            words.extend(request.paths.iter().map(|path| path.display().to_string()));
        }
        let mut targets = request.targets.iter();
        let target = targets.find(|asked| asked.agrees_with(&kernel.target_id()));
        let target = target.map_or(kernel.target.clone(), Target::to_string);
        words.extend(["--kernel", pattern, "--target", &target].map(String::from));
        for (flag, path) in [("-p", &request.build), ("--compiler", &request.compiler)] {
            if let Some(path) = path {
                words.extend([flag.to_owned(), path.display().to_string()]);
            }
        }
        words.extend(request.no_opt.then(|| "--no-opt".into()));
        let mut launch = kernel.launch.clone();
        if let Some(observed) = request
            .launches
            .observed
            .as_ref()
            .filter(|_| kernel.usage.is_some())
        {
            words.extend(
                observed
                    .files
                    .iter()
                    .map(|file| format!("--launches={}", file.display())),
            );
            launch = request.launches.stated_for(kernel);
        }
        for refusal in kernel
            .estimate()
            .iter()
            .flat_map(|estimate| &estimate.refused)
        {
            launch.arguments.retain(|(key, _)| *key != refusal.key);
        }
        words.extend(launch.flags());
        let flags = &request.clang_flags;
        words.extend((!flags.is_empty()).then(|| "--".into()));
        words.extend(flags.iter().map(|flag| flag.to_string_lossy().into_owned()));
        crate::text::shell_line(words)
    }
}
