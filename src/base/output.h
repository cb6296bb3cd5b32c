// Writing files whole or not at all. Messages name the path.
//
// Output goes to a temporary file beside the target, and `output_commit` renames it. It takes on
// the mode and, where that is allowed, the owner of the file that it replaces. Symbolic links are
// followed, and stay. A device or a pipe is written directly, and so is an open descriptor, from
// where it stands: "-" for standard output, /dev/stdout, /dev/fd/3.
#pragma once

#include <stdio.h>

#include "base/error.h"

typedef struct {
  FILE *stream;
  const char *path;
  char *target, *temporary;
} OutputFile;

// The temporary file is removed if the arena goes before the commit.
OutputFile *output_open(Arena *arena, const char *path, Error *error);
// These two also report any earlier failure to write to `stream`. All three fail if a file that the
// job has mapped has changed, since the output may then be wrong.
bool output_flush(OutputFile *output, Error *error);
bool output_commit(OutputFile *output, Error *error);
bool file_write(Arena *arena, const char *path, Str content, Error *error);

// Removes the latest temporary file. It is for a signal handler that ends the process.
void output_abandon(void);

// Whether it would be written with no temporary file.
bool output_is_direct(Arena *arena, const char *path);
// If writing to the path would write to standard output, all else that the process prints there
// goes to standard error from now on.
void reserve_stdout_if_output(Arena *arena, const char *path);
// Whether to write `path` would change the regular file `source`, under whatever name, or make a
// file of that name. If `source` is a folder, the same for anything within it.
bool output_lies_on(Arena *arena, const char *path, const char *source);

// A folder is filled under a temporary name, and then takes the place of any old one in one step.
typedef struct {
  Arena *arena;
  const char *path, *target;
  const char *temporary; // The folder to fill. It is removed when the arena goes.
} OutputFolder;

OutputFolder *output_folder_open(Arena *arena, const char *path, Error *error);
// Makes a folder within it.
bool output_folder_add(OutputFolder *output, const char *name, Error *error);
// Waits until its files are on the disk, and puts it in place.
bool output_folder_commit(OutputFolder *output, Error *error);

// Writes text from a model or a request so that it cannot steer a terminal. If it `keeps_layout`,
// line breaks and tabs stay.
void write_escaped(FILE *stream, Str text, bool keeps_layout);
