// The types of `exec` ops. An op is described to its kernel's shape function as the runtime would
// describe it: attributes become parameters, and operands tensors, with data where it is known.
#include "dialects/exec/exec.h"
#include "dialects/exec/hooks.h"
#include "runtime/kernel.h"

// Shape functions read sizes and axes, so neither a longer splat nor lazy weights are worth
// computing.
enum { MAX_EXPANDED_SPLAT = 1024 };

Param param_of_attr(Arena *arena, Attr attr) {
  Param param = {"", attr->integer, attr->real, .text = {"", 0}};
  if (attr->kind == ATTR_TYPE) param.integer = attr->type->dtype;
  if (attr->kind == ATTR_STRING) param.text = (Str){str_copy(arena, attr->text), attr->text.size};
  if (attr_is_array_of(attr, ATTR_INT, DT_INVALID)) {
    param.ints = attr_ints(arena, attr);
  } else if (attr->kind == ATTR_ARRAY || attr->kind == ATTR_DICT) {
    Param *items = NEW_ARRAY(arena, Param, attr->items.count + attr->entries.count);
    FOR_EACH(item, attr->items) items[param.count++] = param_of_attr(arena, item);
    FOR_EACH(entry, attr->entries) {
      items[param.count] = param_of_attr(arena, entry.value);
      items[param.count++].name = str_copy(arena, str(entry.name));
    }
    param.items = items;
  }
  return param;
}

Param params_of(Arena *arena, const Op *op) {
  Param *items = NEW_ARRAY(arena, Param, op->info->attr_count), params = {"", .items = items};
  for (int i = 0; i < op->info->attr_count; i++) {
    const AttrDecl *decl = &op->info->attrs[i];
    Attr attr = decl->default_text ? op_attr(op, decl->name) : dict_get(op->attrs, decl->name);
    if (!attr) continue;
    items[params.count] = param_of_attr(arena, attr);
    items[params.count++].name = decl->name;
  }
  return params;
}

const DType *result_dtypes(Arena *arena, const Op *op) {
  DType *dtypes = NEW_ARRAY(arena, DType, op->results.count);
  FOR_EACH(result, op->results) dtypes[result->index] = type_dtype(result->type);
  return dtypes;
}

Tensor tensor_of_type(Type type) {
  Tensor tensor = {.dtype = type_dtype(type), .shape.rank = UNRANKED};
  Error unused;
  if (type_is_ranked(type)) open_shape_from_dims(type->dims, &tensor.shape, &unused);
  return tensor;
}

static Tensor describe_operand(Inference *inference, int operand) {
  Attr dense = infer_constant(inference, operand);
  if (!dense || !type_dtype(dense->type) || !holds_data(dense))
    return tensor_of_type(operand_type(inference->op, operand));
  Tensor tensor = tensor_of_type(dense->type);
  if (!is_ranked_tensor(&tensor) || dense->lazy ||
      (dense->is_splat && tensor_count(&tensor) > MAX_EXPANDED_SPLAT))
    return tensor;
  tensor.data = (void *)dense_data(dense);
  if (dense->is_splat) tensor.data = tensor_expand_splat(inference->scratch, &tensor);
  return tensor;
}

// Quantized types, for one, are not the runtime's until they have been lowered.
static bool have_runtime_types(Values values) {
  FOR_EACH(value, values)
    if (!type_is_tensor(value->type) || !type_dtype(value->type)) return false;
  return true;
}

// All that the shape function and `declared` know. Where they differ, the first is right.
static Type type_of_result(const Tensor *result, Type declared) {
  Type element = result->dtype == type_dtype(declared)
                     ? type_element(declared)
                     : type_of_dtype(declared->context, result->dtype);
  if (!is_ranked_tensor(result)) return type_with_element(declared, element);
  Type type = type_tensor(element, dims_of(result)), both = type_refine_shape(type, declared);
  return both ? both : type;
}

static void run_shape_function(void *call) { call_infer(call); }

