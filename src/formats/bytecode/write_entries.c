// Encodes attributes, locations and types. What has no VHLO form is written as MLIR text.
#include "formats/bytecode/writer.h"
#include "ir/lazy.h"

void put_number(Buffer *out, uint64_t value) {
  int size = 1;
  while (size <= 8 && value >> 7 * size) size++;
  if (size > 8)
    buffer_putc(out, 0);
  else
    value = (value << 1 | 1) << (size - 1);
  buffer_append(out, (Str){(const char *)&value, (size_t)min_int(size, 8)});
}

static void put_signed(Buffer *out, int64_t value) {
  put_number(out, (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0));
}

static void put_double(Buffer *out, double value) { put_signed(out, load_int(DT_I64, &value, 0)); }

static void put_signed_list(Buffer *out, Ints list) {
  put_number(out, list.count);
  FOR_EACH(item, list) put_signed(out, item);
}

int64_t intern_string(Arena *arena, StringTable *table, Str text) {
  const int64_t *known = strmap_get(&table->indices, text);
  if (known) return *known;
  int64_t index = table->list.count;
  strmap_put(&table->indices, text, arena_copy(arena, &index, sizeof index));
  vec_push(arena, &table->list, text);
  return index;
}

void cannot_write(Writer *writer, const char *reason) {
  if (!writer->has_failed)
    op_error(writer->op, "cannot be written as a portable artifact: %s", reason);
  writer->has_failed = true;
}

static EncodedEntry open_entry(Writer *writer, Flavour dialect, int code) {
  EncodedEntry entry = {dialect, .fields = {.arena = writer->arena}};
  put_number(&entry.fields, code);
  return entry;
}

static EncodedEntry text_entry(Writer *writer, const char *text) {
  EncodedEntry entry = {AS_BUILTIN, .is_text = true, .fields = {.arena = writer->arena}};
  buffer_append(&entry.fields, (Str){text, strlen(text) + 1});
  return entry;
}

static int64_t add_entry(Writer *writer, EntryTable *table, EncodedEntry entry) {
  vec_push(writer->arena, &table->entries, entry);
  return table->entries.count - 1;
}

// NOLINTBEGIN(misc-no-recursion): types and attributes nest only so deep.

static void put_type(Writer *writer, Buffer *out, Type type) {
  put_number(out, encode_type(writer, type, AS_VHLO));
}

static void put_types(Writer *writer, Buffer *out, Types types) {
  put_number(out, types.count);
  FOR_EACH(type, types) put_type(writer, out, type);
}

static EncodedEntry tensor_type_entry(Writer *writer, Type type) {
  int code = !type_is_ranked(type) ? VHLO_UNRANKED_TYPE
             : type->params        ? VHLO_ENCODED_TENSOR_TYPE
                                   : VHLO_TENSOR_TYPE;
  EncodedEntry entry = open_entry(writer, AS_VHLO, code);
  if (code == VHLO_ENCODED_TENSOR_TYPE)
    put_number(&entry.fields, encode_attr(writer, type->params, AS_VHLO));
  if (type_is_ranked(type)) put_number(&entry.fields, type->rank);
  FOR_EACH(dim, type->dims) put_signed(&entry.fields, dim == DYNAMIC ? STORED_DYNAMIC : dim);
  put_type(writer, &entry.fields, type->element);
  return entry;
}

static EncodedEntry quantized_entry(Writer *writer, Type type) {
  Quantization q = quantization_of(type);
  bool is_per_axis = q.axis != PER_TENSOR;
  EncodedEntry entry =
      open_entry(writer, AS_VHLO, is_per_axis ? VHLO_PER_AXIS_TYPE : VHLO_QUANTIZED_TYPE);
  Buffer *out = &entry.fields;
  put_number(out, q.is_signed);
  put_type(writer, out, type_integer(writer->context, q.bits, SIGNLESS));
  put_type(writer, out, q.expressed);
  if (is_per_axis) {
    put_number(out, q.axis);
  } else {
    put_double(out, q.scales[0]);
    put_signed(out, q.zero_points[0]);
  }
  put_signed(out, q.min);
  put_signed(out, q.max);
  if (is_per_axis) {
    put_number(out, q.count);
    for (int i = 0; i < q.count; i++) put_double(out, q.scales[i]);
    put_number(out, q.count);
    for (int i = 0; i < q.count; i++) put_signed(out, q.zero_points[i]);
  }
  return entry;
}

