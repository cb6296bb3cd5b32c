// Reading and changing the rows of the tensor that stands for a list.
#include "convert/tf_to_tfl/lists/lists.h"

static Value *typed(Builder *builder, OpId id, Values operands, Type type) {
  return build(builder, id, operands, type, NO_ATTRS);
}

Type rows_type(int64_t length, Type element) {
  if (!type_is_ranked(element)) return element;
  return type_with_dims(element, dims_concat(element->context->arena, INTS(length), element->dims));
}

Type with_any_length(Type rows) {
  if (rows->rank < 1) return rows;
  return type_with_dims(rows, dims_splice(rows->context->arena, rows->dims, 0, 1, INTS(DYNAMIC)));
}

static Type loose_vector(const Builder *builder) {
  return type_of_rank(type_of_dtype(builder->context, DT_I32), 1);
}

Value *loose_shape(Builder *builder, Value *value) {
  return typed(builder, OP_TF_Shape, VALUES(value), loose_vector(builder));
}

Value *as_vector(Builder *builder, Value *scalar) {
  return apply(builder, OP_TF_ExpandDims, VALUES(scalar, tfl_i32(builder, 0)));
}

static Value *joined(Builder *builder, Value *a, Value *b, Type type) {
  return typed(builder, OP_TF_Concat, VALUES(tfl_i32(builder, 0), a, b), type);
}

Value *zero_rows(Builder *builder, Value *count, Value *row_shape, Type type) {
  Type shape_type = type_is_ranked(type) ? type_with_dims(count->type, INTS(type->rank)) : NULL;
  Value *shape = joined(builder, count, row_shape, shape_type);
  Value *zero = type_dtype(type) == DT_STRING
                    ? tf_const_string(builder, str(""))
                    : arith_constant(builder, attr_splat_int(type_scalar_tensor(type->element), 0));
  return typed(builder, OP_TF_Fill, VALUES(shape, zero), type);
}

Value *take_rows(Builder *builder, Value *rows, Value *indices, Type type) {
  return build(builder, OP_TF_Gather, VALUES(rows, indices), type,
               ATTRS({"validate_indices", attr_bool(builder->context, true)}));
}

Value *row_count(Builder *builder, Value *rows) {
  Value *shape = tf_shape_of(builder, rows, DT_I32);
  return take_rows(builder, shape, tfl_i32(builder, 0), type_with_dims(shape->type, NO_INTS));
}

Value *row_shape(Builder *builder, Value *rows) {
  return tf_slice(builder, tf_shape_of(builder, rows, DT_I32), INTS(1), INTS(-1));
}

Value *append_row(Builder *builder, Value *rows, Value *item) {
  Value *zero = tfl_i32(builder, 0);
  Value *row = apply(builder, OP_TF_ExpandDims, VALUES(item, zero));
  return typed(builder, OP_TF_Concat, VALUES(zero, rows, row), with_any_length(rows->type));
}

// `count` rows from `start` on, or all the rest for -1. `row_rank` is a vector of one element.
static Value *slice_rows(Builder *builder, Value *rows, Value *start, Value *count, Value *row_rank,
                         Type type) {
  Value *zeros = apply(builder, OP_TF_Fill, VALUES(row_rank, tfl_i32(builder, 0)));
  Value *axis = tfl_i32(builder, 0);
  Value *first = apply(builder, OP_TF_ExpandDims, VALUES(start, axis));
  Value *begin = apply(builder, OP_TF_Concat, VALUES(axis, first, zeros));
  Value *length = apply(builder, OP_TF_ExpandDims, VALUES(count, axis));
  Value *whole = apply(builder, OP_TF_Fill, VALUES(row_rank, tfl_i32(builder, -1)));
  Value *size = apply(builder, OP_TF_Concat, VALUES(axis, length, whole));
  return typed(builder, OP_TF_Slice, VALUES(rows, begin, size), type);
}

static Value *rank_of(Builder *builder, Value *value) {
  return typed(builder, OP_TF_Rank, VALUES(value), type_with_dims(loose_vector(builder), NO_INTS));
}

Value *first_rows(Builder *builder, Value *rows, Value *count) {
  Value *zero = tfl_i32(builder, 0), *one = tfl_i32_vector(builder, INTS(1));
  Value *row_rank = apply(builder, OP_TF_Sub, VALUES(rank_of(builder, rows), one));
  return slice_rows(builder, rows, zero, count, row_rank, with_any_length(rows->type));
}

Value *grow_rows(Builder *builder, Value *rows, Value *count) {
  Value *lacking = apply(builder, OP_TF_Sub, VALUES(count, row_count(builder, rows)));
  lacking = as_vector(builder, apply(builder, OP_TF_Maximum, VALUES(lacking, tfl_i32(builder, 0))));
  Type type = with_any_length(rows->type);
  return joined(builder, rows, zero_rows(builder, lacking, row_shape(builder, rows), type), type);
}

