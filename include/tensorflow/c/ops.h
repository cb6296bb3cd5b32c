// Declaring an op, and the shapes of its outputs.
#ifndef TRESTLE_TENSORFLOW_OPS_H
#define TRESTLE_TENSORFLOW_OPS_H

#include "tensorflow/c/tf_datatype.h"
#include "tensorflow/c/tf_status.h"

typedef struct TF_OpDefinitionBuilder TF_OpDefinitionBuilder;
typedef struct TF_ShapeInferenceContext TF_ShapeInferenceContext;
typedef struct TF_ShapeHandle TF_ShapeHandle;
typedef struct TF_DimensionHandle TF_DimensionHandle;

// A builder copies its strings. docs/plugins.md has the syntax of the specs.
TRESTLE_TF(TF_OpDefinitionBuilder *, TF_NewOpDefinitionBuilder, const char *op_name);
TRESTLE_TF(void, TF_OpDefinitionBuilderAddAttr, TF_OpDefinitionBuilder *builder, const char *spec);
TRESTLE_TF(void, TF_OpDefinitionBuilderAddInput, TF_OpDefinitionBuilder *builder, const char *spec);
TRESTLE_TF(void, TF_OpDefinitionBuilderAddOutput, TF_OpDefinitionBuilder *builder,
           const char *spec);
// An op that is not stateful may be merged with its like, folded, or dropped if nothing uses it.
TRESTLE_TF(void, TF_OpDefinitionBuilderSetIsStateful, TF_OpDefinitionBuilder *builder, bool value);
// These three permit rewrites and inputs that Trestle has no use for.
TRESTLE_TF(void, TF_OpDefinitionBuilderSetIsCommutative, TF_OpDefinitionBuilder *builder,
           bool value);
TRESTLE_TF(void, TF_OpDefinitionBuilderSetIsAggregate, TF_OpDefinitionBuilder *builder, bool value);
TRESTLE_TF(void, TF_OpDefinitionBuilderSetAllowsUninitializedInput, TF_OpDefinitionBuilder *builder,
           bool value);
// A graph whose producer is of that version or later may not use the op.
TRESTLE_TF(void, TF_OpDefinitionBuilderDeprecated, TF_OpDefinitionBuilder *builder, int version,
           const char *explanation);
TRESTLE_TF(void, TF_OpDefinitionBuilderSetShapeInferenceFunction, TF_OpDefinitionBuilder *builder,
           void (*infer)(TF_ShapeInferenceContext *context, TF_Status *status));
// Both of these use up the builder.
TRESTLE_TF(void, TF_RegisterOpDefinition, TF_OpDefinitionBuilder *builder, TF_Status *status);
TRESTLE_TF(void, TF_DeleteOpDefinitionBuilder, TF_OpDefinitionBuilder *builder);

// Shape functions. The caller deletes each handle that it is given. What is unknown reads as -1.

TRESTLE_TF(TF_ShapeHandle *, TF_NewShapeHandle, void);
TRESTLE_TF(TF_ShapeHandle *, TF_ShapeInferenceContextScalar, TF_ShapeInferenceContext *context);
TRESTLE_TF(TF_ShapeHandle *, TF_ShapeInferenceContextVectorFromSize,
           TF_ShapeInferenceContext *context, size_t size);
TRESTLE_TF(void, TF_DeleteShapeHandle, TF_ShapeHandle *shape);
TRESTLE_TF(TF_DimensionHandle *, TF_NewDimensionHandle, void);
TRESTLE_TF(int, TF_DimensionHandleValueKnown, TF_DimensionHandle *dimension);
TRESTLE_TF(int64_t, TF_DimensionHandleValue, TF_DimensionHandle *dimension);
TRESTLE_TF(void, TF_DeleteDimensionHandle, TF_DimensionHandle *dimension);

TRESTLE_TF(int64_t, TF_ShapeInferenceContextNumInputs, TF_ShapeInferenceContext *context);
TRESTLE_TF(void, TF_ShapeInferenceContextGetInput, TF_ShapeInferenceContext *context, int index,
           TF_ShapeHandle *result, TF_Status *status);
TRESTLE_TF(void, TF_ShapeInferenceContextSetOutput, TF_ShapeInferenceContext *context, int index,
           TF_ShapeHandle *shape, TF_Status *status);
// Of all the outputs.
TRESTLE_TF(void, TF_ShapeInferenceContextSetUnknownShape, TF_ShapeInferenceContext *context,
           TF_Status *status);
TRESTLE_TF(void, TF_ShapeInferenceContext_GetAttrType, TF_ShapeInferenceContext *context,
           const char *name, TF_DataType *result, TF_Status *status);

TRESTLE_TF(int64_t, TF_ShapeInferenceContextRank, TF_ShapeInferenceContext *context,
           TF_ShapeHandle *shape);
TRESTLE_TF(int, TF_ShapeInferenceContextRankKnown, TF_ShapeInferenceContext *context,
           TF_ShapeHandle *shape);
// These three fail if the shape's rank is known to be otherwise.
TRESTLE_TF(void, TF_ShapeInferenceContextWithRank, TF_ShapeInferenceContext *context,
           TF_ShapeHandle *shape, int64_t rank, TF_ShapeHandle *result, TF_Status *status);
TRESTLE_TF(void, TF_ShapeInferenceContextWithRankAtLeast, TF_ShapeInferenceContext *context,
           TF_ShapeHandle *shape, int64_t rank, TF_ShapeHandle *result, TF_Status *status);
TRESTLE_TF(void, TF_ShapeInferenceContextWithRankAtMost, TF_ShapeInferenceContext *context,
           TF_ShapeHandle *shape, int64_t rank, TF_ShapeHandle *result, TF_Status *status);
// In these two, a negative axis counts from the end.
TRESTLE_TF(void, TF_ShapeInferenceContextDim, TF_ShapeInferenceContext *context,
           TF_ShapeHandle *shape, int64_t axis, TF_DimensionHandle *result);
TRESTLE_TF(void, TF_ShapeInferenceContextSubshape, TF_ShapeInferenceContext *context,
           TF_ShapeHandle *shape, int64_t start, int64_t end, TF_ShapeHandle *result,
           TF_Status *status);
TRESTLE_TF(void, TF_ShapeInferenceContextConcatenateShapes, TF_ShapeInferenceContext *context,
           TF_ShapeHandle *first, TF_ShapeHandle *second, TF_ShapeHandle *result,
           TF_Status *status);

#endif
