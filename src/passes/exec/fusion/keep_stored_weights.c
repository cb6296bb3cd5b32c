// Gives layers their weights as the model stores them, so that those are never expanded to f32
// (ir/dequantized.h). A layer whose input is rounded to 8 bits then multiplies integers.
//
//   %rounded = exec.round_rows(%x) {asymmetric = true}
//   %y = exec.fused_dense(%rounded, %dequantized, %absent, %bias)
//       =>    %y = exec.hybrid_conv(%x, %bytes, %scales, %bias) {bits = 4, asymmetric = true}
//
// Such a layer also takes over a product of its result with another tensor, as in a gated
// feed-forward block.
#include "ir/dequantized.h"
#include "ir/lazy.h"
#include "ir/packed.h"
#include "kernels/hybrid.h"
#include "passes/exec/fusion/fusion.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"

// Fewer weights stay in the cache as floats, and are then not worth expanding on each call.
enum { MIN_WEIGHT_ONLY = 64 << 10 };
// With fewer, copying the windows costs more than the integers save.
enum { MIN_CONV_OUTPUTS = 33 };

static Attr transposed_matrix(Arena *scratch, Attr matrix) {
  int64_t rows = type_dim(matrix->type, 0), columns = type_dim(matrix->type, 1);
  const char *from = dense_data_in(scratch, matrix);
  char *to = arena_alloc_data(scratch, rows * columns);
  for (int64_t first = 0; first < rows; first += 64)
    for (int64_t j = 0; j < columns; j++)
      for (int64_t i = first; i < min_int(first + 64, rows); i++)
        to[j * rows + i] = from[i * columns + j];
  return attr_dense(type_with_dims(matrix->type, INTS(columns, rows)), to);
}

// NULL unless there is one scale for all, for each output, or for each block of an output.
static Attr scales_of(Arena *scratch, const Op *layer, StoredWeights stored, int64_t outputs) {
  int64_t groups = dense_count(stored.scales), depth = dense_count(stored.elements) / outputs;
  bool outputs_first = op_bool(layer, "transposed");
  Attr factors = layer_constant(layer, "scale");
  if (groups == 1 || (groups == outputs && stored.run == (outputs_first ? depth : 1))) {
    double *scales = NEW_ARRAY(scratch, double, outputs);
    for (int64_t i = 0; i < outputs; i++)
      scales[i] = dense_float(stored.scales, i % groups) * (factors ? dense_float(factors, i) : 1);
    return attr_dense_floats(type_tensor(type_of_dtype(layer->context, DT_F32), INTS(outputs)),
                             scales);
  }
  if (!outputs_first || factors || !is_packed_dtype(dense_dtype(stored.elements)) ||
      stored.zero_points || dense_dtype(stored.scales) != DT_F16 ||
      stored.run % HYBRID_BLOCK_UNIT || depth % stored.run ||
      groups != outputs * (depth / stored.run))
    return NULL;
  return dense_reshape(stored.scales,
                       type_with_dims(stored.scales->type, INTS(outputs, groups / outputs)));
}

static Attr zero_points_of(Arena *scratch, StoredWeights stored, int64_t outputs) {
  if (!stored.zero_points) return NULL;
  Ints each = ints_filled(scratch, (int)outputs, 0);
  for (int64_t i = 0; i < outputs; i++)
    each.items[i] = dense_int(stored.zero_points, i % dense_count(stored.zero_points));
  return attr_int_array(stored.elements->context, each);
}

static Attr bytes_of(Arena *scratch, Attr elements) {
  DType dtype = dense_dtype(elements);
  if (!is_packed_dtype(dtype)) return elements;
  Ints dims = ints_copy(scratch, elements->type->dims);
  vec_last(dims) = (int64_t)packed_size(dtype, vec_last(dims));
  Attr bytes = dense_packed_bytes(elements);
  return dense_reshape(bytes, type_with_dims(bytes->type, dims));
}

static bool has_plain_windows(const Op *layer, Type weights) {
  return layer->id == OP_EXEC_fused_conv
             ? op_int(layer, "groups") == 1 && op_bool(layer, "transposed")
             : weights->rank == 2 && op_int(layer, "depth_rank") == 1;
}

// The op that rounds the layer's input, perhaps before reshapes that keep its rows; or NULL.
static Op *rounding_of(const Op *layer) {
  bool is_conv = layer->id == OP_EXEC_fused_conv;
  const Value *input = op_operand(layer, 0), *x = input;
  while (!is_conv && defined_by(x, OP_EXEC_reshape)) x = op_operand(x->op, 0);
  Op *rounding = defined_by(x, OP_EXEC_round_rows);
  bool keeps_rows = x == input || (has_rank_at_least(x, 1) && type_dim(x->type, -1) != DYNAMIC &&
                                   type_dim(x->type, -1) == type_dim(input->type, -1));
  return rounding && keeps_rows && op_int(rounding, "row_rank") == (is_conv ? 3 : 1) ? rounding
                                                                                     : NULL;
}

