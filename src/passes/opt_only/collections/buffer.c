#include "passes/opt_only/collections/buffer.h"

// A scatter of more rows than this is one op, and not an update for each.
enum { MAX_UNROLLED_ROWS = 32 };

// `first`, and then the other dimensions of `rows`, or zeros in their place.
static Value *const_with_first(Builder *builder, int64_t first, Type rows, bool as_zeros) {
  Ints values = ints_copy(builder->context->arena, rows->dims);
  for (int i = 0; i < values.count; i++)
    values.items[i] = !i ? first : as_zeros ? 0 : values.items[i];
  return tf_const_ints(builder, DT_I32, values);
}

Value *index_const(Builder *builder, int64_t index) {
  return tf_const_ints(builder, DT_I32, INTS(index));
}

Value *index_of_scalar(Builder *builder, Value *scalar) {
  return tf_reshape(builder, scalar, DT_I32, INTS(1));
}

Value *buffer_zeros(Builder *builder, Type type) {
  Value *zero = tf_const_int(builder, DT_I32, 0);
  if (type_dtype(type) != DT_I32)
    zero = build(builder, OP_TF_Cast, VALUES(zero), type_scalar_tensor(type->element), NO_ATTRS);
  return apply(builder, OP_TF_BroadcastTo,
               VALUES(zero, tf_const_ints(builder, DT_I32, type->dims)));
}

Value *buffer_create(Builder *builder, const Op *op, Type element, Value *capacity) {
  int64_t count;
  if (!value_int(capacity, &count) || count < 0) {
    op_error(op, "unknown max element count");
    return NULL;
  }
  Ints dims = dims_concat(builder->context->arena, INTS(count), element->dims);
  return buffer_zeros(builder, type_with_dims(element, dims));
}

static Value *start_of_row(Builder *builder, Value *buffer, Value *index) {
  if (buffer->type->rank == 1) return index;
  Ints zeros = ints_filled(builder->context->arena, buffer->type->rank - 1, 0);
  Value *rest = tf_const_ints(builder, DT_I32, zeros);
  return apply(builder, OP_TF_ConcatV2, VALUES(index, rest, tf_const_int(builder, DT_I32, 0)));
}

Value *buffer_row(Builder *builder, Value *buffer, Value *index) {
  Value *size = const_with_first(builder, 1, buffer->type, false);
  return apply(builder, OP_TF_Slice, VALUES(buffer, start_of_row(builder, buffer, index), size));
}

Value *buffer_get(Builder *builder, Value *buffer, Value *index) {
  Value *row = buffer_row(builder, buffer, index);
  return tf_reshape(builder, row, DT_I32, row_type(buffer->type)->dims);
}

Value *buffer_as_row(Builder *builder, Value *buffer, Value *element) {
  Ints dims = dims_splice(builder->context->arena, buffer->type->dims, 0, 1, INTS(1));
  return ints_equal(element->type->dims, dims) ? element
                                               : tf_reshape(builder, element, DT_I32, dims);
}

Value *buffer_set(Builder *builder, Value *buffer, Value *index, Value *element) {
  Value *row = buffer_as_row(builder, buffer, element);
  return apply(builder, OP_TF_XlaDynamicUpdateSlice,
               VALUES(buffer, row, start_of_row(builder, buffer, index)));
}

Value *buffer_add(Builder *builder, Value *a, Value *b) {
  OpId id = type_dtype(a->type) == DT_BOOL ? OP_TF_LogicalOr : OP_TF_AddV2;
  return build(builder, id, VALUES(a, b), a->type, NO_ATTRS);
}

// The first of constant indices that count up by one, else -1.
static int64_t start_of_run(const Value *indices) {
  Attr constant = value_dense(indices);
  if (!constant || !dense_count(constant) || (constant->is_splat && dense_count(constant) > 1))
    return -1;
  for (int64_t i = 1; i < dense_count(constant); i++)
    if (dense_int(constant, i) != dense_int(constant, 0) + i) return -1;
  return dense_int(constant, 0);
}

Value *buffer_gather(Builder *builder, Value *buffer, Value *indices) {
  int64_t start = start_of_run(indices);
  if (start < 0)
    return apply(builder, OP_TF_GatherV2,
                 VALUES(buffer, indices, tf_const_int(builder, DT_I32, 0)));
  Value *begin = const_with_first(builder, start, buffer->type, true);
  Value *size = const_with_first(builder, type_dim(indices->type, 0), buffer->type, false);
  return apply(builder, OP_TF_Slice, VALUES(buffer, begin, size));
}

static Value *scatter(Builder *builder, OpId id, Value *buffer, Value *indices, Value *rows) {
  Value *column = tf_reshape(builder, indices, DT_I32, INTS(type_dim(indices->type, 0), 1));
  return build(builder, id, VALUES(buffer, column, rows), buffer->type,
               ATTRS({"bad_indices_policy", attr_string(builder->context, "")}));
}

Value *buffer_scatter(Builder *builder, Value *buffer, Value *indices, Value *rows) {
  return scatter(builder, OP_TF_TensorScatterUpdate, buffer, indices, rows);
}

Value *buffer_scatter_add(Builder *builder, Value *buffer, Value *indices, Value *rows) {
  int64_t count = type_dim(indices->type, 0);
  if (start_of_run(indices) == 0 && count == type_dim(buffer->type, 0))
    return buffer_add(builder, buffer, rows);
  if (count == DYNAMIC || count > MAX_UNROLLED_ROWS)
    return scatter(builder, OP_TF_TensorScatterAdd, buffer, indices, rows);
  Value *size = const_with_first(builder, 1, buffer->type, false);
  for (int64_t i = 0; i < count; i++) {
    Value *position = index_const(builder, i);
    Value *index = apply(builder, OP_TF_Slice, VALUES(indices, position, index_const(builder, 1)));
    Value *old = buffer_row(builder, buffer, index);
    Value *begin = const_with_first(builder, i, buffer->type, true);
    Value *row = apply(builder, OP_TF_Slice, VALUES(rows, begin, size));
    buffer = buffer_set(builder, buffer, index, buffer_add(builder, old, row));
  }
  return buffer;
}

Value *local_variable(Builder *builder, Type type) {
  return build(builder, OP_TF_MlirLocalVarOp, NO_VALUES, tf_resource_type(type), NO_ATTRS);
}
