// A loop whose iterations overlap. They go through its stages a window at a time: while workers do
// the work of one window, the loop's own runner does the tails of the one before, and the leads of
// the one after.
#include "runtime/overlap/pipeline.h"
#include "runtime/loop_strings.h"
#include "runtime/overlap/autotuner.h"
#include "runtime/overlap/workers.h"

// A window holds this many iterations for each thread. It grows until it takes long enough to make
// the waiting at its end negligible, and no further, which bounds its memory.
enum { FIRST_WINDOW = 2, LARGEST_WINDOW = 64 };
static const double LONG_ENOUGH_SECONDS = 1e-3;

// Each iteration has a record: the results of its lead, and then those of its work.
typedef struct {
  int count, width;
  Slot records[];
} Window;

typedef struct {
  Runner *runner;
  Function *const *stages;
  Slot *state;
  int lead_count, tail_count; // Of the state.
  // Where these lie in a record.
  int work_arguments, tail_arguments, work_results, width;
  bool has_ended;
  int64_t iterations;

  Slot *windows; // The one before, the one at work, and the one after.
  int window_size;
  LoopStrings strings;
} Loop;

static void move_slots(Slot *to, Slot *from, int count) {
  for (int i = 0; i < count; i++) slot_move(&to[i], &from[i]);
}

static void clear_slots(Slot *slots, int count) {
  for (int i = 0; i < count; i++) slot_clear(&slots[i]);
}

// Stages. The caller of `finish_stage` has put the arguments where `start_stage` said.

static Slot *start_stage(const Loop *loop, int stage) {
  return frame_enter(loop->runner, loop->stages[stage])->slots;
}

static void finish_stage(const Loop *loop, Slot *results) {
  run_body(loop->runner, &loop->runner->frame->function->body, results);
  frame_leave(loop->runner);
}

// Returns whether there is another iteration.
static bool run_lead(Loop *loop, Slot *record) {
  Slot *arguments = start_stage(loop, STAGE_CONDITION);
  for (int i = 0; i < loop->lead_count; i++) slot_share(&arguments[i], &loop->state[i]);
  finish_stage(loop, record);
  const Tensor *verdict = &record->tensor;
  loop->has_ended =
      verdict->dtype != DT_BOOL || !tensor_count(verdict) || !*(const uint8_t *)verdict->data;
  slot_clear(record);
  if (loop->has_ended) return false;
  move_slots(start_stage(loop, STAGE_LEAD), loop->state, loop->lead_count);
  finish_stage(loop, record);
  move_slots(loop->state, record, loop->lead_count);
  loop->iterations++;
  return true;
}

static void run_tail(const Loop *loop, Slot *record) {
  Slot *state = loop->state + loop->lead_count, *arguments = start_stage(loop, STAGE_TAIL);
  clear_slots(record, loop->tail_arguments);
  move_slots(arguments, state, loop->tail_count);
  move_slots(arguments + loop->tail_count, record + loop->tail_arguments,
             loop->width - loop->tail_arguments);
  finish_stage(loop, state);
}

// Windows. They lie in slots of the frame, so a failure releases all that they hold.

static Window *window_in(const Slot *slot) { return storage_data(slot->storage); }

static Slot *record_at(Window *window, int index) {
  return window->records + ((ptrdiff_t)index * window->width);
}

static SlotVec records_in(const Slot *slot) {
  Window *window = window_in(slot);
  return (SlotVec){window->records, window->count * window->width, 0};
}

static void window_finish(Storage *storage) {
  Window *window = storage_data(storage);
  for (int i = 0; i < window->count; i++) clear_slots(record_at(window, i), window->width);
}

static Window *window_create(const Loop *loop, Slot *slot, int size) {
  slot_clear(slot);
  slot->storage = storage_create(&loop->runner->pool,
                                 sizeof(Window) + ((size_t)size * loop->width * sizeof(Slot)));
  *window_in(slot) = (Window){0, loop->width};
  slot->storage->finish = window_finish;
  return window_in(slot);
}

