// Lookup tables, from keys of one shape to values of another.
//
// TensorFlow's dense table is one of these too. It differs in that it imports and exports its
// buckets, as two matrices, in which two reserved keys mark those that hold nothing.
#include "runtime/reference/tables.h"

#include <inttypes.h>

#include "runtime/devices/rendezvous.h"
#include "runtime/reference/text.h"

typedef struct {
  Str key; // A string, or the bytes of numbers.
  void *value;
  bool is_present;
} Entry;

typedef struct Table {
  StrMap by_key;
  Vec(Entry *) entries;
  int64_t count;
  size_t longest_key;
} Table;

static bool is_table_dtype(int64_t dtype) {
  return dtype > 0 && dtype < DT_COUNT && is_plain_data((DType)dtype);
}

bool describe_table(const Param *params, TableType *type) {
  if (!param_entry(params, "key_dtype") || !param_entry(params, "value_dtype")) return true;
  int64_t key = param_int(params, "key_dtype"), value = param_int(params, "value_dtype");
  if (!is_table_dtype(key) || !is_table_dtype(value)) return false;
  *type = (TableType){key, value, .is_mutable = param_bool(params, "is_mutable"),
                      .reserved_keys = param_entry(params, "reserved_keys")};
  return shape_from_dims(param_ints(params, "key_dims"), &type->key_shape, &(Error){0}) &&
         shape_from_dims(param_ints(params, "value_dims"), &type->value_shape, &(Error){0}) &&
         (key == DT_STRING ? !type->key_shape.rank : shape_count(&type->key_shape) > 0);
}

static void unlock(void *mutex) { pthread_mutex_unlock(mutex); }

static Resource *table_operand(Call *call) {
  Resource *resource = call_resource(call, 0);
  require(call, resource->table_type.key_dtype, "'%s' is not a table", resource->name);
  return resource;
}

static void require_dtype(Call *call, DType given, DType expected) {
  require(call, given == expected, "the table holds %s, not %s", dtype_name(expected),
          dtype_name(given));
}

static Str key_at(const Resource *resource, const Tensor *keys, int64_t index) {
  if (keys->dtype == DT_STRING) return ((const Str *)keys->data)[index];
  int64_t length = shape_count(&resource->table_type.key_shape);
  return (Str){element_at(keys, index * length), length * dtype_size(keys->dtype)};
}

static int64_t key_count(const Resource *resource, const Tensor *keys) {
  return tensor_count(keys) / shape_count(&resource->table_type.key_shape);
}

static bool is_reserved(const Resource *resource, Str key) {
  const Param *reserved = resource->table_type.reserved_keys;
  for (int i = 0; reserved && i < reserved->count; i++)
    if (str_equal(key, reserved->items[i].text)) return true;
  return false;
}

// The shape of the keys in the second operand, without that of one key.
static Ints check_keys(Call *call, const Resource *resource) {
  require_dtype(call, call->in[1]->dtype, resource->table_type.key_dtype);
  Ints one = shape_dims(&resource->table_type.key_shape), dims = call_min_rank(call, 1, one.count);
  call_same_dims(call, SUBLIST(dims, dims.count - one.count, one.count), one);
  return SUBLIST(dims, 0, dims.count - one.count);
}

static void refuse_reserved_keys(Call *call, const Resource *resource) {
  int64_t count = resource->table_type.reserved_keys ? key_count(resource, call->in[1]) : 0;
  for (int64_t i = 0; i < count; i++)
    require(call, !is_reserved(resource, key_at(resource, call->in[1], i)),
            "the table's empty_key and deleted_key cannot be used as keys");
}

static Entry *entry_of(const Resource *resource, Str key) {
  return resource->table ? strmap_get(&resource->table->by_key, key) : NULL;
}

const void *table_value(const Resource *table, Str key) {
  const Entry *entry = entry_of(table, key);
  return entry && entry->is_present ? entry->value : NULL;
}

size_t table_longest_key(const Resource *table) {
  return table->table ? table->table->longest_key : 0;
}

// Strings get bytes of their own in `arena`.
static void copy_value(Arena *arena, const Resource *resource, void *to, const void *from) {
  int64_t count = shape_count(&resource->table_type.value_shape);
  memcpy(to, from, count * dtype_size(resource->table_type.value_dtype));
  for (Str *text = to; resource->table_type.value_dtype == DT_STRING && count--; text++)
    text->data = str_copy(arena, *text);
}

static void clear_table(Resource *resource) {
  resource->table = NULL;
  if (!resource->table_arena) resource->table_arena = arena_create(NULL);
  arena_reset(resource->table_arena);
  Table *table = NEW(resource->table_arena, Table);
  table->by_key.pairs.arena = resource->table_arena;
  resource->table = table;
}

