//! Pages for a terminal.

use crate::render::{
    ForEstimates, Format, comparison, doctor, estimate, explain, frame, pressure, report, tuning,
};

inventory::submit!(Format {
    is_styled: true,
    report: Some(|result, view| Ok(report::page(result, view).text())),
    comparison: Some(|result, view| {
        Ok(comparison::page(result, view, false)
            .text()
            .trim_end()
            .to_owned()
            + "\n")
    }),
    explanation: Some(|result, _| Ok(explain::page(result).text())),
    registers: Some(|result, _| Ok(pressure::page(result).text())),
    tuning: Some(|result, _| Ok(tuning::page(result).text())),
    frames: Some(|result, _| Ok(frame::page(&result.functions).text())),
    diagnosis: Some(|result, _| Ok(doctor::page(result).text())),
    ..Format::named("text")
});
inventory::submit!(ForEstimates("text", |result, view| Ok(estimate::page(
    result, view
)
.text())));
