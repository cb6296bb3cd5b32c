// Loading the tables of TPU embeddings, enqueueing batches, and looking them up.
#include "passes/bridge/virtual/embeddings.h"

#include "passes/bridge/virtual/virtual.h"
#include "rewrite/pipeline.h"
#include "wire/proto.h"

enum { ENTRY_VECTORS = 3 };

static Value *resource(const Engine *engine, const char *name, Type type) {
  return build(engine->builder, OP_EXEC_resource, NO_VALUES, type,
               ATTRS({"name", attr_string(engine->builder->context, name)}));
}

Value *table_variable(const Engine *engine, const Tf__EmbeddingConfig__Table *table,
                      const char *slot) {
  Type type = type_tensor(type_of_dtype(engine->builder->context, DT_F32),
                          INTS(table->vocabulary_size, table->dimension));
  return resource(engine, format(engine->arena, "TPU embedding/%s/%s", table->name, slot),
                  tf_resource_type(type));
}

static Value *queue(const Engine *engine) {
  return resource(engine, "TPU embedding/batches",
                  type_scalar_tensor(type_of_dtype(engine->builder->context, DT_RESOURCE)));
}

static Value *own_replica(const Engine *engine) {
  return engine_op(engine, OP_TF_XlaReplicaId, DT_I32, NO_VALUES);
}

static Ints output_dims(const Engine *engine, int feature) {
  const Tf__EmbeddingConfig__Feature *about = engine->config->feature_descriptor[feature];
  Ints dims = {0};
  for (size_t i = 0; i < about->n_input_shape; i++)
    vec_push(engine->arena, &dims, about->input_shape[i]);
  return dims;
}

// Tables.

static const Tf__EmbeddingConfig__Table *named_table(const Engine *engine, const Op *op) {
  for (size_t i = 0; i < engine->config->n_table_descriptor; i++) {
    const Tf__EmbeddingConfig__Table *table = engine->config->table_descriptor[i];
    if (op_int(op, "table_id") == (int64_t)i || str_is(op_string(op, "table_name"), table->name))
      return table;
  }
  return op_error(op, "names a table that the configuration lacks"), NULL;
}

static bool load_or_retrieve(const Engine *engine, Op *op) {
  static const char *const slots[] = {"parameters", "accumulators"};
  const Tf__EmbeddingConfig__Table *table = named_table(engine, op);
  if (!table) return false;
  if (op_int(op, "num_shards") != 1) return op_error(op, "cannot run with several shards");
  Values values = {0};
  for (int i = 0; i < op->operands.count; i++) {
    Value *variable = table_variable(engine, table, slots[i]);
    Ints dims = tf_subtype(variable->type)->dims;
    tf_assign_variable(engine->builder, variable,
                       tf_reshape(engine->builder, op_operand(op, i), DT_I64, dims));
  }
  FOR_EACH(result, op->results) {
    Value *value =
        tf_read_variable(engine->builder, table_variable(engine, table, slots[result->index]));
    vec_push(engine->arena, &values, tf_cast_if_needed(engine->builder, value, result->type));
  }
  return op_replace(op, values);
}

// Enqueueing.

static bool is_absent(const Value *value) {
  return type_is_static(value->type) && value->type->rank == 1 && !type_element_count(value->type);
}

// No indices stand for dense ids, a vector for the splits of rows, and a matrix for coordinates.
static Value *rows_of(const Engine *engine, Value *indices, Value *ids, Ints dims) {
  Builder *builder = engine->builder;
  Value *all = TF_OP(engine, Range, DT_I32, engine_int(engine, 0), TF_OP(engine, Size, DT_I32, ids),
                     engine_int(engine, 1));
  if (is_absent(indices)) return all;
  indices = tf_cast_elements(builder, indices, DT_I32);
  if (indices->type->rank == 1) {
    Value *after =
        TF_OP(engine, UpperBound, DT_I32, tf_reshape(builder, indices, DT_I32, INTS(1, DYNAMIC)),
              tf_reshape(builder, all, DT_I32, INTS(1, DYNAMIC)));
    return TF_OP(engine, Sub, DT_I32, tf_reshape(builder, after, DT_I32, INTS(DYNAMIC)),
                 engine_int(engine, 1));
  }
  Ints strides = {0};
  for (int i = 1; i <= dims.count; i++)
    vec_push(engine->arena, &strides, dims_product(SUBLIST(dims, i, dims.count - i)));
  Value *kept = TF_OP(engine, Slice, DT_I32, indices, tf_const_ints(builder, DT_I32, INTS(0, 0)),
                      tf_const_ints(builder, DT_I32, INTS(-1, dims.count)));
  return TF_OP(engine, Sum, DT_I32,
               TF_OP(engine, Mul, DT_I32, kept, tf_const_ints(builder, DT_I32, strides)),
               engine_int(engine, 1));
}

