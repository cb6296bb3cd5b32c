// FlatBuffers. Fields go by their slot, which is their position in the schema's table.
#pragma once

#include "base/dtype.h"

// Reading checks every offset. What lies outside the file reads as absent, and marks it damaged.
typedef struct {
  Str bytes;
  bool is_damaged;
  // Many tables may share one long vector. This counts down the elements that may still be read, so
  // that a small file cannot cost much time.
  int64_t allowance;
} FlatFile;

typedef struct {
  FlatFile *file;
  size_t at; // 0 for a table that is absent.
} FlatTable;

typedef struct {
  FlatFile *file;
  size_t at;
  int count;
} FlatTables;

FlatTable flat_root(FlatFile *file, Str bytes);
int64_t flat_int(FlatTable table, int slot, DType dtype, int64_t fallback);
double flat_float(FlatTable table, int slot);
FlatTable flat_table(FlatTable table, int slot);
FlatTables flat_tables(FlatTable table, int slot);
// An index that is out of range damages the file too.
FlatTable flat_at(FlatTables tables, int64_t index);
// A vector of scalars, where it lies: it may be misaligned. `data` is NULL if it is absent.
Str flat_bytes(FlatTable table, int slot, DType dtype);
Ints flat_ints(Arena *arena, FlatTable table, int slot, DType dtype);
Str flat_string(FlatTable table, int slot);
// An item of a vector of strings, which `flat_tables` reads too.
Str flat_string_at(FlatTables strings, int64_t index);

// Building goes from the end of the file to its start, so what a table refers to is made first.
// An object is known by its distance from the end. 0 stands for none.
typedef int64_t FlatRef;

typedef struct {
  Arena *arena;
  char *end;            // Of the bytes that it holds.
  size_t size;          // Of the file so far.
  size_t trailing_size; // Of the vectors at the file's end, which it does not hold.
  size_t capacity;
  struct FlatLayouts *layouts;
} FlatBuilder;

// A scalar, or with DT_INVALID a FlatRef. One whose value is `fallback` is left out.
typedef struct {
  int slot;
  DType dtype;
  int64_t value, fallback;
} FlatField;
typedef Vec(FlatField) FlatFields;
#define FLAT_FIELDS(...) LIST_OF(FlatFields, FlatField, __VA_ARGS__)
#define FLAT_REF(slot, ref) ((FlatField){slot, DT_INVALID, ref, 0})
#define FLAT_INT(slot, dtype, value) ((FlatField){slot, dtype, value, 0})

enum { FLAT_MAX_SIZE = INT32_MAX, FLAT_MAX_SLOTS = 16, FLAT_ALIGNMENT = 16 };

FlatBuilder flat_builder(Arena *arena, size_t expected_size);
// A vector of bytes that the caller writes itself, after what `flat_finish` gives: zeros, its
// length as a u32, and its bytes at a multiple of FLAT_ALIGNMENT. Zeros then fill the file up to
// such a multiple. All of these are added before anything else, the last of them first.
FlatRef flat_add_trailing_vector(FlatBuilder *builder, size_t size);
// Leaves the elements for the caller to fill in, before it adds anything else.
FlatRef flat_add_vector(FlatBuilder *builder, size_t count, size_t item_size, size_t alignment,
                        void **elements);
FlatRef flat_add_ints(FlatBuilder *builder, DType dtype, Ints values);
FlatRef flat_add_refs(FlatBuilder *builder, Ints refs);
FlatRef flat_add_string(FlatBuilder *builder, Str text);
FlatRef flat_add_table(FlatBuilder *builder, FlatFields fields);
// The file, whose size is a multiple of FLAT_ALIGNMENT, up to its trailing vectors. `identifier`
// has four letters.
Str flat_finish(FlatBuilder *builder, FlatRef root, const char *identifier);
