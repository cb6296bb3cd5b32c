// Compares each tuned level, on one thread and on several, with the reference kernels.
#pragma once

#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/floats.h"
#include "base/random.h"
#include "kernels/routines.h"
#include "runtime/nested.h"
#include "runtime/reference/numbers.h"
#include "unit.h"

#ifndef SHARE_OF_SEEDS
#define SHARE_OF_SEEDS 1 // An emulator has time for fewer.
#endif

// One seeded problem. Every level meets the same, since each starts from the same seed.
typedef struct {
  Arena *arena;
  int seed;
  Random random;
  Cpu cpu;
  Tensors outputs;
  // Of each float, as a share of its size plus `floor`. With none, even the sign of a zero counts.
  double tolerance, floor;
  const char *description; // For messages.

  // For `run_op`.
  DType result_dtype; // Where the operands don't tell.
  bool may_fail;      // Every level must then give the same message.
  bool must_be_tuned;
  Error error;
  bool falls_back;
} Trial;

static inline int64_t pick(Trial *trial, int64_t low, int64_t high) {
  return random_int(&trial->random, low, high);
}
static inline bool one_in(Trial *trial, int64_t count) { return pick(trial, 1, count) == 1; }
// Mostly small, and now and then 0 or up to `most`.
static inline int64_t pick_size(Trial *trial, int64_t most) {
  if (one_in(trial, 40)) return 0;
  return pick(trial, 1, one_in(trial, 2) ? most : most / 6 + 1);
}

#define PICK_FROM(trial, array) ((array)[pick(trial, 0, COUNT_OF(array) - 1)])
#define PICK_OF(trial, T, ...) PICK_FROM(trial, ((T[]){__VA_ARGS__}))

static inline double epsilon_of(DType dtype) {
  return ldexp(1, 1 - float_precision(dtype_real_part(dtype)));
}
static inline bool is_inexact(DType dtype) {
  return dtype_is_float(dtype) || dtype_is_complex(dtype);
}
// Allows that many epsilons of the type that `dtype` is computed in, and one rounding to its own.
static inline void allow_error(Trial *trial, DType dtype, double epsilons, double floor) {
  trial->floor = floor;
  if (is_inexact(dtype) && arithmetic_dtype(dtype))
    trial->tolerance = fmax(epsilons * epsilon_of(arithmetic_dtype(dtype)), epsilon_of(dtype));
}

typedef struct {
  char *start;
  size_t size;
} Mapping;

static inline void unmap(void *mapping) {
  munmap(((Mapping *)mapping)->start, ((Mapping *)mapping)->size);
}

