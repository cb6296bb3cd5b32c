#include "formats/tflite/sparsity.h"

#include "ir/lazy.h"

enum { MAX_LEVELS = 2 * MAX_RANK };

// The members of the union of index vectors.
static const DType index_dtypes[] = {DT_I32, DT_I32, DT_U16, DT_U8};

typedef struct {
  int64_t size, stride;
  Ints segments, indices; // Empty if it is dense.
} Level;

typedef struct Levels {
  Arena *arena;
  Ints order;   // The axis of each level. Those of the blocks are numbered after the tensor's.
  Ints blocked; // The tensor's axis for each axis of a block.
  Ints sizes;   // Of each level. Only those within a block count.
  Level items[MAX_LEVELS];
  Ints offsets;
  int64_t steps_left;
} Levels;

// Gives each level its size and its stride.
static bool place_levels(Levels *levels, Ints dims) {
  Ints order = levels->order, blocked = levels->blocked;
  if (dims.count > MAX_RANK || blocked.count > dims.count || levels->sizes.count != order.count ||
      order.count != dims.count + blocked.count || !is_permutation(order))
    return false;
  Level axes[MAX_LEVELS] = {0};
  for (int64_t axis = dims.count - 1, stride = 1; axis >= 0; stride *= dims.items[axis--])
    axes[axis] = (Level){.size = dims.items[axis], .stride = stride};
  for (int i = 0; i < order.count; i++) {
    if (order.items[i] < dims.count) continue;
    int64_t axis = blocked.items[order.items[i] - dims.count], size = levels->sizes.items[i];
    if (axis < 0 || axis >= dims.count || size < 1 || axes[axis].size % size) return false;
    axes[order.items[i]] = (Level){.size = size, .stride = axes[axis].stride};
    axes[axis].size /= size;
    axes[axis].stride *= size;
  }
  for (int i = 0; i < order.count; i++) levels->items[i] = axes[order.items[i]];
  return true;
}

// Reading.

Ints sparse_level_indices(Arena *arena, FlatTable level, int type_slot) {
  DType dtype = index_dtypes[flat_int(level, type_slot, DT_U8, 0) % COUNT_OF(index_dtypes)];
  return flat_ints(arena, flat_table(level, type_slot + 1), 0, dtype);
}

static bool list_offsets(Levels *levels, int depth, int64_t position, int64_t offset) {
  if (levels->steps_left-- < 0) return false;
  if (depth == levels->order.count) {
    vec_push(levels->arena, &levels->offsets, offset);
    return true;
  }
  const Level *level = &levels->items[depth];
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
        !list_offsets(levels, depth + 1, at, offset + index * level->stride))
      return false;
  }
  return true;
}

static bool read_levels(Levels *levels, Ints dims, FlatTable sparsity) {
  Arena *arena = levels->arena;
  FlatTables tables = flat_tables(sparsity, SPARSITY_DIMENSIONS);
  levels->order = flat_ints(arena, sparsity, SPARSITY_ORDER, DT_I32);
  levels->blocked = flat_ints(arena, sparsity, SPARSITY_BLOCK_MAP, DT_I32);
  for (int i = 0; i < min_int(tables.count, MAX_LEVELS + 1); i++)
    vec_push(arena, &levels->sizes, flat_int(flat_at(tables, i), LEVEL_SIZE, DT_I32, 0));
  if (!place_levels(levels, dims)) return false;
  for (int i = 0; i < tables.count; i++) {
    FlatTable table = flat_at(tables, i);
    if (!flat_int(table, LEVEL_IS_SPARSE, DT_U8, 0)) continue;
    levels->items[i].segments = sparse_level_indices(arena, table, LEVEL_SEGMENTS_TYPE);
    levels->items[i].indices = sparse_level_indices(arena, table, LEVEL_INDICES_TYPE);
    if (!levels->items[i].segments.count) return false;
  }
  levels->steps_left = MAX_LEVELS * (dims_product(dims) + 1);
  return list_offsets(levels, 0, 0, 0);
}

