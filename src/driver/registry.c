#include "driver/registry.h"

#include <registry.h>

#include "convert/exec_to_program/evaluate.h"
#include "plugin/plugin.h"
#include "text/text.h"

const Registry trestle_registry = {
    .dialects = all_dialects,
    .passes = all_passes,
    .canonical_patterns = all_canonical_patterns,
    .parse_attr = text_parse_attr,
    .format_type = text_format_type,
    .format_attr = text_format_attr,
    .evaluate = exec_evaluate,
    .find_op = plugin_op_named,
};