// NULL for a combiner that is not known.
static Value *combined(const Engine *engine, Str combiner, Entries entries, int64_t row_count) {
  Value *weights = entries.weights;
  bool is_sqrtn = str_is(combiner, "sqrtn");
  if (!is_sqrtn && !str_is(combiner, "mean")) return str_is(combiner, "sum") ? weights : NULL;
  Value *totals = TF_OP(engine, UnsortedSegmentSum, DT_F32,
                        is_sqrtn ? TF_OP(engine, Square, DT_F32, weights) : weights, entries.rows,
                        engine_int(engine, row_count));
  if (is_sqrtn) totals = TF_OP(engine, Sqrt, DT_F32, totals);
  return TF_OP(engine, DivNoNan, DT_F32, weights,
               TF_OP(engine, GatherV2, DT_F32, totals, entries.rows, engine_int(engine, 0)));
}

static bool add_entries(const Engine *engine, const Op *op, int feature, Values *batch) {
  Builder *builder = engine->builder;
  int count = (int)engine->config->n_feature_descriptor;
  int table = engine->config->feature_descriptor[feature]->table_id;
  Value *indices = op_operand(op, feature), *weights = op_operand(op, (2 * count) + feature);
  Attrs combiners = op_attr(op, "combiners") ? op_attr(op, "combiners")->items : (Attrs){0};
  if (indices->type->rank != 1 && indices->type->rank != 2)
    return op_error(op, "needs indices that are known to be of rank 1 or 2");
  if (combiners.count && table >= combiners.count)
    return op_error(op, "needs a combiner for each table");
  Ints dims = output_dims(engine, feature);
  Entries entries;
  entries.ids =
      tf_reshape(builder, tf_cast_elements(builder, op_operand(op, count + feature), DT_I64),
                 DT_I32, INTS(DYNAMIC));
  entries.rows = rows_of(engine, indices, entries.ids, dims);
  entries.weights =
      is_absent(weights)
          ? TF_OP(engine, OnesLike, DT_F32, tf_cast_elements(builder, entries.ids, DT_F32))
          : tf_reshape(builder, tf_cast_elements(builder, weights, DT_F32), DT_I32, INTS(DYNAMIC));
  Str combiner = combiners.count ? combiners.items[table]->text : str("sum");
  entries.weights = combined(engine, combiner, entries, dims_product(dims));
  if (!entries.weights) return op_error(op, "has the unknown combiner '%s'", combiner.data);
  vec_extend(engine->arena, batch, VALUES(entries.ids, entries.rows, entries.weights));
  return true;
}

static bool enqueue(const Engine *engine, Op *op) {
  int count = (int)engine->config->n_feature_descriptor;
  bool is_dynamic = op->id == OP_TF_DynamicEnqueueTPUEmbeddingArbitraryTensorBatch;
  if (op->operands.count != (ENTRY_VECTORS * count) + 1 + is_dynamic)
    return op_error(op, "needs operands for each of the %d features", count);
  int64_t ordinal = is_dynamic ? 0 : op_int(op, "device_ordinal");
  Value *replica = is_dynamic    ? vec_last(op->operands)
                   : ordinal < 0 ? own_replica(engine)
                                 : engine_int(engine, ordinal);
  Values operands = {0};
  vec_extend(engine->arena, &operands, VALUES(queue(engine), replica));
  for (int feature = 0; feature < count; feature++)
    if (!add_entries(engine, op, feature, &operands)) return false;
  build_op(engine->builder, OP_EXEC_enqueue, operands, NO_TYPES,
           ATTRS({"replicas", attr_i64(op->context, engine->config->num_tensor_cores)}));
  return op_replace(op, NO_VALUES);
}

// Looking up.

Entries *take_batch(const Engine *engine, bool again) {
  static const DType dtypes[ENTRY_VECTORS] = {DT_I64, DT_I32, DT_F32};
  Context *context = engine->builder->context;
  int count = (int)engine->config->n_feature_descriptor;
  Types types = {0};
  while (types.count < ENTRY_VECTORS * count) {
    Type type = type_of_rank(type_of_dtype(context, dtypes[types.count % ENTRY_VECTORS]), 1);
    vec_push(engine->arena, &types, type);
  }
  Value *const *values =
      build_op(engine->builder, OP_EXEC_dequeue, VALUES(queue(engine)), types,
               ATTRS({"again", attr_bool(context, again)},
                     {"replicas", attr_i64(context, engine->config->num_tensor_cores)}))
          ->results.items;
  Entries *batch = NEW_ARRAY(engine->arena, Entries, count);
  for (int i = 0; i < count; i++, values += ENTRY_VECTORS)
    batch[i] = (Entries){values[0], values[1], values[2]};
  return batch;
}

static bool look_up(const Engine *engine, Op *op) {
  const Tf__EmbeddingConfig *config = engine->config;
  if ((size_t)op->results.count != config->n_feature_descriptor)
    return op_error(op, "needs a result for each of the %zu features",
                    config->n_feature_descriptor);
  const Entries *batch = take_batch(engine, false);
  Values activations = {0};
  for (int i = 0; i < op->results.count; i++) {
    const Tf__EmbeddingConfig__Table *table =
        config->table_descriptor[config->feature_descriptor[i]->table_id];
    Ints dims = output_dims(engine, i);
    Value *found = TF_OP(engine, ResourceGather, DT_F32,
                         table_variable(engine, table, "parameters"), batch[i].ids);
    Value *sums =
        TF_OP(engine, UnsortedSegmentSum, DT_F32, weighted(engine, found, batch[i].weights),
              batch[i].rows, engine_int(engine, dims_product(dims)));
    vec_push(engine->arena, &dims, table->dimension);
    vec_push(engine->arena, &activations,
             tf_cast_if_needed(engine->builder, tf_reshape(engine->builder, sums, DT_I64, dims),
                               result_type(op, i)));
  }
  return op_replace(op, activations);
}

