// Running sums and products of the half types. Each total is rounded before it meets the next
// element, as in TensorFlow.
#include "kernels/routines.h"
#include "kernels/tuned/halves.h"

INLINE float widened(DType dtype, uint16_t half) {
  if (dtype == DT_F16) {
    Lanes bits = {half};
    return v_load_f16(&bits)[0];
  }
  return ((Floats)(Lanes){(int32_t)((uint32_t)half << 16)})[0];
}

INLINE uint16_t rounded(DType dtype, float x) {
  if (dtype == DT_BF16) return round_to_bf16(((Lanes)v_splat(x))[0]);
  uint16_t halves[LANES];
  v_store_f16(halves, v_splat(x));
  return halves[0];
}

#define DEFINE_SCAN(name, dtype, operator)                                                         \
  static void name##_##dtype(int64_t length, int64_t stride, void *to, const void *from) {         \
    uint16_t total = *(uint16_t *)to = *(const uint16_t *)from;                                    \
    for (int64_t i = 1; i < length; i++) {                                                         \
      float x = widened(DT_##dtype, ((const uint16_t *)from)[i * stride]);                         \
      total = rounded(DT_##dtype, widened(DT_##dtype, total) operator x);                          \
      ((uint16_t *)to)[i * stride] = total;                                                        \
    }                                                                                              \
  }
DEFINE_SCAN(sum, F16, +)
DEFINE_SCAN(sum, BF16, +)
DEFINE_SCAN(product, F16, *)
DEFINE_SCAN(product, BF16, *)

ScanRoutine LEVEL(half_scan)(const char *name, DType dtype) {
  if (!strcmp(name, "add")) return dtype == DT_F16 ? sum_F16 : sum_BF16;
  if (!strcmp(name, "mul")) return dtype == DT_F16 ? product_F16 : product_BF16;
  return NULL;
}