static int plain_type_code(Type type) {
  if (type->kind == TYPE_INDEX) return VHLO_INDEX_TYPE;
  if (type->kind == TYPE_NONE) return VHLO_NONE_TYPE;
  if (type == hlo_token_type(type->context)) return VHLO_TOKEN_TYPE;
  if (type_is_named(type, TF32_TYPE)) return VHLO_TF32_TYPE;
  return type->kind == TYPE_DIALECT ? -1 : vhlo_code_of_dtype(type->dtype);
}

static EncodedEntry vhlo_type_entry(Writer *writer, Type type) {
  if (type_is_tensor(type)) return tensor_type_entry(writer, type);
  if (is_uniform_quantized(type) && !type_is_shaped(type)) return quantized_entry(writer, type);
  int code = type->kind == TYPE_COMPLEX    ? VHLO_COMPLEX_TYPE
             : type->kind == TYPE_FUNCTION ? VHLO_FUNCTION_TYPE
             : type->kind == TYPE_TUPLE    ? VHLO_TUPLE_TYPE
                                           : plain_type_code(type);
  if (code < 0) cannot_write(writer, format(writer->arena, "VHLO has no '%s'", type_text(type)));
  EncodedEntry entry = open_entry(writer, AS_VHLO, code);
  if (type->kind == TYPE_COMPLEX) put_type(writer, &entry.fields, type->element);
  if (type->kind == TYPE_TUPLE) put_types(writer, &entry.fields, type->members);
  if (type->kind == TYPE_FUNCTION) {
    put_types(writer, &entry.fields, type->inputs);
    put_types(writer, &entry.fields, type->results);
  }
  return entry;
}

int64_t encode_type(Writer *writer, Type type, Flavour flavour) {
  PtrMap *indices = &writer->types.indices[flavour];
  if (map_get_index(indices, type) < 0) {
    EncodedEntry entry =
        flavour == AS_VHLO ? vhlo_type_entry(writer, type) : text_entry(writer, type_text(type));
    map_put_index(indices, type, add_entry(writer, &writer->types, entry));
  }
  return map_get_index(indices, type);
}

static EncodedEntry string_entry(Writer *writer, Flavour flavour, Str text) {
  EncodedEntry entry =
      open_entry(writer, flavour, flavour == AS_VHLO ? VHLO_STRING : BUILTIN_STRING);
  put_number(&entry.fields, intern_string(writer->arena, &writer->strings, text));
  return entry;
}

static EncodedEntry dictionary_entry(Writer *writer, NamedAttrs attrs, Flavour keys,
                                     Flavour values) {
  EncodedEntry entry =
      open_entry(writer, keys, keys == AS_VHLO ? VHLO_DICTIONARY : BUILTIN_DICTIONARY);
  put_number(&entry.fields, attrs.count);
  FOR_EACH(attr, attrs) {
    put_number(&entry.fields, encode_attr(writer, attr_string(writer->context, attr.name), keys));
    bool is_api =
        keys != values && !strcmp(attr.name, "api_version") && attr.value->kind == ATTR_INT;
    put_number(&entry.fields, is_api ? encode_api_version(writer, attr.value)
                                     : encode_attr(writer, attr.value, values));
  }
  return entry;
}

static EncodedEntry number_entry(Writer *writer, Attr attr) {
  int code = attr_is_bool(attr) ? VHLO_BOOL : attr->kind == ATTR_INT ? VHLO_INTEGER : VHLO_FLOAT;
  EncodedEntry entry = open_entry(writer, AS_VHLO, code);
  int bits = attr->type->kind == TYPE_INDEX ? 64 : attr->type->width;
  uint64_t value = (uint64_t)attr->integer & UINT64_MAX >> (64 - bits);
  if (code == VHLO_BOOL) {
    put_number(&entry.fields, value);
    return entry;
  }
  put_type(writer, &entry.fields, attr->type);
  if (bits <= 8)
    buffer_putc(&entry.fields, (char)value);
  else
    put_signed(&entry.fields, (int64_t)value);
  return entry;
}

