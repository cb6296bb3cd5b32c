// Replaces ops with their latest versions, so that later passes see one op for each job.
#include "dialects/tf/tf.h"
#include "rewrite/rule.h"

static bool conjugates(const Op *product) {
  return dtype_is_complex(type_dtype(result_type(product, 0))) &&
         (op_bool(product, "adj_x") || op_bool(product, "adj_y"));
}

static Value *square_block(Builder *builder, Attr size) {
  return tf_const_ints(builder, DT_I64, INTS(size->integer, size->integer));
}

// The op's result types, and one more.
static Types with_unranked_f32(Arena *scratch, const Op *op) {
  Types types = types_of(scratch, op->results);
  vec_push(scratch, &types, type_unranked(type_of_dtype(op->context, DT_F32)));
  return types;
}

static Attr halves(const Op *op) {
  return attr_dense_int_array(op->context, DT_I32,
                              INTS(op->operands.count / 2, op->operands.count / 2));
}

// The op that does the same to a table resource, or 0.
static OpId table_op_version(const Use *use) {
  if (use_index(use) != 0) return 0;
  switch (use->op->id) {
  case OP_TF_InitializeTable: return OP_TF_InitializeTableV2;
  case OP_TF_InitializeTableFromTextFile: return OP_TF_InitializeTableFromTextFileV2;
  case OP_TF_LookupTableExport: return OP_TF_LookupTableExportV2;
  case OP_TF_LookupTableFind: return OP_TF_LookupTableFindV2;
  case OP_TF_LookupTableImport: return OP_TF_LookupTableImportV2;
  case OP_TF_LookupTableSize: return OP_TF_LookupTableSizeV2;
  default: return 0;
  }
}

PATTERN(use_table_resource) {
  Value *table = op_result(op, 0);
  FOR_USES(use, table) {
    if (!table_op_version(use)) return false;
  }
  FOR_USES(use, table) op_set_kind(use->op, table_op_version(use));
  op_set_kind(op, OP_TF_HashTableV2);
  value_set_type(table, type_scalar_tensor(type_of_dtype(op->context, DT_RESOURCE)));
  return true;
}

#include "dialects/tf/canonical/versions.rules.inc"