bool sparse_offsets(Arena *arena, Ints dims, FlatTable sparsity, Ints *offsets) {
  Levels levels = {.arena = arena};
  bool fits = read_levels(&levels, dims, sparsity);
  *offsets = levels.offsets;
  return fits;
}

// Layouts.

// Without scales, which differ from one tensor to the next.
static Type layout_key(Type type) { return quantized_storage_type(type); }

static int64_t value_count(Attr layout) {
  Attr count = dict_get(layout, "max_values");
  return attr_is(count, ATTR_INT) ? count->integer : -1;
}

void sparse_layouts_add(SparseLayouts *known, Type type, FlatTable sparsity, bool is_direct) {
  Context *context = type->context;
  Arena *scratch = arena_create(known->by_type.arena);
  Levels levels = {.arena = scratch};
  int64_t index = map_get_index(&known->by_type, layout_key(type));
  if (read_levels(&levels, type->dims, sparsity) &&
      (index < 0 || levels.offsets.count > value_count(known->layouts.items[index]))) {
    Ints compressed = {0};
    for (int i = 0; i < levels.order.count; i++)
      if (levels.items[i].segments.count) vec_push(scratch, &compressed, i);
    if (index < 0) {
      map_put_index(&known->by_type, layout_key(type), index = known->layouts.count);
      vec_push(known->by_type.arena, &known->layouts, NULL);
    }
    known->layouts.items[index] =
        attr_dict(context, ATTRS({"type", attr_type(layout_key(type))},
                                 {"traversal_order", attr_int_array(context, levels.order)},
                                 {"block_map", attr_int_array(context, levels.blocked)},
                                 {"sizes", attr_int_array(context, levels.sizes)},
                                 {"compressed_levels", attr_int_array(context, compressed)},
                                 {"max_values", attr_i64(context, levels.offsets.count)},
                                 {"is_direct", attr_bool(context, is_direct)}));
  }
  arena_destroy(scratch);
}

SparseLayouts sparse_layouts_of(Arena *arena, const Op *module) {
  Attr layouts = op_attr(module, TFLITE_SPARSE_LAYOUTS);
  SparseLayouts known = {.by_type = {.arena = arena}};
  if (attr_is(layouts, ATTR_ARRAY)) known.layouts = layouts->items;
  for (int i = 0; i < known.layouts.count; i++) {
    Attr type = dict_get(known.layouts.items[i], "type");
    if (attr_is(type, ATTR_TYPE)) map_put_index(&known.by_type, type->type, i);
  }
  return known;
}

// Writing.

static bool is_zero(Attr constant, int64_t offset) {
  static const char zeros[16];
  return !memcmp(dense_element(constant, offset), zeros, dtype_size(dense_dtype(constant)));
}

// Appends the part of the tensor at `offset`, and returns whether it holds anything but zeros. A
// compressed level takes back each part that does not.
static bool compress(Levels *levels, Attr constant, int depth, int64_t offset) {
  int count = levels->order.count;
  if (depth == count) {
    vec_push(levels->arena, &levels->offsets, offset);
    return !is_zero(constant, offset);
  }
  Level *level = &levels->items[depth];
  bool has_any = false;
  for (int64_t index = 0; index < level->size; index++) {
    int offset_count = levels->offsets.count, segment_counts[MAX_LEVELS];
    for (int i = depth + 1; i < count; i++) segment_counts[i] = levels->items[i].segments.count;
    bool has_values = compress(levels, constant, depth + 1, offset + index * level->stride);
    has_any |= has_values;
    if (!level->segments.count) continue;
    if (has_values) {
      vec_push(levels->arena, &level->indices, index);
      continue;
    }
    levels->offsets.count = offset_count;
    for (int i = depth + 1; i < count; i++) levels->items[i].segments.count = segment_counts[i];
  }
  if (level->segments.count) vec_push(levels->arena, &level->segments, level->indices.count);
  return has_any;
}

