// The parts of tfl-prepare-composite-funcs-tf.
#pragma once

#include "dialects/func/func.h"
#include "dialects/tfl/tfl.h"

// Empties the function, and returns a builder in it.
Builder replace_body(Op *func);
// `func` computes a sequence of Keras 2's LSTM, or of its independently recurrent one. It is left
// as it is where the builtin would not give what its callers use.
void fuse_keras_lstm(Arena *arena, Op *func, bool is_diagonal);
