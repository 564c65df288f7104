//! A HIP project that is compiled, linked and read back.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::scene::{Run, Scene, WAVEFIT};
use crate::support::LLVM_BIN;

pub const BUILD: &str = "-O3 --offload-arch=gfx942 -fPIC";

/// `kernels.hip` gains by tuning, and `arrays.hip` by the passes. `clang++` and `hipcc` need no ROCm.
/// Like ROCm's, `static-clang++` loads no plugin; nor does the linker of `old-lld-clang++`.
pub fn project() -> Scene {
    let scene = Scene::new();
    for name in ["CMakeLists.txt", "toolchain.cmake"] {
        scene.copy(&format!("tests/cli/data/project/{name}"), name);
    }
    scene.copy("tests/cli/data/project/launch.h", "launch.h");
    let config = "rocm/lib/cmake/hip-lang/hip-lang-config.cmake";
    scene.copy(&format!("examples/cmake/{config}"), config);
    for (example, name) in [("pressure", "kernels.hip"), ("explain", "arrays.hip")] {
        scene.copy(&format!("tests/cli/data/{example}.hip"), name);
        // Its second kernel takes long to compile.
        let text = scene.text(name).replace("160", "4");
        scene.write(name, format!("#include \"launch.h\"\n{text}"));
    }
    let real = LLVM_BIN.join("clang++");
    let no_rocm =
        "--start-no-unused-arguments -nogpuinc -nogpulib -no-hip-rt --end-no-unused-arguments";
    for (name, refused) in [
        ("clang++", "never"),
        ("hipcc", "never"),
        ("static-clang++", "*-pass-plugin*|*-fpass-plugin*"),
        ("old-lld-clang++", "*--load-pass-plugin*"),
    ] {
        let run = format!("exec '{}' {no_rocm} \"$@\"", real.display());
        scene.script(
            &format!("bin/{name}"),
            &format!("case \"$*\" in {refused}) exit 1 ;; esac\n{run}"),
        );
    }
    symlink(WAVEFIT, scene.path("bin/wavefit")).unwrap();
    scene
}

impl Scene {
    /// A shell line, with the project's compilers and `wavefit` on PATH.
    pub fn sh(&self, line: &str) -> Run {
        let setup = "export PATH=$PWD/bin:$PATH CMAKE_TOOLCHAIN_FILE=$PWD/toolchain.cmake CMAKE_GENERATOR=Ninja";
        self.shell(&format!("{setup} CCACHE_DIR=$PWD/.ccache; {line}"))
    }

    /// Writes `build/compile_commands.json`, whose commands run here.
    pub fn database(&self, file: &str, command: &str) -> &Scene {
        let entries = json!([{"directory": self.path(""), "file": file, "command": command}]);
        self.write("build/compile_commands.json", entries.to_string())
    }

    /// Returns the kernels with what was promised for each.
    pub fn tune(&self, arguments: &str) -> Vec<Value> {
        let line = format!("wavefit tune --aim waves {arguments} -o wavefit-tuning.json -f json");
        self.sh(&line).exits(0).kernels()
    }

    /// Reads the library, and removes it.
    #[track_caller]
    pub fn assert_ships(&self, library: &str, promised: &[Value]) {
        let built = self.kernels(library);
        fs::remove_file(self.path(library)).unwrap();
        for kernel in promised {
            let is_same =
                |it: &&Value| it["name"] == kernel["name"] && it["target"] == kernel["target"];
            let built = built.iter().find(is_same).unwrap();
            // Only a code object knows its size exactly.
            for (figure, value) in kernel["after"].as_object().unwrap() {
                assert!(
                    figure == "code_bytes" || built[figure] == *value,
                    "{figure} of {built:#}: not {value}"
                );
            }
        }
    }

    pub fn figure(&self, file: &str, kernel: &str, figure: &str) -> Value {
        self.kernels(&format!("{file} -k {kernel}"))[0][figure].clone()
    }
}
