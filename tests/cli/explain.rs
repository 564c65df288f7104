//! `explain`: its causes, its forms of output, and what it does when a trial goes wrong.

use serde_json::{Value, json};

use crate::scene::{Scene, column};

/// A scene with some files of `data/explain`.
pub fn scene_with(files: &[&str]) -> Scene {
    let scene = Scene::new();
    for file in files.iter().chain(&["prelude.h"]) {
        scene.copy(&format!("tests/cli/data/explain/{file}"), file);
    }
    scene
}

fn explain(scene: &Scene, arguments: &str) -> Vec<Value> {
    let run = scene.run(&format!("explain --format json {arguments}"));
    run.exits(0).kernels()
}

fn list<'a>(value: &'a Value, field: &str) -> &'a [Value] {
    value[field].as_array().map_or(&[], Vec::as_slice)
}

fn sum(causes: &[Value]) -> u64 {
    causes.iter().map(|c| c["bytes"].as_u64().unwrap()).sum()
}

#[test]
fn causes_add_up_to_the_stock_figures_on_every_kind_of_frame() {
    let files = ["calls.hip", "combination.hip", "spills.hip", "inline.hip"];
    let scene = scene_with(&files);
    for target in ["gfx942", "gfx90a", "gfx1100"] {
        let arguments = format!("{} --target {target}", files.join(" "));
        let kernels = explain(&scene, &format!("{arguments} --time-limit 0"));
        let stock = scene.kernels(&format!("{arguments} --stock"));
        for figure in ["name", "scratch_bytes", "vgpr", "instructions"] {
            assert_eq!(column(&kernels, figure), column(&stock, figure));
        }
        for kernel in &kernels {
            let causes = list(kernel, "causes");
            assert_eq!(kernel["scratch_bytes"], sum(causes), "{kernel:#}");
            assert!(causes.iter().all(|cause| cause["kind"] != "unknown"));
            for callee in causes.iter().filter(|cause| cause["kind"] == "callee") {
                assert_eq!(callee["bytes"], sum(list(callee, "parts")));
            }
            assert!(list(kernel, "tried").is_empty());
        }
    }
}

#[test]
fn a_variable_has_its_name_declaration_and_the_use_to_blame() {
    let scene = scene_with(&["combination.hip"]);
    let kernel = &explain(&scene, "combination.hip --time-limit 0")[0];
    let summary = |cause: &Value| {
        let kept_by = &cause["kept_by"];
        json!([
            cause["kind"],
            cause["name"],
            cause["bytes"],
            cause["location"]["line"],
            kept_by["reason"],
            kept_by["location"]["line"],
            cause["traffic"]["stores"],
        ])
    };
    let causes = list(kernel, "causes");
    let expected = [
        json!(["array", "hits", 64, 9, "PassedToCall", 11, 4]),
        json!(["variable", "mask", 4, 8, "Volatile", 8, 1]),
    ];
    assert_eq!([summary(&causes[0]), summary(&causes[1])], expected);
}

#[test]
fn only_the_deepest_call_path_counts() {
    let scene = scene_with(&["calls.hip"]);
    let kernels = explain(&scene, "calls.hip --kernel deep --time-limit 0");
    assert_eq!(column(&kernels, "name"), ["deep"]);
    let causes = list(&kernels[0], "causes");
    assert_eq!(
        column(causes, "kind"),
        ["callee", "stack_arguments", "callee"]
    );
    for (name, expected) in column(causes, "name")
        .iter()
        .zip(["leaf", "middle", "middle"])
    {
        assert!(name.contains(expected), "{name}");
    }
    assert_eq!(column(causes, "in_loop"), ["false", "true", "true"]);
    assert_eq!(causes[0]["parts"][0]["name"], "many");
}

#[test]
fn a_dynamic_stack_is_a_lower_bound_and_a_hopeless_kernel_says_what_was_tried() {
    scene_with(&["calls.hip"])
        .run("explain calls.hip --kernel recursive --kernel allocating --kernel hopeless")
        .exits(0)
        .prints("`recursive` uses at least")
        .prints("lower bound: `fibonacci` is recursive")
        .prints("lower bound: memory is allocated at run time")
        .prints("No remedy helped. Tried:\n  build with wavefit's passes: no gain")
        .never_says("remedy:");
}