static Value *unrounded_input(Builder *builder, const Op *layer, const Op *rounding) {
  Value *x = op_operand(layer, 0);
  if (!rounding) return x;
  if (x->op == rounding) return op_operand(rounding, 0);
  return build(builder, OP_EXEC_reshape, VALUES(op_operand(rounding, 0), op_operand(x->op, 1)),
               x->type, NO_ATTRS);
}

static void form_hybrid(Arena *scratch, Op *layer, StoredWeights stored) {
  Type type = stored.elements->type;
  DType dtype = type_dtype(type);
  if ((dtype != DT_I8 && dtype != DT_I4 && dtype != DT_I2) || !has_plain_windows(layer, type) ||
      !has_constant_weights(layer))
    return;
  bool is_conv = layer->id == OP_EXEC_fused_conv, outputs_first = op_bool(layer, "transposed");
  int64_t outputs = type_dim(type, !outputs_first), inputs = type_dim(type, -outputs_first);
  Op *rounding = stored.zero_points ? NULL : rounding_of(layer);
  if ((is_conv && outputs < MIN_CONV_OUTPUTS) ||
      (!rounding && (is_conv || dense_count(stored.elements) < MIN_WEIGHT_ONLY)) ||
      inputs * dtype_bits(dtype) % 8 || dense_count(stored.elements) / outputs > MAX_HYBRID_DEPTH)
    return;
  Attr scales = scales_of(scratch, layer, stored, outputs);
  if (!scales) return;

  Context *context = layer->context;
  Builder builder = builder_before(layer);
  Attr elements = outputs_first ? stored.elements : transposed_matrix(scratch, stored.elements);
  Values operands = VALUES(
      unrounded_input(&builder, layer, rounding), exec_const(&builder, bytes_of(scratch, elements)),
      exec_const(&builder, scales), op_operand(layer, LAYER_BIAS), layer_residual(layer));
  operands.count = layer->operands.count;
  NamedAttrs attrs =
      ATTRS({"bits", attr_i64(context, dtype_bits(dtype))},
            {"asymmetric", rounding ? attr_bool(context, op_bool(rounding, "asymmetric")) : NULL},
            {"zero_points", zero_points_of(scratch, stored, outputs)});
  Value *result = build(&builder, OP_EXEC_hybrid_conv, operands, result_type(layer, 0),
                        rule_inherit(scratch, layer, OP_EXEC_hybrid_conv, attrs));
  Value *input = op_operand(layer, 0);
  op_replace_with(layer, result);
  erase_unused_source(input);
}

static void fuse_gate(Op *mul) {
  for (int side = 1; side >= 0; side--) {
    Value *own = op_operand(mul, side), *gate = op_operand(mul, 1 - side);
    Op *layer = one_use(own) ? defined_by(own, OP_EXEC_hybrid_conv) : NULL;
    if (!layer || layer->block != mul->block || layer_residual(layer) ||
        !op_has_attr(layer, "asymmetric") || op_has_attr(layer, "activation") ||
        !can_be_residual(gate->type, own->type))
      continue;
    op_add_operand(layer, gate);
    op_set_attr(layer, "gated", attr_bool(mul->context, true));
    op_set_attr(layer, "saturate", op_attr(mul, "saturate"));
    op_move_before(layer, mul);
    op_replace_with(mul, own);
    return;
  }
}

static bool run(PassRun *run) {
  Arena *scratch = arena_create(run->scratch);
  FOR_EACH(op, ops_preorder(run->scratch, run->op)) {
    StoredWeights stored;
    if (op->id == OP_EXEC_mul) fuse_gate(op);
    if ((op->id != OP_EXEC_fused_dense && op->id != OP_EXEC_fused_conv) ||
        !stored_weights_of(value_dense(op_operand(op, LAYER_WEIGHTS)), &stored))
      continue;
    if (stored.scales)
      form_hybrid(scratch, op, stored);
    else
      op_set_operand(op, LAYER_WEIGHTS,
                     exec_const((Builder[]){builder_before(op)}, stored.elements));
    arena_reset(scratch);
  }
  return true;
}

const Pass exec_keep_stored_weights_pass = {
    .name = "exec-keep-stored-weights",
    .summary = "Give layers their weights as the model stores them, in 16 bits or fewer",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
