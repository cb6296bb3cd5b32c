#include "passes/lowering/lowering.h"

Value *cast_elements(Builder *builder, Value *value, DType dtype) {
  return tf_cast_if_needed(builder, value,
                           type_with_element(value->type, type_of_dtype(builder->context, dtype)));
}

Value *shape_of(Builder *builder, Value *value, DType dtype) {
  Type type = type_tensor(type_of_dtype(builder->context, dtype),
                          INTS(is_ranked(value) ? value->type->rank : DYNAMIC));
  return build(builder, OP_TF_Shape, VALUES(value), type, NO_ATTRS);
}

Value *slice(Builder *builder, Value *value, Ints begin, Ints size) {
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

Values unpack(Builder *builder, Value *value, int axis, int count) {
  Type item = value->type;
  if (is_ranked(value))
    item = type_with_dims(item, dims_splice(builder->context->arena, item->dims, axis, 1, NO_INTS));
  return build_op(builder, OP_TF_Unpack, VALUES(value), repeated_type(item, count),
                  ATTRS({"axis", attr_i64(builder->context, axis)}))
      ->results;
}

Values split_rows(Builder *builder, Value *value) {
  Type row = type_with_dims(value->type,
                            dims_splice(builder->context->arena, value->type->dims, 0, 1, INTS(1)));
  return build_op(builder, OP_TF_Split, VALUES(tf_const_int(builder, DT_I32, 0), value),
                  repeated_type(row, (int)type_dim(value->type, 0)), NO_ATTRS)
      ->results;
}

Value *pack(Builder *builder, Values items) {
  return build(builder, OP_TF_Pack, items, NULL, ATTRS({"axis", attr_i64(builder->context, 0)}));
}
