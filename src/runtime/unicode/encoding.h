// Quick tests of how a text is encoded.
#pragma once

#include <unistr.h>

#include "base/utf8.h"

enum { LAST_CODE_POINT = 0x10ffff, REPLACEMENT_CHARACTER = 0xfffd };

static inline bool is_ascii(Str text) {
  uint64_t all = 0, word;
  size_t at = 0;
  for (; at + sizeof word <= text.size; at += sizeof word) {
    memcpy(&word, text.data + at, sizeof word);
    all |= word;
  }
  for (; at < text.size; at++) all |= (uint8_t)text.data[at];
  return !(all & 0x8080808080808080);
}
