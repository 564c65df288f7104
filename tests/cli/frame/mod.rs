//! `wavefit frame` on what llc compiles. `assembly` has the hand-written and hand-edited inputs.

mod assembly;

use std::fs;

use assert_cmd::Command;
use assert_cmd::assert::Assert;
use serde_json::{Value, json};

use crate::support::{llvm, repository, stdout_of};

const MUBUF: [&str; 5] = ["gfx700", "gfx803", "gfx900", "gfx90a", "gfx1010"];
const FLAT_SCRATCH: [&str; 4] = ["gfx942", "gfx950", "gfx1100", "gfx1200"];

fn case(name: &str) -> String {
    fs::read_to_string(repository("tests/cli/frame").join(name)).unwrap()
}

fn compiled(name: &str, options: &[&str]) -> String {
    stdout_of(
        llvm("llc")
            .arg(repository("tests/cli/frame").join(name))
            .args(options)
            .args(["-o", "-"]),
    )
}

fn frame(input: &str, options: &[&str]) -> Assert {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wavefit"));
    command
        .args(["frame", "-"])
        .args(options)
        .write_stdin(input)
        .assert()
}

fn functions(input: &str, options: &[&str], status: i32) -> Vec<Value> {
    let run = frame(input, &[options, &["--format", "json"]].concat()).code(status);
    let document: Value = serde_json::from_slice(&run.get_output().stdout).unwrap();
    assert_eq!(document["schema"], 1);
    list(&document, "functions").to_vec()
}

fn list<'a>(object: &'a Value, key: &str) -> &'a [Value] {
    object[key].as_array().unwrap()
}

/// The first item that has all of `wanted`'s fields.
#[track_caller]
fn find(items: &[Value], wanted: Value) -> &Value {
    let fields = wanted.as_object().unwrap();
    let found = items
        .iter()
        .find(|item| fields.iter().all(|(key, value)| item[key] == *value));
    found.unwrap_or_else(|| panic!("nothing like {wanted} in {}", json!(items)))
}

fn slot_of<'a>(function: &'a Value, access: &Value) -> &'a Value {
    &function["slots"][access["slot"].as_u64().expect("it has a slot") as usize]
}

fn offset(object: &Value) -> i64 {
    object["offset"].as_i64().unwrap()
}

/// Finds the access `bytes` into a variable, and checks that it is given that slot.
#[track_caller]
fn assert_accessed(function: &Value, variable: &str, bytes: i64) {
    let slot = find(
        list(function, "slots"),
        json!({"name": variable, "kind": "variable"}),
    );
    let wanted = json!({"base": slot["base"], "offset": offset(slot) + bytes, "bytes": 4});
    assert_eq!(
        slot_of(function, find(list(function, "accesses"), wanted)),
        slot
    );
}

#[test]
fn maps_a_frame_on_every_target() {
    let targets = MUBUF.map(|target| (target, "mubuf")).into_iter();
    for (target, mode) in targets.chain(FLAT_SCRATCH.map(|target| (target, "flat-scratch"))) {
        let functions = functions(&case("framed.ll"), &["--target", target], 0);
        let framed = find(
            &functions,
            json!({"name": "framed", "mode": mode, "frame_bytes": 8432}),
        );
        let accesses = list(framed, "accesses");
        assert_accessed(framed, "small", 12);
        assert_accessed(framed, "large", 7600);

        let past_the_arrays = |access: &&Value| (8412..=8420).contains(&offset(access));
        let saves: Vec<_> = accesses.iter().filter(past_the_arrays).collect();
        assert_eq!(saves.len(), 2, "{target}");
        for save in saves {
            assert_eq!(save["base"], "fp");
            assert_eq!(slot_of(framed, save)["kind"], "spill");
        }

        let indexed = find(accesses, json!({"base": "register", "slot": null}));
        assert_eq!(indexed["indexed_from"]["base"], "fp");
        assert_eq!(slot_of(framed, &indexed["indexed_from"])["name"], "large");

        let incoming = find(accesses, json!({"base": "fp", "offset": 0}));
        let outgoing = find(accesses, json!({"base": "sp", "offset": 0}));
        assert_eq!(slot_of(framed, incoming)["role"], "incoming");
        assert_eq!(slot_of(framed, outgoing)["role"], "outgoing");
        assert_eq!(
            incoming["overlap"],
            json!({"yes": [], "unknown": ["sp", "register"]})
        );
        assert_eq!(
            outgoing["overlap"],
            json!({"yes": [], "unknown": ["fp", "register"]})
        );

        let kernel = find(
            &functions,
            json!({"name": "entry", "kernel": true, "mode": mode}),
        );
        assert_accessed(kernel, "large.i", 7600);
    }
}

