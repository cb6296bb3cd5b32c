// Chooses the instruction set.
#include "kernels/cpu.h"

#include <stdlib.h>

const char *isa_name(Isa isa) {
  static const char *const names[ISA_COUNT] = {"reference", "avx2", "avx512"};
  return names[isa];
}

Isa isa_best(void) {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return ISA_REFERENCE;
  bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
  return has_avx512 ? ISA_AVX512 : ISA_AVX2;
#else
  return ISA_REFERENCE;
#endif
}

bool isa_choose(Isa *isa, Error *error) {
  *isa = isa_best();
  const char *wanted = getenv("TRESTLE_ISA");
  if (!wanted || !*wanted) return true;
  for (Isa level = 0; level < ISA_COUNT; level++) {
    if (strcmp(wanted, isa_name(level)) != 0) continue;
    if (level < *isa) *isa = level;
    return true;
  }
  return fail(error, "TRESTLE_ISA is '%s'; use avx512, avx2 or reference", wanted);
}
