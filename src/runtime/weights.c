#include "runtime/weights.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/limits.h"
#include "base/pages.h"
#include "runtime/state.h"

enum { WORTH_FREEING = 16 << 10 };

// The bytes of one constant, or of several that overlap.
typedef struct {
  const char *start, *end;
  Ops holders;  // Emptied once they are handed on to be prepared.
  int unpacked; // Of the holdings.
} Extent;

typedef struct Holding {
  Op *op;
  Attr dense; // NULL once the op has packed it.
  const char *start, *end;
  Extent *extent;
  struct Holding *next; // Of the same op.
} Holding;
typedef Vec(Holding) Holdings;

struct Weights {
  Arena *arena;
  PtrMap first_holdings; // By op.
  Ops waiting;
  Vec(const Extent *) packed;
  Budget *budget;
  size_t freed_bytes;
};

static void free_bytes(Weights *weights, const char *start, const char *end) {
  if (end - start < WORTH_FREEING || file_is_mapped(start)) return;
  size_t size = discard_pages((char *)start, (size_t)(end - start));
  budget_credit(weights->budget, size);
  weights->freed_bytes += size;
}

typedef struct {
  Arena *arena;
  Str file;
  Holdings holdings;
} Survey;

static void add_holding(Survey *survey, Op *op, Attr dense, Str bytes) {
  bool is_in_file = (uintptr_t)bytes.data - (uintptr_t)survey->file.data < survey->file.size;
  if (bytes.size && (is_in_file || bytes.size >= WORTH_FREEING))
    vec_push(
        survey->arena, &survey->holdings,
        (Holding){.op = op, .dense = dense, .start = bytes.data, .end = bytes.data + bytes.size});
}

static void add_holdings(Survey *survey, Op *op, Attr attr) {
  if (!attr) return;
  FOR_EACH(item, attr->items) add_holdings(survey, op, item);
  FOR_EACH(entry, attr->entries) add_holdings(survey, op, entry.value);
  if (!attr->size) return;
  add_holding(survey, op, attr, (Str){dense_data(attr), attr->size});
  for (size_t i = 0; dense_dtype(attr) == DT_STRING && i < attr->size / sizeof(Str); i++)
    add_holding(survey, op, NULL, ((const Str *)dense_data(attr))[i]);
}

static int by_address(const void *a, const void *b) {
  uintptr_t first = (uintptr_t)((const Holding *)a)->start,
            second = (uintptr_t)((const Holding *)b)->start;
  return (first > second) - (first < second);
}

static void free_rest_of_file(Weights *weights, Str file, Holdings sorted) {
  const char *unused = file.data;
  FOR_EACH(holding, sorted) {
    if ((uintptr_t)holding.start - (uintptr_t)file.data >= file.size) continue;
    free_bytes(weights, unused, holding.start);
    if (holding.end > unused) unused = holding.end;
  }
  free_bytes(weights, unused, file.data + file.size);
}

// The holdings from `first` up to `last` make up an extent that reaches to `end`.
static void add_extent(Weights *weights, const Holding *first, const Holding *last,
                       const char *end) {
  if (end - first->start < WORTH_FREEING || file_is_mapped(first->start)) return;
  Extent *extent = NEW(weights->arena, Extent);
  *extent = (Extent){first->start, end, {0}, (int)(last - first)};
  for (; first < last; first++) {
    Holding *holding = arena_copy(weights->arena, first, sizeof *first);
    holding->extent = extent;
    holding->next = map_get(&weights->first_holdings, holding->op);
    map_put(&weights->first_holdings, holding->op, holding);
    vec_push(weights->arena, &extent->holders, holding->op);
  }
}

static void add_extents(Weights *weights, Holdings sorted) {
  for (int first = 0, last; first < sorted.count; first = last) {
    const char *end = sorted.items[first].end;
    for (last = first + 1;
         last < sorted.count && (uintptr_t)sorted.items[last].start < (uintptr_t)end; last++)
      if (sorted.items[last].end > end) end = sorted.items[last].end;
    add_extent(weights, sorted.items + first, sorted.items + last, end);
  }
}

// The arena is about to refund all of its memory.
static void charge_again(void *object) {
  const Weights *weights = object;
  budget_debit(weights->budget, weights->freed_bytes);
}

void program_take_weights(Program *program, Op *module, Str file) {
  Weights *weights = NEW(program->arena, Weights);
  *weights = (Weights){.arena = program->arena,
                       .first_holdings = {.arena = program->arena},
                       .budget = limits_current() ? limits_current()->budget : NULL};
  arena_defer(module->context->arena, charge_again, weights);
  Survey survey = {arena_create(program->arena), file_is_mapped(file.data) ? str("") : file, {0}};
  add_holdings(&survey, module, module->attrs);
  FOR_NESTED_OPS(op, module) add_holdings(&survey, op, op->attrs);
  if (survey.holdings.count)
    qsort(survey.holdings.items, (size_t)survey.holdings.count, sizeof(Holding), by_address);
  free_rest_of_file(weights, survey.file, survey.holdings);
  add_extents(weights, survey.holdings);
  arena_destroy(survey.arena);
  program->weights = weights;
}

void call_packed(Call *call, Attr dense) {
  file_forget((Str){dense_data(dense), dense->size});
  Weights *weights = call->weights;
  Holding *holding = weights ? map_get(&weights->first_holdings, call->op) : NULL;
  while (holding && holding->dense != dense) holding = holding->next;
  if (!holding) return;
  holding->dense = NULL;
  vec_extend(weights->arena, &weights->waiting, holding->extent->holders);
  holding->extent->holders.count = 0;
  if (!--holding->extent->unpacked) vec_push(weights->arena, &weights->packed, holding->extent);
}

Op *weights_next_holder(Weights *weights) {
  return weights && weights->waiting.count ? weights->waiting.items[--weights->waiting.count]
                                           : NULL;
}

void weights_free_packed(Weights *weights) {
  if (!weights) return;
  FOR_EACH(extent, weights->packed) free_bytes(weights, extent->start, extent->end);
  weights->packed.count = 0;
}
