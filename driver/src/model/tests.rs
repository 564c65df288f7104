//! Tests of the model, and the kernels that other unit tests are made from.

use estimate::result::Bound;

use super::{
    Allocation, Condition, Estimate, Figures, Kernel, Launch, LaunchRule, Launches, Slowdown,
    SlowdownKind, Time,
};

/// A kernel for gfx942 whose blocks have 256 threads.
pub fn kernel(vgpr: u32, scratch_bytes: u32) -> Kernel {
    let allocation = Allocation {
        wave_size: 64,
        wgp_mode: false,
        reserved_vgpr: 0,
        reserved_sgpr: 0,
        static_lds_bytes: 0,
        needs_dynamic_lds: false,
        min_workgroup_size: 256,
        max_workgroup_size: 256,
        likely_workgroup_size: None,
    };
    let figures = Figures {
        vgpr: Some(vgpr),
        sgpr: Some(20),
        scratch_bytes: Some(scratch_bytes),
        dynamic_stack: Some(false),
        vgpr_spills: Some(scratch_bytes / 4),
        sgpr_spills: Some(0),
        instructions: Some(100),
        ..Figures::default()
    };
    let mut kernel = Kernel {
        name: "k".into(),
        target: "gfx942".into(),
        allocation: Some(allocation),
        figures,
        ..Kernel::default()
    };
    kernel.update_occupancy();
    kernel
}

impl Kernel {
    pub(crate) fn taking(self, cycles: f64) -> Kernel {
        self.estimated(estimate::MODEL, cycles, &[])
    }

    /// With how often a wave meets each kind of slowdown.
    pub(crate) fn estimated(
        mut self,
        model: u32,
        cycles: f64,
        slowdowns: &[(SlowdownKind, f64)],
    ) -> Kernel {
        let slowdown = |&(kind, count): &(_, _)| Slowdown {
            kind,
            count,
            location: None,
            message: String::new(),
            advice: Vec::new(),
            share_alone: None,
            share: 0.5,
            matters: true,
            assumed: None,
        };
        let estimate = Estimate {
            model,
            gpu: "MI300X".into(),
            block: [256, 1, 1],
            grid: None,
            arguments: Vec::new(),
            refused: Vec::new(),
            timing: estimate::result::Timing {
                seconds: None,
                cycles,
                cycles_alone: cycles,
                results: 1024.0,
            },
            assumed: Vec::new(),
            alternatives: Vec::new(),
            bound: Bound::Vector,
            slowdowns: slowdowns.iter().map(slowdown).collect(),
            total: None,
            detail: None,
        };
        self.time = Time::Estimated(estimate.into());
        self
    }
}

#[test]
fn flags_go_before_rules_and_those_before_what_a_kernel_came_with() {
    let launch = |text| toml::from_str::<Launch>(text).unwrap().checked().unwrap();
    let rule = |kernel, text| LaunchRule {
        kernel: wildmatch::WildMatch::new(kernel),
        launch: launch(text),
    };
    let launches = Launches {
        every_kernel: launch("args = { 0 = 1 }"),
        observed: None,
        rules: vec![
            rule("other", "grid = [9]"),
            rule("k", "grid = [2]\nargs = { 0 = 5, 1 = 2.0 }"),
            rule("*", "grid = [3]"),
        ],
    };
    let mut kernels = [kernel(64, 0)];
    kernels[0].launch = launch("grid = [4]\ndynamic_lds_bytes = 65536");
    launches.apply(&mut kernels);
    let flags = kernels[0].launch.flags().join(" ");
    assert_eq!(flags, "--dynamic-lds=65536 --grid=2 --arg=1=2.0 --arg=0=1");
    assert_eq!(kernels[0].figures.occupancy, Some(1));
}

#[test]
fn the_next_step_names_what_to_give_up() {
    let (step, waves) = kernel(66, 0).next_step().unwrap();
    assert_eq!((step.vgpr, waves), (2, 8));
    assert!(kernel(66, 0).is_limited_by_registers() && kernel(64, 0).next_step().is_none());
}

#[test]
fn what_is_unknown_meets_no_condition() {
    let holds = |text: &str, kernel| text.parse::<Condition>().unwrap().holds(kernel);
    let (plain, timed) = (kernel(66, 8), kernel(66, 8).taking(1.0));
    assert!(holds("vgpr>=66 and scratch_bytes != 0", &plain) && !holds("vgpr<66", &plain));
    assert!(!holds("slowdowns=0", &plain) && holds("slowdowns=0", &timed));
    assert!(!holds("agpr=0", &plain) && !holds("agpr!=0", &plain));
}
