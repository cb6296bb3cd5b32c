// The routines that convert elements. Integers wrap; floats saturate into integers, and NaN gives
// 0.
#include "kernels/tuned/halves.h"
#include "kernels/tuned/routine_template.h"

// clang-format off

// X(dtype, type, least, largest), with the further arguments.
#define WIDE_TARGETS(X, ...)                                                                       \
  X(F32, float, 0, 0, __VA_ARGS__) X(F64, double, 0, 0, __VA_ARGS__)                               \
  X(I16, int16_t, INT16_MIN, INT16_MAX, __VA_ARGS__) X(U16, uint16_t, 0, UINT16_MAX, __VA_ARGS__)  \
  X(I32, int32_t, INT32_MIN, INT32_MAX, __VA_ARGS__) X(U32, uint32_t, 0, UINT32_MAX, __VA_ARGS__)  \
  X(I64, int64_t, INT64_MIN, INT64_MAX, __VA_ARGS__) X(U64, uint64_t, 0, UINT64_MAX, __VA_ARGS__)  \
  X(BOOL, uint8_t, 0, 0, __VA_ARGS__)
#define TARGETS(X, ...)                                                                            \
  X(I8, int8_t, INT8_MIN, INT8_MAX, __VA_ARGS__) X(U8, uint8_t, 0, UINT8_MAX, __VA_ARGS__)         \
  WIDE_TARGETS(X, __VA_ARGS__)
#define PAIRS(X)                                                                                   \
  WIDE_TARGETS(X, F32, float) TARGETS(X, F64, double) TARGETS(X, I8, int8_t)                       \
  TARGETS(X, U8, uint8_t) TARGETS(X, I16, int16_t) TARGETS(X, U16, uint16_t)                       \
  TARGETS(X, I32, int32_t) TARGETS(X, U32, uint32_t) TARGETS(X, I64, int64_t)                      \
  TARGETS(X, U64, uint64_t)

// clang-format on

// The largest integer of a wide type has no float, and rounds up to the next power of two.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define DEFINE_CAST(to, To, least, largest, from, From)                                            \
  INLINE To convert_##from##_##to(From a) {                                                        \
    if (DT_##to == DT_BOOL) return a != 0;                                                         \
    if ((DT_##from != DT_F32 && DT_##from != DT_F64) || !(largest)) return (To)a;                  \
    From low = (From)(least), high = (From)(largest), inside = a > low ? a : low;                  \
    To whole = (To)(((inside < high) & (a == a)) ? inside : 0);                                    \
    return inside < high ? whole : (largest);                                                      \
  }                                                                                                \
  DEFINE_ROUTINE(cast_##from##_##to, To, From, From, convert_##from##_##to(a))
// NOLINTEND(bugprone-macro-parentheses)
PAIRS(DEFINE_CAST) // NOLINT(misc-redundant-expression,bugprone-signed-char-misuse)

// The compiler does better if the clamp and the narrowing are separate loops.
#define DEFINE_NARROWING(to, least, largest)                                                       \
  static void narrow_to_##to(int64_t count, void *result, const void *from, const void *b,         \
                             const void *c) {                                                      \
    enum { PART = 512 };                                                                           \
    _Alignas(64) int32_t whole[PART];                                                              \
    for (int64_t done = 0; done < count; done += PART) {                                           \
      int64_t part = min_int(PART, count - done);                                                  \
      FOR_VECTORS(part, {                                                                          \
        Floats x = v_load_part((const float *)from + done + i, left);                              \
        x = v_select(v_is_nan(x), v_zero(), v_clamp(x, least, largest));                           \
        v_store((float *)whole + i, (Floats) __builtin_convertvector(x, Lanes));                   \
      });                                                                                          \
      cast_I32_##to(part, (char *)result + done * dtype_size(DT_##to), whole, b, c);               \
    }                                                                                              \
  }
DEFINE_NARROWING(I8, INT8_MIN, INT8_MAX)
DEFINE_NARROWING(U8, 0, UINT8_MAX)

DEFINE_ROUTINE(widen_bf16, uint32_t, uint16_t, uint16_t, (uint32_t)a << 16)

DEFINE_ROUTINE(narrow_bf16, uint16_t, uint32_t, uint32_t, round_to_bf16(a))

static void widen_f16(int64_t count, void *to, const void *from, const void *b UNUSED,
                      const void *c UNUSED) {
  for (int64_t i = 0; i < count; i += LANES)
    v_store_part((float *)to + i, v_load_f16_part((const uint16_t *)from + i, count - i),
                 count - i);
}

static void narrow_f16(int64_t count, void *to, const void *from, const void *b UNUSED,
                       const void *c UNUSED) {
  for (int64_t i = 0; i < count; i += LANES) {
    uint16_t halves[LANES];
    v_store_f16(halves, v_load_part((const float *)from + i, count - i));
    copy_part((uint16_t *)to + i, halves, 2 * (count - i), sizeof halves);
  }
}

static void widen_complex(int64_t count, void *to, const void *from, const void *b, const void *c) {
  cast_F32_F64(2 * count, to, from, b, c);
}

static void narrow_complex(int64_t count, void *to, const void *from, const void *b,
                           const void *c) {
  cast_F64_F32(2 * count, to, from, b, c);
}

#define CASE(to, from) case (to)*DT_COUNT + (from)
#define PICK_CAST(to, To, least, largest, from, From)                                              \
  CASE(DT_##to, DT_##from) : return cast_##from##_##to;

Routine LEVEL(cast_routine)(DType to, DType from) {
  if (from == DT_BOOL) from = DT_U8;
  switch (to * DT_COUNT + from) {
    // clang-format off
    PAIRS(PICK_CAST)
    CASE(DT_I8, DT_F32): return narrow_to_I8;
    CASE(DT_U8, DT_F32): return narrow_to_U8;
    CASE(DT_F32, DT_F16): return widen_f16;
    CASE(DT_F16, DT_F32): return narrow_f16;
    CASE(DT_F32, DT_BF16): return widen_bf16;
    CASE(DT_BF16, DT_F32): return narrow_bf16;
    CASE(DT_C128, DT_C64): return widen_complex;
    CASE(DT_C64, DT_C128): return narrow_complex;
    default: return NULL;
    // clang-format on
  }
}
