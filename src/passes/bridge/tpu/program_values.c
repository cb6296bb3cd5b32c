// Splits a program's inputs among its cores, and joins its outputs.
#include "analysis/dataflow.h"
#include "passes/bridge/device/markers.h"
#include "passes/bridge/tpu/program.h"
#include "passes/bridge/tpu/tiles.h"

// `side` is "input" or "output".
static bool check_sharding(const TpuProgram *program, const Sharding *sharding, const char *side,
                           int index, const Op *partition) {
  int cores = program->assignment.cores;
  bool is_tiled = sharding->type == SHARDING_TILED;
  if (partition && !is_tiled && sharding->type != SHARDING_REPLICATED)
    return op_error(program->cluster, "unsupported %s sharding type %s for %d-th %s", side,
                    sharding_type_name(sharding), index, side);
  if (is_tiled && sharding->cores.count != cores)
    return op_report(program->cluster, SEVERITY_ERROR,
                     "incorrect sharding format for %ss. Number of tiled %ss(%d) must match the "
                     "number of logical devices(%d)",
                     side, side, sharding->cores.count, cores);
  bool *seen = NEW_ARRAY(program->arena, bool, cores);
  FOR_EACH(core, sharding->cores) {
    if (core < 0 || core >= cores || seen[core])
      return op_error(program->cluster, "has a sharding with the invalid core %lld for %s %d",
                      (long long)core, side, index);
    seen[core] = true;
  }
  return true;
}

// The core that holds the piece at a position, and how many positions there are.
static int core_at(const Sharding *sharding, int position) {
  return sharding->cores.count ? (int)sharding->cores.items[position] : position;
}
static int position_count(const TpuProgram *program, const Sharding *sharding) {
  return sharding->cores.count ? sharding->cores.count : program->assignment.cores;
}

// The program is compiled for the padded shape, which must then be known.
static bool check_divisible(const Op *cluster, Type type, Ints tiles) {
  for (int i = 0; !type_is_static(type) && i < min_int(tiles.count, type->rank); i++)
    if (type_dim(type, i) != DYNAMIC && type_dim(type, i) % tiles.items[i])
      return op_report(cluster, SEVERITY_ERROR,
                       "incorrect input sharding configuration received. %d-th dimension of the "
                       "input must be evenly divisible by %lld",
                       i, (long long)tiles.items[i]);
  return true;
}

static bool scatter(const TpuProgram *program, Builder *builder, int index, Values *core_inputs) {
  Value *value = op_operand(program->cluster, index);
  const Sharding *sharding = &program->inputs[index];
  Op *partition = defined_by(value, OP_TF_TPUPartitionedInputV2);
  if (!partition && !check_divisible(program->cluster, value->type, sharding->tiles)) return false;
  if (!check_sharding(program, sharding, "input", index, partition)) return false;
  int positions = position_count(program, sharding);
  if (partition && !op_bool(partition, "is_packed") && partition->operands.count != positions)
    return op_error(partition, "requires %d operands but found %d", positions,
                    partition->operands.count);
  Values pieces = partition ? partition->operands
                            : split_into_tiles(program->arena, builder, value, sharding->tiles);
  for (int i = 0; i < positions; i++)
    vec_push(program->arena, &core_inputs[core_at(sharding, i)],
             pieces.items[i / (positions / pieces.count)]);
  return true;
}

bool program_scatter(const TpuProgram *program, Builder *builder, Values *core_inputs) {
  for (int i = 0; i < program->cluster->operands.count; i++)
    if (!scatter(program, builder, i, core_inputs)) return false;
  return true;
}

static bool find_partition(const Value *result, Op **partition) {
  *partition = NULL;
  FOR_USES(use, result)
    if (use->op->id == OP_TF_TPUPartitionedOutputV2) *partition = use->op;
  return !*partition || value_has_one_use(result) ||
         op_error(*partition,
                  "must be a unique user of TPU Cluster (tf_device.cluster_func) output");
}

// Takes the result's pieces off the front of the cores' lists.
static bool gather(const TpuProgram *program, Builder *builder, Value *result,
                   Values *core_outputs) {
  const Sharding *sharding = &program->outputs[result->index];
  Op *partition;
  if (!find_partition(result, &partition) ||
      !check_sharding(program, sharding, "output", result->index, partition))
    return false;
  Values pieces = {0};
  for (int i = 0; i < position_count(program, sharding); i++) {
    int core = core_at(sharding, i);
    if (!sharding_uses_core(sharding, core))
      return op_report(program->cluster, SEVERITY_ERROR,
                       "Attempted to map cluster_func output index %d to program assigned to core "
                       "%d, which its sharding leaves out",
                       result->index, core);
    if (partition || i % sharding->copies == 0)
      vec_push(program->arena, &pieces, core_outputs[core].items[0]);
    core_outputs[core] = SUBLIST(core_outputs[core], 1, core_outputs[core].count - 1);
  }
  if (!partition)
    value_replace_uses(result,
                       join_tiles(program->arena, builder, pieces, sharding->tiles, result->type));
  else if (partition->results.count == pieces.count)
    op_replace(partition, pieces);
  else
    return op_error(partition, "requires %d results", pieces.count);
  return true;
}

bool program_gather(const TpuProgram *program, Builder *builder, Values *core_outputs) {
  FOR_EACH(result, program->cluster->results)
    if (!gather(program, builder, result, core_outputs)) return false;
  return true;
}
