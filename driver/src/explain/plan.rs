//! The settings that a trial makes together, and what they are called.

use amdgpu::setting::{DROP_VOLATILE, INLINE, Setting, UNROLL};

use crate::model::explanation::RemedyKind;

/// Sorted by their kinds.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Plan(Vec<(RemedyKind, Setting)>);

pub fn kind(setting: Setting) -> RemedyKind {
    match setting {
        Setting::Passes => RemedyKind::Passes,
        Setting::MaxElements(_) => RemedyKind::Gate,
        UNROLL => RemedyKind::Unroll,
        INLINE => RemedyKind::Inline,
        DROP_VOLATILE => RemedyKind::DropVolatile,
        Setting::WavesPerEu(_) => RemedyKind::WavesPerEu,
        Setting::BlockSize(_) => RemedyKind::LaunchBound,
        _ => RemedyKind::Tuning,
    }
}

impl FromIterator<Setting> for Plan {
    fn from_iter<I: IntoIterator<Item = Setting>>(settings: I) -> Plan {
        let mut sorted = Vec::from_iter(settings.into_iter().map(|each| (kind(each), each)));
        sorted.sort();
        Plan(sorted)
    }
}

impl Plan {
    pub fn settings(&self) -> impl Iterator<Item = Setting> {
        self.0.iter().map(|each| each.1)
    }

    pub fn with(&self, setting: Setting) -> Plan {
        self.settings().chain([setting]).collect()
    }

    pub fn kind(&self) -> RemedyKind {
        match self.0[..] {
            [(kind, _)] => kind,
            _ => RemedyKind::Combination,
        }
    }
}
