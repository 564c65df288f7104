//! Each kind of remedy, followed as an author would: its line goes into the source, clang compiles
//! that without wavefit's help, the result has the figures that `explain` promised, and on the
//! emulator it computes what it did before.

use serde_json::Value;

use crate::explain::scene_with;
use crate::gpu::{self, Assembly, Passed};
use crate::scene::{Scene, column};
use crate::support::LLVM_BIN;

const LAUNCH: &str = "--block 256 --grid 64";

/// The clang with the plugin, and an older one without.
fn compilers() -> [String; 2] {
    [
        LLVM_BIN.join("clang").display().to_string(),
        "clang-19".into(),
    ]
}

/// Makes a change at each of its sites. Returns what it adds to clang's command line.
fn apply(scene: &Scene, file: &str, change: &Value) -> String {
    let language = if file.ends_with(".cl") {
        "opencl"
    } else {
        "hip"
    };
    let addition = change[language].as_str().unwrap_or_default();
    let sites = change["sites"].as_array().unwrap();
    if sites.is_empty() {
        return addition.to_owned();
    }
    let kind = change["kind"].as_str().unwrap();
    let replaced = match kind {
        "launch_bound" => "__attribute__((amdgpu_flat_work_group_size(1, 1024)))",
        "waves_per_eu" => "__attribute__((amdgpu_waves_per_eu(8)))",
        "inline" => "__attribute__((noinline))",
        "unroll" => "#pragma nounroll",
        _ => "",
    };
    let mut lines: Vec<String> = scene.text(file).lines().map(str::to_owned).collect();
    for site in sites {
        assert_eq!(site["location"]["file"], file);
        let at = site["location"]["line"].as_u64().unwrap() as usize - 1;
        lines[at - 1] = lines[at - 1].replace(replaced, "");
        match (kind, site["name"].as_str()) {
            ("unroll", _) => lines[at - 1] += addition,
            ("drop_volatile", _) => {
                lines[at] = lines[at].replace(change["remove"].as_str().unwrap(), "");
            }
            ("restrict", Some(name)) => {
                lines[at] = lines[at].replace(&format!("*{name}"), &format!("*{addition} {name}"))
            }
            (_, name) => {
                if addition.starts_with("__launch_bounds__") {
                    lines[at] = lines[at].replace("__launch_bounds__(256)", "");
                }
                let name = format!("{}(", name.unwrap());
                lines[at] = lines[at].replace(&name, &format!("{addition} {name}"));
            }
        }
    }
    scene.write(file, lines.join("\n"));
    String::new()
}

struct Case<'a> {
    file: &'a str,
    clang: &'a str,
    target: &'a str,
    /// wavefit's, and clang's.
    options: &'a str,
    flags: &'a str,
}

