// The threads of replicas. Unlike a pool's tasks, replicas wait for one another, so each needs a
// thread of its own. A crew starts one when none is idle, and keeps it from call to call.
#pragma once

#include "base/arena.h"

typedef struct Crew Crew;
typedef struct CrewThread CrewThread;

// Its threads, which must be idle by then, end when the arena goes.
Crew *crew_create(Arena *arena);
// Runs `task`, which must not unwind, under the caller's limits. NULL if no thread can be started.
// Several threads may call these two at once. A forked child gets threads of its own.
CrewThread *crew_start(Crew *crew, void (*task)(void *), void *argument);
// Waits for the end of the task.
void crew_finish(Crew *crew, CrewThread *thread);
