// A cluster_func on its way to becoming a compiled program and its executions.
#pragma once

#include "passes/bridge/tpu/topology.h"
#include "wire/sharding.h"

#define SPMD_ATTR "use_spmd_for_xla_partitioning"
#define INPUT_SHARDINGS_ATTR "input_sharding_configuration"
#define OUTPUT_SHARDINGS_ATTR "output_sharding_configuration"
// The operands whose shapes are only bounded.
#define DYNAMIC_ARGS_ATTR "_dynamic_arg_index"

typedef struct {
  Arena *arena;
  Op *cluster;
  TpuAssignment assignment;
  Sharding *inputs, *outputs; // One for each operand and each result.
} TpuProgram;

// These return false or NULL after they have reported an error.

// The attributes of the program's tf._TPUCompileMlir: its `mlir_module` and its `metadata`, which
// is text if `readable`. Sets the shardings.
Attr program_compile_attrs(TpuProgram *program, bool readable);
// Appends to the list of each core what it gets of each operand, which may need splitting.
bool program_scatter(const TpuProgram *program, Builder *builder, Values *core_inputs);
// Replaces the cluster's results by those of the cores, which may need joining.
bool program_gather(const TpuProgram *program, Builder *builder, Values *core_outputs);
