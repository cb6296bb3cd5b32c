#include "passes/common/safe_folding.h"

#include <math.h>

static int64_t stored_count(Attr constant) {
  return !constant || constant->is_splat ? 1 : dense_count(constant);
}

static double element(Attr constant, int64_t index) {
  return constant ? dense_float(constant, index % stored_count(constant)) : 1;
}

double largest_product(Attr a, Attr b, bool divides) {
  if ((a && !dense_count(a)) || (b && !dense_count(b))) return 0;
  double largest = 0;
  for (int64_t i = 0, count = max_int(stored_count(a), stored_count(b)); i < count; i++) {
    double size = fabs(divides ? element(a, i) / element(b, i) : element(a, i) * element(b, i));
    if (isnan(size)) return NAN;
    largest = fmax(largest, size);
  }
  return largest;
}

bool may_fold_scale(Attr bias, Attr factors, bool divides) {
  return is_safe_factor(largest_product(NULL, factors, divides)) &&
         (!bias || largest_product(bias, factors, divides) <= MAX_SCALED_BIAS);
}

bool may_fold_batch_mean(const Op *op) {
  Attr mean = value_dense(op_named(op, "mean")), variance = value_dense(op_named(op, "variance"));
  if (op_bool(op, "is_training") || !mean || !variance ||
      dense_count(mean) != dense_count(variance))
    return false;
  int64_t count = dense_count(mean) ? max_int(stored_count(mean), stored_count(variance)) : 0;
  for (int64_t i = 0; i < count; i++) {
    double deviation = sqrt(element(variance, i) + op_float(op, "epsilon"));
    if (!(fabs(element(mean, i)) <= MAX_FOLDED_SHIFT * deviation)) return false;
  }
  return true;
}
