// The types and attributes of dialects. A body that is a name, with or without `<...>` after it,
// follows a dot; any other goes in angle brackets.
#include <ctype.h>

#include "text/builtin_names.h"
#include "text/writer.h"

static const Dialect *dialect_of(const Printer *printer, const char *name) {
  return dialect_named(printer->context, (Str){name, strcspn(name, ".")});
}

// Returns where the body starts.
static size_t open_body(Printer *printer, const Dialect *dialect) {
  print_text(printer, dialect->name);
  print_char(printer, '.');
  printer->open_bodies++;
  return printer->out->size;
}

static void close_body(Printer *printer, size_t start) {
  printer->open_bodies--;
  Buffer *out = printer->out;
  const char *at = out->data + start, *end = out->data + out->size;
  while (at < end && (isalnum((unsigned char)*at) || *at == '.' || *at == '_')) at++;
  if (at == end || (*at == '<' && end[-1] == '>')) return;
  out->data[start - 1] = '<';
  print_char(printer, '>');
}

void printer_dialect_type(Printer *printer, Type type) {
  const Dialect *dialect = dialect_of(printer, type->name);
  print_char(printer, '!');
  if (!dialect || !dialect->print_type) {
    print_str(printer, type->params ? type->params->text : str(type->name));
    return;
  }
  size_t start = open_body(printer, dialect);
  dialect->print_type(printer, type);
  close_body(printer, start);
}

void printer_dialect_attr(Printer *printer, Attr attr) {
  Str first = attr->items.count && attr->items.items[0] ? attr->items.items[0]->text : attr->text;
  const Dialect *dialect = dialect_of(printer, attr->text.data);
  if (attr_is_dialect(attr, VERBATIM_ATTR)) {
    print_str(printer, first);
  } else if (attr_is_dialect(attr, DENSE_RESOURCE_ATTR)) {
    print_text(printer, "dense_resource<");
    printer_name(printer, attr->items.count ? first : str(ELIDED_RESOURCE));
    print_char(printer, '>');
  } else if (!dialect || !dialect->print_attr) {
    print_char(printer, '#');
    print_str(printer, first);
  } else {
    print_char(printer, '#');
    size_t start = open_body(printer, dialect);
    dialect->print_attr(printer, attr);
    close_body(printer, start);
  }
}
