#include "wire/npy.h"

#include <ctype.h>
#include <iconv.h>
#include <inttypes.h>

#include "wire/bytes.h"

#define MAGIC "\x93NUMPY"

// The letter that numpy has for each class of number.
static const char kinds[] = {[CLASS_BOOL] = 'b',
                             [CLASS_SIGNED] = 'i',
                             [CLASS_UNSIGNED] = 'u',
                             [CLASS_FLOAT] = 'f',
                             [CLASS_COMPLEX] = 'c'};
static const DType numpy_dtypes[] = {DT_BOOL, DT_I8,  DT_I16, DT_I32, DT_I64, DT_U8,  DT_U16,
                                     DT_U32,  DT_U64, DT_F16, DT_F32, DT_F64, DT_C64, DT_C128};

typedef struct {
  Str descr;
  Str size_descr; // Of a record of a size and bytes, whose second field `descr` is then about.
  bool fortran_order, has_shape;
  Ints dims;
} Header;

typedef struct {
  char kind;
  bool big_endian;
  size_t size;
  size_t prefix_size; // Of the field that holds a string's size, which `size` includes.
  DType dtype;
} Item;

bool npy_has_magic(Str content) { return str_starts_with(content, MAGIC); }

static bool accept(Str *rest, const char *token) {
  while (rest->size && isspace((uint8_t)*rest->data)) *rest = str_slice(*rest, 1, rest->size);
  return str_consume(rest, token);
}

static bool read_until(Str *rest, char closer, Str *text) {
  const char *end = memchr(rest->data, closer, rest->size);
  if (!end) return false;
  *text = str_slice(*rest, 0, (size_t)(end - rest->data));
  *rest = str_slice(*rest, text->size + 1, rest->size);
  return true;
}

static bool read_quoted(Str *rest, Str *text) {
  return accept(rest, "'") ? read_until(rest, '\'', text)
                           : accept(rest, "\"") && read_until(rest, '"', text);
}

static bool read_dims(Arena *arena, Str *rest, Ints *dims) {
  Str list;
  if (!accept(rest, "(") || !read_until(rest, ')', &list)) return false;
  FOR_EACH(piece, str_split(arena, list, ',')) {
    Str digits = str_trim(piece);
    if (str_ends_with(digits, "L")) digits.size--; // As Python 2 wrote them.
    if (!digits.size) continue;
    int64_t dim;
    if (!str_to_int(digits, &dim)) return false;
    vec_push(arena, dims, dim);
  }
  return true;
}

static bool read_field(Str *rest, const char *name, Str *descr) {
  Str found;
  return accept(rest, "(") && read_quoted(rest, &found) && str_is(found, name) &&
         accept(rest, ",") && read_quoted(rest, descr) && accept(rest, ")");
}

static bool read_entry(Arena *arena, Str *rest, Header *header) {
  Str key;
  if (!read_quoted(rest, &key) || !accept(rest, ":")) return false;
  if (str_is(key, "descr")) {
    if (!accept(rest, "[")) return read_quoted(rest, &header->descr);
    if (read_field(rest, "size", &header->size_descr) && accept(rest, ",") &&
        read_field(rest, "bytes", &header->descr) && accept(rest, "]"))
      return true;
    header->descr = str("[");
    return false;
  }
  if (str_is(key, "fortran_order")) {
    header->fortran_order = accept(rest, "True");
    return header->fortran_order || accept(rest, "False");
  }
  header->has_shape = true;
  return str_is(key, "shape") && read_dims(arena, rest, &header->dims);
}

// The header is a Python dictionary.
static bool read_header(Arena *arena, Str *rest, Header *header, Error *error) {
  Str version, length_bytes, text;
  if (!str_consume(rest, MAGIC)) return fail(error, "not a .npy array");
  if (!bytes_read(rest, 2, &version)) return fail(error, "the array is truncated");
  if (version.data[0] < 1 || version.data[0] > 3)
    return fail(error, "version %d of the .npy format is not supported", version.data[0]);
  uint32_t length = 0;
  if (!bytes_read(rest, version.data[0] == 1 ? 2 : 4, &length_bytes))
    return fail(error, "the array is truncated");
  memcpy(&length, length_bytes.data, length_bytes.size);
  if (!bytes_read(rest, length, &text)) return fail(error, "the array is truncated");
  bool valid = accept(&text, "{");
  while (valid && !accept(&text, "}")) {
    valid = read_entry(arena, &text, header);
    accept(&text, ",");
  }
  if (str_is(header->descr, "["))
    return fail(error,
                "a structured array is no tensor, unless its fields are a string's 'size' and "
                "'bytes'; save each field as its own array");
  if (!valid || !header->descr.size || !header->has_shape)
    return fail(error, "the array's header is damaged");
  return true;
}

