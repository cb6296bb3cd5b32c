// Numbers, strings and names.
#include "base/floats.h"
#include "text/decimal.h"
#include "text/hex.h"
#include "text/reader.h"
#include "text/writer.h"

// Small enough to stay in the cache.
enum { DRAIN_SIZE = 128 << 10 };

void printer_flush(Printer *printer) {
  fwrite(printer->out->data, 1, printer->out->size, printer->stream);
  printer->out->size = 0;
}

void printer_drain(Printer *printer) {
  if (printer->stream && !printer->open_bodies && printer->out->size >= DRAIN_SIZE)
    printer_flush(printer);
}

void print_str(Printer *printer, Str text) { buffer_append(printer->out, text); }

void print_text(Printer *printer, const char *text) {
  for (; *text; text++) print_char(printer, *text);
}

void print_format(Printer *printer, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  buffer_vprintf(printer->out, pattern, arguments);
  va_end(arguments);
}

void printer_unsigned(Printer *printer, uint64_t value) {
  char digits[20];
  int count = 0;
  do digits[count++] = (char)('0' + value % 10);
  while (value /= 10);
  while (count) print_char(printer, digits[--count]);
}

void print_int(Printer *printer, int64_t value) {
  if (value < 0) print_char(printer, '-');
  printer_unsigned(printer, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void print_float(Printer *printer, double value) {
  decimal_append(printer->out, DT_F64, float_to_bits(DT_F64, value));
}

static void print_hex(Printer *printer, const char *bytes, size_t size) {
  hex_encode(bytes, size, buffer_reserve(printer->out, 2 * size));
  printer->out->size += 2 * size;
}

void print_string(Printer *printer, Str text) {
  print_char(printer, '"');
  for (size_t i = 0; i < text.size; i++) {
    char c = text.data[i];
    bool is_printable = c >= ' ' && c <= '~' && c != '"';
    if (!is_printable || c == '\\') print_char(printer, '\\');
    if (is_printable)
      print_char(printer, c);
    else
      print_hex(printer, &c, 1);
  }
  print_char(printer, '"');
}

void print_hex_string(Printer *printer, Str bytes) {
  print_text(printer, "\"0x");
  for (size_t done = 0; done < bytes.size; done += DRAIN_SIZE / 2) {
    print_hex(printer, bytes.data + done, min_int((int64_t)(bytes.size - done), DRAIN_SIZE / 2));
    printer_drain(printer);
  }
  print_char(printer, '"');
}

void printer_name(Printer *printer, Str name) {
  if (is_bare_identifier(name))
    print_str(printer, name);
  else
    print_string(printer, name);
}

void print_symbol_name(Printer *printer, Str name) {
  print_char(printer, '@');
  printer_name(printer, name);
}

void print_int_list(Printer *printer, Ints values) {
  print_char(printer, '[');
  for (int i = 0; i < values.count; i++) {
    if (i) print_text(printer, ", ");
    print_int(printer, values.items[i]);
  }
  print_char(printer, ']');
}

void print_dims(Printer *printer, Ints dims) {
  for (int i = 0; i < dims.count; i++) {
    if (i) print_char(printer, 'x');
    if (dims.items[i] == DYNAMIC)
      print_char(printer, '?');
    else
      print_int(printer, dims.items[i]);
  }
}

void print_newline(Printer *printer) {
  print_char(printer, '\n');
  for (int i = 0; i < printer->indent; i++) print_char(printer, ' ');
}
