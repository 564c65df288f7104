//! The user's own compiler and build: `--compiler`, `-p`, `cc` and `doctor`.

use std::fs;

use serde_json::json;

use crate::kernels::HIP_PRELUDE;
use crate::scene::{Scene, column, without};
use crate::support::{LLVM_BIN, OTHER_LLVM_MAJOR};

const FLAGS: &str = "-nogpuinc -nogpulib -O3 --offload-arch=gfx942";

fn scene() -> Scene {
    let scene = Scene::new();
    scene.copy("tests/cli/data/explain.hip", "src/a.hip");
    scene.write(
        "src/a.hip",
        format!(
            "#include \"knobs.h\"\n{}",
            scene.text("src/a.hip").replace("160", "SUMS")
        ),
    );
    scene.write("src/knobs.h", format!("{HIP_PRELUDE}#define SUMS 160\n"));
    // Like ROCm's, this clang loads no plugin.
    script(
        &scene,
        "static-clang",
        "case \"$*\" in *-fpass-plugin*) exit 1 ;; esac",
    );
    // And this one is from a version that has no passes.
    script(
        &scene,
        "future-clang",
        "[ \"$1\" != --version ] || exec echo 'clang version 23.0.0'",
    );
    script(&scene, "clang", "");
    scene
}

fn script(scene: &Scene, name: &str, before: &str) {
    let real = LLVM_BIN.join("clang");
    scene.script(name, &format!("{before}\nexec '{}' \"$@\"", real.display()));
}

fn other_clang() -> String {
    format!("clang-{OTHER_LLVM_MAJOR}")
}

#[test]
fn another_compilers_figures_are_its_own_and_named_so() {
    let (scene, clang) = (scene(), other_clang());
    scene
        .shell(&format!(
            "{clang} {FLAGS} --offload-device-only -S src/a.hip -o a.s"
        ))
        .exits(0);
    let report = format!("report src/a.hip -t gfx942 -f json --compiler {clang}");
    let run = scene
        .run(&report)
        .exits(0)
        .complains("without the passes")
        .complains("plugin-path --compiler");
    assert_eq!(
        without(run.kernels(), &["file"]),
        without(scene.kernels("a.s"), &["file"])
    );
    assert!(
        run.json()["toolchain"][0]
            .as_str()
            .unwrap()
            .contains(&format!("clang version {OTHER_LLVM_MAJOR}"))
    );
    scene
        .run(&format!("{report} --deny"))
        .exits(2)
        .complains("need the passes");
    scene
        .run("report src/a.hip --compiler cat")
        .exits(2)
        .complains("not a clang");
}

#[test]
fn explain_needs_no_plugin_and_its_remedy_holds() {
    let (scene, clang) = (scene(), other_clang());
    let explain = format!("explain src/a.hip --compiler {clang}");
    let kernels = scene.run(&format!("{explain} -f json")).exits(0).kernels();
    for kernel in &kernels {
        let bytes = kernel["causes"]
            .as_array()
            .unwrap()
            .iter()
            .map(|cause| cause["bytes"].as_u64().unwrap());
        assert_eq!(kernel["scratch_bytes"], bytes.sum::<u64>());
    }
    let array = &kernels[0]["causes"][0];
    assert_eq!(
        (&array["name"], &array["location"]["line"]),
        (&json!("hits"), &json!(9))
    );
    assert_eq!(kernels[1]["causes"][0]["kind"], "vgpr_spills");
    scene
        .run(&format!("{explain} -k nearest"))
        .exits(0)
        .prints("passes were not tried")
        .prints("clang version");

    let remedy = &kernels[1]["remedies"][0];
    let line = remedy["changes"][0]["opencl"].as_str().unwrap();
    scene.write(
        "src/a.hip",
        scene
            .text("src/a.hip")
            .replace("KERNEL recurrence", &format!("KERNEL {line} recurrence")),
    );
    let rebuilt = &scene.kernels(&format!("src/a.hip -t gfx942 --stock --compiler {clang}"))[1];
    assert_eq!(
        [&rebuilt["scratch_bytes"], &remedy["after"]["scratch_bytes"]],
        [0, 0]
    );
    assert_eq!(rebuilt["vgpr"], remedy["after"]["vgpr"]);
}

