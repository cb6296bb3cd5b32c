// Tables of ops that correspond across dialects. Rules of any file can be repeated over them.
#pragma once

#include "tokens.h"

typedef Vec(Cursors) Rows;

typedef struct {
  const char *name;
  Rows rows;
} Table;
typedef Vec(Table) Tables;

// The `table` items of those .rules files. Items of one name add up.
Tables parse_tables(Names paths);
// `NAME(tf | arith, exec)`: each pair of ops of those dialects that share a row of the table.
Rows parse_pairs(Tables tables, Cursor *cursor);
