// TensorFlow Text's tokenizers: at the matches of a regular expression, and into word pieces.
#include "base/limits.h"
#include "runtime/reference/tables.h"
#include "runtime/reference/text.h"
#include "runtime/unicode/encoding.h"
#include "runtime/unicode/regex.h"
#include "runtime/unicode/tokens.h"

static void add_slice(Call *call, Tokens *tokens, Str text, size_t start, size_t end) {
  vec_push(call->arena, tokens, (Token){str_slice(text, start, end), start, .end = end});
}

// Regular expressions. The delimiter is the pattern's first group.

typedef struct {
  Regex *delimiter;
  Regex *kept; // Delimiters that match it are tokens too. May be NULL.
  // TensorFlow Text searches the rest of the text as if it were the whole, which `^` and `\b` see.
  bool restarts;
} Splitter;

static bool is_kept(const Splitter *splitter, Str delimiter) {
  if (!splitter->kept) return false;
  regex_set_text(splitter->kept, delimiter);
  return regex_find(splitter->kept, 0, &(Str){0});
}

static void split_at_matches(Call *call, void *state, Str text, Tokens *tokens) {
  const Splitter *splitter = state;
  size_t at = 0;
  text.size = strnlen(text.data, text.size); // TensorFlow Text reads a C string.
  for (Str groups[2]; at < text.size;) {
    if (!at || splitter->restarts)
      regex_set_text(splitter->delimiter, str_slice(text, at, text.size));
    if (!regex_find(splitter->delimiter, splitter->restarts ? 0 : at, groups)) break;
    size_t start = (size_t)max_int(groups[1].data - text.data, (int64_t)at);
    if (start > at) add_slice(call, tokens, text, at, start);
    if (is_kept(splitter, groups[1])) add_slice(call, tokens, text, start, start + groups[1].size);
    size_t end = (size_t)(groups[0].data - text.data) + groups[0].size;
    require(call, end > at, "the delimiter matches an empty string, and so would never move on");
    at = end;
  }
  if (at < text.size) add_slice(call, tokens, text, at, text.size);
}

static void tokenize_regex_shape(Call *call) {
  for (int i = 1; i <= 2; i++) call_expect_one_string(call, i);
  tokens_shape(call, 0);
}

static void tokenize_regex(Call *call) {
  Str kept = *(const Str *)call->in[2]->data;
  Splitter splitter = {regex_of(call, *(const Str *)call->in[1]->data, false, 1),
                       .kept = kept.size ? regex_of(call, kept, true, 0) : NULL};
  require(call, regex_group_count(splitter.delimiter), "the delimiter's pattern has no group");
  splitter.restarts = regex_has_assertion(splitter.delimiter);
  tokenize_each(call, 0, split_at_matches, &splitter);
}

// WordPiece: greedy, longest match first. Each piece but the first is looked up with a prefix.

typedef struct {
  const Resource *vocabulary;
  Str suffix_indicator;
  const Str *unknown; // NULL if a word that is unknown stays as it is.
  int64_t max_word_size, max_characters;
  bool splits_unknown;
  Buffer suffix;
  Vec(size_t) ends; // Of the characters that a piece may take.
} WordPiece;

// Finds the longest piece from `start` on, or else the first character.
static bool match_piece(Call *call, WordPiece *model, Str word, size_t start, size_t *piece_end) {
  size_t limit = start + table_longest_key(model->vocabulary), end = start;
  model->ends.count = 0;
  do {
    end += utf8_decode((const uint8_t *)word.data + end, word.size - end, &(int32_t){0});
    vec_push(call->arena, &model->ends, end);
  } while (end < word.size && end < limit && model->ends.count != model->max_characters);
  Str longest = str_slice(word, start, end);
  if (start) {
    model->suffix.size = 0;
    buffer_append(&model->suffix, model->suffix_indicator);
    buffer_append(&model->suffix, longest);
    longest = buffer_str(&model->suffix);
  }
  while (model->ends.count) {
    *piece_end = vec_pop(&model->ends);
    const int64_t *id =
        table_value(model->vocabulary, (Str){longest.data, longest.size - (end - *piece_end)});
    if (id && *id != -1) return true;
  }
  return false;
}

static void split_word(Call *call, void *state, Str word, Tokens *tokens) {
  WordPiece *model = state;
  Token whole = {model->unknown ? *model->unknown : word, 0, .end = word.size}, piece = {0};
  if ((int64_t)word.size > model->max_word_size) {
    whole.end = whole.text.size; // As in TensorFlow Text, even for the unknown token.
    vec_push(call->arena, tokens, whole);
    return;
  }
  for (int first = tokens->count; piece.end < word.size;) {
    if ((piece.start = piece.end)) limits_check();
    bool is_known = match_piece(call, model, word, piece.start, &piece.end);
    if (!is_known && !model->splits_unknown) {
      tokens->count = first;
      vec_push(call->arena, tokens, whole);
      return;
    }
    Str own =
        is_known || !model->unknown ? str_slice(word, piece.start, piece.end) : *model->unknown;
    piece.text = piece_text(call, own, !piece.start, model->suffix_indicator);
    vec_push(call->arena, tokens, piece);
  }
}

static void tokenize_wordpiece_shape(Call *call) { tokens_shape(call, 1); }

static void tokenize_wordpiece(Call *call) {
  const Resource *vocabulary = call_read_table(call);
  const TableType *type = &vocabulary->table_type;
  require(call,
          type->key_dtype == DT_STRING && type->value_dtype == DT_I64 && !type->value_shape.rank,
          "the vocabulary must be a table from strings to int64");
  Str unknown = param_string(call->params, "unknown_token");
  WordPiece model = {vocabulary,
                     param_string(call->params, "suffix_indicator"),
                     param_bool(call->params, "use_unknown_token") ? &unknown : NULL,
                     param_int(call->params, "max_bytes_per_word"),
                     param_int(call->params, "max_chars_per_token"),
                     param_bool(call->params, "split_unknown_characters"),
                     .suffix = {.arena = call->arena}};
  tokenize_each(call, 1, split_word, &model);
}

const Kernel tokenizer_kernels[] = {
    {"exec.tokenize_regex", tokenize_regex_shape, tokenize_regex, .runs_alone = true},
    {"exec.tokenize_wordpiece", tokenize_wordpiece_shape, tokenize_wordpiece, .runs_alone = true},
    {0},
};
