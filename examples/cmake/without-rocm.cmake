# Lets CMake build HIP with wavefit's clang and no ROCm. The library can be measured, but not run.
file(STRINGS "${CMAKE_CURRENT_LIST_DIR}/../../llvm-version.txt" major)
find_program(CMAKE_HIP_COMPILER clang++ HINTS ENV WAVEFIT_LLVM_BIN "/usr/lib/llvm-${major}/bin" REQUIRED)
set(CMAKE_HIP_FLAGS "-nogpuinc -nogpulib -no-hip-rt -Wno-unused-command-line-argument" CACHE STRING "")
add_compile_options("-include${CMAKE_CURRENT_LIST_DIR}/launch.h")
set(CMAKE_HIP_COMPILER_ROCM_ROOT "${CMAKE_CURRENT_LIST_DIR}/rocm")
set(CMAKE_HIP_PLATFORM amd)
set(CMAKE_HIP_COMPILER_FORCED ON)
