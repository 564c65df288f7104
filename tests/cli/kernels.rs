//! Inputs that several tests use.

use serde_json::{Value, json};

pub const TRIPLE: &str = "target triple = \"amdgcn-amd-amdhsa\"\n";

/// A kernel that fills an array of floats and reads one at a run-time index.
pub fn lookup(name: &str, elements: usize) -> String {
    let fill: String = (0..elements)
        .map(|k| {
            format!(
                "  %from{k} = getelementptr inbounds [{elements} x float], ptr addrspace(1) %io, i32 %lane, i32 {k}
  %value{k} = load float, ptr addrspace(1) %from{k}
  %to{k} = getelementptr inbounds float, ptr addrspace(5) %array, i32 {k}
  store float %value{k}, ptr addrspace(5) %to{k}\n"
            )
        })
        .collect();
    format!(
        "define amdgpu_kernel void @\"{name}\"(ptr addrspace(1) %io, ptr addrspace(1) %indices) {{
  %array = alloca [{elements} x float], align 16, addrspace(5)
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
{fill}  %mine = getelementptr inbounds i32, ptr addrspace(1) %indices, i32 %lane
  %index = load i32, ptr addrspace(1) %mine
  %at = getelementptr inbounds float, ptr addrspace(5) %array, i32 %index
  %result = load float, ptr addrspace(5) %at
  store float %result, ptr addrspace(1) %mine
  ret void
}}\n"
    )
}

/// A module of `lookup` kernels. Those of 64 elements or more use scratch.
pub fn module(kernels: &[(&str, usize)]) -> String {
    kernels
        .iter()
        .fold(TRIPLE.to_owned(), |module, &(name, elements)| {
            module + &lookup(name, elements)
        })
}

/// A saved report of ordinary kernels, each with some fields changed.
pub fn saved(kernels: &[Value]) -> String {
    let complete = |changes: &Value| {
        let mut kernel = json!({
            "file": "a.s", "name": "k", "target": "gfx942", "scratch_bytes": 0, "dynamic_stack": false,
            "occupancy": 4, "vgpr_spills": 0, "sgpr_spills": 0, "lds_bytes": 1024, "vgpr": 100, "sgpr": 30,
            "instructions": 1000,
        });
        kernel
            .as_object_mut()
            .unwrap()
            .extend(changes.as_object().unwrap().clone());
        kernel
    };
    let kernels: Value = kernels.iter().map(complete).collect();
    format!(r#"{{"schema": 1, "kernels": {kernels}}}"#)
}

/// What a HIP source needs from the HIP headers in order to build for the host too.
pub const HIP_PRELUDE: &str = r#"
#define __global__ __attribute__((global))
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
"#;
