// Looks rows up in a table as it is stored, and dequantizes only those.
//
//   %y = exec.gather(%dequantized_table, %ids)
//       =>    %y = exec.mul(exec.cast(exec.gather(%table, %ids)), exec.gather(%scales, %ids))
//
// Integers narrower than a byte are gathered as bytes, each of which then picks its two or four
// numbers from a table of 256 rows.
#include "dialects/exec/exec.h"
#include "ir/dequantized.h"
#include "ir/packed.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"

static Value *gather(Builder *builder, Attr table, Ints dims, Value *indices) {
  Value *shaped = exec_const(builder, dense_reshape(table, type_with_dims(table->type, dims)));
  return EXEC(builder, gather, shaped, indices, exec_int(builder, 0));
}

static Value *unpacked(Builder *builder, Value *bytes, DType dtype) {
  int64_t per_byte = 8 / dtype_bits(dtype);
  uint8_t *each = NEW_ARRAY(builder->context->arena, uint8_t, 256);
  for (int i = 0; i < 256; i++) each[i] = (uint8_t)i;
  Attr integers = attr_dense_packed(
      type_tensor(type_of_dtype(builder->context, dtype), INTS(256, per_byte)), each);
  return gather(builder, attr_dequantized((StoredWeights){integers, .run = 256 * per_byte}),
                integers->type->dims, exec_cast(builder, bytes, DT_I32));
}

// A number for each group of the rows, shaped as [ids, groups of a row, 1].
static Value *for_groups(Builder *builder, Attr numbers, int64_t rows, Value *ids) {
  int64_t count = dense_count(numbers);
  Value *picked = count == 1 ? exec_const(builder, numbers)
                             : gather(builder, numbers, INTS(rows, count / rows, 1), ids);
  return exec_cast(builder, picked, DT_F32);
}

static void gather_stored(Arena *arena, Op *op) {
  StoredWeights stored;
  int64_t axis;
  if (!stored_weights_of(value_dense(op_operand(op, 0)), &stored) ||
      !value_int(op_operand(op, 2), &axis) || axis || op_int(op, "batch_dims") ||
      op_has_attr(op, "out_of_range"))
    return;
  Ints dims = stored.elements->type->dims, row = SUBLIST(dims, 1, dims.count - 1);
  DType dtype = dense_dtype(stored.elements);
  int64_t rows = dims.items[0], length = dims_product(row);
  int64_t groups = stored.scales ? dense_count(stored.scales) : 1;
  int64_t run = groups == 1 ? length : stored.run;
  if (length % run || (groups > 1 && groups != rows * (length / run)) ||
      run * dtype_bits(dtype) % 8)
    return;

  Builder builder = builder_before(op);
  Value *indices = op_operand(op, 1);
  Value *ids = EXEC(&builder, reshape, indices, exec_ints(&builder, INTS(-1)));
  Value *y;
  if (is_packed_dtype(dtype)) {
    Value *bytes = gather(&builder, dense_packed_bytes(stored.elements),
                          INTS(rows, (int64_t)packed_size(dtype, length)), ids);
    y = EXEC(&builder, reshape, unpacked(&builder, bytes, dtype),
             exec_ints(&builder, INTS(-1, length / run, run)));
  } else {
    y = exec_cast(&builder, gather(&builder, stored.elements, INTS(rows, length / run, run), ids),
                  DT_F32);
  }
  if (stored.zero_points)
    y = EXEC(&builder, sub, y, for_groups(&builder, stored.zero_points, rows, ids));
  if (stored.scales) y = EXEC(&builder, mul, y, for_groups(&builder, stored.scales, rows, ids));
  Ints outer = indices->type->dims;
  Value *shape = has_static_shape(indices)
                     ? exec_ints(&builder, dims_concat(arena, outer, row))
                     : EXEC(&builder, concat, exec_int(&builder, 0), EXEC(&builder, shape, indices),
                            exec_ints(&builder, row));
  op_replace_with(op,
                  build(&builder, OP_EXEC_reshape, VALUES(y, shape), result_type(op, 0), NO_ATTRS));
}

static bool run(PassRun *run) {
  FOR_EACH(op, ops_of_kind(run->scratch, run->op, OP_EXEC_gather)) gather_stored(run->scratch, op);
  return true;
}

const Pass exec_gather_stored_rows_pass = {
    .name = "exec-gather-stored-rows",
    .summary = "Look rows up in a quantized table, and dequantize only those",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
