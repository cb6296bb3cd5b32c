#include "api/quantize/samples.h"

#include <math.h>

#include "base/file.h"
#include "ir/ir.h"

// The samples of one input: the first of them, and how many follow each other in memory.
typedef struct {
  Tensor *first;
  int64_t count;
} Series;

static bool find_array(Arrays arrays, const Signature *signature, const char *name, Tensor *tensor,
                       Error *error) {
  FOR_EACH(array, arrays)
    if ((array.name && !strcmp(array.name, name)) ||
        (arrays.count == 1 && signature->inputs.count == 1))
      return tensor_of_array(&array, tensor, error);
  return fail(error, "there is no array of that name");
}

static bool split_into_samples(Arena *arena, const Tensor *all, Type type, Series *series,
                               Error *error) {
  Tensor *first = arena_copy(arena, all, sizeof *all);
  Ints dims = shape_dims(&all->shape);
  *series = (Series){first, 1};
  if (dims.count && (!type_is_ranked(type) || dims.count == type->rank + 1)) {
    series->count = dims.items[0];
    if (!shape_from_dims(SUBLIST(dims, 1, dims.count - 1), &first->shape, error)) return false;
  } else if (dims.count) {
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

static bool check_finite(const Tensor *all, Series series, Error *error) {
  int64_t count = dtype_is_float(all->dtype) ? tensor_count(all) : 0;
  for (int64_t i = 0; i < count; i++) {
    double value =
        all->dtype == DT_F32 ? ((const float *)all->data)[i] : load_float(all->dtype, all->data, i);
    if (!isfinite(value))
      return fail(error, "sample %lld holds %g", (long long)(i / tensor_count(series.first)),
                  value);
  }
  return true;
}

static bool add_samples(Arena *arena, Arrays arrays, const Signature *signature, Samples *samples,
                        Error *error) {
  int start = samples->count;
  if (!signature->inputs.count) vec_push(arena, samples, (Sample){signature->name, {0}});
  FOR_EACH(input, signature->inputs) {
    Tensor all;
    Series series;
    if (!find_array(arrays, signature, input.name, &all, error) ||
        !split_into_samples(arena, &all, input.type, &series, error) ||
        !check_finite(&all, series, error))
      return fail_within(error, "input '%s'", input.name);
    if (samples->count > start && series.count != samples->count - start)
      return fail(error, "input '%s' has %lld samples, but '%s' has %d", input.name,
                  (long long)series.count, signature->inputs.items[0].name, samples->count - start);
    for (int i = 0; i < series.count; i++) {
      if (start + i == samples->count) vec_push(arena, samples, (Sample){signature->name, {0}});
      trestle_tensor array = array_of_tensor(input.name, series.first);
      array.data = (const char *)array.data + i * tensor_size(series.first);
      vec_push(arena, &samples->items[start + i].inputs, array);
    }
  }
  return true;
}

static bool read_file(Arena *arena, const char *path, Signatures signatures, Samples *samples,
                      Error *error) {
  Arrays arrays = {0};
  if (!read_arrays(arena, path, &arrays, error)) return false;
  FOR_EACH(signature, signatures)
    if (!add_samples(arena, arrays, &signature, samples, error))
      return fail_within(error, "%s", path);
  return true;
}

bool read_samples(Arena *arena, const char *path, Signatures signatures, Samples *samples,
                  Error *error) {
  if (!path_is_folder(path)) return read_file(arena, path, signatures, samples, error);
  FOR_EACH(name, folder_entries(arena, path))
    if (str_ends_with(name, ".npz") &&
        !read_file(arena, format(arena, "%s/%s", path, name.data), signatures, samples, error))
      return false;
  return samples->count || fail(error, "%s: the folder has no .npz file", path);
}
