; 32 doubles are 32 elements, so they are within the size gate, though they fill 64 registers.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @doubles(ptr addrspace(1) %rows, ptr addrspace(1) %indices, ptr addrspace(1) %out) #0 {
  %table = alloca [32 x double], align 16, addrspace(5)
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %first = shl i32 %group, 8
  %id = add i32 %first, %lane
  %row = getelementptr inbounds [32 x double], ptr addrspace(1) %rows, i32 %id
  %values = load <32 x double>, ptr addrspace(1) %row, align 16
  store <32 x double> %values, ptr addrspace(5) %table, align 16
  %index.at = getelementptr inbounds i32, ptr addrspace(1) %indices, i32 %id
  %index = load i32, ptr addrspace(1) %index.at
  %value.at = getelementptr inbounds double, ptr addrspace(5) %table, i32 %index
  %value = load double, ptr addrspace(5) %value.at
  %out.at = getelementptr inbounds double, ptr addrspace(1) %out, i32 %id
  store double %value, ptr addrspace(1) %out.at
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="1,256" }
