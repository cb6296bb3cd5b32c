#include "runtime/unicode/tokens.h"

#include "runtime/reference/text.h"

enum { TEXTS, STARTS, ENDS, SPLITS, IDS };

void tokens_shape(Call *call, int operand) {
  call_expect_dtype(call, operand, DT_STRING);
  for (int i = 0; i < call->out_count; i++)
    call_result(call, i, i == TEXTS ? DT_STRING : DT_I64, INTS(DYNAMIC));
  call_result(call, SPLITS, DT_I64, INTS(dim_add(dims_product(dims_of(call->in[operand])), 1)));
}

void tokenize_each(Call *call, int operand, Tokenizer tokenize, void *state) {
  int64_t count = tensor_count(call->in[operand]);
  call_allocate(call, SPLITS, DT_I64, INTS(count + 1));
  int64_t *splits = call->out[SPLITS]->data;
  Tokens tokens = {0};
  splits[0] = 0;
  for (int64_t i = 0; i < count; i++) {
    Str text = ((const Str *)call->in[operand]->data)[i];
    if (text.size) tokenize(call, state, text, &tokens);
    splits[i + 1] = tokens.count;
  }
  for (int i = 0; i < call->out_count; i++)
    if (i != SPLITS) call_allocate(call, i, i == TEXTS ? DT_STRING : DT_I64, INTS(tokens.count));
  for (int i = 0; i < tokens.count; i++) {
    ((Str *)call->out[TEXTS]->data)[i] = tokens.items[i].text;
    ((int64_t *)call->out[STARTS]->data)[i] = (int64_t)tokens.items[i].start;
    ((int64_t *)call->out[ENDS]->data)[i] = (int64_t)tokens.items[i].end;
    if (call->out_count > IDS) ((int64_t *)call->out[IDS]->data)[i] = tokens.items[i].id;
  }
}

Str piece_text(Call *call, Str piece, bool is_first, Str suffix_indicator) {
  return is_first ? piece : join_strings(call, (Str[]){suffix_indicator, piece}, 2, str(""));
}
