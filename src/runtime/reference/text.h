// What the kernels on strings share.
#pragma once

#include "runtime/reference/numbers.h"

// The shape function of an op that makes a value of that type of each string of its first operand.
void string_map_shape(Call *call, DType dtype);
void call_expect_one_string(Call *call, int operand);
// In the call's text arena.
Str join_strings(Call *call, const Str *parts, int64_t count, Str separator);
Str call_keep_text(Call *call, const Buffer *text);
// For a string, `text` itself.
Number parse_number(Call *call, Str text, DType dtype);

static inline bool is_continuation(char byte) { return (byte & 0xc0) == 0x80; }

// FarmHash's Fingerprint64, and SipHash-2-4.
uint64_t farm_fingerprint(Str text);
uint64_t sip_hash(const uint64_t *key, Str text);
