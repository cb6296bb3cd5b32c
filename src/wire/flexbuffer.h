// FlexBuffers, which hold the options of the custom ops in a .tflite file.
#pragma once

#include "base/error.h"

// The numbers are the format's. Reading gives these kinds for their typed and indirect forms too.
typedef enum {
  FLEX_NULL,
  FLEX_INT,
  FLEX_FLOAT = 3,
  FLEX_STRING = 5,
  FLEX_MAP = 9,
  FLEX_VECTOR,
  FLEX_BOOL = 26,
} FlexKind;

typedef struct FlexValue FlexValue;
typedef Vec(FlexValue) FlexValues;

struct FlexValue {
  FlexKind kind;
  int64_t integer; // INT and BOOL.
  double real;     // Written as a float of 32 bits.
  Str text;
  FlexValues items; // VECTOR and MAP. Reading gives those of a map sorted by their keys.
  Str key;          // Of an item of a map.
};

Str flex_encode(Arena *arena, const FlexValue *root);
// The strings borrow from `bytes`. False if they are malformed.
bool flex_decode(Arena *arena, Str bytes, FlexValue *root);
