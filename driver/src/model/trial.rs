//! A kernel that was built differently, held against its original.

use amdgpu::setting::Setting;

use super::{Figures, Kernel, Ratio};

#[derive(Clone, Debug)]
pub struct Trial {
    pub kernel: Kernel,
    /// What a tuning gave it.
    pub settings: Vec<Setting>,
    pub ratios: Ratios,
}

/// What a build costs, as multiples of what another does.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ratios {
    /// Loop-weighted instructions.
    pub weight: Option<f64>,
    pub time: Option<Ratio>,
}

impl Trial {
    pub fn new(kernel: Kernel, settings: Vec<Setting>, original: &Kernel) -> Trial {
        let sizes = kernel.size.zip(original.size);
        let ratios = Ratios {
            weight: sizes.map(|(new, old)| new.weight.max(1.0) / old.weight.max(1.0)),
            time: kernel.time_against(original),
        };
        Trial {
            kernel,
            settings,
            ratios,
        }
    }

    pub fn figures(&self) -> &Figures {
        &self.kernel.figures
    }

    /// For the grid, or else with the GPU full.
    pub fn time_ratio(&self) -> Option<f64> {
        Some(self.ratios.time?.whole)
    }
}
