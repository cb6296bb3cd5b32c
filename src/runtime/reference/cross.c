// Feature crosses. Each value is hashed or written out once, however many crosses it is in.
#include <inttypes.h>

#include "base/limits.h"
#include "runtime/reference/splits.h"
#include "runtime/reference/text.h"

typedef struct {
  const int64_t *splits;
  const uint64_t *hashes; // One of these two.
  const Str *texts;
  int64_t at; // The value that the current cross takes.
} Column;

// TensorFlow's FingerprintCat64.
static uint64_t hash_pair(uint64_t first, uint64_t second) {
  const uint64_t factor = 0xc6a4a7935bd1e995;
  second *= factor;
  uint64_t hash = (first ^ factor ^ (second ^ second >> 47) * factor) * factor;
  hash = (hash ^ hash >> 47) * factor;
  return hash ^ hash >> 47;
}

typedef struct {
  bool is_salted, is_strong;
  int64_t buckets;
  uint64_t key[2];
} Hashing;

static Hashing read_hashing(Call *call) {
  Ints setting = call_ints(call, 0);
  bool is_salted = param_bool(call->params, "salted");
  require(call, setting.count == (is_salted ? 4 : 2), "the salt must be two numbers");
  Hashing hashing = {is_salted, is_salted && setting.items[1], setting.items[0], {0}};
  memcpy(hashing.key, setting.items + 1 + is_salted, (1 + is_salted) * sizeof *hashing.key);
  if (hashing.buckets <= 0) hashing.buckets = INT64_MAX;
  return hashing;
}

// Where TensorFlow hashes an integer, it takes only the low four bytes.
static const uint64_t *hashes_of(Call *call, const Tensor *values, const Hashing *hashing,
                                 bool is_sparse) {
  bool has_strings = values->dtype == DT_STRING;
  if (!has_strings && !hashing->is_strong && !(hashing->is_salted && is_sparse))
    return values->data;
  uint64_t *hashes = BUFFER(call, uint64_t, tensor_count(values));
  for (int64_t i = 0, count = tensor_count(values); i < count; i++) {
    Str bytes = has_strings ? ((const Str *)values->data)[i] : (Str){element_at(values, i), 4};
    hashes[i] = hashing->is_strong ? sip_hash(hashing->key, bytes) : farm_fingerprint(bytes);
  }
  return hashes;
}

static const Str *texts_of(Call *call, const Tensor *values) {
  if (values->dtype == DT_STRING) return values->data;
  Str *texts = BUFFER(call, Str, tensor_count(values));
  for (int64_t i = 0, count = tensor_count(values); i < count; i++)
    texts[i] = str(format(call->arena, "%" PRId64, ((const int64_t *)values->data)[i]));
  return texts;
}

static int64_t hashed_cross(const Column *columns, int count, const Hashing *hashing) {
  uint64_t hash = hashing->is_salted ? columns[0].hashes[columns[0].at] : hashing->key[0];
  for (int i = hashing->is_salted; i < count; i++)
    hash = hash_pair(hash, columns[i].hashes[columns[i].at]);
  return (int64_t)(hash % (uint64_t)hashing->buckets);
}

static void next_cross(Column *columns, int count, int64_t row) {
  for (int i = count - 1; i >= 0 && ++columns[i].at == columns[i].splits[row + 1]; i--)
    columns[i].at = columns[i].splits[row];
}

static void cross_shape(Call *call) {
  require(call, call->in_count > 1 && call->in_count % 2, "a cross needs a column");
  int64_t rows = DYNAMIC;
  for (int i = 1; i < call->in_count; i += 2) {
    call_ranked(call, i, 1);
    if (call->in[i]->dtype != DT_STRING) call_expect_dtype(call, i, DT_I64);
    require(call, dim_merge(&rows, call_row_count(call, i + 1)),
            "the columns have different numbers of rows");
  }
  bool joins = call->in[0]->dtype == DT_STRING;
  if (joins) call_single(call, 0);
  call_result(call, 0, joins ? DT_STRING : DT_I64, INTS(DYNAMIC));
  call_result(call, 1, DT_I64, INTS(dim_add(rows, 1)));
}

static const int64_t *count_crosses(Call *call, const Column *columns, int count, int64_t rows) {
  call_allocate(call, 1, DT_I64, INTS(rows + 1));
  int64_t *splits = call->out[1]->data;
  splits[0] = 0;
  for (int64_t row = 0; row < rows; row++) {
    int64_t crosses = 1;
    for (int i = 0; i < count; i++)
      crosses = dim_multiply(crosses, columns[i].splits[row + 1] - columns[i].splits[row]);
    splits[row + 1] = dim_add(splits[row], crosses);
    require(call, splits[row + 1] != DYNAMIC, "there are too many crosses");
  }
  return splits;
}

static void cross(Call *call) {
  int count = call->in_count / 2;
  int64_t rows = tensor_count(call->in[2]) - 1;
  bool joins = call->in[0]->dtype == DT_STRING;
  Hashing hashing = joins ? (Hashing){0} : read_hashing(call);
  Column *columns = BUFFER(call, Column, count);
  for (int i = 0; i < count; i++) {
    const Tensor *values = call->in[1 + 2 * i];
    columns[i].splits = call_splits(call, call->in[2 + 2 * i], tensor_count(values));
    if (joins)
      columns[i].texts = texts_of(call, values);
    else
      columns[i].hashes =
          hashes_of(call, values, &hashing, i < param_int(call->params, "sparse_count"));
  }
  const int64_t *splits = count_crosses(call, columns, count, rows);
  call_allocate(call, 0, joins ? DT_STRING : DT_I64, INTS(splits[rows]));
  Str *parts = BUFFER(call, Str, count);
  for (int64_t row = 0; row < rows; row++) {
    for (int i = 0; i < count; i++) columns[i].at = columns[i].splits[row];
    for (int64_t at = splits[row]; at < splits[row + 1]; at++, next_cross(columns, count, row)) {
      if (at % 4096 == 4095) limits_check();
      for (int i = 0; joins && i < count; i++) parts[i] = columns[i].texts[columns[i].at];
      if (joins)
        ((Str *)call->out[0]->data)[at] =
            join_strings(call, parts, count, *(const Str *)call->in[0]->data);
      else
        ((int64_t *)call->out[0]->data)[at] = hashed_cross(columns, count, &hashing);
    }
  }
}

const Kernel cross_kernels[] = {
    {"exec.cross", cross_shape, cross, .runs_alone = true, .takes_unranked = true},
    {0},
};