static DType numpy_dtype(char kind, size_t size) {
  for (int i = 0; i < COUNT_OF(numpy_dtypes); i++) {
    DType dtype = numpy_dtypes[i];
    if (kinds[dtype_class(dtype)] == kind && dtype_size(dtype) == size) return dtype;
  }
  return DT_INVALID;
}

static bool read_item(Str descr, Item *item, Error *error) {
  Str rest = descr;
  item->big_endian = str_consume(&rest, ">");
  if (!str_consume(&rest, "<") && !str_consume(&rest, "|")) str_consume(&rest, "=");
  if (str_starts_with(rest, "O"))
    return fail(error, "a pickled object array is not read; save it with a numeric type, or "
                       "strings with .astype('S') or, if they may end in NUL, as records of a "
                       "'size' and 'bytes'");
  int64_t size;
  if (rest.size && str_to_int(str_slice(rest, 1, rest.size), &size) && size > 0 &&
      size <= INT32_MAX) {
    item->kind = rest.data[0];
    item->size = (size_t)size * (item->kind == 'U' ? 4 : 1);
    item->dtype = item->kind == 'S' || item->kind == 'U' || item->kind == 'V'
                      ? DT_STRING
                      : numpy_dtype(item->kind, item->size);
  }
  if (item->dtype != DT_INVALID) return true;
  return fail(error, "numpy's type '%.*s' is not supported; convert the array with .astype()",
              STR_ARG(descr));
}

static bool read_items(const Header *header, Item *item, Error *error) {
  if (!read_item(header->descr, item, error)) return false;
  if (!header->size_descr.data) return true;
  Item size = {0};
  if (!read_item(header->size_descr, &size, error)) return false;
  if (!dtype_is_integer(size.dtype) || size.big_endian || (item->kind != 'S' && item->kind != 'V'))
    return fail(
        error, "a string's 'size' must be a little-endian integer, and its 'bytes' of type S or V");
  item->prefix_size = size.size;
  item->size += size.size;
  return true;
}

static void copy_from_fortran(char *to, const char *from, const Shape *shape, size_t item_size) {
  int64_t index[MAX_RANK] = {0}, strides[MAX_RANK], offset = 0;
  for (int axis = 0; axis < shape->rank; axis++) strides[axis] = shape_product(shape, 0, axis);
  for (int64_t left = shape_count(shape); left > 0; left--, to += item_size) {
    memcpy(to, from + (size_t)offset * item_size, item_size);
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
      offset += strides[axis];
      if (++index[axis] < shape->dims[axis]) break;
      offset -= strides[axis] * index[axis];
      index[axis] = 0;
    }
  }
}

static Str without_padding(Str text) {
  while (text.size && !text.data[text.size - 1]) text.size--;
  return text;
}

static void close_converter(void *converter) { iconv_close(converter); }

// Items keep their width, since no character takes more than four bytes in UTF-8.
static bool convert_to_utf8(Arena *arena, Str *data, size_t item_size, Error *error) {
  char *result = arena_alloc(arena, data->size, 1);
  iconv_t converter = iconv_open("UTF-8", "UCS-4LE");
  if ((intptr_t)converter == -1) out_of_memory();
  arena_defer(arena, close_converter, converter);
  for (size_t at = 0; at < data->size; at += item_size) {
    char *from = (char *)data->data + at, *to = result + at;
    size_t left = item_size, room = item_size;
    if (iconv(converter, &from, &left, &to, &room) == (size_t)-1)
      return fail(error, "string %zu is not valid Unicode", at / item_size);
  }
  data->data = result;
  return true;
}

static bool decode_strings(Arena *arena, Str data, const Item *item, Tensor *tensor, Error *error) {
  if (item->kind == 'U' && !convert_to_utf8(arena, &data, item->size, error)) return false;
  Str *strings = tensor->data = NEW_ARRAY(arena, Str, tensor_count(tensor));
  for (size_t at = 0; at < data.size; at += item->size, strings++) {
    *strings = str_slice(data, at + item->prefix_size, at + item->size);
    if (item->prefix_size) {
      uint64_t size = 0;
      memcpy(&size, data.data + at, item->prefix_size);
      if (size > strings->size)
        return fail(error, "the size of string %zu is not from 0 to %zu", at / item->size,
                    strings->size);
      strings->size = size;
    } else if (item->kind != 'V') {
      *strings = without_padding(*strings);
    }
  }
  return true;
}

static Str normalised(Arena *arena, Str data, const Item *item, const Shape *shape, bool fortran) {
  size_t unit = item->dtype != DT_STRING ? dtype_size(dtype_real_part(item->dtype))
                : item->kind == 'U'      ? 4
                                         : 1;
  if (!fortran && !item->big_endian && item->dtype != DT_BOOL && (uintptr_t)data.data % unit == 0)
    return data;
  char *copy = arena_alloc_data(arena, data.size);
  if (fortran)
    copy_from_fortran(copy, data.data, shape, item->size);
  else
    memcpy(copy, data.data, data.size);
  if (item->big_endian) reverse_bytes(copy, data.size, unit);
  if (item->dtype == DT_BOOL) normalise_bools(copy, data.size);
  return (Str){copy, data.size};
}

