//! `--launches` with the traces of profilers.

use serde_json::{Value, json};

use crate::record::named;
use crate::scene::{Scene, column};

const SOURCE: &str = r#"
#define KERNEL __attribute__((global)) void
#define ID (__builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x())
template <class T> KERNEL copy(T *to, const T *from) { to[ID] = from[ID]; }
template KERNEL copy(float *, const float *);
template KERNEL copy(double *, const double *);
KERNEL pick(const int *in, int *out) { volatile int table[64]; table[in[0] & 63] = 1; out[ID] = table[in[1] & 63]; }
KERNEL spill(const float *in, float *out, int turns) {
  float held[150];
  _Pragma("unroll") for (int k = 0; k < 150; k++) held[k] = in[k * 256 + ID];
  for (int turn = 0; turn < turns; turn++) _Pragma("unroll") for (int k = 0; k < 150; k++) held[k] += held[(k + 1) % 150] * held[(k + 7) % 150];
  _Pragma("unroll") for (int k = 0; k < 150; k++) out[k * 256 + ID] = held[k];
}
"#;

/// Each with its symbol, its name, its groups, its block and its nanoseconds.
type Row = (&'static str, &'static str, u64, u64, u64);
const ROWS: [Row; 5] = [
    (
        "_Z4copyIfEvPT_PKS0_",
        "void copy<float>(float*, float const*)",
        4096,
        256,
        400_003,
    ),
    (
        "_Z4copyIfEvPT_PKS0_",
        "void copy<float>(float*, float const*)",
        8,
        256,
        99_997,
    ),
    ("_Z4pickPKiPi", "pick(int const*, int*)", 1, 64, 50_000),
    (
        "_Z5spillPKfPfi",
        "spill(float const*, float*, int)",
        1024,
        128,
        200_000,
    ),
    ("Cijk_gemm", "Cijk_gemm", 10, 256, 250_000),
];
const START: u64 = 1_550_151_853_029_637;

fn table(rows: &[Row]) -> String {
    let header = "Kind Kernel_Name Start_Timestamp End_Timestamp LDS_Block_Size Workgroup_Size_X Workgroup_Size_Y Workgroup_Size_Z Grid_Size_X Grid_Size_Y Grid_Size_Z";
    let line = |(_, name, groups, block, time): &Row| {
        format!(
            "\"KERNEL_DISPATCH\",\"{name}\",{START},{},0,{block},1,1,{},1,1\n",
            START + time,
            groups * block
        )
    };
    format!(
        "\"{}\"\n{}",
        header.replace(' ', "\",\""),
        String::from_iter(rows.iter().map(line))
    )
}

fn scene() -> Scene {
    let scene = Scene::new();
    scene.write("k.hip", SOURCE).write("t.csv", table(&ROWS));
    scene.run("compile k.hip --stock -o k.s").exits(0);
    scene
}

fn summary(scene: &Scene, file: &str) -> Vec<Value> {
    let kernels = scene
        .run(&format!("estimate k.s -f json --launches {file}"))
        .exits(0)
        .kernels();
    let brief = |kernel: &Value| {
        let nanoseconds = kernel["total_seconds"]
            .as_f64()
            .map(|seconds| (seconds * 1e9).round());
        json!([
            kernel["readable_name"],
            kernel["calls"],
            nanoseconds,
            kernel["grid"],
            kernel["block"]
        ])
    };
    kernels.iter().map(brief).collect()
}

#[test]
fn every_format_gives_the_same() {
    let scene = scene();
    let axes = |x: u64| json!({ "x": x, "y": 1, "z": 1 });
    let symbols = ROWS
        .iter()
        .zip(0..)
        .map(|(row, id)| json!({ "kernel_id": id, "kernel_name": format!("{}.kd", row.0) }));
    let dispatches = ROWS.iter().zip(0..).map(|(&(_, _, groups, block, time), id)| {
        let info = json!({ "kernel_id": id, "workgroup_size": axes(block), "grid_size": axes(groups * block) });
        json!({ "start_timestamp": START, "end_timestamp": START + time, "dispatch_info": info })
    });
    let process = json!({ "kernel_symbols": Value::from_iter(symbols), "buffer_records": { "kernel_dispatch": Value::from_iter(dispatches) } });
    scene.write(
        "rocprof.json",
        json!({ "rocprofiler-sdk-tool": [process] }).to_string(),
    );

    let events = ROWS
        .iter()
        .zip(0..)
        .flat_map(|(&(_, name, groups, block, time), id)| {
            let (call, grid) = if id % 2 == 0 {
                ("hipExtModuleLaunchKernel", groups * block)
            } else {
                ("hipLaunchKernel", groups)
            };
            let args = json!({ "correlation": id, "grid": [grid, 1, 1], "block": [block, 1, 1] });
            [
                json!({ "cat": "kernel", "name": name, "dur": time as f64 / 1e3, "args": args }),
                json!({ "cat": "cuda_runtime", "name": call, "args": args }),
            ]
        });
    scene.write("torch.json", json!({ "traceEvents": Value::from_iter(events), "deviceProperties": [{ "name": "AMD Instinct MI300A" }] }).to_string());
    scene.shell("gzip torch.json").exits(0);

    let database = rusqlite::Connection::open(scene.path("t.db")).unwrap();
    let columns = "name, start, \"end\", grid_x, grid_y, grid_z, workgroup_x, workgroup_y, workgroup_z, lds_size, static_lds_size";
    database
        .execute(&format!("CREATE TABLE kernels ({columns})"), [])
        .unwrap();
    for (_, name, groups, block, time) in ROWS {
        let row = format!(
            "'{name}', {START}, {}, {}, 1, 1, {block}, 1, 1, 0, 0",
            START + time,
            groups * block
        );
        database
            .execute(&format!("INSERT INTO kernels VALUES ({row})"), [])
            .unwrap();
    }

    let wanted = summary(&scene, "t.csv");
    assert_eq!(
        wanted[0],
        json!(["copy<float>", 2, 500_000.0, [4096, 1, 1], [256, 1, 1]])
    );
    for file in [
        "rocprof.json",
        "torch.json.gz",
        "t.db",
        "t.csv --launches ./t.csv",
    ] {
        assert_eq!(summary(&scene, file), wanted, "{file}");
    }
    scene
        .run("estimate k.s --launches torch.json.gz")
        .prints("as measured on MI300A")
        .prints("on MI300A, bound");
}

