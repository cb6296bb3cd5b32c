// Ops, values, blocks and regions.
//
// Read their fields directly, but change them only through the functions here, which keep the use
// lists and symbol tables right and tell the context's listener. A list such as `op->operands` is a
// view: it does not survive a change to its length.
#pragma once

#include "ir/attr.h"
#include "ir/declaration.h"
#include "ir/type.h"

// One operand of one op.
typedef struct Use {
  Op *op;
  struct Use *next, **back;
} Use;

struct Value {
  Type type;
  Use *uses;    // The latest first.
  Op *op;       // The op that it is a result of, or NULL for an argument.
  Block *block; // The block that it is an argument of, or NULL for a result.
  int index;
  int mark; // Scratch for the printer and for shape inference. Neither runs within the other.
};

struct Op {
  const OpInfo *info;
  OpId id;
  int worklist_slot; // The greedy driver's own.
  Context *context;
  Loc loc;
  Attr attrs; // A dictionary, never NULL: the declared attributes and all others.
  Values operands, results;
  Use *uses; // One for each operand.
  Regions regions;
  Blocks successors;
  Block *block; // NULL while the op is detached.
  Op *previous, *next;
  // Kept apart from the lists, so that a copy of one never writes into the op's spare room.
  int operand_capacity, result_capacity;
  uint64_t order : 63; // See op_is_before.
  bool erased : 1;
};

struct Block {
  Context *context;
  Region *region; // NULL while the block is detached.
  Block *previous, *next;
  Op *first, *last;
  Values args;
  int arg_capacity;
  bool order_is_valid;
};

struct Region {
  Op *op; // NULL while the region is detached.
  Block *first, *last;
  StrMap *symbols; // Built by the first lookup.
  int index;       // Among those of its op.
};

