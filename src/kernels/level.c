// The table of one level's kernels. This file is compiled once for each level.
#include "kernels/level.h"

const Level LEVEL(level) = {
    .filter_size = LEVEL(filter_size),
    .filter_pack = LEVEL(filter_pack),
    .conv_best_form = LEVEL(conv_best_form),
    .conv_scratch = LEVEL(conv_scratch),
    .conv = LEVEL(conv),
    .dense = LEVEL(dense),
    .matmul_scratch = LEVEL(matmul_scratch),
    .matmul = LEVEL(matmul),
    .pooling = LEVEL(pooling),
    .bilinear = LEVEL(bilinear),
    .reduce = LEVEL(reduce),
    .softmax = LEVEL(softmax),
    .layer_norm = LEVEL(layer_norm),
    .summary = LEVEL(summary),
    .rounding = LEVEL(rounding),
    .chain = LEVEL(chain),
    .permute = LEVEL(permute),
    .quantized_size = LEVEL(quantized_size),
    .quantized_pack = LEVEL(quantized_pack),
    .quantized_scratch = LEVEL(quantized_scratch),
    .quantized = LEVEL(quantized),
    .byte_map = LEVEL(byte_map),
    .byte_pooling = LEVEL(byte_pooling),
};
