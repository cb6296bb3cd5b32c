#include "base/arena.h"

#include <setjmp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena_ranges.h"
#include "base/limits.h"
#include "base/system.h"

// Under AddressSanitizer every allocation is its own chunk, so that overruns are seen.
#ifdef TRESTLE_SANITIZE
enum { IS_SANITIZED = true };
#else
enum { IS_SANITIZED = false };
#endif

// Chunks grow with their arena. From HUGE_TOTAL on they lie on huge pages, which are far quicker to
// fill and to read, and which a small arena would leave mostly empty.
enum {
  FIRST_CHUNK = 2 << 10,
  PLAIN_CHUNK = 256 << 10,
  HUGE_TOTAL = 2 << 20,
  HUGE_CHUNK = 32 << 20
};
enum { SCALAR_ALIGNMENT = 8, CACHE_LINE = 64 };

typedef struct Chunk {
  struct Chunk *next;
  size_t size;
  size_t discarded; // Of its bytes, those that have gone back to the system.
  Budget *budget;
} Chunk;

typedef struct Cleanup {
  struct Cleanup *next;
  void (*release)(void *);
  void *object;
} Cleanup;

struct Arena {
  uintptr_t cursor, end;
  size_t total;  // Of all its chunks.
  Chunk *shared; // Chunks that small allocations are cut from, the current one first.
  Chunk *large;  // One allocation each.
  Cleanup *cleanups;
  Arena *first_child, *next_sibling, **back;
};

static _Thread_local jmp_buf *innermost_guard;

bool call_guarded(void (*body)(void *), void *argument) {
  jmp_buf guard;
  jmp_buf *outer = innermost_guard;
  if (setjmp(guard)) {
    innermost_guard = outer;
    return false;
  }
  innermost_guard = &guard;
  body(argument);
  innermost_guard = outer;
  return true;
}

void unwind(void) {
  // Every entry of the public API sets a guard. Only tests and the generator run without one.
  if (!innermost_guard) abort();
  longjmp(*innermost_guard, 1);
}

static void leave_parent(Arena *arena) {
  if (arena->back) *arena->back = arena->next_sibling;
  if (arena->next_sibling) arena->next_sibling->back = arena->back;
}

void arena_set_parent(Arena *arena, Arena *parent) {
  leave_parent(arena);
  arena->back = NULL;
  if (!parent) return;
  arena->next_sibling = parent->first_child;
  if (arena->next_sibling) arena->next_sibling->back = &arena->next_sibling;
  arena->back = &parent->first_child;
  parent->first_child = arena;
}

Arena *arena_create(Arena *parent) {
  Arena *arena = calloc(1, sizeof *arena);
  if (!arena) out_of_memory();
  if (parent) arena_set_parent(arena, parent);
  return arena;
}

static void free_chunks(Chunk *chunk) {
  while (chunk) {
    Chunk *next = chunk->next;
    charged_free(chunk, sizeof(Chunk) + chunk->size - chunk->discarded, chunk->budget);
    chunk = next;
  }
}

static void run_cleanups(Arena *arena) {
  while (arena->cleanups) {
    Cleanup cleanup = *arena->cleanups;
    free(arena->cleanups);
    arena->cleanups = cleanup.next;
    cleanup.release(cleanup.object);
  }
}

void arena_reset(Arena *arena) {
  run_cleanups(arena);
  while (arena->first_child) arena_destroy(arena->first_child);
  free_chunks(arena->large);
  arena->large = NULL;
  if (arena->shared && arena->shared->size > PLAIN_CHUNK) {
    free_chunks(arena->shared);
    arena->shared = NULL;
    arena->cursor = arena->end = 0;
  }
  arena->total = 0;
  if (arena->shared) {
    free_chunks(arena->shared->next);
    arena->shared->next = NULL;
    arena->cursor = (uintptr_t)(arena->shared + 1);
  }
}

void arena_destroy(Arena *arena) {
  if (!arena) return;
  arena_reset(arena);
  free_chunks(arena->shared);
  leave_parent(arena);
  free(arena);
}

