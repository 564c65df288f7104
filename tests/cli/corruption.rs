//! Damaged files give no panic, hang or false pass, and absurd ones are refused by a stated limit.

use std::collections::HashMap;
use std::io::Write;

use md5::{Digest, Md5};
use serde_json::Value;

use crate::kernels::module;
use crate::scene::Scene;
use crate::shipped::build_library;

const COPIES: usize = 150;

/// The kernels that each damaged copy of `file` yields, for the copies that are not refused.
fn survivors(
    scene: &Scene,
    file: &str,
    damage: impl Fn(&mut Vec<u8>, &mut fastrand::Rng),
) -> Vec<Vec<Value>> {
    let mut names = Vec::new();
    for seed in 0..COPIES {
        let mut bytes = scene.bytes(file);
        damage(&mut bytes, &mut fastrand::Rng::with_seed(seed as u64));
        names.push(format!("seed{seed}-{file}"));
        scene.write(&names[seed], bytes);
    }
    let run = scene
        .run(&format!("report -f json {file} {}", names.join(" ")))
        .never_says("panicked");
    let mut by_file: HashMap<String, Vec<Value>> = HashMap::new();
    for mut kernel in run.kernels() {
        let name = kernel["file"].take();
        by_file
            .entry(name.as_str().unwrap().split('(').next().unwrap().to_owned())
            .or_default()
            .push(kernel);
    }
    let errors = run.json()["errors"].as_array().unwrap().len();
    assert_eq!(run.status, Some(if errors > 0 { 2 } else { 0 }));
    assert!(by_file.contains_key(file));
    by_file.into_values().collect()
}

fn scene_with_every_form() -> (Scene, [&'static str; 5]) {
    let scene = Scene::new();
    scene
        .write("k.ll", module(&[("small", 4), ("large", 64)]))
        .build("k", "gfx942");
    build_library(&scene, "");
    scene.llvm("llvm-objcopy --dump-section .hip_fatbin=plain.hipfb one.o");
    build_library(&scene, "--offload-compress");
    (scene, ["k.s", "k.hsaco", "plain.hipfb", "lib.so", "lib.a"])
}

#[test]
fn a_damaged_file_is_refused_or_read_right() {
    let (scene, files) = scene_with_every_form();
    for file in files {
        let cut = survivors(&scene, file, |bytes, random| {
            bytes.truncate(random.usize(..bytes.len()))
        });
        // An archive cut between two members is a sound archive, whose kernels a check finds missing.
        assert!(
            cut.iter().all(|kernels| *kernels == cut[0]) || file == "lib.a",
            "{file}"
        );
        assert!(cut.len() < COPIES / 10, "{file}");

        let garbled = survivors(&scene, file, |bytes, random| {
            for _ in 0..random.usize(1..8) {
                let at = random.usize(..bytes.len());
                let byte = [0, 0xff, random.u8(..)][random.usize(..3)];
                bytes
                    .iter_mut()
                    .skip(at)
                    .take(random.usize(1..9))
                    .for_each(|place| *place = byte);
            }
        });
        assert!(garbled.len() <= COPIES, "{file}: no damage was noticed");
    }
}

#[test]
fn no_damage_to_a_compressed_library_hides_a_spill() {
    let scene = Scene::new();
    build_library(&scene, "--offload-compress");
    scene.run("check lib.so -b base.json --update").exits(0);
    build_library(&scene, "--offload-compress -DPLANT");
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..COPIES {
        let mut bytes = scene.bytes("lib.so");
        let at = random.usize(..bytes.len());
        bytes[at] ^= random.u8(1..);
        let run = scene
            .write("bad.so", bytes)
            .run("check bad.so -b base.json")
            .never_says("panicked");
        assert!(
            matches!(run.status, Some(1 | 2)),
            "byte {at}: {}",
            run.stdout
        );
    }
}

/// A compressed bundle with a header of this version, which claims to expand to `claim` bytes.
fn compressed(version: u16, contents: &[u8], claim: u64) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(contents).unwrap();
    let stream = encoder.finish().unwrap();
    let total = stream.len() as u64 + if version == 3 { 32 } else { 24 };
    let sizes = match version {
        1 => claim.to_le_bytes()[..4].to_vec(),
        2 => [&total.to_le_bytes()[..4], &claim.to_le_bytes()[..4]].concat(),
        _ => [total.to_le_bytes(), claim.to_le_bytes()].concat(),
    };
    [
        b"CCOB",
        &version.to_le_bytes()[..],
        &[0, 0],
        &sizes,
        &Md5::digest(contents)[..8],
        &stream,
    ]
    .concat()
}

fn bundle(count: u64, size: u64, contents: &[u8]) -> Vec<u8> {
    let id = b"hipv4-amdgcn-amd-amdhsa--gfx942";
    let table = [count, 56 + id.len() as u64, size, id.len() as u64]
        .map(u64::to_le_bytes)
        .concat();
    [b"__CLANG_OFFLOAD_BUNDLE__", &table[..], id, contents].concat()
}

#[test]
fn every_version_of_compressed_bundle_is_read() {
    let scene = Scene::new();
    let object = scene
        .write("k.ll", module(&[("k", 4)]))
        .build("k", "gfx942")
        .bytes("k.hsaco");
    let plain = bundle(1, object.len() as u64, &object);
    scene.write(
        "all",
        [1, 2, 3]
            .map(|version| compressed(version, &plain, plain.len() as u64))
            .concat(),
    );
    assert_eq!(scene.kernels("all").len(), 3);
}

#[test]
fn absurd_sizes_are_refused_by_a_stated_limit() {
    let scene = Scene::new();
    let padded = bundle(0, 0, &[0; 1 << 20]);
    for (bytes, limit) in [
        (bundle(u64::MAX, 0, &[]), "the limit is 1024"),
        (bundle(1, 1 << 60, &[]), "the limit is 4 GiB"),
        (compressed(3, &padded, 1 << 60), "the limit is 4 GiB"),
        (compressed(2, b"", 1 << 31), "2000 times its size"),
        (compressed(3, &padded, 1000), "past the 1000 bytes"),
    ] {
        scene
            .write("bomb", bytes)
            .run("report bomb")
            .exits(2)
            .complains(limit);
    }
    scene.write("huge.hsaco", b"\x7fELF");
    std::fs::File::options()
        .write(true)
        .open(scene.path("huge.hsaco"))
        .unwrap()
        .set_len(5 << 30)
        .unwrap();
    scene
        .run("report huge.hsaco")
        .exits(2)
        .complains("limit of 4 GiB");
}

#[test]
fn metadata_that_understates_scratch_is_refused() {
    let scene = Scene::new();
    let assembly = scene
        .write("k.ll", module(&[("k", 64)]))
        .build("k", "gfx942")
        .text("k.s");
    scene.write(
        "k.s",
        assembly.replace(
            ".private_segment_fixed_size: ",
            ".private_segment_fixed_size: 0 # ",
        ),
    );
    scene
        .assemble("k", "gfx942")
        .run("report k.hsaco")
        .exits(2)
        .complains("more scratch in its descriptor");
}
