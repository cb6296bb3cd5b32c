#include "convert/stablehlo_to_exec/patterns.h"

bool has_static_shapes(const Op *op) {
  FOR_EACH(operand, op->operands) {
    if (!has_static_shape(operand)) return false;
  }
  FOR_EACH(result, op->results) {
    if (!has_static_shape(result)) return false;
  }
  return true;
}

static bool are_ranked_numbers(Values values) {
  FOR_EACH(value, values) {
    if (!type_is_tensor(value->type) || !has_rank_at_most(value, MAX_RANK) ||
        dtype_class(type_dtype(value->type)) == CLASS_OTHER)
      return false;
  }
  return true;
}

bool has_only_ranked_numbers(const Op *op) {
  return are_ranked_numbers(op->operands) && are_ranked_numbers(op->results);
}

bool replace_custom_call(Builder *builder, Op *op, Values values) {
  for (int i = 0; i < values.count; i++) {
    Type type = result_type(op, i);
    Value *value = values.items[i] = as_type_of(builder, values.items[i], op_result(op, i));
    if (type_refine_shape(value->type, type) != value->type)
      values.items[i] = build(builder, OP_EXEC_identity, VALUES(value), type,
                              ATTRS({"dims", attr_int_array(op->context, type->dims)}));
  }
  return op_replace(op, values);
}

Value *count_below(Builder *builder, Ints limits, Value *length) {
  Value *is_below = EXEC(builder, less, exec_ints(builder, limits), length);
  return exec_reduce_all(builder, as_i64(builder, is_below), "add");
}

Value *build_shaped(Builder *builder, OpId id, Values operands, Ints dims, NamedAttrs attrs) {
  return build(builder, id, operands, type_with_dims(operands.items[0]->type, dims), attrs);
}

static Ints known_dims(Arena *arena, Values sizes) {
  Ints dims = {0};
  FOR_EACH(size, sizes) {
    int64_t known;
    vec_push(arena, &dims, value_int(size, &known) && known >= 0 ? known : DYNAMIC);
  }
  return dims;
}

Value *build_sized(Builder *builder, OpId id, Values operands, Values sizes) {
  return build_shaped(builder, id, operands, known_dims(builder->context->arena, sizes), NO_ATTRS);
}

Value *spread_to(Builder *builder, Value *x, Values sizes) {
  Ints dims = known_dims(builder->context->arena, sizes);
  if (ints_contain(dims, DYNAMIC))
    return build_shaped(builder, OP_EXEC_broadcast, VALUES(x, exec_join(builder, sizes)), dims,
                        NO_ATTRS);
  if (ints_equal(x->type->dims, dims)) return x;
  return build_shaped(builder, OP_EXEC_broadcast, VALUES(x, exec_ints(builder, dims)), dims,
                      NO_ATTRS);
}

Value *spread_like(Builder *builder, Value *x, Value *like) {
  if (has_static_shape(like))
    return spread_to(builder, x, exec_dims(builder, like, 0, like->type->rank));
  return build_shaped(builder, OP_EXEC_broadcast, VALUES(x, EXEC(builder, shape, like)),
                      like->type->dims, NO_ATTRS);
}

bool is_lowered_broadcast(const Value *x) {
  return (defined_by(x, OP_EXEC_broadcast) || defined_by(x, OP_TFL_broadcast_to)) &&
         is_ranked(op_operand(x->op, 0));
}

bool is_fixed_by_count(Type type) {
  int open = 0;
  FOR_EACH(dim, type->dims) open += dim == DYNAMIC;
  return !open || (open == 1 && !ints_contain(type->dims, 0));
}

Value *as_index(Builder *builder, Value *x) {
  if (has_dtype(x, DT_U64))
    x = EXEC(builder, min, x, exec_cast(builder, exec_int(builder, INT64_MAX), DT_U64));
  return as_i64(builder, x);
}

Value *pad_unless_plain(Builder *builder, Value *x, Value *padding, HloWindow *window) {
  bool is_plain = ints_are_all(window->base_dilations, 1);
  for (int i = 0; i < window->low.count; i++)
    is_plain &= window->low.items[i] >= 0 && window->high.items[i] >= 0;
  return is_plain ? x : hlo_pad_for_window(builder, x, padding, window);
}

