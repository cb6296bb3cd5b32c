// Routines that do two operations on f32 in one pass. Each is rounded, as it would be by itself:
// the build keeps the compiler from contracting them.
#include "kernels/tuned/routine_template.h"

#define OF_add(a, b) ((a) + (b))
#define OF_sub(a, b) ((a) - (b))
#define OF_rsub(a, b) ((b) - (a))
#define OF_mul(a, b) ((a) * (b))
#define OF_min(a, b) v_select(((a) <= (b)) | v_is_nan(a), a, b)
#define OF_max(a, b) v_select(((a) >= (b)) | v_is_nan(a), a, b)

#define DEFINE_PAIR(inner, outer)                                                                  \
  static void inner##_##outer(int64_t count, void *to, const void *first, const void *second,      \
                              const void *third) {                                                 \
    FOR_VECTORS(count, {                                                                           \
      Floats a = v_load_part((const float *)first + i, left);                                      \
      Floats b = v_load_part((const float *)second + i, left), between = OF_##inner(a, b);         \
      Floats c = v_load_part((const float *)third + i, left);                                      \
      v_store_part((float *)to + i, OF_##outer(between, c), left);                                 \
    });                                                                                            \
  }
#define LIST_PAIR(inner, outer) {DT_F32, #inner " " #outer, inner##_##outer},

#define AFTER(X, inner) X(inner, add) X(inner, sub) X(inner, rsub) X(inner, mul) X(inner, max)
#define PAIRS(X) AFTER(X, add) AFTER(X, sub) AFTER(X, mul) X(max, min)

PAIRS(DEFINE_PAIR)

const NamedRoutine *LEVEL(pair_routines)(void) {
  static const NamedRoutine table[] = {PAIRS(LIST_PAIR){0}};
  return table;
}
