// The tensors for lists that are made from nothing, or are constants.
#include "convert/tf_to_tfl/lists/lists.h"
#include "dialects/tf_type/attrs.h"
#include "wire/proto_text.h"
#include "wire/tensor_proto.h"

static Type new_list_element(Arena *arena, Op *op) {
  Types types;
  return tf_subtype(op_infer_types(arena, op, NULL, &types) ? types.items[0] : result_type(op, 0));
}

// An item of a static shape that is written straight into the new list, or NULL.
static Value *first_item(const Op *op) {
  FOR_USES(use, op_result(op, 0)) {
    Value *item = use->op->id == OP_TF_TensorListSetItem ? op_operand(use->op, 2) : NULL;
    if (item && type_is_static(item->type) && value_dominates(item, op)) return item;
  }
  return NULL;
}

// A scalar says that the rank is unknown.
static bool gives_shape(const Op *op) { return operand_type(op, 0)->rank != 0; }

const char *creation_obstacle(const Lists *lists, Op *op) {
  Type element = new_list_element(lists->arena, op);
  if (!element) return "the type of its elements is not known";
  if (tf_is_variant(element) || tf_is_resource(element)) return "its elements are not plain data";
  if (type_is_static(element) || first_item(op)) return NULL;
  if (!lists->assumes_single_batch)
    return type_is_ranked(element) ? NULL : "the rank of its elements is not known";
  Ints known = element->dims;
  bool is_complete = !value_dense(op_operand(op, 0)) ||
                     (known.count && !ints_contain(SUBLIST(known, 1, known.count - 1), DYNAMIC));
  return gives_shape(op) && is_complete ? NULL : "the shape of its elements is not known";
}

bool needs_placeholders(const Lists *lists, Op *op) {
  Type element = new_list_element(lists->arena, op);
  return !lists->assumes_single_batch && element && !type_is_static(element) && !first_item(op);
}

static Value *initial_row_shape(Lists *lists, Builder *builder, Op *op, Type element) {
  if (!type_is_static(element) && first_item(op)) return loose_shape(builder, first_item(op));
  Value *given = op_operand(op, 0);
  if (!type_is_static(element) && gives_shape(op) && !value_dense(given)) {
    given = tf_cast_elements(builder, given, DT_I32);
    if (lists->assumes_single_batch) return given;
    Value *is_unknown = tf_binary(builder, OP_TF_Less, given, tfl_i32(builder, 0));
    return build(builder, OP_TF_SelectV2, VALUES(is_unknown, tfl_i32(builder, 1), given),
                 given->type, NO_ATTRS);
  }
  Ints dims = ints_copy(lists->arena, element->dims);
  for (int i = 0; i < dims.count; i++)
    if (dims.items[i] == DYNAMIC) dims.items[i] = 1;
  return tfl_i32_vector(builder, dims);
}

Value *create_list(Lists *lists, Builder *builder, Op *op) {
  Type element = new_list_element(lists->arena, op);
  Value *shape = initial_row_shape(lists, builder, op, element);
  int64_t length = 0;
  if (op->id == OP_TF_TensorListReserve && (!value_int(op_operand(op, 1), &length) || length < 0))
    length = DYNAMIC;
  Value *count = length == DYNAMIC ? as_vector(builder, op_operand(op, 1))
                                   : tfl_i32_vector(builder, INTS(length));
  return zero_rows(builder, count, shape, rows_type(length, element));
}

// The constant is a TensorProto in text, whose content is one VariantTensorDataProto after its
// size.
static Tf__VariantData *list_data(Arena *arena, Attr value, Error *error) {
  Str text =
      attr_is_dialect(value, TF_TENSOR_PROTO_ATTR) ? tf_tensor_proto_attr_bytes(value) : str("");
  str_consume(&text, "tftensor$");
  Tf__Tensor *proto = proto_parse_text(arena, &tf__tensor__descriptor, text, error);
  if (!proto) return NULL;
  if (proto->n_variant_val == 1) return proto->variant_val[0];
  Str *content = strings_decode(arena, bytes_str(proto->tensor_content), 1, 0);
  if (content) return proto_unpack(arena, &tf__variant_data__descriptor, *content, error);
  fail(error, "it is not one list");
  return NULL;
}

static bool read_items(Arena *arena, Builder *builder, Attr value, Values *items, Error *error) {
  Tf__VariantData *data = list_data(arena, value, error);
  if (!data) return false;
  // The metadata start with the number of elements that were never written.
  Str metadata = bytes_str(data->metadata);
  uint64_t unwritten;
  if (!varint_read(&metadata, &unwritten) || unwritten) return fail(error, "it lacks elements");
  for (size_t i = 0; i < data->n_tensors; i++) {
    Tensor tensor;
    bool is_splat;
    if (!tensor_from_proto(arena, data->tensors[i], &tensor, &is_splat, error)) return false;
    Type type =
        type_tensor(type_of_dtype(builder->context, tensor.dtype), shape_dims(&tensor.shape));
    if (i && type != items->items[0]->type) return fail(error, "its elements differ in shape");
    vec_push(arena, items,
             tf_const(builder, (is_splat ? attr_splat : attr_dense)(type, tensor.data)));
  }
  return true;
}

Value *constant_list(Lists *lists, Builder *builder, Op *op) {
  Values items = {0};
  Error error;
  Type element = tf_subtype(result_type(op, 0));
  if (read_items(lists->arena, builder, op_attr(op, "value"), &items, &error)) {
    if (items.count) return tf_pack(builder, items);
    if (element && type_is_static(element))
      return tf_const(builder, attr_dense(rows_type(0, element), ""));
    fail(&error, "the shape of its elements is not known");
  }
  op_error(op, "cannot be turned into a tensor: %s", error.message);
  return NULL;
}
