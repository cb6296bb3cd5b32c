// The patterns that build `tf` ops. If one is invalid, the legalizer tries the next.
#pragma once

#include "convert/from_exec/from_exec.h"
#include "dialects/tfl/layers.h"
#include "dialects/tfl/tfl.h"

extern const PatternSet tf_from_exec_rules, tf_from_tfl_rules;
