// Types. Read their fields directly; make them with the functions here.
#pragma once

#include "base/dims.h"
#include "base/tensor.h"
#include "ir/handles.h"

typedef enum {
  TYPE_NONE,
  TYPE_INDEX,
  TYPE_INTEGER,
  TYPE_FLOAT,
  TYPE_COMPLEX,
  TYPE_TENSOR,
  TYPE_VECTOR,
  TYPE_MEMREF,
  TYPE_TUPLE,
  TYPE_FUNCTION,
  TYPE_DIALECT,
} TypeKind;

typedef enum { SIGNLESS, SIGNED, UNSIGNED } Signedness;

struct TypeStorage {
  Context *context;
  TypeKind kind;
  // TensorFlow's name for a scalar type, if it has one: i32, ui8 and !tf_type.string do; si32,
  // index and tensors don't. A ref type has the dtype that it refers to.
  DType dtype;
  bool is_ref;
  int width;             // INTEGER, FLOAT.
  Signedness signedness; // INTEGER.
  Type element;          // COMPLEX and the shaped kinds.
  int rank;              // The shaped kinds; UNRANKED for all others.
  Ints dims;             // As many as the rank. Each may be DYNAMIC.
  Types inputs, results; // FUNCTION.
  Types members;         // TUPLE; the types nested in a DIALECT one, such as a resource's subtypes.
  const char *name;      // DIALECT: "tf_type.resource". Interned.
  // DIALECT: its other parameters. Shaped kinds: the encoding or layout. May be NULL.
  Attr params;
};

// Interns a type with the fields of `prototype`, whose lists are copied.
Type type_intern(Context *context, struct TypeStorage prototype);

Type type_none(Context *context);
Type type_index(Context *context);
Type type_integer(Context *context, int width, Signedness signedness);
Type type_complex(Type element);
Type type_function(Context *context, Types inputs, Types results);
Type type_tuple(Context *context, Types members);
Type type_dialect(Context *context, const char *name, Types members, Attr params);

// The scalar type of a dtype: a builtin one where MLIR has it, else one of `tf_type`.
Type type_of_dtype(Context *context, DType dtype);
// !tf_type.f32ref and its like.
Type type_ref_of_dtype(Context *context, DType dtype);
// The `tf_type` scalar with that mnemonic ("string", "int32ref"), or NULL.
Type type_of_tf_mnemonic(Context *context, Str mnemonic);
// A resource or variant type with other subtypes.
Type type_with_members(Type type, Types members);

Type type_tensor(Type element, Ints dims);
Type type_unranked(Type element);
static inline Type type_scalar_tensor(Type element) { return type_tensor(element, NO_INTS); }
// A tensor whose dimensions are all dynamic. `rank` may be UNRANKED.
Type type_of_rank(Type element, int rank);
// The same shape with another element type. For a scalar type, `element` itself.
Type type_with_element(Type type, Type element);
// With each complex number replaced by one of its parts. Any other type stays as it is.
Type type_real_part(Type type);
// The same element type in a tensor of other dimensions.
Type type_with_dims(Type type, Ints dims);
// The type of one row. `rows` must have a rank of at least 1.
Type row_type(Type rows);
// The type of a transposition. Its dimensions are unknown unless `type` has the permutation's rank.
Type type_permuted(Type type, Ints permutation);

static inline bool type_is_tensor(Type type) { return type->kind == TYPE_TENSOR; }
static inline bool type_is_shaped(Type type) {
  return type->kind >= TYPE_TENSOR && type->kind <= TYPE_MEMREF;
}
static inline bool type_is_ranked(Type type) { return type->rank != UNRANKED; }
static inline bool type_is_named(Type type, const char *name) {
  return type->name && strcmp(type->name, name) == 0;
}
// A shaped type's element type; any other type itself.
static inline Type type_element(Type type) { return type_is_shaped(type) ? type->element : type; }
static inline DType type_dtype(Type type) { return type_element(type)->dtype; }
// A negative `axis` counts from the end. DYNAMIC if the type has no such axis, or no rank.
int64_t type_dim(Type type, int64_t axis);
// Ranked, with every dimension known.
bool type_is_static(Type type);
// DYNAMIC unless the type is static and the count is within `checked_element_count`'s limit.
int64_t type_element_count(Type type);

// Whether both could have the same shape at run time. Element types are not compared.
bool shapes_compatible(Type a, Type b);
// `a` with all that either knows of the shape, or NULL if the shapes conflict.
Type type_refine_shape(Type a, Type b);
// `a` with only what both agree on of the shape.
Type type_common_shape(Type a, Type b);
// `a` in the shape that broadcasting with `b` gives, or NULL if they cannot be broadcast.
Type type_broadcast(Type a, Type b);

bool types_equal(Types a, Types b);
