// Parses batches of tf.Example and tf.SequenceExample records.
//
// The batch is cut into shards, and threads go over each shard twice. The first pass finds where
// each wanted feature lies in each record, and counts its values. Sums over the shards then give
// the sizes of the results, and where each shard starts in them. The second pass decodes the values
// straight into their places. Strings point into the records, and are not copied.
//
// A feature list has a step for each of its Features. Any other feature counts as a single step.
#include <inttypes.h>

#include "base/map.h"
#include "runtime/kernel.h"
#include "wire/example.h"

enum { SHARD_BYTES = 16 << 10, SHARDS_PER_THREAD = 4 };

typedef enum { DENSE, SPARSE, RAGGED } Layout;

typedef struct {
  Layout layout;
  bool is_list;
  bool is_padded; // It is dense, and its first dimension is that of the longest in the batch.
  DType dtype;
  Ints dims;
  int64_t stride; // The number of values in the dimensions that are known.
  int first_result;
  const Tensor *fallback;

  Str key;
  int source;               // The first feature with the same key.
  int64_t width, max_steps; // The most values in a step, and steps in a record.
  void *values;
  int64_t *second, *third; // Its other results.
} Feature;

// Of one feature in one shard. For the second pass, the counts become positions.
typedef struct {
  int64_t values, steps;
  int64_t width, max_steps;
} Counts;

typedef struct {
  int64_t start, end;
  Counts *counts; // For each feature.
  bool has_failed;
  Error error;
} Shard;

typedef struct {
  Feature *features;
  int feature_count;
  StrMap by_key[2]; // Features, and feature lists.
  bool has_lists;
  const Str *records;
  int64_t record_count;
  bool is_batched;
  Str *found; // For each record and feature, its message. The data is NULL if it is missing.
  Shard *shards;
  int shard_count;
} Parser;

// What the op asks for.

static int result_count(const Feature *feature) {
  return feature->layout == SPARSE ? 3 : (feature->layout == RAGGED ? 2 : 1) + feature->is_list;
}

static void describe_dense(Call *call, Feature *feature, Ints dims) {
  feature->dims = dims;
  feature->is_padded = dims.count && dims.items[0] == DYNAMIC && !feature->is_list;
  feature->stride =
      dims_product(SUBLIST(dims, feature->is_padded, dims.count - feature->is_padded));
  require(call, feature->stride != DYNAMIC && (feature->stride || !feature->is_padded),
          "a dense feature cannot have the shape %s", dims_text(dims).text);
  const Tensor *fallback = feature->fallback;
  if (fallback->dtype != (feature->is_list ? DT_BOOL : feature->dtype))
    call_refuse_dtype(call, fallback->dtype);
  if (!is_static_tensor(fallback)) return;
  int64_t count = tensor_count(fallback);
  require(call,
          feature->is_list || feature->is_padded ? count == 1 : !count || count == feature->stride,
          "a default of shape %s does not fit a feature of shape %s",
          shape_text(&fallback->shape).text, dims_text(dims).text);
}

static Parser describe_features(Call *call) {
  const Param *list = param_entry(call->params, "features");
  Parser parser = {NEW_ARRAY(call->arena, Feature, list->count), list->count,
                   .is_batched = call->in[0]->shape.rank == 1};
  int result = 0, operand = 2;
  for (int i = 0; i < list->count; i++) {
    const Param *item = &list->items[i];
    Feature *feature = &parser.features[i];
    feature->layout = param_is(item, "layout", "sparse")   ? SPARSE
                      : param_is(item, "layout", "ragged") ? RAGGED
                                                           : DENSE;
    parser.has_lists |= feature->is_list = param_bool(item, "is_list");
    feature->first_result = result;
    result += result_count(feature);
    require(call, result <= call->out_count, "a feature lacks its results");
    DType dtype = feature->dtype = call->result_dtypes[feature->first_result];
    if (dtype != DT_F32 && dtype != DT_I64 && dtype != DT_STRING) call_refuse_dtype(call, dtype);
    if (feature->layout != DENSE) continue;
    require(call, operand < call->in_count, "a dense feature lacks its default");
    feature->fallback = call->in[operand++];
    describe_dense(call, feature, param_ints(item, "dims"));
  }
  require(call, result == call->out_count, "a result belongs to no feature");
  return parser;
}

