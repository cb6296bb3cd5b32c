#include "runtime/loop_strings.h"

#include "base/arena_ranges.h"
#include "runtime/reference/lists.h"

enum { FIRST_THRESHOLD = 1 << 20 }; // In bytes.

void relocate_strings(Runner *runner, Slot *slot) {
  slot_replace(slot, slot_copy(&runner->pool, &slot->tensor));
  Str *strings = slot->tensor.data;
  for (int64_t i = 0; i < tensor_count(&slot->tensor); i++)
    strings[i].data = str_copy(runner->text, strings[i]);
}

// Returns the bytes that relocating the slots' strings goes through, and does so if it `relocates`.
// A slot without storage is dead, or borrows from outside the loop.
static size_t trace(Runner *runner, SlotVec slots, bool relocates) {
  size_t size = slots.count * sizeof(Slot);
  for (Slot *slot = slots.items; slot < slots.items + slots.count; slot++) {
    if (!slot->storage) continue;
    if (is_list(slot)) {
      if (relocates && !storage_is_unique(slot->storage)) list_unshare(&runner->pool, slot);
      size += trace(runner, list_items(slot), relocates);
    } else if (slot->tensor.dtype == DT_STRING) {
      const Str *strings = slot->tensor.data;
      for (int64_t i = 0; i < tensor_count(&slot->tensor); i++)
        size += sizeof(Str) + strings[i].size;
      if (relocates) relocate_strings(runner, slot);
    }
  }
  return size;
}

static size_t trace_roots(const LoopStrings *loop, const SlotVec *pending, int pending_count,
                          bool relocates) {
  size_t size = trace(loop->runner, loop->state, relocates);
  for (int i = 0; i < pending_count; i++) size += trace(loop->runner, pending[i], relocates);
  for (Resource *local = loop->runner->local_resources; local; local = local->next_local)
    size += trace(loop->runner, (SlotVec){&local->value, is_list(&local->value), 0}, relocates) +
            sizeof *local;
  return size;
}

// An arena keeps alive the values of the variables that were read, so assignments count too.
static size_t size_made(const Runner *runner) {
  return arena_size(runner->text) + runner->assigned_text_size;
}

// Goes on in another arena, and empties the loop's own into it.
static void switch_arena(LoopStrings *loop, Arena *next, const SlotVec *pending,
                         int pending_count) {
  Arena *old = loop->runner->text;
  loop->runner->text = next;
  if (old == loop->outer) return;
  trace_roots(loop, pending, pending_count, true);
  arena_destroy(old);
}

LoopStrings loop_strings_begin(Runner *runner, SlotVec state) {
  return (LoopStrings){runner, state, runner->text, size_made(runner), FIRST_THRESHOLD};
}

void loop_strings_collect(LoopStrings *loop, const SlotVec *pending, int pending_count) {
  size_t made = size_made(loop->runner) - loop->start_size;
  if (made < loop->threshold) return;
  size_t live = trace_roots(loop, pending, pending_count, false);
  if (made < live) {
    loop->threshold = 2 * made;
    return;
  }
  switch_arena(loop, arena_create(loop->outer), pending, pending_count);
  loop->start_size = size_made(loop->runner);
  loop->threshold = FIRST_THRESHOLD + live;
}

void loop_strings_end(LoopStrings *loop) {
  Arena *own = loop->runner->text;
  if (own == loop->outer) return;
  // Copies of strings that share their bytes could be far larger than the arena. Then it stays.
  if (trace_roots(loop, NULL, 0, false) > 2 * (arena_size(own) + loop->threshold))
    loop->runner->text = loop->outer;
  else
    switch_arena(loop, loop->outer, NULL, 0);
}
