// The helpers of shape functions, and the functions that serve ops of every family.
#include "dialects/tf/shapes/shapes.h"

#include <ctype.h>
#include <inttypes.h>

#include "dialects/tf_type/attrs.h"

int operand_index(const Inference *in, const char *name) {
  return (int)(op_group(in->op, name).items - in->op->operands.items);
}

int64_t size_operand(Inference *in, int operand) {
  int64_t size;
  return infer_int(in, operand, &size) && size >= 0 ? size : DYNAMIC;
}

bool set_dims(Inference *in, int result, Ints dims) {
  if (result >= in->op->results.count || dims.count > MAX_TF_RANK) return true;
  int64_t items[MAX_TF_RANK];
  for (int i = 0; i < dims.count; i++) items[i] = max_int(dims.items[i], DYNAMIC);
  in->results[result] = type_with_dims(in->results[result], (Ints){items, dims.count, 0});
  return true;
}

bool set_all_dims(Inference *in, Ints dims) {
  for (int i = 0; i < in->op->results.count; i++) set_dims(in, i, dims);
  return true;
}

bool set_rank(Inference *in, int result, int64_t rank) {
  return rank < 0 || rank > MAX_TF_RANK || set_dims(in, result, unknown_dims(in, (int)rank));
}

bool set_like(Inference *in, int result, Type type) {
  if (!type || result >= in->op->results.count) return true;
  Type *known = &in->results[result];
  if (type_is_tensor(type) && type_is_ranked(type))
    *known = type->element == (*known)->element ? type : type_with_dims(*known, type->dims);
  if (tf_subtypes(type).count && type_dtype(type) == type_dtype(*known) && !tf_is_ref(*known))
    *known = tf_with_subtypes(*known, tf_subtypes(type));
  return true;
}

bool set_prefixed(Inference *in, int result, Ints first, Type rest) {
  if (!rest || !type_is_ranked(rest)) return true;
  return set_dims(in, result, dims_concat(in->scratch, first, rest->dims));
}

bool set_from_shape_operand(Inference *in, int result, int operand) {
  Ints dims;
  return !infer_shape_operand(in, operand, &dims) || set_dims(in, result, dims);
}

bool set_from_shape_attr(Inference *in, int result, Attr shape) {
  Ints dims;
  if (!attr_is_dialect(shape, TF_SHAPE_ATTR) || !tf_shape_attr_dims(shape, &dims)) return true;
  return set_dims(in, result, dims);
}

typedef struct {
  int64_t sizes['z' - 'a' + 1];
  Ints leading;
  bool has_leading;
} Bindings;

static bool bind_leading(Bindings *bindings, Ints dims) {
  if (!bindings->has_leading) bindings->leading = dims;
  bindings->has_leading = true;
  if (bindings->leading.count != dims.count) return false;
  for (int i = 0; i < dims.count; i++)
    if (!dim_merge(&bindings->leading.items[i], dims.items[i])) return false;
  return true;
}

static bool bind_operand(Inference *in, int operand, Str pattern, Bindings *bindings) {
  if (str_is(pattern, "_") || !is_ranked(in, operand)) return true;
  Ints dims = dims_of(in, operand);
  bool is_open = str_consume(&pattern, "*");
  int leading = dims.count - (int)pattern.size;
  if (is_open ? leading < 0 || !bind_leading(bindings, SUBLIST(dims, 0, leading)) : leading != 0)
    return false;
  for (size_t i = 0; i < pattern.size; i++)
    if (islower(pattern.data[i]) &&
        !dim_merge(&bindings->sizes[pattern.data[i] - 'a'], dims.items[leading + i]))
      return false;
  return true;
}

static void set_by_pattern(Inference *in, int result, Str pattern, const Bindings *bindings) {
  bool is_open = str_consume(&pattern, "*");
  if (str_is(pattern, "_") || (is_open && !bindings->has_leading)) return;
  Ints dims = is_open ? ints_copy(in->scratch, bindings->leading) : NO_INTS;
  for (size_t i = 0; i < pattern.size; i++) {
    char symbol = pattern.data[i];
    int64_t literal = isdigit(symbol) ? symbol - '0' : DYNAMIC;
    vec_push(in->scratch, &dims, islower(symbol) ? bindings->sizes[symbol - 'a'] : literal);
  }
  set_dims(in, result, dims);
}

