#include "base/limits.h"

#include <stdint.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/sigint.h"
#include "base/system.h"

struct Budget {
  size_t max_bytes;
  atomic_size_t held; // The bytes that are charged, and one more until it is released.
};

static _Thread_local Limits *current;
static atomic_uint interrupts;

Budget *budget_create(size_t max_bytes) {
  Budget *budget = malloc(sizeof *budget);
  if (!budget) return NULL;
  budget->max_bytes = max_bytes ? max_bytes : physical_memory();
  atomic_init(&budget->held, 1);
  return budget;
}

size_t budget_max_bytes(const Budget *budget) { return budget->max_bytes; }

static void refund(Budget *budget, size_t size) {
  if (budget && atomic_fetch_sub(&budget->held, size) == size) free(budget);
}

void budget_release(Budget *budget) { refund(budget, 1); }

void budget_credit(Budget *budget, size_t size) {
  if (budget) budget->held -= size;
}

void budget_debit(Budget *budget, size_t size) {
  if (budget) budget->held += size;
}

void limits_init(Limits *limits, Budget *budget, double seconds) {
  limits->budget = budget;
  limits->deadline = seconds > 0 ? clock_seconds() + seconds : 0;
  limits->interrupts = atomic_load_explicit(&interrupts, memory_order_relaxed);
  atomic_init(&limits->is_interrupted, false);
  atomic_init(&limits->stop, NOT_STOPPED);
  limits->is_cancelled = NULL;
  limits->files = NULL;
}

Limits *limits_enter(Limits *limits) {
  Limits *outer = current;
  current = limits;
  return outer;
}

Limits *limits_current(void) { return current; }

static _Noreturn void stop(Stop reason) {
  if (current) current->stop = reason;
  out_of_memory();
}

void limits_check(void) {
  if (!current) return;
  sigint_poll();
  if (current->interrupts != atomic_load_explicit(&interrupts, memory_order_relaxed) ||
      atomic_load_explicit(&current->is_interrupted, memory_order_relaxed))
    stop(STOPPED_BY_INTERRUPT);
  if (current->is_cancelled && atomic_load_explicit(current->is_cancelled, memory_order_relaxed))
    stop(STOPPED_BY_CANCEL);
  if (current->deadline && clock_seconds() > current->deadline) stop(STOPPED_BY_TIME);
}

void limits_check_size(size_t size) {
  if (current && current->budget && size > current->budget->max_bytes) stop(STOPPED_BY_MEMORY);
}

void limits_interrupt(void) { interrupts++; }

void *charged_alloc(size_t size, size_t alignment, Budget **charged) {
  if (size > PTRDIFF_MAX / 2) stop(STOPPED_BY_MEMORY);
  Budget *budget = *charged = current ? current->budget : NULL;
  bool fits = !budget || atomic_fetch_add(&budget->held, size) + size - 1 <= budget->max_bytes;
  void *memory = !fits                               ? NULL
                 : alignment > _Alignof(max_align_t) ? aligned_alloc(alignment, size)
                                                     : malloc(size);
  if (memory) return memory;
  refund(budget, size);
  stop(STOPPED_BY_MEMORY);
}

void charged_free(void *memory, size_t size, Budget *budget) {
  free(memory);
  refund(budget, size);
}
