// The logical cores of one replica. Each has its thread, its shards and its variables, as on a TPU.
// But only XLA partitions the program. Otherwise the others send their shards to core 0, which runs
// all of it and sends each its shards of the results.
#include "dialects/exec/ids.h"
#include "dialects/func/func.h"
#include "passes/bridge/tpu/tiles.h"
#include "passes/bridge/virtual/virtual.h"
#include "wire/proto.h"

static bool read_sharding(Arena *arena, Tf__OpSharding *proto, int cores, Sharding *sharding) {
  if (!proto) {
    *sharding = (Sharding){.type = SHARDING_REPLICATED, .copies = 1};
    return true;
  }
  if (!sharding_from_proto(arena, proto, sharding)) return false;
  bool *seen = NEW_ARRAY(arena, bool, cores);
  FOR_EACH(core, sharding->cores) {
    if (core < 0 || core >= cores || seen[core]) return false;
    seen[core] = true;
  }
  if (sharding->type == SHARDING_REPLICATED) return !sharding->cores.count;
  return sharding->type == SHARDING_MAXIMAL || sharding->type == SHARDING_TILED;
}

bool read_layout(Arena *arena, const Op *compile, const Op *entry, Layout *layout) {
  Type type = func_type(entry);
  int cores = compile->results.count - 1;
  *layout = (Layout){entry, cores, NEW_ARRAY(arena, Sharding, type->inputs.count + 1),
                     NEW_ARRAY(arena, Sharding, type->results.count + 1), 1};
  const Tf__CompileMetadata *metadata = proto_unpack(arena, &tf__compile_metadata__descriptor,
                                                     op_string(compile, "metadata"), &(Error){0});
  if (metadata) layout->replicas = metadata->num_replicas;
  bool fits = cores == 1 || (cores <= MAX_VIRTUAL_DEVICES && metadata &&
                             metadata->n_args == (size_t)type->inputs.count &&
                             metadata->n_retvals == (size_t)type->results.count);
  for (int i = 0; fits && i < type->inputs.count; i++)
    fits = read_sharding(arena, cores > 1 ? metadata->args[i]->sharding : NULL, cores,
                         &layout->inputs[i]);
  for (int i = 0; fits && i < type->results.count; i++)
    fits = read_sharding(arena, cores > 1 ? metadata->retvals[i]->sharding : NULL, cores,
                         &layout->outputs[i]);
  return fits || op_error(compile, "needs metadata in which each input and output of its program "
                                   "is replicated, tiled or on one of its cores");
}

static Attr channel(Arena *arena, Context *context, const char *what, int core) {
  return attr_string(context, format(arena, "%s of core %d", what, core));
}

// Takes the value's shards off the front of the cores' lists.
static Value *join_shards(Arena *arena, Builder *builder, const Layout *layout, int input,
                          Values *of_core) {
  const Sharding *sharding = &layout->inputs[input];
  Values pieces = {0};
  for (int i = 0; i < (int)max_int(sharding->cores.count, 1); i += (int)sharding->copies)
    vec_push(arena, &pieces,
             of_core[sharding->cores.count ? sharding->cores.items[i] : 0].items[0]);
  for (int core = 0; core < layout->cores; core++)
    if (sharding_uses_core(sharding, core))
      of_core[core] = SUBLIST(of_core[core], 1, of_core[core].count - 1);
  if (sharding->type != SHARDING_TILED) return pieces.items[0];
  return join_tiles(arena, builder, pieces, sharding->tiles,
                    func_type(layout->entry)->inputs.items[input]);
}

static void deal_shards(Arena *arena, Builder *builder, const Layout *layout, Value *output,
                        Values *of_core) {
  const Sharding *sharding = &layout->outputs[output->index];
  Values pieces = split_into_tiles(arena, builder, output, sharding->tiles);
  for (int i = 0; i < sharding->cores.count; i++)
    vec_push(arena, &of_core[sharding->cores.items[i]], pieces.items[i / sharding->copies]);
  for (int core = 0; !sharding->cores.count && core < layout->cores; core++)
    vec_push(arena, &of_core[core], output);
}

Values run_on_core(Arena *arena, Builder *builder, const Layout *layout, int core, Values inputs) {
  Context *context = builder->context;
  Type type = func_type(layout->entry);
  const Op *first = func_body(layout->entry)->first;
  if (first->id == OP_EXEC_offload && op_has_attr(first, "cores"))
    return run_partition(arena, builder, layout, core, inputs, first);
  if (core) {
    build_send(builder, inputs, channel(arena, context, "inputs", core));
    return build_receive(builder, core_types(arena, type->results, layout->outputs, core),
                         channel(arena, context, "outputs", core));
  }
  Values *given = NEW_ARRAY(arena, Values, layout->cores), arguments = {0};
  given[0] = inputs;
  for (int other = 1; other < layout->cores; other++)
    given[other] = build_receive(builder, core_types(arena, type->inputs, layout->inputs, other),
                                 channel(arena, context, "inputs", other));
  for (int i = 0; i < type->inputs.count; i++)
    vec_push(arena, &arguments, join_shards(arena, builder, layout, i, given));
  Values *dealt = NEW_ARRAY(arena, Values, layout->cores);
  FOR_EACH(output, build_plain_call(builder, layout->entry, arguments, type->results))
    deal_shards(arena, builder, layout, output, dealt);
  for (int other = 1; other < layout->cores; other++)
    build_send(builder, dealt[other], channel(arena, context, "outputs", other));
  return dealt[0];
}

bool lower_partition(Arena *arena, Op *op) {
  Builder builder = builder_before(op);
  bool joins = op->id == OP_TF_TPUPartitionedInputV2;
  Ints tiles = op_ints(arena, op, "partition_dims");
  int64_t tile_count = 1, count = joins ? op->operands.count : op->results.count;
  FOR_EACH(pieces, tiles) tile_count = pieces > 0 ? dim_multiply(tile_count, pieces) : 0;
  // A packed input stands for all its shards.
  bool is_packed = joins && op_bool(op, "is_packed");
  if (tile_count < 1 || tile_count > MAX_VIRTUAL_DEVICES || !count ||
      (!is_packed && count % tile_count))
    return op_error(op, "has partition_dims that do not fit its %lld shards", (long long)count);
  if (tf_is_resource(operand_type(op, 0)) || (is_packed && tile_count > 1))
    return op_error(op, "cannot run on variables or packed tiles outside a TPU computation");
  Values pieces = {0};
  if (joins) {
    for (int i = 0; i < tile_count; i++)
      vec_push(arena, &pieces, op_operand(op, (int)(i * (count / tile_count))));
    return op_replace_with(op, join_tiles(arena, &builder, pieces, tiles, result_type(op, 0)));
  }
  Values distinct = split_into_tiles(arena, &builder, op_operand(op, 0), tiles);
  for (int i = 0; i < count; i++)
    vec_push(arena, &pieces, distinct.items[i / (count / tile_count)]);
  return op_replace(op, pieces);
}
