// Shares out a batch of factorisations among threads.
#include "kernels/tuned/linalg.h"

#include "base/arena.h"

enum { SOLVED_BYTES = 1536 }; // Of each row of a triangular system, at a time.

// An item is a group of tiny matrices, a larger one, or some columns of a triangular system.
typedef struct {
  const Linalg *linalg;
  const BlockedLinalg *blocked; // NULL for tiny matrices.
  Cpu cpu;                      // For one item.
  int64_t items, parts, part_columns, item_cost, item_scratch;
  char *scratch;
  atomic_bool has_stopped;
} Batch;

static bool is_tiny(const Linalg *linalg) {
  if (linalg->op == LINALG_HOUSEHOLDER_QR || linalg->op == LINALG_HOUSEHOLDER_PRODUCT) return false;
  int64_t size = max_int(linalg->in[0].rows, max_int(linalg->in[0].columns, linalg->in[1].columns));
  bool fills_lanes = linalg->count >= TINY_GROUP, iterates = linalg->op >= LINALG_EIGH;
  return size <= (iterates ? (fills_lanes ? 8 + TINY_GROUP : 4) : (fills_lanes ? 24 : 8));
}

static void divide_batch(const Cpu *cpu, const Linalg *linalg, Batch *batch) {
  int64_t size = (int64_t)dtype_size(linalg->dtype), columns = linalg->out[0].columns;
  *batch = (Batch){linalg, NULL, *cpu, .parts = 1, .part_columns = columns};
  if (linalg->op == LINALG_TRIANGULAR_SOLVE) {
    batch->part_columns =
        even_step(columns, SOLVED_BYTES / size, TILE_VECTORS * sizeof(Floats) / size);
    batch->parts = divide_up(columns, batch->part_columns);
  }
  batch->item_cost = linalg->in[0].rows * linalg->in[0].columns *
                     (min_int(batch->part_columns, 1024) + 32) * (linalg->op >= LINALG_QR ? 8 : 1);
  if (is_tiny(linalg)) {
    batch->items = divide_up(linalg->count, TINY_GROUP);
    batch->item_scratch = (int64_t)LEVEL(tiny_linalg_scratch)(linalg);
    return;
  }
  batch->blocked = linalg->dtype == DT_F32 ? &LEVEL(f32_linalg) : &LEVEL(f64_linalg);
  batch->items = linalg->count * batch->parts;
  batch->item_scratch = (int64_t)batch->blocked->scratch_size(linalg, batch->part_columns);
  if (batch->items > 1) batch->cpu.pool = NULL;
}

typedef struct {
  const Batch *batch;
  Span items;
  void *scratch;
} Share;

static void run_share(void *argument) {
  const Share *share = argument;
  const Batch *batch = share->batch;
  const Linalg *linalg = batch->linalg;
  for (int64_t item = share->items.start; item < share->items.end; item++) {
    limits_check();
    if (!batch->blocked) {
      LEVEL(tiny_linalg)(linalg, item * TINY_GROUP, share->scratch);
      continue;
    }
    Span columns = span_at(item % batch->parts * batch->part_columns, batch->part_columns,
                           linalg->out[0].columns);
    batch->blocked->run(batch->cpu, linalg, item / batch->parts, columns, share->scratch);
  }
}

static void run_guarded(void *context, int64_t start, int64_t end, int slot) {
  Batch *batch = context;
  Share share = {batch, {start, end}, batch->scratch + slot * batch->item_scratch};
  if (!call_guarded(run_share, &share)) batch->has_stopped = true;
}

size_t LEVEL(linalg_scratch)(const Cpu *cpu, const Linalg *linalg) {
  Batch batch;
  divide_batch(cpu, linalg, &batch);
  return min_int(thread_pool_size(cpu->pool), batch.items) * batch.item_scratch;
}

bool LEVEL(linalg)(const Cpu *cpu, const Linalg *linalg, void *scratch) {
  Batch batch;
  divide_batch(cpu, linalg, &batch);
  batch.scratch = scratch;
  parallel_ranges(cpu->pool, batch.items, batch.item_cost, run_guarded, &batch);
  return !batch.has_stopped;
}