#[test]
fn maps_a_kernel_with_a_far_array_and_either_kind_of_pointer() {
    let typed = case("far_array.ll");
    let opaque = stdout_of(
        llvm("opt")
            .arg("-S")
            .arg(repository("tests/cli/frame/far_array.ll")),
    );
    assert!(opaque.contains("ptr addrspace(5)"));
    for input in [typed, opaque] {
        let functions = functions(&input, &["--target", "gfx1010"], 0);
        let kernel = find(&functions, json!({"mode": "mubuf", "wave_size": 32}));
        find(
            list(kernel, "slots"),
            json!({"name": "large", "bytes": 5120, "base": "absolute"}),
        );
        assert_accessed(kernel, "large", 5080);
        assert_accessed(kernel, "small", 8);
        assert_eq!(list(kernel, "accesses").len(), 2);
    }
}

#[test]
fn follows_each_way_of_laying_a_frame_out() {
    for target in ["gfx803", "gfx1010", "gfx942", "gfx1200"] {
        let functions = functions(
            &case("conventions.ll"),
            &["--no-opt", "--target", target],
            0,
        );
        let named = |name: &str| find(&functions, json!({"name": name}));

        let realigned = named("realigned");
        assert_accessed(realigned, "aligned", 0);
        let argument = find(
            list(realigned, "accesses"),
            json!({"base": "bp", "offset": 4}),
        );
        assert_eq!(slot_of(realigned, argument)["role"], "incoming");

        let leaf = named("leaf");
        let [local, copy, callers] = list(leaf, "accesses") else {
            panic!("{leaf}");
        };
        assert_eq!(slot_of(leaf, &local["indexed_from"])["name"], "local");
        assert_eq!(slot_of(leaf, &copy["indexed_from"])["kind"], "argument");
        assert_eq!(
            (&callers["base"], &callers["indexed_from"]),
            (&json!("register"), &Value::Null)
        );

        assert_accessed(named("growing"), "more", 0);
        assert_accessed(named("growing_kernel"), "more", 400);

        // Its spills depend on what llc has learnt about its callee.
        let tail = named("tail");
        for access in list(tail, "accesses") {
            let is_argument = slot_of(tail, access)["kind"] == "argument";
            assert_eq!(is_argument, offset(access) < 8, "{access}");
            assert_ne!(slot_of(tail, access)["role"], "emergency");
        }
    }
}

#[test]
fn names_a_sources_variables_and_follows_flat_pointers_to_them() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("größe 1.hip");
    let source = "extern \"C\" __attribute__((global)) void k(int *io) {
        volatile int first = io[0], second = io[1];
        *io = first + second;
    }";
    fs::write(&path, source).unwrap();
    for (target, debug) in [("gfx942", "-g0"), ("gfx90a", "-g"), ("gfx1200", "-g0")] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_wavefit"));
        command
            .arg("frame")
            .arg(&path)
            .args(["--format", "json", "--target", target, "--", debug]);
        let run = command.assert().success();
        let document: Value = serde_json::from_slice(&run.get_output().stdout).unwrap();
        let kernel = &document["functions"][0];
        assert_accessed(kernel, "first", 0);
        assert_accessed(kernel, "second", 0);
        assert_eq!(list(kernel, "accesses").len(), 4);
    }
}

#[test]
fn draws_the_frame_that_the_manual_shows() {
    let run = frame(&case("framed.ll"), &["--target", "gfx900"]).success();
    let page = String::from_utf8_lossy(&run.get_output().stdout);
    let (first, _) = page.split_once("\nentry:").unwrap();
    let manual = fs::read_to_string(repository("docs/frame.md")).unwrap();
    assert!(
        manual.contains(first),
        "docs/frame.md should show:\n{first}"
    );
}
