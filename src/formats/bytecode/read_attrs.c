// Decodes the entries of the tables: attributes and locations here, and types in read_types.c. A
// VHLO attribute becomes the builtin or StableHLO one that it stands for.
#include "formats/bytecode/reader.h"
#include "text/text.h"

Types next_types(Reader *reader) {
  Types types = {0};
  for (int left = next_count(reader); left > 0; left--)
    vec_push(reader->arena, &types, next_type(reader));
  return types;
}

Ints next_signed_list(Reader *reader) {
  Ints list = ints_filled(reader->arena, next_count(reader), 0);
  for (int i = 0; i < list.count; i++) list.items[i] = next_signed(reader);
  return list;
}

static Str read_string_attr(Reader *reader) {
  Attr attr = next_attr(reader);
  expect_intact(reader, attr_is(attr, ATTR_STRING), "a name is no string");
  return attr->text;
}

// It is left out with any of its items.
static Attr read_array(Reader *reader) {
  Attrs items = {0};
  for (int left = next_count(reader); left > 0; left--) {
    vec_push(reader->arena, &items, next_attr(reader));
    if (!vec_last(items)) return NULL;
  }
  return attr_array(reader->context, items);
}

static Attr read_dictionary(Reader *reader) {
  NamedAttrs entries = {0};
  for (int left = next_count(reader); left > 0; left--) {
    const char *name = read_string_attr(reader).data;
    vec_push(reader->arena, &entries, (NamedAttr){name, next_attr(reader)});
  }
  return attr_dict(reader->context, entries);
}

static Attr read_number(Reader *reader) {
  Type type = next_type(reader);
  expect_intact(reader, type->kind >= TYPE_INDEX && type->kind <= TYPE_FLOAT && type->width <= 64,
                "a number is of a type that has none");
  int bits = type->kind == TYPE_INDEX ? 64 : type->width;
  uint64_t value = bits <= 8 ? next_byte(reader) : (uint64_t)next_signed(reader);
  return type->kind == TYPE_FLOAT ? attr_float_bits(type, value & (UINT64_MAX >> (64 - bits)))
                                  : attr_int(type, (int64_t)value);
}

// Elements narrower than a byte have its low bits.
static const void *widened(Arena *arena, DType dtype, Str blob) {
  if (dtype_bits(dtype) >= 8) return blob.data;
  uint8_t *bytes = arena_alloc_data(arena, blob.size);
  for (size_t i = 0; i < blob.size; i++) {
    bytes[i] = (uint8_t)blob.data[i] & ((1 << dtype_bits(dtype)) - 1);
    if (dtype_is_integer(dtype)) store_int(dtype, bytes, (int64_t)i, bytes[i]);
  }
  return bytes;
}

static Attr unpacked_bools(Arena *arena, Type type, Str blob, int64_t count) {
  uint8_t *bytes = arena_alloc_data(arena, (size_t)count);
  for (int64_t i = 0; i < count; i++) bytes[i] = (uint8_t)blob.data[i / 8] >> i % 8 & 1;
  return attr_dense(type, bytes);
}

static DType number_dtype(Reader *reader, Type element) {
  bool is_number = element->kind == TYPE_INDEX ||
                   (element->kind != TYPE_DIALECT && dtype_class(element->dtype) != CLASS_OTHER);
  if (!is_number)
    refuse_bytecode(reader, "constants of '%s' are not supported", type_text(element));
  return storage_dtype(element);
}

// A blob of one element is a splat.
static Attr read_elements(Reader *reader) {
  Type type = next_type(reader);
  Str blob = next_bytes(reader, next_varint(reader));
  int64_t count = type_is_tensor(type) ? type_element_count(type) : DYNAMIC;
  expect_intact(reader, count != DYNAMIC, "a constant has no static shape");
  DType dtype = number_dtype(reader, type->element);
  size_t size = dtype_size(dtype);
  if (!count) return attr_dense(type, "");
  if (dtype == DT_BOOL && blob.size == (size_t)divide_up(count, 8))
    return unpacked_bools(reader->arena, type, blob, count);
  const void *data = widened(reader->arena, dtype, blob);
  if (blob.size == size) return attr_splat(type, data);
  expect_intact(reader, blob.size % size == 0 && blob.size / size == (size_t)count,
                "the size of a constant does not fit its type");
  return data == blob.data ? attr_dense_borrowed(type, data) : attr_dense(type, data);
}

static Attr read_dense_array(Reader *reader) {
  Type element = next_type(reader);
  DType dtype = number_dtype(reader, element);
  int count = next_count(reader);
  Str blob = next_bytes(reader, next_varint(reader));
  expect_intact(reader, blob.size == count * dtype_size(dtype), "an array has the wrong size");
  return attr_dense_array(element, count, widened(reader->arena, dtype, blob));
}