static char *add_chunk(Arena *arena, Chunk **list, size_t size) {
  Budget *budget;
  bool is_huge = !IS_SANITIZED && size >= HUGE_TOTAL && size < PTRDIFF_MAX / 2;
  // A large allocation's last page is better small if it would stay mostly empty.
  bool ends_small = list == &arena->large && size % HUGE_PAGE < HUGE_PAGE / 2;
  size_t asked = size;
  if (is_huge)
    size = (size + sizeof(Chunk) + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE - sizeof(Chunk);
  Chunk *chunk = charged_alloc(size < PTRDIFF_MAX ? sizeof(Chunk) + size : size,
                               is_huge ? HUGE_PAGE : 1, &budget);
  if (is_huge) prefer_huge_pages(chunk, ends_small ? asked : sizeof(Chunk) + size);
  *chunk = (Chunk){*list, size, 0, budget};
  *list = chunk;
  arena->total += size;
  return (char *)(chunk + 1);
}

static size_t padding_at(uintptr_t address, size_t alignment) { return -address & (alignment - 1); }

static size_t next_chunk_size(const Arena *arena) {
  if (arena->total >= HUGE_TOTAL) return arena->total < HUGE_CHUNK ? arena->total : HUGE_CHUNK;
  if (!arena->shared) return FIRST_CHUNK;
  return 2 * arena->shared->size < PLAIN_CHUNK ? 2 * arena->shared->size : PLAIN_CHUNK;
}

static void *allocate(Arena *arena, size_t size, size_t alignment) {
  size_t room = arena->end - arena->cursor;
  if (room < alignment || room - alignment < size || (IS_SANITIZED && size)) {
    if ((IS_SANITIZED && size) || (size > PLAIN_CHUNK / 16 && size > next_chunk_size(arena) / 4)) {
      size_t slack = alignment > SCALAR_ALIGNMENT ? alignment : 0;
      char *start = add_chunk(arena, &arena->large, size < PTRDIFF_MAX ? size + slack : size);
      return start + padding_at((uintptr_t)start, alignment);
    }
    size_t chunk_size = next_chunk_size(arena);
    arena->cursor = (uintptr_t)add_chunk(
        arena, &arena->shared, chunk_size < size + alignment ? size + alignment : chunk_size);
    arena->end = arena->cursor + arena->shared->size;
  }
  uintptr_t start = arena->cursor + padding_at(arena->cursor, alignment);
  arena->cursor = start + size;
  return (char *)arena->shared + (start - (uintptr_t)arena->shared);
}

void *arena_alloc(Arena *arena, size_t count, size_t item_size) {
  size_t size;
  if (__builtin_mul_overflow(count, item_size, &size)) out_of_memory();
  return memset(allocate(arena, size, SCALAR_ALIGNMENT), 0, size);
}

void *arena_alloc_data(Arena *arena, size_t size) { return allocate(arena, size, CACHE_LINE); }

void *arena_copy(Arena *arena, const void *data, size_t size) {
  void *copy = allocate(arena, size, SCALAR_ALIGNMENT);
  return size ? memcpy(copy, data, size) : copy;
}

void arena_defer(Arena *arena, void (*release)(void *), void *object) {
  Cleanup *cleanup = malloc(sizeof *cleanup);
  if (!cleanup) {
    release(object);
    out_of_memory();
  }
  *cleanup = (Cleanup){arena->cleanups, release, object};
  arena->cleanups = cleanup;
}

// Ranges (arena_ranges.h).

size_t arena_size(const Arena *arena) { return arena->total; }

static bool chunk_holds(const Chunk *chunk, const void *address) {
  return (uintptr_t)address - (uintptr_t)(chunk + 1) < chunk->size;
}

static void discard(Chunk *chunk, const char *start, const char *end) {
  enum { WORTH_DISCARDING = 16 << 10 };
  if (end - start < WORTH_DISCARDING) return;
  size_t size = discard_pages((char *)start, (size_t)(end - start));
  chunk->discarded += size;
  budget_credit(chunk->budget, size);
}

// The position of the first range that does not start before `address`.
static int first_range_from(Strs ranges, const void *address) {
  int low = 0, high = ranges.count;
  while (low < high) {
    int middle = low + (high - low) / 2;
    if ((uintptr_t)ranges.items[middle].data < (uintptr_t)address)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static void move_chunks(Arena *to, Chunk **link, Strs ranges) {
  for (Chunk *chunk; (chunk = *link);) {
    const char *start = (const char *)(chunk + 1), *unused = start;
    for (int i = first_range_from(ranges, start);
         i < ranges.count && chunk_holds(chunk, ranges.items[i].data); i++) {
      discard(chunk, unused, ranges.items[i].data);
      unused = ranges.items[i].data + ranges.items[i].size;
    }
    if (unused == start) {
      link = &chunk->next;
      continue;
    }
    discard(chunk, unused, start + chunk->size);
    *link = chunk->next;
    chunk->next = to->large;
    to->large = chunk;
  }
}

static void move_all_chunks(Arena *to, Arena *from, Strs ranges) {
  move_chunks(to, &from->shared, ranges);
  move_chunks(to, &from->large, ranges);
  for (Arena *child = from->first_child; child; child = child->next_sibling)
    move_all_chunks(to, child, ranges);
}

static void run_all_cleanups(Arena *arena) {
  run_cleanups(arena);
  for (Arena *child = arena->first_child; child; child = child->next_sibling)
    run_all_cleanups(child);
}

void arena_destroy_but_for(Arena *arena, Strs ranges, Arena *heir) {
  run_all_cleanups(arena);
  move_all_chunks(heir, arena, ranges);
  arena_destroy(arena);
}

static Chunk *inherited_chunk(const Arena *heir, const void *address) {
  Chunk *chunk = heir->large;
  while (chunk && !chunk_holds(chunk, address)) chunk = chunk->next;
  return chunk;
}

bool arena_has_inherited(const Arena *heir, const void *address) {
  return inherited_chunk(heir, address) != NULL;
}

void arena_discard(Arena *heir, Str range) {
  discard(inherited_chunk(heir, range.data), range.data, range.data + range.size);
}
