// The patterns that write `exec` ops as LiteRT's builtins. One need not check types or ranks: if
// LiteRT has no kernel for an op that it builds, the legalizer takes it back and tries the next.
#pragma once

#include "convert/from_exec/from_exec.h"
#include "convert/tf_to_tfl/patterns.h"
#include "passes/tfl/build.h"

// In the order in which they are tried.
extern const PatternSet tfl_from_exec_rules, tfl_from_exec_window_rules,
    tfl_from_exec_suppression_rules, tfl_from_exec_type_rules, tfl_from_exec_complex_rules,
    tfl_from_exec_rank_rules, tfl_from_exec_linalg_rules, tfl_from_exec_double_rules;
// For a `tfl` op on half-precision floats.
extern const PatternSet tfl_widen_rules;