#[test]
fn spills_in_a_loop_are_marked_and_the_cap_is_named() {
    let scene = scene_with(&["spills.hip", "waves.hip"]);
    let kernels = explain(&scene, "spills.hip waves.hip --time-limit 0");
    let cap = |kernel: &Value| {
        json!([
            kernel["register_cap"]["vgpr"],
            kernel["register_cap"]["set_by"]
        ])
    };
    assert_eq!(cap(&kernels[0]), json!([128, "launch_bound"]));
    assert_eq!(cap(&kernels[1]), json!([64, "waves_per_eu"]));
    let spills = &kernels[0]["causes"][0];
    assert_eq!(spills["kind"], "vgpr_spills");
    assert_eq!(spills["in_loop"], true);
    assert_eq!(spills["traffic"]["location"]["line"], 7);
}

#[test]
fn the_source_line_is_underlined_however_the_file_was_saved() {
    let scene = scene_with(&["passes.hip"]);
    let plain = scene.run("explain passes.hip").exits(0).prints(
        "5 |   Hit hits[8];\n  |       ---- declared here\n...\n\
         8 |   out[THREAD] = hits[i].distance * hits[(i + 3) & 7].id;\n  \
         |                 ^^^^ because of this use\n",
    );
    let saved = format!("\u{feff}{}", scene.text("passes.hip").replace('\n', "\r\n"));
    scene.write("passes.hip", saved);
    assert_eq!(
        scene.run("explain passes.hip").exits(0).stdout,
        plain.stdout
    );
}

#[test]
fn ir_is_explained_without_its_source_or_debug_info() {
    let scene = scene_with(&["volatile.cl"]);
    let clang =
        "clang --target=amdgcn-amd-amdhsa -mcpu=gfx950 -nogpulib -O3 -c -emit-llvm volatile.cl";
    scene.llvm(&format!("{clang} -o bare.bc"));
    scene.llvm(&format!("{clang} -g -o full.bc"));
    std::fs::remove_file(scene.path("volatile.cl")).unwrap();
    (scene.run("explain bare.bc").exits(0))
        .prints("(bare.bc, gfx950)")
        .prints("use: store volatile i32 1")
        .prints("scratch 8 → 0 B");
    (scene.run("explain full.bc").exits(0))
        .prints("`flag` stays in memory")
        .prints("volatile.cl:2");
}

#[test]
fn one_kernel_keeps_the_figures_that_it_has_among_the_others() {
    // Left with one caller, `shared` would be inlined by -O2.
    let sums: String = (1..400)
        .map(|n| format!("  %v{n} = load volatile i32, ptr addrspace(1) %g\n  store i32 %v{n}, ptr addrspace(5) %p\n"))
        .collect();
    let kernel = |name| {
        format!(
            "define amdgpu_kernel void @{name}(ptr addrspace(1) %g) {{
  %a = alloca [2000 x i32], addrspace(5)
  call void @shared(ptr addrspace(5) %a, ptr addrspace(1) %g)
  call void @llvm.memcpy.p1.p5.i32(ptr addrspace(1) %g, ptr addrspace(5) %a, i32 4, i1 false)
  ret void
}}\n"
        )
    };
    let calls = "  call void asm sideeffect \"\", \"\"()\n".repeat(3000);
    let scene = Scene::new();
    scene.write(
        "a.ll",
        format!(
            "define internal void @shared(ptr addrspace(5) %p, ptr addrspace(1) %g) {{\n{sums}{calls}  \
             store volatile i32 0, ptr addrspace(5) %p\n  ret void\n}}\n{}{}",
            kernel("first"),
            kernel("\"zw\\C3\\B6lf\"")
        ),
    );
    let all = explain(&scene, "a.ll --time-limit 0");
    assert_eq!(all[1]["causes"][0]["kept_by"]["reason"], "PassedToCall");
    assert_eq!(
        explain(&scene, "a.ll --time-limit 0 --kernel zwölf"),
        all[1..]
    );
}

#[test]
fn compiled_code_gives_what_its_metadata_says() {
    let scene = scene_with(&["spills.hip"]);
    scene.run("compile --stock spills.hip -o a.hsaco").exits(0);
    let kernel = &explain(&scene, "a.hsaco")[0];
    assert_eq!(kernel["scratch_bytes"], sum(list(kernel, "causes")));
    assert_eq!(kernel["causes"][0]["kind"], "vgpr_spills");
    assert_eq!(kernel["causes"][0]["estimated"], true);
    (scene.run("explain a.hsaco").exits(0))
        .prints("because a block may have 1024 threads")
        .prints("explain its source or IR");
}

