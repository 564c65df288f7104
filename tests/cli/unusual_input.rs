//! Input that is out of the ordinary, and is read all the same or refused with its cause.

use crate::project::{BUILD, project};
use crate::scene::{Scene, column};

#[test]
fn a_kernel_that_cannot_launch_at_the_size_that_it_declares_fails() {
    let scene = Scene::new();
    scene.copy("tests/cli/data/over-bound.hip", "k.hip");
    scene.run("init k.hip -t gfx942").exits(0);
    let check = "check k.hip -t gfx942 -b wavefit-baseline.json --update";
    scene
        .run(&format!("{check} -- -DSLOW"))
        .exits(1)
        .prints("a block of 1024 threads needs more registers");
    scene
        .run(&format!("{check} --block-size 256 -- -DSLOW"))
        .exits(0);
}

fn zip(scene: &Scene, name: &str, members: &str) {
    let script = format!(
        "import zipfile as z\nw = z.ZipFile('{name}', 'w', z.ZIP_DEFLATED)\nfor m in '{members}'.split(): w.write(m)\nw.close()"
    );
    scene
        .write("pack.py", script)
        .shell("python3 pack.py")
        .exits(0);
}

#[test]
fn code_that_is_packed_again_inside_a_wheel_is_read_or_named() {
    let scene = project();
    scene.sh("wavefit compile arrays.hip -o a.hsaco && wavefit compile kernels.hip -o k.hsaco && gzip -k k.hsaco").exits(0);
    zip(&scene, "inner.zip", "k.hsaco");
    zip(&scene, "nested.whl", "a.hsaco inner.zip");
    assert_eq!(scene.kernels("nested.whl").len(), 5);
    zip(&scene, "packed.whl", "a.hsaco k.hsaco.gz");
    scene
        .run("report packed.whl")
        .exits(2)
        .complains("k.hsaco.gz");
}

#[test]
fn a_wheel_that_unpacks_to_a_great_deal_takes_little_memory() {
    let scene = project();
    scene.sh("wavefit compile arrays.hip -o a.hsaco && cp a.hsaco big.so && truncate -s 400M big.so zeros.dat").exits(0);
    zip(&scene, "data.whl", "a.hsaco zeros.dat");
    zip(&scene, "code.whl", "a.hsaco big.so");
    let report = |wheel| scene.sh(&format!("ulimit -d 300000; wavefit report -j1 {wheel}"));
    report("data.whl").exits(0).prints("nearest");
    report("code.whl").exits(2).complains("times its size");
}

#[test]
fn lines_survive_compression_and_a_quote_in_the_path() {
    let scene = project();
    scene.write("a\"b.hip", scene.text("arrays.hip"));
    for output in ["-gz -shared -o a.out", "--offload-device-only -S -o a.out"] {
        scene
            .sh(&format!("clang++ {BUILD} -g {output} 'a\"b.hip'"))
            .exits(0);
        let kernels = scene.run("registers a.out -f json").exits(0).kernels();
        assert_eq!(kernels[0]["peak"]["file"], "a\"b.hip");
    }
}

#[test]
fn names_with_other_letters_are_demangled_and_columns_count_characters() {
    let scene = Scene::new();
    let source = "namespace größe { template <int N> __attribute__((global)) void 和(int *p) { int a[N]; \
        for (int k = 0; k < N; k++) a[k] = p[k]; *p = a[p[N]]; } template __attribute__((global)) void 和<8>(int *); }";
    scene.write("k.hip", source);
    assert_eq!(
        column(&scene.kernels("k.hip -t gfx942"), "readable_name"),
        ["größe::和<8>"]
    );
    let run = &scene.run("report k.hip -t gfx942 -f sarif").json()["runs"][0];
    assert_eq!(run["columnKind"], "unicodeCodePoints");
    let column = &run["results"][0]["locations"][0]["physicalLocation"]["region"]["startColumn"];
    assert_eq!(
        *column,
        source[..source.find("a[p[N]]").unwrap()].chars().count() + 1
    );
}

#[test]
fn a_code_object_for_gfx1250_is_counted_and_its_calls_are_followed() {
    let scene = Scene::new();
    let source = "static __attribute__((device, noinline)) void far(volatile int *p) { int a[40]; \
        _Pragma(\"unroll\") for (int k = 0; k < 40; k++) a[k] = p[k]; _Pragma(\"unroll\") for (int k = 0; k < 40; k++) p[k] = a[k]; } \
        extern \"C\" __attribute__((global)) void k(int *p) { far(p); }";
    scene.write("k.hip", source);
    let [text, code] = ["k.s", "k.hsaco"].map(|file| {
        scene
            .run(&format!("compile k.hip -t gfx1250 -o {file}"))
            .exits(0);
        let kernel = scene
            .run(&format!("registers {file} -f json"))
            .exits(0)
            .kernels()
            .remove(0);
        ["instructions", "peak_vgpr", "estimated_because"].map(|field| kernel[field].clone())
    });
    assert!(code[1].as_u64() >= Some(40));
    assert_eq!(code, text);
}
