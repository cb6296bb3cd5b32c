// Applies the gradients of TPU embeddings.
//
// The replicas gather one another's ids and gradients. One of them then sums those of each id, and
// updates just these rows, while the others wait. So a step costs what its batch does, however
// large the tables are.
#include "passes/bridge/virtual/embeddings.h"

typedef struct {
  Value *ids, *gradients;
} Slices;

static Value *concat(const Engine *engine, DType dtype, Values parts) {
  if (parts.count == 1) return parts.items[0];
  vec_push(engine->arena, &parts, engine_int(engine, 0));
  return engine_op(engine, OP_TF_ConcatV2, dtype, parts);
}

// The gradient for each use of an id of the table on this replica. No ids if no feature has it.
static Slices own_slices(const Engine *engine, const Entries *batch, Values gradients, int table) {
  Values ids = {0}, rows = {0};
  int64_t dimension = engine->config->table_descriptor[table]->dimension;
  for (int i = 0; i < gradients.count; i++) {
    if (engine->config->feature_descriptor[i]->table_id != table) continue;
    Value *matrix =
        tf_reshape(engine->builder, gradients.items[i], DT_I64, INTS(DYNAMIC, dimension));
    Value *each = TF_OP(engine, GatherV2, DT_F32, matrix, batch[i].rows, engine_int(engine, 0));
    vec_push(engine->arena, &ids, batch[i].ids);
    vec_push(engine->arena, &rows, weighted(engine, each, batch[i].weights));
  }
  if (!ids.count) return (Slices){0};
  return (Slices){concat(engine, DT_I64, ids), concat(engine, DT_F32, rows)};
}

static Value *all_gather(const Engine *engine, Value *x) {
  return engine_op(engine, OP_EXEC_all_gather, type_dtype(x->type),
                   VALUES(x, tf_const_ints(engine->builder, DT_I32, NO_INTS)));
}

// All replicas must give as many, so each adds ids of -1.
static Slices gather_slices(const Engine *engine, Slices own, int64_t dimension) {
  Builder *builder = engine->builder;
  Value *count = TF_OP(engine, Size, DT_I32, own.ids), *zero = engine_int(engine, 0);
  Value *most = TF_OP(engine, Max, DT_I32, all_gather(engine, count), zero);
  Value *missing = TF_OP(engine, Sub, DT_I32, most, count);
  Value *ids =
      TF_OP(engine, PadV2, DT_I64, own.ids,
            tf_reshape(builder, tf_pack(builder, VALUES(zero, missing)), DT_I32, INTS(1, 2)),
            tf_const_int(builder, DT_I64, -1));
  Value *paddings = tf_pack(builder, VALUES(zero, missing, zero, zero));
  Value *gradients =
      TF_OP(engine, Pad, DT_F32, own.gradients, tf_reshape(builder, paddings, DT_I32, INTS(2, 2)));
  return (Slices){
      tf_reshape(builder, all_gather(engine, ids), DT_I64, INTS(DYNAMIC)),
      tf_reshape(builder, all_gather(engine, gradients), DT_I64, INTS(DYNAMIC, dimension))};
}

static Slices sum_by_id(const Engine *engine, Slices all) {
  Builder *builder = engine->builder;
  Context *context = builder->context;
  Value *zero = engine_int(engine, 0);
  Values unique =
      build_op(builder, OP_TF_Unique, VALUES(all.ids),
               TYPES(all.ids->type, type_of_rank(type_of_dtype(context, DT_I32), 1)), NO_ATTRS)
          ->results;
  Value *ids = unique.items[0];
  Value *sums = TF_OP(engine, UnsortedSegmentSum, DT_F32, all.gradients, unique.items[1],
                      TF_OP(engine, Size, DT_I32, ids));
  Value *is_real = TF_OP(engine, GreaterEqual, DT_BOOL, ids, tf_const_int(builder, DT_I64, 0));
  Value *real = tf_reshape(builder, TF_OP(engine, Where, DT_I64, is_real), DT_I64, INTS(DYNAMIC));
  return (Slices){TF_OP(engine, GatherV2, DT_I64, ids, real, zero),
                  TF_OP(engine, GatherV2, DT_F32, sums, real, zero)};
}

static Value *clipped(const Engine *engine, Value *x,
                      const Tf__EmbeddingOptimizer__Limits *limits) {
  Builder *builder = engine->builder;
  if (limits && limits->lower)
    x = TF_OP(engine, Maximum, DT_F32, x, tf_const_scalar(builder, x->type, limits->lower->value));
  if (limits && limits->upper)
    x = TF_OP(engine, Minimum, DT_F32, x, tf_const_scalar(builder, x->type, limits->upper->value));
  return x;
}

static void store_rows(const Engine *engine, Value *variable, Value *ids, Value *rows) {
  build_op(engine->builder, OP_TF_ResourceScatterUpdate, VALUES(variable, ids, rows), NO_TYPES,
           NO_ATTRS);
}

