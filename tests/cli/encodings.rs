//! wavefit's reading of machine code against LLVM's, on instructions that no compiler test would emit.

use std::collections::BTreeSet;
use std::process::Stdio;

use crate::kernels::module;
use crate::scene::{Scene, without};
use crate::support::llvm;

/// Encodings whose opcodes decide a count or a length: first word, opcode's position and width.
fn formats(processor: &str) -> Vec<(u32, u32, u32)> {
    let mut formats = vec![
        (0, 25, 6),
        (0x8000_0000, 23, 7),
        (0xbe80_0000, 8, 6),
        (0x7e00_0000, 9, 7),
    ];
    formats.extend(match &processor[..5] {
        "gfx95" => vec![
            (0xd800_0000, 17, 8),
            (0xdc00_0000, 18, 7),
            (0xdc00_4000, 18, 7),
            (0xd380_0000, 16, 7),
        ],
        "gfx10" => vec![
            (0xd800_0000, 18, 8),
            (0xdc00_0000, 18, 7),
            (0xdc00_4000, 18, 7),
            (0xcc00_4000, 16, 7),
        ],
        "gfx11" => vec![
            (0xd800_0000, 18, 8),
            (0xdc00_0000, 18, 7),
            (0xdc01_0000, 18, 7),
            (0xcc00_4000, 16, 7),
            (0xc800_0000, 17, 9),
        ],
        _ => vec![
            (0xd800_0000, 18, 8),
            (0xec00_007c, 14, 8),
            (0xed00_007c, 14, 8),
            (0xcc00_4000, 16, 8),
            (0xcc00_0000, 16, 8),
            (0xcf00_0000, 18, 6),
            (0xc800_0000, 17, 9),
        ],
    });
    // Every long format, with a few of its opcodes.
    formats.extend((0x30..0x40).map(|format| (format << 26, 18, 4)));
    formats
}

/// The instructions that LLVM finds in these formats, with plain, literal and DPP operands.
fn instructions(scene: &Scene, processor: &str) -> BTreeSet<String> {
    let operands = [
        (0, 0),
        (0xff, 0x1234),
        (0xfe, 0x1234),
        (0xfa, 0xff00_0000_u32),
        (0x10, 0x007d_0000),
        (0, 0x007c_0000),
        (0, 0x1c02_0100),
        (0, 0x1802_00ff),
    ];
    let mut source = String::new();
    for (base, position, width) in formats(processor) {
        for opcode in 0..1 << width {
            for (low, second) in operands {
                let words = [base | opcode << position | low, second, 0x0012_3400];
                source += &format!("{:?}\n", words.map(u32::to_le_bytes).concat());
            }
        }
    }
    // llvm-mc complains of what is no instruction, and goes on. It does not accept all that it prints.
    let llvm_mc = |action: &str, input: String| {
        scene.write("input", input);
        let mut tool = llvm("llvm-mc");
        tool.args([
            action,
            "-triple=amdgcn-amd-amdhsa",
            &format!("-mcpu={processor}"),
        ]);
        let output = tool
            .arg(scene.path("input"))
            .stderr(Stdio::null())
            .output()
            .unwrap();
        assert!(output.status.code().is_some(), "llvm-mc crashed");
        let lines = String::from_utf8(output.stdout).unwrap();
        lines
            .lines()
            .map(|line| line.trim().to_owned())
            .filter(|line| {
                line.contains('_')
                    && !line.ends_with(" nv")
                    && !line.contains(" nv ")
                    && !line.contains("scale_offset")
            })
            .collect::<BTreeSet<_>>()
    };
    llvm_mc(
        "--assemble",
        Vec::from_iter(llvm_mc("--disassemble", source)).join("\n"),
    )
}

#[test]
fn every_opcode_is_counted_as_its_text_is() {
    let scene = Scene::new();
    for processor in ["gfx950", "gfx1030", "gfx1100", "gfx1200", "gfx1250"] {
        let mut instructions = Vec::from_iter(instructions(&scene, processor));
        assert!(
            instructions.len() > 800,
            "{processor}: {}",
            instructions.len()
        );
        if processor == "gfx950" {
            instructions.retain(|line| !line.starts_with("v_mfma_ld_scale"));
            instructions.push(
                "v_mfma_scale_f32_16x16x128_f8f6f4 v[0:3], v[4:11], v[12:19], v[20:23], v24, v25"
                    .into(),
            );
        }
        scene.write("a.ll", module(&[("k", 1)]));
        let kernel = scene.llvm(&format!("llc -mcpu={processor} a.ll -o -"));
        let agree = |instructions: &[String]| {
            scene.write(
                "a.s",
                kernel.replacen("s_endpgm", &(instructions.join("\n") + "\ns_endpgm"), 1),
            );
            let forms = without(
                scene.assemble("a", processor).kernels("a.s a.hsaco"),
                &["file", "code_bytes"],
            );
            forms[0] == forms[1]
        };
        if !agree(&instructions) {
            let lengths = Vec::from_iter(1..=instructions.len());
            let culprit = lengths.partition_point(|&length| agree(&instructions[..length]));
            panic!("{processor} misreads `{}`", instructions[culprit]);
        }
    }
}

#[test]
fn a_tuning_file_in_utf16_is_read_by_the_plugin_too() {
    let scene = Scene::new();
    scene.copy("examples/latency.hip", "k.hip");
    let text = "\u{feff}{\"wavefit_tuning\": 1, \"entries\": []}";
    scene.write(
        "tuning.json",
        Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)),
    );
    let flags = scene.run("flags --tuning tuning.json").exits(0).stdout;
    let clang = crate::support::LLVM_BIN.join("clang");
    let build = "-x hip --cuda-device-only -nogpuinc -nogpulib -O3 --offload-arch=gfx942 -S k.hip";
    scene
        .shell(&format!("{} {build} {}", clang.display(), flags.trim()))
        .exits(0);
}