// The whole.

static bool is_valid(const Tf__EmbeddingConfig *config) {
  for (size_t i = 0; i < config->n_table_descriptor; i++)
    if (config->table_descriptor[i]->vocabulary_size < 1 ||
        config->table_descriptor[i]->dimension < 1)
      return false;
  for (size_t i = 0; i < config->n_feature_descriptor; i++) {
    const Tf__EmbeddingConfig__Feature *feature = config->feature_descriptor[i];
    int64_t rows = 1;
    for (size_t k = 0; k < feature->n_input_shape && rows > 0 && rows <= INT32_MAX; k++)
      rows *= feature->input_shape[k];
    if (rows < 1 || rows > INT32_MAX || feature->n_input_shape >= MAX_RANK ||
        (size_t)feature->table_id >= config->n_table_descriptor)
      return false;
  }
  return config->num_tensor_cores > 0;
}

// A system has one engine, so all ops that have a configuration must have the same.
static const Tf__EmbeddingConfig *read_config(Arena *arena, Ops ops) {
  const Op *source = NULL;
  FOR_EACH(op, ops) {
    if (!op_string(op, "config").size) continue;
    if (source && op_attr(source, "config") != op_attr(op, "config"))
      return op_error(op, "has another configuration than other ops of TPU embeddings"), NULL;
    source = op;
  }
  if (!source) return op_error(ops.items[0], "has no configuration, nor has any other op"), NULL;
  const Tf__EmbeddingConfig *config = proto_unpack(arena, &tf__embedding_config__descriptor,
                                                   op_string(source, "config"), &(Error){0});
  if (!config || !is_valid(config)) return op_error(source, "has an invalid configuration"), NULL;
  if (config->num_hosts > 1) return op_error(source, "cannot run for several hosts"), NULL;
  for (size_t i = 0; i < config->n_table_descriptor; i++) {
    const Tf__EmbeddingOptimizer *optimizer = config->table_descriptor[i]->optimization_parameters;
    if (optimizer && optimizer->simulated_quantization &&
        optimizer->simulated_quantization->enabled)
      return op_error(source, "cannot run with simulated quantization"), NULL;
  }
  if (!config->n_feature_descriptor)
    return op_error(source, "cannot run without feature descriptors"), NULL;
  return config;
}

static bool lower(const Engine *engine, Op *op) {
  switch (op->id) {
  case OP_TF_ConfigureTPUEmbedding: return op_replace(op, NO_VALUES);
  case OP_TF_IsTPUEmbeddingInitialized:
    return op_replace_with(op, tf_const_int(engine->builder, DT_BOOL, true));
  case OP_TF_LoadTPUEmbeddingStochasticGradientDescentParameters:
  case OP_TF_LoadTPUEmbeddingAdagradParameters:
  case OP_TF_RetrieveTPUEmbeddingStochasticGradientDescentParameters:
  case OP_TF_RetrieveTPUEmbeddingAdagradParameters: return load_or_retrieve(engine, op);
  case OP_TF_EnqueueTPUEmbeddingArbitraryTensorBatch:
  case OP_TF_DynamicEnqueueTPUEmbeddingArbitraryTensorBatch: return enqueue(engine, op);
  case OP_TF_RecvTPUEmbeddingActivations:
  case OP_TF_XlaRecvTPUEmbeddingActivations: return look_up(engine, op);
  case OP_TF_SendTPUEmbeddingGradients:
  case OP_TF_XlaSendTPUEmbeddingGradients: return lower_gradients(engine, op);
  default: return true;
  }
}

static Ops embedding_ops(Arena *arena, Op *module) {
  Ops ops = {0};
  FOR_NESTED_OPS(op, module)
    if (strstr(op_name(op), "TPUEmbedding")) vec_push(arena, &ops, op);
  return ops;
}

bool lower_embeddings(Arena *arena, Op *module) {
  if (!embedding_ops(arena, module).count) return true;
  // The shape of a feature's indices says what they mean.
  if (!run_passes(module, "tf-shape-inference")) return false;
  Ops ops = embedding_ops(arena, module);
  if (!ops.count) return true;
  Engine engine = {arena, NULL, read_config(arena, ops)};
  if (!engine.config) return false;
  FOR_EACH(op, ops) {
    Builder builder = builder_before(op);
    engine.builder = &builder;
    if (!lower(&engine, op)) return false;
  }
  FOR_EACH(token, ops_of_kind(arena, module, OP_TF_XlaRecvTPUEmbeddingDeduplicationData))
    if (op_is_unused(token)) op_erase(token);
  return true;
}
