#include "formats/tflite/elements.h"

#include "ir/lazy.h"
#include "ir/packed.h"

// How much larger than its stored values a sparse tensor may be.
enum { MAX_SPARSE_GROWTH = 1 << 10, SMALL_TENSOR = 1 << 20 };

static bool fail_size(Error *error, Str bytes, int64_t count) {
  return fail(error, "its %zu bytes are not its %lld elements", bytes.size, (long long)count);
}

// A count, the offset of each string and of their end, and then the bytes.
static bool decode_strings(Arena *arena, Str bytes, int64_t count, const void **data,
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
  *data = strings;
  return true;
}

// `type` is static. The result borrows `bytes` where it can.
static Attr decode_values(Arena *scratch, Type type, Str bytes, Error *error) {
  DType dtype = type_dtype(type);
  int64_t count = type_element_count(type);
  const void *strings = NULL;
  if (dtype == DT_STRING)
    return decode_strings(scratch, bytes, count, &strings, error) ? attr_dense(type, strings)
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

// One axis of a sparse tensor or of its blocks, in the order that they are stored in.
typedef struct {
  int64_t size, stride;
  Ints segments, indices; // Empty if it is dense.
} Level;

typedef struct {
  Level levels[2 * MAX_RANK];
  int level_count;
  Ints offsets; // Of each stored value, in the dense tensor.
  int64_t steps_left;
  Arena *arena;
} Sparse;

static Ints index_vector(Arena *arena, FlatTable level, int type_slot) {
  static const DType dtypes[] = {DT_I32, DT_I32, DT_U16, DT_U8};
  DType dtype = dtypes[flat_int(level, type_slot, DT_U8, 0) % COUNT_OF(dtypes)];
  return flat_ints(arena, flat_table(level, type_slot + 1), 0, dtype);
}

static bool read_levels(Sparse *sparse, Ints dims, FlatTable sparsity) {
  Ints order = flat_ints(sparse->arena, sparsity, SPARSITY_ORDER, DT_I32);
  Ints blocked = flat_ints(sparse->arena, sparsity, SPARSITY_BLOCK_MAP, DT_I32);
  FlatTables tables = flat_tables(sparsity, SPARSITY_DIMENSIONS);
  if (dims.count > MAX_RANK || blocked.count > dims.count || tables.count != order.count ||
      order.count != dims.count + blocked.count || !is_permutation(order))
    return false;
  Level axes[2 * MAX_RANK] = {0};
  for (int64_t axis = dims.count - 1, stride = 1; axis >= 0; stride *= dims.items[axis--])
    axes[axis] = (Level){.size = dims.items[axis], .stride = stride};
  for (int i = 0; i < order.count; i++) {
    if (order.items[i] < dims.count) continue;
    int64_t axis = blocked.items[order.items[i] - dims.count];
    int64_t size = flat_int(flat_at(tables, i), LEVEL_SIZE, DT_I32, 0);
    if (axis < 0 || axis >= dims.count || size < 1 || axes[axis].size % size) return false;
    axes[order.items[i]] = (Level){.size = size, .stride = axes[axis].stride};
    axes[axis].size /= size;
    axes[axis].stride *= size;
  }
  for (; sparse->level_count < order.count; sparse->level_count++) {
    FlatTable table = flat_at(tables, sparse->level_count);
    Level *level = &sparse->levels[sparse->level_count];
    *level = axes[order.items[sparse->level_count]];
    if (!flat_int(table, LEVEL_IS_SPARSE, DT_U8, 0)) continue;
    level->segments = index_vector(sparse->arena, table, LEVEL_SEGMENTS_TYPE);
    level->indices = index_vector(sparse->arena, table, LEVEL_INDICES_TYPE);
    if (!level->segments.count) return false;
  }
  return true;
}

static bool list_offsets(Sparse *sparse, int depth, int64_t position, int64_t offset) {
  if (sparse->steps_left-- < 0) return false;
  if (depth == sparse->level_count) {
    vec_push(sparse->arena, &sparse->offsets, offset);
    return true;
  }
  const Level *level = &sparse->levels[depth];
  int64_t first = position * level->size, end = first + level->size;
  if (level->segments.count) {
    if (position + 1 >= level->segments.count) return false;
    first = level->segments.items[position];
    end = level->segments.items[position + 1];
    if (first < 0 || end > level->indices.count) return false;
  }
  for (int64_t at = first; at < end; at++) {
    int64_t index = level->segments.count ? level->indices.items[at] : at - first;
    if (index < 0 || index >= level->size ||
        !list_offsets(sparse, depth + 1, at, offset + index * level->stride))
      return false;
  }
  return true;
}

static Attr decode_sparse(Arena *scratch, Type type, Str bytes, FlatTable sparsity, Error *error) {
  DType dtype = type_dtype(type);
  int64_t count = type_element_count(type);
  Sparse sparse = {.arena = scratch, .steps_left = 2 * MAX_RANK * (count + 1)};
  if (count > SMALL_TENSOR && count / MAX_SPARSE_GROWTH > (int64_t)bytes.size) {
    fail(error, "a sparse tensor may be at most %d times as large as its values",
         MAX_SPARSE_GROWTH);
    return NULL;
  }
  if (!read_levels(&sparse, type->dims, sparsity) || !list_offsets(&sparse, 0, 0, 0)) {
    fail(error, "its sparse layout does not fit its shape");
    return NULL;
  }
  Attr values =
      decode_values(scratch, type_with_dims(type, INTS(sparse.offsets.count)), bytes, error);
  if (!values) return NULL;
  size_t size = dtype_size(dtype);
  char *data = arena_alloc(scratch, (size_t)count, size);
  for (int i = 0; i < sparse.offsets.count; i++)
    memcpy(data + (size_t)sparse.offsets.items[i] * size, dense_element(values, i), size);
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

size_t encoded_size(Attr dense) {
  DType dtype = dense_dtype(dense);
  int64_t count = dense_count(dense);
  if (is_packed_dtype(dtype)) return packed_size(dtype, count);
  if (dtype != DT_STRING) return (size_t)count * dtype_size(dtype);
  size_t size = 4 * (size_t)(count + 2);
  for (int64_t i = 0; i < count && size <= FLAT_MAX_SIZE; i++) size += dense_string(dense, i).size;
  return size;
}

static void encode_strings(Attr dense, char *bytes) {
  int64_t count = dense_count(dense), end = 4 * (count + 2);
  store_int(DT_I32, bytes, 0, count);
  store_int(DT_I32, bytes, 1, end);
  for (int64_t i = 0; i < count; i++) {
    Str text = dense_string(dense, i);
    memcpy(bytes + end, text.data, text.size);
    store_int(DT_I32, bytes, i + 2, end += (int64_t)text.size);
  }
}

Str encode_elements(Attr dense, char *bytes) {
  if (is_packed_dtype(dense_dtype(dense))) dense = dense_packed_bytes(dense);
  size_t size = encoded_size(dense);
  if (dense_dtype(dense) == DT_STRING) {
    encode_strings(dense, bytes);
  } else if (dense->is_splat || dense->lazy) {
    dense_read(dense, 0, dense_count(dense), bytes);
  } else {
    return (Str){dense_data(dense), size};
  }
  return (Str){bytes, size};
}
