#include "runtime/devices/mpi.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/fork.h"

#define LIBRARY "libmpi.so.40"
enum { THREAD_SERIALIZED = 2 };

// MPI belongs to the process, and can be started only once in it.
static struct {
  void *world, *bytes;
  int (*init_thread)(int *, char ***, int, int *);
  int (*finalize)(void);
  int (*comm_rank)(void *, int *);
  int (*comm_size)(void *, int *);
  int (*allgather)(const void *, int, void *, void *, int, void *, void *);
  int (*allgatherv)(const void *, int, void *, void *, const int *, const int *, void *, void *);
  int rank, size;
  unsigned generation; // Of the process that started it.
  Error error;
} mpi = {.size = 1};

// A rank that fails leaves without a word, which makes the launcher end the others.
static void leave(int status, void *unused UNUSED) {
  if (!status && mpi.generation == fork_generation()) mpi.finalize();
}

static bool load(Error *error) {
  const struct {
    const char *name;
    void *field;
  } symbols[] = {
      {"ompi_mpi_comm_world", (void *)&mpi.world},   {"ompi_mpi_byte", (void *)&mpi.bytes},
      {"MPI_Init_thread", (void *)&mpi.init_thread}, {"MPI_Finalize", (void *)&mpi.finalize},
      {"MPI_Comm_rank", (void *)&mpi.comm_rank},     {"MPI_Comm_size", (void *)&mpi.comm_size},
      {"MPI_Allgather", (void *)&mpi.allgather},     {"MPI_Allgatherv", (void *)&mpi.allgatherv},
  };
  void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_GLOBAL);
  for (int i = 0; i < COUNT_OF(symbols); i++) {
    void *address = library ? dlsym(library, symbols[i].name) : NULL;
    if (!address) return fail(error, "--mpi needs Open MPI, and its " LIBRARY " cannot be loaded");
    memcpy(symbols[i].field, (const void *)&address, sizeof address);
  }
  return true;
}

static void start(void) {
  int level;
  mpi.generation = fork_generation();
  if (!load(&mpi.error)) return;
  if (mpi.init_thread(NULL, NULL, THREAD_SERIALIZED, &level) || level < THREAD_SERIALIZED ||
      mpi.comm_rank(mpi.world, &mpi.rank) || mpi.comm_size(mpi.world, &mpi.size))
    fail(&mpi.error, "MPI does not start");
  else
    on_exit(leave, NULL);
}

bool mpi_start(Error *error) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start);
  if (mpi.generation != fork_generation())
    return fail(error, "MPI was started before a fork, and does not work in the child");
  *error = mpi.error;
  return !error->message[0];
}

int mpi_rank(void) { return mpi.rank; }
int mpi_size(void) { return mpi.size; }

bool mpi_all_gather(Arena *arena, Str own, Str *all, Error *error) {
  size_t *sizes = NEW_ARRAY(arena, size_t, mpi.size), total = 0;
  int *counts = NEW_ARRAY(arena, int, mpi.size), *starts = NEW_ARRAY(arena, int, mpi.size);
  if (mpi.allgather(&own.size, sizeof own.size, mpi.bytes, sizes, sizeof own.size, mpi.bytes,
                    mpi.world))
    return fail(error, "MPI has failed");
  for (int i = 0; i < mpi.size; i++) {
    starts[i] = (int)total;
    counts[i] = (int)sizes[i];
    total += sizes[i];
    if (total > INT_MAX) return fail(error, "the ranks exchange more than 2 GiB at once");
  }
  char *data = arena_alloc_data(arena, total);
  if (mpi.allgatherv(own.data, (int)own.size, mpi.bytes, data, counts, starts, mpi.bytes,
                     mpi.world))
    return fail(error, "MPI has failed");
  for (int i = 0; i < mpi.size; i++) all[i] = (Str){data + starts[i], sizes[i]};
  return true;
}
