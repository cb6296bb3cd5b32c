// TensorFlow Text's FastBertNormalizer and FastWordpieceTokenizer. Each is given its model as a
// FlatBuffer, whose heart is a double-array trie in the layout of the library Darts-clone.
//
// A node is the position of a 32-bit unit, which holds the byte that leads to it, whether a key
// ends there, and an offset. The child for a byte lies at `node ^ offset ^ byte`, and the value of
// the key at `node ^ offset`.
//
// The tokenizer's model also has failure links, with which no byte is read twice. They are not
// used: a piece has at most 256 bytes, so a greedy longest match is linear too.
#include <unictype.h>

#include "runtime/reference/text.h"
#include "runtime/unicode/encoding.h"
#include "runtime/unicode/tokens.h"
#include "wire/flatbuffer.h"

enum { ROOT = 0, MAX_KEY_SIZE = 512 };

static uint32_t unit_at(Str trie, uint32_t position) {
  uint32_t unit = UINT32_MAX; // No byte leads to it.
  if (position < trie.size / sizeof unit) memcpy(&unit, trie.data + sizeof unit * position, 4);
  return unit;
}

static uint32_t children_of(uint32_t node, uint32_t unit) {
  return node ^ (unit >> 10 << (unit & 0x200 ? 8 : 0));
}

// The size of the longest key below `node` that the text starts with, and its value. 0 for none.
static size_t longest_key(Str trie, uint32_t node, Str text, uint32_t *value) {
  size_t size = 0;
  uint32_t children = children_of(node, unit_at(trie, node));
  for (size_t i = 0; i < text.size && i < MAX_KEY_SIZE; i++) {
    node = children ^ (uint8_t)text.data[i];
    uint32_t unit = unit_at(trie, node);
    if ((unit & 0x800000ff) != (uint8_t)text.data[i]) break;
    children = children_of(node, unit);
    if (!(unit & 0x100)) continue;
    size = i + 1;
    *value = unit_at(trie, children) & INT32_MAX;
  }
  return size;
}

static FlatTable read_model(Call *call, FlatFile *file) {
  return flat_root(file, (Str){call->in[1]->data, tensor_size(call->in[1])});
}

// Normalizing. The trie maps each character that changes to a span of a pool of strings.

enum { NORMALIZER_TRIE = 1, NORMALIZER_VALUE_OF_NUL = 2, NORMALIZER_POOL = 3 };

typedef struct {
  Str trie, pool;
  uint32_t value_of_nul; // A key cannot hold that byte.
} Normalizer;

// False if the character stays as it is.
static bool find_mapping(Call *call, const Normalizer *model, Str character, Str *mapped) {
  enum { CHANGES = 1 << 30, SIZE_BITS = 6 };
  uint32_t value = model->value_of_nul;
  if (*character.data && longest_key(model->trie, ROOT, character, &value) != character.size)
    return false;
  if (!(value & CHANGES)) return false;
  size_t start = (value & (CHANGES - 1)) >> SIZE_BITS, size = value % (1 << SIZE_BITS);
  require(call, start + size <= model->pool.size, "the normalizer's model is damaged");
  *mapped = size ? str_slice(model->pool, start, start + size) : str("");
  return true;
}

// `offsets` may be NULL. It gets the byte that each of the result's comes from, and then the end.
static void normalize_text(Call *call, const Normalizer *model, Str text, Buffer *out,
                           Ints *offsets) {
  out->size = 0;
  for (size_t at = 0, size; at < text.size; at += size) {
    size = utf8_decode((const uint8_t *)text.data + at, text.size - at, &(int32_t){0});
    Str mapped = str_slice(text, at, at + size);
    bool changes = find_mapping(call, model, mapped, &mapped);
    for (size_t i = 0; i < mapped.size; i++) {
      buffer_putc(out, mapped.data[i]);
      if (offsets) vec_push(call->arena, offsets, (int64_t)(changes ? at : at + i));
    }
  }
  if (offsets) vec_push(call->arena, offsets, (int64_t)text.size);
}

static void normalize_shape(Call *call) {
  call_expect_dtype(call, 1, DT_U8);
  string_map_shape(call, DT_STRING);
  for (int i = 1; i <= 2; i++) call_result(call, i, DT_I64, INTS(DYNAMIC));
}

static void normalize(Call *call) {
  FlatFile file;
  FlatTable root = read_model(call, &file);
  Normalizer model = {flat_bytes(root, NORMALIZER_TRIE, DT_U32),
                      flat_bytes(root, NORMALIZER_POOL, DT_U8),
                      (uint32_t)flat_int(root, NORMALIZER_VALUE_OF_NUL, DT_I32, 0)};
  require(call, model.trie.size && !file.is_damaged, "the normalizer's model is damaged");
  bool has_offsets = param_bool(call->params, "get_offsets");
  int64_t count = tensor_count(call->in[0]);
  call_allocate(call, 0, DT_STRING, dims_of(call->in[0]));
  call_allocate(call, 2, DT_I64, INTS(count + 1));
  int64_t *splits = call->out[2]->data;
  Buffer out = {.arena = call->arena};
  Ints offsets = {0};
  splits[0] = 0;
  for (int64_t i = 0; i < count; i++) {
    normalize_text(call, &model, ((const Str *)call->in[0]->data)[i], &out,
                   has_offsets ? &offsets : NULL);
    ((Str *)call->out[0]->data)[i] = call_keep_text(call, &out);
    splits[i + 1] = offsets.count;
  }
  call_give(call, 1, DT_I64, INTS(offsets.count), offsets.items);
}

