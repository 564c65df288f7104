//! Interruptions, full disks, closed pipes, many jobs, and files as Windows saves them.

use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::kernels::{module, saved};
use crate::scene::{Run, Scene};

#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "waited in vain");
        thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn an_interruption_leaves_no_child_file_or_output() {
    for signal in [Signal::INT, Signal::TERM] {
        let scene = Scene::new();
        scene.write("a.ll", module(&[("k", 4)]));
        // A child with a child of its own, as clang has.
        scene.intercept("llc", "case \"$*\" in *-verify-machineinstrs*) sleep 600 & echo $$ $! >new; mv new pids; wait ;; esac");
        let mut wavefit = scene
            .command("compile a.ll -o a.s --stock")
            .spawn()
            .unwrap();
        wait_until(|| scene.path("pids").exists());
        kill_process(Pid::from_child(&wavefit), signal).unwrap();
        assert_eq!(wavefit.wait().unwrap().signal(), Some(signal.as_raw()));

        assert_eq!(scene.list(".tmp"), [""; 0]);
        assert_eq!(scene.list("."), [".llvm", ".tmp", "a.ll", "pids"]);
        for pid in scene.text("pids").split_whitespace() {
            let is_running = || {
                fs::read_to_string(format!("/proc/{pid}/stat"))
                    .is_ok_and(|stat| !stat.contains(") Z "))
            };
            wait_until(|| !is_running());
        }
    }
}

#[test]
fn a_full_disk_leaves_the_old_baseline_and_no_litter() {
    let scene = Scene::new();
    let kernels: Vec<_> = (0..50).map(|n| json!({"name": format!("k{n}")})).collect();
    scene
        .write("many.json", saved(&kernels))
        .write("base.json", saved(&kernels[..1]))
        .write("a.ll", module(&[("k", 4)]));
    let before = (scene.text("base.json"), scene.list("."));
    // A limit on file size fails a write as a full disk does, and needs no privileges.
    let limited = |arguments| {
        scene
            .shell(&format!("ulimit -f 2; \"$WAVEFIT\" {arguments}"))
            .exits(2)
    };
    limited("check many.json -b base.json --update").complains("cannot write base.json");
    limited("compile a.ll -o a.s --stock");
    scene
        .shell("\"$WAVEFIT\" report many.json >/dev/full")
        .exits(2)
        .complains("No space left");
    assert_eq!((scene.text("base.json"), scene.list(".")), before);
    assert_eq!(scene.list(".tmp"), [""; 0]);
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_verdict() {
    let scene = Scene::new();
    scene
        .write("old.json", saved(&[json!({})]))
        .write("new.json", saved(&[json!({"scratch_bytes": 4})]));
    for (arguments, status) in [
        ("report new.json", 0),
        ("diff old.json new.json", 1),
        ("completions bash", 0),
        ("--help", 0),
    ] {
        let (_, writer) = io::pipe().unwrap();
        assert_eq!(
            Run::of(scene.command(arguments).stdout(writer))
                .exits(status)
                .stderr,
            ""
        );
    }
}

#[test]
fn output_does_not_depend_on_the_number_of_jobs() {
    let scene = Scene::new();
    for (index, elements) in [64, 4, 32].into_iter().enumerate() {
        scene.write(&format!("{index}.ll"), module(&[("k", elements)]));
    }
    scene.write("bad.ll", "define").write("worse.ll", "");
    let [one, many] = [1, 8].map(|jobs| {
        scene
            .run(&format!("report . -f json --jobs {jobs}"))
            .exits(2)
    });
    assert_eq!(one.kernels().len(), 6);
    assert_eq!((one.stdout, one.stderr), (many.stdout, many.stderr));
}

#[test]
fn crlf_and_byte_order_marks_change_nothing() {
    let scene = Scene::new();
    scene
        .write("in/a.ll", module(&[("k", 64)]))
        .copy("tests/cli/data/softmax.gfx942.amdgcn", "in/b.s");
    scene
        .write("in/b.json", "{\n\"shared\": 4096\n}\n")
        .write("in/c.json", saved(&[json!({"name": "saved"})]));
    scene.write(
        "wavefit.toml",
        "[[waiver]]\nkernel = \"gone\"\nreason = \"café\"\n",
    );
    scene
        .run("check in -t gfx942 -b base.json --update")
        .exits(0);
    let check = || {
        scene
            .run("check in -t gfx942 -b base.json -f json")
            .exits(0)
            .stdout
    };
    let clean = check();
    let files = [
        "in/a.ll",
        "in/b.s",
        "in/b.json",
        "in/c.json",
        "wavefit.toml",
        "base.json",
    ];
    let texts = files.map(|file| format!("\u{feff}{}", scene.text(file).replace('\n', "\r\n")));
    // UTF-16 is what `>` writes in Windows PowerShell.
    let encodings: [fn(&str) -> Vec<u8>; 2] = [
        |text| text.into(),
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for encode in encodings {
        for (file, text) in files.iter().zip(&texts) {
            scene.write(file, encode(text));
        }
        assert_eq!(check(), clean);
    }
}
