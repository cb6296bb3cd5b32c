// A plugin's shape function, and what it may call. A shape of more than MAX_RANK axes is unknown.
#include <inttypes.h>

#include "plugin/internal.h"

// Its rank may be UNRANKED, and its dimensions DYNAMIC.
struct TF_ShapeHandle {
  Shape shape;
};

struct TF_DimensionHandle {
  int64_t size;
};

struct TF_ShapeInferenceContext {
  const Op *op;
  const Attr *attrs; // One for each that is declared.
  TF_ShapeHandle *outputs;
};

static const TF_ShapeHandle unknown = {{.rank = UNRANKED}};

static TF_ShapeHandle joined(Ints first, Ints second) {
  if (first.count + second.count > MAX_RANK) return unknown;
  TF_ShapeHandle handle = {0};
  FOR_EACH(dim, first) handle.shape.dims[handle.shape.rank++] = dim;
  FOR_EACH(dim, second) handle.shape.dims[handle.shape.rank++] = dim;
  return handle;
}

bool infer_plugin_op(Inference *inference) {
  Op *op = inference->op;
  if (!plugin_op_of(op)->infer) return true;
  TF_ShapeInferenceContext context = {
      op, declared_attrs(inference->scratch, op),
      NEW_ARRAY(inference->scratch, TF_ShapeHandle, op->results.count)};
  TF_Status status;
  TF_ShapeInferenceContextSetUnknownShape(&context, &status);
  plugin_op_of(op)->infer(&context, &status);
  if (status.code != TF_OK) return op_error(op, "has invalid shapes: %s", TF_Message(&status));
  for (int i = 0; i < op->results.count; i++) {
    const Shape *shape = &context.outputs[i].shape;
    if (shape->rank == UNRANKED) continue;
    Type *type = &inference->results[i];
    Type refined = type_refine_shape(*type, type_with_dims(*type, shape_dims(shape)));
    if (!refined)
      return op_error(op, "gives result #%d the shape %s, which does not fit '%s'", i,
                      shape_text(shape).text, type_text(*type));
    *type = refined;
  }
  return true;
}

// Handles.

static TF_ShapeHandle *new_handle(TF_ShapeHandle value) {
  TF_ShapeHandle *handle = malloc(sizeof value);
  if (handle) *handle = value;
  return handle;
}

TF_ShapeHandle *TF_NewShapeHandle(void) { return new_handle(unknown); }
void TF_DeleteShapeHandle(TF_ShapeHandle *shape) { free(shape); }

TF_ShapeHandle *TF_ShapeInferenceContextScalar(TF_ShapeInferenceContext *context UNUSED) {
  return new_handle((TF_ShapeHandle){0});
}

TF_ShapeHandle *TF_ShapeInferenceContextVectorFromSize(TF_ShapeInferenceContext *context UNUSED,
                                                       size_t size) {
  return new_handle((TF_ShapeHandle){{1, {size > INT64_MAX ? DYNAMIC : (int64_t)size}}});
}

TF_DimensionHandle *TF_NewDimensionHandle(void) {
  TF_DimensionHandle *dimension = malloc(sizeof *dimension);
  if (dimension) dimension->size = DYNAMIC;
  return dimension;
}

void TF_DeleteDimensionHandle(TF_DimensionHandle *dimension) { free(dimension); }
int TF_DimensionHandleValueKnown(TF_DimensionHandle *dimension) {
  return dimension->size != DYNAMIC;
}
int64_t TF_DimensionHandleValue(TF_DimensionHandle *dimension) { return dimension->size; }

// The op.

int64_t TF_ShapeInferenceContextNumInputs(TF_ShapeInferenceContext *context) {
  return context->op->operands.count;
}

void TF_ShapeInferenceContextGetInput(TF_ShapeInferenceContext *context, int index,
                                      TF_ShapeHandle *result, TF_Status *status) {
  if (!check_index(status, "input", index, context->op->operands.count)) return;
  Type type = operand_type(context->op, index);
  *result = type_is_ranked(type) ? joined(type->dims, NO_INTS) : unknown;
}

void TF_ShapeInferenceContextSetOutput(TF_ShapeInferenceContext *context, int index,
                                       TF_ShapeHandle *shape, TF_Status *status) {
  if (check_index(status, "output", index, context->op->results.count))
    context->outputs[index] = *shape;
}

