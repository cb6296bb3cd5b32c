// What each op on a list becomes.
#include "convert/tf_to_tfl/lists/lists.h"

// A list with more elements than this is concatenated by a reshape.
enum { MAX_UNPACKED_ROWS = 16 };

static Value *fitted_to(Builder *builder, const Web *web, Value *rows, Value *item) {
  if (!web->has_placeholders) return rows;
  return fit_rows(builder, rows, tf_shape_of(builder, item, DT_I32), item->type);
}

static Value *plus(Builder *builder, Value *value, int64_t step) {
  return tf_binary(builder, OP_TF_AddV2, value, tfl_i32(builder, step));
}

static Value *set_item(Lists *lists, Builder *builder, Op *op, const Web *web) {
  Value *rows = op_operand(op, 0), *index = op_operand(op, 1), *item = op_operand(op, 2);
  if (op_bool(op, "resize_if_index_out_of_bounds"))
    rows = grow_rows(builder, rows, plus(builder, index, 1));
  return set_row(lists, builder, fitted_to(builder, web, rows, item), index, item);
}

// The list grows to hold the largest index.
static Value *scatter(Builder *builder, const Web *web, Value *rows, Value *items, Value *indices) {
  Value *largest = build(builder, OP_TF_Max, VALUES(indices, tfl_i32(builder, 0)), NULL, NO_ATTRS);
  largest = tf_binary(builder, OP_TF_Maximum, largest, tfl_i32(builder, -1));
  rows = grow_rows(builder, rows, plus(builder, largest, 1));
  if (web->has_placeholders && items->type->rank > 0) {
    Type element = row_type(items->type);
    rows = fit_rows(builder, rows, row_shape(builder, items), element);
  }
  Value *column = tf_reshape(builder, indices, DT_I32, INTS(DYNAMIC, 1));
  return build(builder, OP_TF_TensorScatterUpdate, VALUES(rows, column, items), rows->type,
               NO_ATTRS);
}

static Value *scatter_into_new(Builder *builder, Op *op, const Web *web) {
  Value *items = op_operand(op, 0), *count = tfl_i32(builder, 0);
  if (op->id == OP_TF_TensorListScatterV2)
    count = tf_binary(builder, OP_TF_Maximum, op_operand(op, 3), count);
  count = as_vector(builder, count);
  Value *rows = zero_rows(builder, count, row_shape(builder, items), with_any_length(items->type));
  return scatter(builder, web, rows, items, op_operand(op, 1));
}

// A list that nothing has written yet may still have placeholders, where the reader knows better.
static Value *rows_to_read(Builder *builder, Op *op, const Web *web) {
  Value *rows = op_operand(op, 0), *wanted = op_named(op, "element_shape");
  if (!web->has_placeholders || wanted->type->rank != 1 || value_dense(wanted) ||
      rows->type->rank < 1)
    return rows;
  Value *shape = tf_binary(builder, OP_TF_Maximum, row_shape(builder, rows), wanted);
  return fit_rows(builder, rows, shape, type_of_rank(rows->type->element, rows->type->rank - 1));
}

static Value *stack(Builder *builder, Value *rows, Type type) {
  if (type_refine_shape(rows->type, type) == rows->type) return rows;
  return build(builder, OP_TF_Reshape, VALUES(rows, loose_shape(builder, rows)), type, NO_ATTRS);
}

static Value *concatenate(Lists *lists, Builder *builder, Value *rows, Type type) {
  int64_t count = type_dim(rows->type, 0);
  if (count < 2 || count > MAX_UNPACKED_ROWS) {
    Value *rest = tf_slice(builder, tf_shape_of(builder, rows, DT_I32), INTS(2), INTS(-1));
    Value *axis = tfl_i32(builder, 0), *any = tfl_i32_vector(builder, INTS(-1));
    Value *shape = build(builder, OP_TF_Concat, VALUES(axis, any, rest), NULL, NO_ATTRS);
    return build(builder, OP_TF_Reshape, VALUES(rows, shape), type, NO_ATTRS);
  }
  Values items = tf_unpack(builder, rows, 0, (int)count), operands = {0};
  vec_push(lists->arena, &operands, tfl_i32(builder, 0));
  vec_extend(lists->arena, &operands, items);
  return build(builder, OP_TF_Concat, operands, type, NO_ATTRS);
}

