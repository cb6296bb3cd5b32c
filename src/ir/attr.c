#include "ir/attr.h"

#include <assert.h>
#include <stdlib.h>

#include "base/floats.h"
#include "ir/context.h"
#include "ir/lazy.h"
#include "ir/type.h"

typedef struct AttrStorage AttrStorage;

static bool holds_strings(const AttrStorage *attr) {
  return attr->size && dense_dtype(attr) == DT_STRING;
}

static uint64_t hash_data(const AttrStorage *attr) {
  if (attr->lazy) {
    Arena *scratch = arena_create(attr->type->context->arena);
    uint64_t hash = hash_bytes(dense_data_in(scratch, attr), attr->size);
    arena_destroy(scratch);
    return hash;
  }
  if (!holds_strings(attr)) return hash_bytes(attr->stored, attr->size);
  uint64_t hash = 0;
  const Str *strings = attr->stored;
  for (size_t i = 0; i < attr->size / sizeof(Str); i++)
    hash = hash_combine(hash, hash_bytes(strings[i].data, strings[i].size));
  return hash;
}

// Of all but the data.
static uint64_t hash_attr(const AttrStorage *attr) {
  uint64_t hash = hash_combine(hash_pointer(attr->kind, attr->type), (uint64_t)attr->integer);
  if (attr->text.size) hash = hash_combine(hash, hash_bytes(attr->text.data, attr->text.size));
  FOR_EACH(item, attr->items) hash = hash_pointer(hash, item);
  FOR_EACH(entry, attr->entries) hash = hash_pointer(hash_pointer(hash, entry.name), entry.value);
  return hash;
}

static bool bytes_equal(const void *a, const void *b, size_t size) {
  return a == b || !size || memcmp(a, b, size) == 0;
}

static bool data_equal(const AttrStorage *a, const AttrStorage *b) {
  if (have_same_formula(a, b)) return true;
  if (a->lazy || b->lazy) {
    Arena *scratch = arena_create(a->type->context->arena);
    bool are_equal = bytes_equal(dense_data_in(scratch, a), dense_data_in(scratch, b), a->size);
    arena_destroy(scratch);
    return are_equal;
  }
  if (!holds_strings(a)) return bytes_equal(a->stored, b->stored, a->size);
  const Str *left = a->stored, *right = b->stored;
  for (size_t i = 0; i < a->size / sizeof(Str); i++)
    if (!str_equal(left[i], right[i])) return false;
  return true;
}

static size_t items_size(Attrs items) { return (size_t)items.count * sizeof(Attr); }
static size_t entries_size(NamedAttrs entries) { return (size_t)entries.count * sizeof(NamedAttr); }

static bool attr_matches(const void *member, const void *key) {
  const AttrStorage *a = member, *b = key;
  return a->kind == b->kind && a->type == b->type && a->integer == b->integer &&
         a->is_splat == b->is_splat && a->items.count == b->items.count &&
         a->entries.count == b->entries.count && a->size == b->size &&
         str_equal(a->text, b->text) &&
         bytes_equal(a->items.items, b->items.items, items_size(a->items)) &&
         bytes_equal(a->entries.items, b->entries.items, entries_size(a->entries)) &&
         data_equal(a, b);
}

static bool matches_any(const void *member UNUSED, const void *key UNUSED) { return true; }

// Weights go by a few of their bytes, which saves reading them. Only those that agree in these with
// earlier ones are hashed whole.
static uint64_t hash_in(const HashSet *set, const AttrStorage *attr) {
  enum { SAMPLE = 64 };
  uint64_t hash = hash_attr(attr);
  if (!attr->size) return hash;
  if (attr->size > 16 * SAMPLE && !holds_strings(attr)) {
    uint64_t sample[SAMPLE / sizeof(uint64_t)];
    dense_read(attr, dense_count(attr) / 2, SAMPLE / (int64_t)dtype_size(dense_dtype(attr)),
               sample);
    hash = hash_combine(hash, hash_bytes(sample, SAMPLE));
    Attr first = set_find(set, hash, matches_any, attr);
    if (!first || attr_matches(first, attr)) return hash;
  }
  return hash_combine(hash, hash_data(attr));
}

