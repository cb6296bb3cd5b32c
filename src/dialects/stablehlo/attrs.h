// The parts of attributes' syntax that ops' syntax has too.
#pragma once

#include "dialects/stablehlo/stablehlo.h"
#include "text/parser.h"
#include "text/printer.h"

// What follows the mnemonic in an attribute of that kind. NULL without an error for an unknown one.
Attr parse_hlo_attr_body(Parser *parser, const Dialect *dialect, Str mnemonic);
// The name of an enum's value, or the `<...>` of an attribute that is kept as text.
void print_hlo_attr_body(Printer *printer, Attr attr);

// `[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]`.
Attr parse_conv_axes(Parser *parser, const Dialect *dialect);
void print_conv_axes(Printer *printer, Attr attr);

// Reads `open item, item close`, calling `parse_item` for each. A last comma is allowed.
bool parse_delimited(Parser *parser, const char *open, const char *close,
                     bool (*parse_item)(Parser *parser, void *state), void *state);
