// What the files that write bytecode share.
#pragma once

#include "formats/bytecode/bytecode.h"
#include "formats/bytecode/encoding.h"
#include "formats/bytecode/vhlo.h"

// The same attribute or type is encoded in one way on VHLO's ops, and in another on all others.
typedef enum { AS_BUILTIN, AS_VHLO } Flavour;

// An attribute, a location or a type.
typedef struct {
  Flavour dialect;
  bool is_text;
  Buffer fields;
  Attr elements; // A constant whose data follow the fields, or NULL. They are not copied.
} EncodedEntry;

typedef struct {
  Vec(EncodedEntry) entries;
  PtrMap indices[2]; // By Flavour.
} EntryTable;

typedef struct {
  Strs list;
  StrMap indices;
} StringTable;

typedef struct {
  Context *context;
  Arena *arena;
  int release;  // That the file is for.
  int needed;   // The oldest release that has all that has been written.
  int version;  // Of the bytecode, which follows from the release.
  const Op *op; // That is being written.
  bool has_failed;
  StringTable strings, dialects, op_names, properties;
  EntryTable attrs, types;
  PtrMap locations; // By the name of the node.
  PtrMap numbers;   // Of the values.
} Writer;

// write_entries.c

void put_number(Buffer *out, uint64_t value);
// The index of a string, which is added if it is new, and must then outlive the table.
int64_t intern_string(Arena *arena, StringTable *table, Str text);
// Reports the first op that cannot be written. The writer goes on, and its output is dropped.
void cannot_write(Writer *writer, const char *reason);

// These give the index of an entry.
int64_t encode_type(Writer *writer, Type type, Flavour flavour);
int64_t encode_attr(Writer *writer, Attr attr, Flavour flavour);
int64_t encode_api_version(Writer *writer, Attr version);
// The attributes of an op. Their names are builtin in any flavour.
int64_t encode_dictionary(Writer *writer, NamedAttrs attrs, Flavour flavour);
int64_t encode_loc(Writer *writer, Loc loc);

size_t blob_size(Attr elements);
void write_blob(Arena *arena, Attr elements, ByteSink *out);
