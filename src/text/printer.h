// What a dialect's custom syntax prints with.
//
// An op's hook prints what follows the op's name, leading space included, and is given only valid
// ops. The hook of a type or an attribute prints the mnemonic and what follows it: `shape<2x3>` or
// `const_bytes : "0x00"`. The printer adds the dialect, and an attribute's ` : type`.
#pragma once

#include "ir/ir.h"

void print_text(Printer *printer, const char *text);
void print_str(Printer *printer, Str text);
void print_format(Printer *printer, const char *pattern, ...) PRINTF_LIKE(2);
void print_int(Printer *printer, int64_t value);
// As a float of type f64 is printed, without the type.
void print_float(Printer *printer, double value);
// In quotes, with escapes.
void print_string(Printer *printer, Str text);
// "0x1F00".
void print_hex_string(Printer *printer, Str bytes);
// `@name`, quoted if need be.
void print_symbol_name(Printer *printer, Str name);
// `[1, 2]`.
void print_int_list(Printer *printer, Ints values);
// `2x?x3`.
void print_dims(Printer *printer, Ints dims);
// A line break, and the indentation of the op at hand.
void print_newline(Printer *printer);

// Lists have commas between their items, and nothing around them.

void print_type(Printer *printer, Type type);
void print_types(Printer *printer, Types types);
void print_value_types(Printer *printer, Values values);
// `(types) -> types`, of the op's operands and results.
void print_functional_type(Printer *printer, const Op *op);

void print_attr(Printer *printer, Attr attr);
void print_attr_without_type(Printer *printer, Attr attr);
// ` {a = 1, b}` for a dictionary, less the entries named in `elided`; nothing if none is left.
// `elided` is NULL or ELIDE("callee", "value").
void print_attrs(Printer *printer, Attr dict, const char *const *elided);
// The same as ` attributes {...}`.
void print_keyword_attrs(Printer *printer, Attr dict, const char *const *elided);
#define ELIDE(...) ((const char *const[]){__VA_ARGS__, NULL})

void print_value(Printer *printer, const Value *value);
void print_values(Printer *printer, Values values);
// ` %a, %b : type, type`, or nothing.
void print_typed_values(Printer *printer, Values values);
// `%arg0: type {attrs} loc(...)`. `attrs` may be NULL.
void print_argument(Printer *printer, const Value *argument, Attr attrs);
void print_successor(Printer *printer, const Block *block);

enum { REGION_WITHOUT_ARGUMENTS = 1, REGION_WITHOUT_TERMINATOR = 2 };
// `{ ... }`. The first flag is for an op that has printed the entry block's arguments itself.
void print_region(Printer *printer, const Region *region, int flags);
// An op in generic form, without its result names and its location.
void print_generic_op(Printer *printer, Op *op);
// The same without its name.
void print_generic_body(Printer *printer, Op *op);

// The counterparts of those in parser.h.
void print_return_like(Printer *printer, Op *op);
void print_functional(Printer *printer, Op *op);
void print_conversion(Printer *printer, Op *op);
