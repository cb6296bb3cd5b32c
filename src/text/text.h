// MLIR text in and out. A dialect's own syntax uses parser.h and printer.h.
#pragma once

#include <stdio.h>

#include "ir/ir.h"

// Parses a file, or a piece of one that starts at `first_line`, into a detached module. Ops at the
// top level are wrapped in one. It is not verified, and does not borrow `text`. NULL after an error
// has been reported.
Op *text_parse_module(Context *context, Str text, const char *file, int first_line);
// It takes the whole of `text`. NULL after an error has been reported.
Attr text_parse_attr(Context *context, Str text);

// Zero is MLIR's default.
typedef struct {
  bool generic;     // No custom syntax. Only this form is safe for IR that may be invalid.
  bool debug_info;  // With locations.
  bool local_scope; // Locations stand in place, without aliases.
  bool skip_regions;
  bool share_weights;  // Large constants that several ops hold are printed once, as aliases.
  bool elide_elements; // Leaves out the data of constants with more than `element_limit` elements.
  int64_t element_limit;
  bool set_hex_limit; // Constants with more than `hex_limit` elements, not 100, are hex; -1: none.
  int64_t hex_limit;
} PrintOptions;

// Both end with a newline. The stream's errors are left for the caller to test.
void text_print(Buffer *out, Op *op, PrintOptions options);
void text_write(FILE *stream, Op *op, PrintOptions options);

// With `text_parse_attr`, these are the hooks of a Registry.
void text_format_type(Buffer *out, Type type);
void text_format_attr(Buffer *out, Attr attr);
// Without the surrounding "loc(...)".
void text_format_loc(Buffer *out, Context *context, Loc loc);

// A constant whose data is elsewhere, or elided, is an ATTR_DIALECT of this name with a type.
#define DENSE_RESOURCE_ATTR "builtin.dense_resource"
