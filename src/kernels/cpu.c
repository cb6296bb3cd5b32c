// Chooses the instruction set.
#include "kernels/cpu.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/system.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

// The values of TRESTLE_ISA, in rising order. Plain AVX-512 has no name of its own.
static const struct {
  const char *name;
  Isa isa;
  ByteDots dots;
} levels[] = {
    {"reference", ISA_REFERENCE, DOTS_NONE}, {"neon", ISA_NEON, DOTS_NONE},
    {"dotprod", ISA_NEON, DOTS_SDOT},        {"i8mm", ISA_NEON, DOTS_I8MM},
    {"avx2", ISA_AVX2, DOTS_NONE},           {"avxvnni", ISA_AVX2, DOTS_VNNI},
    {"avx512", ISA_AVX512, DOTS_NONE},       {"avx512", ISA_AVX512, DOTS_VNNI},
};

const char *cpu_level_name(const Cpu *cpu) {
  int level = COUNT_OF(levels) - 1;
  while (level && (levels[level].isa != cpu->isa || levels[level].dots != cpu->dots)) level--;
  return levels[level].name;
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

#ifdef __x86_64__
// Clang's builtin does not know it. The answer is kept, since a virtual machine traps CPUID.
static bool has_avx_vnni(void) {
  static atomic_int answer = -1;
  unsigned a, b, c, d;
  if (answer < 0) answer = __get_cpuid_count(7, 1, &a, &b, &c, &d) && (a & bit_AVXVNNI);
  return answer;
}
#endif

bool isa_has_dots(Isa isa, ByteDots dots) {
  switch (dots) {
#ifdef __x86_64__
  case DOTS_VNNI:
    return isa == ISA_AVX512 ? __builtin_cpu_supports("avx512vnni")
                             : isa == ISA_AVX2 && has_avx_vnni();
#endif
  case DOTS_SDOT: return isa == ISA_NEON && processor_has_arm_dotprod();
  case DOTS_I8MM: return isa == ISA_NEON && processor_has_arm_dotprod() && processor_has_arm_i8mm();
  default: return dots == DOTS_NONE;
  }
}

bool isa_has_bf16(Isa isa UNUSED) {
#ifdef __x86_64__
  return isa == ISA_AVX512 && __builtin_cpu_supports("avx512bf16");
#else
  return false;
#endif
}

bool cpu_choose_level(Cpu *cpu, Error *error) {
  const char *wanted = getenv("TRESTLE_ISA");
  int level = COUNT_OF(levels) - 1;
  for (; wanted && *wanted && strcmp(wanted, levels[level].name) != 0; level--)
    if (!level)
      return fail(
          error, "TRESTLE_ISA is '%s'; use avx512, avxvnni, avx2, i8mm, dotprod, neon or reference",
          wanted);
  while (level && !(isa_is_available(levels[level].isa) &&
                    isa_has_dots(levels[level].isa, levels[level].dots)))
    level--;
  cpu->isa = levels[level].isa, cpu->dots = levels[level].dots;
  return true;
}
