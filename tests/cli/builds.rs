//! What `tune` promises is what a linked library has, however it is built.

use std::fs;

use crate::project::{BUILD, project};
use crate::support::repository;

const TUNING: &str = "--tuning wavefit-tuning.json";
const LINK: &str = "-shared kernels.hip -o libkernels.so";

#[test]
fn every_command_of_the_manual_links_a_library_with_the_passes() {
    let (scene, page) = (
        project(),
        fs::read_to_string(repository("docs/building.md")).unwrap(),
    );
    let promised = scene.tune("kernels.hip -k hoisted_addresses");
    // One file stands for the project, so that each command shows the passes too.
    scene.write(
        "kernels.hip",
        scene.text("kernels.hip") + &scene.text("arrays.hip"),
    );
    scene.write("arrays.hip", "");
    let blocks = page
        .split("```sh\n")
        .skip(1)
        .map(|it| it.split("```").next().unwrap());
    let commands = String::from_iter(blocks).replace("&&\n", "&&");
    assert!(commands.lines().count() >= 8);
    for command in commands.lines() {
        let (then, library) = match command.starts_with("cmake") {
            true => (
                "cmake --build build && mv build/libkernels.so . && rm -r build",
                "libkernels.so",
            ),
            false => ("true", "libkernels.so"),
        };
        scene
            .sh(&format!("{command} && {then}"))
            .exits(0)
            .never_says("tuning of");
        assert_eq!(
            scene.figure(library, "nearest", "scratch_bytes"),
            0,
            "{command}"
        );
        scene.assert_ships(
            library,
            if command.contains("--tuning") {
                &promised
            } else {
                &[]
            },
        );
    }
}

#[test]
fn no_other_page_has_a_build_command_of_its_own() {
    let pages = fs::read_dir(repository("docs"))
        .unwrap()
        .map(|it| it.unwrap().path());
    for page in pages.chain([repository("README.md")]) {
        let text = String::from_utf8_lossy(&fs::read(&page).unwrap()).into_owned();
        let commands = ["-mllvm -wavefit", "-fpass-plugin=$", "wavefit;cc"];
        // The commands of these two are run by tests.
        let is_tested = page.ends_with("building.md") || page.ends_with("tutorial-hip.md");
        assert!(
            is_tested || !commands.iter().any(|it| text.contains(it)),
            "{page:?}"
        );
    }
}

#[test]
fn what_tune_and_explain_recommend_links() {
    let scene = project();
    let promised = scene.tune("kernels.hip -k hoisted_addresses");
    let text = scene
        .sh("wavefit tune --aim waves kernels.hip -k hoisted_addresses -o wavefit-tuning.json")
        .stdout;
    let advice = Vec::from_iter(text.lines().filter(|line| line.contains("--tuning FILE")));
    assert_eq!(advice.len(), 3);
    for line in advice {
        let rest = match line.contains("COMPILER") {
            true => format!("{BUILD} {LINK}"),
            false => "kernels.hip -o out.hsaco && mv out.hsaco libkernels.so".into(),
        };
        let line = line
            .replace("COMPILER", "clang++")
            .replace("FILE", "wavefit-tuning.json");
        scene.sh(&line.replace("...", &rest)).exits(0);
        scene.assert_ships("libkernels.so", &promised);
    }

    scene.write(
        "gate.hip",
        format!(
            "#include \"launch.h\"\n{}",
            scene
                .text("arrays.hip")
                .replace("[8]", "[20]")
                .replace("k < 8", "k < 20")
                .replace("& 7", "% 20")
        ),
    );
    for (file, kind) in [("arrays.hip", "passes"), ("gate.hip", "gate")] {
        let explained = scene
            .sh(&format!("wavefit explain {file} -k nearest -f json"))
            .kernels();
        let mut remedies = explained[0]["remedies"].as_array().unwrap().iter();
        let flags = remedies.find(|it| it["kind"] == kind).unwrap()["changes"][0]["hip"].as_str();
        scene
            .sh(&format!(
                "clang++ {} {BUILD} -shared {file} -o a.so",
                flags.unwrap()
            ))
            .exits(0);
        assert_eq!(scene.figure("a.so", "nearest", "scratch_bytes"), 0);
    }
}

