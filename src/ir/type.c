#include "ir/type.h"

#include "base/tensor.h"
#include "ir/context.h"

typedef struct TypeStorage TypeStorage;

#define TF_TYPE_PREFIX "tf_type."

// The dtypes that have no builtin type, and the stem of every ref type's mnemonic.
static const struct {
  const char *plain, *ref;
} tf_mnemonics[DT_COUNT] = {
    [DT_STRING] = {"string", "string"},
    [DT_RESOURCE] = {"resource", "resource"},
    [DT_VARIANT] = {"variant", "variant"},
    [DT_QI8] = {"qint8", "qint8"},
    [DT_QI16] = {"qint16", "qint16"},
    [DT_QI32] = {"qint32", "qint32"},
    [DT_QU8] = {"quint8", "quint8"},
    [DT_QU16] = {"quint16", "quint16"},
    [DT_BOOL] = {NULL, "bool"},
    [DT_I2] = {NULL, "int2"},
    [DT_I4] = {NULL, "int4"},
    [DT_I8] = {NULL, "int8"},
    [DT_I16] = {NULL, "int16"},
    [DT_I32] = {NULL, "int32"},
    [DT_I64] = {NULL, "int64"},
    [DT_U2] = {NULL, "uint2"},
    [DT_U4] = {NULL, "uint4"},
    [DT_U8] = {NULL, "uint8"},
    [DT_U16] = {NULL, "uint16"},
    [DT_U32] = {NULL, "uint32"},
    [DT_U64] = {NULL, "uint64"},
    [DT_F4E2M1FN] = {NULL, "float4e2m1fn"},
    [DT_F6E2M3FN] = {NULL, "float6e2m3fn"},
    [DT_F6E3M2FN] = {NULL, "float6e3m2fn"},
    [DT_F8E3M4] = {NULL, "float8e3m4"},
    [DT_F8E4M3] = {NULL, "float8e4m3"},
    [DT_F8E5M2] = {NULL, "float8e5m2"},
    [DT_F8E4M3FN] = {NULL, "float8e4m3fn"},
    [DT_F8E4M3FNUZ] = {NULL, "float8e4m3fnuz"},
    [DT_F8E4M3B11FNUZ] = {NULL, "float8e4m3b11fnuz"},
    [DT_F8E5M2FNUZ] = {NULL, "float8e5m2fnuz"},
    [DT_F16] = {NULL, "half"},
    [DT_BF16] = {NULL, "bfloat16"},
    [DT_F32] = {NULL, "f32"},
    [DT_F64] = {NULL, "f64"},
    [DT_C64] = {NULL, "complex64"},
    [DT_C128] = {NULL, "complex128"},
};

bool types_equal(Types a, Types b) {
  return a.count == b.count &&
         (!a.count || memcmp(a.items, b.items, (size_t)a.count * sizeof(Type)) == 0);
}

static uint64_t hash_types(uint64_t hash, Types types) {
  FOR_EACH(type, types) hash = hash_pointer(hash, type);
  return hash_combine(hash, (uint64_t)types.count);
}

static uint64_t hash_type(const TypeStorage *type) {
  uint64_t hash = hash_combine(type->kind * DT_COUNT + type->dtype, (uint64_t)type->width);
  hash = hash_pointer(hash_pointer(hash_pointer(hash, type->element), type->name), type->params);
  FOR_EACH(dim, type->dims) hash = hash_combine(hash, (uint64_t)dim);
  if (type_is_shaped(type)) return hash;
  return hash_types(hash_types(hash_types(hash, type->inputs), type->results), type->members);
}

static bool type_matches(const void *member, const void *key) {
  const TypeStorage *a = member, *b = key;
  return a->kind == b->kind && a->element == b->element && a->rank == b->rank &&
         ints_equal(a->dims, b->dims) && a->dtype == b->dtype && a->is_ref == b->is_ref &&
         a->width == b->width && a->signedness == b->signedness && a->name == b->name &&
         a->params == b->params && types_equal(a->inputs, b->inputs) &&
         types_equal(a->results, b->results) && types_equal(a->members, b->members);
}

static Types keep_types(Context *context, Types types) {
  size_t size = (size_t)types.count * sizeof(Type);
  return (Types){size ? arena_copy(context->arena, types.items, size) : NULL, types.count, 0};
}

