//! `wavefit record`, and what the other commands make of a recording.

use serde_json::Value;

use crate::scene::{Run, Scene, column};

/// It has the versions of the real runtime, and fails as that does with no GPU.
const RUNTIME: &str = "void __hipRegisterFatBinary() {} void __hipRegisterFunction() {} void __hipRegisterVar() {}
    void __hipUnregisterFatBinary() {} int hipMalloc() { __builtin_trap(); } int hipCreateTextureObject() { return 100; }";

/// The program is linked to a runtime that is then taken away, and binds every function at its start.
fn built(name: &str) -> Scene {
    let scene = Scene::new();
    scene.copy("examples/cmake/hip.h", "hip.h").copy(
        &format!("tests/cli/data/record/{name}.hip"),
        &format!("{name}.hip"),
    );
    scene
        .write("runtime.c", RUNTIME)
        .write("versions", "hip_4.2 { global: *; };");
    scene.llvm("clang -shared runtime.c -o libamdhip64.so.6 -Wl,-soname,libamdhip64.so.6,--version-script=versions");
    scene.llvm(&format!(
        "clang++ -x hip {name}.hip -O2 --offload-arch=gfx942 -nogpuinc -nogpulib -no-hip-rt -o {name} -fuse-ld=lld \
         -Wl,libamdhip64.so.6,-z,now,--unresolved-symbols=ignore-all"
    ));
    std::fs::remove_file(scene.path("libamdhip64.so.6")).unwrap();
    scene
}

fn estimates(scene: &Scene, arguments: &str) -> Vec<Value> {
    scene
        .run(&format!("estimate -f json {arguments}"))
        .exits(0)
        .kernels()
}

#[track_caller]
pub fn named<'a>(kernels: &'a [Value], start: &str) -> &'a Value {
    let is_it = |kernel: &&Value| {
        kernel["readable_name"].as_str().unwrap().starts_with(start) && !kernel["calls"].is_null()
    };
    kernels
        .iter()
        .find(is_it)
        .unwrap_or_else(|| panic!("no launched kernel {start}"))
}

#[track_caller]
fn assert_near(value: &Value, wanted: f64, share: f64) {
    let value = value.as_f64().unwrap();
    assert!(
        (value / wanted - 1.0).abs() <= share,
        "{value} is not near {wanted}"
    );
}

#[test]
fn traffic_is_that_of_arithmetic_with_no_launch_typed() {
    let scene = built("solver");
    let run = scene
        .run("record -o l.json -- ./solver")
        .exits(0)
        .complains("30 launches of 3 kernels");
    let (entries, rows): (f64, f64) = (
        run.stdout.split(' ').next().unwrap().parse().unwrap(),
        262_144.0,
    );
    for input in ["solver", "solver.hip"] {
        let kernels = estimates(&scene, &format!("{input} --launches l.json"));
        let (product, closure) = (named(&kernels, "product"), named(&kernels, "for_each"));
        assert_eq!(kernels[0], *product);
        assert_near(
            &product["roofline"]["bytes"],
            8.0 * entries + 12.0 * rows,
            0.15,
        );
        assert_near(&closure["roofline"]["bytes"], 12.0 * rows, 0.15);
        for kernel in [product, closure] {
            assert_eq!(
                (
                    &kernel["basis"],
                    &kernel["calls"],
                    &kernel["measured_seconds"]
                ),
                (&"stated".into(), &10.into(), &Value::Null)
            );
            assert_near(
                &kernel["total_seconds"],
                10.0 * kernel["seconds"].as_f64().unwrap(),
                1e-4,
            );
        }
    }

    let basis = |file: &str| {
        named(
            &estimates(&scene, &format!("solver --launches {file}")),
            "product",
        )["basis"]
            .clone()
    };
    scene
        .run("record -o written.json -- ./solver device")
        .exits(0);
    assert_eq!(basis("written.json"), "assumed");
    scene.write(
        "l.json.program-data",
        scene.bytes("written.json.program-data"),
    );
    scene
        .run("report solver --launches l.json")
        .exits(0)
        .complains("another recording");
    assert_eq!(basis("l.json"), "assumed");
}

