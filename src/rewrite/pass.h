// Passes. The build collects every `const Pass NAME = {` that starts a line of a C file.
#pragma once

#include "ir/ir.h"

typedef enum { OPTION_FLAG, OPTION_INT, OPTION_STRING, OPTION_LIST } OptionKind;

typedef struct {
  const char *name;
  OptionKind kind;
  const char *default_text; // NULL means false, 0 or empty.
  const char *summary;
  const char *choices; // For a string: "begin|end". NULL allows any.
} PassOption;

#define PASS_OPTIONS(...) ((const PassOption[]){__VA_ARGS__, {0}})

// One run of a pass on one op.
typedef struct {
  const Pass *pass;
  Context *context;
  Op *op;
  Arena *scratch;             // Lasts for the run.
  const char *const *options; // The text given for each declared option, or NULL.
} PassRun;

#define ON_MODULES "builtin.module"
#define ON_FUNCTIONS "func.func"

struct Pass {
  const char *name;    // Its flag: "tf-shape-inference".
  const char *summary; // One line, for --help and the docs.
  const char *anchor;  // The op that it runs on, or NULL for any.
  const PassOption *options;
  // Returns false after it has reported an error.
  bool (*run)(PassRun *run);
  // A pipeline has this instead: it appends the text of its passes. `run->op` is NULL.
  void (*expand)(PassRun *run, Buffer *text);
};

// The option must be declared. Its text has been checked.
bool option_flag(const PassRun *run, const char *name);
int64_t option_int(const PassRun *run, const char *name);
const char *option_string(const PassRun *run, const char *name);
Strs option_list(const PassRun *run, const char *name);

// NULL if there is none of that name.
const Pass *pass_named(const Context *context, Str name);