Type type_intern(Context *context, TypeStorage prototype) {
  if (!type_is_shaped(&prototype)) prototype.rank = UNRANKED;
  if (prototype.name) prototype.name = intern(context, str(prototype.name));
  uint64_t hash = hash_type(&prototype);
  Type type = set_find(&context->types, hash, type_matches, &prototype);
  if (type) return type;
  prototype.context = context;
  prototype.dims = ints_copy(context->arena, prototype.dims);
  prototype.dims.capacity = 0;
  prototype.inputs = keep_types(context, prototype.inputs);
  prototype.results = keep_types(context, prototype.results);
  prototype.members = keep_types(context, prototype.members);
  type = arena_copy(context->arena, &prototype, sizeof prototype);
  set_insert(&context->types, hash, type);
  return type;
}

Type type_none(Context *context) { return type_intern(context, (TypeStorage){.kind = TYPE_NONE}); }

Type type_index(Context *context) {
  return type_intern(context, (TypeStorage){.kind = TYPE_INDEX});
}

static DType integer_dtype(int width, Signedness signedness) {
  if (signedness == SIGNED) return DT_INVALID;
  if (width == 1) return signedness == SIGNLESS ? DT_BOOL : DT_INVALID;
  DTypeClass class = signedness == UNSIGNED ? CLASS_UNSIGNED : CLASS_SIGNED;
  for (DType dtype = DT_F32; dtype < DT_COUNT; dtype++)
    if (dtype_class(dtype) == class && dtype_bits(dtype) == width && !dtype_is_quantized(dtype))
      return dtype;
  return DT_INVALID;
}

Type type_integer(Context *context, int width, Signedness signedness) {
  return type_intern(context, (TypeStorage){.kind = TYPE_INTEGER,
                                            .dtype = integer_dtype(width, signedness),
                                            .width = width,
                                            .signedness = signedness});
}

Type type_complex(Type element) {
  DType dtype = element->dtype == DT_F32 ? DT_C64 : element->dtype == DT_F64 ? DT_C128 : DT_INVALID;
  return type_intern(element->context,
                     (TypeStorage){.kind = TYPE_COMPLEX, .dtype = dtype, .element = element});
}

Type type_function(Context *context, Types inputs, Types results) {
  return type_intern(context,
                     (TypeStorage){.kind = TYPE_FUNCTION, .inputs = inputs, .results = results});
}

Type type_tuple(Context *context, Types members) {
  return type_intern(context, (TypeStorage){.kind = TYPE_TUPLE, .members = members});
}

Type type_dialect(Context *context, const char *name, Types members, Attr params) {
  Str mnemonic = str(name);
  Type scalar =
      str_consume(&mnemonic, TF_TYPE_PREFIX) ? type_of_tf_mnemonic(context, mnemonic) : NULL;
  TypeStorage prototype = scalar ? *scalar : (TypeStorage){.kind = TYPE_DIALECT, .name = name};
  prototype.members = members;
  prototype.params = params;
  return type_intern(context, prototype);
}

static Type tf_scalar(Context *context, DType dtype, bool is_ref) {
  char name[48];
  char *end = stpcpy(stpcpy(name, TF_TYPE_PREFIX), tf_mnemonics[dtype].ref);
  if (is_ref) stpcpy(end, "ref");
  return type_intern(
      context, (TypeStorage){.kind = TYPE_DIALECT, .dtype = dtype, .is_ref = is_ref, .name = name});
}

static Type make_scalar(Context *context, DType dtype) {
  if (dtype == DT_INVALID) return type_none(context);
  if (tf_mnemonics[dtype].plain) return tf_scalar(context, dtype, false);
  if (dtype_is_complex(dtype)) return type_complex(type_of_dtype(context, dtype_real_part(dtype)));
  int width = dtype_bits(dtype);
  if (dtype_is_float(dtype))
    return type_intern(context, (TypeStorage){.kind = TYPE_FLOAT, .dtype = dtype, .width = width});
  return type_integer(context, width, dtype_class(dtype) == CLASS_UNSIGNED ? UNSIGNED : SIGNLESS);
}

Type type_of_dtype(Context *context, DType dtype) {
  if (!context->dtype_types[dtype]) context->dtype_types[dtype] = make_scalar(context, dtype);
  return context->dtype_types[dtype];
}

Type type_ref_of_dtype(Context *context, DType dtype) { return tf_scalar(context, dtype, true); }