static _Noreturn void refuse_code(Reader *reader, const char *dialect, uint64_t code) {
  refuse_unknown(reader, format(reader->arena, "the %s attribute with code %llu", dialect,
                                (unsigned long long)code));
}

static Attr decode_builtin_attr(Reader *reader, uint64_t code) {
  Context *context = reader->context;
  switch (code) {
  case BUILTIN_ARRAY: return read_array(reader);
  case BUILTIN_DICTIONARY: return read_dictionary(reader);
  case BUILTIN_STRING: return attr_str(context, next_string(reader));
  case BUILTIN_FLAT_SYMBOL: return attr_symbol(context, read_string_attr(reader));
  case BUILTIN_TYPE: return attr_type(next_type(reader));
  case BUILTIN_UNIT: return attr_unit(context);
  case BUILTIN_INTEGER:
  case BUILTIN_FLOAT: return read_number(reader);
  case BUILTIN_DENSE_ARRAY: return read_dense_array(reader);
  case BUILTIN_DENSE_ELEMENTS: return read_elements(reader);
  default: refuse_code(reader, "builtin", code);
  }
}

static Attr read_enum(Reader *reader, const VhloEnum *kind) {
  const char *name = kind->names[stored_index(reader, next_varint(reader), COUNT_OF(kind->names))];
  if (!name || !*name)
    refuse_unknown(reader, format(reader->arena, "a value of %s", kind->mnemonic));
  return hlo_enum(reader->context, &stablehlo_dialect, kind->mnemonic, str(name));
}

static const char *read_list_as_text(Reader *reader) {
  Buffer text = {.arena = reader->arena};
  FOR_EACH(item, next_signed_list(reader)) {
    if (text.size) buffer_puts(&text, ", ");
    buffer_printf(&text, item == STORED_DYNAMIC ? "?" : "%lld", (long long)item);
  }
  return buffer_str(&text).data;
}

static Attr read_alias(Reader *reader) {
  const char *outputs = read_list_as_text(reader);
  long long operand = next_signed(reader);
  return hlo_text_attr(
      reader->context, "output_operand_alias",
      format(reader->arena,
             "output_tuple_indices = [%s], operand_index = %lld, operand_tuple_indices = [%s]",
             outputs, operand, read_list_as_text(reader)));
}

static Attr read_accuracy(Reader *reader) {
  static const char *const tolerances[] = {"atol", "rtol"};
  Buffer text = {.arena = reader->arena};
  for (int i = 0; i < COUNT_OF(tolerances); i++) {
    double tolerance = next_double(reader);
    const char *typed = attr_text(attr_float(type_of_dtype(reader->context, DT_F64), tolerance));
    if (tolerance != 0)
      buffer_printf(&text, "%s = %.*s, ", tolerances[i], (int)strcspn(typed, " "), typed);
  }
  long long ulps = next_signed(reader);
  if (ulps) buffer_printf(&text, "ulps = %lld, ", ulps);
  Attr mode = next_attr(reader);
  expect_intact(reader, hlo_attr_is(mode, "result_accuracy_mode"), "an accuracy has no mode");
  buffer_printf(&text, "mode = %s", attr_text(mode));
  return hlo_text_attr(reader->context, "result_accuracy", buffer_str(&text).data);
}

static Attr decode_vhlo_attr(Reader *reader, uint64_t code) {
  Context *context = reader->context;
  if (vhlo_enum_with_code(code)) return read_enum(reader, vhlo_enum_with_code(code));
  switch (code) {
  case VHLO_ARRAY: return read_array(reader);
  case VHLO_BOOL: return attr_bool(context, next_varint(reader));
  case VHLO_API_VERSION: return attr_i32(context, (int64_t)next_varint(reader));
  case VHLO_DICTIONARY: return read_dictionary(reader);
  case VHLO_FLOAT:
  case VHLO_INTEGER: return read_number(reader);
  case VHLO_OUTPUT_OPERAND_ALIAS: return read_alias(reader);
  case VHLO_STRING: return attr_str(context, next_string(reader));
  case VHLO_TENSOR: return read_elements(reader);
  case VHLO_TYPE: return attr_type(next_type(reader));
  case VHLO_BOUNDS: return hlo_text_attr(context, "bounds", read_list_as_text(reader));
  case VHLO_ACCURACY: return read_accuracy(reader);
  default: refuse_code(reader, "VHLO", code);
  }
}

static Attr parse_entry(Reader *reader) {
  Str text = {reader->rest.data, strnlen(reader->rest.data, reader->rest.size)};
  reader->context->muted++;
  Attr attr = text_parse_attr(reader->context, text);
  reader->context->muted--;
  if (!attr)
    refuse_bytecode(reader, "'%.*s' is not supported", (int)min_int((int64_t)text.size, 200),
                    text.data);
  return attr;
}

