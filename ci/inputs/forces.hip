// Pair forces between a cluster of particles and its neighbours, which take more registers than there are. -D gives:
//   REAL     float or double
//   OWN      the particles that a thread holds
//   BATCH    the neighbours that it reads at once
//   CUTOFF   0: none   1: a branch for each pair   2: a branch for each neighbour
//   TABLE    the length of a private table of coefficients, or 0
//   WAVES    the waves that it asks for
#define UNROLL _Pragma("unroll")
struct Particle {
  REAL x, y, z, charge;
};

extern "C" __attribute__((global, amdgpu_waves_per_eu(WAVES))) void
forces(Particle *force, const Particle *particles, const int *neighbours, const REAL *coefficients, REAL cutoff, int count) {
  int id = __builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x();
  Particle own[OWN], sum[OWN] = {};
  REAL table[TABLE + 1];
  UNROLL for (int i = 0; i < OWN; i++) own[i] = particles[i * 65536 + id];
  UNROLL for (int k = 0; k < TABLE; k++) table[k] = coefficients[k * 256 + id];
  for (int first = 0; first < count; first += BATCH) {
    Particle other[BATCH];
    int numbers[BATCH];
    UNROLL for (int j = 0; j < BATCH; j++) other[j] = particles[numbers[j] = neighbours[(first + j) * 256 + id]];
    UNROLL for (int j = 0; j < BATCH; j++) {
      Particle back = {};
      REAL scale = TABLE ? table[numbers[j] % (TABLE + !TABLE)] : 1;
      UNROLL for (int i = 0; i < OWN; i++) {
        REAL x = own[i].x - other[j].x, y = own[i].y - other[j].y, z = own[i].z - other[j].z, square = x * x + y * y + z * z;
        if (CUTOFF == 1 && square > cutoff) continue;
        REAL inverse = 1 / square, sixth = inverse * inverse * inverse;
        REAL strength = scale * (sixth * (sixth - REAL(0.5)) + own[i].charge * other[j].charge) * inverse;
        sum[i].x += strength * x, sum[i].y += strength * y, sum[i].z += strength * z, sum[i].charge += sixth;
        back.x -= strength * x, back.y -= strength * y, back.z -= strength * z;
      }
      if (CUTOFF != 2 || numbers[j] < count) force[(first + j + OWN) * 65536 + id] = back;
    }
  }
  UNROLL for (int i = 0; i < OWN; i++) force[i * 65536 + id] = sum[i];
}
