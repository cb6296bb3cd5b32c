#include "dialects/tf/constraints.h"
#include "dialects/tf/hooks.h"
#include "dialects/tf/tf.h"

Op *tf_materialize_constant(Builder *builder, Attr value, Type type) {
  if (!tf_is_elements(value) || !type_is_tensor(type)) return NULL;
  return build_op(builder, OP_TF_Const, NO_VALUES, TYPES(type), ATTRS({"value", value}));
}

const char *tf_name_constant(const Op *op, int index) {
  (void)op, (void)index;
  return "cst";
}

Value *tf_const(Builder *builder, Attr value) {
  return build(builder, OP_TF_Const, NO_VALUES, value->type, ATTRS({"value", value}));
}

Value *tf_const_int(Builder *builder, DType dtype, int64_t value) {
  return tf_const(builder, attr_int_scalar(builder->context, dtype, value));
}

Value *tf_const_string(Builder *builder, Str text) {
  Type type = type_scalar_tensor(type_of_dtype(builder->context, DT_STRING));
  return tf_const(builder, attr_dense(type, &text));
}

Value *tf_const_scalar(Builder *builder, Type like, double value) {
  Type type = type_scalar_tensor(type_element(tf_drop_ref(like)));
  return tf_const(builder, attr_splat_float(type, value));
}

Value *tf_const_ints(Builder *builder, DType dtype, Ints values) {
  return tf_const(builder, attr_int_vector(builder->context, dtype, values));
}

Value *tf_const_strings(Builder *builder, Strs texts) {
  Type type = type_tensor(type_of_dtype(builder->context, DT_STRING), INTS(texts.count));
  return tf_const(builder, attr_dense(type, texts.items));
}

Value *tf_cast(Builder *builder, Value *value, Type type) {
  Attr truncate = attr_bool(builder->context, false);
  return build(builder, OP_TF_Cast, VALUES(value), type, ATTRS({"Truncate", truncate}));
}

Value *tf_cast_if_needed(Builder *builder, Value *value, Type type) {
  return value->type == type ? value : tf_cast(builder, value, type);
}

Value *tf_identity(Builder *builder, Value *value) {
  return build(builder, OP_TF_Identity, VALUES(value), value->type, NO_ATTRS);
}

Value *tf_reshape(Builder *builder, Value *value, DType index_dtype, Ints dims) {
  Value *shape = tf_const_ints(builder, index_dtype, dims);
  Error ignored;
  Ints resolved;
  int64_t count = type_element_count(value->type);
  if (!ints_contain(dims, DYNAMIC) ||
      !dims_reshape(builder->context->arena, count, dims, &resolved, &ignored))
    resolved = dims;
  Type type = type_with_dims(tf_drop_ref(value->type), resolved);
  return build(builder, OP_TF_Reshape, VALUES(value, shape), type, NO_ATTRS);
}

Value *tf_transpose(Builder *builder, Value *value, DType index_dtype, Ints permutation) {
  Value *order = tf_const_ints(builder, index_dtype, permutation);
  Type type = tf_drop_ref(value->type);
  if (type_is_ranked(type)) type = type_permuted(type, permutation);
  return build(builder, OP_TF_Transpose, VALUES(value, order), type, NO_ATTRS);
}

Value *tf_cast_elements(Builder *builder, Value *value, DType dtype) {
  return tf_cast_if_needed(builder, value,
                           type_with_element(value->type, type_of_dtype(builder->context, dtype)));
}

Value *tf_shape_of(Builder *builder, Value *value, DType dtype) {
  Type type = type_tensor(type_of_dtype(builder->context, dtype),
                          INTS(type_is_ranked(value->type) ? value->type->rank : DYNAMIC));
  return build(builder, OP_TF_Shape, VALUES(value), type, NO_ATTRS);
}

Value *tf_slice(Builder *builder, Value *value, Ints begin, Ints size) {
  Value *begins = tf_const_ints(builder, DT_I64, begin),
        *sizes = tf_const_ints(builder, DT_I64, size);
  return build(builder, OP_TF_Slice, VALUES(value, begins, sizes),
               type_with_dims(value->type, size), NO_ATTRS);
}

static Types repeated_type(Type type, int count) {
  Types types = {0};
  for (int i = 0; i < count; i++) vec_push(type->context->arena, &types, type);
  return types;
}

Values tf_unpack(Builder *builder, Value *value, int axis, int count) {
  Type item = value->type;
  if (type_is_ranked(value->type))
    item = type_with_dims(item, dims_splice(builder->context->arena, item->dims, axis, 1, NO_INTS));
  return build_op(builder, OP_TF_Unpack, VALUES(value), repeated_type(item, count),
                  ATTRS({"axis", attr_i64(builder->context, axis)}))
      ->results;
}

Values tf_split_rows(Builder *builder, Value *value) {
  Type row = type_with_dims(value->type,
                            dims_splice(builder->context->arena, value->type->dims, 0, 1, INTS(1)));
  return build_op(builder, OP_TF_Split, VALUES(tf_const_int(builder, DT_I32, 0), value),
                  repeated_type(row, (int)type_dim(value->type, 0)), NO_ATTRS)
      ->results;
}

Value *tf_pack(Builder *builder, Values items) {
  return build(builder, OP_TF_Pack, items, NULL, ATTRS({"axis", attr_i64(builder->context, 0)}));
}

Value *tf_binary(Builder *builder, OpId id, Value *x, Value *y) {
  Type type = type_broadcast(tf_drop_ref(x->type), y->type);
  if (!type) type = type_unranked(type_element(tf_drop_ref(x->type)));
  DType fixed = op_info_of(builder->context, id)->results[0].dtype;
  if (fixed != DT_INVALID) type = type_with_element(type, type_of_dtype(builder->context, fixed));
  return build(builder, id, VALUES(x, y), type, NO_ATTRS);
}

Value *tf_read_variable(Builder *builder, Value *resource) {
  Type type = tf_subtype(resource->type);
  return build(builder, OP_TF_ReadVariableOp, VALUES(resource), type, NO_ATTRS);
}

Op *tf_assign_variable(Builder *builder, Value *resource, Value *value) {
  Attr validate = attr_bool(builder->context, false);
  return build_op(builder, OP_TF_AssignVariableOp, VALUES(resource, value), NO_TYPES,
                  ATTRS({"validate_shape", validate}));
}

void tf_copy_underscored_attrs(const Op *from, Op *to) {
  FOR_EACH(entry, from->attrs->entries) {
    if (entry.name[0] == '_') op_set_attr(to, entry.name, entry.value);
  }
}

void tf_copy_device_and_underscored_attrs(const Op *from, Op *to) {
  tf_copy_underscored_attrs(from, to);
  if (op_has_attr(from, "device")) op_set_attr(to, "device", op_attr(from, "device"));
}

Op *tf_partitioned_call(Builder *builder, OpId id, Attr callee, Values arguments, Types results) {
  Attr empty = attr_string(builder->context, "");
  return build_op(
      builder, id, arguments, results,
      ATTRS({"f", callee}, {"config", empty}, {"config_proto", empty}, {"executor_type", empty}));
}
