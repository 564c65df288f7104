; The other ways to lay a frame out: realigned, without a frame pointer, growing, and reused by a tail call.
target triple = "amdgcn-amd-amdhsa"

declare hidden void @external(ptr addrspace(5))

define i32 @realigned(<32 x i32> %v, i32 %z) {
  %aligned = alloca [16 x i32], align 128, addrspace(5)
  store volatile i32 %z, ptr addrspace(5) %aligned
  call void @external(ptr addrspace(5) %aligned)
  ret i32 %z
}

define i32 @leaf(i32 %i, ptr addrspace(5) byval([4 x i32]) %copy, ptr addrspace(5) %callers) {
  %local = alloca [16 x i32], align 4, addrspace(5)
  %to = getelementptr i32, ptr addrspace(5) %local, i32 %i
  store volatile i32 1, ptr addrspace(5) %to
  %from = getelementptr i32, ptr addrspace(5) %copy, i32 %i
  %x = load volatile i32, ptr addrspace(5) %from
  store volatile i32 %x, ptr addrspace(5) %callers
  ret i32 %x
}

define void @growing(i32 %n) {
  %more = alloca i32, i32 %n, addrspace(5)
  store volatile i32 1, ptr addrspace(5) %more
  call void @external(ptr addrspace(5) %more)
  ret void
}

define amdgpu_kernel void @growing_kernel(i32 %n) {
  %more = alloca i32, i32 %n, addrspace(5)
  %at = getelementptr i32, ptr addrspace(5) %more, i32 100
  store volatile i32 1, ptr addrspace(5) %at
  ret void
}

define void @tail(<32 x i32> %v, i32 %z) {
  %ignored = tail call i32 @realigned(<32 x i32> %v, i32 5)
  ret void
}
