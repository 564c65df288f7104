use super::*;
use crate::assembly::Assembly;

/// The live VGPRs and AGPRs at each instruction of a kernel that is given `v0`.
fn counts_with(roles: &Roles, body: &str) -> Vec<u32> {
    let text = format!(".type k,@function\nk:\n{}", body.replace(" / ", "\n"));
    let assembly = Assembly::parse_with_hints(&text).unwrap().remove(0);
    let mut analysis = Analysis::new(&assembly.functions, roles);
    let inputs = Inputs {
        sgprs: 4,
        dimensions: 1,
        ..Inputs::default()
    };
    let live = analysis.kernel("k", inputs).unwrap();
    assert_eq!(live.doubts(), [] as [&str; 0]);
    (live.counts.iter().map(|count| count.vector(Agprs::Shared))).collect()
}

fn counts(body: &str) -> Vec<u32> {
    counts_with(Roles::llvms(), body)
}

const TIED: &str =
    "v_mov_b32 v1, 0 / v_mov_b32 v2, v0 / v_fmac_f32_e32 v1, v2, v0 / ds_write_b32 v0, v1";

#[test]
fn a_tied_operand_stays_live() {
    assert_eq!(counts(TIED), [2, 3, 3, 2]);
}

#[test]
fn a_wrong_role_changes_the_counts() {
    let planted = Roles::llvms().clone().with("v_fmac_f32", "w");
    assert_ne!(counts_with(&planted, TIED), counts(TIED));
}

#[test]
fn a_write_under_a_mask_keeps_the_old_value() {
    let body = "v_mov_b32 v1, 0 / s_and_saveexec_b64 s[0:1], s[2:3] / v_mov_b32 v1, 1 \
                / s_or_b64 exec, exec, s[0:1] / ds_write_b32 v0, v1";
    assert_eq!(counts(body), [2; 5]);
}

#[test]
fn two_halves_make_one_write() {
    let body = "v_mov_b32 v1, 0 / s_nop 0 / ds_read_u16_d16 v1, v0 / ds_read_u16_d16_hi v1, v0 / ds_write_b32 v0, v1";
    assert_eq!(counts(body), [2, 1, 2, 2, 2]);
}

#[test]
fn a_loop_keeps_what_its_next_turn_reads() {
    let body = "v_accvgpr_write_b32 a0, v0 / .L: v_accvgpr_read_b32 v1, a0 / ds_write_b32 v1, v1 / s_nop 0 / s_cbranch_scc1 .L / s_endpgm";
    assert_eq!(counts(body), [1, 2, 2, 1, 1, 0]);
}

#[test]
fn an_index_reads_the_whole_array() {
    let body = "ds_read_b128 v[4:7], v0 / s_set_gpr_idx_on s0, gpr_idx(SRC0) / v_mov_b32 v1, v4 / s_set_gpr_idx_off / ds_write_b32 v0, v1";
    assert_eq!(counts(body), [5, 5, 5, 2, 2]);
}

#[test]
fn an_atomic_writes_only_if_it_returns() {
    let with = |end| {
        counts(&format!(
            "v_mov_b32 v1, 0 / buffer_atomic_add v1, off, s[0:3], 0{end} / global_atomic_add v2, v0, v0, s[0:1] sc0"
        ))
    };
    assert_eq!(with(""), [2, 2, 1]);
    assert_eq!(with(" glc"), [2, 2, 1]);
}

#[test]
fn a_call_holds_its_arguments_and_its_callees_registers() {
    let body = "v_mov_b32 v1, 0 / s_add_u32 s0, s0, f@rel32@lo+4 / s_swappc_b64 s[30:31], s[0:1] / ds_write_b32 v0, v0 / s_endpgm \
                / .type f,@function / f: ds_read_b128 v[2:5], v1 / ds_write_b128 v1, v[2:5] / s_setpc_b64 s[30:31]";
    assert_eq!(counts(body), [2, 2, 6, 1, 0]);
}

#[test]
fn both_halves_of_a_pair_read_before_either_writes() {
    let body = "v_dual_mov_b32 v1, v0 :: v_dual_and_b32 v2, 1, v0 / ds_write_b32 v1, v2";
    assert_eq!(counts(body), [2, 2]);
}
