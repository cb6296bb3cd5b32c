// For passes that change what control flow and calls pass in and out.
#pragma once

#include "dialects/func/func.h"
#include "dialects/tf/tf.h"
#include "rewrite/pass.h"

// Passes that follow calls by recursion refuse deeper chains. A few functions that each call the
// next twice would otherwise fill the memory with copies.
enum { MAX_CALL_DEPTH = 256, MAX_COPIED_OPS = 1 << 22 };

// Counts the references to each function of a module, as copies are made.
typedef struct {
  Arena *arena;
  Op *module;
  PtrMap use_counts;
  int64_t copied_ops;
} Functions;

Functions functions_of(Arena *arena, Op *module);
// A private copy at the module's end, named with `suffix`. NULL after an error has been reported.
Op *copy_function(Functions *functions, Op *func, const char *suffix);
// Makes one of the op's references to `from` refer to `to`.
void redirect_reference(Functions *functions, Op *op, Op *from, Op *to);
// Gives the op a copy of each function that it shares, so that those can be changed.
bool own_callees(Functions *functions, Op *op);
// The op's `tf_callees`, if each has one block that fits the op. If not, it reports.
bool plain_callees(Arena *arena, Op *op, Ops *callees);

// Updates the type and the attribute lists after arguments or returned values were appended or
// retyped in place.
void func_resync(Arena *arena, Op *func);

static inline bool is_loop(const Op *op) {
  return op->id == OP_TF_While || op->id == OP_TF_WhileRegion;
}
// The position among the op's operands of its callees' first argument.
static inline int first_argument(const Op *op) {
  return op->id == OP_TF_If || op->id == OP_TF_Case;
}
// Erases the operands behind the flagged arguments of the op's callees.
void erase_call_arguments(Arena *arena, Op *op, const bool *erase);
// The values that the condition of a tf.WhileRegion hands on to the body, if it spells them out.
static inline Values forwarded_by_condition(const Op *loop) {
  Values yielded = op_body(loop, 0)->last->operands;
  return SUBLIST(yielded, 1, yielded.count - 1);
}
// Whether that condition leaves the loop's variables as they are.
static inline bool has_plain_condition(const Op *loop) {
  Values forwarded = forwarded_by_condition(loop);
  return !forwarded.count || values_equal(forwarded, op_body(loop, 0)->args);
}
// Makes that condition yield its predicate alone. Reports if it hands on more than its arguments.
bool drop_forwarded_arguments(Op *loop);
// Erases the flagged variables of a tf.While, which must own its callees, or of a tf.WhileRegion.
// Nothing but the terminators may use them.
void erase_loop_variables(Arena *arena, Op *loop, const bool *erase);

// Gives the uses of `from` to `to`, whose type may differ. Users that are not `tf` ops get it back
// in the old type, by a tf.Cast or tensor.cast.
void replace_uses_retyped(Value *from, Value *to, OpId cast);
