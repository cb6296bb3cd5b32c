// What the .ops files declare.
#pragma once

#include "tokens.h"

typedef struct DialectDef DialectDef;

typedef struct {
  const char *description;
  const char *test;  // A C expression in which `$` stands for the type or attribute. NULL for any.
  const char *dtype; // The DT_ name of the only element type that it allows. May be NULL.
  const char *name;  // Set if it is just one named constraint.
} Constraint;

typedef enum { DEFINES_TYPE, DEFINES_ATTRIBUTE, DEFINES_TRAIT } DefinitionKind;

// A `type`, `attribute`, `trait` or `checked` item.
typedef struct {
  DefinitionKind kind;
  Token name;
  DialectDef *dialect;
  const char *description; // NULL for a trait whose C reports for itself.
  Cursor body;             // What follows its `=`.
  const char *function;    // The generated C function that tests it. NULL for a plain trait.
  const char *code;        // That function's expression, once the body is parsed.
  const char *dtype;
  bool is_being_parsed;
  int bit; // A trait's. 0 if it has none.
} Definition;
typedef Vec(Definition *) Definitions;

// A function that a clause names. `field` is its place in OpHooks or in Dialect.
typedef struct {
  const char *field, *function;
  const char *prototype; // With %s for the function.
} Hook;
typedef Vec(Hook) Hooks;

typedef struct {
  Token name;
  Cursors types; // As declared, and then as each `extend` gives it.
  Constraint constraint;
  const char *type_attr, *count_attr;
  bool is_optional, is_variadic, is_ref;
} GroupDef;
typedef Vec(GroupDef) GroupDefs;

typedef struct {
  Token name;
  Constraint constraint; // For a derived attribute, that on the element type.
  const char *default_text;
  bool is_optional, is_derived;
} AttrDef;

typedef struct {
  const char *name;
  bool is_variadic, has_one_block;
} RegionDef;

typedef struct {
  const char *kind, *resource;
  Token group; // Its text is NULL for an effect of the whole op.
} EffectDef;

typedef struct {
  const char *description, *code;
  const char *kind; // The name of a CheckKind.
} CheckDef;

typedef struct {
  Token name;
  const char *id; // "OP_TF_Add"
  DialectDef *dialect;
  GroupDefs operands, results;
  Vec(AttrDef) attrs;
  Vec(RegionDef) regions;
  Vec(EffectDef) effects;
  Vec(CheckDef) checks;
  Names core_traits;
  Definitions traits;
  Hooks hooks;
  int successor_count;
} OpDef;

struct DialectDef {
  const char *name;
  int position; // In the registry, from 1.
  bool allows_unknown_ops, tensor_types_are_limits;
  DialectDef *origin;   // The dialect whose ops it offers under its own name. May be NULL.
  Names generic_syntax; // Those of the origin's custom syntaxes that it reads but does not print.
  Hooks hooks;
  Hooks op_hooks; // That each of its ops has.
  Names includes;
  Definitions definitions;
  Definitions imports; // Those of other dialects that it uses.
  Vec(OpDef *) ops;    // Sorted by name.
};

typedef struct {
  Vec(DialectDef *) dialects; // Sorted by name.
  StrMap ops;
  Names op_names;
} Model;

// NULL if there is none of that name.
DialectDef *find_dialect(const Model *model, const char *name);
AttrDef *find_attr(const OpDef *op, const char *name);
GroupDef *find_group(GroupDefs groups, const char *name);
// Reads an op's name, which must be declared.
OpDef *expect_op(const Model *model, Cursor *cursor);
// Whether each group is one value.
bool has_fixed_size(GroupDefs groups);

// `text` in upper or lower case.
const char *with_case(const char *text, int (*convert)(int));
