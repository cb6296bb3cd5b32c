// What the syntax of MLRT's ops shares with that of TFRT's. Most of their types are not written.
#pragma once

#include "text/parser.h"
#include "text/printer.h"

// One of the runtimes' own types, or NULL. `prefix` is a dialect's name and a dot.
Type runtime_type_named(Parser *parser, const char *prefix, Str mnemonic);
// The one type that a declaration allows.
Type implied_type(Parser *parser, const ValueDecl *decl);
bool resolve_implied(Parser *parser, OpState *state, Operand operand, int group);