static void update(const Engine *engine, const Tf__EmbeddingConfig__Table *table, Slices slices,
                   Values rates) {
  const Tf__EmbeddingOptimizer *optimizer = table->optimization_parameters;
  const Tf__EmbeddingOptimizer__Rate *rate = optimizer->learning_rate;
  Value *step = clipped(engine, slices.gradients, optimizer->gradient_clipping_limits);
  if (optimizer->adagrad) {
    Value *accumulators = table_variable(engine, table, "accumulators");
    Value *sums = TF_OP(engine, AddV2, DT_F32,
                        TF_OP(engine, ResourceGather, DT_F32, accumulators, slices.ids),
                        TF_OP(engine, Square, DT_F32, step));
    store_rows(engine, accumulators, slices.ids, sums);
    step = TF_OP(engine, Mul, DT_F32, step, TF_OP(engine, Rsqrt, DT_F32, sums));
  }
  step = TF_OP(engine, Mul, DT_F32, step,
               rate->dynamic ? rates.items[rate->dynamic->tag]
                             : tf_const_scalar(engine->builder, step->type, rate->constant));
  Value *parameters = table_variable(engine, table, "parameters");
  Value *rows = TF_OP(engine, Sub, DT_F32,
                      TF_OP(engine, ResourceGather, DT_F32, parameters, slices.ids), step);
  store_rows(engine, parameters, slices.ids, clipped(engine, rows, optimizer->clipping_limits));
}

static bool has_limits(const Tf__EmbeddingOptimizer__Limits *limits) {
  return limits && (limits->lower || limits->upper);
}

// What is wrong with it, or NULL.
static const char *objection(const Tf__EmbeddingOptimizer *optimizer, int rate_count) {
  if (!optimizer || (!optimizer->adagrad && !optimizer->stochastic_gradient_descent))
    return "an optimizer other than SGD and Adagrad";
  const Tf__EmbeddingOptimizer__Rate *rate = optimizer->learning_rate;
  if (!rate || (rate->dynamic && (rate->dynamic->tag < 0 || rate->dynamic->tag >= rate_count)))
    return "no learning rate";
  if (optimizer->weight_decay_factor != 0) return "weight decay";
  bool is_linear = !optimizer->adagrad && !has_limits(optimizer->clipping_limits) &&
                   !has_limits(optimizer->gradient_clipping_limits);
  if (!is_linear &&
      optimizer->gradient_accumulation_status == TF__EMBEDDING_OPTIMIZER__ACCUMULATION__DISABLED)
    return "gradient accumulation turned off";
  return NULL;
}

// Waits for all replicas, and is true on the one that then has the tables to itself.
static Value *elect(Builder *builder) {
  return build(builder, OP_EXEC_elect, NO_VALUES,
               type_scalar_tensor(type_of_dtype(builder->context, DT_BOOL)), NO_ATTRS);
}

bool lower_gradients(const Engine *engine, Op *op) {
  const Tf__EmbeddingConfig *config = engine->config;
  Values gradients = op_operand_group(op, 0), rates = op_operand_group(op, 1);
  if ((size_t)gradients.count != config->n_feature_descriptor)
    return op_error(op, "needs a gradient for each of the %zu features",
                    config->n_feature_descriptor);
  const Entries *batch = take_batch(engine, true);
  Slices *slices = NEW_ARRAY(engine->arena, Slices, config->n_table_descriptor);
  for (size_t i = 0; i < config->n_table_descriptor; i++) {
    const Tf__EmbeddingConfig__Table *table = config->table_descriptor[i];
    const char *wrong = objection(table->optimization_parameters, rates.count);
    if (wrong) return op_error(op, "cannot run with %s, for the table '%s'", wrong, table->name);
    slices[i] = own_slices(engine, batch, gradients, (int)i);
    if (slices[i].ids) slices[i] = gather_slices(engine, slices[i], table->dimension);
  }
  Op *choice = build_op(engine->builder, OP_TF_IfRegion, VALUES(elect(engine->builder)), NO_TYPES,
                        ATTRS({"is_stateless", attr_bool(op->context, false)}));
  FOR_EACH(region, choice->regions) {
    Builder end = builder_at_end(region_add_block(op->context, region, NO_TYPES), op->loc);
    build_op(&end, OP_TF_Yield, NO_VALUES, NO_TYPES, NO_ATTRS);
  }
  Builder elected = builder_before(op_body(choice, 0)->last);
  Engine inside = {engine->arena, &elected, config};
  for (size_t i = 0; i < config->n_table_descriptor; i++)
    if (slices[i].ids)
      update(&inside, config->table_descriptor[i], sum_by_id(&inside, slices[i]), rates);
  all_gather(engine, engine_int(engine, 0)); // The others wait here.
  return op_replace(op, NO_VALUES);
}
