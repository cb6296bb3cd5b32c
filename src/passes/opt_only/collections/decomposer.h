// What the passes share that turn stacks, TensorArrays and TensorLists into buffers: the walk from
// `main` through control flow and calls.
//
// A collection becomes one value in the place of the old one, and may have companions, such as its
// size. Where it is passed on, those are appended to the arguments and results.
#pragma once

#include "passes/opt_only/collections/buffer.h"
#include "passes/tf/control_flow/editing.h"

typedef struct {
  Value *value;
  Attr name; // May be NULL.
} Companion;
typedef Vec(Companion) Companions;

typedef struct {
  Companions companions;
  bool is_marked; // For the kind's own use. It is carried along.
} Collection;

typedef struct Decomposer Decomposer;

typedef struct {
  const char *noun;   // "stack"
  const char *suffix; // For the copies of public functions.
  bool is_handle;     // It is a resource, and so is never given back changed.
  // The op that makes a collection, or uses one: its first result, or its first operand.
  bool (*is_its_op)(const Op *op);
  // Builds what replaces such an op, and replaces it. `collection` is NULL for one that makes it.
  bool (*rewrite)(Decomposer *decomposer, Builder *builder, Op *op, Collection *collection);
  // The companions that go with the op's argument into its callees. May be NULL, for all.
  Companions (*companions_for)(Decomposer *decomposer, Op *op, int argument);
} CollectionKind;

struct Decomposer {
  const CollectionKind *kind;
  Arena *arena;
  Functions functions;
  PtrMap collections; // By the value that stands for each.
  PtrMap callees;     // What has become of the functions that were called.
  PtrMap memo;        // For the kind's own use.
  // Ops that give a collection's own value as a plain tensor. They go last, so that their users are
  // not taken for the collection's.
  Ops views;
  int depth;
};

bool decompose_collections(PassRun *run, const CollectionKind *kind);

Collection *add_collection(Decomposer *decomposer, Value *value, Companions companions,
                           bool is_marked);
// Like `op_replace`, for values that may know more than the results did.
bool replace_results(Op *op, Values values);
// Like it, but the first value stands for a collection.
bool replace_with_collection(Op *op, Values values);

// The uses of a handle, wherever identities and callees take it.
typedef Vec(Use *) Uses;
Uses handle_uses(Arena *arena, Value *handle);
