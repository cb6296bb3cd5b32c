// Lowers the custom ops that LiteRT registers, and the three of MediaPipe that XNNPACK runs. One
// whose operands or options do not fit stays as it is.
#include "convert/tfl_to_exec/custom.h"

#include "convert/tfl_to_exec/expander.h"

double custom_option(const FlexValue *options, const char *key, double fallback) {
  FOR_EACH(item, options->items)
    if (str_is(item.key, key) && item.kind != FLEX_NULL)
      return item.kind == FLEX_FLOAT ? item.real : (double)item.integer;
  return fallback;
}

int custom_int(const FlexValue *options, const char *key, int fallback) {
  return (int)fmin(fmax(custom_option(options, key, fallback), INT32_MIN), INT32_MAX);
}

static Str option_bytes(const Op *op) { return tfl_attr_text(op_attr(op, "custom_option")); }

static bool decode_options(Arena *arena, const Op *op, FlexValue *options) {
  return flex_decode(arena, option_bytes(op), options) && options->kind == FLEX_MAP;
}

// Audio.

static Attr whole_option(const Op *op, const FlexValue *options, const char *key) {
  return attr_i64(op->context, custom_int(options, key, 0));
}

static bool lower_spectrogram(Builder *builder, Op *op, const FlexValue *options) {
  Attr is_squared = attr_bool(op->context, custom_option(options, "magnitude_squared", 0));
  return op_replace_with(op, build(builder, OP_TF_AudioSpectrogram, op->operands, NULL,
                                   ATTRS({"window_size", whole_option(op, options, "window_size")},
                                         {"stride", whole_option(op, options, "stride")},
                                         {"magnitude_squared", is_squared})));
}

// Unlike TensorFlow, LiteRT has no defaults, and takes the frequencies as integers.
static bool lower_mfcc(Builder *builder, Op *op, const FlexValue *options) {
  static const char *const limits[] = {"lower_frequency_limit", "upper_frequency_limit"},
                           *const counts[] = {"filterbank_channel_count", "dct_coefficient_count"};
  NamedAttr attrs[4];
  for (int i = 0; i < 2; i++) {
    attrs[i] = (NamedAttr){limits[i], attr_f32(op->context, custom_int(options, limits[i], 0))};
    attrs[2 + i] = (NamedAttr){counts[i], whole_option(op, options, counts[i])};
  }
  Values operands = VALUES(op_operand(op, 0), exec_scalar(builder, op_operand(op, 1)));
  return op_replace_with(
      op, build(builder, OP_TF_Mfcc, operands, NULL, (NamedAttrs){attrs, COUNT_OF(attrs), 0}));
}

// Quantization.

// LiteRT ignores its `random_binary_vector`.
static bool lower_hadamard(Builder *builder, Op *op, const FlexValue *options) {
  Attr size = whole_option(op, options, "hadamard_size");
  return size->integer > 0 && !(size->integer & (size->integer - 1)) &&
         op_replace_with(
             op, build(builder, OP_EXEC_hadamard, op->operands, NULL, ATTRS({"size", size})));
}

// NumericVerify gives how far a quantized tensor is from its float reference. It may fail where
// that is more than `tolerance` steps.
static void replace_verification(Builder *builder, Op *op, const FlexValue *options, double step) {
  Value *errors =
      EXEC(builder, sub, exec_cast(builder, op_operand(op, 0), DT_F32), op_operand(op, 1));
  double tolerance = (float)custom_option(options, "tolerance", 0);
  if (custom_option(options, "log_if_failed", 0) && tolerance >= 0.1) {
    Value *limit = number(builder, errors, tolerance * step);
    exec_assert(
        builder, EXEC(builder, not, EXEC(builder, less, limit, EXEC(builder, abs, errors))),
        "NumericVerify: a quantized value is further from its reference than the tolerance");
  }
  op_replace_with(op, errors);
}

static bool lower_verification(Builder *builder, Op *op, const FlexValue *options) {
  replace_verification(builder, op, options, 0);
  return true;
}

// MediaPipe's ops. Their options are no FlexBuffer, but this row of int32.