Type type_of_tf_mnemonic(Context *context, Str mnemonic) {
  bool is_ref = str_ends_with(mnemonic, "ref");
  if (is_ref) mnemonic.size -= strlen("ref");
  for (DType dtype = DT_F32; dtype < DT_COUNT; dtype++) {
    const char *name = is_ref ? tf_mnemonics[dtype].ref : tf_mnemonics[dtype].plain;
    if (name && str_is(mnemonic, name))
      return is_ref ? type_ref_of_dtype(context, dtype) : type_of_dtype(context, dtype);
  }
  return NULL;
}

Type type_with_members(Type type, Types members) {
  TypeStorage prototype = *type;
  prototype.members = members;
  return type_intern(type->context, prototype);
}

Type type_tensor(Type element, Ints dims) {
  return type_intern(
      element->context,
      (TypeStorage){.kind = TYPE_TENSOR, .element = element, .rank = dims.count, .dims = dims});
}

Type type_unranked(Type element) {
  return type_intern(element->context,
                     (TypeStorage){.kind = TYPE_TENSOR, .element = element, .rank = UNRANKED});
}

// Interns dimensions that were worked out in the context's scratch arena, and frees them.
static Type with_scratch_dims(Type type, Ints dims) {
  Type result = type_with_dims(type, dims);
  arena_reset(type->context->scratch);
  return result;
}

Type type_of_rank(Type element, int rank) {
  if (rank == UNRANKED) return type_unranked(element);
  return with_scratch_dims(element, ints_filled(element->context->scratch, rank, DYNAMIC));
}

Type type_with_element(Type type, Type element) {
  if (!type_is_shaped(type)) return element;
  if (type->element == element) return type;
  TypeStorage prototype = *type;
  prototype.element = element;
  return type_intern(type->context, prototype);
}

Type type_real_part(Type type) {
  Type element = type_element(type);
  return element->kind == TYPE_COMPLEX ? type_with_element(type, element->element) : type;
}

Type type_permuted(Type type, Ints permutation) {
  if (type->rank != permutation.count) return type_of_rank(type_element(type), permutation.count);
  return type_with_dims(type, dims_permute(type->context->arena, type->dims, permutation));
}

Type type_with_dims(Type type, Ints dims) { return type_tensor(type_element(type), dims); }

int64_t type_dim(Type type, int64_t axis) {
  int resolved;
  bool exists = type_is_ranked(type) && axis_resolve(axis, type->rank, &resolved);
  return exists ? type->dims.items[resolved] : DYNAMIC;
}

bool type_is_static(Type type) {
  return type_is_ranked(type) && !ints_contain(type->dims, DYNAMIC);
}

int64_t type_element_count(Type type) {
  int64_t count;
  return type_is_ranked(type) && checked_element_count(type->dims, &count) ? count : DYNAMIC;
}

bool shapes_compatible(Type a, Type b) {
  if (type_is_shaped(a) != type_is_shaped(b)) return false;
  if (!type_is_ranked(a) || !type_is_ranked(b)) return true;
  if (a->rank != b->rank) return false;
  for (int i = 0; i < a->rank; i++)
    if (!dims_compatible(a->dims.items[i], b->dims.items[i])) return false;
  return true;
}

Type type_refine_shape(Type a, Type b) {
  if (a == b) return a;
  if (!shapes_compatible(a, b)) return NULL;
  if (!type_is_ranked(b) || type_is_static(a)) return a;
  if (!type_is_ranked(a)) return type_with_dims(a, b->dims);
  Ints dims = ints_copy(a->context->scratch, a->dims);
  for (int i = 0; i < dims.count; i++) dim_merge(&dims.items[i], b->dims.items[i]);
  return with_scratch_dims(a, dims);
}

Type type_common_shape(Type a, Type b) {
  if (a == b || !type_is_ranked(a)) return a;
  if (a->rank != b->rank) return type_unranked(a->element);
  Ints dims = ints_copy(a->context->scratch, a->dims);
  for (int i = 0; i < dims.count; i++)
    if (dims.items[i] != b->dims.items[i]) dims.items[i] = DYNAMIC;
  return with_scratch_dims(a, dims);
}

Type type_broadcast(Type a, Type b) {
  if (a == b) return a;
  if (!type_is_ranked(a) || !type_is_ranked(b)) return type_unranked(type_element(a));
  Ints dims;
  Error error;
  if (!dims_broadcast(a->context->scratch, a->dims, b->dims, &dims, &error)) return NULL;
  return with_scratch_dims(a, dims);
}

Type row_type(Type rows) { return type_with_dims(rows, SUBLIST(rows->dims, 1, rows->rank - 1)); }
