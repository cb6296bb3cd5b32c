// Working with modules and functions.
#pragma once

#include "dialects/builtin/ids.h"
#include "dialects/func/ids.h"
#include "ir/ir.h"

// A detached, empty module.
Op *module_create(Context *context, Loc loc);
// The functions directly in a module.
Ops module_funcs(Arena *arena, const Op *module);

// A detached private function with an entry block and no terminator: see `symbol_insert`.
Op *func_create(Context *context, Loc loc, Str name, Types inputs, Types results);
// The function that an attribute of `op` names, or NULL.
Op *op_callee(const Op *op, const char *attr);

static inline Type func_type(const Op *func) { return op_attr(func, "function_type")->type; }
// NULL for a function that is only declared.
static inline Block *func_body(const Op *func) { return op_body(func, 0); }
// The `func.return` of a function with one block, else NULL.
Op *func_return(const Op *func);
static inline bool func_fits(const Op *func, int input_count, int result_count) {
  return func_type(func)->inputs.count == input_count &&
         func_type(func)->results.count == result_count;
}
void func_set_type(Op *func, Types inputs, Types results);
// Sets the type from the entry block's arguments and the operands of the first `func.return`.
void func_update_type(Op *func);

// NULL where absent.
Attr func_arg_attr(const Op *func, int index, const char *name);
Attr func_result_attr(const Op *func, int index, const char *name);
// The dictionary of one argument or result, never NULL; and setting them all at once.
Attr func_arg_attrs(const Op *func, int index);
Attr func_result_attrs(const Op *func, int index);
void func_set_all_arg_attrs(Op *func, Attrs dicts);
void func_set_all_result_attrs(Op *func, Attrs dicts);

// These keep the type, the attributes, the entry block and the returns in step, but not the
// callers.
void func_insert_arg(Op *func, int index, Type type);
void func_erase_args(Op *func, const bool *erase);
void func_erase_results(Op *func, const bool *erase);
