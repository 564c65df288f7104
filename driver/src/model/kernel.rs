//! One measured kernel: its figures, its launch, and its estimate or the reason that it has none.

use std::sync::Arc;

use estimate::result::Detail;

use super::observed::Usage;
use super::pressure::Pressure;
use super::{Allocation, Estimate, Figures, Finding, Launch, OccupancyLimit, Ratio, Slowdown};
use super::{Target, readable_name};

/// A kernel as it ships.
#[derive(Clone, Debug, Default)]
pub struct Kernel {
    pub file: String,
    /// The symbol.
    pub name: String,
    /// The processor, such as `gfx942`.
    pub target: String,
    /// Such as `xnack-`, where its code is only for that setting.
    pub target_features: Vec<String>,
    /// What tells this kernel from others of its name: a Triton configuration, target features, `#2`.
    pub variant: Option<String>,
    pub figures: Figures,
    /// How many of its scratch loads and stores are inside a loop. Absent where it has none at all.
    pub scratch_in_loops: Option<u32>,
    pub max_workgroup_size: Option<u32>,
    /// The threads in a block that `occupancy` assumes.
    pub block_size: Option<u32>,
    pub occupancy_limit: Option<OccupancyLimit>,
    /// Triton's: a hash of the types, the constants and the options that it was compiled for.
    pub specialisation: Option<String>,
    /// What is known of its launch, or of the largest of several.
    pub launch: Launch,
    /// Present where a recording or a trace has it.
    pub usage: Option<Arc<Usage>>,
    /// Of the time of all that those have.
    pub share: Option<f64>,
    pub allocation: Option<Allocation>,
    pub time: Time,
    /// It stands for the machine code and the launch, so a kernel with the same need not be run again.
    pub digest: Option<String>,
    /// Present where its live registers were analysed.
    pub pressure: Option<Box<Pressure>>,
    /// What the passes said of it.
    pub findings: Vec<Finding>,
    /// Present where it was built both with the passes and without.
    pub other: Option<Box<OtherBuild>>,
    /// Absent for a kernel that was read as machine code, and not compiled here.
    pub size: Option<Size>,
}

#[derive(Clone, Debug, Default)]
pub enum Time {
    #[default]
    NotAsked,
    Estimated(Arc<Estimate>),
    /// Why the model has no answer for this kernel.
    Unknown(String),
    /// Why its code could not be read.
    Unread(String),
    /// The same, where this machine lacks the tool for that.
    NoDisassembler(String),
}

/// The build of a kernel that does not ship.
#[derive(Clone, Debug)]
pub struct OtherBuild {
    pub kernel: Kernel,
    /// If so, what ships is stock.
    pub has_passes: bool,
    /// The time with the passes, over stock's.
    pub time_ratio: Option<f64>,
}

impl OtherBuild {
    /// The kind of the finding which says that the passes would change a kernel that ships as stock.
    pub const STOCK_SHIPS: &str = "ShipsAsStock";
}

/// Of a kernel and all that it calls.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    pub instructions: usize,
    /// The same, with each counted several times for each loop around it.
    pub weight: f64,
}

impl AsRef<Kernel> for Kernel {
    fn as_ref(&self) -> &Kernel {
        self
    }
}

impl AsMut<Kernel> for Kernel {
    fn as_mut(&mut self) -> &mut Kernel {
        self
    }
}

impl Kernel {
    /// The symbol as its author wrote it, without parameter types.
    pub fn readable_name(&self) -> String {
        readable_name(&self.name)
    }

    /// The readable name and the variant.
    pub fn title(&self) -> String {
        self.readable_name() + &self.variant_in_brackets()
    }

    pub(crate) fn variant_in_brackets(&self) -> String {
        String::from_iter(self.variant.iter().map(|variant| format!(" [{variant}]")))
    }