static Attr field_of(Writer *writer, Attr fields, const char *name, const char *absent) {
  Attr field = dict_get(fields, name);
  return field ? field : attr_literal(writer->context, absent);
}

static EncodedEntry structure_entry(Writer *writer, Attr attr) {
  Attr fields = hlo_text_fields(writer->arena, attr);
  if (!fields) cannot_write(writer, format(writer->arena, "%s is malformed", attr_text(attr)));
  bool is_accuracy = hlo_attr_is(attr, "result_accuracy");
  EncodedEntry entry =
      open_entry(writer, AS_VHLO, is_accuracy ? VHLO_ACCURACY : VHLO_OUTPUT_OPERAND_ALIAS);
  Buffer *out = &entry.fields;
  if (is_accuracy) {
    put_double(out, field_of(writer, fields, "atol", "0.0")->real);
    put_double(out, field_of(writer, fields, "rtol", "0.0")->real);
    put_signed(out, field_of(writer, fields, "ulps", "0")->integer);
    Attr mode = field_of(writer, fields, "mode", "#stablehlo.result_accuracy_mode<DEFAULT>");
    put_number(out, encode_attr(writer, mode, AS_VHLO));
  } else {
    put_signed_list(out, attr_ints(writer->arena, dict_get(fields, "output_tuple_indices")));
    put_signed(out, field_of(writer, fields, "operand_index", "0")->integer);
    put_signed_list(out, attr_ints(writer->arena, dict_get(fields, "operand_tuple_indices")));
  }
  return entry;
}

static EncodedEntry bounds_entry(Writer *writer, Attr attr) {
  Ints bounds = {0};
  FOR_EACH(text, str_split(writer->arena, attr->items.items[0]->text, ',')) {
    int64_t bound;
    vec_push(writer->arena, &bounds, str_to_int(str_trim(text), &bound) ? bound : STORED_DYNAMIC);
  }
  EncodedEntry entry = open_entry(writer, AS_VHLO, VHLO_BOUNDS);
  put_signed_list(&entry.fields, bounds);
  return entry;
}

static EncodedEntry foreign_entry(Writer *writer, Attr attr) {
  writer->needed = (int)max_int(writer->needed, MIXED_DIALECTS_RELEASE);
  return text_entry(writer, attr_text(attr));
}

static EncodedEntry dialect_attr_entry(Writer *writer, Attr attr) {
  const VhloEnum *kind = vhlo_enum_of(attr);
  for (int i = 0; kind && kind->names[i]; i++) {
    if (!str_is(str_trim(attr->items.items[0]->text), kind->names[i])) continue;
    EncodedEntry entry = open_entry(writer, AS_VHLO, kind->code);
    put_number(&entry.fields, i);
    return entry;
  }
  if (hlo_attr_is(attr, "result_accuracy") || hlo_attr_is(attr, "output_operand_alias"))
    return structure_entry(writer, attr);
  return hlo_attr_is(attr, "bounds") ? bounds_entry(writer, attr) : foreign_entry(writer, attr);
}

static bool has_vhlo_numbers(Type type) {
  return plain_type_code(type_real_part(type_element(type))) >= 0 &&
         type_element(type)->kind != TYPE_DIALECT &&
         (!type_is_shaped(type) || type_is_tensor(type));
}