#[test]
fn a_compiler_that_loads_no_plugin_is_sent_to_the_launcher() {
    let scene = scene();
    scene
        .run("plugin-path --compiler ./clang")
        .exits(0)
        .prints("libwavefit.so");
    scene
        .run("plugin-path --compiler ./static-clang")
        .exits(2)
        .complains("wavefit cc");
    scene
        .run("plugin-path --compiler ./future-clang")
        .exits(2)
        .complains("LLVM 19 to 22");
    assert_eq!(
        scene.kernels("src/a.hip -t gfx942 --compiler ./static-clang")[0]["scratch_bytes"],
        0
    );
    let explain = scene.run("explain src/a.hip -k nearest --compiler ./static-clang");
    explain
        .exits(0)
        .prints("put before the compiler: wavefit cc");

    let doctor =
        "doctor -f json --compiler ./clang --compiler ./static-clang --compiler ./future-clang";
    let compilers = scene.run(doctor).exits(0).json()["compilers"]
        .as_array()
        .unwrap()[..3]
        .to_vec();
    assert_eq!(column(&compilers, "figures"), ["true"; 3]);
    assert_eq!(column(&compilers, "plugin"), ["true", "false", "false"]);
    assert_eq!(column(&compilers, "launcher"), ["true", "true", "false"]);
}

#[test]
fn the_launcher_adds_the_passes_and_nothing_else() {
    let scene = scene();
    scene.write(
        "src/b.hip",
        format!("{}\nstatic int unused;", scene.text("src/a.hip")),
    );
    let line = format!(
        "./static-clang {FLAGS} --offload-arch=gfx90a -Wall -Lnowhere -MD -MF b.d -c src/b.hip -o b.o"
    );
    let plain = scene.shell(&line).exits(0).complains("unused");
    let (dependencies, stock) = (scene.text("b.d"), scene.kernels("b.o -k nearest"));
    fs::remove_file(scene.path("b.d")).unwrap();

    let launched = scene.run(&format!("cc {line}")).exits(0);
    assert_eq!(
        (launched.stderr, scene.text("b.d")),
        (plain.stderr, dependencies)
    );
    assert!(stock.iter().all(|kernel| kernel["scratch_bytes"] != 0));
    assert_eq!(
        column(&scene.kernels("b.o -k nearest"), "scratch_bytes"),
        ["0"; 2]
    );
    assert_eq!(scene.list(".tmp"), [""; 0]);

    scene.write("src/b.hip", "int x = y;");
    let (plain, launched) = (
        scene.shell(&line).exits(1),
        scene.run(&format!("cc {line}")).exits(1),
    );
    assert_eq!(launched.stderr, plain.stderr);
}

#[test]
fn the_launcher_leaves_host_code_and_other_versions_untouched() {
    let scene = scene();
    scene.write("host.c", "int f() { return 1; }");
    for (line, warnings) in [
        ("./clang -O2 -c host.c -o out.o".to_owned(), 0),
        (
            format!("./future-clang {FLAGS} --offload-arch=gfx950 -c src/a.hip -o out.o"),
            1,
        ),
    ] {
        scene.shell(&line).exits(0);
        let plain = scene.bytes("out.o");
        fs::remove_file(scene.path("out.o")).unwrap();
        let run = scene.run(&format!("cc {line}")).exits(0);
        assert_eq!(run.stderr.lines().count(), warnings, "{}", run.stderr);
        assert!(scene.bytes("out.o") == plain);
    }
}

#[test]
fn the_launcher_builds_without_the_passes_if_the_compiler_refuses_their_output() {
    let scene = scene();
    // It names itself in the commands that it would run.
    let refuses = r#"case "$*" in
        *-fpass-plugin*) exit 1 ;;
        *wavefit.bc*) echo 'error: invalid record' >&2; exit 1 ;;
        *-###*) "${0%fork-clang}clang" "$@" 2>&1 | sed 's|^ "[^"]*" "-cc1"| "./fork-clang" "-cc1"|' >&2; exit ;;
    esac"#;
    script(&scene, "fork-clang", refuses);
    let line = format!("./fork-clang {FLAGS} --offload-arch=gfx950 -c src/a.hip -o out.o");
    scene.shell(&line).exits(0);
    let stock = scene.kernels("out.o");
    fs::remove_file(scene.path("out.o")).unwrap();
    let run = scene.run(&format!("cc {line}")).exits(0);
    run.complains("the compiler failed on their output: error: invalid record");
    assert_eq!(scene.kernels("out.o"), stock);
}

