// Compares each tuned level, on one thread and on several, with the reference kernels.
#pragma once

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/random.h"
#include "kernels/epilogue.h"
#include "kernels/filter.h"
#include "runtime/runner.h"
#include "unit.h"

#ifndef SHARE_OF_SEEDS
#define SHARE_OF_SEEDS 1 // An emulator has time for fewer.
#endif

// One seeded problem. Every level meets the same, since each starts from the same seed.
typedef struct {
  Arena *arena;
  Random random;
  Cpu cpu;
  float *output;
  int64_t output_count;
  double tolerance; // Of each output, as a share of its size plus `floor`.
  double floor;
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

static inline float *random_floats(Trial *trial, int64_t count, double size) {
  float *values = guarded_bytes(trial, count * sizeof(float));
  for (int64_t i = 0; i < count; i++) values[i] = (float)random_float(&trial->random, -size, size);
  return values;
}

static inline uint8_t *random_bytes(Trial *trial, int64_t count) {
  uint8_t *bytes = guarded_bytes(trial, count);
  for (int64_t i = 0; i < count; i++) bytes[i] = pick(trial, 0, 255);
  return bytes;
}

static inline float *make_output(Trial *trial, int64_t count) {
  trial->output_count = count;
  return trial->output = guarded_bytes(trial, count * sizeof(float));
}

static inline Epilogue random_epilogue(Trial *trial, int64_t channels, int64_t count) {
  Epilogue epilogue = {.activation = {pick(trial, 0, ACTIVATION_COUNT - 1), -0.5F, 0.75F, 0.2F}};
  if (one_in(trial, 2)) epilogue.activation.kind = pick(trial, ACTIVATION_NONE, ACTIVATION_CLAMP);
  if (one_in(trial, 2)) epilogue.bias = random_floats(trial, channels, 1);
  if (one_in(trial, 2)) epilogue.residual = random_floats(trial, count, 1);
  return epilogue;
}

// In any of the usual layouts, and such that sums of products stay near 1.
static inline Filter random_filter(Trial *trial, FilterShape shape, FilterForm form) {
  FilterSource (*const layouts[])(FilterShape, const float *) = {filter_hwio, filter_hwoi,
                                                                 filter_ohwi};
  int64_t depth = shape.height * shape.width * shape.inputs;
  const float *data = random_floats(trial, depth * shape.outputs, 2 / sqrt((double)depth));
  FilterSource source = layouts[pick(trial, 0, 2)](shape, data);
  if (one_in(trial, 2)) source.scale = random_floats(trial, shape.outputs, 2);
  source.form = form;
  return filter_pack(&trial->cpu, &source,
                     guarded_bytes(trial, filter_packed_size(&trial->cpu, shape, form)));
}

// Ops, through their bindings.

#define PARAMS(...)                                                                                \
  ((Param){.items = (Param[]){__VA_ARGS__}, .count = COUNT_OF(((Param[]){__VA_ARGS__}))})
#define NO_PARAMS ((Param){0})
enum { MOST_PORTS = 8 }; // Operands and results.
typedef Vec(Tensor) Tensors;
#define TENSORS(...) LIST_OF(Tensors, Tensor, __VA_ARGS__)

static inline Tensor tensor_of(DType dtype, Ints dims, void *data) {
  Tensor tensor = {dtype, .data = data};
  assert_true(shape_from_dims(dims, &tensor.shape, &(Error){0}));
  return tensor;
}
static inline Tensor random_tensor(Trial *trial, Ints dims, double size) {
  return tensor_of(DT_F32, dims, random_floats(trial, dims_product(dims), size));
}
static inline Tensor list_tensor(Ints list) {
  return tensor_of(DT_I64, INTS(list.count), list.items);
}

// The trial's output becomes the op's first result, of `result_count`. Where the kernel allows it,
// that now and then takes the place of the first operand.
static inline void run_op(Trial *trial, const char *name, Param params, Tensors operands,
                          int result_count) {
  Slot slots[MOST_PORTS] = {0};
  Tensor *ports[MOST_PORTS];
  for (int i = 0; i < MOST_PORTS; i++) ports[i] = &slots[i].tensor;
  for (int i = 0; i < operands.count; i++) *ports[i] = operands.items[i];
  Instruction instruction = {name,
                             .kernel = find_kernel(name),
                             find_tuned_kernel(name),
                             params,
                             .operand_count = operands.count,
                             .result_count = result_count,
                             .result_dtypes = (DType[MOST_PORTS]){0},
                             .is_pure = true};
  Runner *runner = runner_create(trial->arena, program_create(trial->arena));
  runner->cpu = trial->cpu;
  Call call = runner_call_of(runner, &instruction, ports);
  call_infer(&call);
  call_plan(&call);
  for (int i = 0; i < result_count && !call.is_view; i++)
    call.out[i]->data = guarded_bytes(trial, tensor_size(call.out[i]));
  if (one_in(trial, 2) && call.may_overwrite & 1) call.out[0]->data = call.in[0]->data;
  call.scratch = guarded_bytes(trial, call.scratch_size);
  if (call_has_work(&call)) call.step(&call);
  runner_end_kernel(runner);
  const Tensor *result = call.out[0];
  make_output(trial, tensor_count(result));
  for (int64_t i = 0; i < trial->output_count; i++)
    trial->output[i] = (float)load_float(result->dtype, result->data, i);
}

static inline void assert_same_outputs(const Trial *expected, const Trial *got, int seed) {
  for (int64_t i = 0; i < expected->output_count; i++) {
    double a = expected->output[i], b = got->output[i];
    if (a == b || (isnan(a) && isnan(b))) continue;
    if (isfinite(a) && fabs(a - b) <= expected->tolerance * (fabs(a) + expected->floor)) continue;
    print_error("seed %d, %s on %d threads: output %lld is %.9g, not %.9g\n", seed,
                isa_name(got->cpu.isa), thread_pool_size(got->cpu.pool), (long long)i, b, a);
    assert_true(a == b);
  }
}

static inline void compare_levels(int seeds, void (*run)(Trial *)) {
  Arena *root = arena_create(NULL);
  ThreadPool *pool = thread_pool_create(root, 3, &(Error){0});
  for (int seed = 0; seed < seeds * SHARE_OF_SEEDS; seed++) {
    const Trial start = {arena_create(root), {seed}, .tolerance = 1e-5, .floor = 1};
    Trial expected = start;
    run(&expected);
    for (Isa isa = ISA_REFERENCE + 1; isa < ISA_COUNT; isa++) {
      if (!isa_is_available(isa)) continue;
      Trial got = start;
      got.cpu = (Cpu){.isa = isa, .pool = (seed + isa) % 2 ? pool : NULL};
      run(&got);
      assert_same_outputs(&expected, &got, seed);
    }
    arena_destroy(start.arena);
  }
  arena_destroy(root);
}
