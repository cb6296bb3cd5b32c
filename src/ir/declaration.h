// What the generator makes of the *.ops files (docs/declarations.md), and how to read an op by it.
#pragma once

#include "ir/handles.h"

// Traits that the core acts on. Dialects declare more, from bit FIRST_DIALECT_TRAIT_BIT.
typedef uint64_t Traits;
enum {
  TRAIT_PURE = 1 << 0,              // Has no effects.
  TRAIT_RECURSIVE_EFFECTS = 1 << 1, // Has only the effects of the ops in its regions.
  TRAIT_CONSTANT = 1 << 2,          // Its one result is its `value` attribute.
  TRAIT_TERMINATOR = 1 << 3,
  TRAIT_COMMUTATIVE = 1 << 4,
  TRAIT_IDEMPOTENT = 1 << 5, // f(f(x)) = f(x), and f(x, x) = x.
  TRAIT_INVOLUTION = 1 << 6, // f(f(x)) = x.
  TRAIT_ISOLATED = 1 << 7,   // Its regions use no value from outside.
  TRAIT_SYMBOL = 1 << 8,     // Named by its `sym_name` attribute.
  TRAIT_SYMBOL_TABLE = 1 << 9,
  TRAIT_NO_TERMINATOR = 1 << 10,
  TRAIT_GRAPH_REGION = 1 << 11,     // In its regions a use may come before the definition.
  TRAIT_HOLDS_CONSTANTS = 1 << 12,  // Constants are not hoisted out of its regions.
  TRAIT_OPERAND_SEGMENTS = 1 << 13, // `operandSegmentSizes` says how long each operand group is.
  TRAIT_RESULT_SEGMENTS = 1 << 14,  // `resultSegmentSizes` likewise.
  TRAIT_NO_PROPERTIES = 1 << 15,    // Its attributes all print in `{...}`, as if undeclared.
  FIRST_DIALECT_TRAIT_BIT = 16,
};

// `description` is what diagnostics quote: "tensor of 32-bit float values".
typedef struct {
  const char *description;
  bool (*accepts)(Type type);
} TypeConstraint;

typedef struct {
  const char *description;
  bool (*accepts)(Attr attr);
} AttrConstraint;

// Unless segment sizes are stored, all the groups that are not ARITY_ONE have the same length.
typedef enum { ARITY_ONE, ARITY_OPTIONAL, ARITY_VARIADIC } Arity;

// A group of operands or results.
typedef struct {
  const char *name;
  const TypeConstraint *constraint; // NULL accepts all.
  // The derived attribute that is the group's element type; or, for a variadic group without a
  // `count_attr`, the list of its element types. May be NULL.
  const char *type_attr;
  const char *count_attr; // The derived attribute that is the group's length. May be NULL.
  Arity arity;
  DType dtype; // The element type, where only one is possible.
  bool is_ref; // In a GraphDef it has a ref type.
} ValueDecl;

// A derived attribute exists in a GraphDef; in the IR it follows from the types.
typedef enum { ATTR_REQUIRED, ATTR_OPTIONAL, ATTR_DERIVED } AttrRole;

typedef struct {
  const char *name;
  const AttrConstraint *constraint; // NULL accepts all.
  const char *default_text;         // In MLIR's syntax. May be NULL.
  AttrRole role;
} AttrDecl;

typedef struct {
  const char *name;
  bool is_variadic;
  bool has_one_block;
} RegionDecl;

typedef enum { EFFECT_READ, EFFECT_WRITE, EFFECT_ALLOCATE, EFFECT_FREE } EffectKind;

typedef struct {
  EffectKind kind;
  const char *resource; // The kind of state: "Variable", "Stack".
  const char *group;    // The operand or result that is its handle, or NULL for the op as a whole.
} EffectDecl;

// The verifier runs the first kind. The others are limits of the target's kernels.
typedef enum {
  CHECK_VALID,
  CHECK_RUNTIME,  // Those that TensorFlow's converter checks.
  CHECK_KERNEL,   // Further ones, past which the kernel fails.
  CHECK_ACCURACY, // Past these it runs, but is wrong, or fails under a delegate.
} CheckKind;

typedef struct {
  // If set, the verifier reports "failed to verify that <description>". If not, `holds` reports.
  const char *description;
  bool (*holds)(Op *op);
  CheckKind kind;
} Check;

// What one result folds to: a value that exists already, or a constant.
typedef struct {
  Value *value;
  Attr attr;
} Folded;

// Behaviour written in C. Each may be NULL.
typedef struct {
  bool (*verify)(Op *op);         // After the declared constraints hold, before the regions.
  bool (*verify_regions)(Op *op); // After the ops in its regions are verified.
  bool (*verify_symbols)(Op *op); // After everything else, so that callees are known to be valid.
  bool (*infer)(Inference *inference);
  // Returns true after it sets every result, or sets none and changes the op in place. Creates no
  // op.
  bool (*fold)(Op *op, Folded *results);
  bool (*is_pure)(const Op *op); // For ops such as calls, where an attribute decides.
  bool (*parse)(Parser *parser, OpState *state);
  void (*print)(Printer *printer, Op *op);
  const char *(*result_name)(const Op *op, int index); // The printer's hint, or NULL.
} OpHooks;

// The tables are constant, and shared among the ops whose entries are equal.
struct OpInfo {
  const char *name;       // "tf.MatMul"
  const Dialect *dialect; // NULL if the dialect is unknown too.
  OpId id;
  Traits traits;
  const ValueDecl *operands, *results;
  const AttrDecl *attrs;
  const RegionDecl *regions;
  const EffectDecl *effects; // With none, and no trait that says otherwise, it may do anything.
  const Check *checks;
  uint8_t operand_count, result_count, attr_count, region_count, effect_count, check_count;
  uint8_t successor_count;
  const OpHooks *hooks; // Never NULL.
};

// An op's id is its dialect's position in the registry, counted from 1, times this, plus its own.
enum { OP_IDS_PER_DIALECT = 4096 };

// The hooks may be NULL.
struct Dialect {
  const char *name;
  const OpInfo *ops; // Sorted by name.
  int op_count;
  bool allows_unknown_ops;
  // Its ops take any tensors, and only `verify_limits` holds those to their constraints.
  bool tensor_types_are_limits;
  // Builds a constant op, or returns NULL if the dialect has none for that value.
  Op *(*materialize)(Builder *builder, Attr value, Type type);
  // Tried on any op of the dialect after its own folds.
  bool (*fold)(Op *op, Folded *results);
  // For attributes whose names start with the dialect's, on any op or function argument or result.
  bool (*verify_attr)(Op *op, NamedAttr attr);
  bool (*verify_arg_attr)(Op *function, int index, NamedAttr attr);
  bool (*verify_result_attr)(Op *function, int index, NamedAttr attr);
  Type (*parse_type)(Parser *parser, Str mnemonic);
  void (*print_type)(Printer *printer, Type type);
  Attr (*parse_attr)(Parser *parser, Str mnemonic);
  void (*print_attr)(Printer *printer, Attr attr);
};

// NULL if the op declares no such attribute.
const AttrDecl *attr_decl(const OpInfo *info, const char *name);

// The values of the declared group at that position. The op must have passed verification.
Values op_operand_group(const Op *op, int group);
Values op_result_group(const Op *op, int group);
// The values of the operand or result group with that name; none if there is no such group.
Values op_group(const Op *op, const char *name);
// The first of them, or NULL.
Value *op_named(const Op *op, const char *name);
// The value that a derived attribute has by the op's types: a type, an array of types, or an i64.
// NULL if no group gives it.
Attr op_derived_attr(const Op *op, const char *name);
