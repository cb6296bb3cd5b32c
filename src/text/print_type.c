// The builtin types.
#include "text/float_names.h"
#include "text/writer.h"

void print_types(Printer *printer, Types types) {
  for (int i = 0; i < types.count; i++) {
    if (i) print_text(printer, ", ");
    print_type(printer, types.items[i]);
  }
}

void print_value_types(Printer *printer, Values values) {
  for (int i = 0; i < values.count; i++) {
    if (i) print_text(printer, ", ");
    print_type(printer, values.items[i]->type);
  }
}

void print_functional_type(Printer *printer, const Op *op) {
  bool is_bare = op->results.count == 1 && result_type(op, 0)->kind != TYPE_FUNCTION;
  print_char(printer, '(');
  print_value_types(printer, op->operands);
  print_text(printer, is_bare ? ") -> " : ") -> (");
  print_value_types(printer, op->results);
  if (!is_bare) print_char(printer, ')');
}

static void print_function_type(Printer *printer, Type type) {
  bool is_bare = type->results.count == 1 && type->results.items[0]->kind != TYPE_FUNCTION;
  print_char(printer, '(');
  print_types(printer, type->inputs);
  print_text(printer, is_bare ? ") -> " : ") -> (");
  print_types(printer, type->results);
  if (!is_bare) print_char(printer, ')');
}

static void print_shaped(Printer *printer, const char *opening, Type type) {
  print_text(printer, opening);
  if (type->rank == UNRANKED) print_char(printer, '*');
  print_dims(printer, type->dims);
  if (type->rank) print_char(printer, 'x');
  print_type(printer, type->element);
  if (type->params && type->kind == TYPE_MEMREF) {
    FOR_EACH(param, type->params->items) {
      print_text(printer, ", ");
      print_attr_without_type(printer, param);
    }
  } else if (type->params) {
    print_text(printer, ", ");
    print_attr(printer, type->params);
  }
  print_char(printer, '>');
}

static void print_enclosed(Printer *printer, const char *opening, Types types) {
  print_text(printer, opening);
  print_types(printer, types);
  print_char(printer, '>');
}

static const char *float_name(DType dtype) {
  int i = 0;
  while (float_names[i].dtype != dtype) i++;
  return float_names[i].name;
}

void print_type(Printer *printer, Type type) {
  static const char *const integers[] = {[SIGNLESS] = "i", [SIGNED] = "si", [UNSIGNED] = "ui"};
  if (!type) {
    print_text(printer, "<<NULL TYPE>>");
    return;
  }
  switch (type->kind) {
  case TYPE_NONE: print_text(printer, "none"); break;
  case TYPE_INDEX: print_text(printer, "index"); break;
  case TYPE_INTEGER:
    print_text(printer, integers[type->signedness]);
    print_int(printer, type->width);
    break;
  case TYPE_FLOAT: print_text(printer, float_name(type->dtype)); break;
  case TYPE_COMPLEX: print_enclosed(printer, "complex<", TYPES(type->element)); break;
  case TYPE_TENSOR: print_shaped(printer, "tensor<", type); break;
  case TYPE_VECTOR: print_shaped(printer, "vector<", type); break;
  case TYPE_MEMREF: print_shaped(printer, "memref<", type); break;
  case TYPE_TUPLE: print_enclosed(printer, "tuple<", type->members); break;
  case TYPE_FUNCTION: print_function_type(printer, type); break;
  case TYPE_DIALECT: printer_dialect_type(printer, type); break;
  }
}

void text_format_type(Buffer *out, Type type) {
  print_type(&(Printer){.context = type ? type->context : NULL, .out = out}, type);
}
