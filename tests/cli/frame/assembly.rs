//! `wavefit frame` on assembly: llc's, edited and written by hand.

use serde_json::{Value, json};

use super::{FLAT_SCRATCH, MUBUF, case, compiled, find, frame, functions, list, offset, slot_of};

/// A callable function with a frame of 64 bytes.
fn function_of(target: &str, body: &str) -> String {
    format!(
        ".amdgcn_target \"amdgcn-amd-amdhsa--{target}\"
        .type f,@function
        f:
        {body}
        s_setpc_b64 s[30:31]
        .Lfunc_end0:
        .set f.private_seg_size, 64"
    )
}

/// The base and offset of each access.
fn addresses(function: &Value) -> Vec<String> {
    let address =
        |access: &Value| format!("{}{:+}", access["base"].as_str().unwrap(), offset(access));
    list(function, "accesses").iter().map(address).collect()
}

fn addresses_in(target: &str, body: &str) -> Vec<String> {
    addresses(&functions(&function_of(target, body), &[], 0)[0])
}

fn faults(input: &str) -> Vec<String> {
    let functions = functions(input, &[], 1);
    let faults = functions
        .iter()
        .flat_map(|function| list(function, "faults"));
    faults
        .map(|fault| fault["kind"].as_str().unwrap().to_owned())
        .collect()
}

#[track_caller]
fn edited(assembly: &str, old: &str, new: &str) -> String {
    assert!(assembly.contains(old), "no `{old}` in {assembly}");
    assembly.replacen(old, new, 1)
}

#[test]
fn assembly_gives_the_same_accesses_as_its_ir() {
    for target in MUBUF.into_iter().chain(FLAT_SCRATCH) {
        let assembly = compiled("framed.ll", &[&format!("-mcpu={target}")]);
        let read = functions(&assembly, &[], 0);
        let built = functions(
            &case("framed.ll"),
            &["--no-opt", "--stock", "--target", target],
            0,
        );
        assert_eq!(addresses(&read[0]), addresses(&built[0]));
        for (access, known) in list(&read[0], "accesses")
            .iter()
            .zip(list(&built[0], "accesses"))
        {
            if access["base"] != "register" {
                assert_eq!(
                    slot_of(&read[0], access)["kind"],
                    slot_of(&built[0], known)["kind"]
                );
            }
        }
        let saved_on_windows = format!("\u{feff}{}", assembly.replace('\n', "\r\n"));
        assert_eq!(functions(&saved_on_windows, &[], 0), read);
    }
}

#[test]
fn reads_the_mode_and_the_wave_size_from_the_code() {
    for (options, mode, wave_size) in [
        (["-mcpu=gfx1010", "-mattr=+wavefrontsize64"], "mubuf", 64),
        (["-mcpu=gfx1030", "-O0"], "mubuf", 32),
        (
            ["-mcpu=gfx900", "-mattr=+enable-flat-scratch"],
            "flat-scratch",
            64,
        ),
    ] {
        let functions = functions(&compiled("framed.ll", &options), &[], 0);
        let framed = find(
            &functions,
            json!({"name": "framed", "mode": mode, "wave_size": wave_size}),
        );
        let last = list(framed, "accesses").last().unwrap();
        assert!(
            last["base"] == "fp" && (8400..8600).contains(&offset(last)),
            "{last}"
        );
    }
}

#[test]
fn catches_each_fault_in_edited_assembly() {
    let mubuf = compiled("framed.ll", &["-mcpu=gfx900"]);
    let flat = compiled("framed.ll", &["-mcpu=gfx942"]);
    let (immediate, outside) = ("immediate-out-of-range", "outside-frame");
    for (assembly, old, new, fault) in [
        (&mubuf, "s33 offset:32", "s33 offset:4096", immediate),
        (&flat, "s33 offset:32", "s33 offset:4096", immediate),
        (&flat, "s33 offset:32", "s33 offset:-4", outside),
        (&mubuf, "s33, 0x83900", "s33, 0x83c00", outside),
        (&flat, "s33, 0x20e4", "s33, 0x20ed", outside),
    ] {
        assert_eq!(faults(&edited(assembly, old, new)), [fault], "{new}");
    }
    let kernel = compiled("far_array.ll", &["-mcpu=gfx942"]);
    let size = "_private_segment_fixed_size";
    assert!(
        faults(&edited(
            &kernel,
            &format!("{size} 51"),
            &format!("{size} 1")
        ))
        .contains(&outside.into())
    );

    let run = frame(&edited(&mubuf, "s33 offset:32", "s33 offset:4096"), &[]).code(1);
    let page = String::from_utf8_lossy(&run.get_output().stdout);
    assert!(
        page.contains("the offset 4096 does not fit: on gfx900 this instruction holds 0 to 4095")
    );
}

