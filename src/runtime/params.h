// The parameters of an instruction: a plain tree that the compiler makes of an op's attributes.
#pragma once

#include "base/str.h"

// A number, a string, a list or a dictionary. The fields that it has no use for are zero.
typedef struct Param {
  const char *name; // Of an entry in a dictionary, and else "".
  int64_t integer;  // Also a bool or a DType.
  double real;
  Str text;  // A NUL follows it.
  Ints ints; // A list of integers has these in place of items.
  const struct Param *items;
  int count;
} Param;

// A dictionary: PARAMS({"combiner", .text = str("add")}).
#define PARAMS(...)                                                                                \
  ((Param){.items = (Param[]){__VA_ARGS__}, .count = COUNT_OF(((Param[]){__VA_ARGS__}))})

// NULL if there is no such entry, or no dictionary.
const Param *param_entry(const Param *dict, const char *name);

// An absent entry reads as false, 0 or empty.
bool param_bool(const Param *dict, const char *name);
int64_t param_int(const Param *dict, const char *name);
double param_float(const Param *dict, const char *name);
Str param_string(const Param *dict, const char *name);
Ints param_ints(const Param *dict, const char *name);

static inline bool param_is(const Param *dict, const char *name, const char *text) {
  return str_is(param_string(dict, name), text);
}
