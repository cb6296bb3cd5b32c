// Element-wise ops: broadcasting and types here, the arithmetic in arithmetic.c.
//
// One sweep runs over the result and the broadcast operands. Each row is widened to Numbers a block
// at a time, so an op needs one function for each domain, not one for each type.
#include <math.h>

#include "base/floats.h"
#include "runtime/reference/arithmetic.h"
#include "runtime/reference/special.h"
#include "runtime/reference/sweep.h"

typedef struct Map Map;
typedef Number Operands[SWEEP_ARRAYS - 1][BLOCK];

struct Map {
  // Turns the first `count` numbers of each operand into results, in the first operand's place.
  void (*apply)(const Map *map, int count, Operands x);
  const Unary *unary;
  Combiner combiner;
  Order wanted;
  DType dtype; // Of the last operand.
  Sweep sweep; // The result, and then the operands.
};

static void map_step(Call *call) {
  Map *map = call->state;
  map->combiner.call = call;
  Operands x;
  FOR_ROWS(row, &map->sweep) {
    for (int64_t done = 0; done < row.length; done += BLOCK) {
      int count = (int)min_int(BLOCK, row.length - done);
      for (int k = 1; k <= call->in_count; k++)
        load_numbers(call->in[k - 1], row.at.of[k] + done * row.step.of[k], row.step.of[k], count,
                     x[k - 1]);
      map->apply(map, count, x);
      store_numbers(call->out[0], row.at.of[0] + done, count, x[0]);
    }
  }
}

static void plan_map(Call *call, Map map) {
  Ints shapes[SWEEP_ARRAYS] = {dims_of(call->out[0])};
  for (int i = 0; i < call->in_count; i++) shapes[i + 1] = dims_of(call->in[i]);
  map.dtype = call->in[call->in_count - 1]->dtype;
  map.sweep = sweep_broadcast(shapes[0], call->in_count + 1, shapes);
  call_step(call, map_step, KEEP(call, map), 0);
}

static void broadcast_result(Call *call, DType dtype) {
  for (int i = 0; i < call->in_count; i++) call_domain(call, i);
  call_result(call, 0, dtype, call_broadcast_operands(call));
}

static void apply_real(const Map *map, int count, Operands x) {
  for (int i = 0; i < count; i++) x[0][i].f = map->unary->real(x[0][i].f);
}

static void apply_imaginary(const Map *map, int count, Operands x) {
  for (int i = 0; i < count; i++) x[0][i].c = map->unary->imaginary(x[0][i].c);
}

static void apply_integer(const Map *map, int count, Operands x) {
  for (int i = 0; i < count; i++) x[0][i].i = map->unary->integer(map->dtype, x[0][i].i);
}

void unary_shape(Call *call) {
  const Unary *unary = call->kernel->variant;
  DType dtype = call->in[0]->dtype;
  Domain domain = domain_of(dtype);
  if (!((domain == DOMAIN_REAL && unary->real) || (domain == DOMAIN_INTEGER && unary->integer) ||
        (domain == DOMAIN_COMPLEX && unary->imaginary)))
    call_refuse_dtype(call, dtype);
  broadcast_result(call, unary->gives_real ? dtype_real_part(dtype) : dtype);
}

void plan_unary(Call *call) {
  Domain domain = domain_of(call->in[0]->dtype);
  plan_map(call, (Map){domain == DOMAIN_REAL      ? apply_real
                       : domain == DOMAIN_COMPLEX ? apply_imaginary
                                                  : apply_integer,
                       .unary = call->kernel->variant});
}

static void apply_binary(const Map *map, int count, Operands x) {
  for (int i = 0; i < count; i++) x[0][i] = combine(&map->combiner, x[0][i], x[1][i]);
}

static void apply_saturating(const Map *map, int count, Operands x) {
  for (int i = 0; i < count; i++) x[0][i] = saturated(combine(&map->combiner, x[0][i], x[1][i]));
}

void binary_shape(Call *call) {
  DType dtype = call_common_dtype(call, 0, 2);
  call_combiner(call, call->kernel->variant, dtype);
  broadcast_result(call, dtype);
}

void plan_binary(Call *call) {
  plan_map(call, (Map){call_saturates(call) ? apply_saturating : apply_binary,
                       .combiner = call_combiner(call, call->kernel->variant, call->in[0]->dtype)});
}

static void apply_comparison(const Map *map, int count, Operands x) {
  for (int i = 0; i < count; i++)
    x[0][i].i = compare_numbers(map->dtype, x[0][i], x[1][i]) & map->wanted;
}

static bool can_broadcast(Call *call) {
  return dims_broadcast(call->arena, dims_of(call->in[0]), dims_of(call->in[1]), &(Ints){0},
                        call_error(call));
}

