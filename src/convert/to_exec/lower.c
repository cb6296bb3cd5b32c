#include "convert/to_exec/lower.h"

#include "convert/stablehlo_to_exec/patterns.h"
#include "convert/tfl_to_exec/patterns.h"
#include "passes/tf/lowering/lowering.h"
#include "rewrite/pattern_index.h"

#include "convert/to_exec/lower.rules.inc"

// Tried in this order. The last sets write `tf` ops with other `tf` ops, which are lowered in turn.
static const PatternSet *all_sets[] = {
    &exec_from_math_rules,
    &exec_from_arrays_rules,
    &exec_from_indexing_rules,
    &exec_from_layers_rules,
    &exec_from_windows_rules,
    &exec_from_control_rules,
    &exec_from_state_rules,
    &exec_from_strings_rules,
#ifdef TRESTLE_TEXT
    &exec_from_unicode_rules,
    &exec_from_text_rules,
#endif
    &exec_from_trimmers_rules,
    &exec_from_records_rules,
#ifdef TRESTLE_IMAGES
    &exec_from_image_files_rules,
#endif
    &exec_from_random_rules,
    &exec_from_linalg_rules,
    &exec_from_images_rules,
    &exec_from_sparse_rules,
    &exec_from_ragged_rules,
    &exec_from_features_rules,
    &exec_from_sequences_rules,
    &exec_from_recurrent_rules,
    &exec_from_variants_rules,
    &exec_from_optimizers_rules,
    &exec_from_samplers_rules,
    &exec_from_quantizers_rules,
    &exec_from_matrices_rules,
    &exec_from_regions_rules,
    &exec_from_xla_rules,
    EXEC_FROM_TFL,
    EXEC_FROM_HLO,
    &exec_from_equivalent_rules,
    &tf_lower_math_rules,
    &tf_lower_layer_rules,
    &tf_lower_array_rules,
    &tf_decompose_resource_rules,
};

static const PatternSets pattern_sets = {all_sets, COUNT_OF(all_sets), 0};

bool has_lowering(OpId id) { return has_pattern_for(pattern_sets, id); }

// A result of the op that is being lowered, and a place where its replacement will show up.
typedef struct {
  Type type;
  Op *user;
  int operand;
} Witness;

// What was known of a result's shape holds for the new op that stands in for it.
bool lower_one_step(Op *op, Arena *scratch) {
  if (op->info->dialect == &tfl_dialect && !tfl_is_plain(op)) return false;
  Vec(Witness) witnesses = {0};
  FOR_EACH(result, op->results) {
    if (!result->uses) continue;
    vec_push(scratch, &witnesses,
             (Witness){result->type, result->uses->op, use_index(result->uses)});
  }
  Block *block = op->block;
  Op *previous = op->previous, *next = op->next;
  if (!apply_first_pattern(pattern_sets, op, scratch)) return false;
  PtrMap is_new = {.arena = scratch};
  for (Op *new_op = previous ? previous->next : block->first; new_op != next; new_op = new_op->next)
    map_add(&is_new, new_op);
  FOR_EACH(witness, witnesses) {
    Value *value = op_operand(witness.user, witness.operand);
    if (!value->op || !map_has(&is_new, value->op) || !type_is_tensor(witness.type)) continue;
    Type type = type_refine_shape(value->type, witness.type);
    if (type) value_set_type(value, type);
  }
  return true;
}

static void lower_ops(Op *first, const Op *end, Arena *scratch) {
  Block *block = first ? first->block : NULL;
  for (Op *op = first; op != end;) {
    Op *previous = op->previous;
    bool is_exec = op->info->dialect == &exec_dialect;
    bool is_lowered = !is_exec && op->id && lower_one_step(op, scratch);
    arena_reset(scratch);
    if (is_lowered) {
      op = previous ? previous->next : block->first;
      continue;
    }
    for (int i = 0; is_exec && i < op->regions.count; i++)
      lower_ops(op_body(op, i)->first, NULL, scratch);
    op = op->next;
  }
}

void lower_to_exec(Block *block, Arena *arena) {
  Arena *scratch = arena_create(arena);
  lower_ops(block->first, NULL, scratch);
  arena_destroy(scratch);
}

void lower_op_to_exec(Op *op, Arena *arena) {
  Arena *scratch = arena_create(arena);
  lower_ops(op, op->next, scratch);
  arena_destroy(scratch);
}