#[test]
fn a_recording_is_the_same_each_time_and_on_a_gpu() {
    let scene = built("solver");
    scene
        .run("record -o one.json -- ./solver")
        .exits(0)
        .complains("holds data of the program");
    scene
        .shell(
            "$WAVEFIT record -o below.json -- $WAVEFIT record --on-gpu -o above.json -- ./solver",
        )
        .exits(0);
    for other in ["below.json", "above.json"] {
        assert_eq!(scene.text(other), scene.text("one.json"), "{other}");
    }
    // The closure has a pointer to the host, and padding.
    assert!(
        scene
            .text("one.json")
            .contains(r#""@0+0 ???????????????? 01000000 "#)
    );
    assert!(scene.text("one.json").len() < 2000 && scene.list(".tmp").is_empty());
}

#[test]
fn what_was_launched_is_kept_however_the_program_ends() {
    let scene = built("solver");
    for (arguments, status, message, calls) in [
        ("-- ./solver fail", 0, "exit status 3", 10),
        ("-- ./solver crash", 0, "SIGSEGV", 3),
        ("-- ./solver texture", 2, "`hipCreateTextureObject`", 3),
        (
            "--max-launches 3000 -- ./solver converge",
            0,
            "limit of 3000 launches",
            1000,
        ),
    ] {
        scene
            .run(&format!("record -o l.json {arguments}"))
            .exits(status)
            .complains(message);
        let kernels = scene.kernels("solver --launches l.json");
        assert_eq!(named(&kernels, "product")["calls"], calls);
        scene.run("report solver --launches l.json").prints(message);
    }
    scene
        .shell("$WAVEFIT record -o l.json --timeout 2 -- sh -c './solver; exec sleep 100'")
        .exits(0)
        .complains("--timeout");
    scene
        .shell("$WAVEFIT record -o l.json -- sh -c './solver; kill -INT $PPID; exec sleep 100'")
        .exits(0)
        .complains("SIGINT");

    let before = scene.text("l.json");
    scene
        .run("record -o l.json -- true")
        .exits(2)
        .complains("nothing is recorded");
    scene
        .run("record -o l.json -- ./absent")
        .exits(2)
        .complains("cannot run");
    scene
        .run("record -o solver.hip -- ./solver")
        .exits(2)
        .complains("is no recording");
    scene
        .run("record -o l.json --gpu H100 -- ./solver")
        .exits(2)
        .complains("MI300X");
    assert_eq!(scene.text("l.json"), before);
}

#[test]
fn a_change_on_the_host_shows() {
    let scene = built("solver");
    scene.run("record -o old.json -- ./solver").exits(0);
    scene.run("record -o new.json -- ./solver block 4").exits(0);
    let diff = scene
        .run("diff solver solver --old-launches old.json --launches new.json -f json")
        .exits(1)
        .json();
    let [old, new] =
        ["old_seconds", "new_seconds"].map(|side| diff["total_times"][0][side].as_f64().unwrap());
    assert!(new > 1.5 * old, "{old} {new}");

    scene.write("wavefit.toml", "launches = ['old.json']");
    scene.run("check solver -b b.json --update").exits(0);
    scene.run("check solver -b b.json").exits(0).prints("(+0%)");
    scene
        .run("check solver -b b.json --launches new.json")
        .exits(1)
        .prints("Estimated total")
        .prints("--launches=new.json");

    scene.write(
        "solver.hip",
        scene
            .text("solver.hip")
            .replace("test(const float *x", "test(int more, const float *x")
            .replace(">>>(x, y", ">>>(0, x, y"),
    );
    scene
        .run("estimate solver.hip")
        .exits(0)
        .complains("no longer fit 1 kernel, such as `test`");
}

#[test]
fn it_serves_symbols_modules_graphs_and_each_kind_of_memory() {
    let scene = built("runtime");
    scene.write(
        "module.cl",
        "kernel void loaded(global float *out) { *out = 1; }",
    );
    scene.run("compile module.cl -o module.hsaco").exits(0);
    let run = |line: &str| -> Run { scene.run(line).exits(0).never_says("warning") };
    run("record -o l.json --gpu MI300A -- ./runtime")
        .prints("AMD MI300A, gfx942, 228 units, 3 blocks");
    scene.shell("$WAVEFIT record -o below.json --gpu MI300A -- $WAVEFIT record --on-gpu -o above.json -- ./runtime").exits(0).never_says("warning");
    assert_eq!(scene.text("below.json"), scene.text("l.json"));
    assert_eq!(
        scene.text("above.json").lines().count(),
        scene.text("l.json").lines().count()
    );

    for input in ["runtime", "runtime.hip"] {
        let kernels = estimates(&scene, &format!("{input} module.hsaco --launches l.json"));
        for (name, calls, basis, turns) in [
            ("from_constant", 2, "stated", 1000.0),
            ("from_table", 2, "stated", 1000.0),
            ("from_managed", 2, "stated", 1500.0),
            ("from_echo", 1, "assumed", 0.0),
            ("in_graph", 6, "stated", 0.0),
            ("in_child", 1, "stated", 0.0),
        ] {
            let kernel = named(&kernels, name);
            assert_eq!(
                (&kernel["calls"], &kernel["basis"], &kernel["gpu"]),
                (&calls.into(), &basis.into(), &"MI300A".into()),
                "{name}"
            );
            if turns > 0.0 {
                assert_near(&kernel["roofline"]["bytes"], 256.0 * turns, 0.01);
            }
        }
        assert_eq!(named(&kernels, "loaded")["grid"][0], 8);
    }
}

#[test]
fn many_different_launches_are_sampled() {
    let scene = built("runtime");
    scene.run("record -o l.json -- ./runtime 20000").exits(0);
    scene
        .run("record -o same.json -- ./runtime 20000 same")
        .exits(0);
    assert!(scene.text("l.json").len() < 5000);
    let [all, same] = ["l", "same"].map(|file| {
        named(
            &estimates(&scene, &format!("runtime --launches {file}.json")),
            "stepping",
        )
        .clone()
    });
    assert_eq!(column(&[all.clone(), same.clone()], "calls"), ["20000"; 2]);
    assert_eq!(
        column(&[all.clone(), same.clone()], "basis"),
        ["assumed", "stated"]
    );
    let one_call = estimates(
        &scene,
        "runtime -k stepping --gpu MI300X --grid 1 --block 64 --arg 2=10000",
    );
    assert_near(
        &all["total_seconds"],
        20000.0 * one_call[0]["seconds"].as_f64().unwrap(),
        0.25,
    );
}
