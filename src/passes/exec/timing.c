#include "passes/exec/timing.h"

#include <math.h>

#include "passes/exec/overlap.h"
#include "runtime/tuned/fused.h"

// Nanoseconds.
static const double FOR_AN_OP = 40, FOR_AN_ELEMENT = 0.25, FOR_A_MULTIPLY_ADD = 0.04;
static const double FOR_ALL_THREADS = 200000, LONGEST = 1e10;
enum { TYPICAL_DIM = 8, TYPICAL_TRIPS = 16 };

// Integers of unknown shape are mostly counters and sizes.
static double count_of(const Value *value, double open_dim) {
  DType dtype = type_dtype(value->type);
  if (dtype == DT_VARIANT || dtype == DT_RESOURCE) return 1;
  if (!type_is_ranked(value->type))
    return dtype_is_integer(dtype) || dtype == DT_BOOL ? 1 : open_dim * open_dim;
  double count = 1;
  FOR_EACH(dim, value->type->dims) count *= dim == DYNAMIC ? open_dim : (double)dim;
  return count;
}

static double dim_of(Type type, int axis, double open_dim) {
  int64_t dim = type_dim(type, axis);
  return dim == DYNAMIC ? open_dim : fmax((double)dim, 1);
}

static bool is_layer(const Op *op) {
  return op->id == OP_EXEC_fused_conv || op->id == OP_EXEC_fused_dense ||
         op->id == OP_EXEC_conv_stack || op->id == OP_EXEC_quantized_conv;
}

static double multiply_adds(const Op *op, double open_dim) {
  if (!op->results.count || !op->operands.count) return 0;
  double results = count_of(op_result(op, 0), open_dim), weights = 0;
  switch (op->id) {
  case OP_EXEC_matmul:
    return results * dim_of(operand_type(op, 0), op_bool(op, "transpose_a") ? -2 : -1, open_dim);
  case OP_EXEC_einsum:
  case OP_EXEC_conv_filter_grad:
    // As for a product of two matrices.
    return sqrt(results * count_of(op_operand(op, 0), open_dim) *
                count_of(op->operands.items[op->operands.count > 1], open_dim));
  case OP_EXEC_attention: return 2 * results * open_dim;
  case OP_EXEC_conv:
  case OP_EXEC_conv_input_grad: weights = count_of(op_operand(op, 1), open_dim); break;
  default: break;
  }
  for (int i = LAYER_WEIGHTS; is_layer(op) && i + LAYER_CONSTANTS <= op->operands.count;
       i += LAYER_CONSTANTS)
    weights += count_of(op_operand(op, i), open_dim);
  return weights * results / dim_of(result_type(op, 0), -1, open_dim);
}

// Whether the time follows from the results alone, however large the operands.
static bool reads_a_part(const Op *op) {
  return op->id == OP_EXEC_gather || op->id == OP_EXEC_gather_nd || op->id == OP_EXEC_slice ||
         op->id == OP_EXEC_strided_slice || op->id == OP_EXEC_shape ||
         op->id == OP_EXEC_embedding_bag;
}

static bool touches_no_elements(const Op *op) {
  return op->id == OP_EXEC_reshape || op->id == OP_EXEC_squeeze || op->id == OP_EXEC_expand_dims ||
         op->id == OP_EXEC_identity || op->id == OP_EXEC_read || op->id == OP_EXEC_list_get ||
         op->id == OP_EXEC_list_set || op->regions.count;
}

static double time_of(const Op *op, double open_dim) {
  if (is_copied_where_used(op) || op_has_trait(op, TRAIT_TERMINATOR)) return 0;
  double elements = 0, nested = 0;
  if (!touches_no_elements(op)) {
    FOR_EACH(result, op->results) elements += count_of(result, open_dim);
    if (!reads_a_part(op))
      FOR_EACH(operand, op->operands)
        if (!is_layer(op) || !value_constant(operand)) elements += count_of(operand, open_dim);
  }
  if (op->id == OP_EXEC_chain) elements *= fmax(op_attr(op, "steps")->items.count / 2.0, 1);
  FOR_EACH(region, op->regions) {
    if (region->first)
      FOR_OPS(inner, region->first) nested += time_of(inner, open_dim);
  }
  if (op->id == OP_EXEC_while) nested *= TYPICAL_TRIPS;
  return fmin(FOR_AN_OP + nested + (FOR_AN_ELEMENT * elements) +
                  (FOR_A_MULTIPLY_ADD * multiply_adds(op, open_dim)),
              LONGEST);
}

int64_t estimated_time(const Op *op) { return (int64_t)time_of(op, TYPICAL_DIM); }

bool fills_the_threads(const Op *op) {
  return !op->regions.count && time_of(op, 1) >= FOR_ALL_THREADS;
}
