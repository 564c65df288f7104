// Stock LLVM keeps this array in registers, but compares the index with every element in turn.
// wavefit packs the bytes and picks one with a tree of selects.
kernel void palette(global const uchar *palettes, global const uint *pixels, global uint *out) {
  uint id = __builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x();
  uchar colours[32];
#pragma unroll
  for (int k = 0; k < 32; k++) colours[k] = palettes[id * 32 + k];
  out[id] = colours[pixels[id] & 31];
}
