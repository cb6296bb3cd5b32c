// A FlexBuffer is written from its leaves up. A container is a row of cells of one width, each with
// a scalar or the distance back to a child, and is followed by a byte of kind and width for each.
#include "wire/flexbuffer.h"

#include "base/dtype.h"

enum {
  FLEX_UINT = 2,
  FLEX_KEY = 4,
  FLEX_INDIRECT_INT = 6,
  FLEX_INDIRECT_FLOAT = 8,
  FLEX_VECTOR_INT = 11,
  FLEX_VECTOR_STRING = 15,
  FLEX_BLOB = 25,
  FLEX_VECTOR_BOOL = 36,
  MAX_FLEX_DEPTH = 16,
  MAX_TEXT_GROWTH = 64,
};

typedef struct {
  int kind;
  int width;       // Of the child's own cells.
  int64_t content; // An integer, or the child's position.
  double real;
} Cell;
typedef Vec(Cell) Cells;

static bool is_inline(int kind) { return kind <= FLEX_FLOAT || kind == FLEX_BOOL; }

static Cell unsigned_cell(size_t value) { return (Cell){FLEX_UINT, 1, (int64_t)value, 0}; }

// What a cell at `position` holds.
static int64_t cell_number(Cell cell, size_t position) {
  return is_inline(cell.kind) ? cell.content : (int64_t)position - cell.content;
}

static bool cells_fit(Cells cells, size_t start, int width) {
  for (int i = 0; i < cells.count && width < 8; i++) {
    Cell cell = cells.items[i];
    int64_t number = cell_number(cell, start + (size_t)i * (size_t)width);
    int64_t limit = INT64_C(1) << (8 * width - (cell.kind == FLEX_INT));
    if (number >= limit || number < -limit || (cell.kind == FLEX_FLOAT && width < 4)) return false;
  }
  return true;
}

// Returns the width, which is the least that serves.
static int write_cells(Buffer *out, Cells cells) {
  int width = 1;
  while (!cells_fit(cells, (size_t)round_up((int64_t)out->size, width), width)) width *= 2;
  while (out->size % (size_t)width) buffer_putc(out, 0);
  FOR_EACH(cell, cells) {
    int64_t number = cell_number(cell, out->size);
    if (cell.kind == FLEX_FLOAT) store_float(width == 4 ? DT_F32 : DT_F64, &number, 0, cell.real);
    buffer_append(out, (Str){(const char *)&number, (size_t)width});
  }
  return width;
}

static void write_kind(Buffer *out, Cell cell, int row_width) {
  int width = is_inline(cell.kind) ? row_width : cell.width;
  buffer_putc(out, (char)(cell.kind << 2 | __builtin_ctz((unsigned)width)));
}

static Cell write_text(Buffer *out, int kind, Str text) {
  int width =
      kind == FLEX_KEY ? 1 : write_cells(out, LIST_OF(Cells, Cell, unsigned_cell(text.size)));
  Cell cell = {kind, width, (int64_t)out->size, 0};
  buffer_append(out, text);
  buffer_putc(out, 0);
  return cell;
}

// The cells of `header` and the count come before the position that others refer to.
static Cell write_row(Buffer *out, int kind, Cells header, Cells cells) {
  vec_push(out->arena, &header, unsigned_cell((size_t)cells.count));
  vec_extend(out->arena, &header, cells);
  int width = write_cells(out, header);
  return (Cell){kind, width, (int64_t)out->size - (int64_t)cells.count * width, 0};
}

static void swap_with_previous(Cell *cell) {
  Cell previous = cell[-1];
  cell[-1] = *cell;
  *cell = previous;
}

// A reader finds a key by bisection. Maps are short, or come sorted.
static void sort_by_keys(const Buffer *out, Cells keys, Cells cells) {
  for (int i = 1; i < keys.count; i++)
    for (int k = i;
         k && strcmp(out->data + keys.items[k - 1].content, out->data + keys.items[k].content) > 0;
         k--) {
      swap_with_previous(&keys.items[k]);
      swap_with_previous(&cells.items[k]);
    }
}

static Cell write_value(Buffer *out, const FlexValue *value) {
  if (is_inline(value->kind)) return (Cell){value->kind, 1, value->integer, value->real};
  if (value->kind == FLEX_STRING) return write_text(out, FLEX_STRING, value->text);
  Cells header = {0}, keys = {0}, cells = {0};
  FOR_EACH(item, value->items) {
    if (value->kind == FLEX_MAP) vec_push(out->arena, &keys, write_text(out, FLEX_KEY, item.key));
    vec_push(out->arena, &cells, write_value(out, &item));
  }
  if (value->kind == FLEX_MAP) sort_by_keys(out, keys, cells);
  if (value->kind == FLEX_MAP) {
    vec_push(out->arena, &header, write_row(out, FLEX_VECTOR, (Cells){0}, keys));
    vec_push(out->arena, &header, unsigned_cell((size_t)header.items[0].width));
  }
  Cell row = write_row(out, value->kind, header, cells);
  FOR_EACH(cell, cells) write_kind(out, cell, row.width);
  return row;
}

Str flex_encode(Arena *arena, const FlexValue *root) {
  Buffer out = {.arena = arena};
  Cell cell = write_value(&out, root);
  int width = write_cells(&out, LIST_OF(Cells, Cell, cell));
  write_kind(&out, cell, width);
  buffer_putc(&out, (char)width);
  return buffer_str(&out);
}

