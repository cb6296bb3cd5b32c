// The routines of the functions on f32, and of the activations.
#include "kernels/tuned/functions.h"

#include <sleef.h>

typedef float Real;
typedef Floats Reals;
#define DTYPE DT_F32
#define COMPLEX_DTYPE DT_C64
#define SLEEF(name, ulps) SLEEF_FLOATS(name, ulps)
#define SLEEF_EXACT(name) SLEEF_FLOATS(name, )
#define r_exp v_exp
#define r_expm1 v_expm1
#define r_log v_log
#define r_log1p v_log1p
#define r_tanh v_tanh
#define r_erf v_erf
#define r_erfc v_erfc
#define r_log1p_of_fraction v_log1p_of_fraction

INLINE Floats r_pow(Floats x, Floats y) {
  Lanes vanishes = ((Lanes)x == 0) & (y > 0);
  Floats base = v_select(vanishes, v_splat(1), x);
  if (v_all_normal_positive(base) && !v_any(~(v_abs(y) < 256)))
    return v_select(vanishes, x, v_pow_of_normal(base, y));
  return SLEEF(pow, u10)(x, y);
}

#include "kernels/tuned/function_routines.h"

// clang-format off
#define FUNCTIONS(X)                                                                               \
  COMMON_FUNCTIONS(X) X(erfinv, v_erfinv(a))                                                       \
  X(swish, v_swish(a)) X(hard_sigmoid, v_hard_sigmoid(a)) X(hard_swish, v_hard_swish(a))           \
  X(gelu, v_gelu(a)) X(gelu_tanh, v_gelu_tanh(a))
// clang-format on

FUNCTIONS(DEFINE_FUNCTION)

const NamedRoutine *LEVEL(f32_functions)(void) {
  static const NamedRoutine table[] = {FUNCTIONS(LIST_FUNCTION) COMPLEX_FUNCTIONS, {0}};
  return table;
}
