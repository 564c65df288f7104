# Lets CMake build HIP with wavefit's clang and no ROCm. The program then runs only under `wavefit record`.
file(STRINGS "${CMAKE_CURRENT_LIST_DIR}/../../llvm-version.txt" major)
find_program(CMAKE_HIP_COMPILER clang++ HINTS ENV WAVEFIT_LLVM_BIN "/usr/lib/llvm-${major}/bin" REQUIRED)
set(CMAKE_HIP_FLAGS "-nogpuinc -nogpulib -no-hip-rt -Wno-unused-command-line-argument" CACHE STRING "")
add_link_options(-fuse-ld=lld -Wl,--unresolved-symbols=ignore-all)
set(CMAKE_HIP_COMPILER_ROCM_ROOT "${CMAKE_CURRENT_LIST_DIR}/rocm")
set(CMAKE_HIP_PLATFORM amd)
set(CMAKE_HIP_COMPILER_FORCED ON)
