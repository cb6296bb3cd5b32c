// Where the f32 kernels run: an instruction set and a pool of threads.
//
// What holds for every kernel that takes a Cpu:
// - Arrays are row-major, images are NHWC, and sizes and strides count elements, not bytes. They
//   need no alignment, though 64 bytes is fastest. Nothing is read or written beyond them.
// - The caller has checked that the shapes agree. Any dimension of the data may be 0.
// - A kernel never allocates or fails. One that needs scratch memory has a `_scratch` function
//   that gives the size in bytes, and looks at no pointer to data. Scratch is aligned to 64 bytes.
// - An output overlaps no input, unless the kernel says that it may.
#pragma once

#include "kernels/threads.h"

typedef enum { ISA_REFERENCE, ISA_NEON, ISA_AVX2, ISA_AVX512, ISA_COUNT } Isa;

// The instructions for dot products of bytes: x86's VNNI, and Arm's SDOT and I8MM.
typedef enum { DOTS_NONE, DOTS_VNNI, DOTS_SDOT, DOTS_I8MM, DOTS_COUNT } ByteDots;

typedef struct {
  Isa isa;          // One that `isa_is_available`.
  ThreadPool *pool; // NULL for one thread.
  bool uses_bf16;   // Filters may take that form. Only if `isa_has_bf16`.
  ByteDots dots;    // Only if `isa_has_dots`.
} Cpu;

// As TRESTLE_ISA spells it.
const char *cpu_level_name(const Cpu *cpu);
bool isa_is_available(Isa isa);
bool isa_has_dots(Isa isa, ByteDots dots);
bool isa_has_bf16(Isa isa);
static inline bool is_tuned(const Cpu *cpu) { return cpu->isa != ISA_REFERENCE; }
// The highest level that this processor has, but no higher than the environment's TRESTLE_ISA.
// Fails if that names no level.
bool cpu_choose_level(Cpu *cpu, Error *error);
