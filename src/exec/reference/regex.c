// Regular expressions in the common part of RE2's syntax. Matching backtracks, but never visits a
// state twice, so a search takes time in proportion to the pattern times the text.
#include <ctype.h>
#include <stdlib.h>

#include "exec/reference/kernels.h"
#include "exec/reference/text.h"

enum {
  MAX_NODES = 20000,
  MAX_GROUP_DEPTH = 100,
  MAX_REPEATS = 1000,
  MAX_SAVED = 20,
  LAST_CODE = 0x10ffff
};

typedef enum { NODE_SET, NODE_FORK, NODE_SAVE, NODE_ASSERT, NODE_MATCH } NodeKind;

// Jumps are relative, so that a piece of the program can be copied.
typedef struct {
  NodeKind kind;
  int first, second; // FORK: where to go, in order. SAVE: the place. ASSERT: its letter.
  Ints ranges;       // SET: pairs of the first and the last character.
  bool is_negated;
} Node;
typedef Vec(Node) Nodes;

typedef struct {
  Call *call;
  Str rest;
  Nodes nodes;
  int groups;
  bool ignores_case;
} Reader;

static void emit(Reader *reader, int at, Node node) {
  require(reader->call, reader->nodes.count < MAX_NODES, "the regular expression is too large");
  vec_push(reader->call->arena, &reader->nodes, node);
  Node *nodes = reader->nodes.items;
  memmove(nodes + at + 1, nodes + at, (reader->nodes.count - 1 - at) * sizeof node);
  nodes[at] = node;
}
static void append(Reader *reader, Node node) { emit(reader, reader->nodes.count, node); }
static Node fork_of(int first, int second, bool swaps) {
  return (Node){NODE_FORK, swaps ? second : first, .second = swaps ? first : second};
}

static bool is_next_among(const Reader *reader, const char *bytes) {
  return *reader->rest.data && strchr(bytes, *reader->rest.data);
}

static void expect(Reader *reader, bool is_understood) {
  require(reader->call, is_understood,
          "a regular expression is invalid or unsupported before '%.*s'",
          (int)min_int(20, (int64_t)reader->rest.size), reader->rest.data);
}

static uint32_t read_character(Reader *reader) {
  expect(reader, reader->rest.size);
  uint32_t code;
  reader->rest = str_slice(reader->rest, utf8_decode(reader->rest, &code), reader->rest.size);
  return code;
}

// The ranges are in order, so those of a negated class are the gaps between them.
static const struct {
  const char *name, *negated, *ranges;
} classes[] = {
    {"\\d", "\\D", "09"},
    {"\\s", "\\S", "\t\n\f\r  "},
    {"\\w", "\\W", "09AZ__az"},
    {"[:alnum:]", "[:^alnum:]", "09AZaz"},
    {"[:alpha:]", "[:^alpha:]", "AZaz"},
    {"[:blank:]", "[:^blank:]", "\t\t  "},
    {"[:digit:]", "[:^digit:]", "09"},
    {"[:lower:]", "[:^lower:]", "az"},
    {"[:print:]", "[:^print:]", " ~"},
    {"[:punct:]", "[:^punct:]", "!/:@[`{~"},
    {"[:space:]", "[:^space:]", "\t\r  "},
    {"[:upper:]", "[:^upper:]", "AZ"},
    {"[:word:]", "[:^word:]", "09AZ__az"},
    {"[:xdigit:]", "[:^xdigit:]", "09AFaf"},
};

static bool read_class(Reader *reader, Ints *ranges) {
  Arena *arena = reader->call->arena;
  for (int i = 0; i < COUNT_OF(classes); i++) {
    bool is_negated = str_consume(&reader->rest, classes[i].negated);
    if (!is_negated && !str_consume(&reader->rest, classes[i].name)) continue;
    if (is_negated) vec_push(arena, ranges, 0);
    for (const char *pair = classes[i].ranges; *pair; pair += 2)
      vec_extend(arena, ranges, INTS(pair[0] - is_negated, pair[1] + is_negated));
    if (is_negated) vec_push(arena, ranges, LAST_CODE);
    return true;
  }
  return false;
}