static _Noreturn void refuse_dialect(Reader *reader, const Entry *entry) {
  refuse_bytecode(
      reader,
      "it has the private encoding of the dialect '%.*s', which changes between releases; "
      "serialize it as a portable artifact, or print it as text",
      STR_ARG(entry->dialect));
}

static void decode_attr(Reader *reader, Entry *entry) {
  if (str_is(entry->dialect, "sdy"))
    entry->attr = NULL;
  else if (entry->is_text)
    entry->attr = parse_entry(reader);
  else if (str_is(entry->dialect, "vhlo"))
    entry->attr = decode_vhlo_attr(reader, next_varint(reader));
  else if (str_is(entry->dialect, "builtin"))
    entry->attr = decode_builtin_attr(reader, next_varint(reader));
  else
    refuse_dialect(reader, entry);
}

static void decode_type(Reader *reader, Entry *entry) {
  if (entry->is_text) {
    Attr attr = parse_entry(reader);
    entry->type = attr->kind == ATTR_TYPE ? attr->type : NULL;
  } else if (str_is(entry->dialect, "vhlo")) {
    entry->type = decode_vhlo_type(reader, next_varint(reader));
  } else if (str_is(entry->dialect, "builtin")) {
    entry->type = decode_builtin_type(reader, next_varint(reader));
  } else {
    refuse_dialect(reader, entry);
  }
}

static Loc read_file_loc(Reader *reader, bool is_range) {
  const char *file = intern(reader->context, read_string_attr(reader));
  int count = is_range ? next_count(reader) : 2, place[2] = {0};
  for (int i = 0; i < count && i < 2; i++) place[i] = (int)(next_varint(reader) & INT32_MAX);
  return loc_file(reader->context, file, place[0], place[1]);
}

// Of a stack of calls only the innermost is kept, and of several places the first.
static void decode_loc(Reader *reader, Entry *entry) {
  bool is_builtin = !entry->is_text && str_is(entry->dialect, "builtin");
  uint64_t code = is_builtin ? next_varint(reader) : BUILTIN_UNKNOWN_LOCATION;
  Loc loc = loc_unknown();
  if (code == BUILTIN_NAME_LOCATION) {
    Str name = read_string_attr(reader);
    loc = loc_name(reader->context, name, next_loc(reader));
  } else if (code == BUILTIN_FILE_LOCATION || code == BUILTIN_FILE_RANGE) {
    loc = read_file_loc(reader, code == BUILTIN_FILE_RANGE);
  } else if (code == BUILTIN_FUSED || code == BUILTIN_FUSED_WITH_METADATA) {
    if (next_count(reader)) loc = next_loc(reader);
  } else if (code == BUILTIN_CALL_SITE) {
    loc = next_loc(reader);
  }
  entry->loc = loc;
}

// Entries share their parts, so a few of them could describe a tree too large or too deep to visit.
static Entry *decoded(Reader *reader, Entries table, uint64_t index,
                      void (*decode)(Reader *, Entry *)) {
  enum { MIN_SIZE_LIMIT = 1 << 16 };
  Entry *entry = &table.items[stored_index(reader, index, table.count)], *outer = reader->current;
  if (!entry->is_visited) {
    Str rest = reader->rest;
    entry->is_visited = true;
    reader->rest = entry->data;
    reader->current = entry;
    add_nesting(reader, 1);
    decode(reader, entry);
    add_nesting(reader, -1);
    entry->is_decoded = true;
    reader->current = outer;
    reader->rest = rest;
  }
  expect_intact(reader, entry->is_decoded, "an attribute or a type is a part of itself");
  if (!outer) return entry;
  outer->height = (int)max_int(outer->height, entry->height + 1);
  outer->size += entry->size + 1;
  expect_intact(reader,
                outer->height <= MAX_NESTING &&
                    outer->size <= max_int((int64_t)reader->file.size, MIN_SIZE_LIMIT),
                "an attribute or a type has too many parts");
  return entry;
}

Attr attr_at(Reader *reader, uint64_t index) {
  const Entry *entry = decoded(reader, reader->attrs, index, decode_attr);
  expect_intact(reader, !entry->loc, "a location stands for an attribute");
  return entry->attr;
}

Type type_at(Reader *reader, uint64_t index) {
  Type type = decoded(reader, reader->types, index, decode_type)->type;
  expect_intact(reader, type != NULL, "an attribute stands for a type");
  return type;
}

Loc next_loc(Reader *reader) {
  Loc loc = decoded(reader, reader->attrs, next_varint(reader), decode_loc)->loc;
  expect_intact(reader, loc != NULL, "an attribute stands for a location");
  return loc;
}
