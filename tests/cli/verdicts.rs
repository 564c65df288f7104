//! What the check says of edits whose effect on the time is known.

use fastrand::Rng;
use serde_json::Value;

use crate::dry_run::{build, scene};
use crate::scene::Scene;

/// `WAVEFIT_EDITS` asks for more than CI has time for.
fn edits() -> usize {
    std::env::var("WAVEFIT_EDITS").map_or(100, |count| count.parse().unwrap())
}

/// Leaves the builds in `old/k.co` and `new/k.co`.
fn build_both(scene: &Scene, arguments: &str) {
    scene.write("old/.keep", "").write("new/.keep", "");
    build(scene, &format!("{arguments} -o old/k.co"));
    build(scene, &format!("{arguments} -DNEW -o new/k.co"));
}

#[test]
fn a_slower_kernel_fails_and_a_grid_stride_loop_does_not() {
    let scene = scene(&[]);
    for case in 1..=6 {
        build_both(
            &scene,
            &format!("slower.hip -DCASE={case} -fno-discard-value-names"),
        );
        let launch = if case == 4 { "--arg 1=100000" } else { "" };
        scene
            .run(&format!("init old/k.co -b {case}.json {launch}"))
            .exits(0);
        let check = scene
            .run(&format!("check new/k.co -b {case}.json {launch}"))
            .exits(1);
        check.prints(match case {
            2 => "scattered_access",
            3 => "argument 1 (`skip`)",
            _ => "times what it was",
        });
    }
    build_both(&scene, "harmless.hip");
    scene.run("diff old/k.co new/k.co").exits(0);
    build_both(&scene, "cases.hip");
    scene.run("diff old/k.co new/k.co -k tail").exits(0);
    scene.run("diff old/k.co new/k.co -k modes").exits(1);
}

/// The parts of a kernel that an edit can change.
#[derive(Clone)]
struct Parts {
    last_argument: &'static str,
    guard: String,
    around: &'static str,
    pragma: &'static str,
    counter: &'static str,
    turns: String,
    when: &'static str,
    index: String,
    read: &'static str,
    /// Operations on each value.
    steps: u32,
    result: &'static str,
}

impl Parts {
    fn random(rng: &mut Rng) -> Parts {
        let guards = [
            "false",
            "ID >= n",
            "*flags",
            "flags[ID] < 0",
            "flags[GROUP] != 1",
            "mode != 1",
        ];
        Parts {
            last_argument: "",
            guard: rng.choice(guards).unwrap().into(),
            around: "for (unsigned id = ID, once = 1; once; once = 0)",
            pragma: "",
            counter: "for (int i = 0; i < turns; i++)",
            turns: rng
                .choice(["64", "500", "n", "n / 8", "flags[1]", "GROUP % 8 * 16 + 64"])
                .unwrap()
                .into(),
            when: rng
                .choice([
                    "true",
                    "true",
                    "i % 3 != 1",
                    "i % 10 == 0",
                    "i >= turns / 2",
                    "mode",
                ])
                .unwrap(),
            index: "(GROUP * 100000L + i) * 256 + THREAD".into(),
            read: "in[at]",
            steps: rng.choice([1, 1, 200]).unwrap(),
            result: "sum",
        }
    }

    fn multiplied(mut self, rng: &mut Rng) -> Parts {
        let factor = rng.u32(3..12);
        match (rng.u8(..5), self.steps) {
            (0, _) => self.turns = format!("({}) * {factor}", self.turns),
            (1, _) => {
                self.guard += " || flags[2]";
                self.turns = format!("({}) * {factor}", self.turns);
            }
            (2, 1) => self.index = format!("({}) * {}", self.index, 4 * factor),
            (3, 1) => {
                self.read =
                    "in[at] + in[at + (1L << 30)] + in[at + (2L << 30)] + in[at + (3L << 30)]"
            }
            (4, 1) => self.index = "((GROUP * 256L + THREAD) * 100000 + i * 32)".into(),
            (_, steps) => self.steps = steps * factor,
        }
        self
    }

    fn harmless(mut self, rng: &mut Rng) -> Parts {
        match rng.u8(..8) {
            0 => self.pragma = "_Pragma(\"unroll 4\")",
            // LLVM gets rid of a remainder only in a loop that counts up.
            1 if !self.when.contains('%') => self.counter = "for (int i = turns - 1; i >= 0; i--)",
            2 => self.last_argument = ", float unused",
            3 => self.guard += " || flags[2]",
            4 => self.result = "sum * 0.5f + 1",
            5 => self.index += " + 256",
            6 => {
                self.around = "for (unsigned id = ID; id < n; id += __builtin_amdgcn_grid_size_x())"
            }
            _ => self.guard += " || n < 0",
        }
        self
    }

    fn kernel(&self, number: usize) -> String {
        let Parts {
            last_argument,
            guard,
            around,
            pragma,
            counter,
            turns,
            when,
            index,
            read,
            steps,
            result,
        } = self;
        format!(
            "KERNEL k{number}(const float *ONLY in, const int *ONLY flags, float *ONLY out, int n, int mode{last_argument}) {{
               if ({guard}) return;
               int turns = {turns};
               {around} {{
                 float sum = 0;
                 {pragma} {counter} if ({when}) {{
                   long at = {index};
                   float x = {read};
                   for (int step = 0; step < {steps}; step++) x = x * x + 0.25f;
                   sum += x;
                 }}
                 out[id] = {result};
               }}
             }}\n"
        )
    }
}

