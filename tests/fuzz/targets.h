// libFuzzer's entry point. The variable FUZZ_TARGET names the parser that gets the bytes.
#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