const SparseTensor *compress_constant(const SparseLayouts *known, Type type, Attr constant) {
  int64_t index = known->layouts.count ? map_get_index(&known->by_type, layout_key(type)) : -1;
  DType dtype = dense_dtype(constant);
  if (index < 0 || constant->is_splat || (dtype != DT_F32 && dtype != DT_F16 && dtype != DT_I8))
    return NULL;
  Arena *arena = known->by_type.arena;
  Attr layout = known->layouts.items[index];
  Levels *levels = NEW(arena, Levels);
  *levels = (Levels){arena, attr_ints(arena, dict_get(layout, "traversal_order")),
                     attr_ints(arena, dict_get(layout, "block_map")),
                     .sizes = attr_ints(arena, dict_get(layout, "sizes"))};
  if (!place_levels(levels, constant->type->dims)) return NULL;
  Ints compressed = attr_ints(arena, dict_get(layout, "compressed_levels"));
  for (int i = 0; i < levels->order.count; i++)
    if (ints_contain(compressed, i)) vec_push(arena, &levels->items[i].segments, 0);
  if (!compress(levels, constant, 0, 0) || levels->offsets.count > value_count(layout)) return NULL;
  size_t size = dtype_size(dtype);
  char *values = arena_alloc(arena, (size_t)levels->offsets.count, size), *to = values;
  FOR_EACH(offset, levels->offsets) to = mempcpy(to, dense_element(constant, offset), size);
  SparseTensor tensor = {
      attr_dense(type_with_dims(constant->type, INTS(levels->offsets.count)), values),
      attr_is_true(dict_get(layout, "is_direct")), levels};
  return arena_copy(arena, &tensor, sizeof tensor);
}

// In the narrowest type that holds them.
static void write_indices(FlatBuilder *flat, Ints indices, int type_slot, FlatFields *fields) {
  int64_t largest = 0;
  FOR_EACH(index, indices) largest = max_int(largest, index);
  int member = largest <= UINT8_MAX ? 3 : largest <= UINT16_MAX ? 2 : 1;
  FlatRef vector = flat_add_ints(flat, index_dtypes[member], indices);
  FlatRef table = flat_add_table(flat, FLAT_FIELDS(FLAT_REF(0, vector)));
  vec_extend(flat->arena, fields,
             FLAT_FIELDS(FLAT_INT(type_slot, DT_U8, member), FLAT_REF(type_slot + 1, table)));
}

FlatRef write_sparsity(FlatBuilder *flat, const SparseTensor *tensor) {
  const Levels *levels = tensor->levels;
  Ints tables = {0};
  for (const Level *level = levels->items; level < levels->items + levels->order.count; level++) {
    FlatFields fields = {0};
    vec_extend(flat->arena, &fields,
               FLAT_FIELDS(FLAT_INT(LEVEL_IS_SPARSE, DT_U8, level->segments.count > 0),
                           FLAT_INT(LEVEL_SIZE, DT_I32, level->size)));
    if (level->segments.count) {
      write_indices(flat, level->segments, LEVEL_SEGMENTS_TYPE, &fields);
      write_indices(flat, level->indices, LEVEL_INDICES_TYPE, &fields);
    }
    vec_push(flat->arena, &tables, flat_add_table(flat, fields));
  }
  FlatRef order = flat_add_ints(flat, DT_I32, levels->order);
  FlatRef blocked = levels->blocked.count ? flat_add_ints(flat, DT_I32, levels->blocked) : 0;
  FlatRef dimensions = flat_add_refs(flat, tables);
  return flat_add_table(flat, FLAT_FIELDS(FLAT_REF(SPARSITY_ORDER, order),
                                          FLAT_REF(SPARSITY_BLOCK_MAP, blocked),
                                          FLAT_REF(SPARSITY_DIMENSIONS, dimensions)));
}
