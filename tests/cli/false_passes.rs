//! Ways in which a check could pass a build that it should fail, or lose what a baseline holds.

use std::fs::{self, File};
use std::io::{Cursor, Write};
use std::os::unix::fs::symlink;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::kernels::{HIP_PRELUDE, module, saved};
use crate::scene::{Scene, column};
use crate::shipped::build_library;

const CHECK: &str = "check out -b out/baseline.json";

/// `good.hsaco` and `bad.hsaco` have a kernel `k`, and `out/` has the good one and its baseline.
fn scene() -> Scene {
    let scene = Scene::new();
    for (stem, name, elements) in [("good", "k", 64), ("bad", "k", 128), ("other", "other", 4)] {
        scene
            .write(&format!("{stem}.ll"), module(&[(name, elements)]))
            .build(stem, "gfx942");
    }
    scene.write("out/k.hsaco", scene.bytes("good.hsaco"));
    scene.write("out/other.hsaco", scene.bytes("other.hsaco"));
    scene.run(&format!("{CHECK} --update")).exits(0);
    scene
}

#[test]
fn a_baseline_among_the_paths_is_no_build() {
    let scene = scene();
    scene.write("out/copy.json", scene.bytes("out/baseline.json"));
    let check = "\"$WAVEFIT\" check out/* -b out/baseline.json";
    scene.shell(check).exits(0).prints("2 kernels");
    scene.write("out/k.hsaco", scene.bytes("bad.hsaco"));
    scene.shell(check).exits(1).prints("FAIL k");
    scene
        .run("check out/baseline.json -b out/baseline.json")
        .exits(2);
}

#[test]
fn an_old_report_does_not_stand_in_for_a_kernel_that_is_gone() {
    let scene = scene();
    scene
        .shell("\"$WAVEFIT\" report out -f json > out/old.json")
        .exits(0);
    scene.run(CHECK).exits(0).prints("2 unchanged");
    fs::remove_file(scene.path("out/k.hsaco")).unwrap();
    scene
        .run(CHECK)
        .exits(1)
        .prints("missing")
        .complains("old.json is not read");
    scene
        .shell("\"$WAVEFIT\" check out/* -b out/baseline.json")
        .exits(1);
    fs::remove_file(scene.path("out/other.hsaco")).unwrap();
    scene.run(CHECK).exits(2);
}

#[test]
fn a_leftover_file_does_not_make_a_regression_new() {
    let scene = scene();
    scene.write("out/k_v2.hsaco", scene.bytes("good.hsaco"));
    scene.run(CHECK).exits(0).prints("1 new");
    scene.write("out/k_v2.hsaco", scene.bytes("bad.hsaco"));
    scene
        .run(CHECK)
        .exits(1)
        .prints("FAIL k on gfx942, in out/k_v2.hsaco");
}

#[test]
fn a_stale_code_object_hides_neither_a_source_nor_assembly() {
    let scene = scene();
    scene.write("out/k.s", scene.bytes("bad.s"));
    scene.run(CHECK).exits(1).prints("in out/k.s");
    fs::remove_file(scene.path("out/k.s")).unwrap();

    scene.write("out/k.ll", scene.bytes("bad.ll"));
    let written = |time| {
        File::open(scene.path("out/k.ll"))
            .unwrap()
            .set_modified(time)
            .unwrap()
    };
    written(SystemTime::now() + Duration::from_secs(1));
    scene
        .run(&format!("{CHECK} -t gfx942"))
        .exits(1)
        .prints("in out/k.ll");
    written(SystemTime::UNIX_EPOCH);
    scene.run(CHECK).exits(0);
}

