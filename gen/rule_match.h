// The pattern of a rule.
#pragma once

#include "rule.h"

// Writes the statements that match `op` and bind the pattern's names, and sets `rule->root`.
// Bit N of the C variable `swaps_` says whether the Nth `either` is tried in the other order.
void match_root(Rule *rule, Cursor *cursor);
