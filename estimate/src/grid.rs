//! How a kernel's work-groups fill the GPU, and how long they then take.

use anyhow::Result;

use crate::arguments::Arguments;
use crate::code::Code;
use crate::cost::{Company, Cost, Machine};
use crate::given::{Defaults, Given};
use crate::groups::Sample;
use crate::launch::volume;
use crate::model::Profile;
use crate::result::Timing;
use crate::reuse::Reuse;
use crate::run::Run;
use amdgpu::product::LAUNCH_SECONDS;
use wave::dry::Event;

/// A grid bounds a kernel if a full GPU would take less than this share of the time for each group.
const FULL_ENOUGH: f64 = 0.6;

/// How the work-groups of a kernel fill a GPU.
#[derive(Clone, Copy)]
struct Packing {
    /// A compute unit, or two that act as one.
    units: f64,
    groups_in_unit: f64,
    /// What one work-group adds to each SIMD of its unit.
    waves_for_group: f64,
}

/// A kernel on a GPU, under one set of defaults.
pub struct Grid<'a> {
    pub code: &'a Code<'a>,
    pub given: &'a Given<'a>,
    pub run: Run,
    reuse: Reuse,
    /// One for each of the run's samples.
    pub profiles: Vec<Profile>,
    packing: Packing,
    /// How many there are, if that is stated.
    pub groups: Option<f64>,
}

