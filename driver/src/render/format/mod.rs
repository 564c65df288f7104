//! One file for each format, and for each kind of result a list of the formats that can show it.

mod csv;
mod html;
mod json;
mod junit;
mod markdown;
mod sarif;

use anyhow::Result;

use super::page::Page;
use super::{View, comparison, doctor, estimate, explain, frame, pressure, report, tuning};
use crate::check::Comparison;
use crate::model::explanation::Explained;
use crate::model::pressure::Held;
use crate::model::tuning::Tuned;
use crate::model::{Diagnosis, Estimated, Frames, Report};

/// A format's name, and what writes a `T` in it.
pub type Format<T> = (&'static str, fn(&T, &View) -> Result<String>);

/// A command's result. Every one can also be shown as `text`.
pub trait Shown: Sized + 'static {
    const FORMATS: &[Format<Self>];

    fn page(&self, view: &View) -> Page;
}

impl Shown for Report {
    const FORMATS: &[Format<Self>] = &[
        ("csv", csv::report),
        ("html", html::report),
        ("json", json::report),
        ("markdown", markdown::report),
        ("sarif", sarif::findings),
    ];

    fn page(&self, view: &View) -> Page {
        report::page(self, view)
    }
}

impl Shown for Comparison {
    const FORMATS: &[Format<Self>] = &[
        ("html", html::comparison),
        ("json", json::comparison),
        ("junit", junit::comparison),
        ("markdown", markdown::comparison),
    ];

    fn page(&self, view: &View) -> Page {
        comparison::page(self, view, false)
    }
}

impl Shown for Report<Estimated> {
    const FORMATS: &[Format<Self>] = &[("html", html::estimates), ("json", json::estimates)];

    fn page(&self, view: &View) -> Page {
        estimate::page(self, view)
    }
}

impl Shown for Report<Explained> {
    const FORMATS: &[Format<Self>] = &[
        ("html", html::explanations),
        ("json", json::explanations),
        ("sarif", sarif::explanations),
    ];

    fn page(&self, view: &View) -> Page {
        explain::page(self, view)
    }
}

impl Shown for Report<Held> {
    const FORMATS: &[Format<Self>] = &[("html", html::registers), ("json", json::registers)];

    fn page(&self, view: &View) -> Page {
        pressure::page(self, view)
    }
}

impl Shown for Report<Tuned> {
    const FORMATS: &[Format<Self>] = &[("json", json::tunings)];

    fn page(&self, _: &View) -> Page {
        tuning::page(self)
    }
}

impl Shown for Frames {
    const FORMATS: &[Format<Self>] = &[("json", json::whole)];

    fn page(&self, _: &View) -> Page {
        frame::page(&self.functions)
    }
}

impl Shown for Diagnosis {
    const FORMATS: &[Format<Self>] = &[("json", json::whole)];

    fn page(&self, _: &View) -> Page {
        doctor::page(self)
    }
}