// It ends at a page that can't be touched, which stops even the masked loads that sanitizers miss.
// Its bytes start as all ones, which make NaN.
static inline void *guarded_bytes(Trial *trial, size_t size) {
  size_t page = sysconf(_SC_PAGESIZE), usable = round_up(size + 1, page);
  Mapping *mapping = NEW(trial->arena, Mapping);
  mapping->size = usable + 2 * page;
  mapping->start = mmap(NULL, mapping->size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  arena_defer(trial->arena, unmap, mapping);
  assert_int_equal(mprotect(mapping->start + page, usable, PROT_READ | PROT_WRITE), 0);
  return (char *)memset(mapping->start + page, 0xff, usable) + usable - size;
}

// The trial's one output, for a kernel that is called directly.
static inline float *make_output(Trial *trial, int64_t count) {
  Tensor output = {DT_F32, {1, {count}}, guarded_bytes(trial, count * sizeof(float))};
  trial->outputs = (Tensors){arena_copy(trial->arena, &output, sizeof output), 1, 0};
  return output.data;
}

static inline bool are_same_floats(double a, double b) {
  return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

static inline bool are_close(const Trial *trial, DType dtype, Number a, Number b) {
  if (!is_inexact(dtype)) return compare_numbers(dtype, a, b) == ORDER_EQUAL;
  Complex x = dtype_is_float(dtype) ? a.f : a.c, y = dtype_is_float(dtype) ? b.f : b.c;
  if (are_same_floats(creal(x), creal(y)) && are_same_floats(cimag(x), cimag(y))) return true;
  return trial->tolerance &&
         (x == y ||
          (isfinite(cabs(x)) && cabs(x - y) <= trial->tolerance * (cabs(x) + trial->floor)));
}

static inline const char *number_text(Arena *arena, DType dtype, Number x) {
  if (dtype == DT_STRING) return format(arena, "'%.*s'", (int)x.s.size, x.s.data);
  if (dtype_is_complex(dtype)) return format(arena, "%.17g%+.17gi", creal(x.c), cimag(x.c));
  return dtype_is_float(dtype) ? format(arena, "%.17g", x.f)
                               : format(arena, "%lld", (long long)x.i);
}

// NULL if there is none.
static inline const char *first_difference(const Trial *expected, const Trial *got) {
  Arena *arena = got->arena;
  if (strcmp(expected->error.message, got->error.message) != 0 ||
      (*got->error.message && !got->may_fail))
    return format(arena, "the error is '%s', and the reference's '%s'", got->error.message,
                  expected->error.message);
  if (got->must_be_tuned && got->falls_back) return "it fell back to the reference kernel";
  for (int k = 0; k < expected->outputs.count; k++) {
    const Tensor *x = &expected->outputs.items[k], *y = &got->outputs.items[k];
    if (x->dtype != y->dtype || !shape_equal(&x->shape, &y->shape)) return "a type differs";
    if (!tensor_count(x) || !memcmp(x->data, y->data, tensor_size(x))) continue;
    for (int64_t i = 0, count = tensor_count(x); i < count; i++) {
      Number a = load_number(x, i), b = load_number(y, i);
      if (!are_close(expected, x->dtype, a, b))
        return format(arena, "element %lld of output %d is %s, not %s", (long long)i, k,
                      number_text(arena, x->dtype, b), number_text(arena, x->dtype, a));
    }
  }
  return NULL;
}

static inline void compare_all(int seeds, void (*run)(Trial *)) {
  enum { MOST_FAILURES = 40 };
  Arena *root = arena_create(NULL);
  ThreadPool *pool = thread_pool_create(root, 3, &(Error){0});
  int failures = 0;
  for (int seed = 0; seed < seeds && failures < MOST_FAILURES; seed++) {
    const Trial start = {arena_create(root), seed, {seed}, .tolerance = 1e-5, .floor = 1, ""};
    Trial expected = start;
    run(&expected);
    const char *difference = NULL;
    for (Isa isa = ISA_REFERENCE + 1; isa < ISA_COUNT && !difference; isa++) {
      if (!isa_is_available(isa)) continue;
      Trial got = start;
      bool is_threaded = (random_bits(&(Random){~(uint64_t)seed}) + isa) % 2;
      got.cpu = (Cpu){.isa = isa, .pool = is_threaded ? pool : NULL};
      ByteDots dots = random_bits(&(Random){seed + UINT64_C(77)}) % DOTS_COUNT;
      while (!isa_has_dots(isa, dots)) dots--;
      got.cpu.dots = dots;
      run(&got);
      if ((difference = first_difference(&expected, &got)))
        print_error("seed %d, %s on %d threads: %s: %s\n", seed, cpu_level_name(&got.cpu),
                    thread_pool_size(got.cpu.pool), got.description, difference);
    }
    failures += difference != NULL;
    arena_destroy(start.arena);
  }
  arena_destroy(root);
  assert_int_equal(failures, 0);
}

// For problems that are drawn at random, where fewer seeds or more will do.
static inline void compare_levels(int seeds, void (*run)(Trial *)) {
  compare_all((int)ceil(seeds * SHARE_OF_SEEDS), run);
}
