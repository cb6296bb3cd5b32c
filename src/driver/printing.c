#include "driver/printing.h"

#include <stdatomic.h>
#include <stdio.h>

static void (*_Atomic current)(const char *text, size_t size);

void set_printer(void (*printer)(const char *text, size_t size)) { current = printer; }

void print_for_model(Str text) {
  void (*printer)(const char *, size_t) = current;
  if (!text.size) return;
  if (printer)
    printer(text.data, text.size);
  else
    fwrite(text.data, 1, text.size, stderr);
}
