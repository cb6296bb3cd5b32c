// Reading the options of a pass, for the pass manager.
#pragma once

#include "base/error.h"
#include "rewrite/pass.h"

int option_count(const Pass *pass);
// Checks text like `a=1 b="x y" c`, and sets the entry of `values` for each option that it gives.
bool options_parse(Arena *arena, const Pass *pass, Str text, const char **values, Error *error);
// Cuts off the text before the first of `stops` that stands outside quotes and brackets.
Str take_until(Str *text, const char *stops);
