//! Kernels whose symbols and labels hold their configuration.

use serde_json::{Value, json};

use crate::scene::{Run, Scene, column};
use crate::triage::kernel;

fn diff(old: &[Value], new: &[Value], options: &str) -> Run {
    let scene = Scene::new();
    for (name, kernels) in [("old.json", old), ("new.json", new)] {
        scene.write(name, json!({ "schema": 1, "kernels": kernels }).to_string());
    }
    scene.run(&format!("diff old.json new.json {options}"))
}

/// As Triton's cache has a kernel whose `repr` lists its constexprs.
fn configured(rows: u32, columns: u32, scratch: u32) -> Value {
    let mut settings = Vec::from_iter(('A'..='L').map(|flag| format!("SOME_FLAG_{flag}=1")));
    settings.insert(4, format!("BLOCK_M={rows}"));
    settings.insert(9, format!("BLOCK_N={columns}"));
    let name = format!("matrix_product_{}", settings.join("_").replace('=', "_"));
    let mut kernel = kernel(&name, scratch, 8, 20);
    kernel["file"] = json!(format!("{}.hsaco", &name[..150]));
    let variant = format!("warps=4 {rows}x{columns}xf16 | {}", settings.join(" "));
    kernel["variant"] = json!(variant);
    kernel
}

#[test]
fn a_retile_is_held_to_its_old_figures() {
    let old = [configured(64, 64, 0), configured(256, 32, 0)];
    let new = [configured(256, 16, 0), configured(64, 128, 8)];
    let run = diff(&old, &new, "").exits(1).never_says("missing");
    let run = run.prints("scratch_bytes 0 → 8").prints("BLOCK_N=128");
    let run = run.never_says("SOME_FLAG_L");
    assert_eq!(run.stdout.matches("renamed").count(), 2);
    let worst = &diff(&old, &new, "-f json").kernels()[0];
    assert_eq!(worst["old_name"], old[0]["name"]);
}

#[test]
fn only_sizes_make_a_retile() {
    for (old, new, is_retile) in [
        ("gemm_m16n128k64_bf16", "gemm_m32n64k64_bf16", true),
        ("_Z4gemmILj64ELj64EEvv", "_Z4gemmILj128ELj64EEvv", true),
        ("scale_f16_64", "scale_f32_64", false),
        ("reduce_pass1", "reduce_pass2", false),
        ("gemm_64", "gemv_128", false),
    ] {
        let run = diff(&[kernel(old, 0, 8, 20)], &[kernel(new, 0, 8, 24)], "");
        assert_eq!(run.stdout.contains("missing"), !is_retile, "{old}");
    }
    let either = [configured(32, 64, 0), configured(128, 64, 0)];
    let run = diff(&[configured(64, 64, 0)], &either, "");
    run.exits(1).prints("1 missing");
}

#[test]
fn a_long_label_shows_what_differs_and_selects_its_kernel() {
    let scene = Scene::new();
    let kernels = [16, 160].map(|rows| configured(rows, 64, 0));
    let saved = json!({ "schema": 1, "kernels": kernels });
    scene.write("r.json", saved.to_string());
    let short = "matrix_product_SOME_FLAG_A_1_*BLOCK_M_16_* [* 16x64xf16 * BLOCK_M=16 *]";
    let run = scene.run("report r.json").exits(0);
    run.prints(short).never_says("SOME_FLAG_L");
    let mut command = scene.command("report r.json -f json --kernel");
    let chosen = Run::of(command.arg(short)).exits(0).kernels();
    assert_eq!(column(&chosen, "name"), column(&kernels[..1], "name"));
}
