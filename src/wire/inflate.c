#include "wire/inflate.h"

#include "base/limits.h"

// A gzip file may have several members.
bool inflate_all(Inflater *state, bool is_gzip, Str text, size_t limit, Buffer *out) {
  enum { STEP = 1 << 16 };
  do {
    isal_inflate_init(state);
    state->crc_flag = is_gzip ? ISAL_GZIP : ISAL_ZLIB;
    state->next_in = (uint8_t *)text.data;
    state->avail_in = (uint32_t)text.size;
    do {
      limits_check();
      state->next_out = (uint8_t *)buffer_reserve(out, STEP);
      state->avail_out = STEP;
      if (isal_inflate(state) != ISAL_DECOMP_OK) return false;
      out->size += STEP - state->avail_out;
      if (out->size > limit) return false;
    } while (state->block_state != ISAL_BLOCK_FINISH && !state->avail_out);
    if (state->block_state != ISAL_BLOCK_FINISH) return false;
    text = (Str){(const char *)state->next_in, state->avail_in};
  } while (is_gzip && text.size);
  return true;
}
