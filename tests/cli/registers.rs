//! `registers`, and what `explain` takes from it.

use serde_json::Value;

use crate::scene::{Scene, column};

const HIP: &str = "clang -x hip --cuda-device-only -nogpuinc -nogpulib -O3 --no-gpu-bundle-output";
/// The lines of `two_phases`' second loop, and of `blend`, which it calls.
const SECOND_LOOP: [u64; 7] = [18, 19, 20, 21, 22, 23, 10];

fn pressure() -> Scene {
    let scene = Scene::new();
    scene.copy("tests/cli/data/pressure.hip", "p.hip");
    scene
}

fn analysed(scene: &Scene, arguments: &str) -> Vec<Value> {
    let run = scene
        .run(&format!("registers -f json {arguments}"))
        .exits(0);
    assert_eq!(run.json()["kind"], "registers");
    run.kernels()
}

#[test]
fn the_peak_is_in_the_second_loop_from_source_and_from_a_code_object() {
    let scene = pressure();
    scene.llvm(&format!(
        "{HIP} --offload-arch=gfx942 -g -c p.hip -o p.hsaco"
    ));
    for input in ["p.hip", "p.hsaco"] {
        let kernel = &analysed(&scene, &format!("{input} -k two_phases"))[0];
        assert_eq!(kernel["peak"]["file"], "p.hip");
        assert!(
            SECOND_LOOP.contains(&kernel["peak"]["line"].as_u64().unwrap()),
            "{kernel:#}"
        );
        let from = |line: u64| -> u64 {
            let holders = kernel["holders"].as_array().unwrap().iter();
            let chosen = holders.filter(|each| each["produced"]["line"] == line);
            chosen.map(|each| each["vgpr"].as_u64().unwrap()).sum()
        };
        // `weights`, and `samples`.
        assert!(from(17) >= 40 && from(20) >= 30, "{kernel:#}");
        let lines = kernel["lines"].as_array().unwrap();
        let first_loop = lines.iter().find(|each| each["line"] == 16).unwrap();
        assert!(first_loop["vgpr"].as_u64() < Some(10));
    }
    (scene.run("registers p.hip -k two_phases").exits(0))
        .prints("give up 8 VGPRs for 5 waves")
        .prints("held across the loop")
        .prints("◀ peak");
}

#[test]
fn text_and_bytes_agree_on_every_generation() {
    let scene = pressure();
    for processor in ["gfx90a", "gfx950", "gfx1100", "gfx1201"] {
        scene.llvm(&format!("{HIP} --offload-arch={processor} -S p.hip -o p.s"));
        let (text, bytes) = (
            analysed(&scene, "p.s"),
            analysed(scene.assemble("p", processor), "p.hsaco"),
        );
        for (text, kernel) in text.iter().zip(bytes) {
            let [of_text, of_bytes] =
                [text, &kernel].map(|each| each["peak_vgpr"].as_u64().unwrap());
            assert!(
                of_text.abs_diff(of_bytes) <= 2,
                "{processor}: {of_text} and {of_bytes}"
            );
            let [peak, allocated] =
                ["peak_vgpr", "vgpr"].map(|field| kernel[field].as_u64().unwrap());
            assert!(peak <= allocated && peak * 4 >= allocated * 3, "{kernel:#}");
            assert_eq!(kernel["estimated_because"], serde_json::json!([]));
            assert!(kernel["peak"].is_null() && kernel["peak_instruction"]["address"].is_u64());
        }
    }
    scene.run("registers p.hsaco").prints("-gline-tables-only");
}

#[test]
fn an_unknown_instruction_makes_an_estimate() {
    let scene = pressure();
    scene.llvm(&format!("{HIP} --offload-arch=gfx942 -S p.hip -o p.s"));
    scene.write(
        "p.s",
        scene.text("p.s").replace("v_mov_b32_e32", "v_novel_b32"),
    );
    (scene.run("registers p.s").exits(0)).prints("estimate: `v_novel_b32` is not understood");
}