#[test]
fn a_damaged_file_is_named_and_stops_an_update() {
    let scene = scene();
    build_library(&scene, "");
    scene.write("lib.json", scene.run("report lib.so -f json").stdout);
    let baseline = scene.text("out/baseline.json");
    for (whole, name) in [
        ("lib.so", "a.so"),
        ("lib.so", "a.so.1.2"),
        ("one.o", "a.o"),
        ("lib.a", "a.a"),
        ("good.s", "a.s"),
        ("lib.json", "a.json"),
    ] {
        let (bytes, path) = (scene.bytes(whole), format!("out/{name}"));
        let half_zeros = [&bytes[..bytes.len() / 2], &vec![0; bytes.len() / 2]].concat();
        let cuts = [0, 1, 3, 5, 20, bytes.len() / 2].map(|length| bytes[..length].to_vec());
        for damaged in cuts.into_iter().chain([vec![0; bytes.len()], half_zeros]) {
            scene.write(&path, damaged);
            scene
                .run(&format!("{CHECK} --update"))
                .exits(2)
                .complains(&path);
        }
        scene.run(&format!("{CHECK} --exclude {name}")).exits(0);
        fs::remove_file(scene.path(&path)).unwrap();
    }
    assert_eq!(scene.text("out/baseline.json"), baseline);
}

#[test]
fn gpu_code_that_cannot_be_measured_is_named_unless_excluded() {
    let scene = scene();
    scene.copy("tests/cli/data/openmp.c", "openmp.c");
    scene.write(
        "a.hip",
        format!("{HIP_PRELUDE}__global__ void lto(int *p) {{ *p = 1; }}"),
    );
    let clang = "clang -O2 --offload-arch=gfx942 -nogpulib -nogpuinc -c";
    scene.llvm(&format!("{clang} -fopenmp openmp.c"));
    scene.llvm(&format!("{clang} -flto a.hip -o lto.o"));
    scene.llvm(&format!("{clang} -fgpu-rdc a.hip -o rdc.o"));
    scene.llvm("llvm-ar rc lto.a lto.o");
    scene
        .write("blas.kpack", b"KPAK\x01\0\0\0")
        .write("build.tar.gz", b"\x1f\x8b");
    for name in [
        "openmp.o",
        "lto.o",
        "lto.a",
        "rdc.o",
        "blas.kpack",
        "build.tar.gz",
    ] {
        scene.write(&format!("out/sub/{name}"), scene.bytes(name));
        scene.run(CHECK).exits(2).complains(name);
        scene.write("excluding.toml", format!("exclude = ['sub/{name}']"));
        scene
            .run(&format!("{CHECK} --config excluding.toml"))
            .exits(0);
        fs::remove_dir_all(scene.path("out/sub")).unwrap();
    }
    // A host's own bitcode is nothing to worry about.
    scene.write("host.c", "int f() { return 1; }");
    scene.llvm("clang -flto -c host.c -o out/host.o");
    scene.run(CHECK).exits(0);
}

#[test]
fn openmp_coff_wheels_and_embedded_code_objects_are_read() {
    let scene = scene();
    scene.llvm("llvm-offload-binary -o image --image=file=bad.hsaco,triple=amdgcn-amd-amdhsa,arch=gfx942,kind=openmp");
    for (stem, section, file) in [
        ("openmp", ".llvm.offloading", "image"),
        ("data", ".rodata", "bad.hsaco"),
    ] {
        scene.write(
            "host.s",
            format!(".section {section},\"a\"\n.byte 0\n.incbin \"{file}\"\n"),
        );
        scene.llvm("clang -c host.s");
        scene.llvm(&format!("ld.lld -shared host.o -o {stem}.so"));
    }
    scene.write("a.hip", format!("{HIP_PRELUDE}extern \"C\" __global__ void k(int *p) {{ volatile int a[200]; a[*p] = 1; }}").replace("unsigned long", "unsigned long long"));
    scene.llvm("clang --target=x86_64-pc-windows-msvc -O2 --offload-arch=gfx942 -nogpulib -nogpuinc -c a.hip -o a.obj");
    let mut wheel = zip::ZipWriter::new(Cursor::new(Vec::new()));
    wheel
        .start_file("pkg/libk.so", zip::write::SimpleFileOptions::default())
        .unwrap();
    wheel.write_all(&scene.bytes("openmp.so")).unwrap();
    scene.write("pkg.whl", wheel.finish().unwrap().into_inner());

    for name in ["openmp.so", "data.so", "a.obj", "pkg.whl"] {
        scene.write(&format!("out/{name}"), scene.bytes(name));
        scene
            .run(CHECK)
            .exits(1)
            .prints(&format!("FAIL k on gfx942, in out/{name}"));
        fs::remove_file(scene.path(&format!("out/{name}"))).unwrap();
    }
    assert_eq!(
        column(&scene.kernels("pkg.whl"), "file"),
        ["pkg.whl(pkg/libk.so)"]
    );
}

