// What the verifiers of `tf` ops share. They reject only what is known to be wrong.
#pragma once

#include <inttypes.h>

#include "dialects/builtin/verify.h"
#include "dialects/tf/constraints.h"
#include "dialects/tf/hooks.h"
#include "dialects/tf/tf.h"

static inline bool may_have_rank(Type type, int rank) {
  return !type_is_ranked(type) || type->rank == rank;
}
static inline Type named_type(const Op *op, const char *name) { return op_named(op, name)->type; }

// These report `message` unless the operand or result of that name may have such a rank.
static inline bool require_rank(const Op *op, const char *name, int rank, const char *message) {
  return may_have_rank(named_type(op, name), rank) || op_error(op, "%s", message);
}
static inline bool require_min_rank(const Op *op, const char *name, int rank, const char *message) {
  Type type = named_type(op, name);
  return !type_is_ranked(type) || type->rank >= rank || op_error(op, "%s", message);
}
static inline bool require_max_rank(const Op *op, const char *name, int rank, const char *message) {
  return named_type(op, name)->rank <= rank || op_error(op, "%s", message);
}

// The value as a dense constant that is short enough to loop over, or NULL.
static inline Attr short_constant(const Value *value) {
  Attr dense = value_dense(value);
  return dense && dense_count(dense) <= MAX_LISTED_ELEMENTS ? dense : NULL;
}

// That a constant shape to reshape to has at most one -1, and nothing lower. `advice` ends the
// message about a second -1.
bool verify_requested_dims(const Op *op, Ints dims, const char *advice);

// For messages: "2, ?, 3".
const char *tf_dims_spelling(Context *context, Ints dims);
// Follows the error that makes an op's result types unknowable. Returns false.
static inline bool report_failed_inference(const Op *op) {
  return op_error(op, "failed to infer returned types");
}
