// Surviving `fork`, after which the child has one thread and whatever the others left in memory.
//
// Work that must not be copied half done holds forks off. Objects with threads or locks of their
// own register a function that resets them in the child.
#pragma once

#include "base/arena.h"

enum { FORK_PATIENCE_SECONDS = 5 };

typedef enum {
  HOLD_TO_THE_END,  // For work that is sure to end.
  HOLD_FOR_A_WHILE, // A fork goes ahead after FORK_PATIENCE_SECONDS.
} ForkHold;

// Holds may nest. The work in between must not unwind past its release, nor wait for a thread that
// has yet to take a hold.
void fork_hold(ForkHold kind);
void fork_release(ForkHold kind);

// Until the arena goes, each child calls `function(object)` before `fork` returns in it.
void fork_on_child(Arena *arena, void (*function)(void *), void *object);
// Starts at 1, and is one higher in a child than in its parent.
unsigned fork_generation(void);

// Guards brief changes to the lists that the whole process shares. No child inherits it locked.
void process_lock(void);
void process_unlock(void);
