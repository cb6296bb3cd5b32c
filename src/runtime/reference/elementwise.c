// Element-wise ops: broadcasting and types here, the arithmetic in arithmetic.c.
#include <math.h>

#include "base/floats.h"
#include "runtime/reference/arithmetic.h"
#include "runtime/reference/kernels.h"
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

static void map_elements(Call *call, DType result_dtype, const Map *description) {
  Ints shapes[SWEEP_ARRAYS] = {dims_of(call->in[0])};
  for (int i = 0; i < call->in_count; i++) {
    if (!domain_of(call->in[i]->dtype)) call_refuse_dtype(call, call->in[i]->dtype);
    shapes[i + 1] = dims_of(call->in[i]);
    if (i) shapes[0] = call_broadcast_dims(call, shapes[0], shapes[i + 1]);
  }
  call_result(call, 0, result_dtype, shapes[0]);
  Map *map = arena_copy(call->arena, description, sizeof *map);
  map->dtype = call->in[call->in_count - 1]->dtype;
  map->sweep = sweep_broadcast(shapes[0], call->in_count + 1, shapes);
  call_step(call, map_step, map, 0);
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

static void unary(Call *call) {
  OpId op = call->op->id;
  DType dtype = call->in[0]->dtype;
  Map map = {.unary = unary_of(op)};
  if (domain_of(dtype) == DOMAIN_REAL && map.unary->real) map.apply = apply_real;
  if (domain_of(dtype) == DOMAIN_COMPLEX && map.unary->imaginary) map.apply = apply_imaginary;
  if (domain_of(dtype) == DOMAIN_INTEGER && map.unary->integer) map.apply = apply_integer;
  if (!map.apply) call_refuse_dtype(call, dtype);
  bool gives_real = op == OP_EXEC_abs || op == OP_EXEC_real || op == OP_EXEC_imag;
  map_elements(call, gives_real ? dtype_real_part(dtype) : dtype, &map);
}

static void apply_binary(const Map *map, int count, Operands x) {
  for (int i = 0; i < count; i++) x[0][i] = combine(&map->combiner, x[0][i], x[1][i]);
}

static void apply_saturating(const Map *map, int count, Operands x) {
  for (int i = 0; i < count; i++) x[0][i] = saturated(combine(&map->combiner, x[0][i], x[1][i]));
}

static void binary(Call *call) {
  DType dtype = call_common_dtype(call, 0, 2);
  Combiner combiner = call_combiner(call, binary_of(call->op->id), dtype);
  map_elements(
      call, dtype,
      &(Map){call_saturates(call) ? apply_saturating : apply_binary, .combiner = combiner});
}

static void apply_comparison(const Map *map, int count, Operands x) {
  for (int i = 0; i < count; i++)
    x[0][i].i = compare_numbers(map->dtype, x[0][i], x[1][i]) & map->wanted;
}

static void compare(Call *call, Order wanted) {
  call_common_dtype(call, 0, 2);
  if (!op_bool(call->op, "tolerant") ||
      dims_broadcast(call->arena, dims_of(call->in[0]), dims_of(call->in[1]), &(Ints){0},
                     call_error(call)))
    map_elements(call, DT_BOOL, &(Map){apply_comparison, .wanted = wanted});
  else if (call_result(call, 0, DT_BOOL, NO_INTS))
    *(bool *)call->out[0]->data = wanted != ORDER_EQUAL;
}

static void equal(Call *call) { compare(call, ORDER_EQUAL); }
static void not_equal(Call *call) { compare(call, ORDER_LESS | ORDER_GREATER | ORDER_NONE); }
static void less(Call *call) { compare(call, ORDER_LESS); }
static void less_equal(Call *call) { compare(call, ORDER_LESS | ORDER_EQUAL); }

static void apply_choice(const Map *map UNUSED, int count, Operands x) {
  for (int i = 0; i < count; i++) x[0][i] = x[0][i].i ? x[1][i] : x[2][i];
}

static void choose(Call *call) {
  require(call, call->in[0]->dtype == DT_BOOL, "the condition is not of bool");
  map_elements(call, call_common_dtype(call, 1, 3), &(Map){.apply = apply_choice});
}

static void apply_betainc(const Map *map UNUSED, int count, Operands x) {
  for (int i = 0; i < count; i++) x[0][i].f = special_betainc(x[0][i].f, x[1][i].f, x[2][i].f);
}

static void betainc(Call *call) {
  call_common_dtype(call, 0, 3);
  map_elements(call, call_real_dtype(call, 0), &(Map){.apply = apply_betainc});
}

static void apply_complex(const Map *map UNUSED, int count, Operands x) {
  for (int i = 0; i < count; i++) x[0][i].c = CMPLX(x[0][i].f, x[1][i].f);
}

static void make_complex(Call *call) {
  DType dtype = call_common_dtype(call, 0, 2);
  if (dtype != DT_F32 && dtype != DT_F64) call_refuse_dtype(call, dtype);
  map_elements(call, dtype == DT_F32 ? DT_C64 : DT_C128, &(Map){.apply = apply_complex});
}

// Drops the bits that the result's type has no room for, so that storing rounds nothing.
static void apply_truncation(const Map *map, int count, Operands x) {
  int dropped = float_precision(DT_F64) - float_precision(map->combiner.dtype);
  for (int i = 0; i < count; i++)
    if (!isnan(x[0][i].f)) x[0][i].i &= (int64_t)(UINT64_MAX << dropped);
}

static void cast(Call *call) {
  const Tensor *x = call->in[0];
  DType dtype = call_result_dtype(call, 0);
  if (dtype == x->dtype) {
    call_view(call, 0, 0, 0, dtype, dims_of(x));
    return;
  }
  call_wide_dtype(call, x->dtype);
  call_wide_dtype(call, dtype);
  if (op_bool(call->op, "truncate") && dtype_is_float(dtype) && dtype_is_float(x->dtype))
    map_elements(call, dtype, &(Map){apply_truncation, .combiner.dtype = dtype});
  else if (call_result(call, 0, dtype, dims_of(x)))
    convert_elements(call->out[0], x);
}

const Kernel unary_kernel = {.run = unary}, binary_kernel = {.run = binary};

const Kernel elementwise_kernels[] = {
    {OP_EXEC_equal, .run = equal},
    {OP_EXEC_not_equal, .run = not_equal},
    {OP_EXEC_less, .run = less},
    {OP_EXEC_less_equal, .run = less_equal},
    {OP_EXEC_select, .run = choose},
    {OP_EXEC_betainc, .run = betainc},
    {OP_EXEC_complex, .run = make_complex},
    {OP_EXEC_cast, .run = cast},
    {0},
};