static Slot *add_record(Window *window) {
  Slot *record = record_at(window, window->count++);
  for (int i = 0; i < window->width; i++) record[i].storage = NULL;
  return record;
}

static void run_in_turn(Loop *loop) {
  Slot *record = add_record(window_create(loop, loop->windows, 1));
  while (run_lead(loop, record)) {
    move_slots(start_stage(loop, STAGE_WORK), record + loop->work_arguments,
               loop->tail_arguments - loop->work_arguments);
    finish_stage(loop, record + loop->work_results);
    run_tail(loop, record);
    loop_strings_collect(&loop->strings, NULL, 0);
  }
}

static void run_tails_and_leads(void *context) {
  Loop *loop = context;
  Window *before = loop->windows[0].storage ? window_in(&loop->windows[0]) : NULL;
  for (int i = 0; before && i < before->count; i++) run_tail(loop, record_at(before, i));
  slot_clear(&loop->windows[0]);
  Window *after = window_create(loop, &loop->windows[2], loop->has_ended ? 0 : loop->window_size);
  while (!loop->has_ended && after->count < loop->window_size)
    if (!run_lead(loop, add_record(after))) after->count--;
}

static Job work_of(void *context, int index) {
  const Loop *loop = context;
  Slot *record = record_at(window_in(&loop->windows[1]), index);
  return (Job){loop->stages[STAGE_WORK], record + loop->work_arguments,
               record + loop->work_results};
}

static void run_overlapped(Loop *loop, int threads) {
  loop->window_size = threads * FIRST_WINDOW;
  run_tails_and_leads(loop);
  while (true) {
    move_slots(loop->windows, loop->windows + 1, PIPELINE_WINDOWS - 1);
    int count = window_in(&loop->windows[1])->count;
    if (!count) break;
    double start = clock_seconds();
    run_jobs(loop->runner, (Jobs){count, work_of, run_tails_and_leads, loop});
    if (count == loop->window_size && clock_seconds() - start < LONG_ENOUGH_SECONDS)
      loop->window_size = (int)min_int(4 * (int64_t)count, (int64_t)threads * LARGEST_WINDOW);
    SlotVec records[] = {records_in(&loop->windows[1]), records_in(&loop->windows[2])};
    loop_strings_collect(&loop->strings, records, COUNT_OF(records));
  }
  run_tails_and_leads(loop);
}

static void run_pipeline(Call *call) {
  Function *const *stages = call->instruction->callees.items;
  Loop loop = {.runner = call->runner,
               .stages = stages,
               .state = result_slots(call),
               .lead_count = stages[STAGE_LEAD]->input_count,
               .tail_count = stages[STAGE_TAIL]->output_count,
               .work_results = stages[STAGE_LEAD]->output_count,
               .windows = &call->runner->frame->slots[call->instruction->first_staging]};
  loop.work_arguments = loop.lead_count;
  loop.tail_arguments = loop.work_arguments + stages[STAGE_WORK]->input_count;
  loop.width = loop.work_results + stages[STAGE_WORK]->output_count;
  for (int i = 0; i < call->in_count; i++) call_take(call, i, &loop.state[i]);
  loop.strings = loop_strings_begin(call->runner, (SlotVec){loop.state, call->in_count, 0});
  TunedRun run = autotuner_begin(call);
  if (run.overlaps)
    run_overlapped(&loop, thread_pool_size(call->cpu->pool));
  else
    run_in_turn(&loop);
  clear_slots(loop.windows, PIPELINE_WINDOWS);
  loop_strings_end(&loop.strings);
  autotuner_end(run, loop.iterations);
}

const Kernel pipeline_kernels[] = {
    {"exec.pipeline", .run = run_pipeline, .runs_alone = true},
    {0},
};