#[test]
fn a_combination_that_uses_up_the_time_leaves_a_quick_remedy() {
    let scene = Scene::new();
    let source = r#"struct Hit { float distance; int id; };
        extern "C" __attribute__((global)) void both(const Hit *in, float *out, int i) {
          volatile int flag = i;
          Hit hits[8];
          for (int k = 0; k < 8; k++) hits[k] = in[__builtin_amdgcn_workitem_id_x() * 8 + k];
          *out = hits[flag & 7].distance * hits[(i + 3) & 7].id;
        }"#;
    scene.write("both.hip", source);
    scene.intercept("opt", r#"case "$*" in *drop-volatile*) sleep 60;; esac"#);
    let kernel = &explain(&scene, "both.hip --time-limit 3")[0];
    assert_eq!(column(list(kernel, "remedies"), "kind"), ["passes"]);
}

#[test]
fn a_trial_that_hangs_or_crashes_costs_only_itself() {
    let scene = scene_with(&["volatile.cl"]);
    scene.intercept("opt", r#"case "$*" in *drop-volatile*) sleep 60;; esac"#);
    (scene.run("explain volatile.cl --time-limit 1").exits(0))
        .prints("`flag` stays in memory")
        .prints("out of time; --time-limit allows more");
    scene.intercept(
        "opt",
        r#"case "$*" in *drop-volatile*) kill -SEGV $$;; esac"#,
    );
    let kernel = &explain(&scene, "volatile.cl")[0];
    assert_eq!(
        column(list(kernel, "tried"), "outcome"),
        ["no_gain", "failed"]
    );
    assert!(list(kernel, "remedies").is_empty());
}

#[test]
fn bad_input_is_never_an_empty_explanation() {
    let scene = scene_with(&["calls.hip", "volatile.cl"]);
    scene.write("broken.hip", "int x = ;");
    (scene.run("explain calls.hip --kernel absent").exits(2))
        .complains("no kernel matches `absent`");
    (scene.run("explain broken.hip volatile.cl").exits(2))
        .prints("`flag` stays in memory")
        .prints("Incomplete: could not measure broken.hip");
    (scene
        .run("explain volatile.cl calls.hip --kernel clean")
        .exits(0))
    .prints("`clean` is bound by")
    .never_says("no kernel");
}

#[test]
fn sarif_points_at_the_line() {
    let scene = scene_with(&["gate.hip"]);
    scene.write("a b.hip", scene.text("gate.hip"));
    for command in ["explain", "report"] {
        let run = scene.shell(&format!("\"$WAVEFIT\" {command} 'a b.hip' --format sarif"));
        let log = run.exits(0).json();
        assert_eq!(log["version"], "2.1.0");
        let results = list(&log["runs"][0], "results");
        let warnings: Vec<_> = results
            .iter()
            .filter(|r| r["level"] == "warning" && r["ruleId"] == "InMemory")
            .collect();
        assert_eq!(warnings.len(), 1, "{log:#}");
        let place = &warnings[0]["locations"][0]["physicalLocation"];
        assert_eq!(place["artifactLocation"]["uri"], "a%20b.hip");
        assert_eq!(place["region"]["startLine"], 6);
        let rules = column(list(&log["runs"][0]["tool"]["driver"], "rules"), "id");
        assert!(
            column(results, "ruleId")
                .iter()
                .all(|id| rules.contains(id))
        );
    }
}

#[test]
fn report_and_a_failed_check_give_a_command_that_works() {
    let scene = scene_with(&["passes.hip", "gate.hip"]);
    scene.write("a.hip", scene.text("passes.hip").replace("pick", "look_up"));
    (scene.run("check a.hip --baseline b.json --update").exits(0)).never_says("explain");
    scene.write("a.hip", scene.text("gate.hip").replace("48", "SIZE"));
    for (command, status) in [("report a.hip", 0), ("check a.hip --baseline b.json", 1)] {
        let run = scene.run(&format!("{command} -- -DSIZE=48")).exits(status);
        let mut lines = run.stdout.lines();
        let advice = lines.find_map(|line| line.strip_prefix("For causes and remedies: wavefit "));
        (scene.run(advice.unwrap()).exits(0)).prints("`table` stays in memory");
    }
}
