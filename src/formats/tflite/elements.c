#include "formats/tflite/elements.h"

#include "formats/tflite/sparsity.h"
#include "ir/lazy.h"
#include "ir/packed.h"

// How much larger than its stored values a sparse tensor may be.
enum { MAX_SPARSE_GROWTH = 1 << 10, SMALL_TENSOR = 1 << 20 };

static bool fail_size(Error *error, Str bytes, int64_t count) {
  return fail(error, "its %zu bytes are not its %lld elements", bytes.size, (long long)count);
}

bool tflite_strings_decode(Arena *arena, Str bytes, int64_t count, const void **result,
                           Error *error) {
  if ((int64_t)bytes.size / 4 < count + 2 || load_int(DT_I32, bytes.data, 0) != count)
    return fail_size(error, bytes, count);
  Str *strings = NEW_ARRAY(arena, Str, count);
  for (int64_t i = 0; i < count; i++) {
    size_t start = (size_t)load_int(DT_U32, bytes.data, i + 1);
    size_t end = (size_t)load_int(DT_U32, bytes.data, i + 2);
    if (start > end || end > bytes.size) return fail(error, "a string lies outside its buffer");
    strings[i] = str_slice(bytes, start, end);
  }
  *result = strings;
  return true;
}

// `type` is static. The result borrows `bytes` where it can.
static Attr decode_values(Arena *scratch, Type type, Str bytes, Error *error) {
  DType dtype = type_dtype(type);
  int64_t count = type_element_count(type);
  const void *strings = NULL;
  if (dtype == DT_STRING)
    return tflite_strings_decode(scratch, bytes, count, &strings, error) ? attr_dense(type, strings)
                                                                         : NULL;
  if (dtype_class(dtype) == CLASS_OTHER || count > 8 * (int64_t)bytes.size ||
      (is_packed_dtype(dtype) ? packed_size(dtype, count) : count * dtype_size(dtype)) >
          bytes.size) {
    fail_size(error, bytes, count);
    return NULL;
  }
  if (is_packed_dtype(dtype)) return attr_dense_packed(type, bytes.data);
  if (dtype != DT_BOOL) return attr_dense_borrowed(type, bytes.data);
  bool *truths = NEW_ARRAY(scratch, bool, count);
  for (int64_t i = 0; i < count; i++) truths[i] = bytes.data[i];
  return attr_dense(type, truths);
}

static Attr decode_sparse(Arena *scratch, Type type, Str bytes, FlatTable sparsity, Error *error) {
  DType dtype = type_dtype(type);
  int64_t count = type_element_count(type);
  Ints offsets;
  if (count > SMALL_TENSOR && count / MAX_SPARSE_GROWTH > (int64_t)bytes.size) {
    fail(error, "a sparse tensor may be at most %d times as large as its values",
         MAX_SPARSE_GROWTH);
    return NULL;
  }
  if (!sparse_offsets(scratch, type->dims, sparsity, &offsets)) {
    fail(error, "its sparse layout does not fit its shape");
    return NULL;
  }
  Attr values = decode_values(scratch, type_with_dims(type, INTS(offsets.count)), bytes, error);
  if (!values) return NULL;
  size_t size = dtype_size(dtype);
  char *data = arena_alloc(scratch, (size_t)count, size);
  for (int i = 0; i < offsets.count; i++)
    memcpy(data + (size_t)offsets.items[i] * size, dense_element(values, i), size);
  return attr_dense(type, data);
}

Attr decode_elements(Arena *scratch, Type type, Str bytes, FlatTable sparsity, Error *error) {
  if (type_element_count(type) == DYNAMIC) {
    fail(error, "it has data, but no shape that data could have");
    return NULL;
  }
  if (sparsity.at) return decode_sparse(scratch, type, bytes, sparsity, error);
  return decode_values(scratch, type, bytes, error);
}

size_t tflite_strings_size(const Str *strings, int64_t count, bool is_splat) {
  size_t size = 4 * (size_t)(count + 2);
  for (int64_t i = 0; i < count && size <= FLAT_MAX_SIZE; i++)
    size += strings[is_splat ? 0 : i].size;
  return size;
}

void tflite_strings_encode(const Str *strings, int64_t count, bool is_splat, char *bytes) {
  int64_t end = 4 * (count + 2);
  store_int(DT_I32, bytes, 0, count);
  store_int(DT_I32, bytes, 1, end);
  for (int64_t i = 0; i < count; i++) {
    Str text = strings[is_splat ? 0 : i];
    memcpy(bytes + end, text.data, text.size);
    store_int(DT_I32, bytes, i + 2, end += (int64_t)text.size);
  }
}

size_t encoded_size(Attr dense) {
  DType dtype = dense_dtype(dense);
  int64_t count = dense_count(dense);
  if (is_packed_dtype(dtype)) return packed_size(dtype, count);
  if (dtype != DT_STRING) return (size_t)count * dtype_size(dtype);
  return tflite_strings_size(dense_data(dense), count, dense->is_splat);
}

Str encode_elements(Attr dense, char *bytes) {
  if (is_packed_dtype(dense_dtype(dense))) dense = dense_packed_bytes(dense);
  size_t size = encoded_size(dense);
  if (dense_dtype(dense) == DT_STRING) {
    tflite_strings_encode(dense_data(dense), dense_count(dense), dense->is_splat, bytes);
  } else if (dense->is_splat || dense->lazy) {
    dense_read(dense, 0, dense_count(dense), bytes);
  } else {
    return (Str){dense_data(dense), size};
  }
  return (Str){bytes, size};
}