Value *fit_rows(Builder *builder, Value *rows, Value *shape, Type element) {
  Value *whole = joined(builder, as_vector(builder, row_count(builder, rows)), shape, NULL);
  Type type = rows_type(type_dim(rows->type, 0), element);
  return typed(builder, OP_TF_BroadcastTo, VALUES(rows, whole), type);
}

// The rows before the index, the item, and the rows after it.
static Value *splice_row(Builder *builder, Value *rows, Value *index, Value *item) {
  Type loose = type_unranked(rows->type->element);
  Value *rank = rank_of(builder, item), *zero = tfl_i32(builder, 0);
  Value *next = apply(builder, OP_TF_Add, VALUES(index, tfl_i32(builder, 1)));
  Value *row_rank = apply(builder, OP_TF_ExpandDims, VALUES(rank, zero));
  Value *rest = tfl_i32(builder, -1);
  Value *before = slice_rows(builder, rows, zero, index, row_rank, loose);
  Value *after = slice_rows(builder, rows, next, rest, row_rank, loose);
  Value *row = typed(builder, OP_TF_ExpandDims, VALUES(item, zero), loose);
  return typed(builder, OP_TF_Concat, VALUES(zero, before, row, after), rows->type);
}

Value *set_row(const Lists *lists, Builder *builder, Value *rows, Value *index, Value *item) {
  if (!lists->updates_in_place || !type_is_ranked(rows->type) ||
      type_dtype(rows->type) == DT_STRING)
    return splice_row(builder, rows, index, item);
  Value *rank = rank_of(builder, item), *zero = tfl_i32(builder, 0);
  Value *row_rank = apply(builder, OP_TF_ExpandDims, VALUES(rank, zero));
  Value *origin =
      typed(builder, OP_TF_Fill, VALUES(row_rank, tfl_i32(builder, 0)), loose_vector(builder));
  Value *first = apply(builder, OP_TF_ExpandDims, VALUES(index, zero));
  Value *start = typed(builder, OP_TF_Concat, VALUES(zero, first, origin), loose_vector(builder));
  Value *row =
      typed(builder, OP_TF_ExpandDims, VALUES(item, zero), type_unranked(rows->type->element));
  return typed(builder, OP_TF_XlaDynamicUpdateSlice, VALUES(rows, row, start), rows->type);
}

// The branches of a resize take the rows, their shape, the number to add and the new number.
static Value *lengthened(Builder *builder, Values args) {
  Value *rows = args.items[0], *rest = tfl_i32_vector(builder, INTS(-1));
  Value *axis = tfl_i32(builder, 0), *one = tfl_i32_vector(builder, INTS(1));
  Value *shape =
      typed(builder, OP_TF_Slice, VALUES(args.items[1], one, rest), loose_vector(builder));
  Type type = with_any_length(rows->type);
  Value *added = zero_rows(builder, as_vector(builder, args.items[2]), shape, type);
  tfl_i32(builder, -1); // Unused, but the output of TensorFlow's pass has it.
  return typed(builder, OP_TF_Concat, VALUES(axis, rows, added), type);
}

static Value *shortened(Builder *builder, Values args) {
  return first_rows(builder, args.items[0], args.items[3]);
}

static Attr resize_branch(const Lists *lists, Loc loc, const char *name, Values operands,
                          Value *(*body)(Builder *, Values)) {
  Op *func = func_create(lists->module->context, loc, str(name), types_of(lists->arena, operands),
                         NO_TYPES);
  Builder builder = builder_at_end(func_body(func), loc);
  build_op(&builder, OP_FUNC_return, VALUES(body(&builder, func_body(func)->args)), NO_TYPES,
           NO_ATTRS);
  func_update_type(func);
  symbol_insert(lists->module, func, NULL);
  return symbol_ref(func);
}

Value *resize_rows(const Lists *lists, Builder *builder, Value *rows, Value *count) {
  if (lists->updates_in_place) return first_rows(builder, grow_rows(builder, rows, count), count);
  Value *zero = tfl_i32(builder, 0);
  Value *added = apply(builder, OP_TF_Sub, VALUES(count, row_count(builder, rows)));
  Value *grows = apply(builder, OP_TF_Greater, VALUES(added, zero));
  Values operands = VALUES(grows, rows, loose_shape(builder, rows), added, count);
  Values arguments = SUBLIST(operands, 1, operands.count - 1);
  Attr longer = resize_branch(lists, builder->loc, "cond_true", arguments, lengthened);
  Attr shorter = resize_branch(lists, builder->loc, "cond_false", arguments, shortened);
  return build(builder, OP_TF_If, operands, with_any_length(rows->type),
               ATTRS({"then_branch", longer}, {"else_branch", shorter},
                     {"is_stateless", attr_bool(builder->context, true)}));
}
