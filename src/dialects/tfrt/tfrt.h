// The types of TFRT's dialects: tfrt, tfrt_fallback, tfrt_fallback_async and corert.
#pragma once

#include "dialects/corert/ids.h"
#include "dialects/mlrt/mlrt.h"
#include "dialects/tfrt/ids.h"
#include "dialects/tfrt_fallback_async/ids.h"

// A token that orders side effects.
#define TFRT_CHAIN "tfrt.chain"
#define FALLBACK_TENSOR "tfrt_fallback.tf_tensor"
#define CORERT_TENSOR "corert.tensorhandle"
#define CORERT_HANDLER "corert.ophandler"
// It has the parameters of a #tf_type.shape.
#define CORERT_SHAPE_ATTR "corert.shape"
#define TFRT_COST_ATTR "_tfrt_cost"

// On a public function: the type that it had before it was lowered.
#define TFRT_SIGNATURE_ATTR "tfrt.signature"
// What is left of a SavedModel's attributes: on the module, the functions to run once, in order;
// and on a signature, the index paths of its inputs and of its outputs.
#define TFRT_INITIALIZERS_ATTR "tfrt.initializers"
#define TFRT_INDEX_PATHS_ATTR "tfrt.index_paths"
// Computes the hoisted values, after the initializers have run.
#define RESOURCE_INIT_NAME "_tfrt_resource_init"

static inline bool is_chain(const Value *value) { return type_is_named(value->type, TFRT_CHAIN); }
// The attribute of a kernel, with corert's types and shapes in place of TensorFlow's; and back.
Attr attr_to_corert(Arena *arena, Attr attr);
Attr attr_from_corert(Arena *arena, Attr attr);