impl Case<'_> {
    /// The figures that clang gives the kernel, and its assembly.
    fn compile(&self, scene: &Scene, more_flags: &str) -> (Value, String) {
        let Case {
            file,
            clang,
            target,
            options,
            flags,
        } = self;
        let language = match file.ends_with(".cl") {
            true => format!("-x cl --target=amdgcn-amd-amdhsa -mcpu={target}"),
            false => format!("-x hip --offload-device-only --offload-arch={target} -nogpuinc"),
        };
        let command =
            format!("'{clang}' {language} -nogpulib -O3 -S {flags} {more_flags} {file} -o out.s");
        scene
            .shell(&format!(r#"wavefit() {{ "$WAVEFIT" "$@"; }}; {command}"#))
            .exits(0);
        (
            scene
                .kernels(&format!("out.s --slowdowns {options}"))
                .remove(0),
            scene.text("out.s"),
        )
    }

    fn explain(&self, scene: &Scene) -> Value {
        let Case {
            file,
            clang,
            target,
            options,
            flags,
        } = self;
        let run = scene.run(&format!(
            "explain {file} -t {target} --compiler {clang} {options} -f json -- {flags}"
        ));
        run.exits(0).kernels().remove(0)
    }

    /// Follows the remedy of this kind. Returns it, with the figures and the assembly before and after.
    #[track_caller]
    fn follow(&self, kind: &str) -> (Value, [(Value, String); 2]) {
        let scene = scene_with(&[self.file]);
        let (kernel, before) = (self.explain(&scene), self.compile(&scene, ""));
        for figure in ["scratch_bytes", "lds_bytes", "vgpr", "instructions"] {
            assert_eq!(kernel[figure], before.0[figure], "{figure} before");
        }
        let remedy = kernel["remedies"]
            .as_array()
            .unwrap()
            .iter()
            .find(|remedy| remedy["kind"] == kind);
        let remedy =
            remedy.unwrap_or_else(|| panic!("no {kind} remedy with {} in {kernel:#}", self.clang));
        let changes = remedy["changes"].as_array().unwrap().iter();
        let flags = Vec::from_iter(changes.map(|change| apply(&scene, self.file, change)));
        let after = self.compile(&scene, &flags.join(" "));
        for figure in ["scratch_bytes", "lds_bytes", "vgpr_spills", "occupancy"] {
            assert_eq!(
                remedy["after"][figure], after.0[figure],
                "{figure} after {kind}, with {}",
                self.clang
            );
        }
        let [promised, found] =
            [&remedy["after"], &after.0].map(|side| side["estimate"]["cycles"].as_f64().unwrap());
        assert!(
            (found / promised - 1.0).abs() <= 0.1,
            "{kind} with {}: {promised} cycles were promised, and not {found}",
            self.clang
        );
        (remedy.clone(), [before, after])
    }
}

/// What one wave leaves in each buffer. Sums of the floats that it is given are exact, and `choice` holds indices.
fn results(file: &str, (kernel, assembly): &(Value, String)) -> Vec<Vec<u8>> {
    let (name, assembly) = (
        kernel["name"].as_str().unwrap(),
        Assembly::new(assembly).unwrap(),
    );
    let source = std::fs::read_to_string(crate::support::repository(&format!(
        "tests/cli/data/explain/{file}"
    )))
    .unwrap();
    let parameters = source
        .split(&format!(" {name}("))
        .nth(1)
        .unwrap()
        .split(')')
        .next()
        .unwrap();
    let argument = |thread: usize, parameter: &str| {
        let mut random = fastrand::Rng::with_seed(1);
        let word = |_| match parameter.contains("choice") {
            true => random.u32(..8),
            false => f32::from(random.u8(1..16)).to_bits() - (3 << 23),
        };
        // The first thread's copy is the one that all get.
        let words = if thread == 0 { 0..1 << 16 } else { 0..0 };
        match parameter.contains('*') {
            true => Passed::Common(words.map(word).flat_map(u32::to_le_bytes).collect()),
            false => Passed::Number(4),
        }
    };
    let threads = Vec::from_iter((0..64).map(|thread| {
        Vec::from_iter(
            parameters
                .split(',')
                .map(|parameter| argument(thread, parameter)),
        )
    }));
    let buffers = gpu::run(&assembly, name, &threads).unwrap().remove(0);
    let contents = Vec::from_iter(buffers.into_iter().map(|buffer| buffer.contents));
    assert!(
        contents.iter().any(|buffer| *buffer != contents[0]) || contents.len() == 1,
        "nothing was written"
    );
    contents
}

/// For a remedy that must end all scratch. Returns it.
#[track_caller]
fn follow_with(clang: &str, file: &str, kind: &str) -> Value {
    let (remedy, [before, after]) = Case {
        file,
        clang,
        target: "gfx942",
        options: "",
        flags: "",
    }
    .follow(kind);
    assert_eq!(after.0["scratch_bytes"], 0);
    assert!(
        results(file, &before) == results(file, &after),
        "{kind} with {clang} changes the results"
    );
    remedy
}

#[track_caller]
fn follow(file: &str, kind: &str) -> Value {
    let remedy = follow_with(&compilers()[0], file, kind);
    assert_eq!(remedy["after"]["lds_bytes"], 0);
    remedy
}

#[test]
fn an_older_clang_keeps_its_promises_too() {
    for (file, kind) in [
        ("spills.hip", "launch_bound"),
        ("waves.hip", "waves_per_eu"),
        ("inline.hip", "inline"),
    ] {
        follow_with(&compilers()[1], file, kind);
    }
}

#[test]
fn remedies_for_time_gain_and_are_no_longer_called_untried() {
    let cases = [
        ("aliased", "gfx942", "restrict", "restrict"),
        ("rolled --arg 2=4", "gfx942", "unroll", "unroll"),
        ("swapped", "gfx90a", "flag", "option"),
    ];
    for clang in &compilers() {
        for (kernel, target, kind, word) in cases {
            let (file, options) = ("time.hip", &format!("{LAUNCH} -k {kernel}"));
            let case = Case {
                file,
                clang,
                target,
                options,
                flags: "",
            };
            let (remedy, [before, after]) = case.follow(kind);
            assert!(remedy["after"]["time_ratio"].as_f64() < Some(0.95));
            assert!(
                results(file, &before) == results(file, &after),
                "{kind} with {clang} changes the results"
            );
            assert!(before.0["slowdowns"].to_string().contains(word));
            assert!(
                !case.explain(&scene_with(&[file]))["slowdowns"]
                    .to_string()
                    .contains(word)
            );
        }
    }
}

/// The emulator has no matrix instructions.
#[test]
fn accumulators_stay_in_vgprs_by_the_means_that_each_clang_has() {
    let ([new, old], options) = (&compilers(), &format!("{LAUNCH} -k copied --arg 3=4"));
    let case = |clang, target, flags| Case {
        file: "time.hip",
        clang,
        target,
        options,
        flags,
    };
    case(
        new,
        "gfx942",
        "-DWITH_AGPRS -mllvm -amdgpu-mfma-vgpr-form=0",
    )
    .follow("flag");
    case(old, "gfx942", "").follow("waves_per_eu");
    for lacking in [case(old, "gfx942", ""), case(new, "gfx908", "")] {
        let said = lacking.explain(&scene_with(&["time.hip"])).to_string();
        assert!(
            said.contains("agpr_copies") && !said.contains("vgpr-form"),
            "{said}"
        );
    }
}

#[test]
fn the_option_for_atomics_is_not_offered_where_it_changes_nothing() {
    let scene = scene_with(&["time.hip"]);
    for rest in ["-k largest", "-k largest -- -munsafe-fp-atomics"] {
        let kernel = scene
            .run(&format!(
                "explain time.hip -t gfx90a {LAUNCH} -f json {rest}"
            ))
            .exits(0)
            .kernels()
            .remove(0);
        assert!(kernel["slowdowns"].to_string().contains("cas_loop"));
        assert!(
            !format!("{}{}", kernel["slowdowns"], kernel["remedies"]).contains("unsafe"),
            "{kernel:#}"
        );
    }
}

#[test]
fn a_source_without_hips_macro_gets_the_attribute() {
    let scene = scene_with(&["spills.hip"]);
    scene.write(
        "prelude.h",
        scene
            .text("prelude.h")
            .replace("__launch_bounds__", "UNUSED"),
    );
    scene
        .run("explain spills.hip")
        .prints("amdgpu_flat_work_group_size(1, 512)")
        .never_says("__launch_bounds__");
}

#[test]
fn another_launch_is_offered_only_if_it_writes_the_same() {
    let scene = scene_with(&["launches.hip"]);
    scene
        .run("compile launches.hip --stock -t gfx942 -o k.s")
        .exits(0);
    let (square, line) = (
        "--block 16,16 --grid 256,256 --arg 2=4096",
        "--block 256 --grid 1 --arg 2=4000000",
    );
    let cases = [
        ("stencil", square, true),
        ("by_thread", square, false),
        ("fixed_tile", square, false),
        ("over_the_grid", line, true),
        ("over_the_block", line, false),
    ];
    for (name, launch, is_offered) in cases {
        let kernel = scene
            .run(&format!("explain k.s -k {name} {launch} -f json"))
            .exits(0)
            .kernels()
            .remove(0);
        let remedy = &kernel["remedies"][0];
        assert_eq!(remedy["kind"] == "launch", is_offered, "{name}");
        if is_offered {
            let [block, grid] = ["block", "grid"].map(|key| {
                remedy["changes"][0][key]
                    .to_string()
                    .replace(['[', ']'], "")
            });
            let argument = launch.rsplit(' ').next().unwrap();
            let followed = scene
                .run(&format!(
                    "estimate k.s -k {name} --block {block} --grid {grid} --arg {argument} -f json"
                ))
                .kernels();
            assert_eq!(
                followed[0]["seconds"],
                remedy["after"]["estimate"]["seconds"]
            );
        }
    }
}

#[test]
fn the_passes_free_an_array_of_structs() {
    follow("passes.hip", "passes");
}

#[test]
fn the_passes_take_an_array_out_of_lds() {
    follow("lds.hip", "passes");
}

#[test]
fn a_higher_gate_frees_a_longer_array() {
    assert_eq!(follow("gate.hip", "gate")["changes"][0]["value"], 48);
}

#[test]
fn the_largest_launch_bound_that_is_enough_ends_spills() {
    for file in ["spills.hip", "spills.cl"] {
        let remedy = follow(file, "launch_bound");
        // 180 sums need more than the 168 VGPRs of 768 threads.
        assert_eq!(remedy["changes"][0]["value"], 512);
        assert_eq!(remedy["costs"][0], "lower occupancy: 4 → 2 waves per SIMD");
        let be_sure = remedy["changes"][0]["be_sure"].as_str().unwrap();
        assert!(be_sure.contains("more than 512 threads"));
    }
}

#[test]
fn asking_for_fewer_waves_ends_spills() {
    assert_eq!(
        follow("waves.hip", "waves_per_eu")["changes"][0]["value"],
        5
    );
}

#[test]
fn inlining_frees_an_array_that_is_passed_on_twice() {
    let remedy = follow("inline.hip", "inline");
    let sites = remedy["changes"][0]["sites"].as_array().unwrap();
    assert_eq!(column(sites, "name"), ["shuffle", "swap_ends"]);
}

#[test]
fn unrolling_makes_the_index_constant() {
    let remedy = follow("unroll.hip", "unroll");
    assert!(remedy["costs"].to_string().contains("more code"));
}

#[test]
fn dropping_volatile_frees_a_scalar() {
    follow("volatile.cl", "drop_volatile");
}

#[test]
fn a_combination_has_only_the_changes_that_it_needs() {
    let remedy = follow("combination.hip", "combination");
    let changes = remedy["changes"].as_array().unwrap();
    assert_eq!(column(changes, "kind"), ["passes", "drop_volatile"]);
}
