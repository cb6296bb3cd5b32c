// What is known of the elements of values, so that shapes which a program computes can be read.
//
// A fact is a dense constant, or a dense array for a small integer tensor that is known in part.
// Such an array lists the elements in row-major order. An element that is not known is a very
// negative number, which tells the dimension of which value it is, if it is one.
#include "dialects/tf/slice_spec.h"
#include "passes/tf/shapes/inferrer.h"

enum { MAX_ELEMENTS = 128, MAX_RESULT_BYTES = 4096, AXES_PER_VALUE = MAX_ELEMENTS };

#define UNKNOWN INT64_MIN
static bool is_known(int64_t element) { return element > INT64_MIN / 2; }

Attr fact_of(const Inferrer *inferrer, Value *value) {
  Attr constant = value_dense(value);
  return constant ? constant : map_get(&inferrer->facts, value);
}

void set_fact(Inferrer *inferrer, Value *value, Attr fact) {
  if (fact || map_has(&inferrer->facts, value)) map_put(&inferrer->facts, value, fact);
}

static bool is_small(Type type) {
  int64_t count = type_element_count(type);
  return count != DYNAMIC && count <= MAX_ELEMENTS;
}

static bool is_tracked(Type type) {
  return (type_dtype(type) == DT_I32 || type_dtype(type) == DT_I64) && is_small(type);
}

// False for a value that is no small integer tensor.
static bool elements_of(Inferrer *inferrer, Value *value, Ints *elements) {
  if (!is_tracked(value->type)) return false;
  int count = (int)type_element_count(value->type);
  Attr fact = fact_of(inferrer, value);
  bool is_usable = fact && dense_count(fact) == count;
  *elements = is_usable ? attr_ints(inferrer->scratch, fact)
                        : ints_filled(inferrer->scratch, count, UNKNOWN);
  return true;
}

static void set_elements(Inferrer *inferrer, Value *value, Ints elements) {
  if (!is_tracked(value->type) || type_element_count(value->type) != elements.count) return;
  bool all_known = true, any_told = false;
  FOR_EACH(element, elements) {
    if (is_known(element) && type_dtype(value->type) == DT_I32 && element != (int32_t)element)
      return;
    all_known &= is_known(element);
    any_told |= element != UNKNOWN;
  }
  if (all_known)
    set_fact(inferrer, value, attr_dense_ints(tf_drop_ref(value->type), elements));
  else if (any_told)
    set_fact(inferrer, value, attr_dense_int_array(value->type->context, DT_I64, elements));
}

static Attr known_constant(Knowledge *knowledge, Value *value) {
  return fact_of((Inferrer *)knowledge, value);
}

static bool known_shape(Knowledge *knowledge, Value *value, Arena *arena, Ints *dims) {
  Attr fact = fact_of((Inferrer *)knowledge, value);
  if (!attr_is(fact, ATTR_DENSE_ARRAY) || value->type->rank < 1) return false;
  *dims = attr_ints(arena, fact);
  return true;
}

const Knowledge knowledge_of_facts = {known_constant, known_shape};

// The element that stands for the first dimension of the value. Those for the others follow it.
static int64_t first_dimension_symbol(Inferrer *inferrer, Value *value) {
  if (map_get_index(&inferrer->measured_at, value) < 0) {
    map_put_index(&inferrer->measured_at, value, inferrer->measured_count++);
  }
  return UNKNOWN + 1 + map_get_index(&inferrer->measured_at, value) * AXES_PER_VALUE;
}

static void measure(Inferrer *inferrer, Value *shape, Value *value, Type type) {
  if (!type || !type_is_ranked(type) || type->rank > AXES_PER_VALUE) return;
  Ints elements = ints_copy(inferrer->scratch, type->dims);
  for (int i = 0; i < elements.count; i++)
    if (elements.items[i] == DYNAMIC)
      elements.items[i] = value ? first_dimension_symbol(inferrer, value) + i : UNKNOWN;
  set_elements(inferrer, shape, elements);
}