enum { RAW_PADDING, RAW_STRIDE_W, RAW_STRIDE_H, RAW_FILTER_W, RAW_FILTER_H, RAW_ACTIVATION };
enum { RAW_SAME = 1, RAW_VALID };

static int64_t raw_option(const Op *op, int index) {
  Str bytes = option_bytes(op);
  return (size_t)index < bytes.size / 4 ? load_int(DT_I32, bytes.data, index) : 0;
}

static bool has_padding_and_strides(const Op *op) {
  int64_t padding = raw_option(op, RAW_PADDING);
  return (padding == RAW_SAME || padding == RAW_VALID) && raw_option(op, RAW_STRIDE_W) > 0 &&
         raw_option(op, RAW_STRIDE_H) > 0 && has_rank(op_operand(op, 0), 4);
}

static bool lower_transposed_conv(Builder *builder, Op *op, const FlexValue *options UNUSED) {
  Type type = result_type(op, 0);
  if (!has_padding_and_strides(op) || type->rank != 4) return false;
  Context *context = op->context;
  Value *x = op_operand(op, 0), *filter = op_operand(op, 1);
  bool is_same = raw_option(op, RAW_PADDING) == RAW_SAME;
  Value *sizes[] = {exec_dim(builder, x, 0), NULL, NULL, exec_dim(builder, filter, 0)};
  for (int axis = 1; axis <= 2; axis++) {
    Value *stride = exec_int(builder, raw_option(op, axis == 1 ? RAW_STRIDE_H : RAW_STRIDE_W));
    Value *size = EXEC(builder, mul, exec_dim(builder, x, axis), stride);
    if (!is_same)
      size = EXEC(builder, add, size, EXEC(builder, sub, exec_dim(builder, filter, axis), stride));
    sizes[axis] = type_dim(type, axis) == DYNAMIC ? size : exec_int(builder, type_dim(type, axis));
  }
  Value *shape = exec_join(builder, (Values){sizes, COUNT_OF(sizes), 0});
  return op_replace_with(
      op, build(builder, OP_TFL_transpose_conv, VALUES(shape, filter, x, op_operand(op, 2)), type,
                ATTRS({"padding", attr_string(context, is_same ? "SAME" : "VALID")},
                      {"stride_h", attr_i32(context, raw_option(op, RAW_STRIDE_H))},
                      {"stride_w", attr_i32(context, raw_option(op, RAW_STRIDE_W))},
                      {ACTIVATION, attr_string(context, "NONE")})));
}

// The height and the width of windows that tile the image. False for any others.
static bool tiling_window(const Op *op, int64_t window[2]) {
  window[0] = raw_option(op, RAW_FILTER_H), window[1] = raw_option(op, RAW_FILTER_W);
  return has_padding_and_strides(op) && !raw_option(op, RAW_ACTIVATION) &&
         window[0] == raw_option(op, RAW_STRIDE_H) && window[1] == raw_option(op, RAW_STRIDE_W);
}

// The places in a window are numbered column by column. A float tensor holds such a number's bits.
static bool lower_argmax_pool(Builder *builder, Op *op, const FlexValue *options UNUSED) {
  int64_t window[2];
  if (!tiling_window(op, window) || dtype_bits(type_dtype(result_type(op, 1))) != 32) return false;
  Value *x = op_operand(op, 0), *zero = exec_int(builder, 0), *one = exec_int(builder, 1);
  // Padding repeats the edges. This leaves [batch, rows, height, columns, width, channels].
  for (int axis = 2; axis >= 1; axis--) {
    Value *size = exec_dim(builder, x, axis), *step = exec_int(builder, window[axis - 1]);
    Value *extra = raw_option(op, RAW_PADDING) == RAW_SAME
                       ? EXEC(builder, floor_mod, EXEC(builder, neg, size), step)
                       : zero;
    Value *count = EXEC(builder, div, EXEC(builder, add, size, extra), step);
    Value *before = EXEC(builder, div, extra, exec_int(builder, 2));
    Value *places = exec_offsets(builder, exec_join(builder, VALUES(count, step)));
    places = EXEC(builder, max, EXEC(builder, sub, places, before), zero);
    places = EXEC(builder, min, places, EXEC(builder, sub, size, one));
    x = EXEC(builder, gather, x, places, exec_int(builder, axis));
  }
  x = exec_transpose(builder, x, INTS(0, 1, 3, 4, 2, 5));
  x = exec_merge_axes(builder, x, 3, 5);
  Value *axis = exec_int(builder, 3), *largest = exec_reduce(builder, x, axis, "max");
  Value *places = exec_cast(builder, EXEC(builder, arg_max, x, axis), DT_I32);
  return op_replace(op,
                    VALUES(largest, exec_bitcast(builder, places, type_dtype(result_type(op, 1)))));
}

