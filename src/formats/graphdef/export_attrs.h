// The attributes of the IR, as TensorFlow's.
#pragma once

#include "ir/ir.h"
#include "wire/graph.pb-c.h"

typedef Vec(Tf__AttrEntry *) AttrEntries;

// DT_INVALID for a type that TensorFlow lacks.
Tf__DataType export_dtype(Type type);
// Appends an entry. False if TensorFlow has no such value.
bool export_attr(Arena *arena, const char *name, Attr attr, AttrEntries *entries);
