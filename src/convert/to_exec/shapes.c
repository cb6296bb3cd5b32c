#include "convert/to_exec/patterns.h"

static int64_t known_size(const Value *size) {
  int64_t known;
  return value_int(size, &known) ? known : DYNAMIC;
}

Values exec_dims(Builder *builder, Value *x, int start, int end) {
  Values sizes = {0};
  for (int axis = start; axis < end; axis++)
    vec_push(builder->context->arena, &sizes, exec_dim(builder, x, axis));
  return sizes;
}

Value *exec_product(Builder *builder, Values sizes) {
  int64_t known = 1;
  Value *open = NULL;
  FOR_EACH(size, sizes) {
    if (dim_multiply(known, known_size(size)) != DYNAMIC)
      known = dim_multiply(known, known_size(size));
    else
      open = open ? EXEC(builder, mul, open, size) : size;
  }
  if (!open || known == 1) return open ? open : exec_int(builder, known);
  return EXEC(builder, mul, open, exec_int(builder, known));
}

Value *exec_reshape(Builder *builder, Value *x, Values sizes) {
  Ints dims = {0};
  int open_count = 0;
  FOR_EACH(size, sizes) {
    vec_push(builder->context->arena, &dims, known_size(size));
    open_count += vec_last(dims) == DYNAMIC;
  }
  bool is_determined = !open_count || (open_count == 1 && !ints_contain(dims, 0));
  Value *shape = is_determined ? exec_ints(builder, dims) : exec_join(builder, sizes);
  return build(builder, OP_EXEC_reshape, VALUES(x, shape),
               is_determined ? NULL : type_with_dims(x->type, dims), NO_ATTRS);
}

Value *exec_reshape_like(Builder *builder, Value *x, Value *like) {
  return exec_reshape(builder, x, exec_dims(builder, like, 0, like->type->rank));
}

Value *exec_regroup_axes(Builder *builder, Value *x, int start, int end, Values sizes) {
  if (end - start == 1 && sizes.count == 1) return x;
  Arena *arena = builder->context->arena;
  Values all = exec_dims(builder, x, 0, start);
  vec_extend(arena, &all, sizes);
  vec_extend(arena, &all, exec_dims(builder, x, end, x->type->rank));
  return exec_reshape(builder, x, all);
}

Value *exec_merge_axes(Builder *builder, Value *x, int start, int end) {
  Value *size = exec_product(builder, exec_dims(builder, x, start, end));
  return exec_regroup_axes(builder, x, start, end, VALUES(size));
}

Value *exec_scalar(Builder *builder, Value *x) {
  return has_rank(x, 0) ? x : exec_reshape(builder, x, NO_VALUES);
}
