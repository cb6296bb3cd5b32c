// Rounds the input of a hybrid layer to bytes, and makes rows of operands of them (im2col).
#include "kernels/integer/hybrid.h"
#include "kernels/tuned/rounding.h"

enum { VECTOR_SIZE = sizeof(Floats) };

// As FOR_VECTORS, for the vector of bytes at `at`.
#define FOR_BYTE_VECTORS(count, ...)                                                               \
  do {                                                                                             \
    int64_t at = 0;                                                                                \
    for (const int64_t left UNUSED = VECTOR_SIZE; at + VECTOR_SIZE <= (count); at += VECTOR_SIZE)  \
      __VA_ARGS__;                                                                                 \
    for (const int64_t left UNUSED = (count)-at; at < (count); at += VECTOR_SIZE) __VA_ARGS__;     \
  } while (0)

INLINE Floats round_vectors(const float *from, int64_t left, RowScale scale) {
  Floats whole[4];
  UNROLL for (int v = 0; v < 4; v++) {
    whole[v] = v_zero();
    if (left <= v * LANES) continue;
    Floats x = v_steps(v_load_part(from + v * LANES, left - v * LANES), scale);
    // Halves go away from zero, as the conversion truncates.
    whole[v] = (Floats) __builtin_convertvector(x + v_with_sign(v_splat(0x1.fffffep-2F), x), Lanes);
  }
  return v_narrow_to_bytes(whole);
}

static int64_t image_size(const HybridConv *conv) {
  return conv->input_shape.height * conv->input_shape.width * conv->input_shape.channels;
}

// Each image's bytes are followed by its scale.
static int64_t image_stride(const HybridConv *conv) { return round_up(image_size(conv), 64) + 64; }

static bool is_dense(const HybridConv *conv) {
  ImageShape in = conv->input_shape, out = conv->output_shape;
  return in.height * in.width == 1 && out.height * out.width == 1 && !conv->y.padding &&
         !conv->x.padding && hybrid_depth(&conv->layer) == in.channels;
}

size_t INTEGER_LEVEL(rounded_images_size)(const HybridConv *conv) {
  return is_dense(conv) ? 0 : conv->input_shape.batch * image_stride(conv);
}

typedef struct {
  const HybridConv *conv;
  char *images;
} Rounding;

static void round_range(void *context, int64_t start, int64_t end, int slot UNUSED) {
  const Rounding *rounding = context;
  const HybridConv *conv = rounding->conv;
  const int64_t size = image_size(conv);
  for (int64_t i = start; i < end; i++) {
    char *image = rounding->images + i * image_stride(conv);
    const float *from = conv->input + i * size;
    RowScales scales;
    LEVEL(scale_rows)(from, 1, size, conv->layer.rounding == INPUT_ASYMMETRIC, &scales);
    RowScale scale = scale_of_row(&scales, 0);
    FOR_BYTE_VECTORS(
        size, store_operands((Operand *)(image + at), round_vectors(from + at, left, scale)));
    memcpy(image + image_stride(conv) - sizeof scale, &scale, sizeof scale);
  }
}

void INTEGER_LEVEL(round_images)(const Cpu *cpu, const HybridConv *conv, char *images) {
  if (!is_dense(conv))
    parallel_ranges(cpu->pool, conv->input_shape.batch, 8 * image_size(conv), round_range,
                    &(Rounding){conv, images});
}

// These two read and write whole vectors.
INLINE void copy_bytes(char *to, const char *from, int64_t count) {
  for (int64_t i = 0; i < count; i += VECTOR_SIZE) memcpy(to + i, from + i, VECTOR_SIZE);
}

INLINE void copy_window(const HybridConv *conv, const char *image, Floats padding, int64_t top,
                        int64_t left, char *to) {
  const ImageShape in = conv->input_shape;
  const FilterShape shape = conv->layer.shape;
  const bool is_one_run = conv->x.dilation == 1 && left >= 0 && left + shape.width <= in.width;
  const int64_t runs = is_one_run ? 1 : shape.width,
                size = (is_one_run ? shape.width : 1) * in.channels;
  for (int64_t row = 0, y = top; row < shape.height; row++, y += conv->y.dilation)
    for (int64_t run = 0, x = left; run < runs; run++, x += conv->x.dilation, to += size)
      if (y >= 0 && y < in.height && x >= 0 && x < in.width)
        copy_bytes(to, image + pixel_offset(in, 0, y, x), size);
      else
        for (int64_t i = 0; i < size; i += VECTOR_SIZE) memcpy(to + i, &padding, VECTOR_SIZE);
}

