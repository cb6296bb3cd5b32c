// The body of a training loop that uses SparseCore, as four functions that run one after the other.
#pragma once

#include "passes/tf/control_flow/extract.h"

// "forward" or "backward", with "_sequential" after it where the loop must not be pipelined.
#define EMBEDDING_STAGE_ATTR "_embedding_pipelining"

typedef enum { STAGE_HOST, STAGE_FORWARD, STAGE_DENSE, STAGE_BACKWARD, STAGE_COUNT } Stage;

typedef struct {
  Arena *arena;
  Op *func, *loop;
  Op *metadata, *compilation;
  PtrMap stage_of; // By op.
} EmbeddingLoop;

// The functions of the module whose own ops are marked.
Ops embedding_loop_bodies(Arena *arena, const Op *module);
// Gives each op a stage, and changes nothing. Returns false after it has reported an error.
bool analyze_embedding_loop(Arena *arena, Op *func, EmbeddingLoop *loop);
// That of the op that defines the value, which must be one of the body.
Stage stage_of_value(const EmbeddingLoop *loop, const Value *value);
// Adds the functions to the module, each a cluster of its own. The body keeps its ops.
void extract_stages(EmbeddingLoop *loop, const char *const names[STAGE_COUNT],
                    Extracted stages[STAGE_COUNT]);
// `values` takes the body's values to the caller's, and gains the stage's outputs.
Op *call_stage(Arena *arena, Builder *builder, const Extracted *stage, PtrMap *values);
