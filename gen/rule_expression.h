// The expressions of a rule. Ops are built by statements, ahead of the expression that uses them.
#pragma once

#include "rule.h"

Expression parse_expression(Rule *rule, Cursor *cursor);
// The cursor must hold nothing else.
Expression parse_whole_expression(Rule *rule, Cursor cursor);

// Parses what follows `=>`. An op that is the whole replacement gets the root's result types.
// Returns C for the `Values`, and adds C for each new op among them to `new_ops`.
const char *parse_replacement(Rule *rule, Cursor *cursor, Names *new_ops);