static void put_entry(Resource *resource, Str key, const void *value) {
  Arena *arena = resource->table_arena;
  Table *table = resource->table;
  Entry *entry = entry_of(resource, key);
  if (!entry) {
    entry = NEW(arena, Entry);
    entry->key = (Str){str_copy(arena, key), key.size};
    entry->value = arena_alloc(arena, shape_count(&resource->table_type.value_shape),
                               dtype_size(resource->table_type.value_dtype));
    if (key.size > table->longest_key) table->longest_key = key.size;
    vec_push(arena, &table->entries, entry);
    strmap_put(&table->by_key, entry->key, entry);
  }
  copy_value(arena, resource, entry->value, value);
  table->count += !entry->is_present;
  entry->is_present = true;
}

// If memory runs out, the resource goes on overlaying the initial table.
static void copy_initial_table(Resource *resource) {
  if (!resource->table_arena) resource->table_arena = arena_create(NULL);
  Resource copy = *resource;
  clear_table(&copy);
  FOR_EACH(entry, resource->initial->table->entries)
    if (entry->is_present) put_entry(&copy, entry->key, entry->value);
  resource->table = copy.table;
}

// A kernel asks once. The replicas of an `exec.parallel` take turns, a whole kernel at a time.
static Resource *lock_table(Call *call, bool writes) {
  Resource *resource = table_operand(call);
  if (call->runner->branch) {
    require(call, !writes || !runs_on_one_rank(call->runner),
            "with --mpi a replica cannot change table '%s'", resource->name);
    pthread_mutex_t *mutex = &call->runner->branch->group->rendezvous->tables;
    pthread_mutex_lock(mutex);
    arena_defer(call->arena, unlock, mutex);
  }
  if (resource->table || !resource->initial || !resource->initial->table) return resource;
  if (!writes) return resource->initial;
  copy_initial_table(resource);
  return resource;
}

const Resource *call_read_table(Call *call) {
  const Resource *resource = lock_table(call, false);
  require(call, resource->table || resource->table_type.is_mutable,
          "table '%s' has not been initialized", resource->name);
  return resource;
}

static Ints values_dims(Call *call, const Resource *resource, Ints keys) {
  return dims_concat(call->arena, keys, shape_dims(&resource->table_type.value_shape));
}

static void find_shape(Call *call) {
  if (!call_knows(call, 0)) return;
  const Resource *resource = table_operand(call);
  const Tensor *fallback = call->in[2];
  require_dtype(call, fallback->dtype, resource->table_type.value_dtype);
  Ints dims = values_dims(call, resource, check_keys(call, resource));
  if (!dims_compatible(dims_product(dims_of(fallback)),
                       shape_count(&resource->table_type.value_shape)))
    call_same_dims(call, dims_of(fallback), dims);
  call_result(call, 0, resource->table_type.value_dtype, dims);
}

static void find(Call *call) {
  const Tensor *keys = call->in[1], *fallback = call->in[2];
  if (!tensor_count(call->out[0])) return;
  const Resource *resource = call_read_table(call);
  int64_t length = shape_count(&resource->table_type.value_shape);
  bool has_one_default = tensor_count(fallback) == length;
  refuse_reserved_keys(call, resource);
  for (int64_t i = 0, count = key_count(resource, keys); i < count; i++) {
    const void *value = table_value(resource, key_at(resource, keys, i));
    copy_value(call_text_arena(call), resource, element_at(call->out[0], i * length),
               value ? value : element_at(fallback, has_one_default ? 0 : i * length));
  }
}

static void insert(Call *call) {
  Resource *resource = lock_table(call, true);
  const Tensor *keys = call->in[1], *values = call->in[2];
  int64_t count = key_count(resource, keys);
  int64_t length = shape_count(&resource->table_type.value_shape);
  bool replaces = param_bool(call->params, "replaces");
  require_dtype(call, values->dtype, resource->table_type.value_dtype);
  if (replaces && resource->table_type.reserved_keys) {
    require_dtype(call, keys->dtype, resource->table_type.key_dtype);
    require(call, tensor_count(values) == dim_multiply(count, length),
            "the keys and the values are of different numbers of buckets");
  } else {
    call_same_dims(call, dims_of(values), values_dims(call, resource, check_keys(call, resource)));
    refuse_reserved_keys(call, resource);
  }
  if (!resource->table || replaces) clear_table(resource);
  for (int64_t i = 0; i < count; i++) {
    Str key = key_at(resource, keys, i);
    if (!is_reserved(resource, key)) put_entry(resource, key, element_at(values, i * length));
  }
}

