// The tuned element-wise ops: every one in every type, casts, activations and broadcasting.
#include <float.h>

#include "kernels.h"
#include "runtime/tuned/fused.h"

extern const Kernel arithmetic_kernels[], elementwise_kernels[];
static const DType dtypes[] = {NUMBER_DTYPES, DT_BOOL, DT_QI8, DT_QU16};

static bool is_among(const char *name, const char *names) {
  const char *found = strstr(names, name + strlen("exec"));
  while (found && found[strlen(name) - strlen("exec")] != ' ')
    found = strstr(found + 1, name + strlen("exec"));
  return found;
}

static double least_normal(DType dtype) {
  return float_from_bits(dtype, UINT64_C(1) << (float_precision(dtype) - 1));
}

// Whatever is not listed here must be exact.
static void set_tolerance(Trial *trial, const char *name, DType dtype) {
  trial->tolerance = 0;
  if (!is_inexact(dtype)) return;
  DType part = dtype_real_part(dtype);
  if (is_among(name, ".cbrt .rsqrt .exp .expm1 .log .log1p .sin .cos .tan .asin .acos .atan .sinh "
                     ".cosh .tanh .asinh .acosh .atanh .sigmoid .softplus .erf .erfc .erfinv .pow "
                     ".atan2 ") ||
      (part != dtype && is_among(name, ".mul .div .abs .sign .sqrt ")))
    allow_error(
        trial, dtype, 5,
        fmax(least_normal(part), 5 * least_normal(arithmetic_dtype(part)) / epsilon_of(part)));
  // These have roots where the terms cancel.
  if (is_among(name, ".lgamma .digamma .log_add_exp ")) allow_error(trial, dtype, 8, 4);
}

static Tensor second_operand(Trial *trial, const char *name, DType dtype, Ints dims) {
  Tensor y = hard_tensor(trial, dtype, dims);
  bool is_power = is_among(name, ".pow ");
  if (!is_power && !is_among(name, ".div .floor_div .rem .floor_mod ")) return y;
  for (int64_t i = 0; !is_inexact(dtype) && i < tensor_count(&y); i++) {
    int64_t number = load_int(dtype, y.data, i);
    if (is_power ? number < 0 : !number) store_int(dtype, y.data, i, ~number);
  }
  return y;
}

static const Kernel *nth_op(int index) {
  const Kernel *tables[] = {arithmetic_kernels, elementwise_kernels};
  for (int i = 0; i < COUNT_OF(tables); i++)
    for (const Kernel *row = tables[i]; row->name; row++)
      if (!index--) return row;
  return NULL;
}

static void function(Trial *trial) {
  int op_count = 0;
  while (nth_op(op_count)) op_count++;
  const Kernel *op = nth_op(trial->seed % op_count);
  DType dtype = dtypes[trial->seed / op_count % COUNT_OF(dtypes)];
  // The last four have no vector code, and take long.
  if (is_among(op->name, ".cast .igamma .igammac .zeta .betainc ")) return;
  Ints dims = INTS(pick(trial, 1, 64) + (dtype == DT_F32         ? 20000
                                         : dtype_is_float(dtype) ? 4000
                                                                 : 500));
  Tensor operands[3];
  for (int i = 0; i < op->elementwise_arity; i++)
    operands[i] = op->elementwise_arity == 3 && !i ? hard_tensor(trial, DT_BOOL, dims)
                  : dtype_is_complex(dtype) && is_among(op->name, ".mul .div ")
                      ? uniform_tensor(trial, dtype, dims, -1e6, 1e6) // C mends infinite parts.
                  : i ? second_operand(trial, op->name, dtype, dims)
                      : hard_tensor(trial, dtype, dims);
  set_tolerance(trial, op->name, dtype);
  trial->may_fail = true; // The op may not take the type.
  run_op(trial, op->name, NO_PARAMS, (Tensors){operands, op->elementwise_arity, 0}, 1);
}

static void failing_division(Trial *trial) {
  DType dtype = PICK_OF(trial, DType, INTEGER_DTYPES);
  const char *name =
      PICK_OF(trial, const char *, "exec.div", "exec.floor_div", "exec.rem", "exec.floor_mod");
  bool is_power = one_in(trial, 4);
  Ints dims = INTS(pick(trial, 1, 2000));
  Tensor x = hard_tensor(trial, dtype, dims), y = whole_tensor(trial, dtype, dims, 1, 9);
  store_int(dtype, y.data, pick(trial, 0, dims.items[0] - 1), is_power ? -1 : 0);
  trial->may_fail = true;
  run_op(trial, is_power ? "exec.pow" : name, NO_PARAMS, TENSORS(x, y), 1);
}

// Hard values seldom have a finite power. A constant exponent may become products.
static void power(Trial *trial) {
  DType dtype = PICK_DTYPE(trial, FLOAT_DTYPES);
  double most = PICK_OF(trial, double, 1.1, 3, 100);
  Tensor x = uniform_tensor(trial, dtype, INTS(2003), one_in(trial, 4) ? -most : 1 / most, most);
  Tensor y = one_in(trial, 2)
                 ? uniform_tensor(trial, dtype, INTS(2003), -10 / log(most), 10 / log(most))
                 : scalar_tensor(trial, dtype, (double)pick(trial, -2, 7) / 2);
  set_tolerance(trial, "exec.pow", dtype);
  run_op(trial, "exec.pow", NO_PARAMS, TENSORS(x, y), 1);
}

