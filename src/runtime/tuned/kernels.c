#include "runtime/tuned/tuned.h"

const Kernel fused_kernels[] = {
    {.op = OP_EXEC_fused_conv, fused_convs, prepare_convs},
    {.op = OP_EXEC_conv_stack, fused_convs, prepare_convs},
    {.op = OP_EXEC_fused_dense, fused_dense, prepare_dense},
    {.op = OP_EXEC_layer_norm, fused_layer_norm, prepare_layer_norm},
    {.op = OP_EXEC_quantized_conv, fused_quantized_conv, prepare_quantized_conv},
    {.op = OP_EXEC_quantized_lstm, fused_quantized_lstm, prepare_quantized_lstm},
    {.op = OP_EXEC_map_bytes, fused_byte_map},
    {.op = OP_EXEC_round_rows, fused_rounding},
    {.op = OP_EXEC_summarize, fused_summary},
    {.op = OP_EXEC_activate, fused_chain},
    {.op = OP_EXEC_chain, fused_chain},
    {0},
};

const Kernel tuned_kernels[] = {
    {.op = OP_EXEC_conv, tuned_conv},
    {.op = OP_EXEC_conv_input_grad, tuned_conv_input_grad, prepare_conv_input_grad},
    {.op = OP_EXEC_pool, tuned_pool},
    {.op = OP_EXEC_resize, tuned_resize},
    {.op = OP_EXEC_matmul, tuned_matmul},
    {.op = OP_EXEC_einsum, tuned_einsum},
    {.op = OP_EXEC_softmax, tuned_softmax},
    {.op = OP_EXEC_reduce, tuned_reduce},
    {.op = OP_EXEC_transpose, tuned_transpose},
    {.op = OP_EXEC_gather, tuned_table_gather},
    {0},
};