#[test]
fn tritons_lds_is_unknown_without_its_json() {
    let scene = scene();
    scene.write(
        "out/k.json",
        r#"{"hash": "of something else", "shared": true}"#,
    );
    scene.run(CHECK).exits(0);

    scene.write(
        "out/k.json",
        r#"{"shared": 16384, "num_warps": 4, "warp_size": 64}"#,
    );
    scene.run(&format!("{CHECK} --update")).exits(0);
    scene.write("out/k.json", "");
    scene.run(CHECK).exits(2).complains("the file is empty");
    fs::remove_file(scene.path("out/k.json")).unwrap();
    scene
        .run(CHECK)
        .exits(1)
        .prints("0 helped")
        .prints("occupancy 4 → ?");

    scene
        .copy("tests/cli/data/matmul.gfx950.amdgcn", "lone.s")
        .assemble("lone", "gfx950");
    for figure in ["lds_bytes", "occupancy"] {
        assert_eq!(
            column(&scene.kernels("lone.s lone.hsaco"), figure),
            ["null"; 2]
        );
    }
    assert_eq!(
        scene.kernels("lone.hsaco --dynamic-lds 4096")[0]["lds_bytes"],
        4096
    );
}

#[test]
fn a_dangling_policy_is_an_error() {
    let scene = scene();
    symlink("gone.toml", scene.path("out/wavefit.toml")).unwrap();
    scene.run(CHECK).exits(2).complains("wavefit.toml");
}

#[test]
fn every_format_shows_a_denied_finding_as_a_failure() {
    let scene = scene();
    scene.run("check good.ll -b base.json --update").exits(0);
    let denied = |format| {
        scene
            .run(&format!("check good.ll -b base.json --deny -f {format}"))
            .exits(1)
    };
    assert_eq!(denied("json").json()["passed"], false);
    denied("junit").prints("<failure");
    denied("markdown").prints("The check fails.");
}

#[test]
fn a_summary_counts_the_rows_that_are_not_shown() {
    scene()
        .run("report out --top 1")
        .exits(0)
        .prints("2 kernels on gfx942");
}

const TARGETS: [&str; 4] = ["gfx90a", "gfx942", "gfx950", "gfx1100"];

fn for_each_target(vgpr: u32) -> String {
    saved(&TARGETS.map(|target| json!({"target": target, "vgpr": vgpr})))
}

#[test]
fn a_partial_update_mends_only_a_conflict_among_its_own_kernels() {
    let scene = Scene::new();
    scene.write("a.json", for_each_target(100));
    scene.run("check a.json -b base.json --update").exits(0);
    let baseline = scene.text("base.json");
    let line = baseline
        .lines()
        .find(|line| line.contains("gfx942"))
        .unwrap();
    let theirs = line.replace(":100,", ":90,");
    let conflict = baseline.replace(
        line,
        &format!("<<<<<<< ours\n{line}\n=======\n{theirs}\n>>>>>>> theirs"),
    );

    scene.write("base.json", &conflict);
    scene
        .run("check a.json -b base.json --update -t gfx950")
        .exits(2)
        .complains("merge conflict");
    assert_eq!(scene.text("base.json"), conflict);
    scene
        .run("check a.json -b base.json --update -t gfx942")
        .exits(0);
    assert_eq!(scene.text("base.json"), baseline);
}

