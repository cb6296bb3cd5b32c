// Element-wise arithmetic on one tensor of 8-bit numbers has only 256 results, so it becomes a
// table. The ops are applied to a list of all bytes instead, which folds to a constant later.
//
//   %s = tfl.logistic(%x)          %table = tfl.mul(%all, tfl.logistic(%all))
//   %y = tfl.mul(%x, %s)     =>    %y = exec.map_bytes(%x, %table)
#include "dialects/exec/exec.h"
#include "passes/quantize/quantize.h"

static bool is_elementwise(const Op *op) {
  static const OpId ids[] = {OP_TFL_abs,      OP_TFL_add,
                             OP_TFL_div,      OP_TFL_exp,
                             OP_TFL_gelu,     OP_TFL_hard_swish,
                             OP_TFL_log,      OP_TFL_leaky_relu,
                             OP_TFL_logistic, OP_TFL_maximum,
                             OP_TFL_minimum,  OP_TFL_mul,
                             OP_TFL_quantize, OP_TFL_relu,
                             OP_TFL_relu6,    OP_TFL_relu_0_to_1,
                             OP_TFL_rsqrt,    OP_TFL_relu_n1_to_1,
                             OP_TFL_sqrt,     OP_TFL_sub,
                             OP_TFL_tanh,     OP_TFL_squared_difference};
  for (int i = 0; i < COUNT_OF(ids); i++)
    if (op->id == ids[i]) return true;
  return false;
}

static bool has_bytes(const Value *value) {
  return is_uniform_quantized(value->type) && quantization_of(value->type).bits == 8 &&
         !is_quantized_per_axis(value->type) && is_ranked(value);
}

static bool is_number(const Value *value) {
  return stored_constant(value) && dense_count(stored_constant(value)) == 1;
}

// The tensor that the value is a function of.
static Value *source_of(Value *value) {
  return defined_by(value, OP_EXEC_map_bytes) ? op_operand(value->op, 0) : value;
}

static Value *table_of(Builder *builder, Value *value) {
  if (defined_by(value, OP_EXEC_map_bytes)) return op_operand(value->op, 1);
  Type type = type_with_dims(value->type, is_number(value) ? NO_INTS : INTS(256));
  uint8_t all[256];
  for (int i = 0; i < COUNT_OF(all); i++) all[i] = (uint8_t)i;
  const void *bytes = is_number(value) ? dense_data(stored_constant(value)) : all;
  return build_stored_constant(builder, attr_dense(quantized_storage_type(type), bytes), type);
}

static void form_map(Op *op, Arena *arena) {
  Value *source = NULL, *result = op_result(op, 0);
  FOR_EACH(operand, op->operands) {
    if (!has_bytes(operand) || (source && !is_number(operand) && source_of(operand) != source))
      return;
    if (!is_number(operand)) source = source_of(operand);
  }
  if (!source || !has_bytes(result) || source->type->rank != result->type->rank) return;
  Builder builder = builder_before(op);
  Values tables = {0};
  FOR_EACH(operand, op->operands) vec_push(arena, &tables, table_of(&builder, operand));
  Type type = type_with_dims(result->type, INTS(256));
  Op *table = rule_copy(&builder, op, tables, TYPES(type), NO_ATTRS);
  if (op->id == OP_TFL_quantize) op_set_attr(table, "qtype", attr_type(type));
  op_replace_with(op, build(&builder, OP_EXEC_map_bytes, VALUES(source, op_result(table, 0)),
                            result->type, NO_ATTRS));
}

static bool run(PassRun *run) {
  FOR_EACH(op, ops_preorder(run->scratch, run->op))
    if (!op->erased && is_elementwise(op)) form_map(op, run->scratch);
  return true;
}

const Pass exec_form_byte_maps_pass = {
    .name = "exec-form-byte-maps",
    .summary = "Turn element-wise arithmetic on one 8-bit tensor into a table",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