// In reshape(x, [shape(x)[0], -1]) the first dimension cancels, which gives the second.
static void resolve_rest_of_reshape(Inferrer *inferrer, Op *op) {
  Value *input = op_operand(op, 0);
  Ints request, dims = ints_copy(inferrer->scratch, input->type->dims);
  if (map_get_index(&inferrer->measured_at, input) < 0 ||
      !elements_of(inferrer, op_operand(op, 1), &request))
    return;
  int64_t first = first_dimension_symbol(inferrer, input), divisor = 1;
  int rest = -1;
  for (int i = 0; i < request.count; i++) {
    int64_t element = request.items[i];
    if (element == -1) {
      rest = i;
    } else if (is_known(element)) {
      divisor = dim_multiply(divisor, element);
    } else {
      if (element < first || element >= first + dims.count || dims.items[element - first] >= 0)
        return;
      dims.items[element - first] = 1;
    }
    if (element < 0) request.items[i] = DYNAMIC;
  }
  if (rest < 0) return;
  request.items[rest] = dim_divide(dims_product(dims), divisor);
  refine(inferrer, op_result(op, 0), type_with_dims(result_type(op, 0), request));
}

// The elements of an operand that is known in full.
static bool constant_ints(Inferrer *inferrer, Op *op, int operand, Ints *values) {
  return is_small(operand_type(op, operand)) &&
         dense_ints(inferrer->scratch, fact_of(inferrer, op_operand(op, operand)), values);
}

static bool constant_int(Inferrer *inferrer, Op *op, int operand, int64_t *value) {
  return dense_single_int(fact_of(inferrer, op_operand(op, operand)), value);
}

// Joining along the first axis appends the elements.
static void join(Inferrer *inferrer, Op *op, Values parts, int64_t axis) {
  if (axis != 0 && axis != -result_type(op, 0)->rank) return;
  Ints joined = {0}, elements;
  FOR_EACH(part, parts) {
    if (!elements_of(inferrer, part, &elements)) return;
    vec_extend(inferrer->scratch, &joined, elements);
  }
  set_elements(inferrer, op_result(op, 0), joined);
}

// The results are consecutive runs of `elements`.
static void deal_out(Inferrer *inferrer, Op *op, Ints elements) {
  int start = 0;
  FOR_EACH(result, op->results) {
    if (!is_tracked(result->type)) return;
    int count = (int)type_element_count(result->type);
    if (start + count > elements.count) return;
    set_elements(inferrer, result, SUBLIST(elements, start, count));
    start += count;
  }
}

static bool strided_range(Inferrer *inferrer, Op *op, SliceRange *range) {
  Ints begin, end, strides;
  StridedSlice slice;
  if (!constant_ints(inferrer, op, 1, &begin) || !constant_ints(inferrer, op, 2, &end) ||
      !constant_ints(inferrer, op, 3, &strides) ||
      !tf_resolve_slice(inferrer->scratch, op, operand_type(op, 0)->dims, begin, end, strides,
                        &slice, &(Error){0}))
    return false;
  *range = slice.ranges[0];
  return true;
}

// The positions in a vector that a slice or a gather takes.
static bool taken_positions(Inferrer *inferrer, Op *op, Ints *positions) {
  if (op->id == OP_TF_Gather || op->id == OP_TF_GatherV2)
    return constant_ints(inferrer, op, 1, positions);
  SliceRange range = {.step = 1, .count = type_element_count(result_type(op, 0))};
  if (op->id == OP_TF_Slice ? !constant_int(inferrer, op, 1, &range.start)
                            : !strided_range(inferrer, op, &range))
    return false;
  if (range.start < 0 || range.start > MAX_ELEMENTS) return false;
  *positions = NO_INTS;
  for (int64_t i = 0; i < range.count; i++)
    vec_push(inferrer->scratch, positions, range.start + i * range.step);
  return true;
}

static void take(Inferrer *inferrer, Op *op, Ints elements) {
  Ints positions, taken = {0};
  if (operand_type(op, 0)->rank != 1 || !taken_positions(inferrer, op, &positions)) return;
  FOR_EACH(position, positions) {
    if (position < 0 || position >= elements.count) return;
    vec_push(inferrer->scratch, &taken, elements.items[position]);
  }
  set_elements(inferrer, op_result(op, 0), taken);
}

