#include "base/map.h"
#include "wire/flatbuffer.h"

// Tables with the same fields share the layout that says where each lies.
struct FlatLayouts {
  StrMap known;
};

static char *address_of(const FlatBuilder *builder, FlatRef ref) {
  return builder->end - ((size_t)ref - builder->trailing_size);
}

static void grow(FlatBuilder *builder, size_t capacity) {
  capacity = (size_t)round_up((int64_t)capacity, FLAT_ALIGNMENT);
  char *end = (char *)arena_alloc_data(builder->arena, capacity) + capacity;
  size_t held = builder->size - builder->trailing_size;
  if (held) memcpy(end - held, builder->end - held, held);
  builder->end = end;
  builder->capacity = capacity;
}

FlatBuilder flat_builder(Arena *arena, size_t expected_size) {
  FlatBuilder builder = {.arena = arena, .layouts = NEW(arena, struct FlatLayouts)};
  builder.layouts->known.pairs.arena = arena;
  grow(&builder, expected_size);
  return builder;
}

// Room for `size` bytes that start aligned, with zeros after them.
static char *claim(FlatBuilder *builder, size_t size, size_t alignment) {
  size_t padding = -(builder->size + size) & (alignment - 1);
  size_t needed = builder->size - builder->trailing_size + size + padding;
  if (needed > builder->capacity) grow(builder, needed + needed / 2);
  builder->size += size + padding;
  memset(builder->end - needed + size, 0, padding);
  return builder->end - needed;
}

FlatRef flat_add_trailing_vector(FlatBuilder *builder, size_t size) {
  FlatRef vector = round_up((int64_t)(builder->size + size), FLAT_ALIGNMENT) + 4;
  builder->trailing_size = builder->size = (size_t)vector;
  return vector;
}

static FlatRef add_length(FlatBuilder *builder, size_t count) {
  store_int(DT_U32, claim(builder, 4, 4), 0, (int64_t)count);
  return (FlatRef)builder->size;
}

FlatRef flat_add_vector(FlatBuilder *builder, size_t count, size_t item_size, size_t alignment,
                        void **elements) {
  claim(builder, count * item_size, alignment < 4 ? 4 : alignment);
  FlatRef vector = add_length(builder, count);
  *elements = address_of(builder, vector) + 4;
  return vector;
}

FlatRef flat_add_ints(FlatBuilder *builder, DType dtype, Ints values) {
  void *elements;
  size_t size = dtype_size(dtype);
  FlatRef vector = flat_add_vector(builder, (size_t)values.count, size, size, &elements);
  for (int i = 0; i < values.count; i++) store_int(dtype, elements, i, values.items[i]);
  return vector;
}

FlatRef flat_add_refs(FlatBuilder *builder, Ints refs) {
  void *elements;
  FlatRef vector = flat_add_vector(builder, (size_t)refs.count, 4, 4, &elements);
  for (int i = 0; i < refs.count; i++)
    store_int(DT_U32, elements, i, vector - 4 * (i + 1) - refs.items[i]);
  return vector;
}

FlatRef flat_add_string(FlatBuilder *builder, Str text) {
  char *bytes = claim(builder, text.size + 1, 4);
  if (text.size) memcpy(bytes, text.data, text.size);
  bytes[text.size] = '\0';
  return add_length(builder, text.size);
}

static FlatRef add_field(FlatBuilder *builder, FlatField field) {
  DType dtype = field.dtype ? field.dtype : DT_U32;
  char *place = claim(builder, dtype_size(dtype), dtype_size(dtype));
  store_int(dtype, place, 0, field.dtype ? field.value : (FlatRef)builder->size - field.value);
  return (FlatRef)builder->size;
}

static FlatRef add_layout(FlatBuilder *builder, const uint16_t *layout) {
  Str bytes = {(const char *)layout, layout[0]};
  const FlatRef *known = strmap_get(&builder->layouts->known, bytes);
  if (known) return *known;
  memcpy(claim(builder, bytes.size, 2), bytes.data, bytes.size);
  FlatRef ref = (FlatRef)builder->size;
  bytes.data = arena_copy(builder->arena, bytes.data, bytes.size);
  strmap_put(&builder->layouts->known, bytes, arena_copy(builder->arena, &ref, sizeof ref));
  return ref;
}

FlatRef flat_add_table(FlatBuilder *builder, FlatFields fields) {
  FlatRef places[FLAT_MAX_SLOTS] = {0};
  int slot_count = 0;
  claim(builder, 0, 4);
  FlatRef end = (FlatRef)builder->size;
  // The widest first, which needs the least padding.
  for (size_t size = 8; size; size /= 2) {
    FOR_EACH(field, fields) {
      if (field.value == field.fallback || dtype_size(field.dtype ? field.dtype : DT_U32) != size)
        continue;
      places[field.slot] = add_field(builder, field);
      slot_count = (int)max_int(slot_count, field.slot + 1);
    }
  }
  FlatRef table = add_length(builder, 0);
  uint16_t layout[2 + FLAT_MAX_SLOTS] = {(uint16_t)(4 + 2 * slot_count), (uint16_t)(table - end)};
  for (int slot = 0; slot < slot_count; slot++)
    layout[2 + slot] = places[slot] ? (uint16_t)(table - places[slot]) : 0;
  FlatRef shared = add_layout(builder, layout);
  store_int(DT_I32, address_of(builder, table), 0, shared - table);
  return table;
}

Str flat_finish(FlatBuilder *builder, FlatRef root, const char *identifier) {
  char *start = claim(builder, 8, FLAT_ALIGNMENT);
  store_int(DT_U32, start, 0, (FlatRef)builder->size - root);
  memcpy(start + 4, identifier, 4);
  return (Str){start, builder->size - builder->trailing_size};
}
