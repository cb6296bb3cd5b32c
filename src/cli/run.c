// `trestle run`.
#include <math.h>
#include <stdio.h>

#include "cli/calls.h"
#include "driver/options.h"
#include "runtime/devices/mpi.h"
#include "wire/arrays.h"

enum { SHOWN_ELEMENTS = 10, SHOWN_BYTES = 60 };

static void print_element(const Tensor *tensor, int64_t index) {
  DType dtype = tensor->dtype, part = dtype_real_part(dtype);
  if (dtype == DT_STRING) {
    Str text = ((const Str *)tensor->data)[index];
    putchar('"');
    print_escaped(str_slice(text, 0, (size_t)min_int((int64_t)text.size, SHOWN_BYTES)));
    fputs(text.size > SHOWN_BYTES ? "\"..." : "\"", stdout);
  } else if (dtype_is_complex(dtype)) {
    printf("%.4g%+.4gj", load_float(part, tensor->data, 2 * index),
           load_float(part, tensor->data, 2 * index + 1));
  } else if (dtype_is_float(dtype)) {
    printf("%.4g", load_float(dtype, tensor->data, index));
  } else {
    printf(dtype == DT_U64 ? "%llu" : "%lld", (long long)load_int(dtype, tensor->data, index));
  }
}

static void print_statistics(const Tensor *tensor) {
  double lowest = INFINITY, highest = -INFINITY, sum = 0;
  int64_t count = tensor_count(tensor), highest_at = 0, nans = 0;
  for (int64_t i = 0; i < count; i++) {
    double value = load_float(tensor->dtype, tensor->data, i);
    if (value > highest) highest_at = i;
    lowest = fmin(lowest, value);
    highest = fmax(highest, value);
    sum += value;
    nans += isnan(value);
  }
  printf("  min %.4g, mean %.4g, max %.4g at %lld", lowest, sum / (double)count, highest,
         (long long)highest_at);
  if (nans) printf(", %lld NaN", (long long)nans);
  putchar('\n');
}

static void print_summary(const NamedTensor *output) {
  const Tensor *tensor = &output->tensor;
  int64_t count = tensor_count(tensor);
  print_escaped(str(output->name));
  printf(": %s%s =", dtype_name(tensor->dtype), shape_text(&tensor->shape).text);
  for (int64_t i = 0; i < count && i < SHOWN_ELEMENTS; i++) {
    putchar(' ');
    print_element(tensor, i);
  }
  puts(count > SHOWN_ELEMENTS ? " ..." : "");
  if (count > SHOWN_ELEMENTS && (dtype_is_float(tensor->dtype) || dtype_is_integer(tensor->dtype)))
    print_statistics(tensor);
}

static bool save_outputs(Arena *arena, const char *path, NamedTensors outputs, Error *error) {
  if (!str_ends_with(str(path), ".npy")) return npz_write(arena, path, outputs, error);
  if (outputs.count == 1) return npy_write(arena, path, &outputs.items[0].tensor, error);
  return fail(error, "%s: a .npy file holds one array, not %d; write a .npz", path, outputs.count);
}

static int make_call(Arena *arena, const OpenModel *model, const CallRequest *call) {
  const trestle_signature *signature;
  const trestle_tensor *results;
  Arrays inputs = {0};
  int status = prepare_call(arena, model, call, &signature, &inputs);
  if (!status)
    status =
        exit_status(trestle_run(model->runner, signature, inputs.items, inputs.count, &results));
  if (!status) status = check_mapped_files();
  // Every rank of an MPI job has all the outputs, and the first writes them.
  if (status || mpi_rank()) return status;
  NamedTensors outputs = {0};
  Error error;
  for (int i = 0; i < signature->output_count; i++) {
    NamedTensor output = {.name = results[i].name};
    if (!tensor_of_array(&results[i], &output.tensor, &error))
      return exit_with(EXIT_BAD_INPUT, "output '%s': %s", output.name, error.message);
    vec_push(arena, &outputs, output);
    if (!call->output) print_summary(&output);
  }
  if (!call->output || save_outputs(arena, call->output, outputs, &error)) return 0;
  return exit_with(EXIT_BAD_INPUT, "%s", error.message);
}

static int save(const OpenModel *model, const char *path, trestle_save_format format) {
  return path && !mpi_rank() ? exit_status(trestle_save(model->runner, path, format)) : 0;
}

int command_run(const Request *request) {
  if (request->print_pipeline)
    return print_pipeline(request->arena, pipeline_for_running(request->arena, request->options));
  OpenModel model;
  int status = open_model(request, request->models.items[0].data, &model);
  Arena *arena = arena_create(request->arena);
  for (int i = 0; !status && i < request->calls.count; i++) {
    arena_reset(arena);
    status = make_call(arena, &model, &request->calls.items[i]);
  }
  if (!status) status = save(&model, request->checkpoint, TRESTLE_CHECKPOINT);
  return status ? status : save(&model, request->save, TRESTLE_SAVED_MODEL);
}
