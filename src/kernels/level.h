// The tuned kernels, of which there is a copy for each instruction set, or level.
//
// `tuned/` is compiled once for each, with its own LEVEL_NAME, which LEVEL() appends to the names
// that leave a file. A header declares all the copies of a kernel, and a caller picks one:
//
//   DECLARE_TUNED(void, softmax, const Cpu *cpu, const SoftmaxF32 *softmax);
//   TUNED(cpu, softmax)(cpu, &softmax);
//
// They are called only for outputs that have elements, and not for ISA_REFERENCE.
#pragma once

#include "kernels/cpu.h"

// NOLINTBEGIN(bugprone-macro-parentheses): `Result` is a type.
#define DECLARE_TUNED(Result, name, ...)                                                           \
  Result name##_neon(__VA_ARGS__);                                                                 \
  Result name##_avx2(__VA_ARGS__);                                                                 \
  Result name##_avx512(__VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

#if defined(__x86_64__)
#define TUNED(cpu, name) ((cpu)->isa == ISA_AVX512 ? name##_avx512 : name##_avx2)
#elif defined(__aarch64__)
#define TUNED(cpu, name) ((void)(cpu), name##_neon)
#else
#define TUNED(cpu, name) ((void)(cpu), __builtin_trap(), (__typeof__(&name##_neon))NULL)
#endif

#define LEVEL_JOINED(name, level) name##_##level
#define LEVEL_EXPANDED(name, level) LEVEL_JOINED(name, level)
#define LEVEL(name) LEVEL_EXPANDED(name, LEVEL_NAME)
