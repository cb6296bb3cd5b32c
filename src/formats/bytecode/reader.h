// What the files that read bytecode share. A function that meets a fault does not return.
#pragma once

#include <setjmp.h>

#include "formats/bytecode/bytecode.h"
#include "formats/bytecode/encoding.h"
#include "formats/bytecode/vhlo.h"

// An attribute, a location or a type, which is decoded when it is first needed.
typedef struct {
  Str data, dialect;
  bool is_text, is_visited, is_decoded;
  int height;   // How many levels it has.
  int64_t size; // How many entries it has, with each counted wherever it is used.
  Attr attr;    // NULL for one of Shardy's, which is left out.
  Loc loc;
  Type type;
} Entry;
typedef Vec(Entry) Entries;

typedef struct {
  const OpInfo *info;
  Str stored; // Its name in the file, with the dialect's.
  bool is_vhlo;
  Strs properties; // Of a VHLO op.
} OpName;

typedef struct {
  Context *context;
  Arena *arena;
  Str file, producer;
  Str rest; // What is left of the section or the entry that is being read.
  int version;
  Strs strings, dialects, properties;
  Vec(OpName) op_names;
  Entries attrs, types;
  Entry *current;      // The innermost one that is being decoded, or NULL.
  int depth;           // Of entries and regions.
  int64_t value_count; // That the regions so far have reserved.
  Error *error;
  jmp_buf escape;
} Reader;

// read_tables.c

_Noreturn void refuse_bytecode(Reader *reader, const char *pattern, ...) PRINTF_LIKE(2);
// Refuses what a later release may have brought.
_Noreturn void refuse_unknown(Reader *reader, const char *what);
// Refuses the file as damaged unless the condition holds.
void expect_intact(Reader *reader, bool condition, const char *fault);
void add_nesting(Reader *reader, int levels);

Str next_bytes(Reader *reader, uint64_t size);
uint8_t next_byte(Reader *reader);
uint64_t next_varint(Reader *reader);
int64_t next_signed(Reader *reader);
// A varint whose low bit is a flag.
uint64_t next_flagged(Reader *reader, bool *flag);
// Checks the number of items that follow, each of which takes a byte or more.
int stored_count(Reader *reader, uint64_t count);
static inline int next_count(Reader *reader) { return stored_count(reader, next_varint(reader)); }
int stored_index(Reader *reader, uint64_t index, int count);
Str next_string(Reader *reader);
Str next_section(Reader *reader, SectionId *id);
// Reads all but the ops, and gives their section.
Str read_bytecode_tables(Reader *reader);

// read_attrs.c

// By an index into the table. The first gives NULL for an attribute that is left out.
Attr attr_at(Reader *reader, uint64_t index);
Type type_at(Reader *reader, uint64_t index);
static inline Attr next_attr(Reader *reader) { return attr_at(reader, next_varint(reader)); }
static inline Type next_type(Reader *reader) { return type_at(reader, next_varint(reader)); }
Loc next_loc(Reader *reader);
// These two are in `reader->arena`.
Types next_types(Reader *reader);
Ints next_signed_list(Reader *reader);

// read_types.c

Type decode_builtin_type(Reader *reader, uint64_t code);
Type decode_vhlo_type(Reader *reader, uint64_t code);
double next_double(Reader *reader);