bool set_by_signature(Inference *in, const char *signature) {
  Bindings bindings = {0};
  for (int i = 0; i < COUNT_OF(bindings.sizes); i++) bindings.sizes[i] = DYNAMIC;
  const char *at = signature;
  for (int operand = 0; *at != '-'; operand++) {
    Str pattern = {at, strcspn(at, ",-")};
    if (!bind_operand(in, operand, pattern, &bindings))
      return op_error(in->op, "operand #%d of type '%s' does not fit the shapes %s", operand,
                      type_text(operand_type(in->op, operand)), signature);
    at += pattern.size + (at[pattern.size] == ',');
  }
  at += strlen("->");
  for (int result = 0; result < in->op->results.count; result++) {
    Str pattern = {at, strcspn(at, ",")};
    set_by_pattern(in, result, pattern, &bindings);
    if (at[pattern.size]) at += pattern.size + 1;
  }
  return true;
}

bool invalid(const Inference *in, const Error *error) {
  return op_error(in->op, "%s", error->message);
}

bool invalid_axis(const Inference *in, int64_t axis, int rank) {
  return op_error(in->op, "axis %" PRId64 " is out of range for rank %d", axis, rank);
}

bool invalid_rank(const Inference *in, int operand) {
  return op_error(in->op, "operand #%d cannot have rank %d", operand, rank_of(in, operand));
}

static bool set_all_like(Inference *in, Type type) {
  for (int i = 0; i < in->op->results.count; i++) set_like(in, i, type);
  return true;
}

bool tf_infer_like_first(Inference *in) { return set_all_like(in, operand_type(in->op, 0)); }

bool tf_infer_like_second(Inference *in) { return set_all_like(in, operand_type(in->op, 1)); }

bool tf_infer_pairwise(Inference *in) {
  for (int i = 0; i < in->op->operands.count; i++) set_like(in, i, operand_type(in->op, i));
  return true;
}

// All operands have the result's shape, so each may know a part of it.
bool tf_infer_like_all(Inference *in) {
  Type merged = NULL;
  FOR_EACH(operand, in->op->operands) {
    merged = merged ? type_refine_shape(merged, operand->type) : operand->type;
    if (!merged) return op_error(in->op, "requires operands of the same shape");
  }
  return set_all_like(in, merged);
}

// The result is one of the operands.
bool tf_infer_like_any(Inference *in) {
  Type common = NULL;
  FOR_EACH(operand, in->op->operands) {
    common = common ? tf_common_type(common, operand->type) : operand->type;
  }
  return set_like(in, 0, common) && set_dims(in, 1, NO_INTS);
}

bool tf_infer_scalars(Inference *in) { return set_all_dims(in, NO_INTS); }

bool tf_infer_vectors(Inference *in) { return set_all_dims(in, INTS(DYNAMIC)); }

// A tensor with its range: the first result has the first operand's shape.
bool tf_infer_first_and_scalars(Inference *in) { return set_by_signature(in, "*->*,"); }

bool tf_infer_from_first_operand(Inference *in) { return set_from_shape_operand(in, 0, 0); }

bool tf_infer_from_shape_operand(Inference *in) {
  return set_from_shape_operand(in, 0, operand_index(in, "shape"));
}

bool tf_infer_from_shape_attr(Inference *in) {
  return set_from_shape_attr(in, 0, op_attr(in->op, "shape"));
}

bool tf_infer_from_shapes_attr(Inference *in) {
  static const char *const names[] = {"shapes", "output_shapes", "result_shapes", "Sout"};
  for (int name = 0; name < COUNT_OF(names); name++) {
    Attr shapes = dict_get(in->op->attrs, names[name]);
    if (!attr_is(shapes, ATTR_ARRAY) || shapes->items.count != in->op->results.count) continue;
    for (int i = 0; i < shapes->items.count; i++)
      set_from_shape_attr(in, i, shapes->items.items[i]);
  }
  return true;
}

bool tf_infer_const(Inference *in) { return set_like(in, 0, op_attr(in->op, "value")->type); }
