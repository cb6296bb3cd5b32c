// Stands in for driver/registry.c, so that libtensorflowlite_c has only the passes that it runs.
#include "driver/registry.h"

#include <registry.h>

#include "convert/exec_to_program/evaluate.h"
#include "text/text.h"

// clang-format off
#define PASSES(X) \
  X(run_tflite_pipeline) X(exec_pipeline) X(exec_overlap_pipeline) X(exec_fuse_pass) \
  X(lift_flex_ops_pass) X(raise_composites_pass) X(simplify_calls_pass) \
  X(composite_to_call_pass) X(inline_pass) X(tf_shape_inference_pass) X(refine_shapes_pass) \
  X(canonicalize_pass) X(cse_pass) X(symbol_dce_pass) X(hlo_raise_functions_pass) \
  X(mark_whole_axes_pass) X(exec_form_quantized_layers_pass) X(exec_form_quantized_lstms_pass) \
  X(exec_form_byte_maps_pass) X(outline_branches_pass) X(exec_lower_pass) \
  X(exec_carry_state_pass) X(exec_hoist_reads_pass) X(exec_infer_types_pass) \
  X(exec_merge_counters_pass) X(exec_gather_stored_rows_pass) X(exec_fold_dilations_pass) \
  X(exec_scatter_one_hots_pass) X(exec_widen_halves_pass) X(exec_raise_functions_pass) \
  X(exec_join_rotations_pass) X(exec_sink_broadcasts_pass) X(exec_form_layers_pass) \
  X(exec_fold_transposes_pass) X(exec_fold_repeats_pass) X(exec_form_attention_pass) \
  X(exec_form_embedding_bags_pass) X(exec_hoist_projections_pass) X(exec_fuse_epilogues_pass) \
  X(exec_skip_unread_pixels_pass) X(exec_keep_stored_weights_pass) X(exec_stack_convs_pass) \
  X(exec_fuse_chains_pass) X(pipeline_loops_pass) X(form_streams_pass)
// clang-format on

#define DECLARE(name) extern const Pass name;
#define ADDRESS(name) &(name),
PASSES(DECLARE)
static const Pass *const passes[] = {PASSES(ADDRESS) NULL};

static const OpInfo *find_no_op(Str name UNUSED) { return NULL; }

const Registry trestle_registry = {
    .dialects = all_dialects,
    .passes = passes,
    .canonical_patterns = all_canonical_patterns,
    .parse_attr = text_parse_attr,
    .format_type = text_format_type,
    .format_attr = text_format_attr,
    .evaluate = exec_evaluate,
    .find_op = find_no_op,
};
