// The routines of the functions on f64.
#include "kernels/tuned/vector.h"

#include <sleef.h>

typedef double Real;
typedef Doubles Reals;
#define DTYPE DT_F64
#define COMPLEX_DTYPE DT_C128
#define SLEEF(name, ulps) SLEEF_DOUBLES(name, ulps)
#define SLEEF_EXACT(name) SLEEF_DOUBLES(name, )
#define r_exp SLEEF(exp, u10)
#define r_log SLEEF(log, u35)
#define r_tanh SLEEF(tanh, u35)
#define r_erf SLEEF(erf, u10)
#define r_erfc SLEEF(erfc, u15)
#define r_log1p_of_fraction SLEEF(log1p, u10)
#define r_expm1(x) within(700, expm1, x, SLEEF(expm1, u10)(x))
#define r_log1p(x) within(1e300, log1p, x, SLEEF(log1p, u10)(x))

// SLEEF's overflows a little before the largest double.
INLINE Reals r_pow(Reals x, Reals y) {
  Reals power = SLEEF(pow, u10)(x, y);
  if (__builtin_expect(v_any((Lanes)((power == INFINITY) | (power == -INFINITY))), 0))
    for (size_t i = 0; i < sizeof power / sizeof(Real); i++) power[i] = pow(x[i], y[i]);
  return power;
}

#include "kernels/tuned/function_routines.h"

COMMON_FUNCTIONS(DEFINE_FUNCTION)

const NamedRoutine *LEVEL(f64_functions)(void) {
  static const NamedRoutine table[] = {COMMON_FUNCTIONS(LIST_FUNCTION) COMPLEX_FUNCTIONS, {0}};
  return table;
}