static void saturation(Trial *trial) {
  const char *name = PICK_OF(trial, const char *, "exec.add", "exec.sub", "exec.mul", "exec.div");
  Tensor x = hard_tensor(trial, DT_F32, INTS(3001)), y = hard_tensor(trial, DT_F32, INTS(3001));
  trial->tolerance = 0;
  run_op(trial, name, PARAMS({"saturate", .integer = true}), TENSORS(x, y), 1);
}

static void activation(Trial *trial) {
  ActivationKind kind = trial->seed % ACTIVATION_COUNT;
  Param list[] = {{.text = str(activation_names[kind])}, {.real = -0.25}, {.real = 6}};
  Tensor x = hard_tensor(trial, DT_F32, INTS(5003));
  allow_error(trial, DT_F32, 5, 1e-31);
  if (kind >= ACTIVATION_SWISH) {
    trial->floor = 0.5;
    for (float *at = x.data; at < (float *)x.data + tensor_count(&x); at++)
      if (*at == -INFINITY) *at = -FLT_MAX; // There the limit and infinity times 0 are both fair.
  }
  run_op(trial, "exec.activate", PARAMS({"activation", .items = list, 1 + activation_arity(kind)}),
         TENSORS(x), 1);
}

static void cast(Trial *trial) {
  DType from = dtypes[trial->seed % COUNT_OF(dtypes)];
  DType to = trial->result_dtype = dtypes[trial->seed / COUNT_OF(dtypes) % COUNT_OF(dtypes)];
  trial->tolerance = 0;
  // As in TensorFlow, such a number is rounded to f32 first.
  if (is_half(to) && dtype_bits(dtype_real_part(from)) > 16 && dtype_real_part(from) != DT_F32)
    allow_error(trial, to, 1, least_normal(to));
  run_op(trial, "exec.cast", NO_PARAMS,
         TENSORS(hard_tensor(trial, from, INTS(pick(trial, 1000, 1100)))), 1);
}

static void every_half(Trial *trial) {
  Tensor x = blank_tensor(trial, trial->seed % 2 ? DT_F16 : DT_BF16, INTS(1 << 16));
  for (int i = 0; i < 1 << 16; i++) ((uint16_t *)x.data)[i] = i;
  trial->result_dtype = DT_F32, trial->tolerance = 0;
  run_op(trial, "exec.cast", NO_PARAMS, TENSORS(x), 1);
}

static void broadcasting(Trial *trial) {
  DType dtype = PICK_DTYPE(trial, NUMBER_DTYPES);
  Ints dims = random_dims(trial, (int)pick(trial, 0, 6), one_in(trial, 10) ? 200000 : 10000);
  Tensor x =
      whole_tensor(trial, dtype, one_in(trial, 2) ? dims : broadcast_dims(trial, dims), 0, 99);
  Tensor y = whole_tensor(trial, dtype, broadcast_dims(trial, dims), 0, 99);
  trial->tolerance = 0, trial->must_be_tuned = true;
  if (one_in(trial, 3))
    run_op(trial, "exec.select", NO_PARAMS,
           TENSORS(noise_tensor(trial, DT_BOOL, broadcast_dims(trial, dims)), x, y), 1);
  else
    run_op(trial, one_in(trial, 4) ? "exec.equal" : "exec.sub", NO_PARAMS,
           one_in(trial, 2) ? TENSORS(x, y) : TENSORS(y, x), 1);
}

static void table_of_16_bits(Trial *trial) {
  Tensor indices = noise_tensor(trial, DT_U16, random_dims(trial, 2, 30000));
  run_op(
      trial, "exec.gather", NO_PARAMS,
      TENSORS(noise_tensor(trial, DT_I16, INTS(1 << 16)), indices, scalar_tensor(trial, DT_I32, 0)),
      1);
}

static void table(Trial *trial) {
  int64_t count = pick_size(trial, 3000);
  Tensor x = tensor_of(DT_I8, INTS(count), random_bytes(trial, count));
  run_op(trial, "exec.map_bytes", NO_PARAMS,
         TENSORS(x, tensor_of(DT_U8, INTS(256), random_bytes(trial, 256))), 1);
}

TEST(functions_are_within_a_few_units) {
  int op_count = 0;
  while (nth_op(op_count)) op_count++;
  compare_all(op_count * COUNT_OF(dtypes), function);
}
TEST(activations_are_within_a_few_units) { compare_all(2 * ACTIVATION_COUNT, activation); }
TEST(casts_agree) { compare_all(COUNT_OF(dtypes) * COUNT_OF(dtypes), cast); }
TEST(every_half_is_widened_exactly) { compare_all(2, every_half); }

TEST(divisions_fail_alike) { compare_levels(60, failing_division); }
TEST(powers_are_within_a_few_units) { compare_levels(100, power); }
TEST(saturations_agree) { compare_levels(16, saturation); }
TEST(broadcasts_agree) { compare_levels(600, broadcasting); }
TEST(tables_of_16_bits_agree) { compare_levels(10, table_of_16_bits); }
TEST(tables_agree) { compare_levels(100, table); }

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(functions_are_within_a_few_units),
      cmocka_unit_test(activations_are_within_a_few_units),
      cmocka_unit_test(casts_agree),
      cmocka_unit_test(every_half_is_widened_exactly),
      cmocka_unit_test(divisions_fail_alike),
      cmocka_unit_test(powers_are_within_a_few_units),
      cmocka_unit_test(saturations_agree),
      cmocka_unit_test(broadcasts_agree),
      cmocka_unit_test(tables_of_16_bits_agree),
      cmocka_unit_test(tables_agree),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