static int64_t read_number(Reader *reader, int base, size_t most_digits) {
  Str start = str_slice(reader->rest, 0, min_int((int64_t)most_digits, (int64_t)reader->rest.size));
  char *digits = str_copy(reader->call->arena, start), *end = digits;
  int64_t number = isxdigit((uint8_t)*digits) ? strtol(digits, &end, base) : -1;
  reader->rest = str_slice(reader->rest, end - digits, reader->rest.size);
  return end == digits ? -1 : number;
}

static int64_t read_literal(Reader *reader) {
  static const char letters[] = "afnrtv", controls[] = "\a\f\n\r\t\v";
  int64_t code = read_character(reader);
  if (code != '\\') return code;
  code = read_character(reader);
  if (code > 127 || !isalnum((int)code)) return code;
  if (strchr(letters, (int)code)) return controls[strchr(letters, (int)code) - letters];
  expect(reader, code == 'x');
  bool is_braced = str_consume(&reader->rest, "{");
  code = read_number(reader, 16, is_braced ? 6 : 2);
  expect(reader, code >= 0 && (!is_braced || str_consume(&reader->rest, "}")));
  return code;
}

static void add_range(Reader *reader, Ints *ranges, int64_t first, int64_t last) {
  vec_extend(reader->call->arena, ranges, INTS(first, last));
  for (int a = 'A'; reader->ignores_case && a <= 'a'; a += 'a' - 'A') {
    int64_t low = max_int(first, a), high = min_int(last, a + 25);
    if (low <= high) vec_extend(reader->call->arena, ranges, INTS(low ^ 32, high ^ 32));
  }
}

static Node read_set(Reader *reader) {
  Node set = {NODE_SET, .is_negated = str_consume(&reader->rest, "^")};
  do {
    if (read_class(reader, &set.ranges)) continue;
    expect(reader, !str_starts_with(reader->rest, "[:"));
    int64_t first = read_literal(reader), last = first;
    if (!str_starts_with(reader->rest, "-]") && str_consume(&reader->rest, "-"))
      last = read_literal(reader);
    expect(reader, first <= last);
    add_range(reader, &set.ranges, first, last);
  } while (!str_consume(&reader->rest, "]"));
  return set;
}

static void read_choice(Reader *reader, int depth);

static void read_atom(Reader *reader, int depth) {
  static const char *const assertions[] = {"^", "$", "\\A", "\\z", "\\b", "\\B"};
  for (int i = 0; i < COUNT_OF(assertions); i++)
    if (str_consume(&reader->rest, assertions[i])) {
      append(reader, (Node){NODE_ASSERT, .first = "^$^$bB"[i]});
      return;
    }
  Node set = {.kind = NODE_SET};
  if (str_consume(&reader->rest, "(")) {
    int place = str_consume(&reader->rest, "?:") ? MAX_SAVED : 2 * ++reader->groups;
    if (place < MAX_SAVED) append(reader, (Node){NODE_SAVE, .first = place});
    read_choice(reader, depth + 1);
    expect(reader, str_consume(&reader->rest, ")"));
    if (place < MAX_SAVED) append(reader, (Node){NODE_SAVE, .first = place + 1});
    return;
  }
  if (str_consume(&reader->rest, "[")) {
    set = read_set(reader);
  } else if (!read_class(reader, &set.ranges)) {
    expect(reader, !is_next_among(reader, "*+?"));
    set.is_negated = str_consume(&reader->rest, ".");
    int64_t code = set.is_negated ? '\n' : read_literal(reader);
    add_range(reader, &set.ranges, code, code);
  }
  append(reader, set);
}

// `most` is -1 for no limit.
static bool read_repeats(Reader *reader, int64_t *least, int64_t *most) {
  Str start = reader->rest;
  *least = str_starts_with(start, "+");
  *most = str_starts_with(start, "?") ? 1 : -1;
  if (str_consume(&reader->rest, "*") || str_consume(&reader->rest, "+") ||
      str_consume(&reader->rest, "?"))
    return true;
  if (!str_consume(&reader->rest, "{")) return false;
  *most = *least = read_number(reader, 10, 9);
  if (str_consume(&reader->rest, ",")) *most = read_number(reader, 10, 9);
  if (*least >= 0 && str_consume(&reader->rest, "}")) return true;
  reader->rest = start;
  return false;
}

