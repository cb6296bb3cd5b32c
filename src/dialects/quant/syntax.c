// The syntax of quantized types. types.h shows each form.
#include <math.h>

#include "dialects/quant/hooks.h"
#include "dialects/quant/types.h"
#include "text/parser.h"
#include "text/printer.h"

enum { MAX_STORAGE_BITS = 32 };

static bool parse_storage_range(Parser *parser, Quantization *storage) {
  const char *position = parser_position(parser);
  int64_t min, max;
  if (!parse_int(parser, &min) || !parse_token(parser, ":") || !parse_int(parser, &max))
    return false;
  if (min < storage->min || max > storage->max || min >= max)
    return parser_error(parser, position, "illegal storage min and storage max: (%lld:%lld)",
                        (long long)min, (long long)max);
  storage->min = min;
  storage->max = max;
  return parse_token(parser, ">");
}

static bool parse_storage(Parser *parser, Quantization *storage) {
  const char *position = parser_position(parser);
  Str name;
  int64_t bits;
  if (!parse_keyword(parser, &name)) return false;
  bool is_signed = str_consume(&name, "i") || str_consume(&name, "si");
  if (!is_signed && !str_consume(&name, "ui") && !str_consume(&name, "u"))
    return parser_error(parser, position, "illegal storage type prefix");
  if (!str_to_int(name, &bits))
    return parser_error(parser, position, "expected storage type width");
  // The biases of layers on 16 bits have 64.
  if (bits < 1 || (bits > MAX_STORAGE_BITS && !(bits == 64 && is_signed)))
    return parser_error(parser, position, "illegal storage type size: %lld", (long long)bits);
  *storage = quantization_storage(is_signed, (int)bits);
  return !parse_if(parser, "<") || parse_storage_range(parser, storage);
}

static Type parse_expressed(Parser *parser) {
  const char *position = parser_position(parser);
  Type type = parse_type(parser);
  if (!type || type->kind == TYPE_FLOAT) return type;
  parser_error(parser, position, "expressed type must be floating point");
  return NULL;
}

static bool parse_scales(Parser *parser, Quantization *quantization) {
  bool is_list = quantization->axis != PER_TENSOR;
  Vec(double) scales = {0};
  Ints zero_points = {0};
  if (is_list && !parse_token(parser, "{")) return false;
  do {
    const char *position = parser_position(parser);
    double scale;
    int64_t zero_point = 0;
    if (!parse_float(parser, &scale) || (parse_if(parser, ":") && !parse_int(parser, &zero_point)))
      return false;
    if (!(scale > 0) || isinf(scale))
      return parser_error(parser, position, "illegal scale: %e", scale);
    vec_push(parser_arena(parser), &scales, scale);
    vec_push(parser_arena(parser), &zero_points, zero_point);
  } while (is_list && parse_if(parser, ","));
  quantization->count = scales.count;
  quantization->scales = scales.items;
  quantization->zero_points = zero_points.items;
  return !is_list || parse_token(parser, "}");
}

static bool parse_axis(Parser *parser, int *axis) {
  const char *position = parser_position(parser);
  int64_t value;
  if (!parse_int(parser, &value)) return false;
  *axis = (int)value;
  return (value >= 0 && value <= INT32_MAX) ||
         parser_error(parser, position, "illegal quantized dimension: %lld", (long long)value);
}

// Rows of equal length. The first brace has been read.
static bool parse_block_scales(Parser *parser, Quantization *quantization) {
  Vec(double) scales = {0};
  int64_t rows = 0, columns = 0;
  do {
    const char *position = parser_position(parser);
    if (!parse_token(parser, "{")) return false;
    do {
      double scale;
      if (!parse_float(parser, &scale)) return false;
      vec_push(parser_arena(parser), &scales, scale);
    } while (parse_if(parser, ","));
    if (!rows++) columns = scales.count;
    if (scales.count != rows * columns)
      return parser_error(parser, position, "each row must have as many scales as the first");
    if (!parse_token(parser, "}")) return false;
  } while (parse_if(parser, ","));
  Type half = type_of_dtype(parser_context(parser), DT_F16);
  quantization->block_scales =
      attr_dense_floats(type_tensor(half, INTS(rows, columns)), scales.items);
  return parse_token(parser, "}");
}