// The ops that only move the elements of their first operand.
static void rearrange(Inferrer *inferrer, Op *op) {
  Ints elements;
  if (!op->operands.count || !fact_of(inferrer, op_operand(op, 0)) ||
      !elements_of(inferrer, op_operand(op, 0), &elements))
    return;
  switch (op->id) {
  case OP_TF_Cast:
  case OP_TF_ExpandDims:
  case OP_TF_Reshape:
  case OP_TF_Squeeze: set_elements(inferrer, op_result(op, 0), elements); break;
  case OP_TF_Gather:
  case OP_TF_GatherV2:
  case OP_TF_Slice:
  case OP_TF_StridedSlice: take(inferrer, op, elements); break;
  case OP_TF_SplitV:
  case OP_TF_Unpack:
    if (operand_type(op, 0)->rank == 1) deal_out(inferrer, op, elements);
    break;
  default: break;
  }
}

static void derive_integers(Inferrer *inferrer, Op *op) {
  Value *result = op_result(op, 0);
  Type input = operand_type(op, 0);
  int64_t axis;
  switch (op->id) {
  case OP_TF_Shape:
  case OP_TF_ShapeN:
    FOR_EACH(shape, op->results) {
      measure(inferrer, shape, op_operand(op, shape->index), operand_type(op, shape->index));
    }
    break;
  case OP_TF_VariableShape: measure(inferrer, result, NULL, tf_subtype(input)); break;
  case OP_TF_Rank:
    if (type_is_ranked(input)) set_elements(inferrer, result, INTS(input->rank));
    break;
  case OP_TF_Size:
    if (type_element_count(input) >= 0)
      set_elements(inferrer, result, INTS(type_element_count(input)));
    break;
  case OP_TF_Pack: join(inferrer, op, op->operands, op_int(op, "axis")); break;
  case OP_TF_Concat:
  case OP_TF_ConcatV2:
    if (constant_int(inferrer, op, op->id == OP_TF_Concat ? 0 : op->operands.count - 1, &axis))
      join(inferrer, op, op_group(op, "values"), axis);
    break;
  default: rearrange(inferrer, op);
  }
}

// Runs an op whose operands are all small constants with the runtime's kernels.
static void evaluate(Inferrer *inferrer, Op *op) {
  const Registry *registry = op->context->registry;
  Attrs operands = {0};
  FOR_EACH(operand, op->operands) {
    Attr fact = fact_of(inferrer, operand);
    if (!attr_is(fact, ATTR_DENSE) || dense_count(fact) > MAX_ELEMENTS) return;
    vec_push(inferrer->scratch, &operands, fact);
  }
  if (!registry->evaluate || !op_is_pure(op) ||
      type_element_count(result_type(op, 0)) > MAX_ELEMENTS)
    return;
  Attr *results = NEW_ARRAY(inferrer->scratch, Attr, op->results.count);
  if (!registry->evaluate(op, operands, MAX_RESULT_BYTES, results)) return;
  FOR_EACH(result, op->results) {
    Attr constant = results[result->index];
    if (!attr_is(constant, ATTR_DENSE)) continue;
    refine(inferrer, result, constant->type);
    set_fact(inferrer, result, constant);
  }
}

void derive_facts(Inferrer *inferrer, Op *op) {
  if (!op->operands.count || !op->results.count) return;
  bool is_identity = op->id == OP_TF_Identity || op->id == OP_TF_IdentityN ||
                     op->id == OP_TF_StopGradient || op->id == OP_TF_EnsureShape;
  FOR_EACH(result, op->results) {
    set_fact(inferrer, result,
             is_identity ? fact_of(inferrer, op_operand(op, result->index)) : NULL);
  }
  if (is_identity) return;
  if (op->id == OP_TF_Reshape) resolve_rest_of_reshape(inferrer, op);
  if (is_tracked(result_type(op, 0))) derive_integers(inferrer, op);
  if (!fact_of(inferrer, op_result(op, 0))) evaluate(inferrer, op);
}