#[test]
fn updates_at_the_same_time_lose_nothing() {
    let scene = Scene::new();
    for round in 0..8 {
        scene.write("a.json", for_each_target(100 + round));
        let runs = TARGETS.map(|target| {
            let mut update =
                scene.command(&format!("check a.json -b base.json --update -t {target}"));
            update
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap()
        });
        assert!(runs.map(|mut run| run.wait().unwrap().success()) == [true; 4]);
        assert_eq!(
            column(&scene.kernels("base.json"), "vgpr"),
            vec![(100 + round).to_string(); 4]
        );
    }
    assert_eq!(scene.list("."), [".tmp", "a.json", "base.json"]);
}

#[test]
fn no_mess_around_a_regression_lets_it_pass_or_costs_the_baseline_an_entry() {
    let scene = scene();
    build_library(&scene, "");
    scene.write("old.json", scene.run("report out -f json").stdout);
    let spare = [
        "good.hsaco",
        "good.s",
        "other.hsaco",
        "other.s",
        "lib.so",
        "lib.a",
        "one.o",
        "old.json",
    ]
    .map(|name| (name, scene.bytes(name)));
    for seed in 0..120 {
        let mut random = fastrand::Rng::with_seed(seed);
        fs::remove_dir_all(scene.path("out")).unwrap();
        for (name, file) in [
            ("k.hsaco", "good.hsaco"),
            ("other.hsaco", "other.hsaco"),
            ("sub/lib.so", "lib.so"),
        ] {
            scene.write(&format!("out/{name}"), scene.bytes(file));
        }
        scene.run(&format!("{CHECK} --update")).exits(0);
        let baseline = scene.text("out/baseline.json");

        let (regressed, file) = *random
            .choice(&[
                ("k.hsaco", "bad.hsaco"),
                ("k_v2.hsaco", "bad.hsaco"),
                ("sub/k.hsaco", "bad.hsaco"),
                ("k.s", "bad.s"),
            ])
            .unwrap();
        scene.write(&format!("out/{regressed}"), scene.bytes(file));
        let mut others = vec![
            "k.hsaco".to_owned(),
            "other.hsaco".into(),
            "sub/lib.so".into(),
        ];
        others.retain(|name| name != regressed);
        for _ in 0..random.usize(1..6) {
            let at = random.usize(..others.len());
            let path = scene.path(&format!("out/{}", others[at]));
            let (action, mut chosen) = (
                random.u8(..5),
                (others[at].clone(), fs::read(&path).unwrap()),
            );
            match action {
                0 => fs::write(&path, "").unwrap(),
                1 => fs::write(&path, &chosen.1[..random.usize(..=chosen.1.len())]).unwrap(),
                2 => {
                    chosen = random
                        .choice(&spare)
                        .map(|(name, bytes)| (name.to_string(), bytes.clone()))
                        .unwrap()
                }
                _ => {}
            }
            let stem = random.choice(["k", "a", "z", "sub/k", "old/k"]).unwrap();
            let name = format!("{stem}.{}", chosen.0.rsplit('.').next().unwrap());
            if action < 2 || name == regressed || others.contains(&name) {
                continue;
            }
            scene.write(&format!("out/{name}"), chosen.1);
            if action == 3 {
                fs::remove_file(&path).unwrap();
                others.remove(at);
            }
            others.push(name);
        }

        for check in [CHECK, "check out/* -b out/baseline.json"] {
            let run = scene.shell(&format!("\"$WAVEFIT\" {check}"));
            assert!(
                matches!(run.status, Some(1 | 2)),
                "seed {seed}: {others:?}\n{}",
                run.stdout
            );
        }
        if scene.run(&format!("{CHECK} --update")).status == Some(2) {
            assert_eq!(scene.text("out/baseline.json"), baseline, "seed {seed}");
        } else {
            let updated = scene.text("out/baseline.json");
            for name in ["\"k\"", "\"other\"", "first", "second"] {
                assert!(
                    updated.contains(name),
                    "seed {seed} lost {name}: {others:?}"
                );
            }
        }
    }
}
