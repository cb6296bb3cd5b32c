// Turns each TensorArray of a static size into a local variable with a row for each element.
//
//   %a, %flow = "tf.TensorArrayV3"(%n)                 %a = "tf.MlirLocalVarOp"(), assigned zeros
//   "tf.TensorArrayWriteV3"(%a, %i, %x, %flow)   =>    %a[%i] = %x
//
// The companions of an array are its gradients, one for each source. Those are marked: writing to
// one adds to what it holds.
#include "dialects/tf_type/attrs.h"
#include "passes/opt_only/collections/decomposer.h"

static bool is_array_op(const Op *op) {
  return op->id && str_starts_with(str(op_name(op)), "tf.TensorArray") &&
         str_ends_with(str(op_name(op)), "V3");
}

static Type row_if_ranked(Type rows) { return rows->rank > 0 ? row_type(rows) : NULL; }

// The type of the elements, as far as one op tells. May be NULL.
static Type element_seen_by(const Op *op, Type scalar) {
  Attr shape = op_attr(op, "element_shape");
  Type declared = attr_is_dialect(shape, TF_SHAPE_ATTR) ? tf_shape_attr_type(shape, scalar) : NULL;
  if (declared && type_is_static(declared)) return declared;
  switch (op->id) {
  case OP_TF_TensorArrayWriteV3: return operand_type(op, 2);
  case OP_TF_TensorArrayScatterV3: return row_if_ranked(operand_type(op, 2));
  case OP_TF_TensorArrayGatherV3: return row_if_ranked(result_type(op, 0));
  default: return NULL;
  }
}

static Type element_type(Arena *arena, Op *op) {
  Type scalar = op_attr(op, "dtype")->type, element = element_seen_by(op, scalar);
  if (element) return element;
  FOR_EACH(use, handle_uses(arena, op_result(op, 0))) {
    if ((element = element_seen_by(use->op, scalar)) && type_is_static(element)) return element;
  }
  return NULL;
}

static Value *new_array(Decomposer *decomposer, Builder *builder, Value *zeros, bool is_gradient) {
  Value *array = local_variable(builder, zeros->type);
  assign(builder, array, zeros);
  add_collection(decomposer, array, (Companions){0}, is_gradient);
  return array;
}

static bool create(Decomposer *decomposer, Builder *builder, Op *op) {
  if (op_bool(op, "dynamic_size"))
    return op_error(op, "has a dynamic size, which is not supported");
  Type element = element_type(decomposer->arena, op);
  if (!element) return op_error(op, "unknown element shape");
  Value *zeros = buffer_create(builder, op, element, op_operand(op, 0));
  if (!zeros) return false;
  Value *array = new_array(decomposer, builder, zeros, false);
  return replace_with_collection(op,
                                 VALUES(array, tf_const_scalar(builder, result_type(op, 1), 0)));
}

// A gradient that was made within a region moves to its array, when an op outside wants it too.
static void move_to_array(Decomposer *decomposer, Value *gradient, Value *array) {
  Op *first = map_get(&decomposer->memo, gradient), *assignment = gradient->op->next;
  Block *block = value_block(array);
  block_splice(block, array->op ? array->op->next : block->first, first, assignment->next);
}

// The array's gradient from that source, which is made before `user` if there is none yet.
static Value *gradient_of(Decomposer *decomposer, Op *user, Value *array, Attr source) {
  Collection *collection = map_get(&decomposer->collections, array);
  Value *gradient = NULL;
  FOR_EACH(companion, collection->companions) {
    if (companion.name == source) gradient = companion.value;
  }
  if (!gradient) {
    Builder builder = builder_before(user);
    Op *previous = user->previous;
    gradient =
        new_array(decomposer, &builder, buffer_zeros(&builder, tf_subtype(array->type)), true);
    map_put(&decomposer->memo, gradient, previous ? previous->next : user->block->first);
    vec_push(decomposer->arena, &collection->companions, (Companion){gradient, source});
  } else if (!gradient->op && !map_has(&decomposer->collections, gradient)) {
    add_collection(decomposer, gradient, (Companions){0}, true);
  } else if (!value_dominates(gradient, user)) {
    move_to_array(decomposer, gradient, array);
  }
  return gradient;
}