Attr attr_intern(Context *context, AttrStorage prototype) {
  uint64_t hash = hash_in(&context->attrs, &prototype);
  Attr attr = set_find(&context->attrs, hash, attr_matches, &prototype);
  if (attr) return attr;
  Arena *arena = context->arena;
  Attrs items = prototype.items;
  NamedAttrs entries = prototype.entries;
  prototype.context = context;
  prototype.text.data = prototype.text.size ? str_copy(arena, prototype.text) : "";
  prototype.items = (Attrs){arena_copy(arena, items.items, items_size(items)), items.count, 0};
  prototype.entries =
      (NamedAttrs){arena_copy(arena, entries.items, entries_size(entries)), entries.count, 0};
  attr = arena_copy(arena, &prototype, sizeof prototype);
  set_insert(&context->attrs, hash, attr);
  return attr;
}

Attr attr_literal(Context *context, const char *text) {
  Attr attr = strmap_get(&context->literals, str(text));
  if (attr) return attr;
  attr = context->registry->parse_attr(context, str(text));
  assert(attr);
  strmap_put(&context->literals, str(intern(context, str(text))), attr);
  return attr;
}

Attr *attr_derived_from(Context *context, Attrs inputs) {
  Attr key = attr_array(context, inputs), *place = map_get(&context->derived, key);
  if (!place) map_put(&context->derived, key, place = NEW(context->arena, Attr));
  return place;
}

Attr attr_unit(Context *context) { return attr_intern(context, (AttrStorage){.kind = ATTR_UNIT}); }

Attr attr_bool(Context *context, bool value) {
  return attr_int(type_of_dtype(context, DT_BOOL), value);
}

Attr attr_int(Type type, int64_t value) {
  if (type->kind == TYPE_INTEGER && type->width > 0 && type->width < 64) {
    int unused = 64 - type->width;
    uint64_t bits = (uint64_t)value << unused;
    bool is_unsigned = type->signedness == UNSIGNED || type->dtype == DT_BOOL;
    value = is_unsigned ? (int64_t)(bits >> unused) : (int64_t)bits >> unused;
  }
  return attr_intern(type->context,
                     (AttrStorage){.kind = ATTR_INT, .type = type, .integer = value});
}

Attr attr_i32(Context *context, int64_t value) {
  return attr_int(type_of_dtype(context, DT_I32), value);
}

Attr attr_i64(Context *context, int64_t value) {
  return attr_int(type_of_dtype(context, DT_I64), value);
}

Attr attr_float(Type type, double value) {
  return attr_float_bits(type, float_to_bits(storage_dtype(type), value));
}

Attr attr_float_bits(Type type, uint64_t bits) {
  double real = float_from_bits(storage_dtype(type), bits);
  return attr_intern(
      type->context,
      (AttrStorage){.kind = ATTR_FLOAT, .type = type, .integer = (int64_t)bits, .real = real});
}

Attr attr_f32(Context *context, double value) {
  return attr_float(type_of_dtype(context, DT_F32), value);
}

Attr attr_str(Context *context, Str text) {
  return attr_intern(context, (AttrStorage){.kind = ATTR_STRING, .text = text});
}

Attr attr_type(Type type) {
  return attr_intern(type->context, (AttrStorage){.kind = ATTR_TYPE, .type = type});
}

Attr attr_symbol(Context *context, Str name) {
  return attr_intern(context, (AttrStorage){.kind = ATTR_SYMBOL, .text = name});
}

Attr attr_array(Context *context, Attrs items) {
  return attr_intern(context, (AttrStorage){.kind = ATTR_ARRAY, .items = items});
}

Attr attr_int_array(Context *context, Ints values) {
  Attrs items = {0};
  FOR_EACH(value, values) vec_push(context->scratch, &items, attr_i64(context, value));
  Attr array = attr_array(context, items);
  arena_reset(context->scratch);
  return array;
}

Attr attr_dialect(Context *context, const char *name, Attrs params) {
  return attr_intern(context,
                     (AttrStorage){.kind = ATTR_DIALECT, .text = str(name), .items = params});
}

