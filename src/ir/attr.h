// Attributes: the constant data on ops. Tensor constants are in dense.h.
#pragma once

#include "ir/handles.h"

typedef enum {
  ATTR_UNIT,
  ATTR_INT, // `true` and `false` are integers of type i1, with the values 1 and 0.
  ATTR_FLOAT,
  ATTR_STRING,
  ATTR_TYPE,
  ATTR_ARRAY,
  ATTR_DICT,
  ATTR_SYMBOL,
  ATTR_DENSE,
  ATTR_SPARSE,
  ATTR_DENSE_ARRAY, // array<i32: 1, 2>
  ATTR_DIALECT,
} AttrKind;

// Fields that a kind does not use are zero.
struct AttrStorage {
  Context *context;
  AttrKind kind;
  bool is_splat; // DENSE: its data is one element, which stands for all.
  // INT, FLOAT, DENSE, SPARSE: its type. TYPE: the value. DENSE_ARRAY: a tensor type of rank 1.
  // STRING, DIALECT: the type after its colon, if any.
  Type type;
  int64_t integer; // INT. Sign-extended unless the type is unsigned or i1. FLOAT: its bits.
  double real;     // FLOAT.
  // STRING, SYMBOL: the text, followed by a NUL. DIALECT: its name, such as "tf_type.shape".
  Str text;
  // ARRAY: the items. SYMBOL: the nested references. SPARSE: the indices and the values.
  // DIALECT: its parameters.
  Attrs items;
  NamedAttrs entries; // DICT, sorted by name. The names are interned.
  // DENSE, DENSE_ARRAY: its data, which `dense_data` reads, is stored or lazy.
  const void *stored;
  struct LazyElements *lazy;
  size_t size; // Of the data, in bytes.
};

// Interns an attribute with the fields of `prototype`. Its text and lists are copied; its data is
// not.
Attr attr_intern(Context *context, struct AttrStorage prototype);

// The attribute that a piece of MLIR text in our own source stands for: "[1, 1]", "0.5 : f32".
Attr attr_literal(Context *context, const char *text);

Attr attr_unit(Context *context);
Attr attr_bool(Context *context, bool value);
// Wraps `value` to the type's width.
Attr attr_int(Type type, int64_t value);
Attr attr_i32(Context *context, int64_t value);
Attr attr_i64(Context *context, int64_t value);
// Rounds `value` to the type.
Attr attr_float(Type type, double value);
Attr attr_float_bits(Type type, uint64_t bits);
Attr attr_f32(Context *context, double value);
Attr attr_str(Context *context, Str text);
static inline Attr attr_string(Context *context, const char *text) {
  return attr_str(context, str(text));
}
Attr attr_type(Type type);
Attr attr_symbol(Context *context, Str name);
Attr attr_array(Context *context, Attrs items);
// Where to keep what is computed from `inputs`; it holds NULL at first. The signatures of a model
// mostly do the same to the same weights, which is then done once.
Attr *attr_derived_from(Context *context, Attrs inputs);
// [1, 2, 3], of i64.
Attr attr_int_array(Context *context, Ints values);
Attr attr_dialect(Context *context, const char *name, Attrs params);

// Sorts the entries and drops those whose value is NULL. Of two with one name, the later wins.
Attr attr_dict(Context *context, NamedAttrs entries);
// NULL if there is no such entry, or no dictionary.
Attr dict_get(Attr dict, const char *name);
// With one entry set, or removed if `value` is NULL.
Attr dict_with(Attr dict, const char *name, Attr value);

// These accept NULL, and attributes of any kind.

static inline bool attr_is(Attr attr, AttrKind kind) { return attr && attr->kind == kind; }
static inline bool attr_is_string(Attr attr, const char *text) {
  return attr_is(attr, ATTR_STRING) && str_is(attr->text, text);
}
static inline bool attr_is_dialect(Attr attr, const char *name) {
  return attr_is(attr, ATTR_DIALECT) && str_is(attr->text, name);
}
static inline bool attr_is_true(Attr attr) { return attr_is(attr, ATTR_INT) && attr->integer; }
bool attr_is_bool(Attr attr);
// An integer or float attribute of that dtype.
bool attr_is_number(Attr attr, DType dtype);
// An array whose items are all of `kind` and, unless `dtype` is DT_INVALID, numbers of that dtype.
bool attr_is_array_of(Attr attr, AttrKind kind, DType dtype);
// The integers in an array, a dense array or a dense attribute. Empty for anything else.
Ints attr_ints(Arena *arena, Attr attr);