// The shapes of a feature's results, from totals over the batch that may be DYNAMIC.
static void result_shapes(Call *call, const Parser *parser, const Feature *feature, Counts total) {
  Arena *arena = call->arena;
  int first = feature->first_result;
  Ints batch = dims_of(call->in[0]);
  if (feature->layout == DENSE) {
    Ints dims = feature->dims;
    if (feature->is_padded)
      dims = dims_splice(arena, dims, 0, 1, INTS(dim_divide(total.width, feature->stride)));
    if (feature->is_list) dims = dims_concat(arena, INTS(total.max_steps), dims);
    call_result(call, first, feature->dtype, dims_concat(arena, batch, dims));
    if (feature->is_list) call_result(call, first + 1, DT_I64, batch);
    return;
  }
  call_result(call, first, feature->dtype, INTS(total.values));
  if (feature->layout == SPARSE) {
    int rank = parser->is_batched + feature->is_list + 1;
    call_result(call, first + 1, DT_I64, INTS(total.values, rank));
    call_result(call, first + 2, DT_I64, INTS(rank));
  } else {
    call_result(call, first + 1, DT_I64, INTS(dim_add(dims_product(batch), 1)));
    if (feature->is_list) call_result(call, first + 2, DT_I64, INTS(dim_add(total.steps, 1)));
  }
}

static void parse_examples_shape(Call *call) {
  for (int i = 0; i < 2; i++) call_expect_dtype(call, i, DT_STRING);
  if (!is_ranked_tensor(call->in[0])) return;
  require(call, call->in[0]->shape.rank <= 1, "expected a record or a list of them, not shape %s",
          shape_text(&call->in[0]->shape).text);
  Parser parser = describe_features(call);
  call_same_dims(call, call_ranked(call, 1, 1), INTS(parser.feature_count));
  for (int i = 0; i < parser.feature_count; i++)
    result_shapes(call, &parser, &parser.features[i], (Counts){DYNAMIC, DYNAMIC, DYNAMIC, DYNAMIC});
}

// Reading one record.

// Of two entries with one key, the later counts.
static bool find_in_map(const Parser *parser, Str map, bool is_list, Str *found) {
  for (ProtoField entry; map.size;) {
    if (!example_read_field(&map, &entry) || !is_bytes_field(&entry, MAP_ENTRY)) return false;
    Str key = {"", 0}, value = {"", 0};
    for (ProtoField field; entry.bytes.size;) {
      if (!example_read_field(&entry.bytes, &field)) return false;
      if (is_bytes_field(&field, MAP_KEY))
        key = field.bytes;
      else if (is_bytes_field(&field, MAP_VALUE))
        value = field.bytes;
      else
        return false;
    }
    const Feature *feature = strmap_get(&parser->by_key[is_list], key);
    // A Feature that holds no list counts as missing.
    if (feature && (value.size || is_list)) found[feature - parser->features] = value;
  }
  return true;
}

// Records that are joined end to end are merged.
static bool find_features(const Parser *parser, Str record, Str *found) {
  if (parser->feature_count) memset(found, 0, parser->feature_count * sizeof *found);
  for (ProtoField field; record.size;) {
    if (!example_read_field(&record, &field)) return false;
    bool is_list = parser->has_lists && is_bytes_field(&field, EXAMPLE_FEATURE_LISTS);
    if ((is_list || is_bytes_field(&field, EXAMPLE_FEATURES)) &&
        !find_in_map(parser, field.bytes, is_list, found))
      return false;
  }
  return true;
}

static bool is_acceptable(const Feature *feature, FeatureValues found) {
  if (found.count < 0 || (found.dtype && found.dtype != feature->dtype)) return false;
  return feature->layout != DENSE || found.count == feature->stride ||
         (feature->is_padded && found.count % feature->stride == 0);
}

static bool refuse_step(const Feature *feature, FeatureValues found, Error *error) {
  if (found.count < 0) return fail(error, "it is truncated or malformed");
  if (found.dtype && found.dtype != feature->dtype)
    return fail(error, "it holds %s, not %s", dtype_name(found.dtype), dtype_name(feature->dtype));
  return fail(error, "its %" PRId64 " values do not fill the shape %s", found.count,
              dims_text(feature->dims).text);
}

