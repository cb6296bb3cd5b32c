// The printer's state, and what its files share.
#pragma once

#include "text/printer.h"
#include "text/text.h"

// The name of an argument, or of a run of an op's results.
typedef struct {
  const void *owner; // The op, or the argument.
  const char *hint;  // The text before the number. NULL for none.
  int number;        // -1 for none.
  int first, count;
} PrintedName;

typedef struct {
  int number;
  Ints predecessors;
} PrintedBlock;

struct Printer {
  Context *context;
  Arena *arena; // NULL where only a type or an attribute is printed.
  Buffer *out;
  FILE *stream;    // If set, `out` is emptied into it from time to time.
  int open_bodies; // While a dialect's hook prints a body, that must stay in `out`.
  PrintOptions options;
  int indent;

  // A value's `mark` is its place here or, for an only result with no hint, its number
  // inverted.
  Vec(PrintedName) names;
  PtrMap blocks; // Only those of regions that have several.
  HashSet loc_aliases;
  Vec(const struct LocAlias *) loc_alias_list;
  PtrMap aliased_locs;   // Spares walking a shared location twice.
  PtrMap weight_aliases; // The number of each constant that has one.
};

static inline void print_char(Printer *printer, char c) { buffer_putc(printer->out, c); }

// print_token.c

// Empties the buffer into the stream, if there is one and enough has gathered.
void printer_drain(Printer *printer);
void printer_flush(Printer *printer);
void printer_unsigned(Printer *printer, uint64_t value);
// As it is if it can be, else in quotes.
void printer_name(Printer *printer, Str name);

// print_dialect.c

void printer_dialect_type(Printer *printer, Type type);
void printer_dialect_attr(Printer *printer, Attr attr);

// print_attr.c

// `name = value`, or the name alone for a unit.
void printer_entry(Printer *printer, NamedAttr entry);
// Defines an alias for each large constant that several ops within `root` hold.
void printer_weight_aliases(Printer *printer, Op *root);

// print_dense.c: without the type.

void printer_dense(Printer *printer, Attr attr);
void printer_sparse(Printer *printer, Attr attr);
void printer_dense_array(Printer *printer, Attr attr);

// print_loc.c

// ` loc(...)`, if locations are printed.
void printer_trailing_loc(Printer *printer, Loc loc, bool may_use_alias);
// Defines the aliases that were used.
void printer_loc_aliases(Printer *printer);

// print_names.c

// Names all that printing `op` may mention.
void printer_assign_names(Printer *printer, Op *op);
// `%0:2, %control = `, or nothing.
void printer_result_names(Printer *printer, const Op *op);
