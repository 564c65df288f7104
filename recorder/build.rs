//! Gives the library the name by which the stand-ins for `libamdhip64.so` need it.

fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libwavefit_recorder.so");
}
