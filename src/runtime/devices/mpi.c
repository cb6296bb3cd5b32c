#include "runtime/devices/mpi.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/fork.h"

#define LIBRARY "libmpi.so.40"
enum { THREAD_SERIALIZED = 2 };
// MPI counts in ints, so a long message goes in parts.
static const size_t MAX_PART_SIZE = 1 << 30;

// MPI belongs to the process, and can be started only once in it.
static struct {
  void *world, *bytes;
  int (*init_thread)(int *, char ***, int, int *);
  int (*finalize)(void);
  int (*comm_rank)(void *, int *);
  int (*comm_size)(void *, int *);
  int (*alltoall)(const void *, int, void *, void *, int, void *, void *);
  int (*isend)(const void *, int, void *, int, int, void *, void **);
  int (*irecv)(void *, int, void *, int, int, void *, void **);
  int (*waitall)(int, void **, void *);
  int rank, size;
  unsigned generation; // Of the process that started it.
  bool has_ended;
  Error error;
} mpi = {.size = 1};

// In place of the size of a message, from a rank that exits.
static const size_t FAREWELL = SIZE_MAX;

static bool trade_sizes(const size_t *sizes, size_t *theirs, Error *error) {
  if (mpi.has_ended) return fail(error, "a rank of MPI has exited");
  if (mpi.alltoall(sizes, sizeof *sizes, mpi.bytes, theirs, sizeof *sizes, mpi.bytes, mpi.world))
    return fail(error, "MPI has failed");
  for (int i = 0; i < mpi.size; i++)
    if (theirs[i] == FAREWELL) return mpi.has_ended = true, fail(error, "rank %d has exited", i);
  return true;
}

// The others learn of it at their next exchange, and so do not wait for it.
static void leave(void) {
  if (mpi.generation != fork_generation()) return;
  size_t *sizes = calloc(2 * (size_t)mpi.size, sizeof *sizes);
  if (!sizes) return;
  for (int i = 0; i < mpi.size; i++) sizes[i] = FAREWELL;
  trade_sizes(sizes, sizes + mpi.size, &(Error){0});
  free(sizes);
  mpi.finalize();
}

static bool load(Error *error) {
  const struct {
    const char *name;
    void *field;
  } symbols[] = {
      {"ompi_mpi_comm_world", (void *)&mpi.world},
      {"ompi_mpi_byte", (void *)&mpi.bytes},
      {"MPI_Init_thread", (void *)&mpi.init_thread},
      {"MPI_Finalize", (void *)&mpi.finalize},
      {"MPI_Comm_rank", (void *)&mpi.comm_rank},
      {"MPI_Comm_size", (void *)&mpi.comm_size},
      {"MPI_Alltoall", (void *)&mpi.alltoall},
      {"MPI_Isend", (void *)&mpi.isend},
      {"MPI_Irecv", (void *)&mpi.irecv},
      {"MPI_Waitall", (void *)&mpi.waitall},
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
    atexit(leave);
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

static int part_size(Str message, size_t start) {
  return (int)(message.size - start < MAX_PART_SIZE ? message.size - start : MAX_PART_SIZE);
}

bool mpi_exchange(Arena *arena, const Str *sent, Str *received, Error *error) {
  size_t *sizes = NEW_ARRAY(arena, size_t, 2 * mpi.size), *their_sizes = sizes + mpi.size;
  for (int i = 0; i < mpi.size; i++) sizes[i] = sent[i].size;
  if (!trade_sizes(sizes, their_sizes, error)) return false;
  // Nothing may unwind once a transfer is under way, so all memory is taken first.
  size_t most_parts = 0;
  for (int i = 0; i < mpi.size; i++) {
    received[i] =
        i == mpi.rank ? sent[i] : (Str){arena_alloc_data(arena, their_sizes[i]), their_sizes[i]};
    most_parts += ((sizes[i] + their_sizes[i]) / MAX_PART_SIZE) + 2;
  }
  void **requests = NEW_ARRAY(arena, void *, most_parts);
  int count = 0, status = 0;
  for (int i = 0; i < mpi.size; i++) {
    for (size_t at = 0; i != mpi.rank && at < received[i].size; at += MAX_PART_SIZE)
      status |= mpi.irecv((char *)received[i].data + at, part_size(received[i], at), mpi.bytes, i,
                          0, mpi.world, &requests[count++]);
    for (size_t at = 0; i != mpi.rank && at < sent[i].size; at += MAX_PART_SIZE)
      status |= mpi.isend(sent[i].data + at, part_size(sent[i], at), mpi.bytes, i, 0, mpi.world,
                          &requests[count++]);
  }
  return !(status || mpi.waitall(count, requests, NULL)) || fail(error, "MPI has failed");
}

bool mpi_all_gather(Arena *arena, Str own, Str *all, Error *error) {
  Str *sent = NEW_ARRAY(arena, Str, mpi.size);
  for (int i = 0; i < mpi.size; i++) sent[i] = own;
  return mpi_exchange(arena, sent, all, error);
}