NamedAttrs window_attrs(Context *context, Arena *scratch, HloWindow window) {
  Ints pads = attr_ints(scratch, hlo_padding(context, window.low, window.high));
  NamedAttrs attrs = {0};
  vec_extend(scratch, &attrs,
             ATTRS({"strides", attr_int_array(context, window.strides)},
                   {"dilations", attr_int_array(context, window.dilations)},
                   {"padding", attr_string(context, "EXPLICIT")},
                   {"pads", attr_int_array(context, pads)}));
  return attrs;
}

Value *total_order_key(Builder *builder, Value *x) {
  if (!has_floats(x)) return x;
  bool is_double = has_dtype(x, DT_F64);
  Type integers = type_of_dtype(builder->context, is_double ? DT_I64 : DT_I32);
  Value *bits =
      build(builder, OP_EXEC_bitcast, VALUES(is_double ? x : exec_cast(builder, x, DT_F32)),
            type_with_element(x->type, integers), NO_ATTRS);
  Value *flipped = EXEC(builder, xor, bits, number(builder, bits, INFINITY));
  return EXEC(builder, select, EXEC(builder, less, bits, number(builder, bits, 0)), flipped, bits);
}

const char *combiner_name(OpId combiner, DType dtype) {
  bool is_logic = dtype == DT_BOOL;
  switch (combiner) {
  case OP_STABLEHLO_add: return is_logic ? "max" : "add";
  case OP_STABLEHLO_multiply: return is_logic ? "min" : "mul";
  case OP_STABLEHLO_minimum: return "min";
  case OP_STABLEHLO_maximum: return "max";
  case OP_STABLEHLO_and: return is_logic ? "min" : NULL;
  case OP_STABLEHLO_or: return is_logic ? "max" : NULL;
  default: return NULL;
  }
}

static bool only_passes_on(const Op *op) {
  return op->id == OP_STABLEHLO_reshape || op->id == OP_STABLEHLO_broadcast_in_dim;
}

bool is_elementwise_region(const Op *op, int region) {
  const Block *body = op_body(op, region);
  for (const Op *inner = body->first; inner != body->last; inner = inner->next) {
    if (!op_has_trait(inner, TRAIT_STABLEHLO_ELEMENTWISE | TRAIT_CONSTANT) &&
        !only_passes_on(inner) && inner->id != OP_STABLEHLO_bitcast_convert)
      return false;
    if (!has_rank(op_result(inner, 0), 0)) return false;
    FOR_EACH(operand, inner->operands) {
      if (!has_rank(operand, 0)) return false;
    }
  }
  return true;
}

Values compute_in_region(Builder *builder, Arena *scratch, const Block *body, Values arguments,
                         Values wanted) {
  Ints dims = arguments.items[0]->type->dims;
  PtrMap mapping = {.arena = scratch};
  map_values(&mapping, body->args, arguments);
  for (const Op *op = body->first; op != body->last; op = op->next) {
    if (only_passes_on(op)) {
      map_put(&mapping, op_result(op, 0), mapped(&mapping, op_operand(op, 0)));
      continue;
    }
    Op *copy = builder_insert(builder, op_clone(op, &mapping));
    FOR_EACH(operand, copy->operands) {
      if (operand->type->rank)
        value_set_type(op_result(copy, 0), type_with_dims(result_type(op, 0), dims));
    }
  }
  Values results = {0};
  FOR_EACH(value, wanted) {
    value = mapped(&mapping, value);
    vec_push(scratch, &results,
             value->type->rank == dims.count ? value
                                             : spread_like(builder, value, arguments.items[0]));
  }
  return results;
}

Value *flat_item(Builder *builder, Value *x, int count, Value *index) {
  Ints rest = SUBLIST(x->type->dims, count, x->type->rank - count);
  x = exec_merge_axes(builder, x, 0, count);
  return build_shaped(builder, OP_EXEC_gather, VALUES(x, index, exec_int(builder, 0)), rest,
                      NO_ATTRS);
}
