// Element-wise ops, reductions and scans, one at a time. chains.c has them fused.
#include "runtime/tuned/loops.h"

#include <math.h>

#include "kernels/routines.h"
#include "runtime/nested.h"
#include "runtime/reference/arithmetic.h"
#include "runtime/tuned/tuned.h"

static void loop_step(Call *call) {
  void *arrays[MAX_LOOP_ARRAYS];
  list_arrays(call, arrays);
  loop_run(call->cpu->pool, call->state, arrays, call->scratch);
}

bool take_loop(Call *call, Loop *loop) {
  if (!loop_finish(loop)) return false;
  for (int i = 0; i < call->in_count; i++)
    call->may_overwrite |= (uint32_t)loop_may_overwrite(loop, call->in_count, i) << i;
  call_step(call, loop_step, loop, loop_scratch(loop));
  return true;
}

void run_loop(Call *call, Loop *loop, void *const *arrays) {
  require(call, loop_finish(loop), "%s has no vector code for these operands", call->name);
  loop_run(call->cpu->pool, loop, arrays, call_buffer(call, 1, loop_scratch(loop)));
}

// Element-wise ops.

static const char *short_name(const Call *op) { return op->name + strlen("exec."); }

static int apply_with_constant(Loop *loop, const char *name, int x, double number) {
  return loop_apply(loop, name, (int[]){x, loop_constant(loop, loop_dtype(loop, x), number)}, 2);
}

static int apply_activation(Loop *loop, Activation activation, int x) {
  if (activation.kind == ACTIVATION_NONE) return x;
  if (activation.kind == ACTIVATION_CLAMP) {
    x = apply_with_constant(loop, "max", x, activation.low);
    return activation.high == INFINITY ? x : apply_with_constant(loop, "min", x, activation.high);
  }
  if (activation.kind != ACTIVATION_LEAKY_RELU)
    return loop_apply(loop, activation_names[activation.kind], &x, 1);
  int choices[] = {apply_with_constant(loop, "less_equal", x, 0),
                   apply_with_constant(loop, "mul", x, activation.alpha), x};
  return loop_apply(loop, "select", choices, 3);
}

static bool is_small_power(const Tensor *exponent) {
  if (!exponent->data || tensor_count(exponent) != 1 ||
      (!is_f32(exponent) && exponent->dtype != DT_F64))
    return false;
  double power = load_float(exponent->dtype, exponent->data, 0);
  return power == 2 || power == 3;
}

int apply_op(Loop *loop, Call *op, const int *operands) {
  const char *name = short_name(op);
  if (!strcmp(name, "activate"))
    return apply_activation(loop, call_activation(op, op->params), operands[0]);
  if (!strcmp(name, "cast") && !param_bool(op->params, "truncate"))
    return loop_cast(loop, operands[0], op->out[0]->dtype);
  if (!strcmp(name, "pow") && is_small_power(op->in[1])) {
    int square = loop_apply(loop, "mul", (int[]){operands[0], operands[0]}, 2);
    bool is_cube = load_float(op->in[1]->dtype, op->in[1]->data, 0) == 3;
    return is_cube ? loop_apply(loop, "mul", (int[]){square, operands[0]}, 2) : square;
  }
  int result = loop_apply(loop, name, operands, op->in_count);
  return call_saturates(op) ? loop_apply(loop, "saturate", &result, 1) : result;
}

bool may_fail(const Call *op, Isa isa) {
  if (op->in_count != 2 || !dtype_is_integer(op->in[1]->dtype)) return false;
  const char *name = short_name(op);
  bool is_power = !strcmp(name, "pow");
  if (!is_power && !strstr(name, "div") && strcmp(name, "rem") != 0 && !strstr(name, "mod"))
    return false;
  const Tensor *y = op->in[1];
  Routine test = find_routine(isa, is_power ? "less" : "equal", arithmetic_dtype(y->dtype));
  static const int64_t zeros[512];
  for (int64_t done = 0, total = tensor_count(y); done < total; done += COUNT_OF(zeros)) {
    int64_t count = min_int(COUNT_OF(zeros), total - done);
    bool is_bad[COUNT_OF(zeros)];
    if (!y->data || !test) return true;
    test(count, is_bad, element_at(y, done), zeros, NULL);
    if (memchr(is_bad, true, count)) return true;
  }
  return false;
}

static void checked_step(Call *call) {
  if (may_fail(call, call->cpu->isa))
    run_reference(call);
  else
    loop_step(call);
}

static void plan_elementwise(Call *call) {
  const Shape *shape = &call->out[0]->shape;
  if (!strcmp(call->name, "exec.cast") && call->in[0]->dtype == call->out[0]->dtype) return;
  Loop *loop = call_loop(call, shape);
  int operands[3] = {0};
  for (int i = 0; i < call->in_count; i++) {
    if (call->in[i]->shape.rank > shape->rank) return; // A tolerant comparison of unlike shapes.
    operands[i] = loop_load(loop, operand_view(call, i, shape));
  }
  loop_store(loop, apply_op(loop, call, operands), result_view(call, 0));
  if (take_loop(call, loop) && may_fail(call, call->cpu->isa)) call->step = checked_step;
}

const Kernel tuned_elementwise_kernel = {"", .plan = plan_elementwise};

// Reductions.

