#include "driver/quantize/samples.h"

#include <math.h>

#include "ir/ir.h"

// The samples of one input: the first of them, and how many follow each other in memory.
typedef struct {
  Tensor *first;
  int64_t count;
} Series;

typedef struct {
  Arena *arena;
  Signatures signatures;
  bool splits_open_batches;
  int *counts; // Of each signature's samples.
  Samples *samples;
  Error *error;
} Reader;

static const trestle_tensor *find_array(Arrays arrays, const char *name) {
  for (int i = 0; i < arrays.count; i++)
    if (arrays.items[i].name && !strcmp(arrays.items[i].name, name)) return &arrays.items[i];
  return NULL;
}

// A lone array serves a lone input, whatever their names.
static const trestle_tensor *array_for(Arrays arrays, const Signature *signature, Port input) {
  return arrays.count == 1 && signature->inputs.count == 1 ? arrays.items
                                                           : find_array(arrays, input.name);
}

static bool split_into_samples(const Reader *reader, const Tensor *all, Type type, Series *series,
                               Error *error) {
  Tensor *first = arena_copy(reader->arena, all, sizeof *all);
  Ints dims = shape_dims(&all->shape);
  *series = (Series){first, 1};
  if (dims.count && (!type_is_ranked(type) || dims.count == type->rank + 1)) {
    series->count = dims.items[0];
    if (!shape_from_dims(SUBLIST(dims, 1, dims.count - 1), &first->shape, error)) return false;
  } else if (dims.count && (reader->splits_open_batches || type_dim(type, 0) != DYNAMIC)) {
    int64_t batch = max_int(type_dim(type, 0), 1);
    if (dims.items[0] % batch == 0) {
      series->count = dims.items[0] / batch;
      first->shape.dims[0] = batch;
    }
  }
  if (!shapes_compatible(type, type_with_dims(type, shape_dims(&first->shape))))
    return fail(error, "an array of shape %s holds no samples of shape %s", dims_text(dims).text,
                dims_text(type->dims).text);
  return tensor_count(all) || fail(error, "the array is empty");
}

// `earlier` samples have come from other files.
static bool check_finite(const Tensor *all, Series series, int earlier, Error *error) {
  int64_t count = dtype_is_float(all->dtype) ? tensor_count(all) : 0;
  for (int64_t i = 0; i < count; i++) {
    double value =
        all->dtype == DT_F32 ? ((const float *)all->data)[i] : load_float(all->dtype, all->data, i);
    if (!isfinite(value))
      return fail(error, "sample %lld holds %g",
                  (long long)earlier + i / tensor_count(series.first), value);
  }
  return true;
}

static bool read_series(const Reader *reader, const trestle_tensor *array, Type type, int earlier,
                        Series *series) {
  Tensor all;
  if (!array)
    return fail(reader->error, "from sample %d on, there is no array of that name", earlier);
  if (!tensor_of_array(array, &all, reader->error) ||
      !split_into_samples(reader, &all, type, series, reader->error))
    return fail_within(reader->error, "from sample %d on", earlier);
  return check_finite(&all, *series, earlier, reader->error);
}

static bool add_samples(const Reader *reader, Arrays arrays, int index) {
  const Signature *signature = &reader->signatures.items[index];
  Arena *arena = reader->arena;
  Samples *samples = reader->samples;
  int start = samples->count;
  if (!signature->inputs.count) vec_push(arena, samples, (Sample){signature->name, {0}});
  FOR_EACH(input, signature->inputs) {
    Series series = {0};
    if (!read_series(reader, array_for(arrays, signature, input), input.type, reader->counts[index],
                     &series))
      return fail_within(reader->error, "input '%s'", input.name);
    if (samples->count > start && series.count != samples->count - start)
      return fail(reader->error, "input '%s' has %lld samples, but '%s' has %d", input.name,
                  (long long)series.count, signature->inputs.items[0].name, samples->count - start);
    for (int i = 0; i < series.count; i++) {
      if (start + i == samples->count) vec_push(arena, samples, (Sample){signature->name, {0}});
      trestle_tensor array = array_of_tensor(input.name, series.first);
      array.data = (const char *)array.data + i * tensor_size(series.first);
      vec_push(arena, &samples->items[start + i].inputs, array);
    }
  }
  reader->counts[index] += samples->count - start;
  return true;
}

// How well the arrays of a file suit a signature.
typedef enum { LACKS_INPUTS, OTHER_SHAPES, FITS_BUT_FOR_NAME, FITS } Fit;

static Fit fit_of(const Reader *reader, Arrays arrays, const Signature *signature) {
  Fit fit = FITS;
  int64_t count = -1;
  FOR_EACH(input, signature->inputs) {
    const trestle_tensor *array = array_for(arrays, signature, input);
    Tensor all;
    Series series = {0};
    if (!array) return LACKS_INPUTS;
    if (!tensor_of_array(array, &all, &(Error){0}) ||
        !split_into_samples(reader, &all, input.type, &series, &(Error){0}) ||
        (count >= 0 && series.count != count))
      fit = OTHER_SHAPES;
    else if (fit == FITS && !find_array(arrays, input.name))
      fit = FITS_BUT_FOR_NAME;
    count = series.count;
  }
  return fit;
}

// A file serves the signatures that it suits best. If it fits none, the nearest tells what is
// wrong.
static bool read_file(const Reader *reader, const char *path) {
  Arrays arrays = {0};
  if (!read_arrays(reader->arena, path, &arrays, reader->error)) return false;
  Fit best = LACKS_INPUTS;
  FOR_EACH(signature, reader->signatures) {
    Fit fit = fit_of(reader, arrays, &signature);
    if (signature.inputs.count && fit > best) best = fit;
  }
  for (int i = 0; i < reader->signatures.count; i++)
    if (fit_of(reader, arrays, &reader->signatures.items[i]) >= best &&
        !add_samples(reader, arrays, i))
      return fail_within(reader->error, "%s", path);
  return true;
}

bool read_samples(Arena *arena, const char *path, Signatures signatures, bool splits_open_batches,
                  bool needs_all, Samples *samples, Error *error) {
  Reader reader = {
      arena,   signatures, splits_open_batches, NEW_ARRAY(arena, int, signatures.count),
      samples, error};
  FOR_EACH(file, sample_files(arena, path))
    if (!read_file(&reader, file.data)) return false;
  if (!samples->count) return fail(error, "%s: the folder has no .npz file", path);
  for (int i = 0; i < signatures.count; i++)
    if (needs_all && !reader.counts[i])
      return fail(error,
                  "%s: no sample fits the inputs of '%s', such as '%s'; choose signatures with -s",
                  path, signatures.items[i].name, signatures.items[i].inputs.items[0].name);
  return true;
}