bool npy_decode(Arena *arena, Str content, Tensor *tensor, Error *error) {
  Header header = {0};
  Item item = {0};
  if (!read_header(arena, &content, &header, error) || !read_items(&header, &item, error) ||
      !shape_from_dims(header.dims, &tensor->shape, error))
    return false;
  tensor->dtype = item.dtype;
  size_t size;
  Str data;
  if (__builtin_mul_overflow((size_t)tensor_count(tensor), item.size, &size) ||
      !bytes_read(&content, size, &data))
    return fail(error, "the array is truncated: %zu bytes do not fill shape %s", content.size,
                shape_text(&tensor->shape).text);
  data = normalised(arena, data, &item, &tensor->shape, header.fortran_order);
  if (item.dtype == DT_STRING) return decode_strings(arena, data, &item, tensor, error);
  tensor->data = (void *)data.data;
  return true;
}

// numpy drops the NULs at the end of an `S`. Strings that have any go as `V` if all are of one
// size, and else each behind its size.
static Item string_item(const Str *strings, size_t count) {
  Item item = {.kind = 'S', .size = 1};
  bool sizes_differ = false;
  for (size_t i = 0; i < count; i++) {
    if (strings[i].size > item.size) item.size = strings[i].size;
    if (strings[i].size && !strings[i].data[strings[i].size - 1]) item.kind = 'V';
    sizes_differ |= strings[i].size != strings[0].size;
  }
  if (item.kind == 'V' && sizes_differ) item.prefix_size = sizeof(int64_t);
  item.size += item.prefix_size;
  return item;
}

static Str encode_strings(Arena *arena, const Tensor *tensor, Item *item) {
  const Str *strings = tensor->data;
  size_t count = (size_t)tensor_count(tensor);
  *item = string_item(strings, count);
  char *data = arena_alloc(arena, count, item->size);
  for (size_t i = 0; i < count; i++) {
    char *to = mempcpy(data + i * item->size, &(uint64_t){strings[i].size}, item->prefix_size);
    if (strings[i].size) memcpy(to, strings[i].data, strings[i].size);
  }
  return (Str){data, count * item->size};
}

static Str encode_numbers(Arena *arena, const Tensor *tensor, Item *item) {
  DType dtype = tensor->dtype;
  *item = (Item){.kind = kinds[dtype_class(dtype)], .size = dtype_size(dtype)};
  if (!dtype_is_float(dtype) || numpy_dtype(item->kind, item->size) == dtype)
    return (Str){tensor->data, tensor_size(tensor)};
  item->size = sizeof(float);
  int64_t count = tensor_count(tensor);
  float *data = NEW_ARRAY(arena, float, count);
  for (int64_t i = 0; i < count; i++) data[i] = (float)load_float(dtype, tensor->data, i);
  return (Str){(const char *)data, (size_t)count * sizeof(float)};
}

static Str encode_header(Arena *arena, const Item *item, const Shape *shape) {
  enum { LENGTH_AT = 8, PREFIX = 10, ALIGNMENT = 64 };
  Buffer out = {.arena = arena};
  buffer_append(&out, (Str){MAGIC "\1\0\0\0", PREFIX});
  if (item->prefix_size)
    buffer_printf(&out, "{'descr': [('size', '<i8'), ('bytes', '|V%zu')]",
                  item->size - item->prefix_size);
  else
    buffer_printf(&out, "{'descr': '%c%c%zu'",
                  strchr("SV", item->kind) || item->size == 1 ? '|' : '<', item->kind, item->size);
  buffer_puts(&out, ", 'fortran_order': False, 'shape': (");
  for (int i = 0; i < shape->rank; i++)
    buffer_printf(&out, "%s%" PRId64, i ? ", " : "", shape->dims[i]);
  buffer_puts(&out, shape->rank == 1 ? ",), }" : "), }");
  while ((out.size + 1) % ALIGNMENT) buffer_putc(&out, ' ');
  buffer_putc(&out, '\n');
  uint16_t length = (uint16_t)(out.size - PREFIX);
  memcpy(out.data + LENGTH_AT, &length, sizeof length);
  return buffer_str(&out);
}

bool npy_encode(Arena *arena, const Tensor *tensor, NpyParts *parts, Error *error) {
  Item item;
  if (tensor->dtype == DT_STRING)
    parts->data = encode_strings(arena, tensor, &item);
  else if (dtype_class(tensor->dtype) != CLASS_OTHER)
    parts->data = encode_numbers(arena, tensor, &item);
  else
    return fail(error, "numpy has no type for a %s tensor", dtype_name(tensor->dtype));
  parts->header = encode_header(arena, &item, &tensor->shape);
  return true;
}
