// All that depends on Linux. The rest of the library keeps to POSIX, and to `memrchr`,
// which every C library of a POSIX system has.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

// Memory.

enum { HUGE_PAGE = 2 << 20 };

size_t physical_memory(void);
// For memory that is about to be filled: huge pages take far fewer faults.
void prefer_huge_pages(void *data, size_t size);
// Gives the whole pages within the range back, whose content is then lost. Returns their size.
size_t discard_pages(void *data, size_t size);
// Fills allocated memory with zeros, and its whole pages by giving them back.
void zero_lazily(void *data, size_t size);
// For a part of a mapped file, which is read again if it is touched.
void unload_pages(const void *data, size_t size);
// Gives the system what has been freed in the middle of the heap.
void return_free_memory(void);

// Threads.

// Those that this process may run on, but no more than its control group has the time of.
int allowed_processors(void);
// The lowest CPU quota of a control group and of those above it, in processors and rounded up; or
// INT_MAX. The files are a process's `cgroup` and `mountinfo`, as in /proc.
int processor_quota(const char *groups_path, const char *mounts_path);
// With a stack of 8 MiB, which musl would not give it. Returns 0 or an errno.
int start_thread(pthread_t *thread, void *(*body)(void *), void *argument);
bool is_initial_thread(void);
void name_thread(pthread_t thread, const char *name);
// Readers wait behind a writer that waits, so that they cannot starve it. musl has no such lock.
void init_fair_rwlock(pthread_rwlock_t *lock);

// Files.

// The folders in which each open file of this process has its descriptor as a name.
extern const char *const descriptor_folders[2];
// Whether `test` holds for `root` or for anything below it. Links are followed only at the root.
bool any_in_tree(const char *root,
                 bool (*test)(const void *state, const char *path, bool is_folder),
                 const void *state);
// Removes what it can of a folder, and follows no link.
void remove_tree(const char *root);
// Sets `path`, of PATH_MAX bytes, to the real path of this program. Sets errno on failure.
bool own_executable(char *path);
// Swaps two files or folders, atomically. Sets errno on failure.
bool exchange_paths(const char *a, const char *b);

// Arm's instructions for dot products of bytes, and for products of their matrices.
bool processor_has_arm_dotprod(void);
bool processor_has_arm_i8mm(void);
// For code that frees and allocates megabytes on each call: glibc then keeps them in between, and
// does not have their pages faulted in anew.
void expect_large_allocations(void);
