// Branches, loops, calls and assertions.
#include <inttypes.h>

#include "runtime/loop_strings.h"
#include "runtime/reference/numbers.h"

static bool holds(Call *call, const Tensor *condition) {
  if (!domain_of(condition->dtype)) call_refuse_dtype(call, condition->dtype);
  if (condition->shape.rank) return tensor_count(condition) > 0;
  return !number_is_zero(condition->dtype, load_number(condition, 0));
}

static void run_if(Call *call) {
  run_body(call->runner, &call->instruction->bodies[!holds(call, call->in[0])], result_slots(call));
}

static void run_case(Call *call) {
  int64_t index = call_int(call, 0), count = call->instruction->body_count;
  if (index < 0 || index >= count) index = count - 1;
  run_body(call->runner, &call->instruction->bodies[index], result_slots(call));
}

static void run_while(Call *call) {
  Runner *runner = call->runner;
  const Body *bodies = call->instruction->bodies;
  Slot *state = result_slots(call), *next = &runner->frame->slots[call->instruction->first_staging];
  for (int i = 0; i < call->in_count; i++) call_take(call, i, &state[i]);
  LoopStrings strings = loop_strings_begin(runner, (SlotVec){state, call->in_count, 0});
  while (true) {
    run_body(runner, &bodies[0], next);
    bool goes_on = holds(call, &next->tensor);
    slot_clear(next);
    if (!goes_on) break;
    run_body(runner, &bodies[1], next);
    for (int i = 0; i < call->in_count; i++) slot_move(&state[i], &next[i]);
    loop_strings_collect(&strings, NULL, 0);
  }
  loop_strings_end(&strings);
}

static void run_call(Call *call) {
  const Function *callee = call->instruction->callees.items[0];
  Slot *results = result_slots(call), *arguments = frame_enter(call->runner, callee)->slots;
  for (int i = 0; i < call->in_count; i++) call_take(call, i, &arguments[i]);
  run_body(call->runner, &callee->body, results);
  frame_leave(call->runner);
}

static void to_bool_shape(Call *call) {
  call_domain(call, 0);
  call_result(call, 0, DT_BOOL, NO_INTS);
}

static void to_bool(Call *call) { *(bool *)call->out[0]->data = holds(call, call->in[0]); }

static void describe(Buffer *out, const Tensor *tensor) {
  enum { SHOWN = 3 };
  int64_t count = domain_of(tensor->dtype) ? tensor_count(tensor) : 0;
  for (int64_t i = 0; i < min_int(count, SHOWN); i++) {
    Number number = load_number(tensor, i);
    buffer_putc(out, ' ');
    if (tensor->dtype == DT_STRING)
      buffer_append(out, number.s);
    else if (domain_of(tensor->dtype) == DOMAIN_INTEGER)
      buffer_printf(out, "%" PRId64, number.i);
    else
      buffer_printf(out, "%g", number.f);
  }
  if (count > SHOWN) buffer_puts(out, " ...");
}

static void assert_shape(Call *call) {
  FOR_EACH(dim, dims_of(call->in[0]))
    require(call, dims_compatible(dim, 1), "the condition is not a scalar");
}

static void run_assert(Call *call) {
  if (call_int(call, 0)) return;
  Buffer message = {.arena = call->arena};
  buffer_append(&message, param_string(call->params, "message"));
  if (!message.size) buffer_puts(&message, "assertion failed:");
  for (int i = 1; i < call->in_count; i++) describe(&message, call->in[i]);
  call_fail(call, "%s", buffer_str(&message).data);
}

static void run_fail(Call *call) {
  call_fail(call, "%s", param_string(call->params, "message").data);
}

const Kernel control_kernels[] = {
    {"exec.if", .run = run_if, .runs_alone = true},
    {"exec.case", .run = run_case, .runs_alone = true},
    {"exec.while", .run = run_while, .runs_alone = true},
    {"exec.call", .run = run_call, .runs_alone = true},
    {"exec.to_bool", to_bool_shape, to_bool, .takes_unranked = true},
    {"exec.assert", assert_shape, .run = run_assert},
    {"exec.fail", .run = run_fail, .runs_alone = true},
    {0},
};