#[test]
fn flags_for_a_whole_file_stay_out_of_its_host_code() {
    let scene = project();
    let words = scene.tune("kernels.hip --max-cost 50")[0]["file_flags"].clone();
    let flags = Vec::from_iter(
        words
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it.as_str().unwrap()),
    )
    .join(" ");
    let plan = scene
        .sh(&format!("clang++ {flags} {BUILD} {LINK} -###"))
        .stderr;
    let option = flags
        .rsplit([' ', '='])
        .find(|it| it.starts_with('-'))
        .unwrap();
    let has_it = |triple| {
        plan.lines()
            .any(|it| it.contains(triple) && it.contains(option))
    };
    assert_eq!(
        ["\"-triple\" \"amdgcn", "\"-triple\" \"x86"].map(has_it),
        [true, false]
    );
    scene
        .sh(&format!("clang++ {flags} {BUILD} {LINK}"))
        .exits(0);
}

#[test]
fn code_that_the_linker_generates_has_what_was_promised() {
    let scene = project();
    // A static kernel's symbol depends on the whole command line under -fgpu-rdc.
    let source = scene.text("kernels.hip");
    for mode in [
        "--offload-new-driver",
        "-foffload-lto",
        "-fgpu-rdc",
        "-fgpu-rdc --offload-new-driver -g",
    ] {
        scene.database(
            "kernels.hip",
            &format!("clang++ {BUILD} {mode} -c kernels.hip"),
        );
        let promised = scene.tune("-p build -k hoisted_addresses");
        assert_eq!(promised[0]["after"]["occupancy"], 8);
        for compiler in [
            format!("wavefit cc {TUNING} clang++"),
            format!("clang++ $(wavefit flags {TUNING})"),
        ] {
            scene
                .sh(&format!("eval \"{compiler} {BUILD} {mode} {LINK}\""))
                .exits(0)
                .never_says("warning");
            scene.assert_ships("libkernels.so", &promised);
        }
    }
    let as_static = source.replace(
        "KERNEL hoisted",
        "static __attribute__((global, used)) void hoisted",
    );
    scene
        .write("kernels.hip", as_static)
        .tune("-p build -k '*hoisted*'");
    scene
        .sh(&format!(
            "wavefit cc {TUNING} clang++ {BUILD} -fgpu-rdc {LINK}"
        ))
        .exits(0);
    assert_eq!(scene.figure("libkernels.so", "*hoisted*", "occupancy"), 8);
}

#[test]
fn a_tuning_is_applied_whole_or_not_at_all_and_then_the_build_says_so() {
    let scene = project();
    let promised = scene.tune("kernels.hip -k two_phases --max-cost 10");
    // LLVM heeds the first by itself, and the second only with the plugin.
    assert_eq!(
        promised[0]["settings"],
        serde_json::json!(["scheduler=iterative-minreg", "no-lsr"])
    );
    let cc = format!("wavefit cc {TUNING}");
    for line in [
        format!(
            "{cc} clang++ {BUILD} -fgpu-rdc -c kernels.hip && clang++ {BUILD} -fgpu-rdc --hip-link -shared kernels.o -o libkernels.so"
        ),
        format!("{cc} old-lld-clang++ {BUILD} --offload-new-driver {LINK}"),
        format!("{cc} static-clang++ {BUILD} -w {LINK}"),
    ] {
        let said = scene.sh(&line).exits(0).stderr;
        assert!(
            said.contains("was not applied") || said.contains("was not used"),
            "{line}: {said}"
        );
        assert_eq!(
            scene.figure("libkernels.so", "two_phases", "vgpr"),
            promised[0]["before"]["vgpr"]
        );
    }

    let compiler = format!("old-lld-clang++ {BUILD} -foffload-lto");
    scene.database("kernels.hip", &format!("{compiler} -c kernels.hip"));
    let promised = scene.tune("-p build --max-cost 50");
    assert!(promised.iter().any(|it| it["after"] != it["before"]));
    scene
        .sh(&format!("{cc} {compiler} {LINK}"))
        .exits(0)
        .never_says("warning");
    scene.assert_ships("libkernels.so", &promised);
}

#[test]
fn a_kernel_that_calls_into_another_file_is_promised_nothing() {
    let scene = project();
    let calls =
        "__attribute__((device)) int elsewhere(); KERNEL caller(int *p) { *p = elsewhere(); }";
    scene.write("arrays.hip", scene.text("arrays.hip") + calls);
    scene.database(
        "arrays.hip",
        &format!("clang++ {BUILD} -fgpu-rdc -c arrays.hip"),
    );
    let run = scene
        .sh("wavefit tune --aim waves -p build -o t.json -f json")
        .exits(0);
    assert_eq!(run.complains("`caller` is not tuned").kernels().len(), 2);
}