static void read_piece(Reader *reader, int depth) {
  int start = reader->nodes.count;
  read_atom(reader, depth);
  int64_t least, most;
  if (!read_repeats(reader, &least, &most)) return;
  expect(reader, max_int(least, most) <= MAX_REPEATS && (most < 0 || least <= most));
  bool is_lazy = str_consume(&reader->rest, "?");
  int size = reader->nodes.count - start;
  Nodes atom = {0};
  vec_extend(reader->call->arena, &atom, SUBLIST(reader->nodes, start, size));
  reader->nodes.count = start;
  for (int i = 0; i < (most < 0 ? max_int(least, 1) : most); i++) {
    int beyond = most < 0 ? size + 2 : (int)(most - i) * (size + 1);
    if (i >= least) append(reader, fork_of(1, beyond, is_lazy));
    FOR_EACH(node, atom) append(reader, node);
  }
  if (most < 0) append(reader, fork_of(-size, 1, is_lazy));
}

static void read_choice(Reader *reader, int depth) {
  expect(reader, depth < MAX_GROUP_DEPTH);
  Ints exits = {0};
  while (true) {
    int start = reader->nodes.count;
    while (reader->rest.size && !is_next_among(reader, "|)")) read_piece(reader, depth);
    if (!str_consume(&reader->rest, "|")) break;
    emit(reader, start, fork_of(1, reader->nodes.count - start + 2, false));
    vec_push(reader->call->arena, &exits, reader->nodes.count);
    append(reader, fork_of(1, 1, false));
  }
  FOR_EACH(at, exits) {
    int distance = reader->nodes.count - (int)at;
    reader->nodes.items[at] = fork_of(distance, distance, false);
  }
}

static Str scalar_string(Call *call, int operand) {
  require(call, tensor_count(call->in[operand]) == 1, "a pattern is not a scalar");
  return *call_strings(call, operand);
}

static Nodes compile(Call *call, bool is_whole) {
  Reader reader = {call, .rest = scalar_string(call, 1)};
  reader.ignores_case = str_consume(&reader.rest, "(?i)");
  read_choice(&reader, 0);
  expect(&reader, !reader.rest.size);
  if (is_whole) append(&reader, (Node){NODE_ASSERT, .first = '$'});
  append(&reader, (Node){.kind = NODE_MATCH});
  return reader.nodes;
}

// A state to try; or, with a negative `node`, a saved place to restore.
typedef struct {
  int node;
  int64_t at;
} Job;

typedef struct {
  Arena *arena;
  Nodes nodes;
  Str text;
  // For each position and node, whether it has been tried. A state that failed once would again.
  Buffer tried;
  Vec(Job) jobs;
  int64_t saved[MAX_SAVED];
} Matcher;

static void matcher_start(Matcher *matcher, Str text) {
  size_t size = (text.size + 1) * matcher->nodes.count;
  matcher->text = text;
  memset(buffer_reserve(&matcher->tried, size), 0, size);
}

static bool is_word_at(Str text, int64_t at) {
  if (at < 0 || at >= (int64_t)text.size) return false;
  return text.data[at] == '_' || (!(text.data[at] & 0x80) && isalnum(text.data[at]));
}

static bool assertion_holds(int letter, Str text, int64_t at) {
  if (letter == '^' || letter == '$') return at == (letter == '^' ? 0 : (int64_t)text.size);
  return (is_word_at(text, at - 1) != is_word_at(text, at)) == (letter == 'b');
}

// The length of the character at the start of `text` if it is in the set, and else 0.
static size_t match_set(const Node *set, Str text) {
  if (!text.size) return 0;
  uint32_t code;
  size_t length = utf8_decode(text, &code);
  bool is_listed = false;
  for (int i = 0; i < set->ranges.count; i += 2)
    is_listed |= code >= set->ranges.items[i] && code <= set->ranges.items[i + 1];
  return is_listed != set->is_negated ? length : 0;
}