// `is_complete` is set if the results depend on no value that is unknown.
static bool infer(Inference *inference, bool *is_complete, Error *error) {
  const Op *op = inference->op;
  const Kernel *kernel = find_kernel(op_name(op));
  *is_complete = false;
  if (!kernel || !kernel->shape || !have_runtime_types(op->operands) ||
      !have_runtime_types(op->results))
    return true;
  Arena *arena = inference->scratch;
  int in_count = op->operands.count, count = in_count + op->results.count;
  Tensor **ports = NEW_ARRAY(arena, Tensor *, count), *tensors = NEW_ARRAY(arena, Tensor, count);
  for (int i = 0; i < count; i++) ports[i] = &tensors[i];
  for (int i = 0; i < in_count; i++) tensors[i] = describe_operand(inference, i);
  Param params = params_of(arena, op);
  Failure failure;
  Call call = {op_name(op),
               kernel,
               &params,
               ports,
               ports + in_count,
               in_count,
               op->results.count,
               result_dtypes(arena, op),
               arena,
               .failure = &failure};
  if (!catch_failure(&failure, run_shape_function, &call))
    return fail(error, "%s", failure.error.message);
  *is_complete = !call.lacks_values && !kernel->runs_alone;
  for (int i = 0; i < call.out_count; i++) {
    *is_complete &= is_static_tensor(call.out[i]);
    inference->results[i] = type_of_result(call.out[i], inference->results[i]);
  }
  return true;
}

bool exec_infer_types(Arena *arena, Op *op, Knowledge *knowledge, Types *types, Error *error) {
  *types = types_of(arena, op->results);
  return infer(&(Inference){op, types->items, arena, knowledge}, &(bool){0}, error);
}

bool exec_result_types(Arena *arena, Op *op, Types *types, Error *error) {
  bool is_complete;
  *types = types_of(arena, op->results);
  return infer(&(Inference){op, types->items, arena, NULL}, &is_complete, error) &&
         (is_complete || fail(error, "its shape depends on the values of the inputs"));
}

bool exec_infer(Inference *inference) {
  Error error;
  return infer(inference, &(bool){0}, &error) ||
         op_error(inference->op, "is ill-typed: %s", error.message);
}

static bool have_same_dtype(Type a, Type b) {
  return !type_dtype(a) || !type_dtype(b) || type_dtype(a) == type_dtype(b);
}

bool exec_verify(Op *op) {
  if (op_has_trait(op, TRAIT_CONSTANT)) return true;
  Arena *scratch = arena_create(op->context->arena);
  Types types = types_of(scratch, op->results);
  bool is_valid = exec_infer(&(Inference){op, types.items, scratch, NULL});
  for (int i = 0; is_valid && i < types.count; i++) {
    Type declared = result_type(op, i), inferred = types.items[i];
    if (!have_same_dtype(declared, inferred) || !shapes_compatible(declared, inferred))
      is_valid = op_error(op, "has a result #%d of '%s', but its operands give '%s'", i,
                          type_text(declared), type_text(inferred));
  }
  arena_destroy(scratch);
  return is_valid;
}

// Control flow. Shapes may differ from one branch or iteration to the next, and element types not.

static bool verify_flow(Op *op, Values from, Values to) {
  for (int i = 0; i < to.count; i++) {
    if (!have_same_dtype(from.items[i]->type, to.items[i]->type))
      return op_error(op, "passes '%s' on as '%s'", type_text(from.items[i]->type),
                      type_text(to.items[i]->type));
  }
  return true;
}

static bool verify_region(Op *op, int index, int argument_count, int yield_count) {
  const Block *block = op_body(op, index);
  if (block && block->args.count == argument_count && op_is(block->last, OP_EXEC_yield) &&
      block->last->operands.count == yield_count)
    return verify_flow(op, op->operands, block->args);
  return op_error(op, "region #%d must take %d values and yield %d", index, argument_count,
                  yield_count);
}

bool exec_verify_branches(Op *op) {
  for (int i = 0; i < op->regions.count; i++)
    if (!verify_region(op, i, 0, op->results.count) ||
        !verify_flow(op, op_body(op, i)->last->operands, op->results))
      return false;
  return op->regions.count || op_error(op, "must have a branch");
}

bool exec_verify_while(Op *op) {
  int count = op->operands.count;
  if (op->results.count != count) return op_error(op, "must have a result for each operand");
  return verify_region(op, 0, count, 1) && verify_region(op, 1, count, count) &&
         verify_flow(op, op->operands, op->results) &&
         verify_flow(op, op_body(op, 1)->last->operands, op->results);
}
