// Base64 (RFC 4648).
#pragma once

#include "base/str.h"

// In the web-safe alphabet, which has '-' and '_' for '+' and '/'.
Str base64_encode(Arena *arena, Str bytes, bool pads);
// Takes either alphabet, with or without padding. False if the text is invalid.
bool base64_decode(Arena *arena, Str text, Str *bytes);
