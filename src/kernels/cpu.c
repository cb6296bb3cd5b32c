// Chooses the instruction set.
#include "kernels/cpu.h"

#include <stdlib.h>

const char *isa_name(Isa isa) {
  static const char *const names[ISA_COUNT] = {"reference", "neon", "avx2", "avx512"};
  return names[isa];
}

bool isa_is_available(Isa isa) {
  switch (isa) {
#ifdef __x86_64__
  case ISA_AVX2: return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  case ISA_AVX512:
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
#elif defined(__aarch64__)
  case ISA_NEON: return true;
#endif
  default: return isa == ISA_REFERENCE;
  }
}

bool processor_has_vnni(void) {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx512vnni");
#else
  return false;
#endif
}

bool isa_has_bf16(Isa isa UNUSED) {
#ifdef __x86_64__
  return isa == ISA_AVX512 && __builtin_cpu_supports("avx512bf16");
#else
  return false;
#endif
}

bool isa_choose(Isa *isa, Error *error) {
  const char *wanted = getenv("TRESTLE_ISA");
  *isa = ISA_COUNT - 1;
  for (; wanted && *wanted && strcmp(wanted, isa_name(*isa)) != 0; --*isa)
    if (*isa == ISA_REFERENCE)
      return fail(error, "TRESTLE_ISA is '%s'; use avx512, avx2, neon or reference", wanted);
  while (!isa_is_available(*isa)) --*isa;
  return true;
}