// Reading. Positions are unsigned, so one before the start is beyond the end.

typedef struct {
  Arena *arena;
  Str bytes;
  // Cells may share a child, so the tree could be far larger than the bytes.
  size_t cells_left, text_left;
  bool is_damaged;
} Decoder;

static Str read_bytes(Decoder *decoder, size_t position, size_t size) {
  Str bytes = decoder->bytes;
  if (position <= bytes.size && size <= bytes.size - position)
    return str_slice(bytes, position, position + size);
  decoder->is_damaged = true;
  return str("");
}

static uint64_t read_cell(Decoder *decoder, size_t position, size_t width) {
  uint64_t bits = 0;
  Str bytes = read_bytes(decoder, position, width);
  decoder->is_damaged |= !width || width > sizeof bits;
  if (!decoder->is_damaged) memcpy(&bits, bytes.data, width);
  return bits;
}

static Str read_key(Decoder *decoder, size_t position) {
  Str rest = read_bytes(decoder, position, decoder->bytes.size - position);
  return (Str){rest.data, strnlen(rest.data, rest.size)};
}

static FlexValue text_value(Decoder *decoder, Str text) {
  decoder->is_damaged |= text.size > decoder->text_left;
  decoder->text_left -= text.size;
  return (FlexValue){FLEX_STRING, .text = text};
}

static FlexValue read_value(Decoder *decoder, size_t position, size_t width, int kind,
                            size_t child_width, int depth);

// `item_kind` is that of all the items, or negative if each has its own.
static FlexValues read_row(Decoder *decoder, size_t start, size_t width, int item_kind, int depth) {
  FlexValues items = {0};
  size_t count = read_cell(decoder, start - width, width);
  decoder->is_damaged |= count > decoder->cells_left || depth > MAX_FLEX_DEPTH;
  decoder->cells_left -= count;
  for (size_t i = 0; i < count && !decoder->is_damaged; i++) {
    int packed =
        item_kind < 0 ? (int)read_cell(decoder, start + count * width + i, 1) : item_kind << 2;
    vec_push(
        decoder->arena, &items,
        read_value(decoder, start + i * width, width, packed >> 2, 1U << (packed & 3), depth + 1));
  }
  return items;
}

static FlexValue read_map(Decoder *decoder, size_t start, size_t width, int depth) {
  FlexValues items = read_row(decoder, start, width, -1, depth);
  size_t keys_at = start - 3 * width - read_cell(decoder, start - 3 * width, width);
  size_t key_width = read_cell(decoder, start - 2 * width, width);
  FlexValues keys = read_row(decoder, keys_at, key_width, FLEX_KEY, depth);
  decoder->is_damaged |= keys.count != items.count;
  for (int i = 0; i < items.count && !decoder->is_damaged; i++)
    items.items[i].key = keys.items[i].text;
  return (FlexValue){FLEX_MAP, .items = items};
}

static FlexValue read_scalar(int kind, uint64_t bits, size_t width) {
  if (kind == FLEX_FLOAT)
    return (FlexValue){FLEX_FLOAT, .real = load_float(width == 8 ? DT_F64 : DT_F32, &bits, 0)};
  int unused = kind == FLEX_INT ? 64 - 8 * (int)width : 0;
  return (FlexValue){kind == FLEX_UINT ? FLEX_INT : (FlexKind)kind,
                     .integer = (int64_t)(bits << unused) >> unused};
}

static FlexValue read_value(Decoder *decoder, size_t position, size_t width, int kind,
                            size_t child_width, int depth) {
  uint64_t bits = read_cell(decoder, position, width);
  size_t child = position - bits;
  if (decoder->is_damaged) return (FlexValue){0};
  if (is_inline(kind)) return read_scalar(kind, bits, width);
  if (kind >= FLEX_INDIRECT_INT && kind <= FLEX_INDIRECT_FLOAT)
    return read_scalar(kind - FLEX_INDIRECT_INT + FLEX_INT, read_cell(decoder, child, child_width),
                       child_width);
  if (kind == FLEX_KEY) return text_value(decoder, read_key(decoder, child));
  if (kind == FLEX_STRING || kind == FLEX_BLOB)
    return text_value(
        decoder, read_bytes(decoder, child, read_cell(decoder, child - child_width, child_width)));
  if (kind == FLEX_MAP) return read_map(decoder, child, child_width, depth);
  decoder->is_damaged |= kind > FLEX_VECTOR_STRING && kind != FLEX_VECTOR_BOOL;
  int item_kind = kind == FLEX_VECTOR ? -1 : kind - FLEX_VECTOR_INT + FLEX_INT;
  return (FlexValue){FLEX_VECTOR, .items = read_row(decoder, child, child_width, item_kind, depth)};
}

bool flex_decode(Arena *arena, Str bytes, FlexValue *root) {
  Decoder decoder = {arena, bytes, bytes.size, MAX_TEXT_GROWTH * bytes.size, false};
  size_t width = read_cell(&decoder, bytes.size - 1, 1);
  int packed = (int)read_cell(&decoder, bytes.size - 2, 1);
  *root = read_value(&decoder, bytes.size - 2 - width, width, packed >> 2, 1U << (packed & 3), 0);
  return !decoder.is_damaged;
}
