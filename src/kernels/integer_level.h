// The kernels that multiply small integers, of which there is a copy for each kind of dot product.
//
// `integer/` is compiled once for each, with its own INTEGER_LEVEL_NAME. Its LEVEL_NAME (level.h)
// is that of the float kernels which have vectors of the same size. The macros work as those of
// level.h do, for a Cpu that `integer_cpu` has returned.
#pragma once

#include "kernels/level.h"

// AVX-512 multiplies bytes only with VNNI.
static inline Cpu integer_cpu(Cpu cpu) {
  if (cpu.isa == ISA_AVX512 && cpu.dots == DOTS_NONE) cpu.isa = ISA_AVX2;
  return cpu;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `Result` is a type.
#define DECLARE_INTEGER(Result, name, ...)                                                         \
  DECLARE_TUNED(Result, name, __VA_ARGS__);                                                        \
  Result name##_dotprod(__VA_ARGS__);                                                              \
  Result name##_i8mm(__VA_ARGS__);                                                                 \
  Result name##_avxvnni(__VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

#if defined(__x86_64__)
#define INTEGER(cpu, name)                                                                         \
  ((cpu)->isa == ISA_AVX2 && (cpu)->dots == DOTS_VNNI ? name##_avxvnni : TUNED(cpu, name))
#elif defined(__aarch64__)
#define INTEGER(cpu, name)                                                                         \
  ((cpu)->dots == DOTS_I8MM ? name##_i8mm : (cpu)->dots == DOTS_SDOT ? name##_dotprod : name##_neon)
#else
#define INTEGER(cpu, name) TUNED(cpu, name)
#endif

#define INTEGER_LEVEL(name) LEVEL_EXPANDED(name, INTEGER_LEVEL_NAME)
