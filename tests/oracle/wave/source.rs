//! Edits to a program's text that let it run on a wave.

use std::env;

use crate::generate::{PRELUDE, Program};
use crate::machine::Argument;

/// The arguments that a program writes, by position. Each lane has its own copy of them.
pub const OWN: [(usize, &str); 2] = [(1, "%data"), (OUT, "%out")];
pub const OUT: usize = 2;

const INCREMENT_BYTE: &str = "define hidden void @increment_byte(ptr %at) noinline nounwind {
  %old = load i8, ptr %at
  %new = add i8 %old, 1
  store i8 %new, ptr %at
  ret void
}";

/// What `WAVEFIT_WAVE_SETTINGS` adds to builds with the plugin.
#[derive(Default)]
pub struct Settings {
    /// The words that start with a dash, for llc.
    pub options: Vec<String>,
    /// The other words, as string attributes for every function.
    pub attributes: String,
}

impl Settings {
    pub fn from_environment() -> Self {
        let mut settings = Settings::default();
        let words = env::var("WAVEFIT_WAVE_SETTINGS").unwrap_or_default();
        for word in words.split_whitespace() {
            match word.split_once('=') {
                _ if word.starts_with('-') => settings.options.push(word.into()),
                Some((key, value)) => settings.attributes += &format!("\"{key}\"=\"{value}\" "),
                None => settings.attributes += &format!("\"{word}\" "),
            }
        }
        settings
    }
}

fn edit_lines(text: &str, edit: impl Fn(&str) -> Option<String>) -> String {
    let edited = |line| edit(line).unwrap_or_else(|| line.into()) + "\n";
    text.lines().map(edited).collect()
}

fn kernel_header(program: &Program) -> Option<usize> {
    let header = format!("amdgpu_kernel void {}(", program.symbol());
    program.text.find(&header)
}

pub fn is_kernel(program: &Program) -> bool {
    kernel_header(program).is_some()
}

/// A kernel's arguments are uniform, so it starts by moving to its lane's copy of each buffer.
fn with_own_buffers(program: &Program) -> String {
    let Some(header) = kernel_header(program) else {
        return program.text.clone();
    };
    let (helpers, kernel) = program.text.split_at(header);
    let mut kernel = kernel.to_owned();
    let mut entry = "entry:\n  %wave.lane = call i32 @llvm.amdgcn.workitem.id.x()\n".to_owned();
    for (position, name) in OWN {
        let Argument::Buffer { bytes, .. } = program.inputs[0].arguments[position] else {
            panic!("{name} is not a buffer");
        };
        kernel = kernel.replacen(name, &format!("{name}.all"), 1);
        entry += &format!(
            "  {name} = getelementptr [{bytes} x i8], ptr addrspace(1) {name}.all, i32 %wave.lane\n"
        );
    }
    helpers.to_owned() + &kernel.replacen("entry:\n", &entry, 1)
}

/// The module that the tools get.
pub fn module_of(programs: &[&Program], settings: &Settings) -> String {
    let functions = String::from_iter(programs.iter().map(|each| with_own_buffers(each)));
    edit_lines(&format!("{PRELUDE}\n{functions}"), |line| {
        let header = line.strip_prefix("define ")?.strip_suffix('{')?;
        Some(format!("define {header}{}{{", settings.attributes))
    })
}

/// Defines the external function, once the passes have seen it as unknown.
pub fn linked(module: &str) -> String {
    edit_lines(module, |line| {
        let declares = line.starts_with("declare") && line.contains("@increment_byte(");
        declares.then(|| INCREMENT_BYTE.into())
    })
}

/// The module that the IR interpreter gets. Its volatile stores are only those to `%out`.
pub fn reference(program: &Program) -> String {
    edit_lines(&format!("{PRELUDE}\n{}", program.text), |line| {
        let address = line.rsplit(", ").find(|part| part.starts_with("ptr "))?;
        let is_global = address.starts_with("ptr addrspace(1)");
        (!is_global).then(|| line.replace("store volatile", "store"))
    })
}
