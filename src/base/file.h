// Reading whole files, and writing them whole or not at all. Messages name the path.
#pragma once

#include <stdio.h>

#include "base/error.h"

// Maps a file until the arena goes. A pipe is read to its end instead. No NUL follows the content.
bool file_read(Arena *arena, const char *path, Str *content, Error *error);
// The same for a file that a model brings with it. A pipe or a device, which might never end, is
// refused.
bool regular_file_read(Arena *arena, const char *path, Str *content, Error *error);
// If `part` lies in a mapped file, its pages stop counting as the process's memory. They come back
// from the system's cache when they are read again.
void file_forget(Str part);
bool path_exists(const char *path);
bool path_is_folder(const char *path);
// The names in a folder, each followed by a NUL, in sorted order. None if it cannot be read.
Strs folder_entries(Arena *arena, const char *path);
// The text after a UTF-8 byte order mark.
Str without_bom(Str text);

// Output goes to a temporary file beside the target, and `output_commit` renames it. The temporary
// file is removed if the arena goes first. A device or a pipe is written directly.
typedef struct {
  FILE *stream;
  const char *path;
  char *target, *temporary;
} OutputFile;

OutputFile *output_open(Arena *arena, const char *path, Error *error);
// Also reports any earlier failure to write to `stream`.
bool output_commit(OutputFile *output, Error *error);
bool file_write(Arena *arena, const char *path, Str content, Error *error);
