// What StableHLO's shape functions share. Each check reports for itself.
#pragma once

#include "dialects/stablehlo/hooks.h"
#include "dialects/stablehlo/stablehlo.h"

// Quantized types go together whatever their scales.
bool hlo_elements_match(Type a, Type b);
// The element types match, and the shapes could.
bool hlo_types_match(Type a, Type b);
bool check_same_element(const Op *op, Type a, Type b);
// Gives `type` what `other` knows of the shape.
bool merge_shape(const Op *op, Type *type, Type other);
// Each is an axis of that rank, and none comes twice.
bool check_axes(Inference *inference, const char *name, Ints axes, int rank);
bool check_length(const Op *op, const char *name, Ints list, int length);
// Reads an attribute that has an item for each axis of the first operand.
bool list_per_axis(Inference *inference, const char *name, Ints *list);

// Gives the one result those dimensions, and the element type of the first operand.
bool infer_dims(Inference *inference, Ints dims);
// The same for a result that may have an element type of its own.
bool infer_own_dims(Inference *inference, int result, Ints dims);
