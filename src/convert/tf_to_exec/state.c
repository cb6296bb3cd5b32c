// Lowers variables, lists, arrays and stacks.
#include "convert/tf_to_exec/state.h"

#include "dialects/tf/tf.h"
#include "dialects/tf_type/attrs.h"

Attr shared_name(const Op *op, Arena *scratch) {
  Str name = op_string(op, "shared_name"), container = op_string(op, "container");
  if (str_is(name, ANONYMOUS_NAME)) return NULL;
  if (!name.size) name = str(loc_node_name(op->loc, format(scratch, "%p", (const void *)op)));
  if (container.size) name = str(format(scratch, "%.*s:%.*s", STR_ARG(container), STR_ARG(name)));
  return attr_str(op->context, name);
}

Value *variable_value(Builder *builder, Value *variable, const Value *like) {
  Type type = tf_subtype(variable->type);
  return build(builder, OP_EXEC_read, VALUES(variable), type ? type : any_like(like), NO_ATTRS);
}

// The bytes of a dense table's constant key. NULL if it is computed, or is a vector of strings.
static Attr reserved_key(Arena *scratch, Value *key) {
  Attr dense = value_dense(tf_skip_identities(key));
  if (!dense || !holds_data(dense) || dense->type->rank > 1 ||
      dense_count(dense) > MAX_LISTED_ELEMENTS)
    return NULL;
  if (dense_dtype(dense) == DT_STRING)
    return dense->type->rank ? NULL : attr_str(dense->context, dense_string(dense, 0));
  Buffer bytes = {.arena = scratch};
  for (int64_t i = 0; i < dense_count(dense); i++)
    buffer_append(&bytes, (Str){dense_element(dense, i), dtype_size(dense_dtype(dense))});
  return attr_str(dense->context, buffer_str(&bytes));
}

PATTERN(create_table) {
  Context *context = op->context;
  Attrs reserved = {0};
  FOR_EACH(key, op->operands) {
    vec_push(scratch, &reserved, reserved_key(scratch, key));
    if (!vec_last(reserved)) return false;
  }
  Type key = reserved.count ? value_dense(tf_skip_identities(op_operand(op, 0)))->type : NULL;
  Attr name = attr_decl(op->info, "shared_name") ? shared_name(op, scratch) : NULL;
  bool is_mutable = !op_is(op, OP_TF_HashTableV2) && !op_is(op, OP_TF_AnonymousHashTable);
  NamedAttrs attrs =
      ATTRS({"name", name}, {"key_dtype", key ? attr_type(key->element) : op_attr(op, "key_dtype")},
            {"value_dtype", op_attr(op, "value_dtype")},
            {"key_dims", key ? attr_int_array(context, key->dims) : NULL},
            {"value_dims", dims_attr(op_attr(op, "value_shape"))},
            {"is_mutable", attr_bool(context, is_mutable)},
            {"reserved_keys", key ? attr_array(context, reserved) : NULL});
  return op_replace_with(op, build(builder, name ? OP_EXEC_resource : OP_EXEC_local_resource,
                                   NO_VALUES, result_type(op, 0), attrs));
}

static Attr list_dtype(const Op *op) {
  Type item_type = tf_subtype(result_type(op, 0));
  return item_type ? attr_type(type_element(item_type)) : op_attr(op, "element_dtype");
}

Value *list_for(Builder *builder, const Value *x, Value *shape, Value *count) {
  return build(builder, OP_EXEC_list_create, VALUES(shape, count ? count : exec_int(builder, 0)),
               NULL, ATTRS({"element_dtype", attr_type(type_element(x->type))}));
}

static Value *pushed(Builder *builder, Value *list, Value *x) {
  return build(builder, OP_EXEC_list_set, VALUES(list, EXEC(builder, list_length, list), x), NULL,
               ATTRS({"grows", attr_bool(builder->context, true)}));
}

// -1 stands for any.
static void ensure_length(Builder *builder, Value *list, int64_t length) {
  if (length == -1) return;
  exec_assert(builder,
              EXEC(builder, equal, EXEC(builder, list_length, list), exec_int(builder, length)),
              "the list does not have num_elements items");
}

Value *shape_value(Builder *builder, Attr shape) {
  Ints dims;
  return tf_shape_attr_dims(shape, &dims) ? exec_ints(builder, dims) : exec_int(builder, -1);
}

PATTERN(add_lists) {
  Value *sum = op_operand(op, 0);
  if (!tf_is_variant(sum->type)) return false;
  for (int i = 1; i < op->operands.count; i++)
    sum = EXEC(builder, list_add, sum, op_operand(op, i));
  return op_replace_with(op, sum);
}

static Value *holding(Builder *builder, Value *list, const Value *old_handle) {
  Type type = type_scalar_tensor(type_element(old_handle->type));
  Value *handle = build(builder, OP_EXEC_local_resource, NO_VALUES, type, NO_ATTRS);
  build_op(builder, OP_EXEC_assign, VALUES(handle, list), NO_TYPES, NO_ATTRS);
  return handle;
}

static Value *list_in(Builder *builder, Value *handle, bool takes) {
  Type type = type_scalar_tensor(type_of_dtype(builder->context, DT_VARIANT));
  return build(builder, OP_EXEC_read, VALUES(handle), type,
               ATTRS({"takes", attr_bool(builder->context, takes)}));
}

#include "convert/tf_to_exec/state.rules.inc"
