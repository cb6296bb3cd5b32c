// Sorts, selections and searches. order_template.h has the algorithms.
#include "kernels/order.h"

#include "kernels/tuned/vector.h"

enum { KEY_BLOCK = 1024, SCREENED_KEYS = 64, MAX_SHORT_ROW = 96 };

typedef struct {
  const ArgSort *sort;
  char *scratch;
} Sorting;

static bool selects(const ArgSort *sort) { return sort->kept * 16 <= sort->length; }

static int64_t row_scratch(const ArgSort *sort) {
  int64_t keys = selects(sort) ? 2 * sort->kept : 5 * sort->length + 16;
  return round_up(keys * (int64_t)dtype_size(sort->dtype), 64);
}

// The first number in the order has the least key. Both zeros have one key, and so have all NaNs.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define DEFINE_KEYS(bits, Unsigned, Signed, INFINITY_BITS)                                         \
  static void make_keys_##bits(DType dtype, bool is_descending, bool nan_is_last, int64_t count,   \
                               const void *input, Unsigned *keys) {                                \
    const Unsigned *numbers = input, sign = (Unsigned)1 << ((bits)-1);                             \
    const Unsigned nan = nan_is_last ? (Unsigned)-1 : 0;                                           \
    const Unsigned flip =                                                                          \
        (dtype_class(dtype) == CLASS_UNSIGNED ? 0 : sign) ^ -(Unsigned)is_descending;              \
    if (!dtype_is_float(dtype)) {                                                                  \
      SIMD for (int64_t i = 0; i < count; i++) keys[i] = numbers[i] ^ flip;                        \
      return;                                                                                      \
    }                                                                                              \
    SIMD for (int64_t i = 0; i < count; i++) {                                                     \
      Unsigned magnitude = numbers[i] & ~sign;                                                     \
      Unsigned key = ((Signed)numbers[i] < 0 ? -magnitude : magnitude) ^ flip;                     \
      keys[i] = (Signed)magnitude > (INFINITY_BITS) ? nan : key;                                   \
    }                                                                                              \
  }
// NOLINTEND(bugprone-macro-parentheses)
DEFINE_KEYS(32, uint32_t, int32_t, 0x7f800000)
DEFINE_KEYS(64, uint64_t, int64_t, INT64_C(0x7ff0000000000000))

#define Key uint32_t
#define Item uint64_t
#define NAME(name) name##_32
#include "kernels/tuned/order_template.h"
#undef Key
#undef Item
#undef NAME

#define Key uint64_t
#define Item unsigned __int128
#define NAME(name) name##_64
#include "kernels/tuned/order_template.h" // NOLINT(readability-duplicate-include)

#define BY_SIZE(dtype, name) (dtype_size(dtype) == 4 ? name##_32 : name##_64)

size_t LEVEL(arg_sort_scratch)(const Cpu *cpu, const ArgSort *sort) {
  return min_int(thread_pool_size(cpu->pool), sort->rows) * row_scratch(sort);
}

void LEVEL(arg_sort)(const Cpu *cpu, const ArgSort *sort, void *scratch) {
  parallel_ranges(cpu->pool, sort->rows, sort->length * (selects(sort) ? 8 : 128),
                  BY_SIZE(sort->dtype, sort_rows), &(Sorting){sort, scratch});
}

void LEVEL(arg_max)(const Cpu *cpu, const ArgMax *search) {
  int64_t size = search->length * search->inner, strips = divide_up(search->inner, KEY_BLOCK);
  ParallelRange range = BY_SIZE(search->dtype, arg_max_columns);
  if (search->inner == 1 && size >= 32)
    range = BY_SIZE(search->dtype, arg_max_long_rows);
  else if (search->inner < 8 && size <= KEY_BLOCK)
    range = BY_SIZE(search->dtype, arg_max_short_rows);
  parallel_ranges(cpu->pool, search->outer * strips, 8 * size / strips, range, (void *)search);
}

// Several searches advance together, without a branch, so that their loads overlap. Where the
// values are many and in order too, one walk along the row finds them all.
enum { SEARCHES = 8 };

// NOLINTBEGIN(bugprone-macro-parentheses): `T` is a type.
#define DEFINE_SEARCH(dtype, T)                                                                    \
  INLINE bool is_in_order_##dtype(const T *numbers, int64_t count) {                               \
    bool holds = numbers[0] == numbers[0]; /* NOLINT(misc-redundant-expression) */                 \
    for (int64_t i = 1; i < count && holds; i++) holds = numbers[i - 1] <= numbers[i];             \
    return holds;                                                                                  \
  }                                                                                                \
  INLINE void search_row_##dtype(bool is_right, const T *sorted, int64_t length, const T *values,  \
                                 int64_t count, int64_t *positions) {                              \
    if (length <= 4 * count && is_in_order_##dtype(values, count) &&                               \
        is_in_order_##dtype(sorted, length)) {                                                     \
      for (int64_t i = 0, at = 0; i < count; positions[i++] = at)                                  \
        while (at < length && (is_right ? sorted[at] <= values[i] : sorted[at] < values[i])) at++; \
      return;                                                                                      \
    }                                                                                              \
    for (int64_t first = 0; first < count; first += SEARCHES) {                                    \
      int64_t lows[SEARCHES] = {0};                                                                \
      T own[SEARCHES];                                                                             \
      UNROLL for (int i = 0; i < SEARCHES; i++) own[i] = values[min_int(first + i, count - 1)];    \
      for (int64_t size = length + 1, half; (half = size / 2); size -= half) {                     \
        UNROLL for (int i = 0; i < SEARCHES; i++) {                                                \
          T pivot = sorted[lows[i] + half - 1];                                                    \
          lows[i] += half & -(int64_t)(is_right ? !(pivot > own[i]) : pivot < own[i]);             \
        }                                                                                          \
      }                                                                                            \
      memcpy(positions + first, lows, min_int(SEARCHES, count - first) * sizeof *lows);            \
    }                                                                                              \
  }                                                                                                \
  static void search_##dtype(void *context, int64_t start, int64_t end, int slot UNUSED) {         \
    const SortedSearch *search = context;                                                          \
    for (int64_t count; start < end; start += count) {                                             \
      const T *sorted = (const T *)search->sorted + start / search->count * search->length;        \
      const T *values = (const T *)search->values + start;                                         \
      count = min_int(end - start, search->count - start % search->count);                         \
      if (search->is_right)                                                                        \
        search_row_##dtype(true, sorted, search->length, values, count,                            \
                           search->positions + start);                                             \
      else                                                                                         \
        search_row_##dtype(false, sorted, search->length, values, count,                           \
                           search->positions + start);                                             \
    }                                                                                              \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define SEARCHED_TYPES(X)                                                                          \
  X(F32, float) X(I32, int32_t) X(U32, uint32_t) X(F64, double) X(I64, int64_t) X(U64, uint64_t)
SEARCHED_TYPES(DEFINE_SEARCH)

void LEVEL(search_sorted)(const Cpu *cpu, const SortedSearch *search) {
#define RUN(own, T)                                                                                \
  if (search->dtype == DT_##own)                                                                   \
    parallel_ranges(cpu->pool, search->rows * search->count, 200, search_##own, (void *)search);
  SEARCHED_TYPES(RUN)
}
