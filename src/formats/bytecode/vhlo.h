// How VHLO differs from StableHLO.
//
// `vhlo.NAME_vN` is `stablehlo.NAME`, with the same operands and regions. Its properties are all of
// its attributes, with the defaults spelled out, and with the fields of a structure such as
// `dimension_numbers` standing loose.
#pragma once

#include "dialects/stablehlo/stablehlo.h"

// A release of StableHLO is a hundred times its major number, plus its minor one.
enum {
  OLDEST_RELEASE = 9,
  USUAL_RELEASE = 108,
  MIXED_DIALECTS_RELEASE = 111,
  NEWEST_RELEASE = 120
};

// vhlo.c: the tables.

typedef struct {
  const char *name;
  // Sorted. One with a `+` is only in the second version of the op, and one with a `-` the first.
  const char *properties;
  int second_version; // The release that brought it, or 0.
} VhloOp;

// By the name without its dialect and its version. NULL if there is none.
const VhloOp *vhlo_op_named(Str name);
// The names of the properties of that version, in `arena`, each followed by a NUL.
Strs vhlo_properties(Arena *arena, const VhloOp *op, int version);

typedef struct {
  int code;
  const char *mnemonic;
  const char *names[7]; // By number. One may be "".
} VhloEnum;

// These give NULL, DT_INVALID or -1 if there is none.
const VhloEnum *vhlo_enum_with_code(uint64_t code);
const VhloEnum *vhlo_enum_of(Attr attr);
DType vhlo_dtype_with_code(uint64_t code);
int vhlo_code_of_dtype(DType dtype);

// Only the algorithm of a dot names this type, which no tensor can have here.
#define TF32_TYPE "vhlo.tf32"

// properties.c

// Gives a new op the attributes that `properties` stand for. Those that it has already stay, and
// any other is left out if it has its default value. False if the properties are malformed.
bool vhlo_set_properties(Arena *scratch, Op *op, NamedAttrs properties);
// The op's attributes, with its structures taken apart. NULL if one of those is malformed.
Attr vhlo_loose_attrs(Arena *scratch, const Op *op);
// The value that stands for an absent property of the op, or NULL if it has none.
Attr vhlo_default(Arena *scratch, const Op *op, const char *name);

// An attribute of StableHLO that the dialect keeps as the text between its angle brackets.
Attr hlo_text_attr(Context *context, const char *mnemonic, const char *text);
// The `name = value` pairs in such a text, as a dictionary. NULL if they are malformed.
Attr hlo_text_fields(Arena *scratch, Attr attr);
