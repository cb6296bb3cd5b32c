#include "ir/dequantized.h"

#include "ir/context.h"
#include "ir/lazy.h"
#include "ir/type.h"

enum { PIECE = 32 << 10 }; // Elements that are read at a time.

// A unit stands for what is absent.
static StoredWeights from_inputs(Attrs inputs) {
  const Attr *items = inputs.items;
  return (StoredWeights){items[0], attr_is(items[1], ATTR_DENSE) ? items[1] : NULL,
                         attr_is(items[2], ATTR_DENSE) ? items[2] : NULL, items[3]->integer};
}

static void dequantize_run(StoredWeights stored, int64_t group, const void *from, int64_t count,
                           float *to) {
  DType dtype = dense_dtype(stored.elements);
  float scale = stored.scales ? (float)dense_float(stored.scales, group) : 1;
  int64_t zero = stored.zero_points ? dense_int(stored.zero_points, group) : 0;
  if (dtype_class(dtype) == CLASS_SIGNED && dtype_size(dtype) == 1 && zero == (int32_t)zero)
    for (int64_t i = 0; i < count; i++) to[i] = (float)(((const int8_t *)from)[i] - zero) * scale;
  else
    for (int64_t i = 0; i < count; i++)
      to[i] = (float)(load_float(dtype, from, i) - (double)zero) * scale;
}

static void dequantize(Attrs inputs, int64_t first, int64_t count, void *elements) {
  StoredWeights stored = from_inputs(inputs);
  int64_t groups = stored.scales ? dense_count(stored.scales) : 1;
  int64_t size = (int64_t)dtype_size(dense_dtype(stored.elements));
  Arena *scratch = arena_create(stored.elements->context->arena);
  char *piece = arena_alloc_data(scratch, min_int(count, PIECE) * size);
  for (int64_t start = first, end = first + count; start < end; start += PIECE) {
    int64_t stop = min_int(start + PIECE, end);
    dense_read(stored.elements, start, stop - start, piece);
    for (int64_t at = start, length; at < stop; at += length) {
      length = min_int(stored.run - at % stored.run, stop - at);
      dequantize_run(stored, at / stored.run % groups, piece + (at - start) * size, length,
                     (float *)elements + (at - first));
    }
  }
  arena_destroy(scratch);
}

Attr attr_dequantized(StoredWeights stored) {
  Context *context = stored.elements->context;
  Attr absent = attr_unit(context);
  return attr_dense_lazy(
      type_with_element(stored.elements->type, type_of_dtype(context, DT_F32)), dequantize,
      ATTR_LIST(stored.elements, stored.scales ? stored.scales : absent,
                stored.zero_points ? stored.zero_points : absent, attr_i64(context, stored.run)));
}

bool stored_weights_of(Attr attr, StoredWeights *stored) {
  Attrs inputs = lazy_inputs(attr, dequantize);
  if (!inputs.count) return false;
  *stored = from_inputs(inputs);
  stored->elements =
      dense_reshape(stored->elements, type_with_dims(stored->elements->type, attr->type->dims));
  return true;
}
