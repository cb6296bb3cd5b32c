#include "driver/quantize/batches.h"

#include "base/file.h"
#include "driver/job.h"
#include "driver/verify/compare.h"

static const double TOLERANCE = 1e-3;

static bool run_alone(const Calibration *calibration, Sample sample, NamedTensors *outputs) {
  Calibration alone = {calibration->arena, calibration->path, calibration->options,
                       calibration->content, .samples = {&sample, 1, 0}};
  if (!calibrate(&alone)) return job_take_error(&(Error){0});
  *outputs = alone.expected[0];
  return true;
}

// The next row lies behind it in memory.
static Sample with_next_row(Arena *arena, Sample row) {
  Sample pair = {row.signature, {0}};
  FOR_EACH(input, row.inputs) {
    int64_t *dims = arena_copy(arena, input.dims, input.rank * sizeof *dims);
    dims[0] = 2;
    input.dims = dims;
    vec_push(arena, &pair.inputs, input);
  }
  return pair;
}

static bool is_second_half(const Tensor *half, const Tensor *whole) {
  Tensor second = *half;
  second.data = (char *)whole->data + tensor_size(half);
  Comparison comparison;
  return tensor_size(whole) == 2 * tensor_size(half) &&
         compare_tensors(&second, half, (Allowance){.tolerance = TOLERANCE}, &comparison,
                         &(Error){0}) &&
         !comparison.faults;
}

// `rows` are two from one array.
static bool mixes_rows(const Calibration *calibration, const Sample rows[2]) {
  NamedTensors second, both;
  if (!run_alone(calibration, rows[1], &second)) return true;
  if (!run_alone(calibration, with_next_row(calibration->arena, rows[0]), &both)) return false;
  for (int i = 0; i < second.count; i++)
    if (!is_second_half(&second.items[i].tensor, &both.items[i].tensor)) return true;
  return false;
}

static bool has_several_rows(Sample call, Sample row) {
  return call.inputs.count && call.inputs.items[0].rank &&
         call.inputs.items[0].dims[0] != row.inputs.items[0].dims[0];
}

static bool has_open_batch(Signatures signatures) {
  FOR_EACH(signature, signatures)
    FOR_EACH(input, signature.inputs)
      if (input.type->rank > 0 && type_dim(input.type, 0) == DYNAMIC) return true;
  return false;
}

bool load_samples(Calibration *calibration, Signatures signatures) {
  Arena *arena = calibration->arena;
  const char *path = calibration->options->calibration;
  Samples rows = {0}, calls = {0};
  Error error;
  // Activations need ranges in each signature, but weights are the same in all.
  bool needs_all = has_integer_activations(calibration->options);
  bool has_rows = read_samples(arena, path, signatures, true, needs_all, &rows, &error);
  bool has_calls = has_open_batch(signatures) && path_is_folder(path) &&
                   read_samples(arena, path, signatures, false, needs_all, &calls, &(Error){0});
  if (!has_rows && !has_calls) return job_error(&error) == TRESTLE_OK;
  int first = 0;
  while (has_rows && first < calls.count &&
         !has_several_rows(calls.items[first], rows.items[first]))
    first++;
  bool takes_calls =
      has_calls &&
      (!has_rows || (first < calls.count && mixes_rows(calibration, &rows.items[first])));
  calibration->samples = takes_calls ? calls : rows;
  return true;
}