// Interns sorted entries that are in the context's scratch arena, and frees them.
static Attr finish_dict(Context *context, NamedAttrs entries) {
  Attr dict = attr_intern(context, (AttrStorage){.kind = ATTR_DICT, .entries = entries});
  arena_reset(context->scratch);
  return dict;
}

// Entries of one name keep their order.
static int compare_entries(const void *left, const void *right) {
  const NamedAttr *a = *(const NamedAttr *const *)left, *b = *(const NamedAttr *const *)right;
  int order = strcmp(a->name, b->name);
  return order ? order : (a > b) - (a < b);
}

Attr attr_dict(Context *context, NamedAttrs entries) {
  if (!entries.count) return context->empty_dict;
  const NamedAttr **sorted = NEW_ARRAY(context->scratch, const NamedAttr *, entries.count);
  int count = 0;
  bool in_order = true;
  for (int i = 0; i < entries.count; i++) {
    if (!entries.items[i].value) continue;
    in_order = in_order && (!count || strcmp(sorted[count - 1]->name, entries.items[i].name) <= 0);
    sorted[count++] = &entries.items[i];
  }
  if (!in_order) qsort(sorted, (size_t)count, sizeof *sorted, compare_entries);
  NamedAttrs kept = {NEW_ARRAY(context->scratch, NamedAttr, count), 0, count};
  for (int i = 0; i < count; i++) {
    const char *name = intern(context, str(sorted[i]->name));
    if (kept.count && vec_last(kept).name == name) kept.count--;
    kept.items[kept.count++] = (NamedAttr){name, sorted[i]->value};
  }
  return finish_dict(context, kept);
}

Attr dict_get(Attr dict, const char *name) {
  if (!dict) return NULL;
  for (int low = 0, high = dict->entries.count; low < high;) {
    int middle = low + (high - low) / 2;
    const NamedAttr *entry = &dict->entries.items[middle];
    int order = (unsigned char)*name - (unsigned char)*entry->name;
    if (!order) order = strcmp(name, entry->name);
    if (!order) return entry->value;
    if (order < 0)
      high = middle;
    else
      low = middle + 1;
  }
  return NULL;
}

Attr dict_with(Attr dict, const char *name, Attr value) {
  if (dict_get(dict, name) == value) return dict;
  Context *context = dict ? dict->context : value->context;
  NamedAttrs old = dict ? dict->entries : NO_ATTRS, entries = {0};
  int at = 0;
  while (at < old.count && strcmp(old.items[at].name, name) < 0)
    vec_push(context->scratch, &entries, old.items[at++]);
  if (value) vec_push(context->scratch, &entries, (NamedAttr){intern(context, str(name)), value});
  if (at < old.count && strcmp(old.items[at].name, name) == 0) at++;
  while (at < old.count) vec_push(context->scratch, &entries, old.items[at++]);
  return finish_dict(context, entries);
}

bool attr_is_bool(Attr attr) { return attr_is_number(attr, DT_BOOL); }

bool attr_is_number(Attr attr, DType dtype) {
  return (attr_is(attr, ATTR_INT) || attr_is(attr, ATTR_FLOAT)) && attr->type->dtype == dtype;
}

bool attr_is_array_of(Attr attr, AttrKind kind, DType dtype) {
  if (!attr_is(attr, ATTR_ARRAY)) return false;
  FOR_EACH(item, attr->items) {
    if (item->kind != kind || (dtype != DT_INVALID && !attr_is_number(item, dtype))) return false;
  }
  return true;
}

Ints attr_ints(Arena *arena, Attr attr) {
  Ints values = {0};
  if (attr_is_array_of(attr, ATTR_INT, DT_INVALID)) {
    FOR_EACH(item, attr->items) vec_push(arena, &values, item->integer);
  } else if (attr_is(attr, ATTR_DENSE) || attr_is(attr, ATTR_DENSE_ARRAY)) {
    if (!dtype_is_integer(dense_dtype(attr)) && dense_dtype(attr) != DT_BOOL) return NO_INTS;
    // A splat can claim any length for a few bytes of input.
    if (attr->is_splat && dense_count(attr) > MAX_LISTED_ELEMENTS) return NO_INTS;
    for (int64_t i = 0, count = dense_count(attr); i < count; i++)
      vec_push(arena, &values, dense_int(attr, i));
  }
  return values;
}
