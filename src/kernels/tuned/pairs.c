// Routines that do two operations on f32 in one pass. Each is rounded, as it would be by itself:
// the build keeps the compiler from contracting them.
#include "kernels/tuned/routine_template.h"

#define OF_add(a, b) ((a) + (b))
#define OF_sub(a, b) ((a) - (b))
#define OF_rsub(a, b) ((b) - (a))
#define OF_mul(a, b) ((a) * (b))
#define OF_min(a, b) (((a) <= (b)) | ((a) != (a)) ? (a) : (b))
#define OF_max(a, b) (((a) >= (b)) | ((a) != (a)) ? (a) : (b))

#define DEFINE_PAIR(inner, outer)                                                                  \
  INLINE float inner##_then_##outer(float a, float b, float c) {                                   \
    float between = OF_##inner(a, b);                                                              \
    return OF_##outer(between, c);                                                                 \
  }                                                                                                \
  DEFINE_ROUTINE(inner##_##outer, float, float, float,                                             \
                 inner##_then_##outer(a, ((const float *)second)[i], ((const float *)third)[i]))
#define LIST_PAIR(inner, outer) {DT_F32, #inner " " #outer, inner##_##outer},

#define AFTER(X, inner) X(inner, add) X(inner, sub) X(inner, rsub) X(inner, mul) X(inner, max)
#define PAIRS(X) AFTER(X, add) AFTER(X, sub) AFTER(X, mul) X(max, min)

PAIRS(DEFINE_PAIR) // NOLINT(misc-redundant-expression)

const NamedRoutine *LEVEL(pair_routines)(void) {
  static const NamedRoutine table[] = {PAIRS(LIST_PAIR){0}};
  return table;
}
