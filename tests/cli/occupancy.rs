//! Computed occupancy against llc's own, where that is right. `ci/checks/occupancy.sh` covers the rest.

use serde_json::json;

use crate::kernels::TRIPLE;
use crate::scene::{Scene, column};

#[derive(Clone, Copy, Debug)]
struct Shape {
    vgpr: u32,
    sgpr: u32,
    lds: u32,
    threads: u32,
    attribute: &'static str,
}

const PLAIN: Shape = Shape {
    vgpr: 8,
    sgpr: 8,
    lds: 0,
    threads: 256,
    attribute: "",
};

fn kernel(
    index: usize,
    Shape {
        vgpr,
        sgpr,
        lds,
        threads,
        attribute,
    }: Shape,
    fixed_size: bool,
) -> String {
    let (smallest, required) = if fixed_size {
        (
            threads,
            format!("!reqd_work_group_size !{{i32 {threads}, i32 1, i32 1}}"),
        )
    } else {
        (1, String::new())
    };
    let accumulators = if vgpr > 256 {
        format!(",~{{a{}}}", vgpr - 257)
    } else {
        String::new()
    };
    format!(
        "@lds{index} = addrspace(3) global [{lds} x i8] poison
define amdgpu_kernel void @k{index}() \"amdgpu-flat-work-group-size\"=\"{smallest},{threads}\" {attribute} {required} {{
  call void asm sideeffect \"\", \"v,~{{v{}}},~{{s{}}}{accumulators}\"(ptr addrspace(3) @lds{index})
  ret void
}}\n",
        vgpr.min(256) - 1,
        sgpr - 1
    )
}

fn build(scene: &Scene, processor: &str, shapes: &[Shape], features: &str) {
    let kernels = shapes
        .iter()
        .enumerate()
        .map(|(index, &shape)| kernel(index, shape, index % 2 == 1));
    scene.write("a.ll", TRIPLE.to_owned() + &kernels.collect::<String>());
    scene.llvm(&format!("llc -mcpu={processor} {features} a.ll -o a.s"));
    // The code object, since wavefit would see llc's answer in the assembly's comments.
    scene.llvm(&format!(
        "llc -mcpu={processor} {features} -filetype=obj a.ll -o a.o"
    ));
}

#[test]
fn a_sweep_equals_llc() {
    let scene = Scene::new();
    let mut random = fastrand::Rng::with_seed(5);
    for (processor, features, most_vgprs, lds_granule, lds_granules) in [
        ("gfx90a", "", 512, 512, 128),
        ("gfx942", "", 512, 512, 128),
        ("gfx950", "", 512, 1280, 128),
        ("gfx1100", "", 256, 512, 128),
        ("gfx1100", "-mattr=+wavefrontsize64", 256, 512, 128),
        ("gfx1200", "", 256, 512, 128),
        ("gfx1200", "-mattr=+cumode", 256, 512, 128),
    ] {
        let mut shapes: Vec<Shape> = (1..=most_vgprs / 8)
            .map(|n| Shape {
                vgpr: n * 8 - n % 2 * 7,
                ..PLAIN
            })
            .collect();
        shapes.push(Shape {
            attribute: "\"amdgpu-waves-per-eu\"=\"1,2\"",
            ..PLAIN
        });
        shapes.extend((0..120).map(|_| Shape {
            vgpr: random.u32(1..=96),
            lds: (random.u32(0..=lds_granules) >> random.u32(0..6)) * lds_granule,
            threads: random.u32(1..=32) * 32,
            ..PLAIN
        }));
        build(&scene, processor, &shapes, features);
        let assembly = scene.text("a.s");
        let expected: Vec<&str> = assembly
            .lines()
            .filter_map(|line| line.strip_prefix("; Occupancy: "))
            .collect();
        let computed = column(&scene.kernels("a.o"), "occupancy");
        assert_eq!(
            (computed.len(), expected.len()),
            (shapes.len(), shapes.len())
        );
        for (index, shape) in shapes.iter().enumerate() {
            // llc counts part of a work-group.
            let lanes = if most_vgprs == 512 || features.ends_with("64") {
                64
            } else {
                32
            };
            let simds = if features.ends_with("cumode") { 2 } else { 4 };
            let each = if index % 2 == 1 {
                shape.threads.div_ceil(lanes)
            } else {
                1
            };
            let whole = expected[index].parse::<u32>().unwrap() * simds / each * each;
            assert_eq!(
                computed[index],
                whole.div_ceil(simds).to_string(),
                "k{index} on {processor} {features}: {shape:?}"
            );
        }
    }
}

#[test]
fn lds_is_rounded_up_to_its_granule_unlike_in_llc() {
    let scene = Scene::new();
    build(
        &scene,
        "gfx950",
        &[Shape {
            lds: 163_840 / 3,
            ..PLAIN
        }],
        "",
    );
    assert!(scene.text("a.s").contains("; Occupancy: 3"));
    assert_eq!(column(&scene.kernels("a.s a.o"), "occupancy"), ["2"; 2]);
}

#[test]
fn the_limit_comes_with_its_distances() {
    let scene = Scene::new();
    let shapes = [
        Shape { vgpr: 100, ..PLAIN },
        Shape {
            lds: 20_000,
            ..PLAIN
        },
        PLAIN,
        Shape {
            threads: 768,
            ..PLAIN
        },
    ];
    build(&scene, "gfx942", &shapes, "");
    let kernels = scene.kernels("a.o");
    assert_eq!(column(&kernels, "occupancy"), ["4", "3", "8", "6"]);
    let limit = |index: usize| &kernels[index]["occupancy_limit"];
    assert_eq!(
        limit(0)["step_up"],
        json!({"vgpr": 4, "sgpr": 0, "lds_bytes": 0})
    );
    assert_eq!(limit(0)["step_down"]["vgpr"], 28);
    assert_eq!(limit(1)["step_up"]["lds_bytes"], 20_000 - 16_384);
    assert_eq!(limit(1)["step_down"]["lds_bytes"], 21_504 - 20_000);
    let limited_by: Vec<_> = (0..4).map(|index| &limit(index)["limited_by"]).collect();
    assert_eq!(
        json!(limited_by),
        json!([["vgpr"], ["lds"], [], ["workgroup_size"]])
    );
}
