// Parses records of comma-separated values (RFC 4180), each into one row of its columns.
#include <inttypes.h>

#include "runtime/reference/text.h"

typedef struct {
  Call *call;
  char delimiter;
  bool has_quotes;
  int64_t record;
  Str rest;
  bool is_done; // The last field has been read.
} Reader;

static void expect(const Reader *reader, bool condition, const char *complaint) {
  require(reader->call, condition, "record %" PRId64 " %s", reader->record, complaint);
}

// Moves past the field of that size, and its delimiter.
static void skip_field(Reader *reader, size_t size) {
  reader->is_done = size == reader->rest.size;
  reader->rest = str_slice(reader->rest, size + !reader->is_done, reader->rest.size);
}

static Str read_plain_field(Reader *reader) {
  Str rest = reader->rest;
  size_t size = 0;
  for (char byte; size < rest.size && (byte = rest.data[size]) != reader->delimiter; size++)
    expect(reader, byte != '\n' && byte != '\r' && (byte != '"' || !reader->has_quotes),
           "has a quote or a line break in a field without quotes");
  skip_field(reader, size);
  return str_slice(rest, 0, size);
}

static Str read_quoted_field(Reader *reader) {
  Str rest = reader->rest;
  size_t end = 1, escapes = 0;
  for (;; end += 2, escapes++) {
    const char *quote = memchr(rest.data + end, '"', rest.size - end);
    expect(reader, quote, "has a quote that is not closed");
    end = (size_t)(quote - rest.data);
    if (end + 1 == rest.size || quote[1] == reader->delimiter) break;
    expect(reader, quote[1] == '"', "has a quote within a field that is not doubled");
  }
  skip_field(reader, end + 1);
  if (!escapes) return str_slice(rest, 1, end);
  char *text = arena_alloc(call_text_arena(reader->call), end, 1), *to = text;
  for (size_t i = 1; i < end; i += 1 + (rest.data[i] == '"')) *to++ = rest.data[i];
  return (Str){text, (size_t)(to - text)};
}

static bool is_line_break(char byte) { return byte == '\n' || byte == '\r'; }

static Str read_field(Reader *reader) {
  while (reader->rest.size && is_line_break(*reader->rest.data))
    reader->rest = str_slice(reader->rest, 1, reader->rest.size);
  return reader->has_quotes && reader->rest.size && *reader->rest.data == '"'
             ? read_quoted_field(reader)
             : read_plain_field(reader);
}

static void store_field(const Reader *reader, int column, Str field, Str missing) {
  Call *call = reader->call;
  Tensor *result = call->out[column];
  if (field.size && !str_equal(field, missing)) {
    store_number(result, reader->record, parse_number(call, field, result->dtype));
    return;
  }
  const Tensor *fallback = call->in[1 + column];
  require(call, tensor_count(fallback), "record %" PRId64 " lacks field %d, which has no default",
          reader->record, column);
  memcpy(element_at(result, reader->record), fallback->data, dtype_size(result->dtype));
}

static void parse_csv_shape(Call *call) {
  call_expect_dtype(call, 0, DT_STRING);
  require(call, call->in_count == 1 + call->out_count, "each column needs a list of defaults");
  require(call, param_string(call->params, "field_delim").size == 1,
          "field_delim must be one byte");
  Ints selected = param_ints(call->params, "select_cols");
  require(call, !selected.count || selected.count == call->out_count,
          "select_cols must have an item for each column");
  for (int i = 0; i < selected.count; i++)
    require(call, selected.items[i] > (i ? selected.items[i - 1] : -1), "select_cols must rise");
  for (int i = 0; i < call->out_count; i++) {
    call_domain(call, 1 + i);
    require(call, dims_product(dims_of(call->in[1 + i])) <= 1, "column %d has several defaults", i);
    call_result(call, i, call->in[1 + i]->dtype, dims_of(call->in[0]));
  }
}

static void parse_csv(Call *call) {
  Ints selected = param_ints(call->params, "select_cols");
  Str missing = param_string(call->params, "na_value");
  Reader reader = {call, *param_string(call->params, "field_delim").data,
                   .has_quotes = param_bool(call->params, "use_quote_delim")};
  for (int64_t count = tensor_count(call->in[0]); reader.record < count; reader.record++) {
    Str *line = &reader.rest;
    *line = ((const Str *)call->in[0]->data)[reader.record];
    while (line->size && is_line_break(line->data[line->size - 1])) line->size--;
    reader.is_done = !line->size;
    for (int64_t position = 0, column = 0; column < call->out_count; position++) {
      expect(&reader, !reader.is_done, "has too few fields");
      Str field = read_field(&reader);
      if (!selected.count || selected.items[column] == position)
        store_field(&reader, (int)column++, field, missing);
    }
    expect(&reader, reader.is_done || selected.count, "has too many fields");
  }
}

const Kernel csv_kernels[] = {{"exec.parse_csv", parse_csv_shape, .run = parse_csv}, {0}};
