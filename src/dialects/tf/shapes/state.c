// Shape functions of the ops on variables, tables, TensorLists and TensorArrays.
#include "dialects/tf/shapes/shapes.h"
#include "dialects/tf_type/attrs.h"

bool tf_infer_read_variable(Inference *in) {
  for (int i = 0; i < in->op->operands.count; i++)
    set_like(in, i, tf_subtype(operand_type(in->op, i)));
  return true;
}

// A scalar default gives one value for each key, unless the keys are vectors themselves.
bool tf_infer_table_find(Inference *in) {
  Op *table = op_operand(in->op, 0)->op;
  bool has_scalar_keys = op_is(table, OP_TF_HashTableV2) || op_is(table, OP_TF_MutableHashTableV2);
  return !has_scalar_keys || tf_infer_like_second(in);
}

// What is known of the elements of the list in the first operand, or NULL.
static Type list_element(const Inference *in) { return tf_subtype(operand_type(in->op, 0)); }

// `element`, which may be NULL, with what the op's `element_shape` operand or attribute knows.
static Type with_element_shape(Inference *in, Type element, Type fallback_scalar) {
  if (!element) element = type_unranked(fallback_scalar);
  Attr shape = op_attr(in->op, "element_shape");
  Ints dims;
  bool is_given = op_named(in->op, "element_shape")
                      ? infer_shape_operand(in, operand_index(in, "element_shape"), &dims)
                      : attr_is_dialect(shape, TF_SHAPE_ATTR) && tf_shape_attr_dims(shape, &dims);
  if (!is_given || dims.count > MAX_TF_RANK) return element;
  Type merged = type_refine_shape(element, type_with_dims(element, dims));
  return merged ? merged : element;
}

// The element that an op reads into the given result.
static Type element_read(Inference *in, int result) {
  return with_element_shape(in, list_element(in), in->results[result]->element);
}

static bool set_list(Inference *in, Type element) {
  return element ? set_like(in, 0, tf_variant_type(element)) : set_dims(in, 0, NO_INTS);
}

bool tf_infer_new_list(Inference *in) {
  Type element = tf_subtype(in->results[0]);
  Attr dtype = op_attr(in->op, "element_dtype");
  if (!element && attr_is(dtype, ATTR_TYPE)) element = type_unranked(dtype->type);
  return set_list(in, element ? with_element_shape(in, element, NULL) : NULL);
}

bool tf_infer_list_from_tensor(Inference *in) {
  Type tensor = operand_type(in->op, 0);
  return set_list(in, with_element_shape(in, NULL, tensor->element));
}

bool tf_infer_updated_list(Inference *in) { return set_list(in, list_element(in)); }

bool tf_infer_list_item(Inference *in) { return set_like(in, 0, element_read(in, 0)); }

bool tf_infer_list_pop(Inference *in) {
  return set_list(in, list_element(in)) && set_like(in, 1, element_read(in, 1));
}

bool tf_infer_list_stack(Inference *in) {
  return set_prefixed(in, 0, INTS(op_int(in->op, "num_elements")), element_read(in, 0));
}

bool tf_infer_list_gather(Inference *in) {
  return set_prefixed(in, 0, INTS(dim_of(in, 1, 0)), element_read(in, 0));
}

bool tf_infer_list_concat(Inference *in) {
  Type element = element_read(in, 0);
  if (element->rank > 0)
    set_dims(in, 0, dims_splice(in->scratch, element->dims, 0, 1, INTS(DYNAMIC)));
  return set_rank(in, 1, 1);
}

// A list that does not know the rank of its elements gives the scalar -1.
bool tf_infer_list_element_shape(Inference *in) {
  Type element = list_element(in);
  return !element || !type_is_ranked(element) || set_dims(in, 0, INTS(element->rank));
}

bool tf_infer_tensor_array(Inference *in) { return set_by_signature(in, "->2,"); }

bool tf_infer_tensor_array_gather(Inference *in) {
  Type element = with_element_shape(in, NULL, in->results[0]->element);
  return set_prefixed(in, 0, INTS(dim_of(in, 1, 0)), element);
}

bool tf_infer_tensor_array_concat(Inference *in) {
  Type rest = tf_shape_attr_type(op_attr(in->op, "element_shape_except0"), in->results[0]->element);
  return set_prefixed(in, 0, INTS(DYNAMIC), rest) && set_rank(in, 1, 1);
}
