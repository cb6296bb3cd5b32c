// Reads the numbers and sections of bytecode, and its tables.
#include "formats/bytecode/reader.h"

void refuse_bytecode(Reader *reader, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  const char *message = format_list(reader->arena, pattern, arguments);
  va_end(arguments);
  fail(reader->error, "%s", message);
  longjmp(reader->escape, 1);
}

void refuse_unknown(Reader *reader, const char *what) {
  refuse_bytecode(
      reader,
      "%s is not supported; the file is from '%.*s', and Trestle reads StableHLO up to %d.%d", what,
      (int)min_int((int64_t)reader->producer.size, 60), reader->producer.data, NEWEST_RELEASE / 100,
      NEWEST_RELEASE % 100);
}

void expect_intact(Reader *reader, bool condition, const char *fault) {
  if (!condition) refuse_bytecode(reader, "the MLIR bytecode is damaged: %s", fault);
}

void add_nesting(Reader *reader, int levels) {
  if ((reader->depth += levels) > MAX_NESTING)
    refuse_bytecode(reader, "the bytecode nests deeper than the limit of %d levels", MAX_NESTING);
}

Str next_bytes(Reader *reader, uint64_t size) {
  expect_intact(reader, size <= reader->rest.size, "it ends too soon");
  Str bytes = {reader->rest.data, size};
  reader->rest = str_slice(reader->rest, size, reader->rest.size);
  return bytes;
}

uint8_t next_byte(Reader *reader) { return (uint8_t)*next_bytes(reader, 1).data; }

uint64_t next_varint(Reader *reader) {
  uint8_t first = next_byte(reader);
  int more = first ? __builtin_ctz(first) : 8;
  uint64_t high = 0;
  memcpy(&high, next_bytes(reader, more).data, more);
  return first ? (high << 8 | first) >> (more + 1) : high;
}

int64_t next_signed(Reader *reader) {
  uint64_t zigzag = next_varint(reader);
  return (int64_t)(zigzag >> 1 ^ (0 - (zigzag & 1)));
}

uint64_t next_flagged(Reader *reader, bool *flag) {
  uint64_t value = next_varint(reader);
  *flag = value & 1;
  return value >> 1;
}

int stored_count(Reader *reader, uint64_t count) {
  expect_intact(reader, count <= reader->rest.size && count <= INT32_MAX / 2, "a list is too long");
  return (int)count;
}

int stored_index(Reader *reader, uint64_t index, int count) {
  expect_intact(reader, index < (uint64_t)count, "an index is out of range");
  return (int)index;
}

static Str string_at(Reader *reader, uint64_t index) {
  return reader->strings.items[stored_index(reader, index, reader->strings.count)];
}

Str next_string(Reader *reader) { return string_at(reader, next_varint(reader)); }

Str next_section(Reader *reader, SectionId *id) {
  enum { IS_ALIGNED = 0x80 };
  uint8_t head = next_byte(reader);
  uint64_t size = next_varint(reader);
  *id = head & ~IS_ALIGNED;
  expect_intact(reader, *id < SECTION_COUNT, "a section is of no known kind");
  if (head & IS_ALIGNED) {
    uint64_t alignment = next_varint(reader);
    expect_intact(reader, __builtin_popcountll(alignment) == 1, "an alignment is no power of two");
    next_bytes(reader, (0 - (uint64_t)(reader->rest.data - reader->file.data)) & (alignment - 1));
  }
  return next_bytes(reader, size);
}

// The sizes come first, last to first, and count a NUL after each string.
static void read_strings(Reader *reader) {
  int count = next_count(reader);
  Str *strings = NEW_ARRAY(reader->arena, Str, count);
  for (int i = count - 1; i >= 0; i--) strings[i].size = next_varint(reader);
  for (int i = 0; i < count; i++) {
    expect_intact(reader, strings[i].size > 0, "a string has no end");
    strings[i] = next_bytes(reader, strings[i].size);
    strings[i].size--;
  }
  reader->strings = (Strs){strings, count, 0};
}

static Str read_dialect(Reader *reader) {
  return reader->dialects.items[stored_index(reader, next_varint(reader), reader->dialects.count)];
}