static void remove_keys(Call *call) {
  Resource *resource = lock_table(call, true);
  check_keys(call, resource);
  refuse_reserved_keys(call, resource);
  for (int64_t i = 0, count = key_count(resource, call->in[1]); i < count; i++) {
    Entry *entry = entry_of(resource, key_at(resource, call->in[1], i));
    if (!entry) continue;
    resource->table->count -= entry->is_present;
    entry->is_present = false;
  }
}

int64_t table_size(const Resource *resource) {
  return resource->table ? resource->table->count : 0;
}

static void size_shape(Call *call) { call_result(call, 0, DT_I64, NO_INTS); }

static void size(Call *call) {
  *(int64_t *)call->out[0]->data = table_size(lock_table(call, false));
}

void table_export(Arena *arena, const Resource *table, Tensor *keys, Tensor *values) {
  const TableType *type = &table->table_type;
  int64_t key_length = shape_count(&type->key_shape), length = shape_count(&type->value_shape);
  int64_t at = 0;
  FOR_EACH(entry, table->table->entries) {
    if (!entry->is_present) continue;
    void *key = element_at(keys, at * key_length);
    if (type->key_dtype == DT_STRING)
      *(Str *)key = (Str){str_copy(arena, entry->key), entry->key.size};
    else
      memcpy(key, entry->key.data, entry->key.size);
    copy_value(arena, table, element_at(values, at++ * length), entry->value);
  }
}

static void export_entries(Call *call) {
  const Resource *resource = lock_table(call, false);
  const TableType *type = &resource->table_type;
  int64_t count = table_size(resource);
  int64_t key_length = shape_count(&type->key_shape), length = shape_count(&type->value_shape);
  bool is_dense = type->reserved_keys;
  call_allocate(call, 1, type->value_dtype,
                is_dense ? INTS(count, length) : values_dims(call, resource, INTS(count)));
  if (call_allocate(call, 0, type->key_dtype,
                    is_dense || key_length > 1 ? INTS(count, key_length) : INTS(count)))
    table_export(call_text_arena(call), resource, call->out[0], call->out[1]);
}

// Reads the line's number, the whole line or one of its columns, as the parameter says.
static void read_field(Call *call, const char *param, Str line, int64_t number, Tensor *field) {
  enum { WHOLE_LINE = -2, LINE_NUMBER = -1 };
  int64_t column = param_int(call->params, param);
  if (column == LINE_NUMBER) {
    require(call, dtype_is_integer(field->dtype), "a line number cannot be a %s",
            dtype_name(field->dtype));
    store_int(field->dtype, field->data, 0,
              (int64_t)((uint64_t)number + param_int(call->params, "offset")));
    return;
  }
  if (column != WHOLE_LINE) {
    Strs columns = str_split(call->arena, line, param_string(call->params, "delimiter").data[0]);
    require(call, column >= 0 && column < columns.count, "line %" PRId64 " has no column %" PRId64,
            number + 1, column);
    line = columns.items[column];
  }
  store_number(field, 0, parse_number(call, line, field->dtype));
}

static void load(Call *call) {
  Resource *resource = lock_table(call, true);
  require_dtype(call, call->in[1]->dtype, DT_STRING);
  require(call,
          tensor_count(call->in[1]) == 1 && !resource->table_type.value_shape.rank &&
              !resource->table_type.key_shape.rank,
          "expected scalars");
  Str name = *(const Str *)call->in[1]->data;
  const Str *content = strmap_get(&call->runner->program->assets, name);
  require(call, content, "'%.*s' is not among the model's assets", STR_ARG(name));
  Strs lines = str_split(call->arena, *content, '\n');
  if (lines.count && !vec_last(lines).size) lines.count--;
  int64_t wanted = param_int(call->params, "vocab_size");
  require(call, wanted <= lines.count, "'%.*s' has too few lines", STR_ARG(name));
  clear_table(resource);
  Tensor key = {resource->table_type.key_dtype, {0}, &(Number){0}},
         value = {resource->table_type.value_dtype, {0}, &(Number){0}};
  for (int64_t i = 0; i < (wanted < 0 ? lines.count : wanted); i++) {
    Str line = lines.items[i];
    line.size -= str_ends_with(line, "\r");
    require(call, line.size, "line %" PRId64 " of '%.*s' is empty", i + 1, STR_ARG(name));
    read_field(call, "key_index", line, i, &key);
    read_field(call, "value_index", line, i, &value);
    put_entry(resource, key_at(resource, &key, 0), value.data);
  }
}

const Kernel table_kernels[] = {
    {"exec.table_find", find_shape, .run = find},
    {"exec.table_insert", .run = insert},
    {"exec.table_remove", .run = remove_keys},
    {"exec.table_size", size_shape, size, .takes_unranked = true},
    {"exec.table_export", .run = export_entries, .runs_alone = true},
    {"exec.table_load", .run = load},
    {0},
};
