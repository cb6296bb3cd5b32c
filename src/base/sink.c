#include "base/sink.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/system.h"

void sink_expect(ByteSink *sink, size_t size) {
  limits_check_size(size);
  if (!sink->stream) buffer_reserve(&sink->buffer, size);
}

// In steps, so that little of a mapped source counts as the process's memory at any time.
void sink_write(ByteSink *sink, Str bytes) {
  for (size_t at = 0; at < bytes.size; at += HUGE_PAGE) {
    limits_check();
    Str step = {bytes.data + at, bytes.size - at < HUGE_PAGE ? bytes.size - at : HUGE_PAGE};
    if (sink->stream)
      fwrite(step.data, 1, step.size, sink->stream);
    else
      buffer_append(&sink->buffer, step);
    file_forget(step);
  }
  sink->size += bytes.size;
}
