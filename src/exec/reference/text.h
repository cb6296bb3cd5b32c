// What the kernels on strings share.
#pragma once

#include "exec/reference/numbers.h"

// The elements of an operand, which must be of strings.
const Str *call_strings(Call *call, int operand);
// In the call's text arena.
Str join_strings(Call *call, const Str *parts, int64_t count, Str separator);
// For a string, `text` itself.
Number parse_number(Call *call, Str text, DType dtype);

// The character that `text`, which is not empty, starts with, and its length. A byte that starts no
// valid character stands for itself.
size_t utf8_decode(Str text, uint32_t *code);

// FarmHash's Fingerprint64, and SipHash-2-4.
uint64_t farm_fingerprint(Str text);
uint64_t sip_hash(const uint64_t *key, Str text);