// These loops let the body erase or move the current item, but not the one after it.
// NOLINTBEGIN(bugprone-macro-parentheses): the macros declare their first argument.
#define FOR_LINKED_(T, item, start, link)                                                          \
  for (T *item = (start), *item##_next; item && (item##_next = item->link, true);                  \
       item = item##_next)
// NOLINTEND(bugprone-macro-parentheses)
#define FOR_OPS(op, block) FOR_LINKED_(Op, op, (block)->first, next)
#define FOR_OPS_REVERSED(op, block) FOR_LINKED_(Op, op, (block)->last, previous)
#define FOR_BLOCKS(block, region) FOR_LINKED_(Block, block, (region)->first, next)
#define FOR_USES(use, value) FOR_LINKED_(Use, use, (value)->uses, next)

// Making and removing ops. builder.h has the convenient ways.

struct OpState {
  const OpInfo *info;
  Loc loc; // NULL for unknown.
  Values operands;
  Types results;
  NamedAttrs attrs;
  Regions regions; // Detached ones, which the op adopts.
  Blocks successors;
};

// A detached op.
Op *op_create(Context *context, const OpState *state);
// Puts `op` before `before`, or at the block's end if that is NULL. It may be in a block already.
void op_insert(Op *op, Block *block, Op *before);
static inline void op_move_before(Op *op, Op *anchor) { op_insert(op, anchor->block, anchor); }
static inline void op_move_after(Op *op, Op *anchor) { op_insert(op, anchor->block, anchor->next); }
void op_detach(Op *op);
// Erases the op and all that is nested in it. Any op that still uses it must be erased as well.
void op_erase(Op *op);
// Gives each result's uses to the matching value, and erases the op. Returns true, as patterns do.
bool op_replace(Op *op, Values values);
static inline bool op_replace_with(Op *op, Value *value) { return op_replace(op, VALUES(value)); }
// Turns the op into one of another kind, and keeps all else.
void op_set_kind(Op *op, OpId id);

// Reading ops.

static inline const char *op_name(const Op *op) { return op->info->name; }
// Without the dialect's name. The op must belong to a dialect.
static inline const char *op_short_name(const Op *op) { return strchr(op_name(op), '.') + 1; }
static inline bool op_is(const Op *op, OpId id) { return op && op->id == id; }
static inline bool op_has_trait(const Op *op, Traits trait) { return op->info->traits & trait; }
bool op_in_dialect(const Op *op, const char *dialect);
static inline Value *op_operand(const Op *op, int index) { return op->operands.items[index]; }
static inline Value *op_result(const Op *op, int index) { return op->results.items[index]; }
static inline Type operand_type(const Op *op, int index) { return op_operand(op, index)->type; }
static inline Type result_type(const Op *op, int index) { return op_result(op, index)->type; }
static inline Region *op_region(const Op *op, int index) { return op->regions.items[index]; }
// The entry block of a region; NULL if the region is empty.
static inline Block *op_body(const Op *op, int index) { return op_region(op, index)->first; }
static inline Op *block_parent(const Block *block) {
  return block && block->region ? block->region->op : NULL;
}
static inline Op *op_parent(const Op *op) { return block_parent(op->block); }
// The nearest enclosing op of that kind, or NULL.
Op *op_enclosing(const Op *op, OpId id);
// Whether `inner` is `outer` or nested in it.
bool op_contains(const Op *outer, const Op *inner);
// `op` or the op around it that lies directly in `block`, or NULL.
Op *op_ancestor_in(Op *op, const Block *block);
// For two ops of one block. Amortised constant time; it makes an insertion take logarithmic time.
bool op_is_before(const Op *a, const Op *b);
bool op_is_unused(const Op *op);

// Attributes.

// The attribute; else what the types give for a derived one; else its declared default, or NULL.
Attr op_attr(const Op *op, const char *name);
// Whether it is really there, defaults aside.
static inline bool op_has_attr(const Op *op, const char *name) {
  return dict_get(op->attrs, name) != NULL;
}
// These give false, 0 or "" where the attribute is absent or of another kind.
bool op_bool(const Op *op, const char *name);
int64_t op_int(const Op *op, const char *name);
double op_float(const Op *op, const char *name);
Str op_string(const Op *op, const char *name);
Ints op_ints(Arena *arena, const Op *op, const char *name);
// A NULL value removes the attribute.
void op_set_attr(Op *op, const char *name, Attr value);
void op_set_attrs(Op *op, Attr dict);

// Changing operands, results and regions in place.

void op_set_operand(Op *op, int index, Value *value);
void op_set_operands(Op *op, Values values);
void op_add_operand(Op *op, Value *value);
void op_insert_operand(Op *op, int index, Value *value);
void op_erase_operand(Op *op, int index);
// Erases those whose flag is set, in linear time. Erased results must be unused.
void op_erase_operands(Op *op, const bool *erase);
void op_erase_results(Op *op, const bool *erase);
Value *op_insert_result(Op *op, int index, Type type);
static inline Value *op_add_result(Op *op, Type type) {
  return op_insert_result(op, op->results.count, type);
}
// Appends an empty region.
Region *op_add_region(Op *op);

// Values.

static inline int use_index(const Use *use) { return (int)(use - use->op->uses); }
static inline bool value_has_one_use(const Value *value) {
  return value->uses && !value->uses->next;
}
// The op that defines the value if it is of that kind, else NULL.
static inline Op *defined_by(const Value *value, OpId id) {
  return op_is(value->op, id) ? value->op : NULL;
}
// The block that the value is defined in.
static inline Block *value_block(const Value *value) {
  return value->op ? value->op->block : value->block;
}
Loc value_loc(const Value *value);
// The attribute of the constant op that defines it, or NULL.
Attr value_constant(const Value *value);
// The same, but only a dense one.
Attr value_dense(const Value *value);
// The elements of a dense integer constant of at most MAX_LISTED_ELEMENTS.
bool value_ints(Arena *arena, const Value *value, Ints *ints);
// The value of a dense integer constant with one element.
bool value_int(const Value *value, int64_t *result);
void value_set_type(Value *value, Type type);
void value_replace_uses(Value *from, Value *to);
void value_replace_uses_except(Value *from, Value *to, const Op *except);
void value_replace_uses_within(Value *from, Value *to, const Region *region);
Types types_of(Arena *arena, Values values);
Values values_joined(Arena *arena, Values first, Values second);
bool values_equal(Values a, Values b);

// Blocks and regions.

// A detached block.
Block *block_create(Context *context, Types args);
// `loc` may be NULL.
Value *block_insert_arg(Block *block, int index, Type type, Loc loc);
static inline Value *block_add_arg(Block *block, Type type) {
  return block_insert_arg(block, block->args.count, type, NULL);
}
static inline Value *block_arg(const Block *block, int index) { return block->args.items[index]; }
// Erases those whose flag is set, which must be unused.
void block_erase_args(Block *block, const bool *erase);
// Puts `block` before `before`, or at the region's end if that is NULL.
void block_insert(Block *block, Region *region, Block *before);
void block_erase(Block *block);
// Moves the ops from `first` up to `end` (NULL for all) before `before` in `block`.
void block_splice(Block *block, Op *before, Op *first, const Op *end);
static inline bool block_is_entry(const Block *block) { return !block->previous; }

// A detached region.
Region *region_create(Context *context);
// Appends a new block.
Block *region_add_block(Context *context, Region *region, Types args);
// Moves all the blocks of `from` to the end of `to`.
void region_take_blocks(Region *to, Region *from);
static inline bool region_has_one_block(const Region *region) {
  return region->first && region->first == region->last;
}
// Whether the block is in the region, at any depth.
bool region_contains(const Region *region, const Block *block);
