// Finds the signatures that compute the same as the first, as the two of a Keras export do. They
// share its subgraph: TensorFlow Lite Micro plans no memory for one that the first does not call,
// and may crash as it prepares it.
#include "dialects/func/func.h"
#include "formats/tflite/writer.h"

// The reader takes each signature by itself, and limits how often it reads the same bytes.
enum { MAX_ALIASES = 2 };

// Records that the values of `b` stand for those of `a`, if they have the same types.
static bool pair_values(PtrMap *pairs, Values a, Values b) {
  if (a.count != b.count) return false;
  for (int i = 0; i < a.count; i++) {
    if (a.items[i]->type != b.items[i]->type) return false;
    map_put(pairs, b.items[i], a.items[i]);
  }
  return true;
}

static bool blocks_match(PtrMap *pairs, const Block *a, const Block *b);

// A recurrent op keeps its state in its own subgraph.
static bool ops_match(PtrMap *pairs, const Op *a, const Op *b) {
  if (a->info != b->info || a->attrs != b->attrs || a->operands.count != b->operands.count ||
      a->regions.count != b->regions.count || op_has_attr(a, TFL_KEEPS_STATE))
    return false;
  for (int i = 0; i < a->operands.count; i++)
    if (map_get(pairs, op_operand(b, i)) != op_operand(a, i)) return false;
  for (int i = 0; i < a->regions.count; i++)
    if (!blocks_match(pairs, op_body(a, i), op_body(b, i))) return false;
  return pair_values(pairs, a->results, b->results);
}

static bool blocks_match(PtrMap *pairs, const Block *a, const Block *b) {
  if (!a || !b) return a == b;
  if (!pair_values(pairs, a->args, b->args)) return false;
  const Op *x = a->first, *y = b->first;
  while (x && y && ops_match(pairs, x, y)) x = x->next, y = y->next;
  return !x && !y;
}

Ints subgraphs_of_signatures(Arena *arena, Signatures signatures) {
  Ints subgraphs = {0};
  int aliases = 0;
  FOR_EACH(signature, signatures) {
    PtrMap pairs = {.arena = arena};
    bool is_alias =
        subgraphs.count && aliases < MAX_ALIASES &&
        blocks_match(&pairs, func_body(signatures.items[0].func), func_body(signature.func));
    aliases += is_alias;
    int64_t index = is_alias ? 0 : subgraphs.count - aliases;
    vec_push(arena, &subgraphs, index);
  }
  return subgraphs;
}
