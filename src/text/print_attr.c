// The builtin attributes, but for tensor constants.
#include "ir/weights.h"
#include "text/decimal.h"
#include "text/writer.h"

typedef enum { TYPE_ALWAYS, TYPE_UNLESS_DEFAULT, TYPE_NEVER } TypeSuffix;

static void print_with_suffix(Printer *printer, Attr attr, TypeSuffix suffix);

void printer_entry(Printer *printer, NamedAttr entry) {
  printer_name(printer, str(entry.name));
  if (entry.value->kind == ATTR_UNIT) return;
  print_text(printer, " = ");
  print_attr(printer, entry.value);
}

static bool is_listed(const char *name, const char *const *names) {
  for (; names && *names; names++)
    if (strcmp(name, *names) == 0) return true;
  return false;
}

// Returns whether it printed anything.
static bool print_entries(Printer *printer, const char *opening, Attr dict,
                          const char *const *elided) {
  bool any = false;
  if (!dict) return false;
  FOR_EACH(entry, dict->entries) {
    if (is_listed(entry.name, elided)) continue;
    print_text(printer, any ? ", " : opening);
    printer_entry(printer, entry);
    any = true;
  }
  if (any) print_char(printer, '}');
  return any;
}

void print_attrs(Printer *printer, Attr dict, const char *const *elided) {
  print_entries(printer, " {", dict, elided);
}

void print_keyword_attrs(Printer *printer, Attr dict, const char *const *elided) {
  print_entries(printer, " attributes {", dict, elided);
}

static void print_array(Printer *printer, Attrs items) {
  print_char(printer, '[');
  for (int i = 0; i < items.count; i++) {
    if (i) print_text(printer, ", ");
    print_with_suffix(printer, items.items[i], TYPE_UNLESS_DEFAULT);
  }
  print_char(printer, ']');
}

static void print_symbol_ref(Printer *printer, Attr symbol) {
  print_symbol_name(printer, symbol->text);
  FOR_EACH(nested, symbol->items) {
    print_text(printer, "::");
    print_symbol_name(printer, nested->text);
  }
}

// Returns the type that would follow it, or NULL.
static Type print_bare(Printer *printer, Attr attr, bool omit_default_type) {
  switch (attr->kind) {
  case ATTR_UNIT: print_text(printer, "unit"); break;
  case ATTR_INT:
    if (attr_is_bool(attr)) {
      print_text(printer, attr->integer ? "true" : "false");
      return NULL;
    }
    if (attr->type->signedness == UNSIGNED)
      printer_unsigned(printer, attr->integer);
    else
      print_int(printer, attr->integer);
    return omit_default_type && attr->type->dtype == DT_I64 ? NULL : attr->type;
  case ATTR_FLOAT: {
    bool is_decimal = decimal_append(printer->out, attr->type->dtype, attr->integer);
    return omit_default_type && is_decimal && attr->type->dtype == DT_F64 ? NULL : attr->type;
  }
  case ATTR_STRING: print_string(printer, attr->text); break;
  case ATTR_TYPE: print_type(printer, attr->type); return NULL;
  case ATTR_ARRAY: print_array(printer, attr->items); break;
  case ATTR_DICT:
    if (!print_entries(printer, "{", attr, NULL)) print_text(printer, "{}");
    break;
  case ATTR_SYMBOL: print_symbol_ref(printer, attr); break;
  case ATTR_DENSE: printer_dense(printer, attr); break;
  case ATTR_SPARSE: printer_sparse(printer, attr); break;
  case ATTR_DENSE_ARRAY: printer_dense_array(printer, attr); return NULL;
  case ATTR_DIALECT: printer_dialect_attr(printer, attr); break;
  }
  return attr->type;
}

// MLRT's constants are strings that hold a TensorProto.
static bool may_have_alias(Attr attr) {
  return holds_weights(attr) || (attr->kind == ATTR_STRING && attr->text.size >= MIN_WEIGHTS_SIZE);
}

static void print_weight_alias(Printer *printer, int64_t number) {
  print_text(printer, "#weights");
  print_int(printer, number);
}

void printer_weight_aliases(Printer *printer, Op *root) {
  PtrMap seen = {.arena = printer->arena};
  int64_t count = 0;
  FOR_NESTED_OPS(op, root) {
    FOR_EACH(entry, op->attrs->entries) {
      Attr attr = entry.value;
      if (!may_have_alias(attr) || map_add(&seen, attr) || map_has(&printer->weight_aliases, attr))
        continue;
      print_weight_alias(printer, count);
      print_text(printer, " = ");
      print_attr(printer, attr);
      print_char(printer, '\n');
      map_put_index(&printer->weight_aliases, attr, count++);
    }
  }
}

static void print_with_suffix(Printer *printer, Attr attr, TypeSuffix suffix) {
  if (!attr) {
    print_text(printer, "<<NULL ATTRIBUTE>>");
    return;
  }
  if (may_have_alias(attr) && suffix != TYPE_NEVER && map_has(&printer->weight_aliases, attr)) {
    print_weight_alias(printer, map_get_index(&printer->weight_aliases, attr));
    return;
  }
  Type type = print_bare(printer, attr, suffix == TYPE_UNLESS_DEFAULT);
  if (!type || suffix == TYPE_NEVER) return;
  print_text(printer, " : ");
  print_type(printer, type);
}

void print_attr(Printer *printer, Attr attr) { print_with_suffix(printer, attr, TYPE_ALWAYS); }

void print_attr_without_type(Printer *printer, Attr attr) {
  print_with_suffix(printer, attr, TYPE_NEVER);
}

void text_format_attr(Buffer *out, Attr attr) {
  print_attr(&(Printer){.context = attr ? attr->context : NULL, .out = out}, attr);
}
