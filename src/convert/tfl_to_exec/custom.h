// The custom ops that LiteRT registers, or that XNNPACK runs for it.
#pragma once

#include "convert/tfl_to_exec/patterns.h"
#include "wire/flexbuffer.h"

// An entry of a custom op's map of options, which LiteRT reads as a number whatever its type.
double custom_option(const FlexValue *options, const char *key, double fallback);
// The same, cut to an int.
int custom_int(const FlexValue *options, const char *key, int fallback);

// Replaces a TFLite_Detection_PostProcess (detection.c). False if its options are invalid.
bool lower_detection(Builder *builder, Op *op, const FlexValue *options);
