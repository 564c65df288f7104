//! Bad input and broken tools: exit 2, the file and the cause, and nothing lost.

use std::fs;

use crate::kernels::{TRIPLE, module, saved};
use crate::scene::{Run, Scene};

/// Every command refuses `file`, and leaves the baseline and the output as they were.
#[track_caller]
fn assert_refused(scene: &Scene, file: &str, options: &str, cause: &str) {
    let baseline = saved(&[serde_json::json!({})]);
    scene
        .write("base.json", &baseline)
        .write("out.s", "earlier");
    for command in [
        "report",
        "check --baseline base.json",
        "check --update --baseline base.json",
        "compile -o out.s",
    ] {
        scene
            .run(&format!("{command} {file} {options}"))
            .exits(2)
            .complains(file)
            .complains(cause);
    }
    assert_eq!(
        (scene.text("base.json"), scene.text("out.s")),
        (baseline, "earlier".into())
    );
    assert_eq!(scene.list(".tmp"), [""; 0]);
}

#[test]
fn broken_and_empty_ir() {
    let scene = Scene::new();
    for (contents, cause) in [
        (
            "define amdgpu_kernel void @k() {\n  nonsense\n}",
            "bad.ll:2:3",
        ),
        ("", "empty"),
        ("; only a comment\n", "empty"),
        (TRIPLE, "no kernel found"),
        ("target triple = \"x86_64-linux-gnu\"\n", "x86_64"),
    ] {
        scene.write("bad.ll", contents);
        assert_refused(&scene, "bad.ll", "", cause);
    }
    assert_refused(&scene, "absent.ll", "", "No such file");
    scene
        .write("notes.txt", "Dear reader")
        .write("cut.bc", b"BC\xC0\xDE\x35\x14")
        .write("bad.hip", "int x = y;");
    assert_refused(&scene, "notes.txt", "", "not a kind of file");
    assert_refused(&scene, "cut.bc", "", "cannot parse");
    assert_refused(&scene, "bad.hip", "", "undeclared identifier");
}

#[test]
fn an_unknown_target() {
    let scene = Scene::new();
    scene
        .write("a.ll", module(&[("k", 4)]))
        .build("a", "gfx942");
    assert_refused(&scene, "a.ll", "--target gfx940", "unknown target `gfx940`");
    scene
        .run("report a.ll --target mi300")
        .exits(2)
        .complains("unknown target `mi300`");
    scene
        .run("report a.s --target gfx942,gfx950")
        .exits(2)
        .complains("no kernel found for gfx950");
}

#[test]
fn ir_from_a_newer_llvm_points_to_the_code_object() {
    let scene = Scene::new();
    let call = |body: &str| {
        format!(
            "declare void @llvm.amdgcn.future()\ndefine amdgpu_kernel void @k(ptr %p) {{\n{body}\nret void\n}}"
        )
    };
    scene.copy("tests/cli/data/softmax.gfx942.llir", "triple.llir");
    scene.write("syntax.ll", call("store float f0x3FB8AA3B, ptr %p"));
    scene.write("intrinsic.ll", call("call void @llvm.amdgcn.future()"));
    for file in ["triple.llir", "syntax.ll", "intrinsic.ll"] {
        assert_refused(&scene, file, "-t gfx942", "code object");
    }
}

#[test]
fn an_llc_that_crashes_hangs_or_writes_nothing() {
    let scene = Scene::new();
    scene.write("a.ll", module(&[("k", 4)]));
    for (action, options, cause) in [
        ("kill -SEGV $$", "", "llc crashed (SIGSEGV)"),
        ("exit 0", "", "no assembly"),
        ("sleep 600", "--timeout 2 --jobs 2", "llc timed out"),
    ] {
        scene.intercept(
            "llc",
            &format!("case \"$*\" in *-verify-machineinstrs*) {action} ;; esac"),
        );
        assert_refused(&scene, "a.ll", &format!("-t gfx942 {options}"), cause);
    }
}

#[test]
fn a_missing_tool_or_another_llvm() {
    let scene = Scene::new();
    scene
        .write("a.ll", module(&[("k", 4)]))
        .build("a", "gfx942");
    scene.intercept("llc", "echo 'LLVM version 19.1.7'; exit");
    assert_refused(&scene, "a.ll", "", "is from LLVM 19.1.7");
    scene.intercept("llc", "");
    fs::remove_file(scene.path(".llvm/opt")).unwrap();
    assert_refused(&scene, "a.ll", "", "cannot find opt");
    // What is compiled already needs no LLVM.
    Run::of(
        scene
            .command("report a.s a.hsaco")
            .env("WAVEFIT_LLVM_BIN", "/nowhere"),
    )
    .exits(0);
}

#[test]
fn one_bad_file_among_many_is_named_and_the_rest_are_reported() {
    let scene = Scene::new();
    scene
        .write("d/a.ll", module(&[("first", 4)]))
        .write("d/b.ll", "define")
        .write("d/c.ll", module(&[("last", 4)]));
    let run = scene
        .run("report d -t gfx942 -f json")
        .exits(2)
        .complains("d/b.ll");
    assert_eq!(run.kernels().len(), 2);
    // The saved report remembers that it is incomplete.
    scene.write("saved.json", &run.stdout);
    scene
        .run("check saved.json --baseline base.json --update")
        .exits(2)
        .complains("d/b.ll");
    assert!(!scene.path("base.json").exists());
}