#[test]
fn knows_each_encodings_range() {
    for (target, instruction, largest) in [
        ("gfx700", "buffer_load_dword v0, v1, s[0:3], 0 offen", 4095),
        ("gfx942", "scratch_load_dword v0, v1, off", 4095),
        ("gfx1030", "scratch_load_dword v0, v1, off", 2047),
        ("gfx1100", "scratch_load_b32 v0, v1, off", 4095),
        ("gfx1200", "scratch_load_b32 v0, v1, off", 8_388_607),
    ] {
        let with = |offset: i32| function_of(target, &format!("{instruction} offset:{offset}"));
        frame(&with(largest), &[]).success();
        assert_eq!(faults(&with(largest + 1)), ["immediate-out-of-range"]);
    }
    let wide = "s_movk_i32 s4, 0x10004\n scratch_load_dword v0, off, s4";
    assert_eq!(
        faults(&function_of("gfx942", wide)),
        ["immediate-out-of-range"]
    );
}

#[test]
fn compares_offsets_only_from_one_base() {
    let body = "scratch_store_dwordx2 off, v[0:1], s32
        scratch_load_dword v2, off, s32 offset:4
        scratch_load_dword v2, off, s32 offset:8
        scratch_store_dword v3, v2, off offset:4
        scratch_load_ubyte v2, v3, off offset:7
        v_add_u32_e32 v3, v3, v2
        scratch_load_dword v2, v3, off offset:4";
    let functions = functions(&function_of("gfx942", body), &[], 0);
    let overlaps: Vec<_> = list(&functions[0], "accesses")
        .iter()
        .map(|access| &access["overlap"])
        .collect();
    let expected = json!([
        {"yes": [1], "unknown": ["register"]},
        {"yes": [0], "unknown": ["register"]},
        {"yes": [], "unknown": ["register"]},
        {"yes": [4], "unknown": ["sp", "register"]},
        {"yes": [3], "unknown": ["sp", "register"]},
        {"yes": [], "unknown": ["sp", "register"]},
    ]);
    assert_eq!(json!(overlaps), expected);
}

#[test]
fn an_address_that_depends_on_the_path_is_not_fixed() {
    let set = "s_add_i32 s4, s32, 8\n v_mov_b32_e32 v1, s4";
    let load = "scratch_load_dword v0, v1, off";
    for (between, expected) in [
        ("s_cbranch_scc1 .L1\n v_mov_b32_e32 v2, 0\n .L1:", "sp+8"),
        (
            "s_cbranch_scc1 .L1\n v_mov_b32_e32 v1, s32\n .L1:",
            "register+0",
        ),
        (
            ".L1:\n v_add_u32_e32 v1, 4, v1\n s_cbranch_scc1 .L1",
            "register+0",
        ),
        (
            "s_and_saveexec_b64 s[6:7], vcc\n v_mov_b32_e32 v2, 0\n s_or_b64 exec, exec, s[6:7]",
            "sp+8",
        ),
        (
            "s_and_saveexec_b64 s[6:7], vcc\n v_mov_b32_e32 v1, s32\n s_or_b64 exec, exec, s[6:7]",
            "register+0",
        ),
        ("global_load_dwordx2 v[0:1], v[2:3], off", "register+0"),
        ("v_swap_b32 v0, v1", "register+0"),
        ("s_swappc_b64 s[30:31], s[6:7]", "register+0"),
    ] {
        assert_eq!(
            addresses_in("gfx942", &format!("{set}\n{between}\n{load}")),
            [expected],
            "{between}"
        );
    }
}

#[test]
fn counts_instructions_that_only_form_addresses() {
    let body = "v_lshrrev_b32_e64 v1, 6, s32
        v_lshlrev_b32_e32 v2, 2, v0
        v_add_u32_e32 v1, v2, v1
        buffer_store_dword v0, v1, s[0:3], 0 offen";
    let count = |body: &str| {
        functions(&function_of("gfx900", body), &[], 0)[0]["address_instructions"].clone()
    };
    assert_eq!(count(body), 3);
    assert_eq!(
        count(&format!("{body}\n global_store_dword v[4:5], v2, off")),
        2
    );
}

#[test]
fn refuses_what_it_cannot_check() {
    let input = function_of("gfx942", "scratch_load_dword v0, off, s32");
    let (_, without_target) = input.split_once('\n').unwrap();
    for (input, options, cause) in [
        (
            &*input.replace(".set", "; "),
            &[][..],
            "does not give the frame size of `f`",
        ),
        (
            &input,
            &["--target", "gfx90a"],
            "the assembly is for gfx942, not for gfx90a",
        ),
        (&format!(".text\n{without_target}"), &[], "give --target"),
        (
            ".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"",
            &[],
            "no kernel found",
        ),
        ("\x7fELF", &[], "`frame` reads LLVM IR, assembly"),
    ] {
        let run = frame(input, options).code(2);
        let message = String::from_utf8_lossy(&run.get_output().stderr);
        assert!(message.contains(cause), "{message}");
    }
}