/// A database with both forms of command, a launcher, a response file and relative paths.
fn with_build(scene: &Scene) {
    scene.write(
        "src/b.cpp",
        "extern \"C\" __attribute__((global)) void tiny(int *p) { *p = VALUE; }",
    );
    scene.write(
        "build/sub/flags.rsp",
        "-DVALUE=3 -include ../../src/knobs.h",
    );
    let entries = json!([
        {
            "directory": scene.path("build"), "file": "../src/a.hip",
            "command": format!("ccache ../clang {FLAGS} '--offload-arch=gfx90a:xnack-' -MD -MF a.d -save-temps -o a.o -c ../src/a.hip"),
        },
        {
            "directory": "sub", "file": "../../src/b.cpp",
            "arguments": format!("{} -x hip {FLAGS} @flags.rsp -c ../../src/b.cpp", other_clang()).split(' ').collect::<Vec<_>>(),
        },
        { "directory": scene.path("build"), "file": "host.c", "command": "no-such-compiler -c host.c" },
    ]);
    scene.write("build/compile_commands.json", format!("\u{feff}{entries}"));
}

#[test]
fn each_file_of_a_build_gets_its_own_compiler_flags_and_targets() {
    let scene = scene();
    with_build(&scene);
    let run = scene.run("report -p build --stock -f json").exits(0);
    let kernels = run.kernels();
    assert_eq!(
        column(&kernels, "target"),
        ["gfx90a", "gfx90a", "gfx942", "gfx942", "gfx942"]
    );
    assert_eq!(
        (&kernels[4]["file"], &kernels[0]["variant"]),
        (&json!("src/b.cpp"), &json!("xnack-"))
    );
    assert_eq!(run.json()["toolchain"].as_array().unwrap().len(), 2);
    assert_eq!(
        (scene.list("build"), scene.list("build/sub")),
        (
            vec!["compile_commands.json".into(), "sub".into()],
            vec!["flags.rsp".into()]
        )
    );

    let one = scene.kernels("-p build src/a.hip -t gfx942 -k nearest");
    assert_eq!(
        [&one[0]["stock"]["scratch_bytes"], &one[0]["scratch_bytes"]],
        [80, 0]
    );
    scene
        .run("explain -p build -t gfx942 -k nearest")
        .exits(0)
        .prints("Hit hits[8]");
    scene
        .run("report -p build elsewhere.hip")
        .exits(2)
        .complains("no GPU source there");
    scene
        .run("report -p src")
        .exits(2)
        .complains("CMAKE_EXPORT_COMPILE_COMMANDS");

    scene.write("src/b.cpp", "broken");
    let run = scene
        .run("check -p build --stock -b base.json --update")
        .exits(2);
    run.complains("src/b.cpp").prints("4 kernels");
}

#[test]
fn only_what_changed_is_compiled_again() {
    let scene = scene();
    with_build(&scene);
    let report = || {
        let run = scene
            .run("report -p build --stock -t gfx942 -f json --verbose")
            .exits(0);
        (run.stderr.matches(" -cc1 ").count(), run.kernels())
    };
    let (compiles, first) = report();
    assert_eq!((compiles, report()), (2, (0, first.clone())));
    scene.write(
        "build/sub/flags.rsp",
        scene.text("build/sub/flags.rsp").replace('3', "4"),
    );
    assert_eq!(report().0, 1);
    scene.write(
        "src/knobs.h",
        scene.text("src/knobs.h").replace("160", "16"),
    );
    let (compiles, changed) = report();
    assert_eq!((compiles, &changed[1]["scratch_bytes"]), (2, &json!(0)));
}