// A tolerant comparison gives a scalar if the shapes turn out not to broadcast.
static void comparison_shape(Call *call) {
  const Tensor *x = call->in[0], *y = call->in[1];
  call_common_dtype(call, 0, 2);
  bool may_conflict = param_bool(call->params, "tolerant") && x->shape.rank && y->shape.rank;
  if (may_conflict && !(is_static_tensor(x) && is_static_tensor(y)))
    call_result(call, 0, DT_BOOL, open_dims(call, UNRANKED));
  else if (may_conflict && !can_broadcast(call))
    call_result(call, 0, DT_BOOL, NO_INTS);
  else
    broadcast_result(call, DT_BOOL);
}

static Order wanted_order(const Call *call) { return *(const Order *)call->kernel->variant; }

static void compare_unlike(Call *call) {
  *(bool *)call->out[0]->data = wanted_order(call) != ORDER_EQUAL;
}

static void plan_comparison(Call *call) {
  if (can_broadcast(call)) plan_map(call, (Map){apply_comparison, .wanted = wanted_order(call)});
}

static void apply_choice(const Map *map UNUSED, int count, Operands x) {
  for (int i = 0; i < count; i++) x[0][i] = x[0][i].i ? x[1][i] : x[2][i];
}

static void select_shape(Call *call) {
  require(call, call->in[0]->dtype == DT_BOOL, "the condition is not of bool");
  broadcast_result(call, call_common_dtype(call, 1, 3));
}

static void plan_select(Call *call) { plan_map(call, (Map){.apply = apply_choice}); }

static void apply_betainc(const Map *map UNUSED, int count, Operands x) {
  for (int i = 0; i < count; i++) x[0][i].f = special_betainc(x[0][i].f, x[1][i].f, x[2][i].f);
}

static void betainc_shape(Call *call) {
  call_common_dtype(call, 0, 3);
  broadcast_result(call, call_real_dtype(call, 0));
}

static void plan_betainc(Call *call) { plan_map(call, (Map){.apply = apply_betainc}); }

static void apply_complex(const Map *map UNUSED, int count, Operands x) {
  for (int i = 0; i < count; i++) x[0][i].c = CMPLX(x[0][i].f, x[1][i].f);
}

static void complex_shape(Call *call) {
  DType dtype = call_common_dtype(call, 0, 2);
  if (dtype != DT_F32 && dtype != DT_F64) call_refuse_dtype(call, dtype);
  broadcast_result(call, dtype == DT_F32 ? DT_C64 : DT_C128);
}

static void plan_complex(Call *call) { plan_map(call, (Map){.apply = apply_complex}); }

// Drops the bits that the result's type has no room for, so that storing rounds nothing.
static void apply_truncation(const Map *map, int count, Operands x) {
  int dropped = float_precision(DT_F64) - float_precision(map->combiner.dtype);
  for (int i = 0; i < count; i++)
    if (!isnan(x[0][i].f)) x[0][i].i &= (int64_t)(UINT64_MAX << dropped);
}

static void cast_shape(Call *call) {
  DType from = call->in[0]->dtype, to = call->result_dtypes[0];
  if (from != to) call_wide_dtype(call, from), call_wide_dtype(call, to);
  call_result(call, 0, to, dims_of(call->in[0]));
}

static void plan_cast(Call *call) {
  DType from = call->in[0]->dtype, to = call->out[0]->dtype;
  if (from == to)
    call_view(call, 0, 0, 0);
  else if (param_bool(call->params, "truncate") && dtype_is_float(to) && dtype_is_float(from))
    plan_map(call, (Map){apply_truncation, .combiner.dtype = to});
}

static void cast(Call *call) { convert_elements(call->out[0], call->in[0]); }

#define COMPARISON(name, order)                                                                    \
  {                                                                                                \
    name, comparison_shape, compare_unlike, plan_comparison,                                       \
        .variant = &(const Order){order}, .takes_unranked = true, .elementwise_arity = 2           \
  }

const Kernel elementwise_kernels[] = {
    COMPARISON("exec.equal", ORDER_EQUAL),
    COMPARISON("exec.not_equal", ORDER_LESS | ORDER_GREATER | ORDER_NONE),
    COMPARISON("exec.less", ORDER_LESS),
    COMPARISON("exec.less_equal", ORDER_LESS | ORDER_EQUAL),
    {"exec.select", select_shape, .plan = plan_select, .takes_unranked = true,
     .elementwise_arity = 3},
    {"exec.betainc", betainc_shape, .plan = plan_betainc, .elementwise_arity = 3},
    {"exec.complex", complex_shape, .plan = plan_complex, .takes_unranked = true,
     .elementwise_arity = 2},
    {"exec.cast", cast_shape, cast, .plan = plan_cast, .elementwise_arity = 1},
    {0},
};
