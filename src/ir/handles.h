// The names of the IR's parts, and lists of them.
#pragma once

#include "base/dtype.h"
#include "base/map.h"

typedef struct Context Context;

// Immutable, and valid as long as their context. Types and attributes are interned: compare with
// ==.
typedef const struct TypeStorage *Type;
typedef const struct AttrStorage *Attr;
typedef const struct LocStorage *Loc;

typedef struct Op Op;
typedef struct Value Value;
typedef struct Block Block;
typedef struct Region Region;

typedef struct Builder Builder;
typedef struct Inference Inference;
typedef struct OpInfo OpInfo;
typedef struct OpState OpState;
typedef struct Dialect Dialect;

// Defined by the layers above, and named by hooks in the declarations.
typedef struct Parser Parser;
typedef struct Printer Printer;
typedef struct Pass Pass;
typedef struct PatternSet PatternSet;

// One of the generated OP_<DIALECT>_<name> constants, or 0 for an op that nobody declares.
typedef int OpId;

typedef struct {
  const char *name;
  Attr value;
} NamedAttr;

typedef Vec(Type) Types;
typedef Vec(Attr) Attrs;
typedef Vec(NamedAttr) NamedAttrs;
typedef Vec(Loc) Locs;
typedef Vec(Op *) Ops;
typedef Vec(Value *) Values;
typedef Vec(Block *) Blocks;
typedef Vec(Region *) Regions;

#define TYPES(...) LIST_OF(Types, Type, __VA_ARGS__)
#define VALUES(...) LIST_OF(Values, Value *, __VA_ARGS__)
#define ATTR_LIST(...) LIST_OF(Attrs, Attr, __VA_ARGS__)
// ATTRS({"axis", axis}, {"keep_dims", keep_dims}). Entries whose value is NULL are left out.
#define ATTRS(...) LIST_OF(NamedAttrs, NamedAttr, __VA_ARGS__)
#define NO_TYPES ((Types){0})
#define NO_VALUES ((Values){0})
#define NO_ATTRS ((NamedAttrs){0})

// How deep regions, types and attributes may nest. Code may recurse over them, but not over chains
// of ops or calls.
enum { MAX_NESTING = 1000 };