void TF_ShapeInferenceContextSetUnknownShape(TF_ShapeInferenceContext *context, TF_Status *status) {
  for (int i = 0; i < context->op->results.count; i++) context->outputs[i] = unknown;
  status_ok(status);
}

void TF_ShapeInferenceContext_GetAttrType(TF_ShapeInferenceContext *context, const char *name,
                                          TF_DataType *result, TF_Status *status) {
  Attr attr = find_attr(context->op, context->attrs, name, status);
  if (check_kind(attr, name, SPEC_TYPE, status)) *result = (TF_DataType)attr->type->dtype;
}

// Shapes.

int64_t TF_ShapeInferenceContextRank(TF_ShapeInferenceContext *context UNUSED,
                                     TF_ShapeHandle *shape) {
  return shape->shape.rank;
}

int TF_ShapeInferenceContextRankKnown(TF_ShapeInferenceContext *context UNUSED,
                                      TF_ShapeHandle *shape) {
  return shape->shape.rank != UNRANKED;
}

static void require_rank(const TF_ShapeHandle *shape, bool holds, const char *relation,
                         int64_t rank, TF_ShapeHandle *result, TF_Status *status) {
  if (holds || shape->shape.rank == UNRANKED) {
    *result = *shape;
    status_ok(status);
  } else {
    status_fail(status, TF_INVALID_ARGUMENT, "the shape %s must have rank %s%" PRId64,
                shape_text(&shape->shape).text, relation, rank);
  }
}

void TF_ShapeInferenceContextWithRank(TF_ShapeInferenceContext *context UNUSED,
                                      TF_ShapeHandle *shape, int64_t rank, TF_ShapeHandle *result,
                                      TF_Status *status) {
  bool is_unranked = shape->shape.rank == UNRANKED;
  require_rank(shape, shape->shape.rank == rank, "", rank, result, status);
  if (!is_unranked || rank < 0 || rank > MAX_RANK) return;
  result->shape.rank = (int)rank;
  for (int i = 0; i < rank; i++) result->shape.dims[i] = DYNAMIC;
}

void TF_ShapeInferenceContextWithRankAtLeast(TF_ShapeInferenceContext *context UNUSED,
                                             TF_ShapeHandle *shape, int64_t rank,
                                             TF_ShapeHandle *result, TF_Status *status) {
  require_rank(shape, shape->shape.rank >= rank, "at least ", rank, result, status);
}

void TF_ShapeInferenceContextWithRankAtMost(TF_ShapeInferenceContext *context UNUSED,
                                            TF_ShapeHandle *shape, int64_t rank,
                                            TF_ShapeHandle *result, TF_Status *status) {
  require_rank(shape, shape->shape.rank <= rank, "at most ", rank, result, status);
}

void TF_ShapeInferenceContextDim(TF_ShapeInferenceContext *context UNUSED, TF_ShapeHandle *shape,
                                 int64_t axis, TF_DimensionHandle *result) {
  int resolved;
  bool is_known = shape->shape.rank > 0 && axis_resolve(axis, shape->shape.rank, &resolved);
  result->size = is_known ? shape->shape.dims[resolved] : DYNAMIC;
}

void TF_ShapeInferenceContextSubshape(TF_ShapeInferenceContext *context UNUSED,
                                      TF_ShapeHandle *shape, int64_t start, int64_t end,
                                      TF_ShapeHandle *result, TF_Status *status) {
  int rank = shape->shape.rank;
  int64_t first = start < 0 ? start + rank : min_int(start, rank);
  int64_t last = end < 0 ? end + rank : min_int(end, rank);
  status_ok(status);
  if (rank == UNRANKED)
    *result = unknown;
  else if (first >= 0 && first <= last)
    *result = joined(SUBLIST(shape_dims(&shape->shape), first, (int)(last - first)), NO_INTS);
  else
    status_fail(status, TF_INVALID_ARGUMENT,
                "the shape %s has no axes from %" PRId64 " to %" PRId64,
                shape_text(&shape->shape).text, start, end);
}

void TF_ShapeInferenceContextConcatenateShapes(TF_ShapeInferenceContext *context UNUSED,
                                               TF_ShapeHandle *first, TF_ShapeHandle *second,
                                               TF_ShapeHandle *result, TF_Status *status) {
  bool is_known = first->shape.rank != UNRANKED && second->shape.rank != UNRANKED;
  *result = is_known ? joined(shape_dims(&first->shape), shape_dims(&second->shape)) : unknown;
  status_ok(status);
}
