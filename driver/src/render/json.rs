//! JSON documents. Each begins with `"schema"`.

use serde::Serialize;

use crate::model::{Failure, Finding, Kernel, Report, SCHEMA};

/// `body` must serialise as an object.
pub fn document(body: &impl Serialize) -> String {
    #[derive(Serialize)]
    struct Document<T> {
        schema: u32,
        #[serde(flatten)]
        body: T,
    }
    serde_json::to_string_pretty(&Document {
        schema: SCHEMA,
        body,
    })
    .expect("keys are strings")
        + "\n"
}

/// A kernel as every document shows it.
#[derive(Serialize)]
pub struct NamedKernel<'a> {
    readable_name: String,
    #[serde(flatten)]
    kernel: &'a Kernel,
}

impl<'a> From<&'a Kernel> for NamedKernel<'a> {
    fn from(kernel: &'a Kernel) -> Self {
        NamedKernel {
            readable_name: kernel.readable_name(),
            kernel,
        }
    }
}

pub fn report(report: &Report) -> String {
    #[derive(Serialize)]
    struct Body<'a> {
        kernels: Vec<NamedKernel<'a>>,
        other_findings: &'a [Finding],
        toolchain: Vec<&'a String>,
        errors: &'a [Failure],
    }
    document(&Body {
        kernels: report.kernels.iter().map(NamedKernel::from).collect(),
        other_findings: &report.other_findings,
        toolchain: report.toolchain.iter().collect(),
        errors: &report.errors,
    })
}
