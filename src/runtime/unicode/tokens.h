// What the tokenizers share. Their results are the tokens of all the strings, the bytes at which
// each starts and ends, where each string's tokens start, and perhaps the tokens' ids.
#pragma once

#include "runtime/kernel.h"

typedef struct {
  Str text;
  size_t start, end;
  int64_t id;
} Token;
typedef Vec(Token) Tokens;

// Appends the tokens of a text that is not empty.
typedef void (*Tokenizer)(Call *call, void *state, Str text, Tokens *tokens);

// `operand` has the strings.
void tokens_shape(Call *call, int operand);
void tokenize_each(Call *call, int operand, Tokenizer tokenize, void *state);
// The text of a word's piece, which has the indicator before it unless it is the first.
Str piece_text(Call *call, Str piece, bool is_first, Str suffix_indicator);
