// What other kernels and the compiler need of lookup tables.
#pragma once

#include "runtime/state.h"

// Reads the parameters of an `exec.resource` or an `exec.local_resource`, which must last as long
// as the table. For a variable it leaves `type` zeroed. False if they describe no valid table.
bool describe_table(const Param *params, TableType *type);

// The table of the first operand, for the rest of the kernel. It must have been initialized.
const Resource *call_read_table(Call *call);
// NULL if the table lacks the key.
const void *table_value(const Resource *table, Str key);
// No key is longer, in bytes.
size_t table_longest_key(const Resource *table);
int64_t table_size(const Resource *resource);
// Fills two tensors that have room for its entries, of which it has some. The bytes of strings go
// into `arena`.
void table_export(Arena *arena, const Resource *table, Tensor *keys, Tensor *values);
