// libFuzzer's entry point. The variable FUZZ_TARGET names the parser that gets the bytes.
#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                 size_t other_size, uint8_t *out, size_t max_size, unsigned seed);
// libFuzzer's own.
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
