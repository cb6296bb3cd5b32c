// What lowerings that read variables or make lists are written with.
#pragma once

#include "convert/to_exec/patterns.h"

// Reads a variable. If its type does not say what it holds, `like` gives the element type.
Value *variable_value(Builder *builder, Value *variable, const Value *like);
// A list for items like `x`. Without a count it is empty.
Value *list_for(Builder *builder, const Value *x, Value *shape, Value *count);
// A shape attribute as the lists take it: -1 for an open dimension, and a scalar for an open rank.
Value *shape_value(Builder *builder, Attr shape);
