// A context owns all the IR of one job, and knows the dialects and passes.
//
// Nothing in it is freed before its arena, so a pointer to an erased op stays safe to test. One
// thread at a time may use it.
#pragma once

#include "ir/diagnostic.h"

// What the layers above the IR lend to it. The lists end in NULL.
typedef struct {
  const Dialect *const *dialects; // In the order of their op ids.
  const Pass *const *passes;
  const PatternSet *const *canonical_patterns;
  Attr (*parse_attr)(Context *context, Str text);
  void (*format_type)(Buffer *out, Type type);
  void (*format_attr)(Buffer *out, Attr attr);
  // Runs `op` on constant operands with the runtime's kernels, and sets one attribute for each
  // result. Quietly returns false if it cannot, or if the results would exceed `max_bytes`.
  bool (*evaluate)(Op *op, Attrs operands, int64_t max_bytes, Attr *results);
  // An op of that name that was declared at run time, or NULL.
  const OpInfo *(*find_op)(Str name);
} Registry;

// Told of every change to the IR. This is how a rewrite driver follows what patterns do.
typedef struct Listener {
  void (*inserted)(struct Listener *, Op *op);
  void (*modified)(struct Listener *, Op *op);
  void (*lost_use)(struct Listener *, Value *value);
} Listener;

struct Context {
  Arena *arena;
  const Registry *registry;
  bool allow_unregistered_dialects;

  DiagnosticSink sink;
  int muted; // While above 0, diagnostics are dropped.
  int error_count;
  Listener *listener;

  HashSet names, types, attrs;
  StrMap op_infos, literals;
  PtrMap symbol_suffixes; // The last one that `symbol_insert` gave to each name.
  PtrMap derived;         // See attr_derived_from.
  Type dtype_types[DT_COUNT];
  Attr empty_dict;
  Arena *scratch; // For functions of the IR that call no hook while they hold its memory.
};

// The context lives in `arena`.
Context *context_create(Arena *arena, const Registry *registry, DiagnosticSink sink);

// The context's one copy of `text`, which ends in NUL.
const char *intern(Context *context, Str text);

// NULL if there is none of that name.
const Dialect *dialect_named(const Context *context, Str name);
// The dialect that an attribute's name starts with, as in "tf.device", or NULL.
const Dialect *dialect_of_attr(const Context *context, const char *name);
const OpInfo *op_info_of(const Context *context, OpId id);
// Never NULL: an op that nobody declares gets an entry whose id is 0.
const OpInfo *op_info_named(Context *context, Str name);