// Takes the next step from the front of `*rest`, which is not empty. Counts its values, and stores
// up to `capacity` of them.
static inline __attribute__((always_inline)) bool read_step(const Feature *feature, Str *rest,
                                                            void *values, int64_t capacity,
                                                            int64_t *count, Error *error) {
  ProtoField step = {.bytes = *rest};
  FeatureValues found = {.count = -1};
  if (!feature->is_list) rest->size = 0;
  if (!feature->is_list || (example_read_field(rest, &step) && is_bytes_field(&step, LIST_ITEM)))
    found = example_read_feature(step.bytes, feature->dtype, values, capacity);
  *count = found.count;
  return is_acceptable(feature, found) || refuse_step(feature, found, error);
}

static bool has_fixed_shape(const Feature *feature) {
  return feature->layout == DENSE && !feature->is_list && !feature->is_padded;
}

static bool count_feature(const Feature *feature, Str message, Counts *counts, Error *error) {
  if (!message.data && feature->layout == DENSE) {
    bool has_default = feature->is_list ? *(const bool *)feature->fallback->data
                                        : tensor_count(feature->fallback) > 0;
    return has_default || fail(error, "it is missing, and has no default");
  }
  if (has_fixed_shape(feature)) return true; // The second pass checks it.
  int64_t steps = 0;
  for (int64_t count; message.size; steps++) {
    if (!read_step(feature, &message, NULL, 0, &count, error)) return false;
    counts->values += count;
    counts->width = max_int(counts->width, count);
  }
  counts->steps += steps;
  counts->max_steps = max_int(counts->max_steps, steps);
  return true;
}

static bool store_dense(const Feature *feature, int64_t record, Str message, Error *error) {
  int64_t size = (int64_t)dtype_size(feature->dtype), steps = 0, count;
  int64_t width = feature->is_padded ? feature->width : feature->stride;
  int64_t room = (feature->is_list ? feature->max_steps : 1) * width * size;
  char *to = (char *)feature->values + record * room, *end = to + room;
  for (; message.size; steps++, to += count * size)
    if (!read_step(feature, &message, to, width, &count, error)) return false;
  if (feature->is_list) feature->second[record] = steps;
  if (to == end) return true;
  static const union {
    Str text;
    int64_t number;
  } empty = {.text = {"", 0}}, zero = {.number = 0};
  const void *filler = !feature->is_list             ? feature->fallback->data
                       : feature->dtype == DT_STRING ? &empty
                                                     : &zero;
  if (has_fixed_shape(feature)) size = room;
  for (; to < end; to += size) memcpy(to, filler, size);
  return true;
}

static void store_indices(const Parser *parser, const Feature *feature, int64_t first,
                          int64_t count, int64_t record, int64_t step) {
  bool is_batched = parser->is_batched, is_list = feature->is_list;
  int64_t *to = feature->second + first * (is_batched + is_list + 1);
  for (int64_t i = 0; i < count; i++) {
    if (is_batched) *to++ = record;
    if (is_list) *to++ = step;
    *to++ = i;
  }
}

static bool store_feature(const Parser *parser, const Feature *feature, int64_t record, Str message,
                          Counts *at, Error *error) {
  if (feature->layout == DENSE) return store_dense(feature, record, message, error);
  for (int64_t step = 0, count; message.size; step++) {
    char *to = (char *)feature->values + at->values * dtype_size(feature->dtype);
    if (!read_step(feature, &message, to, feature->width, &count, error)) return false;
    if (feature->layout == SPARSE) store_indices(parser, feature, at->values, count, record, step);
    at->values += count;
    if (feature->layout == RAGGED && feature->is_list) feature->third[++at->steps] = at->values;
  }
  if (feature->layout == RAGGED)
    feature->second[record + 1] = feature->is_list ? at->steps : at->values;
  return true;
}

// The two passes.

static bool parse_record(const Parser *parser, Shard *shard, int64_t record, bool stores) {
  Str *found = parser->found + record * parser->feature_count;
  Error *error = &shard->error;
  if (!stores && !find_features(parser, parser->records[record], found))
    return fail(error, "record %" PRId64 " is truncated, or is no Example", record);
  for (int i = 0; i < parser->feature_count; i++) {
    const Feature *feature = &parser->features[i];
    Str message = found[feature->source];
    if (stores ? !store_feature(parser, feature, record, message, &shard->counts[i], error)
               : !count_feature(feature, message, &shard->counts[i], error))
      return fail_within(error, "feature '%.*s' of record %" PRId64, STR_ARG(feature->key), record);
  }
  return true;
}