// The sources of the gradients that the callees ask for, in the order of the program.
static Attrs sources_wanted(Decomposer *decomposer, Op *op, int argument) {
  Attrs sources = {0};
  PtrMap seen = {.arena = decomposer->arena};
  FOR_EACH(callee, tf_callees(decomposer->arena, op)) {
    Value *arg = block_arg(func_body(callee), argument);
    // A callee that an earlier call has had decomposed no longer shows what it asked for.
    Collection *known = map_get(&decomposer->collections, arg);
    FOR_EACH(companion, known ? known->companions : (Companions){0}) {
      if (map_add(&seen, companion.name)) vec_push(decomposer->arena, &sources, companion.name);
    }
    for (Uses uses = handle_uses(decomposer->arena, arg); uses.count;) {
      Op *user = vec_pop(&uses)->op;
      if (user->id == OP_TF_TensorArrayGradV3 && map_add(&seen, op_attr(user, "source")))
        vec_push(decomposer->arena, &sources, op_attr(user, "source"));
    }
  }
  return sources;
}

static Companions gradients_for(Decomposer *decomposer, Op *op, int argument) {
  Companions gradients = {0};
  FOR_EACH(source, sources_wanted(decomposer, op, argument)) {
    Value *gradient = gradient_of(decomposer, op, tf_call_arguments(op).items[argument], source);
    vec_push(decomposer->arena, &gradients, (Companion){gradient, source});
  }
  return gradients;
}

static Value *written(Builder *builder, Op *op, Value *buffer, bool is_gradient) {
  Value *index = index_of_scalar(builder, op_operand(op, 1)), *element = op_operand(op, 2);
  if (is_gradient) {
    Value *old = buffer_row(builder, buffer, index);
    element = buffer_add(builder, buffer_as_row(builder, buffer, element), old);
  }
  return buffer_set(builder, buffer, index, element);
}

static bool concatenate(Builder *builder, Op *op, Value *buffer) {
  Type type = buffer->type;
  if (type->rank < 2) return op_error(op, "cannot concatenate scalars");
  int64_t count = type_dim(type, 0), length = type_dim(type, 1);
  Ints dims = dims_splice(op->context->arena, type->dims, 0, 2, INTS(dim_multiply(count, length)));
  Value *joined = tf_reshape(builder, buffer, DT_I32, dims);
  Type lengths = type_tensor(type_of_dtype(op->context, DT_I64), INTS(count));
  return replace_results(op, VALUES(joined, tf_const(builder, attr_splat_int(lengths, length))));
}

static bool store(Builder *builder, Op *op, Value *buffer) {
  assign(builder, op_operand(op, 0), buffer);
  return replace_results(op, VALUES(op_named(op, "flow_in")));
}

static bool access(Builder *builder, Op *op, bool is_gradient) {
  Value *array = op_operand(op, 0), *split = NULL;
  if (op->id == OP_TF_TensorArraySplitV3)
    split = tf_reshape(builder, op_operand(op, 1), DT_I32, tf_subtype(array->type)->dims);
  Value *buffer = tf_read_variable(builder, array), *at = op_operand(op, 1);
  switch (op->id) {
  case OP_TF_TensorArrayReadV3:
    return replace_results(op, VALUES(buffer_get(builder, buffer, index_of_scalar(builder, at))));
  case OP_TF_TensorArrayGatherV3:
    return replace_results(op, VALUES(buffer_gather(builder, buffer, at)));
  case OP_TF_TensorArrayConcatV3: return concatenate(builder, op, buffer);
  case OP_TF_TensorArrayWriteV3:
    return store(builder, op, written(builder, op, buffer, is_gradient));
  case OP_TF_TensorArrayScatterV3:
    return store(builder, op, buffer_scatter_add(builder, buffer, at, op_operand(op, 2)));
  default: return store(builder, op, buffer_add(builder, buffer, split));
  }
}

static bool rewrite(Decomposer *decomposer, Builder *builder, Op *op, Collection *collection) {
  Value *array = op_operand(op, 0);
  switch (op->id) {
  case OP_TF_TensorArrayV3: return create(decomposer, builder, op);
  case OP_TF_TensorArrayCloseV3: return replace_results(op, NO_VALUES);
  case OP_TF_TensorArraySizeV3:
    return replace_results(
        op, VALUES(tf_const_int(builder, DT_I32, type_dim(tf_subtype(array->type), 0))));
  case OP_TF_TensorArrayGradV3:
    return replace_with_collection(
        op, VALUES(gradient_of(decomposer, op, array, op_attr(op, "source")), op_operand(op, 1)));
  default: return access(builder, op, collection->is_marked);
  }
}

static bool decompose_arrays(PassRun *run) {
  static const CollectionKind arrays = {
      "tensor array", "_tensorarray_decomposed", true, is_array_op, rewrite, gradients_for};
  return decompose_collections(run, &arrays);
}

const Pass tf_tensor_array_ops_decomposition_pass = {
    .name = "tf-tensor-array-ops-decomposition",
    .summary = "Turn TensorArrays into local variables of a static size",
    .anchor = ON_MODULES,
    .run = decompose_arrays,
};