#[test]
fn kernels_go_by_their_measured_time() {
    let scene = scene();
    let run = scene
        .run("report k.s --launches t.csv")
        .exits(0)
        .prints("1 ms, as measured")
        .prints("off by over 2 times");
    run.prints("1 kernel, with 25% of the time")
        .prints("25%, 1 call: Cijk_gemm");
    let kernels = scene.kernels("k.s --launches t.csv");
    assert_eq!(
        column(&kernels, "readable_name"),
        ["copy<float>", "spill", "pick", "copy<double>"]
    );
    assert!(
        (named(&kernels, "copy<float>")["measured_seconds"]
            .as_f64()
            .unwrap()
            - 250e-6)
            .abs()
            < 1e-9
    );
    assert_eq!(
        column(&scene.kernels("k.s --sort time --top 1"), "readable_name"),
        ["spill"]
    );

    scene.write(
        "cold.csv",
        table(&[
            ("", "pick", 1, 64, 90_000),
            ("", "spill", 1, 64, 1000),
            ("", "copy", 1, 64, 1000),
        ]),
    );
    assert_eq!(
        column(
            &scene.kernels("k.s --sort severity --top 2"),
            "readable_name"
        ),
        ["spill", "pick"]
    );
    assert_eq!(
        column(
            &scene.kernels("k.s --sort severity --top 2 --launches cold.csv"),
            "readable_name"
        ),
        ["pick", "spill"]
    );
    // Two kernels have that bare name.
    scene
        .run("report k.s --launches cold.csv")
        .prints("1%, 1 call: copy");
}

#[test]
fn a_traced_block_allows_a_bound() {
    let scene = scene();
    scene.write("two.csv", table(&[ROWS[3], ("", ROWS[3].1, 1, 512, 1000)]));
    let warning = "`spill` is never launched with more than 512 threads";
    scene
        .run("tune k.hip -k spill -o tuning.json --trials 2 --launches two.csv")
        .exits(0)
        .prints("block-size=512")
        .prints(warning);
    scene.write(
        "k.hip",
        SOURCE.replace(
            "KERNEL spill",
            "__attribute__((amdgpu_flat_work_group_size(1, 256))) KERNEL spill",
        ),
    );
    scene
        .run("compile k.hip -o k.s --launches two.csv")
        .exits(0)
        .complains("at most 256 threads, not 512");
}

#[test]
fn a_spreadsheet_changes_nothing_or_is_named() {
    let (scene, clean) = (scene(), table(&ROWS));
    let report = |file: &str| scene.kernels(&format!("k.s --launches {file}"));
    let unquoted = clean
        .replace("\",", "\t")
        .replace(",\"", "\t")
        .replace('"', "")
        .replace(", ", "\0")
        .replace(',', "\t")
        .replace('\0', ", ");
    let wide = Vec::from_iter(
        format!("\u{feff}{unquoted}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes),
    );
    for saved in [
        format!("\u{feff}{}\r\n", clean.replace('\n', "\r\n")).into_bytes(),
        format!("sep=;\n{}", unquoted.replace('\t', ";")).into(),
        wide,
    ] {
        scene.write("saved.csv", saved);
        assert_eq!(report("saved.csv"), report("t.csv"));
    }
    let rounded = unquoted.replace("637\t", "630\t").replace("634\t", "630\t");
    for (saved, cause) in [
        (
            clean.replace(&START.to_string(), "1.55015E+15"),
            "spreadsheet has rounded",
        ),
        (rounded, "spreadsheet has rounded"),
        (
            unquoted.replace("1048576", "1,048,576"),
            "`1,048,576` as its grid_size_x",
        ),
        (clean[..clean.len() - 8].into(), "line 6 is cut short"),
        (
            clean.replace("Kernel_Name", "Name"),
            "no column `Kernel_Name`",
        ),
        (table(&[]), "no launch"),
        (String::new(), "empty"),
        ("{\"traceEvents\": [{".into(), "damaged"),
    ] {
        scene
            .write("saved.csv", saved)
            .run("report k.s --launches saved.csv")
            .exits(2)
            .complains(cause);
    }
}
