// What the files of StableHLO's custom syntax share.
#pragma once

#include "dialects/stablehlo/attrs.h"

// `%a, %b`, with the comma that stands before a clause.
bool parse_leading_operands(Parser *parser, Operands *operands);
void print_leading_operands(Printer *printer, const Op *op);

// `{attrs} : types`, of an op with one result.
bool parse_hlo_ending(Parser *parser, Operands operands, OpState *state);
void print_hlo_ending(Printer *printer, const Op *op, const char *const *elided);

typedef enum {
  CLAUSE_INT,
  CLAUSE_BOOL,
  CLAUSE_ENUM, // The attribute has the enum's name.
  CLAUSE_LIST,
  CLAUSE_FLAGS,
  CLAUSE_PAIRS,
} ClauseKind;

typedef struct {
  const char *keyword, *attr;
  ClauseKind kind;
} Clause;

// `keyword = value, ...`, in the order of the list, which ends in a zeroed clause. Any may be
// absent. `separator` goes before the first.
bool parse_clauses(Parser *parser, OpState *state, const Clause *clause);
void print_clauses(Printer *printer, const Op *op, const Clause *clause, const char *separator);
