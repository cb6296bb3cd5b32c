// Tensor constants.
#include "base/file.h"
#include "ir/lazy.h"
#include "text/builtin_names.h"
#include "text/decimal.h"
#include "text/writer.h"

enum { DEFAULT_HEX_LIMIT = 100 };

static void print_float_at(Printer *printer, DType dtype, const char *data) {
  uint64_t bits = 0;
  memcpy(&bits, data, dtype_size(dtype));
  decimal_append(printer->out, dtype, bits);
}

static void print_element(Printer *printer, Attr dense, int64_t index) {
  DType dtype = dense_dtype(dense), part = dtype_real_part(dtype);
  const char *data = dense_element(dense, index);
  switch (dtype_class(dtype)) {
  case CLASS_BOOL: print_text(printer, *data ? "true" : "false"); break;
  case CLASS_SIGNED: print_int(printer, load_int(dtype, data, 0)); break;
  case CLASS_UNSIGNED: printer_unsigned(printer, load_int(dtype, data, 0)); break;
  case CLASS_FLOAT: print_float_at(printer, dtype, data); break;
  case CLASS_COMPLEX:
    print_char(printer, '(');
    print_float_at(printer, part, data);
    print_char(printer, ',');
    print_float_at(printer, part, data + dtype_size(part));
    print_char(printer, ')');
    break;
  case CLASS_OTHER: print_string(printer, dense_string(dense, index)); break;
  }
}

// How many of the nested lists start at that element, or end before it.
static int lists_starting_at(Ints dims, int64_t index) {
  int count = 0;
  for (int axis = dims.count - 1; axis >= 0 && index % dims.items[axis] == 0; axis--, count++)
    index /= dims.items[axis];
  return count;
}

// It does not recurse, since the rank of a type has no limit.
static void print_nested(Printer *printer, Attr dense) {
  int brackets = dense->type->rank;
  for (int64_t index = 0, count = dense_count(dense); index < count; index++) {
    if (index) print_text(printer, ", ");
    for (int i = 0; i < brackets; i++) print_char(printer, '[');
    print_element(printer, dense, index);
    brackets = lists_starting_at(dense->type->dims, index + 1);
    for (int i = 0; i < brackets; i++) print_char(printer, ']');
    printer_drain(printer);
  }
}

// MLIR stores an integer in the fewest whole bytes that hold it, with zeros above its width.
static Str raw_bytes(Arena *arena, Attr dense) {
  Type element = dense->type->element;
  if (fills_storage(element)) return (Str){dense_data_in(arena, dense), dense->size};
  int64_t count = dense_count(dense), size = divide_up(element->width, 8);
  char *bytes = arena_alloc(arena, count, size);
  for (int64_t i = 0; i < count; i++) {
    uint64_t value = dense_int(dense, i) & (((uint64_t)1 << element->width) - 1);
    memcpy(bytes + i * size, &value, size);
  }
  return (Str){bytes, count * size};
}

// Versions of MLIR differ on how they pack i1 in hex, and all read it as a list.
static bool prints_as_hex(const Printer *printer, Attr dense) {
  const PrintOptions *options = &printer->options;
  int64_t limit = options->set_hex_limit ? options->hex_limit : DEFAULT_HEX_LIMIT;
  DType dtype = dense_dtype(dense);
  return limit >= 0 && dense_count(dense) > limit && dtype != DT_STRING && dtype != DT_BOOL &&
         dense->type->element->width <= 64;
}

static void print_elements(Printer *printer, Attr dense, bool may_be_hex) {
  if (!dense_count(dense)) return;
  if (dense->is_splat || dense_count(dense) == 1) {
    print_element(printer, dense, 0);
  } else if (may_be_hex && prints_as_hex(printer, dense)) {
    Arena *scratch = arena_create(dense->context->arena);
    Str bytes = raw_bytes(scratch, dense);
    print_hex_string(printer, bytes);
    file_forget(bytes);
    arena_destroy(scratch);
  } else {
    print_nested(printer, dense);
  }
}

static bool print_if_elided(Printer *printer, Attr dense) {
  bool is_elided = printer->options.elide_elements && !dense->is_splat &&
                   dense_count(dense) > printer->options.element_limit;
  if (is_elided) print_text(printer, "dense_resource<" ELIDED_RESOURCE ">");
  return is_elided;
}

void printer_dense(Printer *printer, Attr attr) {
  if (print_if_elided(printer, attr)) return;
  print_text(printer, "dense<");
  print_elements(printer, attr, true);
  print_char(printer, '>');
}

void printer_sparse(Printer *printer, Attr attr) {
  Attr indices = attr->items.items[0], values = attr->items.items[1];
  if (print_if_elided(printer, indices) || print_if_elided(printer, values)) return;
  print_text(printer, "sparse<");
  if (dense_count(indices)) {
    print_elements(printer, indices, false);
    print_text(printer, ", ");
    print_elements(printer, values, true);
  }
  print_char(printer, '>');
}

void printer_dense_array(Printer *printer, Attr attr) {
  print_text(printer, "array<");
  print_type(printer, attr->type->element);
  for (int64_t i = 0, count = dense_count(attr); i < count; i++) {
    print_text(printer, i ? ", " : ": ");
    print_element(printer, attr, i);
  }
  print_char(printer, '>');
}
