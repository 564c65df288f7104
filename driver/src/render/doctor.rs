//! `doctor` for people: a row for each compiler.

use super::page::{Align, Page, Span, Table};
use super::style::{DIM, GOOD};
use crate::model::Diagnosis;

pub fn page(diagnosis: &Diagnosis) -> Page {
    let mut page = Page::default();
    page.line([match (&diagnosis.llvm, &diagnosis.llvm_problem) {
        (Some(llvm), _) => {
            format!("Without --compiler or -p, wavefit compiles with {llvm}.").into()
        }
        (_, problem) => format!(
            "wavefit has no LLVM of its own: {}.",
            problem.as_deref().unwrap_or_default()
        )
        .into(),
    }]);
    page.line(["Reading built code needs no compiler.".into()]);
    page.gap();
    if diagnosis.compilers.is_empty() {
        page.line(["No clang was found. `wavefit doctor --compiler PATH` examines one.".into()]);
        return page;
    }
    let answer = |works| {
        if works {
            Span::styled("yes", GOOD)
        } else {
            Span::styled("no", DIM)
        }
    };
    let rows = diagnosis.compilers.iter().map(|compiler| {
        let mut row = vec![
            Span::name(&compiler.path),
            compiler.name.as_deref().unwrap_or("?").into(),
        ];
        row.extend(
            [
                compiler.figures,
                compiler.exact_causes,
                compiler.plugin,
                compiler.launcher,
            ]
            .map(answer),
        );
        row
    });
    let titles = [
        "compiler",
        "version",
        "figures",
        "exact causes",
        "-fpass-plugin",
        "wavefit cc",
    ];
    page.table(Table {
        columns: titles.map(|title| (title, Align::Left)).into(),
        rows: rows.collect(),
    });
    page.gap();
    for compiler in &diagnosis.compilers {
        if let Some(problem) = &compiler.problem {
            page.line([Span::name(&compiler.path), format!(": {problem}").into()]);
        }
    }
    page
}