// The length of each element along its first axis.
static Value *lengths(Builder *builder, Value *rows, Type type) {
  if (type_element_count(type) == 0) return arith_constant(builder, attr_splat_int(type, 0));
  Value *shape = tf_shape_of(builder, rows, DT_I64);
  Value *length = take_rows(builder, shape, tfl_i32(builder, 1), NULL);
  return build(builder, OP_TF_Fill, VALUES(tf_slice(builder, shape, INTS(0), INTS(1)), length),
               type, NO_ATTRS);
}

// Broadcasting reconciles a list of zeros that still has placeholders with one that has none.
static Value *sum(Builder *builder, Values lists) {
  Value *total = lists.items[0];
  for (int i = 1; i < lists.count; i++)
    total = tf_binary(builder, OP_TF_AddV2, total, lists.items[i]);
  return total;
}

// The list that the op gives, or NULL if it gives none.
static Value *new_rows(Lists *lists, Builder *builder, Op *op, const Web *web) {
  Value *rows = op_operand(op, 0);
  switch (op->id) {
  case OP_TF_EmptyTensorList:
  case OP_TF_TensorListReserve: return create_list(lists, builder, op);
  case OP_TF_TensorListFromTensor: return rows;
  case OP_TF_TensorListSetItem: return set_item(lists, builder, op, web);
  case OP_TF_TensorListPushBack:
    return append_row(builder, fitted_to(builder, web, rows, op_operand(op, 1)), op_operand(op, 1));
  case OP_TF_TensorListPopBack:
    return first_rows(builder, rows, plus(builder, row_count(builder, rows), -1));
  case OP_TF_TensorListResize: return resize_rows(lists, builder, rows, op_operand(op, 1));
  case OP_TF_TensorListScatter:
  case OP_TF_TensorListScatterV2: return scatter_into_new(builder, op, web);
  case OP_TF_TensorListScatterIntoExistingList:
    return scatter(builder, web, rows, op_operand(op, 1), op_operand(op, 2));
  case OP_TF_AddN: return sum(builder, op->operands);
  case OP_TF_ZerosLike: return build(builder, OP_TF_ZerosLike, VALUES(rows), rows->type, NO_ATTRS);
  default: return NULL;
  }
}

// What stands for one of the op's results that is no list.
static Value *read_result(Lists *lists, Builder *builder, Value *result, const Web *web) {
  Op *op = result->op;
  Value *rows = op_operand(op, 0);
  switch (op->id) {
  case OP_TF_TensorListGetItem:
  case OP_TF_TensorListGather:
    return take_rows(builder, rows_to_read(builder, op, web), op_operand(op, 1), result->type);
  case OP_TF_TensorListPopBack:
    return take_rows(builder, rows, plus(builder, row_count(builder, rows), -1), result->type);
  case OP_TF_TensorListStack: return stack(builder, rows_to_read(builder, op, web), result->type);
  case OP_TF_TensorListLength: return row_count(builder, rows);
  case OP_TF_TensorListElementShape:
    return tf_cast_elements(builder, row_shape(builder, rows), type_dtype(result->type));
  default:
    return result->index ? lengths(builder, rows, result->type)
                         : concatenate(lists, builder, rows, result->type);
  }
}

bool lower_list_op(Lists *lists, Op *op, const Web *web) {
  Builder builder = builder_before(op);
  bool is_constant = op->id == OP_TF_Const;
  Value *rows =
      is_constant ? constant_list(lists, &builder, op) : new_rows(lists, &builder, op, web);
  if (is_constant && !rows) return false;
  if (rows) value_replace_uses(op_result(op, 0), rows);
  FOR_EACH(result, op->results) {
    if (result->uses)
      replace_uses_retyped(result, read_result(lists, &builder, result, web), OP_TF_Cast);
  }
  op_erase(op);
  return true;
}