// Tokenizing. The trie maps each piece, with its suffix indicator, to a value that holds its id.

enum {
  TOKENIZER_TRIE = 0,
  TOKENIZER_SUFFIX_ROOT = 3,
  TOKENIZER_MAX_WORD_SIZE = 4,
  TOKENIZER_SUFFIX_INDICATOR = 5,
  TOKENIZER_UNKNOWN = 6,
  TOKENIZER_UNKNOWN_ID = 7,
  TOKENIZER_INDICATOR_PIECES = 8,
  TOKENIZER_SPLITS_WORDS = 10,
};

typedef struct {
  Str trie;
  uint32_t suffix_root; // The node that the suffix indicator leads to.
  int64_t max_word_size;
  Str suffix_indicator, unknown;
  int64_t unknown_id;
  bool splits_words;
  Str indicator_pieces;
} WordPiece;

// The pieces of a word that is the suffix indicator itself are listed apart. A value ends in the
// piece's size, less 1.
static size_t indicator_piece(const WordPiece *model, int index, size_t left, uint32_t *value) {
  *value = unit_at(model->indicator_pieces, (uint32_t)index);
  size_t size = (*value & 0xff) + 1;
  return size <= left ? size : 0;
}

static void split_word(Call *call, const WordPiece *model, Str text, size_t start, size_t end,
                       Tokens *tokens) {
  enum { ID_SHIFT = 8, ID_MASK = (1 << 22) - 1 };
  int first = tokens->count;
  size_t at = start;
  bool is_indicator = str_equal(str_slice(text, start, end), model->suffix_indicator);
  for (size_t size; at < end && (int64_t)(end - start) <= model->max_word_size; at += size) {
    uint32_t value, node = at == start ? ROOT : model->suffix_root;
    if (!is_indicator)
      size = longest_key(model->trie, node, str_slice(text, at, end), &value);
    else
      size = indicator_piece(model, tokens->count - first, end - at, &value);
    if (!size) break;
    Token piece = {model->unknown, at, at + size, value >> ID_SHIFT & ID_MASK};
    if (piece.id != model->unknown_id)
      piece.text =
          piece_text(call, str_slice(text, at, at + size), at == start, model->suffix_indicator);
    vec_push(call->arena, tokens, piece);
  }
  if (at == end) return;
  tokens->count = first;
  vec_push(call->arena, tokens, (Token){model->unknown, start, end, model->unknown_id});
}

// BERT takes each of these for a word: punctuation, ASCII's symbols, and Chinese characters.
static bool stands_alone(int32_t code) {
  static const int32_t ranges[][2] = {{'!', '/'},        {':', '@'},         {'[', '`'},
                                      {'{', '~'},        {0x3400, 0x4dbf},   {0x4e00, 0x9fff},
                                      {0xf900, 0xfaff},  {0x20000, 0x2a6df}, {0x2a700, 0x2ceaf},
                                      {0x2f800, 0x2fa1f}};
  for (int i = 0; i < COUNT_OF(ranges) && code >= ranges[i][0]; i++)
    if (code <= ranges[i][1]) return true;
  return code >= 0x80 && uc_is_general_category(code, UC_PUNCTUATION);
}

static void split_text(Call *call, void *state, Str text, Tokens *tokens) {
  const WordPiece *model = state;
  size_t start = 0;
  for (size_t at = 0, size; model->splits_words && at < text.size; at += size) {
    int32_t code;
    size = utf8_decode((const uint8_t *)text.data + at, text.size - at, &code);
    if (code < 0 || (code >= 'a' && code <= 'z')) continue;
    bool is_word = stands_alone(code);
    if (!is_word && !uc_is_property_white_space(code)) continue;
    split_word(call, model, text, start, at, tokens);
    start = at + size;
    if (is_word) split_word(call, model, text, at, start, tokens);
  }
  split_word(call, model, text, start, text.size, tokens);
}

static void tokenize_shape(Call *call) {
  call_expect_dtype(call, 1, DT_U8);
  tokens_shape(call, 0);
}

static void tokenize(Call *call) {
  FlatFile file;
  FlatTable root = read_model(call, &file);
  WordPiece model = {flat_bytes(root, TOKENIZER_TRIE, DT_U32),
                     (uint32_t)flat_int(root, TOKENIZER_SUFFIX_ROOT, DT_U32, 0),
                     flat_int(root, TOKENIZER_MAX_WORD_SIZE, DT_I32, 0),
                     flat_string(root, TOKENIZER_SUFFIX_INDICATOR),
                     flat_string(root, TOKENIZER_UNKNOWN),
                     flat_int(root, TOKENIZER_UNKNOWN_ID, DT_I32, 0),
                     flat_int(root, TOKENIZER_SPLITS_WORDS, DT_U8, 0),
                     flat_bytes(root, TOKENIZER_INDICATOR_PIECES, DT_I32)};
  require(call, model.trie.size && !file.is_damaged, "the tokenizer's model is damaged");
  model.unknown.data = str_copy(call_text_arena(call), model.unknown);
  tokenize_each(call, 0, split_text, &model);
}

const Kernel fast_bert_kernels[] = {
    {"exec.string_map_by_trie", normalize_shape, normalize, .runs_alone = true},
    {"exec.tokenize_by_trie", tokenize_shape, tokenize, .runs_alone = true},
    {0},
};