typedef struct {
  const Parser *parser;
  bool stores;
} Pass;

static void parse_shard(void *context, int64_t task, int slot UNUSED) {
  const Pass *pass = context;
  Shard *shard = &pass->parser->shards[task];
  for (int64_t record = shard->start; record < shard->end; record++)
    if (!parse_record(pass->parser, shard, record, pass->stores)) {
      shard->has_failed = true;
      return;
    }
}

static void run_pass(Call *call, const Parser *parser, bool stores) {
  parallel_for(call->cpu->pool, parser->shard_count, parse_shard, &(Pass){parser, stores});
  for (int i = 0; i < parser->shard_count; i++)
    require(call, !parser->shards[i].has_failed, "%s", parser->shards[i].error.message);
}

static void index_keys(Call *call, Parser *parser) {
  for (int i = 0; i < 2; i++) parser->by_key[i].pairs.arena = call->arena;
  for (int i = 0; i < parser->feature_count; i++) {
    Feature *feature = &parser->features[i];
    StrMap *by_key = &parser->by_key[feature->is_list];
    feature->key = ((const Str *)call->in[1]->data)[i];
    const Feature *first = strmap_get(by_key, feature->key);
    if (!first) strmap_put(by_key, feature->key, feature);
    feature->source = first ? (int)(first - parser->features) : i;
  }
}

static void cut_shards(Call *call, Parser *parser) {
  int64_t bytes = 0, records = parser->record_count, threads = thread_pool_size(call->cpu->pool);
  for (int64_t i = 0; threads > 1 && i < records; i++) bytes += (int64_t)parser->records[i].size;
  int64_t count = min_int(min_int(bytes / SHARD_BYTES, records), SHARDS_PER_THREAD * threads);
  parser->shard_count = (int)(count = max_int(count, 1));
  parser->shards = NEW_ARRAY(call->arena, Shard, count);
  for (int i = 0; i < count; i++) {
    Shard *shard = &parser->shards[i];
    shard->start = records * i / count;
    shard->end = records * (i + 1) / count;
    shard->counts = NEW_ARRAY(call->arena, Counts, parser->feature_count);
  }
}

// Sums the counts of a feature, and leaves each shard with those of the shards before it.
static Counts sum_counts(const Parser *parser, int feature) {
  Counts total = {0};
  for (int i = 0; i < parser->shard_count; i++) {
    Counts own = parser->shards[i].counts[feature];
    parser->shards[i].counts[feature] = total;
    total = (Counts){total.values + own.values, total.steps + own.steps,
                     max_int(total.width, own.width), max_int(total.max_steps, own.max_steps)};
  }
  return total;
}

static void allocate_results(Call *call, const Parser *parser, Feature *feature, Counts total) {
  result_shapes(call, parser, feature, total);
  void *data[3] = {0};
  for (int i = 0; i < result_count(feature); i++) {
    const Tensor result = *call->out[feature->first_result + i];
    call_allocate(call, feature->first_result + i, result.dtype, dims_of(&result));
    data[i] = call->out[feature->first_result + i]->data;
  }
  feature->values = data[0], feature->second = data[1], feature->third = data[2];
  feature->width = total.width, feature->max_steps = total.max_steps;
  if (feature->layout == SPARSE) {
    int64_t *shape = feature->third;
    if (parser->is_batched) *shape++ = parser->record_count;
    if (feature->is_list) *shape++ = total.max_steps;
    *shape = total.width;
  } else if (feature->layout == RAGGED) {
    feature->second[0] = 0;
    if (feature->is_list) feature->third[0] = 0;
  }
}

static void parse_examples(Call *call) {
  Parser parser = describe_features(call);
  parser.records = call->in[0]->data;
  parser.record_count = tensor_count(call->in[0]);
  parser.found = call_buffer(call, parser.record_count, parser.feature_count * sizeof(Str));
  index_keys(call, &parser);
  cut_shards(call, &parser);
  run_pass(call, &parser, false);
  for (int i = 0; i < parser.feature_count; i++)
    allocate_results(call, &parser, &parser.features[i], sum_counts(&parser, i));
  run_pass(call, &parser, true);
}

const Kernel example_kernels[] = {
    {"exec.parse_examples", parse_examples_shape, parse_examples, .runs_alone = true,
     .takes_unranked = true},
    {0},
};
