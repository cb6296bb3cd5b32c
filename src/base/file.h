// Reading files and folders. Messages name the path.
#pragma once

#include "base/error.h"

// The content lasts as long as the arena, and no NUL follows it. It is a copy, unless the thread's
// job maps its files (file_log.h). A pipe is read to its end. It fails if the file changes
// meanwhile.
bool file_read(Arena *arena, const char *path, Str *content, Error *error);

// Maps a file that is not watched: the job has written it, or its caller answers for it. It may
// then be removed. The mapping stays with the arena.
bool own_file_map(Arena *arena, const char *path, Str *content, Error *error);

// These are for a file that a model brings with it. A pipe or a device, which might never end, is
// refused.
bool regular_file_read(Arena *arena, const char *path, Str *content, Error *error);
bool regular_file_size(const char *path, size_t *size, Error *error);
// Copies a part that lies within that size.
bool regular_file_copy(const char *path, size_t offset, size_t size, void *to, Error *error);

// If the address lies in a mapped file, that now lasts as long as `to`.
void file_move_mapping(Arena *to, const void *address);
// If `part` lies in a mapped file, its pages stop counting as the process's memory. They come back
// from the system's cache when they are read again.
void file_forget(Str part);

bool path_exists(const char *path);
bool path_is_folder(const char *path);
// Absolute, and without symbolic links. NULL if there is no such file.
char *real_path(Arena *arena, const char *path);
// What follows `folder`, a real path, in the real path of `path`: a slash, and the rest. Empty if
// there is no such file, or it lies elsewhere.
Str path_within(Arena *arena, const char *folder, const char *path);
// The names in a folder, each followed by a NUL, in sorted order. None if it cannot be read.
Strs folder_entries(Arena *arena, const char *path);
// The same, with those that start with a dot.
Strs all_folder_entries(Arena *arena, const char *path);
// The text after a UTF-8 byte order mark.
Str without_bom(Str text);