#[test]
fn blame_leaves_headers_and_lds_is_named() {
    let scene = Scene::new();
    let header = "static inline __attribute__((device)) float dot(const float *in) {\n float x[24], sum = 0;\n\
        for (int k = 0; k < 24; k++) x[k] = ((volatile float *)in)[k];\n\
        for (int k = 0; k < 24; k++) sum += x[k] * x[23 - k];\n return sum;\n}\n";
    let kernel = "#include \"include/hip/dot.h\"\nextern \"C\" __attribute__((global)) void k(float *io) {\n\
        __attribute__((shared)) float tile[8000];\n __attribute__((shared)) char flags[3];\n\
        unsigned lane = __builtin_amdgcn_workitem_id_x();\n tile[lane] = dot(io + lane); flags[lane % 3] = lane;\n\
        __builtin_amdgcn_s_barrier();\n io[lane] = tile[lane ^ 1] + flags[1];\n}\n";
    scene
        .write("include/hip/dot.h", header)
        .write("k.hip", kernel);
    let kernel = &analysed(&scene, "k.hip")[0];
    assert_eq!(
        (&kernel["peak"]["file"], &kernel["peak"]["line"]),
        (&"k.hip".into(), &6.into())
    );
    assert!(
        column(kernel["lines"].as_array().unwrap(), "file")
            .iter()
            .all(|file| file == "k.hip")
    );
    (scene
        .run("registers k.hip --block-size 64")
        .prints("32000 B `tile`"))
    .prints("3 B `flags`")
    .prints("B of LDS for");
}

#[test]
fn triton_is_shown_by_its_python_lines() {
    let scene = Scene::new();
    scene.copy("tests/cli/data/matmul.gfx950.amdgcn", "matmul.amdgcn");
    let kernel = &analysed(&scene, "matmul.amdgcn")[0];
    assert!(
        kernel["peak"]["file"].as_str().unwrap().ends_with(".py"),
        "{kernel:#}"
    );
}

#[test]
fn explain_takes_low_occupancy_and_names_the_lines_that_spill() {
    let scene = pressure();
    (scene.run("explain p.hip -k eager_loads").exits(0))
        .prints("next step: give up 2 VGPRs for 8 waves")
        .prints("more waves would not help")
        .never_says("`__launch_bounds__(256, 8)`");
    scene.copy("tests/cli/data/explain.hip", "e.hip");
    scene.llvm(&format!(
        "{HIP} --offload-arch=gfx942 -gline-tables-only -c e.hip -o e.hsaco"
    ));
    (scene.run("explain e.hsaco -k recurrence").exits(0)).prints("scratch is used at e.hip:");
}

#[test]
fn a_saved_report_has_no_code() {
    let scene = Scene::new();
    scene.copy("tests/cli/data/released/report.json", "report.json");
    scene
        .run("registers report.json")
        .exits(2)
        .complains("holds no code");
}

/// Naming a multiplication for each `v_fmac_f32` is the same as a wrong role for its tied operand.
#[test]
fn llvms_own_liveness_agrees_and_catches_a_wrong_role() {
    let scene = Scene::new();
    scene.copy("tests/cli/data/accumulate.hip", "a.hip");
    scene.copy("ci/checks/liveness.py", "liveness.py");
    scene.llvm(&format!(
        "{HIP} --offload-arch=gfx942 -fno-slp-vectorize -emit-llvm -c a.hip -o a.bc"
    ));
    let planted =
        "#!/bin/bash\nsed -i s/v_fmac_f32/v_mul_f32/ \"${@: -1}\"\nexec \"$WAVEFIT\" \"$@\"\n";
    scene.write("planted", planted).shell("chmod +x planted");
    let llc = crate::support::LLVM_BIN.join("llc");
    let compare = |wavefit| {
        scene.shell(&format!(
            "python3 liveness.py {wavefit} '{}' gfx942 a.bc",
            llc.display()
        ))
    };
    compare("\"$WAVEFIT\"").exits(0).prints("1 are within 2");
    compare("./planted").exits(1).prints("0 are within 2");
}