// Whether a match starts at `start`. If so, it and its groups lie between the saved places.
static bool match_at(Matcher *matcher, int64_t start) {
  Str text = matcher->text;
  memset(matcher->saved, 0, sizeof matcher->saved);
  matcher->jobs.count = 0;
  vec_push(matcher->arena, &matcher->jobs, (Job){0, matcher->saved[0] = start});
  while (matcher->jobs.count) {
    Job job = vec_pop(&matcher->jobs), next = {job.node + 1, job.at};
    if (job.node < 0) matcher->saved[-job.node] = job.at;
    if (job.node < 0 || matcher->tried.data[job.at * matcher->nodes.count + job.node]) continue;
    matcher->tried.data[job.at * matcher->nodes.count + job.node] = true;
    const Node *node = &matcher->nodes.items[job.node];
    switch (node->kind) {
    case NODE_MATCH:
      // The next search starts here, and may pass through the states that led to this match.
      memset(matcher->tried.data + job.at * matcher->nodes.count, 0, matcher->nodes.count);
      matcher->saved[1] = job.at;
      return true;
    case NODE_SET:
      next.at += (int64_t)match_set(node, str_slice(text, job.at, text.size));
      if (next.at == job.at) continue;
      break;
    case NODE_ASSERT:
      if (!assertion_holds(node->first, text, job.at)) continue;
      break;
    case NODE_SAVE:
      vec_push(matcher->arena, &matcher->jobs, (Job){-node->first, matcher->saved[node->first]});
      matcher->saved[node->first] = job.at;
      break;
    case NODE_FORK:
      vec_push(matcher->arena, &matcher->jobs, (Job){job.node + node->second, job.at});
      next.node = job.node + node->first;
      break;
    }
    vec_push(matcher->arena, &matcher->jobs, next);
  }
  return false;
}

static void append_rewrite(const Matcher *matcher, Str rewrite, Buffer *out) {
  for (size_t i = 0; i < rewrite.size; i++) {
    bool is_escape = rewrite.data[i] == '\\' && i + 1 < rewrite.size;
    char byte = rewrite.data[i += is_escape];
    const int64_t *group =
        is_escape && byte >= '0' && byte <= '9' ? &matcher->saved[2 * (byte - '0')] : NULL;
    if (group)
      buffer_append(out, str_slice(matcher->text, group[0], max_int(group[0], group[1])));
    else
      buffer_putc(out, byte);
  }
}

// An empty match right after another match does not count.
static Str replaced(Call *call, Matcher *matcher) {
  Str text = matcher->text;
  Buffer out = {.arena = call_text_arena(call)};
  int64_t copied = 0, last_end = -1;
  for (int64_t at = 0; at <= (int64_t)text.size;) {
    if (!match_at(matcher, at) || matcher->saved[1] == last_end) {
      at += at < (int64_t)text.size
                ? (int64_t)utf8_decode(str_slice(text, at, text.size), &(uint32_t){0})
                : 1;
      continue;
    }
    buffer_append(&out, str_slice(text, copied, at));
    append_rewrite(matcher, scalar_string(call, 2), &out);
    at = copied = last_end = matcher->saved[1];
    if (!op_bool(call->op, "replace_global")) break;
  }
  buffer_append(&out, str_slice(text, copied, text.size));
  return buffer_str(&out);
}

static void apply_regex(Call *call) {
  bool is_test = op_is(call->op, OP_EXEC_regex_match);
  const Str *strings = call_strings(call, 0);
  if (!call_result(call, 0, is_test ? DT_BOOL : DT_STRING, dims_of(call->in[0]))) return;
  Matcher matcher = {call->arena, compile(call, is_test), .tried = {.arena = call->arena}};
  for (int64_t i = 0; i < tensor_count(call->in[0]); i++) {
    matcher_start(&matcher, strings[i]);
    store_number(call->out[0], i,
                 is_test ? (Number){.i = match_at(&matcher, 0)}
                         : (Number){.s = replaced(call, &matcher)});
  }
}

const Kernel regex_kernels[] = {
    {OP_EXEC_regex_match, .run = apply_regex},
    {OP_EXEC_regex_replace, .run = apply_regex},
    {0},
};
