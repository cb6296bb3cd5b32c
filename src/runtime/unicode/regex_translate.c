// Writes a parsed pattern in PCRE2's syntax. With C for a callout that memoizes:
//
//                REGEX_PLAIN    REGEX_MEMOIZED
//   (?:a|b)+     (?:a|b)+       C(?:C(?:a|b)C)+
//   a*           a*             C(?:a{64}C)*a{0,63}
//
// The second form of a* tries the same lengths in the same order as the first.
#include "runtime/unicode/regex.h"

enum { MAX_TEXT_SIZE = 1 << 21, RUN_LENGTH = 64 };

#define AT_CHARACTER "(?![\\x80-\\xbf])"

typedef struct {
  Call *call;
  RegexForm form;
  RegexReading reading;
  int last_group;
  Buffer text;
  Ints groups;
  Ints callouts; // Pairs of an offset and a slot.
  int slot_count;
  bool has_joined;               // Several paths may have come together since the last callout.
  const RegexNode *before_ascii; // What follows it cannot start within a character.
} Writer;

static void put(Writer *writer, const char *text) { buffer_puts(&writer->text, text); }

static void put_callout(Writer *writer, int slot) {
  if (writer->form == REGEX_PLAIN) return;
  put(writer, "(?C)");
  vec_extend(writer->text.arena, &writer->callouts, INTS((int64_t)writer->text.size, slot));
  writer->has_joined = false;
}

static void before_fork(Writer *writer) {
  if (writer->has_joined) put_callout(writer, writer->slot_count++);
}

static void put_counts(Writer *writer, int min, int max, bool is_lazy) {
  buffer_printf(&writer->text, max < 0 ? "{%d,}" : "{%d,%d}", min, max);
  if (is_lazy) put(writer, "?");
}

static bool is_multibyte_literal(const RegexNode *node) { return node->literal / 2 > 0x80; }

// Whether its translation is one item, which matches one byte or code point.
static bool is_single(const Writer *writer, const RegexNode *node) {
  if (node->kind != REGEX_CHARACTER) return node->kind == REGEX_BYTE;
  if (writer->reading == REGEX_AS_ASCII) return !is_multibyte_literal(node);
  return node->has_only_ascii ||
         (writer->reading == REGEX_AS_UTF8 && writer->form != REGEX_BYTEWISE);
}

static void put_item(Writer *writer, const RegexNode *node) {
  put(writer, node->kind == REGEX_BYTE           ? "[^]"
              : writer->reading == REGEX_AS_UTF8 ? node->pcre
                                                 : node->pcre_bytes);
}

static void put_character(Writer *writer, const RegexNode *node) {
  if (is_single(writer, node) || (writer->reading != REGEX_AS_UTF8 && node->literal))
    put_item(writer, node);
  else if (writer->reading == REGEX_AS_BYTES)
    buffer_printf(&writer->text, AT_CHARACTER "%s[\\x80-\\xbf]*+", node->pcre_bytes);
  else
    buffer_printf(&writer->text, "(?![\\x{%x}-\\x{%x}])%s\\x{%x}*+",
                  node->has_all_but_ascii ? CODE_STRAY : CODE_OVERLONG, CODE_CONTINUATION,
                  node->pcre, CODE_CONTINUATION);
}

static void put_single_repeat(Writer *writer, const RegexNode *node) {
  const RegexNode *body = node->children.items[0];
  if (node->max >= 0 || writer->form == REGEX_PLAIN) {
    if (node->min != node->max) before_fork(writer);
    put_item(writer, body);
    put_counts(writer, node->min, node->max, node->is_lazy);
    return;
  }
  int slot = writer->slot_count++;
  put_item(writer, body);
  put_counts(writer, node->min, node->min, false);
  put_callout(writer, slot);
  put(writer, "(?:");
  put_item(writer, body);
  put_counts(writer, RUN_LENGTH, RUN_LENGTH, false);
  put_callout(writer, slot);
  put(writer, node->is_lazy ? ")*?" : ")*");
  put_item(writer, body);
  put_counts(writer, 0, RUN_LENGTH - 1, node->is_lazy);
}

static void put_node(Writer *writer, const RegexNode *node);

// The states are RE2's: x* enters at the fork that ends each turn, unless x is nullable.
static void put_loop(Writer *writer, const RegexNode *body, bool is_optional, bool is_lazy) {
  int slot = writer->slot_count++;
  if (is_optional && !body->is_nullable)
    put_callout(writer, slot);
  else if (is_optional)
    before_fork(writer);
  writer->has_joined |= !is_optional || body->is_nullable;
  put(writer, "(?:");
  put_node(writer, body);
  put_callout(writer, slot);
  put(writer, ")");
  put_counts(writer, !is_optional, -1, is_lazy);
}