    /// Whether a pattern with `*` and `?` matches the symbol, the readable name or the title.
    pub fn matches(&self, pattern: &wildmatch::WildMatch) -> bool {
        pattern.matches(&self.name)
            || pattern.matches(&self.readable_name())
            || (self.variant.is_some() && pattern.matches(&self.title()))
    }

    /// The processor with its features.
    pub fn target_id(&self) -> Target {
        Target {
            processor: self.target.clone(),
            features: self.target_features.clone(),
        }
    }

    /// Whether its variant came from Triton's `.json`, as its dynamic LDS then did.
    pub(crate) fn has_triton_options(&self) -> bool {
        self.variant.iter().any(|text| text.contains("warps="))
    }

    pub(crate) fn is_triton(&self) -> bool {
        self.has_triton_options()
            || [".amdgcn", ".llir"]
                .iter()
                .any(|end| self.file.ends_with(end))
    }

    pub(crate) fn add_to_variant(&mut self, text: &str) {
        self.variant = Some(match self.variant.take() {
            Some(variant) => format!("{variant} {text}"),
            None => text.to_owned(),
        });
    }

    pub fn estimate(&self) -> Option<&Estimate> {
        match &self.time {
            Time::Estimated(estimate) => Some(estimate),
            _ => None,
        }
    }

    /// Why it has none, if one was asked for.
    pub fn no_estimate(&self) -> Option<&str> {
        match &self.time {
            Time::Unknown(why) | Time::Unread(why) | Time::NoDisassembler(why) => Some(why),
            Time::NotAsked | Time::Estimated(_) => None,
        }
    }

    pub fn detail(&self) -> Option<&Detail> {
        self.estimate()?.detail.as_ref()
    }

    /// Those that matter, the costliest first.
    pub fn slowdowns(&self) -> impl Iterator<Item = &Slowdown> {
        let all = self
            .estimate()
            .map_or(&[][..], |estimate| &estimate.slowdowns);
        all.iter().filter(|slowdown| slowdown.matters)
    }

    /// Those, and the ones that would matter for a small grid.
    pub fn possible_slowdowns(&self) -> impl Iterator<Item = &Slowdown> {
        let all = self
            .estimate()
            .into_iter()
            .flat_map(|estimate| &estimate.slowdowns);
        all.filter(|slowdown| slowdown.may_matter())
    }

    pub(crate) fn slowdowns_mut(&mut self) -> impl Iterator<Item = &mut Slowdown> {
        let estimate = match &mut self.time {
            Time::Estimated(estimate) => Some(Arc::make_mut(estimate)),
            _ => None,
        };
        estimate
            .into_iter()
            .flat_map(|estimate| &mut estimate.slowdowns)
    }

    /// How often a wave waits for memory before it can ask for more.
    pub fn round_trips(&self) -> Option<f64> {
        Some(self.detail()?.executed.round_trips)
    }

    /// Its time as a multiple of another build's.
    pub fn time_against(&self, other: &Kernel) -> Option<Ratio> {
        self.estimate()?.against(other.estimate()?)
    }

    /// The build with the passes if there is one, whether or not it ships.
    pub fn with_passes(&self) -> &Kernel {
        let other = self.other.as_ref().filter(|other| other.has_passes);
        other.map_or(self, |other| &other.kernel)
    }

    /// The build without the passes, where there are two.
    pub fn stock(&self) -> Option<&Kernel> {
        let other = self.other.as_ref()?;
        Some(if other.has_passes {
            self
        } else {
            &other.kernel
        })
    }

    /// The time with the passes, over stock's.
    pub fn time_ratio(&self) -> Option<f64> {
        self.other.as_ref()?.time_ratio
    }

    /// The name of every source file that its analyses point into.
    pub(crate) fn files(&mut self) -> Vec<&mut String> {
        let mut files = Vec::from_iter(self.pressure.iter_mut().flat_map(|held| held.files()));
        if let Time::Estimated(estimate) = &mut self.time {
            files.extend(Arc::make_mut(estimate).files());
        }
        files
    }
}
