// Memory that is freed in bulk.
//
// Arenas form a tree: destroying one destroys its children. Allocation never returns NULL. When
// memory runs out it unwinds to the nearest `call_guarded`, whose caller destroys the root, so the
// code in between needs no checks and leaks nothing. One thread at a time may use an arena, and
// creating or destroying a child counts as a use of the parent.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct Arena Arena;

// `parent` may be NULL, for a root.
Arena *arena_create(Arena *parent);
void arena_destroy(Arena *arena);
// Frees what the arena holds, children included, and keeps its latest chunk for reuse.
void arena_reset(Arena *arena);

// Zeroed memory for `count` items, aligned for any scalar. The product is overflow-checked.
void *arena_alloc(Arena *arena, size_t count, size_t item_size);
// Uninitialised memory aligned to a cache line, for tensor data.
void *arena_alloc_data(Arena *arena, size_t size);
void *arena_copy(Arena *arena, const void *data, size_t size);

#define NEW(arena, T) ((T *)arena_alloc(arena, 1, sizeof(T)))
#define NEW_ARRAY(arena, T, count) ((T *)arena_alloc(arena, (size_t)(count), sizeof(T)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

// Calls `release(object)` when the arena is reset or destroyed, latest first. If memory runs out
// here, the object is released before unwinding.
void arena_defer(Arena *arena, void (*release)(void *), void *object);

// Makes `arena`, which must not hold `parent`, a child of that; or a root, for NULL.
void arena_set_parent(Arena *arena, Arena *parent);

// Calls `body(argument)`. Returns false if it has unwound, as it does when memory runs out.
bool call_guarded(void (*body)(void *), void *argument);
// Leaves the nearest `call_guarded`.
_Noreturn void unwind(void);
static inline _Noreturn void out_of_memory(void) { unwind(); }
