#include "wire/flatbuffer.h"

static bool is_within(FlatFile *file, size_t at, size_t size) {
  if (at <= file->bytes.size && size <= file->bytes.size - at) return true;
  file->is_damaged = true;
  return false;
}

static int64_t read_int(FlatFile *file, size_t at, DType dtype) {
  return is_within(file, at, dtype_size(dtype)) ? load_int(dtype, file->bytes.data + at, 0) : 0;
}

static size_t follow(FlatFile *file, size_t at) {
  size_t offset = (size_t)read_int(file, at, DT_U32);
  file->is_damaged |= !offset;
  return offset && is_within(file, at + offset, 4) ? at + offset : 0;
}

FlatTable flat_root(FlatFile *file, Str bytes) {
  *file = (FlatFile){bytes, false, 4 * (int64_t)bytes.size + (1 << 16)};
  return (FlatTable){file, follow(file, 0)};
}

// Where a field lies, or 0.
static size_t field_at(FlatTable table, int slot) {
  if (!table.at) return 0;
  size_t layout = table.at - (size_t)read_int(table.file, table.at, DT_I32);
  size_t entry = 4 + 2 * (size_t)slot;
  if (entry + 2 > (size_t)read_int(table.file, layout, DT_U16)) return 0;
  size_t offset = (size_t)read_int(table.file, layout + entry, DT_U16);
  return offset ? table.at + offset : 0;
}

int64_t flat_int(FlatTable table, int slot, DType dtype, int64_t fallback) {
  size_t at = field_at(table, slot);
  return at ? read_int(table.file, at, dtype) : fallback;
}

double flat_float(FlatTable table, int slot) {
  uint32_t bits = (uint32_t)flat_int(table, slot, DT_U32, 0);
  return load_float(DT_F32, &bits, 0);
}

FlatTable flat_table(FlatTable table, int slot) {
  size_t at = field_at(table, slot);
  return (FlatTable){table.file, at ? follow(table.file, at) : 0};
}

static Str vector_bytes(FlatTable table, DType dtype) {
  size_t at = table.at;
  size_t size = at ? (size_t)read_int(table.file, at, DT_U32) * dtype_size(dtype) : 0;
  if (!at || !is_within(table.file, at + 4, size)) return (Str){0};
  return (Str){table.file->bytes.data + at + 4, size};
}

Str flat_bytes(FlatTable table, int slot, DType dtype) {
  return vector_bytes(flat_table(table, slot), dtype);
}

static Str counted_bytes(FlatTable table, DType dtype) {
  Str bytes = vector_bytes(table, dtype);
  table.file->allowance -= (int64_t)(bytes.size / dtype_size(dtype));
  table.file->is_damaged |= table.file->allowance < 0 || bytes.size > FLAT_MAX_SIZE;
  return table.file->is_damaged ? (Str){0} : bytes;
}

FlatTables flat_tables(FlatTable table, int slot) {
  Str offsets = counted_bytes(flat_table(table, slot), DT_U32);
  size_t at = offsets.data ? (size_t)(offsets.data - table.file->bytes.data) : 0;
  return (FlatTables){table.file, at, (int)(offsets.size / 4)};
}

FlatTable flat_at(FlatTables tables, int64_t index) {
  bool exists = index >= 0 && index < tables.count;
  tables.file->is_damaged |= !exists;
  return (FlatTable){tables.file, exists ? follow(tables.file, tables.at + 4 * (size_t)index) : 0};
}

Ints flat_ints(Arena *arena, FlatTable table, int slot, DType dtype) {
  Str bytes = counted_bytes(flat_table(table, slot), dtype);
  Ints values = ints_filled(arena, (int)(bytes.size / dtype_size(dtype)), 0);
  for (int i = 0; i < values.count; i++) values.items[i] = load_int(dtype, bytes.data, i);
  return values;
}

Str flat_string(FlatTable table, int slot) {
  Str text = counted_bytes(flat_table(table, slot), DT_U8);
  return text.data ? text : str("");
}

Str flat_string_at(FlatTables strings, int64_t index) {
  Str text = counted_bytes(flat_at(strings, index), DT_U8);
  return text.data ? text : str("");
}