#[test]
fn ninja_and_ccache_rebuild_when_the_tuning_changes_and_only_then() {
    for compiler in ["clang++", "static-clang++"] {
        let scene = project();
        let promised = scene.tune(&format!(
            "kernels.hip -k hoisted_addresses --compiler {compiler}"
        ));
        let tuned = scene.text("wavefit-tuning.json");
        scene.write(
            "wavefit-tuning.json",
            r#"{"wavefit_tuning": 1, "entries": []}"#,
        );
        let launcher = "wavefit;cc;--tuning;$PWD/wavefit-tuning.json;ccache";
        let cmake = format!(
            "cmake -B build -DCMAKE_HIP_COMPILER={compiler} -DCMAKE_HIP_COMPILER_LAUNCHER=\"{launcher}\""
        );
        scene
            .sh(&format!("{cmake} && cmake --build build"))
            .exits(0);
        assert_eq!(
            scene.figure("build/libkernels.so", "hoisted_addresses", "occupancy"),
            5
        );

        scene
            .write("wavefit-tuning.json", tuned)
            .sh("cmake --build build")
            .exits(0);
        scene.assert_ships("build/libkernels.so", &promised);
        let again = "ccache -z && cmake --build build --clean-first && ccache --print-stats";
        scene
            .sh(again)
            .exits(0)
            .prints("cache_miss\t0")
            .prints("local_storage_hit\t2");
        // The launcher is not in CMake's database, but what it ships is what is measured.
        let measured = scene.sh("wavefit check -p build -b base.json --update -k nearest -f json");
        assert_eq!(measured.exits(0).kernels()[0]["scratch_bytes"], 0);
        scene.assert_ships("build/libkernels.so", &promised);
    }
}

#[test]
fn ccache_never_returns_an_object_of_an_older_tuning() {
    let scene = project();
    let compile = "clang++ -x hip -O3 --offload-arch=gfx942 --cuda-device-only -nogpuinc -nogpulib -c kernels.hip";
    scene
        .sh(&format!("ccache wavefit cc {compile} -o k.o"))
        .exits(2)
        .complains("ccache comes before");

    scene.tune("kernels.hip -k hoisted_addresses --compiler clang++");
    scene.sh("mv wavefit-tuning.json tuned.json").exits(0);
    scene.write("t.json", r#"{"wavefit_tuning": 1, "entries": []}"#);
    let build = |object| format!(r#"eval "ccache {compile} $stored -o {object}""#);
    let script = format!(
        "stored=$(wavefit flags --compiler clang++ --tuning t.json) && {} && cp tuned.json t.json && {}",
        build("a.o"),
        build("b.o")
    );
    scene.sh(&script).exits(0);
    let waves = |object| scene.figure(object, "hoisted_addresses", "occupancy");
    assert_ne!(waves("a.o"), waves("b.o"));
}

#[test]
fn debug_info_that_opt_cannot_read_costs_its_variables_and_not_the_passes() {
    let scene = project();
    let refuses = r#"for word; do [[ $word = *.bc && -f $word ]] &&
        "${real%opt}llvm-dis" "$word" -o - | grep -q DILocalVariable && echo 'Invalid record' >&2 && exit 1; done"#;
    scene.intercept("opt", refuses);
    // It is found beside its own tools.
    let fork = r#"[ "$1" != --version ] || { clang++ --version | sed "s|^InstalledDir.*|InstalledDir: /nowhere|"; exit; }
        exec static-clang++ "$@""#;
    scene.script("bin/fork-clang++", fork);
    let line = format!("fork-clang++ {BUILD} -g -shared arrays.hip -o a.so");
    scene
        .sh(&format!("wavefit cc {line}"))
        .exits(0)
        .complains("lines but no variables");
    assert_eq!(scene.figure("a.so", "nearest", "scratch_bytes"), 0);
    let report = scene
        .database("arrays.hip", &line)
        .sh("wavefit report -p build -f json");
    assert_eq!(report.exits(0).kernels()[0]["scratch_bytes"], 0);
}
