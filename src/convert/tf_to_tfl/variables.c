// Variables, from `tf` to `tfl`. LiteRT can read and assign a variable, but not hand it to any
// other op, so tfl-analyze-variables-pass first notes on the module whether that is all that
// happens.
//
//   %1 = "tf.ReadVariableOp"(%0)
// becomes
//   %1 = "tfl.read_variable"(%0)

#include "convert/tf_to_tfl/patterns.h"
#include "rewrite/greedy.h"
#include "rewrite/legalize.h"
#include "rewrite/rule.h"

#define CAN_LEGALIZE "tfl._legalize_tfl_variables"

static bool may_take_resources(const Op *op) {
  switch (op->id) {
  case OP_TF_ReadVariableOp:
  case OP_TF_AssignVariableOp:
  case OP_TF_LookupTableFindV2:
  case OP_TF_LookupTableImportV2:
  case OP_TF_LookupTableSizeV2:
  // Datasets are left to TensorFlow's kernels, and have resources of their own.
  case OP_TF_ReduceDataset: return true;
  default:
    return op->info->dialect != &tf_dialect || op->regions.count ||
           op_has_trait(op, TRAIT_TERMINATOR);
  }
}

static bool analyze(PassRun *run) {
  bool can_legalize = true;
  FOR_NESTED_OPS(op, run->op)
    FOR_EACH(operand, op->operands)
      can_legalize &= !tf_is_resource(operand->type) || may_take_resources(op);
  op_set_attr(run->op, CAN_LEGALIZE, attr_bool(run->context, can_legalize));
  return true;
}

const Pass tfl_analyze_variables_pass = {
    .name = "tfl-analyze-variables-pass",
    .summary = "Note on the module whether its variables can become LiteRT's",
    .anchor = ON_MODULES,
    .run = analyze,
};

static bool holds_supported_type(const Value *handle) {
  static const DType supported[] = {DT_F32, DT_F64, DT_BOOL, DT_U8,  DT_I8,  DT_I32,
                                    DT_I64, DT_C64, DT_C128, DT_F16, DT_BF16};
  Type subtype = tf_subtype(handle->type);
  for (int i = 0; subtype && i < COUNT_OF(supported); i++)
    if (type_dtype(subtype) == supported[i]) return true;
  return !subtype;
}

static bool has_halves(const Value *x) { return has_dtype(x, DT_F16) || has_dtype(x, DT_BF16); }

static Type in_f32(const Value *x) {
  return type_with_element(x->type, type_of_dtype(x->type->context, DT_F32));
}

#include "convert/tf_to_tfl/variables.rules.inc"

static bool convert(PassRun *run) {
  if (!op_has_attr(run->op, CAN_LEGALIZE) || op_bool(run->op, CAN_LEGALIZE))
    legalize(run->op, (Target){PATTERN_SETS(&tfl_variable_rules), .is_legal = is_supported_tfl});
  rewrite_greedily(run->op, (GreedyConfig){0});
  return true;
}

const Pass tfl_legalize_variables_pass = {
    .name = "tfl-legalize-variables-tf",
    .summary = "Turn the ops on tf variables into tfl ops",
    .anchor = ON_MODULES,
    .run = convert,
};
