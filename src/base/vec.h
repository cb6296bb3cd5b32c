// Lists that serve both as views and as growable arrays.
//
// A zeroed list is empty. A list with no capacity borrows its items, and the first push copies them
// into the arena.
#pragma once

#include <stdint.h>

#include "base/arena.h"

#define Vec(T)                                                                                     \
  struct {                                                                                         \
    __typeof__(T) *items;                                                                          \
    int count, capacity;                                                                           \
  }

// A borrowed list of the given items, which lives until the end of the enclosing block.
#define LIST_OF(List, T, ...)                                                                      \
  ((List){(T[]){__VA_ARGS__}, (int)(sizeof((T[]){__VA_ARGS__}) / sizeof(T)), 0})
// A borrowed list of `length` items of `list`, from `start`.
#define SUBLIST(list, start, length)                                                               \
  ((__typeof__(list)){(length) ? (list).items + (start) : NULL, length, 0})

#define vec_push(arena, list, ...)                                                                 \
  do {                                                                                             \
    __typeof__(*(list)->items) pushed_ = __VA_ARGS__;                                              \
    if ((list)->count >= (list)->capacity)                                                         \
      (list)->items =                                                                              \
          vec_grow(arena, (list)->items, (list)->count, &(list)->capacity, sizeof pushed_);        \
    (list)->items[(list)->count++] = pushed_;                                                      \
  } while (0)

#define vec_extend(arena, list, more)                                                              \
  do {                                                                                             \
    __typeof__(more) more_ = (more);                                                               \
    for (int at_ = 0; at_ < more_.count; at_++) vec_push(arena, list, more_.items[at_]);           \
  } while (0)

#define vec_pop(list) ((list)->items[--(list)->count])
#define vec_last(list) ((list).items[(list).count - 1])

// The comma operator drops a qualifier.
#define MUTABLE_TYPE_OF(value) __typeof__(((void)0, (value)))

// Runs the body with `item` set to a copy of each item that the list held at the start.
// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name that the macro declares.
#define FOR_EACH(item, list)                                                                       \
  for (MUTABLE_TYPE_OF(list) item##_list = (list), *item##_once = &item##_list; item##_once;       \
       item##_once = NULL)                                                                         \
    for (__typeof__(*item##_list.items) item, *item##_at = item##_list.items;                      \
         item##_list.count-- > 0 && (item = *item##_at++, (void)item, true);)
// NOLINTEND(bugprone-macro-parentheses)

void *vec_grow(Arena *arena, const void *items, int count, int *capacity, size_t item_size);

typedef Vec(int64_t) Ints;
#define INTS(...) LIST_OF(Ints, int64_t, __VA_ARGS__)
#define NO_INTS ((Ints){0})

bool ints_equal(Ints a, Ints b);
bool ints_are_all(Ints list, int64_t value);
// -1 if it is absent.
int ints_position(Ints list, int64_t value);
bool ints_contain(Ints list, int64_t value);
// A list of `count` copies of `value`.
Ints ints_filled(Arena *arena, int count, int64_t value);
Ints ints_copy(Arena *arena, Ints list);

static inline int64_t min_int(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max_int(int64_t a, int64_t b) { return a > b ? a : b; }
// For a >= 0 and b > 0.
static inline int64_t divide_up(int64_t a, int64_t b) { return a / b + (a % b != 0); }
static inline int64_t round_up(int64_t a, int64_t b) { return divide_up(a, b) * b; }
