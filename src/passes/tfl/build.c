#include "passes/tfl/build.h"

Value *pseudo_const(Builder *builder, Attr value) {
  return build(builder, OP_TFL_pseudo_const, NO_VALUES, value->type, ATTRS({"value", value}));
}

Value *shape_of(Builder *builder, Value *value, DType dtype) {
  Type type = type_tensor(type_of_dtype(builder->context, dtype),
                          INTS(type_is_ranked(value->type) ? value->type->rank : DYNAMIC));
  return build(builder, OP_TFL_shape, VALUES(value), type, NO_ATTRS);
}

NamedAttrs tfl_window_attrs(Context *context, Arena *arena, Ints strides, Ints dilations,
                            const char *padding) {
  static const char *const stride_names[] = {"stride_w", "stride_h", "stride_d"};
  static const char *const dilation_names[] = {"dilation_w_factor", "dilation_h_factor",
                                               "dilation_d_factor"};
  NamedAttrs attrs = {0};
  vec_extend(arena, &attrs,
             ATTRS({"padding", attr_string(context, padding)},
                   {ACTIVATION, attr_string(context, "NONE")}));
  for (int i = 0; i < strides.count; i++)
    vec_push(arena, &attrs,
             (NamedAttr){stride_names[strides.count - 1 - i], attr_i32(context, strides.items[i])});
  for (int i = 0; i < dilations.count; i++)
    vec_push(arena, &attrs,
             (NamedAttr){dilation_names[dilations.count - 1 - i],
                         attr_i32(context, dilations.items[i])});
  return attrs;
}

Ints last_axes_swapped(Arena *arena, int rank) {
  return dims_concat(arena, unlisted_axes(arena, rank - 2, NO_INTS), INTS(rank - 1, rank - 2));
}