// Of MLIR's sub-channel types, only those that a .tflite file can hold. The brace has been read.
static bool parse_blocks(Parser *parser, Quantization *quantization) {
  const char *position = parser_position(parser);
  int64_t axes[2], sizes[2];
  for (int i = 0; i < 2; i++)
    if (!parse_int(parser, &axes[i]) || !parse_token(parser, ":") ||
        !parse_int(parser, &sizes[i]) || !parse_token(parser, i ? "}" : ","))
      return false;
  if (axes[0] != 0 || sizes[0] != 1 || axes[1] != 1 || sizes[1] < 1)
    return parser_error(parser, position, "only blocks of the form {0:1, 1:N} are supported");
  quantization->block_size = sizes[1];
  return parse_token(parser, ",") && parse_token(parser, "{") &&
         parse_block_scales(parser, quantization);
}

static Type parse_uniform(Parser *parser) {
  Quantization q = {0};
  if (!parse_storage(parser, &q) || !parse_token(parser, ":") ||
      !(q.expressed = parse_expressed(parser)))
    return NULL;
  bool has_axes = parse_if(parser, ":");
  bool ok = has_axes && parse_if(parser, "{")
                ? parse_blocks(parser, &q)
                : (!has_axes || parse_axis(parser, &q.axis)) && parse_token(parser, ",") &&
                      parse_scales(parser, &q);
  return ok ? quantized_type(parser_context(parser), &q) : NULL;
}

static Type parse_any(Parser *parser) {
  Quantization q = {0};
  bool ok = parse_storage(parser, &q) &&
            (!parse_if(parser, ":") || (q.expressed = parse_expressed(parser)));
  return ok ? quantized_type(parser_context(parser), &q) : NULL;
}

static Type parse_calibrated(Parser *parser) {
  const char *position = parser_position(parser);
  Type expressed = parse_expressed(parser);
  double min, max;
  if (!expressed || !parse_token(parser, "<") || !parse_float(parser, &min) ||
      !parse_token(parser, ":") || !parse_float(parser, &max) || !parse_token(parser, ">"))
    return NULL;
  if (min < max) return calibrated_type(expressed, min, max);
  parser_error(parser, position, "illegal min and max: (%e:%e)", min, max);
  return NULL;
}

Type quant_parse_type(Parser *parser, Str mnemonic) {
  Type (*parse_body)(Parser *) = str_is(mnemonic, "uniform")      ? parse_uniform
                                 : str_is(mnemonic, "any")        ? parse_any
                                 : str_is(mnemonic, "calibrated") ? parse_calibrated
                                                                  : NULL;
  Type type = parse_body && parse_token(parser, "<") ? parse_body(parser) : NULL;
  return type && parse_token(parser, ">") ? type : NULL;
}

static void print_scales(Printer *printer, const Quantization *q) {
  if (q->axis != PER_TENSOR)
    print_format(printer, ":%d, {", q->axis);
  else
    print_text(printer, ", ");
  for (int i = 0; i < q->count; i++) {
    if (i) print_text(printer, ",");
    print_float(printer, q->scales[i]);
    if (q->zero_points[i]) print_format(printer, ":%lld", (long long)q->zero_points[i]);
  }
  if (q->axis != PER_TENSOR) print_text(printer, "}");
}

static void print_blocks(Printer *printer, const Quantization *q) {
  print_format(printer, ":{0:1, 1:%lld}, {{", (long long)q->block_size);
  int64_t columns = type_dim(q->block_scales->type, 1);
  for (int64_t i = 0, count = dense_count(q->block_scales); i < count; i++) {
    if (i) print_text(printer, i % columns ? ", " : "}, {");
    print_float(printer, dense_float(q->block_scales, i));
  }
  print_text(printer, "}}");
}

static void print_quantized(Printer *printer, Quantization q) {
  Quantization whole = quantization_storage(q.is_signed, q.bits);
  print_format(printer, "%s<%c%d", q.count || q.block_scales ? "uniform" : "any",
               q.is_signed ? 'i' : 'u', q.bits);
  if (q.min != whole.min || q.max != whole.max)
    print_format(printer, "<%lld:%lld>", (long long)q.min, (long long)q.max);
  if (q.expressed) {
    print_text(printer, ":");
    print_type(printer, q.expressed);
  }
  if (q.count) print_scales(printer, &q);
  if (q.block_scales) print_blocks(printer, &q);
  print_text(printer, ">");
}

static void print_calibrated(Printer *printer, Type type) {
  double min, max;
  calibrated_range(type, &min, &max);
  print_text(printer, "calibrated<");
  print_type(printer, quantized_expressed_type(type));
  print_text(printer, "<");
  print_float(printer, min);
  print_text(printer, ":");
  print_float(printer, max);
  print_text(printer, ">>");
}

void quant_print_type(Printer *printer, Type type) {
  if (is_calibrated(type))
    print_calibrated(printer, type);
  else
    print_quantized(printer, quantization_of(type));
}
