// How the entry function of an exported module is called, by `jax.export` and `tf.XlaCallModule`.
//
// If the module is for several platforms, the first argument is the position of one among them.
// Tokens, which only order effects, may stand anywhere among the arguments and the results.
#pragma once

#include "base/error.h"
#include "ir/builder.h"

// The module attribute which says that its open dimensions stand for symbolic sizes.
#define USES_SHAPE_POLYMORPHISM "jax.uses_shape_polymorphism"

// On a tf.XlaCallModule whose functions have been moved out of its bytecode, and on those
// functions.
#define ENTRY_FUNCTION "_entry_function"
#define MODULE_ATTRS "_stablehlo_module_attrs"
#define MODULE_RELEASE "_stablehlo_version"
#define FROM_CALL_MODULE "_from_xla_call_module"
// On a custom call of a TensorFlow function.
#define TF_BACKEND_CONFIG "tf.backend_config"

// The types of the arguments that are arrays.
Types exported_inputs(Arena *arena, const Op *entry, int platform_count);
// Calls `entry` on arrays of those types, for the CPU if it is one of `platforms`, and else for the
// first. Gives the results that are arrays.
bool call_exported(Builder *builder, Arena *arena, const Op *entry, Strs platforms, Values arrays,
                   Values *results, Error *error);