static OpName op_name_of(Reader *reader, Str dialect, Str name) {
  enum { MAX_NAME = 200 };
  expect_intact(reader, dialect.size + name.size < MAX_NAME, "the name of an op is too long");
  Str stored = str(format(reader->arena, "%.*s.%.*s", STR_ARG(dialect), STR_ARG(name)));
  if (!str_is(dialect, "vhlo"))
    return (OpName){op_info_named(reader->context, stored), .stored = stored};
  int version = str_ends_with(name, "_v1") ? 1 : str_ends_with(name, "_v2") ? 2 : 0;
  if (version) name.size -= strlen("_v1");
  const VhloOp *op = version ? vhlo_op_named(name) : NULL;
  if (!op || (version == 2 && !op->second_version))
    refuse_unknown(reader, format(reader->arena, "the op '%s'", stored.data));
  bool is_of_func = str_is(name, "func") || str_is(name, "call");
  Str full =
      str(format(reader->arena, "%s.%.*s", is_of_func ? "func" : "stablehlo", STR_ARG(name)));
  return (OpName){op_info_named(reader->context, full), stored, true,
                  vhlo_properties(reader->arena, op, version)};
}

// From the given version on, the low bit of the index is a flag.
static Str read_name(Reader *reader, int flagged_since, bool *flag) {
  *flag = false;
  return string_at(reader, reader->version >= flagged_since ? next_flagged(reader, flag)
                                                            : next_varint(reader));
}

static void read_dialects(Reader *reader) {
  bool flag;
  for (int left = next_count(reader); left > 0; left--) {
    vec_push(reader->arena, &reader->dialects, read_name(reader, SINCE_DIALECT_VERSIONS, &flag));
    if (flag) next_section(reader, &(SectionId){0});
  }
  if (reader->version >= SINCE_OPTIONAL_ARG_LOCATIONS) next_varint(reader); // The total of ops.
  while (reader->rest.size) {
    Str dialect = read_dialect(reader);
    for (int left = next_count(reader); left > 0; left--) {
      Str name = read_name(reader, SINCE_PROPERTIES, &flag);
      vec_push(reader->arena, &reader->op_names, op_name_of(reader, dialect, name));
    }
  }
}

static void read_entries(Reader *reader, Str data) {
  int attr_count = next_count(reader), type_count = next_count(reader);
  Entries all = {0};
  while (all.count < attr_count + type_count) {
    Str dialect = read_dialect(reader);
    for (int left = next_count(reader); left > 0; left--) {
      bool is_encoded;
      uint64_t size = next_flagged(reader, &is_encoded);
      expect_intact(reader, size <= data.size, "an attribute or a type lies outside its section");
      vec_push(reader->arena, &all,
               (Entry){.data = {data.data, size}, .dialect = dialect, .is_text = !is_encoded});
      data = str_slice(data, size, data.size);
    }
  }
  reader->attrs = SUBLIST(all, 0, attr_count);
  reader->types = SUBLIST(all, attr_count, type_count);
}

static void read_header(Reader *reader) {
  expect_intact(reader, is_bytecode(reader->rest), "it lacks the magic number");
  next_bytes(reader, strlen(BYTECODE_MAGIC));
  uint64_t version = next_varint(reader);
  reader->producer = next_bytes(reader, strnlen(reader->rest.data, reader->rest.size));
  next_byte(reader);
  if (version > NEWEST_BYTECODE)
    refuse_unknown(reader, format(reader->arena, "version %llu of MLIR bytecode",
                                  (unsigned long long)version));
  reader->version = (int)version;
}

Str read_bytecode_tables(Reader *reader) {
  read_header(reader);
  Str sections[SECTION_COUNT] = {{0}};
  while (reader->rest.size) {
    SectionId id;
    Str section = next_section(reader, &id);
    expect_intact(reader, !sections[id].data, "a section comes twice");
    sections[id] = section;
  }
  for (int id = 0; id <= SECTION_IR; id++)
    expect_intact(reader, sections[id].data != NULL, "a section is missing");
  reader->rest = sections[SECTION_STRINGS];
  read_strings(reader);
  reader->rest = sections[SECTION_DIALECTS];
  read_dialects(reader);
  reader->rest = sections[SECTION_ENTRY_SIZES];
  read_entries(reader, sections[SECTION_ENTRIES]);
  reader->rest = sections[SECTION_PROPERTIES];
  for (int left = reader->rest.size ? next_count(reader) : 0; left > 0; left--)
    vec_push(reader->arena, &reader->properties, next_bytes(reader, next_varint(reader)));
  return sections[SECTION_IR];
}

Str bytecode_release(Str content) {
  Str rest =
      str_slice(content, min_int(strlen(BYTECODE_MAGIC) + 1, (int64_t)content.size), content.size);
  rest.size = strnlen(rest.data, rest.size);
  return str_consume(&rest, "StableHLO_v") ? rest : str("");
}