// PCRE2 would copy the body itself, but the copies of a callout could then not be told apart.
static void put_unrolled_repeat(Writer *writer, const RegexNode *node) {
  const RegexNode *body = node->children.items[0];
  for (int i = node->max < 0; i < node->min; i++) put_node(writer, body);
  if (node->max < 0) put_loop(writer, body, !node->min, node->is_lazy);
  for (int i = node->min; i < node->max; i++) {
    before_fork(writer);
    put(writer, "(?:");
    put_node(writer, body);
  }
  for (int i = node->min; i < node->max; i++) put(writer, node->is_lazy ? ")?\?" : ")?");
}

static void put_repeat(Writer *writer, const RegexNode *node) {
  const RegexNode *body = node->children.items[0];
  if (is_single(writer, body) && (writer->form != REGEX_BYTEWISE || node->max >= 0)) {
    put_single_repeat(writer, node);
  } else if (writer->reading == REGEX_AS_BYTES && body->has_all_but_ascii && node->min <= 1 &&
             node->max < 0) {
    // Any run of such characters is a run of bytes.
    put(writer, AT_CHARACTER);
    put_single_repeat(writer, node);
    if (node != writer->before_ascii) put(writer, AT_CHARACTER);
  } else {
    put_unrolled_repeat(writer, node);
  }
  writer->has_joined |= node->min != node->max;
}

static void put_alternation(Writer *writer, const RegexNode *node) {
  before_fork(writer);
  for (int i = 0; i < node->children.count; i++) {
    put(writer, i ? "|" : "(?:");
    writer->has_joined = false;
    put_node(writer, node->children.items[i]);
  }
  // The JIT of PCRE2 10.42 fails a repeat early if it starts before where it last did, which is
  // wrong after alternatives of different lengths. That analysis stops at an assertion.
  put(writer, ")(?=)");
  writer->has_joined = true;
}

static void put_node(Writer *writer, const RegexNode *node) {
  bool captures = node->kind == REGEX_CAPTURE && node->group <= writer->last_group;
  require(writer->call, writer->text.size <= MAX_TEXT_SIZE, "the regular expression is too large");
  switch (node->kind) {
  case REGEX_BYTE:
  case REGEX_CHARACTER: put_character(writer, node); break;
  case REGEX_ASSERTION: put(writer, node->pcre); break;
  case REGEX_REPEAT: put_repeat(writer, node); break;
  case REGEX_ALTERNATION: put_alternation(writer, node); break;
  case REGEX_CAPTURE:
  case REGEX_SEQUENCE:
    if (captures) vec_push(writer->text.arena, &writer->groups, node->group);
    put(writer, captures ? "(" : "");
    for (int i = 0; i < node->children.count; i++) {
      const RegexNode *next = i + 1 < node->children.count ? node->children.items[i + 1] : NULL;
      if (next && next->has_only_ascii && !next->is_nullable)
        writer->before_ascii = node->children.items[i];
      put_node(writer, node->children.items[i]);
    }
    put(writer, captures ? ")" : "");
    break;
  }
  // Nested repeats of nothing must reach the limit too.
  if (!node->children.count && node->kind == REGEX_SEQUENCE) put(writer, "(?i)");
}

// Such a pattern cannot start within a word. PCRE2 finds a first character that is fixed by itself.
static bool starts_at_any_boundary(const RegexNode *root) {
  if (root->kind != REGEX_SEQUENCE || root->children.count < 2) return false;
  const RegexNode *first = root->children.items[0];
  return first->kind == REGEX_ASSERTION && !strcmp(first->pcre, "\\b") &&
         !root->children.items[1]->literal;
}

RegexTranslation regex_translate(Call *call, Arena *arena, const RegexTree *tree, RegexForm form,
                                 RegexReading reading, bool is_full_match, int last_group) {
  Writer writer = {call, form, reading, last_group, .text.arena = arena};
  if (is_full_match) put(&writer, "\\A");
  put_callout(&writer, writer.slot_count++); // Callouts also keep the time limit.
  put_node(&writer, tree->root);
  if (is_full_match)
    put(&writer, "\\z");
  else if (form == REGEX_PLAIN && starts_at_any_boundary(tree->root))
    put(&writer, "|\\w++(*SKIP)(*FAIL)");
  int *slot_at = form == REGEX_PLAIN ? NULL : NEW_ARRAY(arena, int, writer.text.size + 1);
  for (int i = 0; slot_at && i < writer.callouts.count; i += 2)
    slot_at[writer.callouts.items[i]] = (int)writer.callouts.items[i + 1];
  return (RegexTranslation){buffer_str(&writer.text), writer.groups, slot_at, writer.slot_count};
}
