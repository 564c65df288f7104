//! A report shows what the passes would make of a build that has none. Ranks and checks go by what it ships.

use std::borrow::Cow;

use super::{Figures, Finding, Kernel, Report, Severity};

/// The finding that marks a kernel whose `stock` figures are those that ship.
const SHIPS_AS_STOCK: &str = "ShipsAsStock";

impl Kernel {
    pub(crate) fn shipped_figures(&self) -> &Figures {
        let is_marked = self.findings.iter().any(|it| it.kind == SHIPS_AS_STOCK);
        self.stock
            .as_ref()
            .filter(|_| is_marked)
            .unwrap_or(&self.figures)
    }

    pub(crate) fn shipped(&self) -> Cow<'_, Kernel> {
        let figures = self.shipped_figures();
        if *figures == self.figures {
            return Cow::Borrowed(self);
        }
        let mut kernel = Kernel {
            figures: figures.clone(),
            stock: None,
            findings: Vec::new(),
            ..self.clone()
        };
        if let Some(own) = &mut kernel.allocation {
            let dynamic = self.launch.dynamic_lds_bytes.unwrap_or(0);
            own.static_lds_bytes = figures.lds_bytes.unwrap_or(0).saturating_sub(dynamic);
            (own.reserved_vgpr, own.reserved_sgpr) = (0, 0);
        }
        // That gives its next step. The occupancy itself was measured.
        kernel.set_launch(self.launch);
        kernel.figures.clone_from(figures);
        Cow::Owned(kernel)
    }
}

impl Report {
    pub(crate) fn set_shipped_stock(&mut self, stock: &Report) {
        self.set_stock(stock);
        for kernel in &mut self.kernels {
            if kernel.stock.as_ref().is_none_or(|it| *it == kernel.figures) {
                continue;
            }
            let shipped = stock.kernels.iter().find(|it| it.name == kernel.name);
            kernel.scratch_in_loops = shipped.and_then(|it| it.scratch_in_loops);
            let name = kernel.readable_name();
            kernel.findings.insert(0, Finding {
                severity: Severity::Note,
                kind: SHIPS_AS_STOCK.into(),
                function: kernel.name.clone(),
                location: None,
                message: format!("'{name}' ships with its stock figures, since the build does not use the passes"),
                variable: None,
                bytes: None,
                index: None,
                outcome: None,
                reason: None,
            });
        }
    }

    pub(crate) fn keep_shipped(&mut self) {
        for kernel in &mut self.kernels {
            if let Cow::Owned(shipped) = kernel.shipped() {
                *kernel = shipped;
            }
        }
    }
}
