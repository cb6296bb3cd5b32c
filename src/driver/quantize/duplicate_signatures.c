// Keras exports each model under two signatures. As one function with two names, it is calibrated,
// quantized and measured only once.
#include "dialects/tf_saved_model/saved_model.h"
#include "driver/quantize/float_model.h"

// Pairs them up for later, or checks them against the pairs that there are.
static bool match_values(PtrMap *pairs, Values a, Values b, bool are_new) {
  for (int i = 0; i < a.count && a.count == b.count; i++) {
    if (are_new) map_put(pairs, a.items[i], b.items[i]);
    if (map_get(pairs, a.items[i]) != b.items[i] || a.items[i]->type != b.items[i]->type)
      return false;
  }
  return a.count == b.count;
}

static bool match_regions(PtrMap *pairs, const Op *a, const Op *b) {
  for (int i = 0; i < a->regions.count && a->regions.count == b->regions.count; i++) {
    const Block *first = op_body(a, i), *second = op_body(b, i);
    if (!first && !second) continue;
    if (!first || !second || !match_values(pairs, first->args, second->args, true)) return false;
    const Op *other = second->first;
    FOR_OPS(op, first) {
      if (!other || op->info != other->info || op->attrs != other->attrs ||
          !match_values(pairs, op->operands, other->operands, false) ||
          !match_values(pairs, op->results, other->results, true) ||
          !match_regions(pairs, op, other))
        return false;
      other = other->next;
    }
    if (other) return false;
  }
  return a->regions.count == b->regions.count;
}

static bool are_duplicates(Arena *arena, const Op *a, const Op *b) {
  return op_attr(a, "arg_attrs") == op_attr(b, "arg_attrs") &&
         op_attr(a, "res_attrs") == op_attr(b, "res_attrs") && is_exported(a) &&
         match_regions(&(PtrMap){.arena = arena}, a, b);
}

void merge_duplicate_signatures(Arena *arena, Op *module) {
  Op *kept = NULL;
  FOR_EACH(signature, module_signatures(arena, module)) {
    if (signature.func == kept || signature.func->erased) continue;
    if (!kept || !are_duplicates(arena, kept, signature.func)) {
      kept = signature.func;
      continue;
    }
    Attrs names = {0};
    vec_extend(arena, &names, exported_names(kept));
    vec_extend(arena, &names, exported_names(signature.func));
    op_set_attr(kept, SAVED_MODEL_EXPORTED_NAMES, attr_array(module->context, names));
    op_erase(signature.func);
  }
}

Signatures distinct_signatures(Arena *arena, const Op *module) {
  Signatures distinct = {0};
  PtrMap seen = {.arena = arena};
  FOR_EACH(signature, module_signatures(arena, module))
    if (map_add(&seen, signature.func)) vec_push(arena, &distinct, signature);
  return distinct;
}