static bool lower_unpool(Builder *builder, Op *op, const FlexValue *options UNUSED) {
  int64_t window[2];
  if (!tiling_window(op, window) || dtype_bits(type_dtype(operand_type(op, 1))) != 32) return false;
  Value *x = op_operand(op, 0), *one = exec_int(builder, 1);
  Values dims = exec_dims(builder, x, 0, 4);
  Values spread = VALUES(dims.items[0], dims.items[1], one, dims.items[2], one, dims.items[3]);
  Value *chosen = exec_reshape(builder, exec_bitcast(builder, op_operand(op, 1), DT_I32), spread);
  Value *places = exec_offsets(builder, exec_ints(builder, INTS(window[1], 1, window[0], 1)));
  places = exec_transpose(builder, exec_cast(builder, places, DT_I32), INTS(2, 1, 0, 3));
  Value *is_chosen = EXEC(builder, equal, chosen, places);
  x = EXEC(builder, select, is_chosen, exec_reshape(builder, x, spread), number(builder, x, 0));
  for (int axis = 1; axis <= 2; axis++)
    dims.items[axis] = EXEC(builder, mul, dims.items[axis], exec_int(builder, window[axis - 1]));
  return op_replace_with(op, exec_reshape(builder, x, dims));
}

typedef struct {
  const char *code;
  int operand_count, result_count;
  bool (*lower)(Builder *builder, Op *op, const FlexValue *options);
  bool has_raw_options;
} CustomOp;

static const CustomOp custom_ops[] = {
    {TFL_DETECTION_CODE, 3, 4, .lower = lower_detection},
    {"AudioSpectrogram", 1, 1, .lower = lower_spectrogram},
    {"Mfcc", 2, 1, .lower = lower_mfcc},
    {"aeq.hadamard_rotation", 1, 1, .lower = lower_hadamard},
    {"NumericVerify", 2, 1, .lower = lower_verification},
    {"Convolution2DTransposeBias", 3, 1, lower_transposed_conv, .has_raw_options = true},
    {"MaxPoolingWithArgmax2D", 1, 2, lower_argmax_pool, .has_raw_options = true},
    {"MaxUnpooling2D", 2, 1, lower_unpool, .has_raw_options = true},
};

// NULL for an op that is not known, or that lacks operands, results or options.
static const CustomOp *identify(Arena *arena, const Op *op, FlexValue *options) {
  FOR_EACH(operand, op->operands)
    if (is_none(operand)) return NULL;
  for (const CustomOp *known = custom_ops; known < custom_ops + COUNT_OF(custom_ops); known++) {
    if (str_is(op_string(op, "custom_code"), known->code) &&
        op->operands.count == known->operand_count && op->results.count == known->result_count)
      return known->has_raw_options || decode_options(arena, op, options) ? known : NULL;
  }
  return NULL;
}

PATTERN(custom) {
  FlexValue options = {0};
  const CustomOp *known = identify(scratch, op, &options);
  return known && known->lower(builder, op, &options);
}

void expand_custom(Expander *expander, Op *op) {
  FlexValue options = {0};
  const CustomOp *known = identify(expander->arena, op, &options);
  if (!known) return;
  Type first = stored_of(expander, op_operand(op, 0)).type;
  expand_real(expander, op);
  if (first && known->lower == lower_verification)
    replace_verification((Builder[]){builder_before(op)}, op, &options,
                         quantization_of(first).scales[0]);
}

#include "convert/tfl_to_exec/custom.rules.inc"