impl<'a> Grid<'a> {
    pub fn new(
        code: &'a Code<'a>,
        given: &'a Given<'a>,
        arguments: &Arguments,
        defaults: &Defaults,
    ) -> Result<Grid<'a>> {
        let (product, gpu) = (given.product, given.gpu);
        let run = Run::new(code, given, arguments, defaults)?;
        let packing = Packing {
            units: f64::from(product.compute_units / gpu.units()),
            groups_in_unit: (given.resident_groups)(run.start.threads() as u32)?.into(),
            waves_for_group: run.start.waves() as f64 / f64::from(gpu.simds()),
        };
        let groups = given.launch.grid.map(|grid| volume(grid.axes()));
        let mut grid = Grid {
            code,
            given,
            reuse: Reuse::of(code, &run, product, groups.is_some(), packing.resident()),
            run,
            profiles: Vec::new(),
            packing,
            groups,
        };
        let profile = |(at, sample): (usize, &Sample)| {
            let mut profile = Profile::of(code, &sample.trace, &grid.machine(sample), &|_, _| {});
            // Only the typical group is looked at line by line.
            if at > 0 {
                profile.sites = Vec::new();
            }
            profile
        };
        grid.profiles = grid
            .run
            .groups
            .samples
            .iter()
            .enumerate()
            .map(profile)
            .collect();
        Ok(grid)
    }

    /// On a SIMD, while the GPU is full.
    pub fn waves(&self) -> f64 {
        self.packing.groups_in_unit * self.packing.waves_for_group
    }

    pub fn machine(&self, sample: &Sample) -> Machine<'_> {
        let (groups, packing) = (self.groups.unwrap_or(f64::INFINITY), self.packing);
        let groups_for_unit = (groups / packing.units).ceil();
        let company = Company {
            groups_in_unit: packing.groups_in_unit.min(groups_for_unit),
            groups_in_gpu: packing.resident().min(groups),
            groups_for_unit,
        };
        Machine::new(
            self.given.product,
            self.given.gpu,
            &self.reuse,
            company,
            self.code,
            &sample.trace,
        )
    }

    /// The share of the time that the typical group would save if its events cost less. With no grid,
    /// that is with the GPU full, and the second is for a lone group.
    pub fn saving(
        &self,
        machine: &Machine,
        cure: &dyn Fn(&Event, &mut Cost),
    ) -> (f64, Option<f64>) {
        let cured = Profile::of(self.code, &self.run.typical().trace, machine, cure);
        let saving = |groups: f64| {
            let [after, before] =
                [&cured, &self.profiles[0]].map(|profile| self.packing.cycles(profile, groups));
            ((1.0 - after / before).max(0.0) * 1000.0).round() / 1000.0
        };
        (
            saving(self.groups.unwrap_or(self.packing.resident())),
            self.groups.is_none().then(|| saving(1.0)),
        )
    }

    pub fn samples(&self) -> impl Iterator<Item = (&Sample, &Profile)> {
        self.run.groups.samples.iter().zip(&self.profiles)
    }

    /// Its unit's cycles for a mean group, while the GPU is full.
    fn cycles_for_group(&self) -> f64 {
        let life = |(sample, profile): (&Sample, &Profile)| {
            sample.share * profile.crowded(self.waves(), 1.0).life
        };
        self.samples().map(life).sum::<f64>() / self.packing.groups_in_unit
    }

    /// For so many groups. They take no less than the longest of them would by themselves.
    fn cycles(&self, packing: Packing, groups: f64) -> f64 {
        let mut samples = Vec::from_iter(self.samples());
        samples.sort_by(|(_, one), (_, other)| other.life.total_cmp(&one.life));
        let (mut mean, mut share, mut most) = (Profile::default(), 0.0, 0.0);
        for (sample, profile) in samples {
            share += sample.share;
            mean.mix_in(sample.share / share, profile);
            most = packing
                .cycles(&mean, (share * groups).round().max(1.0))
                .max(most);
        }
        most
    }

    /// For the grid without its launch, or else for one group while the GPU is full.
    pub fn seconds(&self) -> f64 {
        let whole = self.groups.map(|groups| self.cycles(self.packing, groups));
        whole.unwrap_or_else(|| self.cycles_for_group() / self.packing.units) / self.hertz()
    }

    fn hertz(&self) -> f64 {
        self.given.product.gigahertz * 1e9
    }

    pub fn timing(&self) -> Timing {
        Timing {
            seconds: self
                .groups
                .map(|_| rounded(self.seconds()) + LAUNCH_SECONDS),
            cycles: rounded(self.cycles_for_group() * f64::from(self.given.gpu.units())),
            cycles_alone: rounded(self.cycles(self.packing, 1.0)),
            results: rounded(self.run.results()),
        }
    }

    /// Whether the grid leaves much of the GPU idle.
    pub fn is_sparse(&self) -> bool {
        let when_full = self.cycles_for_group() / self.packing.units / self.hertz();
        self.groups
            .is_some_and(|groups| groups * when_full < FULL_ENOUGH * self.seconds())
    }

    /// The time with as many waves as a SIMD holds, as a multiple of the present one.
    pub fn with_most_waves(&self) -> f64 {
        let (packing, max_waves) = (self.packing, f64::from(self.given.gpu.processor.max_waves));
        let groups_in_unit = (max_waves / packing.waves_for_group)
            .floor()
            .max(packing.groups_in_unit);
        // Without a grid, the GPU stays full.
        let many = self.groups.unwrap_or(packing.resident() * groups_in_unit);
        (self.cycles(
            Packing {
                groups_in_unit,
                ..packing
            },
            many,
        ) / self.cycles(packing, many))
        .min(1.0)
    }
}

impl Packing {
    fn resident(&self) -> f64 {
        self.units * self.groups_in_unit
    }

    /// For so many work-groups: the full rounds, and the last.
    fn cycles(&self, profile: &Profile, groups: f64) -> f64 {
        let round = |groups: f64| {
            let in_unit = (groups / self.units).ceil();
            profile
                .crowded(
                    in_unit * self.waves_for_group,
                    groups / in_unit / self.units,
                )
                .life
        };
        let resident = self.resident();
        let (full, rest) = ((groups / resident).floor(), groups % resident);
        full * round(resident) + if rest > 0.0 { round(rest) } else { 0.0 }
    }
}

/// To six digits, so that a stored figure is the same on every machine.
pub fn rounded(value: f64) -> f64 {
    format!("{value:.5e}").parse().unwrap_or(value)
}
