//! Each kind of remedy, followed as an author would: its line goes into the source, clang compiles
//! that without wavefit's help, and the result is what `explain` promised.

use serde_json::Value;

use crate::explain::scene_with;
use crate::scene::{Scene, column};
use crate::support::LLVM_BIN;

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
            (_, name) => {
                let name = format!("{}(", name.unwrap());
                lines[at] = lines[at].replace(&name, &format!("{addition} {name}"));
            }
        }
    }
    scene.write(file, lines.join("\n"));
    String::new()
}

/// The figures that clang gives the file's one kernel.
fn compile(scene: &Scene, file: &str, flags: &str) -> Value {
    let language = if file.ends_with(".cl") {
        "-x cl --target=amdgcn-amd-amdhsa -mcpu=gfx942"
    } else {
        "-x hip --offload-device-only --offload-arch=gfx942 -nogpuinc"
    };
    let clang = LLVM_BIN.join("clang");
    let script = format!(
        r#"wavefit() {{ "$WAVEFIT" "$@"; }}; '{}' {language} -nogpulib -O3 -S {flags} {file} -o out.s"#,
        clang.display()
    );
    scene.shell(&script).exits(0);
    scene.kernels("out.s").remove(0)
}

/// Follows the remedy of this kind, which must end all scratch. Returns it.
#[track_caller]
fn follow(file: &str, kind: &str) -> Value {
    let scene = scene_with(&[file]);
    let run = scene.run(&format!("explain {file} --format json")).exits(0);
    let kernel = run.kernels().remove(0);
    let before = compile(&scene, file, "");
    for figure in ["scratch_bytes", "lds_bytes", "vgpr", "instructions"] {
        assert_eq!(kernel[figure], before[figure], "{figure} before");
    }

    let remedies = kernel["remedies"].as_array().unwrap();
    let remedy = remedies.iter().find(|remedy| remedy["kind"] == kind);
    let remedy = remedy.unwrap_or_else(|| panic!("no {kind} remedy in {kernel:#}"));
    let changes = remedy["changes"].as_array().unwrap().iter();
    let flags: Vec<_> = changes.map(|change| apply(&scene, file, change)).collect();
    let after = compile(&scene, file, &flags.join(" "));
    assert_eq!([&after["scratch_bytes"], &after["lds_bytes"]], [0, 0]);
    for figure in ["scratch_bytes", "lds_bytes", "vgpr_spills", "occupancy"] {
        assert_eq!(remedy["after"][figure], after[figure], "{figure} after");
    }
    remedy.clone()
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
