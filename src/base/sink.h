// Where a writer puts a file's bytes, in order: in a stream, or in memory.
#pragma once

#include <stdio.h>

#include "base/str.h"

// Start one as `{.stream = stream}`, whose errors are left for the caller to test, or as
// `{.buffer = {.arena = arena}}`.
typedef struct {
  FILE *stream;
  Buffer buffer;
  size_t size; // Of all that `sink_write` has been given.
} ByteSink;

// Announces the file's size. Unwinds if that exceeds the job's memory limit, even for a stream: a
// few bytes of a model can describe a constant that would fill any disk.
void sink_expect(ByteSink *sink, size_t size);
void sink_write(ByteSink *sink, Str bytes);
