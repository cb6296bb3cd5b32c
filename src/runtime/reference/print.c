// What a model's logging needs: the text of a tensor, the printer and the time.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "runtime/reference/text.h"
#include "runtime/runner.h"

// With the digits that the type always keeps, or with all if those do not give the number back.
static void put_real(Buffer *out, double x, bool is_double) {
  char text[32];
  snprintf(text, sizeof text, "%.*g", is_double ? 15 : 6, x);
  if (x != (is_double ? strtod(text, NULL) : strtof(text, NULL)))
    snprintf(text, sizeof text, "%.*g", is_double ? 17 : 9, x);
  buffer_puts(out, text);
}

static void put_quoted(Buffer *out, Str text) {
  static const char special[] = "\n\r\t\"'\\", escapes[] = "nrt\"'\\";
  buffer_putc(out, '"');
  for (size_t i = 0; i < text.size; i++) {
    unsigned char byte = (unsigned char)text.data[i];
    const char *found = byte ? strchr(special, byte) : NULL;
    if (found)
      buffer_printf(out, "\\%c", escapes[found - special]);
    else if (byte < ' ' || byte == 0x7f)
      buffer_printf(out, "\\%03o", byte);
    else
      buffer_putc(out, (char)byte);
  }
  buffer_putc(out, '"');
}

static void put_element(Buffer *out, const Tensor *x, int64_t index) {
  Domain domain = domain_of(x->dtype);
  Number number = domain ? load_number(x, index) : (Number){0};
  if (domain == DOMAIN_STRING)
    put_quoted(out, number.s);
  else if (domain == DOMAIN_INTEGER)
    buffer_printf(out, x->dtype == DT_U64 ? "%" PRIu64 : "%" PRId64, number.i);
  else if (domain == DOMAIN_REAL)
    put_real(out, number.f, x->dtype == DT_F64);
  else if (domain == DOMAIN_COMPLEX)
    buffer_printf(out, "(%g%+gj)", creal(number.c), cimag(number.c));
  else
    buffer_putc(out, '?');
}

static void put_gap(Buffer *out, int axis, int rank) {
  for (int i = axis + 1; i < rank; i++) buffer_putc(out, '\n');
  buffer_printf(out, "%*s", axis + 1 < rank ? axis + 1 : 1, "");
}

// `index` counts the slices that the axes before `axis` pick out.
static void put_slice(Buffer *out, const Tensor *x, int axis, int64_t index, int64_t shown) {
  if (axis == x->shape.rank) {
    put_element(out, x, index);
    return;
  }
  int64_t size = x->shape.dims[axis];
  buffer_putc(out, '[');
  for (int64_t i = 0; i < size; i++) {
    if (i || !shown) put_gap(out, axis, x->shape.rank);
    if (i == shown && size - shown > shown) {
      buffer_puts(out, "...");
      i = size - shown - 1;
    } else {
      put_slice(out, x, axis + 1, index * size + i, shown);
    }
  }
  buffer_putc(out, ']');
}

static void summary_shape(Call *call) { call_result(call, 0, DT_STRING, NO_INTS); }

static void summary(Call *call) {
  const Tensor *x = call->in[0];
  int64_t shown = param_int(call->params, "summarize");
  shown = shown < 0 ? tensor_count(x) : min_int(shown, tensor_count(x));
  Buffer text = {.arena = call->arena};
  if (x->shape.rank || shown)
    put_slice(&text, x, 0, 0, shown);
  else
    buffer_puts(&text, "...");
  *(Str *)call->out[0]->data = call_keep_text(call, &text);
}

static void print_shape(Call *call) {
  call_expect_dtype(call, 0, DT_STRING);
  call_single(call, 0);
}

static const void *start_count(Call *call) {
  _Atomic int64_t **count = NEW(call->arena, _Atomic int64_t *);
  *count = NEW(call->arena, _Atomic int64_t);
  return (const void *)count;
}

static void print(Call *call) {
  int64_t limit = param_int(call->params, "limit");
  int64_t earlier = atomic_fetch_add(*(_Atomic int64_t *const *)call->prepared, 1);
  const Program *program = call->runner->program;
  if (program->print && (limit < 0 || earlier < limit))
    program->print(*(const Str *)call->in[0]->data);
}

static void clock_shape(Call *call) { call_result(call, 0, DT_F64, NO_INTS); }

static void read_clock(Call *call) {
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  *(double *)call->out[0]->data = (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

const Kernel print_kernels[] = {
    {"exec.string_summary", summary_shape, summary, .takes_unranked = true},
    {"exec.print", print_shape, print, .prepare = start_count, .takes_unranked = true},
    {"exec.clock", clock_shape, .run = read_clock},
    {0},
};