/// The comparison of each kernel, with its two sources.
fn edited(seed: u64, edit: fn(Parts, &mut Rng) -> Parts) -> Vec<(Value, String)> {
    let (scene, mut rng) = (scene(&[]), Rng::with_seed(seed));
    let pairs = Vec::from_iter((0..edits()).map(|number| {
        let old = Parts::random(&mut rng);
        format!(
            "#ifndef NEW\n{}#else\n{}#endif\n",
            old.kernel(number),
            edit(old.clone(), &mut rng).kernel(number)
        )
    }));
    scene.write("k.hip", format!("#include \"short.h\"\n{}", pairs.concat()));
    build_both(&scene, "k.hip");
    let kernels = scene.run("diff old/k.co new/k.co -f json").kernels();
    assert_eq!(kernels.len(), edits());
    let with_source = |kernel: Value| {
        let number: usize = kernel["name"].as_str().unwrap()[1..].parse().unwrap();
        let story = format!("{}\n{}", kernel["remarks"], pairs[number]);
        (kernel, story)
    };
    kernels.into_iter().map(with_source).collect()
}

#[test]
fn edits_that_multiply_the_work_are_never_passed() {
    let mut failed = 0;
    for (kernel, story) in edited(1, Parts::multiplied) {
        assert!(
            kernel["verdict"] != "pass" && kernel["outcome"] != "helped",
            "{story}"
        );
        failed += usize::from(kernel["verdict"] == "fail");
    }
    println!("{failed} of {} fail", edits());
    assert!(10 * failed >= 9 * edits(), "only {failed} fail");
}

#[test]
fn harmless_edits_never_fail() {
    let failed = edited(2, Parts::harmless)
        .into_iter()
        .filter(|(kernel, _)| kernel["verdict"] == "fail");
    let stories = Vec::from_iter(failed.map(|(_, story)| story));
    assert!(stories.is_empty(), "{}", stories.join("\n"));
}

#[test]
fn a_launch_follows_a_new_name_and_no_other_change_of_it_is_silent() {
    let scene = scene(&[]);
    let rebuild = |head: &str, turns: &str| {
        let body = format!(
            "{{ float x = out[ID]; for (int i = 0; i < {turns}; i++) x = x * x + 1; out[ID] = x; }}"
        );
        scene.write(
            "k.hip",
            format!("#include \"short.h\"\nKERNEL {head} {body}"),
        );
        build(&scene, "k.hip -o k.co");
    };
    scene.write(
        "wavefit.toml",
        "[[launch]]\nkernel = 'first'\nblock = [256]\ngrid = [900]\nargs = { 1 = 100 }",
    );
    std::fs::create_dir(scene.path("ci")).unwrap();
    rebuild("first(float *out, int n)", "n");
    scene
        .run("init k.co -b ci/base.json")
        .exits(0)
        .complains("wavefit.toml is left as it is");
    assert_eq!(scene.list("ci"), ["base.json"]);
    let check = |options: &str| scene.run(&format!("check k.co -b ci/base.json {options}"));
    for (options, cause) in [
        ("--gpu MI300A", "is for the MI300X"),
        ("--grid 9", "which is other work"),
        ("--arg 1=7", "was given 100"),
    ] {
        check(options).prints("time is not compared").prints(cause);
    }
    rebuild("first(float *out, int scale, int n)", "n");
    check("").prints("(pointer, 4 B), and the new 100 for argument 1 of (pointer, 4 B, 4 B)");

    rebuild("first_again(float *out, int n)", "9 * n");
    let failure = check("")
        .exits(1)
        .prints("renamed")
        .prints("times what it was");
    let command = failure
        .stdout
        .lines()
        .find_map(|line| line.strip_prefix("For causes and remedies: wavefit "));
    let command = command.unwrap();
    assert!(
        command.ends_with("--block=256 --grid=900 --arg=1=100"),
        "{command}"
    );
    scene.run(command).exits(0).never_says("assume");
}

#[test]
fn a_report_saved_beside_its_code_object_is_whole() {
    let scene = scene(&["totals"]);
    scene
        .shell("$WAVEFIT report totals.co -f json >totals.json")
        .exits(0);
    let saved: Value = serde_json::from_str(&scene.text("totals.json")).unwrap();
    assert_eq!(saved["kernels"][0]["occupancy"], 8);
}

#[test]
fn better_lists_the_builds_that_beat_the_first() {
    let scene = scene(&[]);
    build_both(&scene, "slower.hip -DCASE=6");
    let better = |files: &str| {
        scene
            .run(&format!("better {files} -f json"))
            .exits(0)
            .kernels()
    };
    assert_eq!(better("new/k.co old/k.co")[0]["file"], "old/k.co");
    assert!(better("old/k.co new/k.co").is_empty());
}
