#pragma once

#include "base/error.h"
#include "runtime/pjrt/abi.h"

typedef Vec(PjrtNamedValue) NamedValues;

// Adds NAME=VALUE. A value is a bool, a number or a list of integers as in JSON, or else a string.
bool add_client_option(Arena *arena, Str option, NamedValues *values, Error *error);