static EncodedEntry vhlo_attr_entry(Writer *writer, Attr attr) {
  EncodedEntry entry;
  switch (attr->kind) {
  case ATTR_INT:
  case ATTR_FLOAT:
    return has_vhlo_numbers(attr->type) ? number_entry(writer, attr) : foreign_entry(writer, attr);
  case ATTR_STRING:
  case ATTR_SYMBOL: return string_entry(writer, AS_VHLO, attr->text);
  case ATTR_DICT: return dictionary_entry(writer, attr->entries, AS_VHLO, AS_VHLO);
  case ATTR_DIALECT: return dialect_attr_entry(writer, attr);
  case ATTR_TYPE:
    entry = open_entry(writer, AS_VHLO, VHLO_TYPE);
    put_type(writer, &entry.fields, attr->type);
    return entry;
  case ATTR_ARRAY:
    entry = open_entry(writer, AS_VHLO, VHLO_ARRAY);
    put_number(&entry.fields, attr->items.count);
    FOR_EACH(item, attr->items) put_number(&entry.fields, encode_attr(writer, item, AS_VHLO));
    return entry;
  case ATTR_DENSE:
  case ATTR_DENSE_ARRAY:
    if (!has_vhlo_numbers(attr->type)) return foreign_entry(writer, attr);
    entry = open_entry(writer, AS_VHLO, VHLO_TENSOR);
    put_type(writer, &entry.fields, attr->type);
    put_number(&entry.fields, blob_size(attr));
    entry.elements = attr;
    return entry;
  default: return foreign_entry(writer, attr);
  }
}

int64_t encode_attr(Writer *writer, Attr attr, Flavour flavour) {
  PtrMap *indices = &writer->attrs.indices[flavour];
  if (map_get_index(indices, attr) < 0) {
    EncodedEntry entry = flavour == AS_VHLO          ? vhlo_attr_entry(writer, attr)
                         : attr->kind == ATTR_STRING ? string_entry(writer, AS_BUILTIN, attr->text)
                                                     : text_entry(writer, attr_text(attr));
    map_put_index(indices, attr, add_entry(writer, &writer->attrs, entry));
  }
  return map_get_index(indices, attr);
}
// NOLINTEND(misc-no-recursion)

int64_t encode_api_version(Writer *writer, Attr version) {
  EncodedEntry entry = open_entry(writer, AS_VHLO, VHLO_API_VERSION);
  put_number(&entry.fields, version->integer);
  return add_entry(writer, &writer->attrs, entry);
}

int64_t encode_dictionary(Writer *writer, NamedAttrs attrs, Flavour flavour) {
  return add_entry(writer, &writer->attrs, dictionary_entry(writer, attrs, AS_BUILTIN, flavour));
}

// Only the name of the node is kept: a path is of no use where the file goes.
int64_t encode_loc(Writer *writer, Loc loc) {
  Attr name = attr_string(writer->context, loc_node_name(loc, ""));
  if (map_get_index(&writer->locations, name) < 0) {
    EncodedEntry entry = open_entry(
        writer, AS_BUILTIN, name->text.size ? BUILTIN_NAME_LOCATION : BUILTIN_UNKNOWN_LOCATION);
    if (name->text.size) {
      put_number(&entry.fields, encode_attr(writer, name, AS_BUILTIN));
      put_number(&entry.fields, encode_loc(writer, loc_unknown()));
    }
    map_put_index(&writer->locations, name, add_entry(writer, &writer->attrs, entry));
  }
  return map_get_index(&writer->locations, name);
}

// Booleans are packed, and other elements narrower than a byte have the low bits of one.
size_t blob_size(Attr elements) {
  return dense_dtype(elements) == DT_BOOL ? (size_t)divide_up((int64_t)elements->size, 8)
                                          : elements->size;
}

void write_blob(Arena *arena, Attr elements, ByteSink *out) {
  const uint8_t *data = dense_data_in(arena, elements);
  int bits = dtype_bits(dense_dtype(elements));
  size_t size = blob_size(elements);
  if (bits < 8) {
    uint8_t *bytes = NEW_ARRAY(arena, uint8_t, size);
    bool is_packed = dense_dtype(elements) == DT_BOOL, is_full = size && data[0];
    for (size_t i = 0; i < elements->size; i++) {
      is_full &= data[i] != 0;
      if (is_packed)
        bytes[i / 8] |= data[i] << i % 8;
      else
        bytes[i] = data[i] & ((1 << bits) - 1);
    }
    if (is_packed && is_full && size == 1) bytes[0] = UINT8_MAX;
    data = bytes;
  }
  if (size) sink_write(out, (Str){(const char *)data, size});
}
