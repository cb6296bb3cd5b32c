// What a job may spend in memory and time, and stopping it from outside.
//
// Each thread works under the limits that it last entered. A job that passes one unwinds to the
// nearest `call_guarded`, as it does when memory runs out.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

// Counts the memory of a job, and of a model with its runners. It lasts until it is released and
// all that was charged to it is refunded.
typedef struct Budget Budget;

// 0 stands for the machine's memory. NULL if memory has run out.
Budget *budget_create(size_t max_bytes);
size_t budget_max_bytes(const Budget *budget);
// Accepts NULL.
void budget_release(Budget *budget);
// For memory that has gone back to the system, or to the caller, while its allocation lasts. That
// is then freed with a size so much smaller.
void budget_credit(Budget *budget, size_t size);
// Takes such a credit back, even if that exceeds the limit.
void budget_debit(Budget *budget, size_t size);

typedef enum {
  NOT_STOPPED,
  STOPPED_BY_MEMORY,
  STOPPED_BY_TIME,
  STOPPED_BY_INTERRUPT,
  STOPPED_BY_CANCEL
} Stop;

typedef struct {
  Budget *budget;                  // NULL for no limit.
  double deadline;                 // On `clock_seconds`; 0 for none.
  unsigned interrupts;             // How many there had been when the job began.
  atomic_bool is_interrupted;      // It alone has been.
  const atomic_bool *is_cancelled; // A flag that another thread may set. May be NULL.
  _Atomic Stop stop;               // The latest reason to unwind.
  struct FileLog *files;           // What it has read. May be NULL.
} Limits;

// `seconds` may be 0, for no limit.
void limits_init(Limits *limits, Budget *budget, double seconds);
// NULL for none. Returns those that the thread had.
Limits *limits_enter(Limits *limits);
Limits *limits_current(void);
// Unwinds if the time is up or the job is interrupted or cancelled. Loops that input can make long
// call it.
void limits_check(void);
// Unwinds if that many bytes alone exceed the job's memory limit.
void limits_check_size(size_t size);
// Stops all the jobs that have begun. A signal handler may call it.
void limits_interrupt(void);

// Heap memory that is charged to the current budget, aligned as malloc's or to `alignment` if that
// is more. It unwinds instead of returning NULL. Free it with the same size, and its budget.
void *charged_alloc(size_t size, size_t alignment, Budget **charged);
void charged_free(void *memory, size_t size, Budget *budget);
