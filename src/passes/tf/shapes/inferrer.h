// The state of shape inference on one module, and what the pass's files ask of each other.
//
// Types are refined in place, and at all times describe every value that can occur. The one
// exception is while a loop is being solved: then its body is typed under a guess, and the changes
// are taken back if the guess fails. Nothing but types changes until `commit_types`.
#pragma once

#include "analysis/call_graph.h"
#include "dialects/func/func.h"
#include "dialects/tf/tf.h"
#include "rewrite/pass.h"

typedef struct {
  const CallNode *node;
  Op *sole_return;                // NULL if it has none, or several.
  uint64_t args_key, results_key; // Hashes of what was known when it was last visited.
  bool is_stale;                  // Something else that it depends on has changed since.
  bool is_active;
  bool has_unlike_uses; // They pass it arguments of different types.
  bool is_entered;      // Its one caller sets its arguments, and visits it.
} Function;

typedef struct {
  Value *value;
  Type old_type;
} Change;

typedef struct {
  Knowledge knowledge;
  Arena *arena;
  Arena *scratch; // Reset for each op.
  CallGraph calls;
  Function *functions; // By their position in `calls`.
  Function *current;
  Vec(Change) changes;
  PtrMap facts;           // See known_values.c.
  int64_t measured_count; // Of the values whose unknown dimensions facts refer to.
  PtrMap measured_at;     // The number that each of them has.
  Ops typed_by_uses;      // The ops of the active functions that `refine_from_uses` serves.
  Ops list_queries;       // The tf.TensorListElementShape ops of refined lists.
  PtrMap queried_lists;   // For each of them, the op that made the list.
  PtrMap handle_counts;   // How many tf.VarHandleOp have each shared name.
  int64_t fuel; // How many more ops may be visited a second time. It keeps the pass linear.
  int depth;    // Of calls and regions.
  int guesses;  // The number of enclosing loops that are being solved.
  int64_t max_rounds;
  bool solve_loops;
} Inferrer;

// shape_inference.c

// Refines all the functions of a module. `entry_args` may give types for those of `entry`.
void infer_module(Op *module, Op *entry, Types entry_args, const Inferrer *settings);

// refine.c

// `type` with what `other` adds. The element type stays, and so does `type` if the two conflict.
Type type_refined_by(Type type, Type other);
// `type` may be NULL. Returns whether the value's type changed.
bool refine(Inferrer *inferrer, Value *value, Type type);
// Refines `to`, which is `from` under another name, and gives it the same fact.
void refine_as(Inferrer *inferrer, Value *to, Value *from);
// Refines `to`, which is one of `values`.
void refine_as_any(Inferrer *inferrer, Value *to, Values values);
// Takes back all but the first `count` changes.
void undo_changes(Inferrer *inferrer, int count);
Type original_type(const Inferrer *inferrer, const Value *value);
void infer_block(Inferrer *inferrer, Block *block);

// known_values.c

extern const Knowledge knowledge_of_facts;
// What is known of the value's elements, or NULL. Equal facts are the same pointer.
Attr fact_of(const Inferrer *inferrer, Value *value);
void set_fact(Inferrer *inferrer, Value *value, Attr fact);
// Works out the facts about the results of a `tf` op, whose types are refined already.
void derive_facts(Inferrer *inferrer, Op *op);

// calls.c

Function *function_of(const Inferrer *inferrer, const Op *func);
// Visits the function, unless nothing has changed for it.
void infer_function(Inferrer *inferrer, Function *function);
// Whether the op that is being visited may set the arguments of `function`, and visit it.
bool enter_function(Inferrer *inferrer, Function *function, int arg_count);
// The values that the function returns; none if it has no sole return.
Values returned_values(const Function *function);
// Calls, and the branches of tf.If and tf.Case. False for any other op.
bool infer_call(Inferrer *inferrer, Op *op);
// Refines the arguments with what holds at all the places that use the function.
void refine_args_from_uses(Inferrer *inferrer, Function *function);
// The ops whose operand and result types must be those of their callee; for them, the callee.
Op *exact_callee(const Op *op);

// loops.c

void infer_loop(Inferrer *inferrer, Op *loop);
// A type that the loop's variable has in every iteration, as far as the op alone tells.
Type loop_variable_type(const Op *loop, int index);

// uses.c

bool is_typed_by_uses(const Op *op);
// Refines a new TensorList or variable from what is stored in it. Returns whether it changed.
bool refine_from_uses(Inferrer *inferrer, Op *op);
void answer_list_queries(Inferrer *inferrer);

// host.c

void infer_host_module(Inferrer *inferrer, Op *op);
void infer_receive_at_host(Inferrer *inferrer, Op *op);
void commit_host_compute(Inferrer *inferrer, Op *op);

// commit.c

// Makes the module valid again: updates signatures, and casts values back where a user needs it.
void commit_types(Inferrer *inferrer);

// call_modules.c. Returns whether the shapes that any op declares have changed.
bool refine_call_modules(Arena *arena, Op *module, bool rewrites);
