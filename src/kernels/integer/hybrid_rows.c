// Rounds the input of a hybrid layer to bytes, and makes rows of operands of them (im2col).
#include "kernels/integer/hybrid.h"
#include "kernels/tuned/rounding.h"

enum { VECTOR_SIZE = sizeof(Floats) };

INLINE Floats round_vectors(const float *from, int64_t left, RowScale scale) {
  Floats whole[4];
  UNROLL for (int v = 0; v < 4; v++) {
    Floats x = left > v * LANES ? v_load_part(from + v * LANES, left - v * LANES) : v_zero();
    x = v_steps(x, scale);
    // Halves go away from zero, as the conversion truncates.
    whole[v] = (Floats) __builtin_convertvector(x + v_with_sign(v_splat(0x1.fffffep-2F), x), Lanes);
  }
  return v_narrow_to_bytes(whole);
}

// It writes whole vectors.
static RowScale round_to_bytes(const HybridLayer *layer, const float *from, int64_t count,
                               char *to) {
  RowScale scale = LEVEL(scale_of_row)(from, count, layer->rounding == INPUT_ASYMMETRIC);
  int64_t i = 0;
  for (; i + VECTOR_SIZE <= count; i += VECTOR_SIZE)
    store_operands((Operand *)(to + i), round_vectors(from + i, VECTOR_SIZE, scale));
  if (i < count) store_operands((Operand *)(to + i), round_vectors(from + i, count - i, scale));
  return scale;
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
  for (int64_t i = start; i < end; i++) {
    char *image = rounding->images + i * image_stride(conv);
    RowScale scale =
        round_to_bytes(&conv->layer, conv->input + i * image_size(conv), image_size(conv), image);
    memcpy(image + image_stride(conv) - sizeof scale, &scale, sizeof scale);
  }
}

void INTEGER_LEVEL(round_images)(const Cpu *cpu, const HybridConv *conv, char *images) {
  if (!is_dense(conv))
    parallel_ranges(cpu->pool, conv->input_shape.batch, 8 * image_size(conv), round_range,
                    &(Rounding){conv, images});
}

// It reads and writes whole vectors.
static RowScale copy_window(const HybridConv *conv, const char *images, int64_t pixel, char *to) {
  ImageShape in = conv->input_shape, out = conv->output_shape;
  FilterShape shape = conv->layer.shape;
  const char *image = images + pixel / (out.height * out.width) * image_stride(conv);
  RowScale scale;
  memcpy(&scale, image + image_stride(conv) - sizeof scale, sizeof scale);
  Floats padding = v_splat_byte((int)plain_clamp(scale.zero, INT8_MIN, INT8_MAX));
  int64_t top = tap_position(conv->y, pixel / out.width % out.height, 0);
  int64_t left = tap_position(conv->x, pixel % out.width, 0);
  for (int64_t row = 0, y = top; row < shape.height; row++, y += conv->y.dilation)
    for (int64_t column = 0, x = left; column < shape.width;
         column++, x += conv->x.dilation, to += in.channels) {
      bool is_inside = y >= 0 && y < in.height && x >= 0 && x < in.width;
      const char *from = is_inside ? image + pixel_offset(in, 0, y, x) : NULL;
      for (int64_t i = 0; i < in.channels; i += VECTOR_SIZE)
        memcpy(to + i, from ? from + i : (const char *)&padding, VECTOR_SIZE);
    }
  return scale;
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

void INTEGER_LEVEL(make_operand_rows)(const HybridConv *conv, const char *images, Span pixels,
                                      OperandRows rows) {
  const int bits = conv->layer.bits, offset = HAS_UNSIGNED_INPUTS ? INT8_MIN : 0;
  const int64_t depth = hybrid_depth(&conv->layer);
  const Floats order = bits == 8   ? operand_order(8)
                       : bits == 4 ? operand_order(4)
                                   : operand_order(2);
  const float unit = (float)weight_unit(bits);
  for (int64_t row = 0; row < span_size(pixels); row++) {
    int64_t pixel = pixels.start + row, first = row - row % TILE_ROWS;
    RowScale scale = is_dense(conv) ? round_to_bytes(&conv->layer, conv->input + pixel * depth,
                                                     depth, rows.bytes)
                                    : copy_window(conv, images, pixel, rows.bytes);
    rows.factors[row] = (RowFactors){(scale.zero - (float)offset) * unit, scale.scale / unit};
    char *to = rows.operands + first * rows.stride + (row - first) * LINE_SIZE;
    const int height = tile_height(span_size(pixels) - first);
    for (int64_t i = 0; i < depth; i += VECTOR_SIZE) {
      Floats shuffled = v_shuffle_bytes(v_load_byte_run(rows.bytes + i, VECTOR_SIZE), order);
      make_operands((Operand *)(to + operand_offset(height, i * (int64_t)sizeof(Operand))),
                    (const char *)&shuffled, VECTOR_SIZE, false, offset);
    }
  }
}
