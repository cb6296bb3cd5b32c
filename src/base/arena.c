#include "base/arena.h"

#include <setjmp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/limits.h"

// Under AddressSanitizer every allocation is its own chunk, so that overruns are seen.
#ifdef TRESTLE_SANITIZE
enum { LARGEST_SHARED = 0 };
#else
enum { LARGEST_SHARED = 16 << 10 };
#endif
enum { FIRST_CHUNK = 2 << 10, LARGEST_CHUNK = 256 << 10, SCALAR_ALIGNMENT = 8, CACHE_LINE = 64 };

typedef struct Chunk {
  struct Chunk *next;
  size_t size;
  Budget *budget;
} Chunk;

typedef struct Cleanup {
  struct Cleanup *next;
  void (*release)(void *);
  void *object;
} Cleanup;

struct Arena {
  uintptr_t cursor, end;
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

void out_of_memory(void) {
  // Every entry of the public API sets a guard. Only tests and the generator run without one.
  if (!innermost_guard) abort();
  longjmp(*innermost_guard, 1);
}

Arena *arena_create(Arena *parent) {
  Arena *arena = calloc(1, sizeof *arena);
  if (!arena) out_of_memory();
  if (parent) {
    arena->next_sibling = parent->first_child;
    if (arena->next_sibling) arena->next_sibling->back = &arena->next_sibling;
    arena->back = &parent->first_child;
    parent->first_child = arena;
  }
  return arena;
}

static void free_chunks(Chunk *chunk) {
  while (chunk) {
    Chunk *next = chunk->next;
    charged_free(chunk, sizeof(Chunk) + chunk->size, chunk->budget);
    chunk = next;
  }
}

void arena_reset(Arena *arena) {
  while (arena->cleanups) {
    Cleanup cleanup = *arena->cleanups;
    free(arena->cleanups);
    arena->cleanups = cleanup.next;
    cleanup.release(cleanup.object);
  }
  while (arena->first_child) arena_destroy(arena->first_child);
  free_chunks(arena->large);
  arena->large = NULL;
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
  if (arena->back) *arena->back = arena->next_sibling;
  if (arena->next_sibling) arena->next_sibling->back = arena->back;
  free(arena);
}

static char *add_chunk(Chunk **list, size_t size) {
  Budget *budget;
  Chunk *chunk = charged_alloc(size < PTRDIFF_MAX ? sizeof(Chunk) + size : size, 1, &budget);
  *chunk = (Chunk){*list, size, budget};
  *list = chunk;
  return (char *)(chunk + 1);
}

static size_t padding_at(uintptr_t address, size_t alignment) { return -address & (alignment - 1); }

static void *allocate(Arena *arena, size_t size, size_t alignment) {
  if (size > LARGEST_SHARED) {
    size_t slack = alignment > SCALAR_ALIGNMENT ? alignment : 0;
    char *start = add_chunk(&arena->large, size < PTRDIFF_MAX ? size + slack : size);
    return start + padding_at((uintptr_t)start, alignment);
  }
  if (arena->end - arena->cursor < size + alignment) {
    size_t chunk_size = arena->shared ? 2 * arena->shared->size : FIRST_CHUNK;
    if (chunk_size > LARGEST_CHUNK) chunk_size = LARGEST_CHUNK;
    if (chunk_size < size + alignment) chunk_size = size + alignment;
    arena->cursor = (uintptr_t)add_chunk(&arena->shared, chunk_size);
    arena->end = arena->cursor + chunk_size;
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