void apply_reduction(Loop *loop, Call *op, int value, int array) {
  loop_reduce(loop, value, param_string(op->params, "combiner").data, call_reduced_axes(op),
              (View){.array = array, op->out[0]->dtype});
}

static void restarting_step(Call *call) {
  loop_step(call);
  const float *extremes = call->out[0]->data;
  bool has_nan = false;
  for (int64_t i = 0, count = tensor_count(call->out[0]); i < count; i++)
    has_nan |= isnan(extremes[i]);
  if (has_nan) run_reference(call);
}

static void plan_reduce(Call *call) {
  const Tensor *x = call->in[0];
  if (!tensor_count(x)) return;
  Loop *loop = call_loop(call, &x->shape);
  apply_reduction(loop, call, loop_load(loop, operand_view(call, 0, &x->shape)), call->in_count);
  if (take_loop(call, loop) && is_f32(x) && param_bool(call->params, "restarts_after_nan"))
    call->step = restarting_step;
}

// Scans. Lines that lie side by side advance together, a routine for each step along them. Other
// lines are scanned one by one.

enum { MIN_SCANNED_ROW = 8, MAX_SCANNED_ROW = 1024 };

typedef struct {
  int64_t length, inner, size, width, strips; // A task takes a strip of that width.
  int64_t first, step;                        // In bytes, in the direction of the scan.
  bool is_exclusive;
  Routine combine;
  Routine widen, narrow; // For a half type, whose totals are rounded at each step.
  ScanRoutine scan;      // NULL if the lines advance together.
  int64_t identity[2];
  const char *input;
  char *output;
} Scan;

static void advance_halves(const Scan *scan, int64_t width, char *to, const char *from) {
  float totals[MAX_SCANNED_ROW], terms[MAX_SCANNED_ROW];
  scan->widen(width, totals, to - scan->step, NULL, NULL);
  scan->widen(width, terms, from, NULL, NULL);
  scan->combine(width, totals, totals, terms, NULL);
  scan->narrow(width, to, totals, NULL, NULL);
}

static void scan_strips(void *context, int64_t start, int64_t end, int slot UNUSED) {
  const Scan *scan = context;
  for (int64_t task = start; task < end; task++) {
    int64_t column = task % scan->strips * scan->width, length = scan->length;
    int64_t offset =
        (task / scan->strips * length * scan->inner + column) * scan->size + scan->first;
    int64_t width = min_int(scan->width, scan->inner - column);
    const char *from = scan->input + offset;
    char *to = scan->output + offset;
    if (scan->is_exclusive) {
      for (int64_t i = 0; i < width; i++) memcpy(to + i * scan->size, scan->identity, scan->size);
      if (!--length) continue;
      to += scan->step;
    }
    if (scan->scan) {
      scan->scan(length, scan->step / scan->size, to, from);
      continue;
    }
    memcpy(to, from, width * scan->size);
    for (int64_t i = 1; i < length; i++)
      if (scan->widen)
        advance_halves(scan, width, to + i * scan->step, from + i * scan->step);
      else
        scan->combine(width, to + i * scan->step, to + (i - 1) * scan->step, from + i * scan->step,
                      NULL);
  }
}

static void scan_step(Call *call) {
  Scan *scan = call->state;
  scan->input = call->in[0]->data, scan->output = call->out[0]->data;
  int64_t outer = tensor_count(call->in[0]) / scan->length / scan->inner;
  parallel_ranges(call->cpu->pool, outer * scan->strips, 8 * scan->length * scan->width,
                  scan_strips, scan);
}

static void plan_scan(Call *call) {
  const Tensor *x = call->in[0];
  const char *combiner = param_string(call->params, "combiner").data;
  int axis = call_axis(call, call_int(call, 1), x->shape.rank);
  Scan scan = {x->shape.dims[axis], shape_product(&x->shape, axis + 1, x->shape.rank),
               .size = (int64_t)dtype_size(x->dtype),
               .is_exclusive = param_bool(call->params, "exclusive")};
  Isa isa = call->cpu->isa;
  if (!(scan.combine = find_routine(isa, combiner, arithmetic_dtype(x->dtype)))) return;
  if (is_half(x->dtype) && (!strcmp(combiner, "min") || !strcmp(combiner, "max"))) {
    call_step(call, run_widened, NULL, 0); // An extreme needs no rounding.
    return;
  }
  if (is_half(x->dtype))
    scan.widen = find_cast(isa, DT_F32, x->dtype), scan.narrow = find_cast(isa, x->dtype, DT_F32);
  if (scan.inner < MIN_SCANNED_ROW) scan.scan = find_scan(isa, combiner, x->dtype);
  scan.width = scan.scan ? 1 : min_int(scan.inner, MAX_SCANNED_ROW);
  scan.strips = divide_up(scan.inner, scan.width);
  scan.step = scan.inner * scan.size;
  if (param_bool(call->params, "reverse"))
    scan.first = (scan.length - 1) * scan.step, scan.step *= -1;
  Combiner named = call_named_combiner(call, x->dtype);
  store_number(&(Tensor){x->dtype, .data = scan.identity}, 0, combiner_identity(&named));
  call_step(call, scan_step, KEEP(call, scan), 0);
}

const Kernel tuned_loop_kernels[] = {
    {"exec.activate", .plan = plan_elementwise},
    {"exec.reduce", .plan = plan_reduce},
    {"exec.scan", .plan = plan_scan},
    {0},
};
