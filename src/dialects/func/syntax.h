// The part of a call's syntax that other dialects have too.
#pragma once

#include "text/printer.h"

// `(%a, %b) {attrs} : (types) -> types`.
void print_call_ending(Printer *printer, const Op *op, const char *const *elided);
