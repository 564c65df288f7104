kernel void flagged(global int *out) {
  volatile int flag = 1;
  out[__builtin_amdgcn_workitem_id_x()] = flag;
}