INLINE Floats operand_order(int bits) {
  const int per_word = 32 / bits;
  uint8_t indices[VECTOR_SIZE];
  UNROLL for (int part = 0; part < VECTOR_SIZE; part += 16) {
    UNROLL for (int i = 0; i < 16; i++) indices[part + i] =
        i / per_word * per_word + i % PER_WORD * operand_words(bits) + i % per_word / PER_WORD;
  }
  return v_load_byte_run(indices, VECTOR_SIZE);
}

enum { OPERAND_OFFSET = HAS_UNSIGNED_INPUTS ? INT8_MIN : 0 };

// Where one row goes.
typedef struct {
  char *start;
  int height;
} RowPlace;

// It also sets the row's factors.
INLINE RowPlace open_row(const HybridLayer *layer, OperandRows rows, int64_t row, int64_t count,
                         RowScale scale) {
  const float unit = (float)weight_unit(layer->bits);
  const int64_t first = row - row % TILE_ROWS;
  rows.factors[row] = (RowFactors){(scale.zero - OPERAND_OFFSET) * unit, scale.scale * (1 / unit)};
  return (RowPlace){rows.operands + first * rows.stride + (row - first) * LINE_SIZE,
                    tile_height(count - first)};
}

INLINE void put_bytes(RowPlace place, int64_t at, Floats bytes, Floats order) {
  Floats shuffled = v_shuffle_bytes(bytes, order);
  char *to = place.start + operand_offset(place.height, at * (int64_t)sizeof(Operand));
  make_operands((Operand *)to, (const char *)&shuffled, VECTOR_SIZE, false, OPERAND_OFFSET);
}

static void make_dense_rows(const HybridConv *conv, Span pixels, OperandRows rows, Floats order) {
  const HybridLayer layer = conv->layer;
  const int64_t depth = layer.shape.inputs, count = span_size(pixels);
  const float *from = conv->input + pixels.start * depth;
  RowScales scales;
  for (int64_t row = 0; row < count; row++, from += depth) {
    if (row % LANES == 0) LEVEL(scale_rows)
    (from, min_int(count - row, LANES), depth, layer.rounding == INPUT_ASYMMETRIC, &scales);
    RowScale scale = scale_of_row(&scales, row % LANES);
    RowPlace place = open_row(&layer, rows, row, count, scale);
    FOR_BYTE_VECTORS(depth, put_bytes(place, at, round_vectors(from + at, left, scale), order));
  }
}

// The windows of a tile are all copied first, since a load would wait for stores that it straddles.
static void make_window_rows(const HybridConv *shared, const char *images, Span pixels,
                             OperandRows rows, Floats order) {
  const HybridConv conv = *shared;
  const ImageShape out = conv.output_shape;
  const int64_t depth = hybrid_depth(&conv.layer), count = span_size(pixels),
                stride = image_stride(&conv);
  int64_t x = pixels.start % out.width, y = pixels.start / out.width % out.height;
  const char *image = images + pixels.start / out.width / out.height * stride;
  for (int64_t first = 0; first < count; first += TILE_ROWS) {
    RowPlace places[TILE_ROWS];
    const int64_t height = min_int(count - first, TILE_ROWS);
    for (int64_t row = 0; row < height; row++) {
      RowScale scale;
      memcpy(&scale, image + stride - sizeof scale, sizeof scale);
      places[row] = open_row(&conv.layer, rows, first + row, count, scale);
      copy_window(&conv, image, v_splat_byte((int)scale.zero), tap_position(conv.y, y, 0),
                  tap_position(conv.x, x, 0), rows.bytes + row * rows.stride);
      if (++x == out.width) x = 0, y++;
      if (y == out.height) y = 0, image += stride;
    }
    for (int64_t row = 0; row < height; row++)
      for (int64_t at = 0; at < depth; at += VECTOR_SIZE)
        put_bytes(places[row], at,
                  v_load_byte_run(rows.bytes + row * rows.stride + at, VECTOR_SIZE), order);
  }
}

void INTEGER_LEVEL(make_operand_rows)(const HybridConv *conv, const char *images, Span pixels,
                                      OperandRows rows) {
  const int bits = conv->layer.bits;
  Floats order = bits == 8 ? operand_order(8) : bits == 4 ? operand_order(4) : operand_order(2);
  if (is_dense(conv))
    make_dense_rows(conv, pixels, rows, order);
  else
    make_window_rows(conv, images, pixels, rows, order);
}
