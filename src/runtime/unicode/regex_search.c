// Compiles and runs the translations of a pattern.
//
// A text starts with the plain form, which sees a window of it at a time and has a match limit, so
// its work for each byte is bounded. If it reaches the limit, or one attempt outgrows the window,
// the memoized form takes the rest of the text. Each form is compiled when it is first needed.
//
// PCRE2 allocates from the regex's arena, so a callout may unwind through it.
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <unistr.h>

#include "base/limits.h"
#include "runtime/reference/text.h"
#include "runtime/runner.h"
#include "runtime/unicode/encoding.h"
#include "runtime/unicode/regex.h"

enum {
  WINDOW = 1024,
  MAX_BARRIER_DISTANCE = 128,
  MAX_BYTE_COPIES = 16, // Each copy of a character is a group of its own if it is read as bytes.
  MATCH_LIMIT = 4 * WINDOW, // For each position at which the plain form starts.
  MAX_PARENTHESES = 2500,
  FIRST_STACK_SIZE = 1 << 18,
  WORK_BETWEEN_CHECKS = 1 << 14,
};

typedef struct {
  RegexTranslation translation;
  pcre2_code *code;
  pcre2_match_data *match;
  bool has_jit, has_partial_jit;
} Compiled;

struct Regex {
  Arena *arena;
  Call *call;
  Str pattern;
  bool is_full_match;
  int last_group;
  RegexTree tree; // Its root is NULL until all else is set.
  Compiled translations[REGEX_FORM_COUNT][REGEX_READING_COUNT];
  pcre2_general_context *memory;
  pcre2_match_context *limited, *unlimited;
  size_t stack_size;
  bool is_out_of_memory;
  size_t work; // Since the limits were checked.

  Str text;
  Str subject; // What the form reads: the text, or its bytes as code points.
  RegexForm form;
  RegexReading reading;
  size_t window_end;          // Of the plain form.
  size_t text_at, subject_at; // One place in both, where the latest search started.
  Buffer expanded;
  Buffer memo; // A row of bits for each position in the subject. Empty until it is needed.
  size_t row_size;
};

typedef struct {
  Arena *arena;
  size_t size;
  void *memory;
} Allocation;

static void allocate_guarded(void *argument) {
  Allocation *allocation = argument;
  allocation->memory = arena_alloc_data(allocation->arena, allocation->size);
}

// Unwinding from here could leak the JIT's executable memory.
static void *allocate(size_t size, void *owner) {
  Regex *regex = owner;
  Allocation allocation = {regex->arena, size, NULL};
  regex->is_out_of_memory |= !call_guarded(allocate_guarded, &allocation);
  return allocation.memory;
}

static void keep(void *memory UNUSED, void *owner UNUSED) {}
static void free_code(void *code) { pcre2_code_free(code); }
static void free_stack(void *stack) { pcre2_jit_stack_free(stack); }

static void check_memory(Regex *regex) {
  if (!regex->is_out_of_memory) return;
  regex->tree.root = NULL;
  out_of_memory();
}

static void count_work(Regex *regex, size_t work) {
  if ((regex->work += work) < WORK_BETWEEN_CHECKS) return;
  regex->work = 0;
  limits_check();
}

// Nonzero makes PCRE2 backtrack.
static int visit(pcre2_callout_block *callout, void *owner) {
  Regex *regex = owner;
  count_work(regex, 1);
  int slot = regex->translations[regex->form][regex->reading]
                 .translation.slot_at[callout->pattern_position];
  uint8_t *bits =
      (uint8_t *)regex->memo.data + callout->current_position * regex->row_size + slot / 8;
  int was_visited = *bits >> slot % 8 & 1;
  *bits |= 1 << slot % 8;
  return was_visited;
}

static void compile(Regex *regex, Compiled *compiled) {
  RegexTranslation translation =
      regex_translate(regex->call, regex->arena, &regex->tree, regex->form, regex->reading,
                      regex->is_full_match, regex->last_group);
  pcre2_compile_context *context = pcre2_compile_context_create(regex->memory);
  check_memory(regex);
  uint32_t options = PCRE2_ALLOW_EMPTY_CLASS | (regex->reading == REGEX_AS_UTF8 ? PCRE2_UTF : 0);
  if (options & PCRE2_UTF)
    pcre2_set_compile_extra_options(context, PCRE2_EXTRA_ALLOW_SURROGATE_ESCAPES);
  pcre2_set_parens_nest_limit(context, MAX_PARENTHESES);
  int status;
  pcre2_code *code = pcre2_compile((PCRE2_SPTR)translation.text.data, translation.text.size,
                                   options, &status, &(size_t){0}, context);
  check_memory(regex);
  if (!code) {
    PCRE2_UCHAR message[128];
    pcre2_get_error_message(status, message, sizeof message);
    regex->tree.root = NULL;
    call_fail(regex->call, "PCRE2 refuses the regular expression: %s", message);
  }
  arena_defer(regex->arena, free_code, code);
  // Where the system forbids executable memory, PCRE2 interprets the pattern.
  bool has_jit = pcre2_jit_compile(code, PCRE2_JIT_COMPLETE) == 0;
  pcre2_match_data *match = pcre2_match_data_create_from_pattern(code, regex->memory);
  check_memory(regex);
  *compiled = (Compiled){translation, code, match, has_jit, false};
}

static void start_regex(Regex *regex, Str pattern) {
  RegexTree tree = regex_parse(regex->call, regex->arena, pattern);
  regex->pattern = (Str){str_copy(regex->arena, pattern), pattern.size};
  regex->memory = pcre2_general_context_create(allocate, keep, regex);
  check_memory(regex);
  regex->limited = pcre2_match_context_create(regex->memory);
  regex->unlimited = pcre2_match_context_create(regex->memory);
  check_memory(regex);
  pcre2_set_match_limit(regex->limited, MATCH_LIMIT);
  pcre2_set_match_limit(regex->unlimited, UINT32_MAX);
  pcre2_set_depth_limit(regex->unlimited, UINT32_MAX);
  pcre2_set_callout(regex->unlimited, visit, regex);
  regex->tree = tree;
}

Regex *regex_of(Call *call, Str pattern, bool is_full_match, int last_group) {
  Runner *runner = call->runner;
  const char *key = (const char *)call->instruction + is_full_match;
  Regex *regex = map_get(&runner->kept, key);
  if (!regex) {
    regex = NEW(runner->arena, Regex);
    regex->arena = arena_create(runner->arena);
    map_put(&runner->kept, key, regex);
  }
  if (!regex->tree.root || regex->last_group != last_group || !str_equal(regex->pattern, pattern)) {
    arena_reset(regex->arena);
    *regex = (Regex){regex->arena, call, .is_full_match = is_full_match, .last_group = last_group};
    start_regex(regex, pattern);
  }
  regex->call = call;
  regex->expanded = regex->memo = (Buffer){.arena = call->arena};
  return regex;
}

int regex_group_count(const Regex *regex) { return regex->tree.group_count; }

static bool has_assertion(const RegexNode *node) {
  FOR_EACH(child, node->children)
    if (has_assertion(child)) return true;
  return node->kind == REGEX_ASSERTION;
}

bool regex_has_assertion(const Regex *regex) { return has_assertion(regex->tree.root); }

// Sets the code point that stands for the first byte, and returns the size of its sequence.
static size_t decode(Str text, uint32_t *code) {
  uint8_t first = text.data[0];
  size_t size = first >= 0xf5 ? 1 : first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : first >= 0xc2 ? 2 : 1;
  *code = first < 0x80 ? first : CODE_STRAY;
  for (size_t i = 1; i < size; i++)
    if (i >= text.size || !is_continuation(text.data[i])) return 1;
  if (size > 1 && u8_mbtoucr(code, (const uint8_t *)text.data, size) < 0)
    *code = first == 0xed ? 0xd800 : CODE_OVERLONG; // RE2 takes a surrogate for a character.
  return size;
}

size_t regex_character_size(Str text) {
  uint32_t code;
  size_t size = decode(text, &code);
  return code == CODE_OVERLONG ? 1 : size;
}

static Str bytes_as_codes(Buffer *out, Str text) {
  out->size = 0;
  for (size_t size; text.size; text = str_slice(text, size, text.size)) {
    uint32_t code;
    size = decode(text, &code);
    buffer_put_utf8(out, code);
    for (size_t i = 1; i < size; i++) buffer_put_utf8(out, CODE_CONTINUATION);
  }
  return buffer_str(out);
}

void regex_set_text(Regex *regex, Str text) {
  if (!text.data) text = str("");
  const RegexTree *tree = &regex->tree;
  bool is_plain_ascii = tree->root->has_only_ascii || is_ascii(text);
  bool expands = !is_plain_ascii && (tree->splits_characters || !is_valid_utf8(text));
  regex->form = expands || tree->has_nullable_loop ? REGEX_BYTEWISE : REGEX_PLAIN;
  bool fits_bytes =
      regex->form == REGEX_PLAIN && tree->root->fits_bytes && tree->root->copies <= MAX_BYTE_COPIES;
  regex->reading = is_plain_ascii ? REGEX_AS_ASCII : fits_bytes ? REGEX_AS_BYTES : REGEX_AS_UTF8;
  regex->text = text;
  regex->subject = expands ? bytes_as_codes(&regex->expanded, text) : text;
  regex->text_at = regex->subject_at = regex->window_end = regex->memo.size = 0;
}

static Compiled *current_form(Regex *regex) {
  Compiled *compiled = &regex->translations[regex->form][regex->reading];
  if (!compiled->code) compile(regex, compiled);
  return compiled;
}

// Reads the subject up to `end`, and returns PCRE2's status.
static int run(Regex *regex, size_t from, size_t end, bool is_partial,
               pcre2_match_context *context) {
  Compiled *compiled = current_form(regex);
  if (is_partial && compiled->has_jit && !compiled->has_partial_jit) {
    compiled->has_jit = pcre2_jit_compile(compiled->code, PCRE2_JIT_PARTIAL_HARD) == 0;
    compiled->has_partial_jit = true;
  }
  int status = (compiled->has_jit ? pcre2_jit_match : pcre2_match)(
      compiled->code, (PCRE2_SPTR)regex->subject.data, end, from,
      PCRE2_NO_UTF_CHECK | (is_partial ? PCRE2_PARTIAL_HARD : 0), compiled->match, context);
  check_memory(regex);
  return status;
}

// A character that no part of the pattern matches, so that no attempt goes past it.
static bool is_barrier(const Regex *regex, size_t at) {
  uint8_t byte = regex->subject.data[at];
  return byte < 0x80 ? !regex->tree.can_match[byte]
                     : regex->tree.root->has_only_ascii && !regex->tree.splits_characters;
}

// After a barrier if one is near, since a partial match is slower than a complete one.
static size_t window_end(const Regex *regex, size_t from) {
  size_t size = regex->subject.size, end = from + WINDOW;
  if (end + MAX_BARRIER_DISTANCE >= size) return size;
  for (size_t at = end; at < end + MAX_BARRIER_DISTANCE; at++)
    if (is_barrier(regex, at)) return at + 1;
  while (is_continuation(regex->subject.data[end])) end++;
  return end;
}

// If it gives up, it changes the form, and no match starts before `*from`.
static bool search_plain(Regex *regex, size_t *from) {
  for (size_t size = regex->subject.size;;) {
    if (*from + WINDOW / 2 > regex->window_end) regex->window_end = window_end(regex, *from);
    size_t end = regex->window_end;
    count_work(regex, end - *from + 1);
    bool is_partial = end < size && !is_barrier(regex, end - 1);
    bool may_match = is_partial || !regex->tree.required_byte ||
                     memchr(regex->subject.data + *from, regex->tree.required_byte, end - *from);
    int status =
        may_match ? run(regex, *from, end, is_partial, regex->limited) : PCRE2_ERROR_NOMATCH;
    if (status < 0 && status != PCRE2_ERROR_NOMATCH && status != PCRE2_ERROR_PARTIAL) break;
    size_t start =
        status == PCRE2_ERROR_NOMATCH ? end : pcre2_get_startchar(current_form(regex)->match);
    // What starts at the end of a window has not seen the text that follows.
    if (end == size || (status >= 0 && start < end)) return status >= 0;
    if (start == *from) break;
    *from = start;
  }
  regex->form = REGEX_MEMOIZED;
  return false;
}

static void grow_stack(Regex *regex) {
  size_t size = regex->stack_size ? 4 * regex->stack_size : FIRST_STACK_SIZE;
  // PCRE2 maps the stack itself. This memory, which is never touched, charges the budget for it.
  arena_alloc_data(regex->arena, size);
  pcre2_jit_stack *stack = pcre2_jit_stack_create(size, size, regex->memory);
  if (!stack) out_of_memory();
  arena_defer(regex->arena, free_stack, stack);
  pcre2_jit_stack_assign(regex->unlimited, NULL, stack);
  regex->stack_size = size;
}

// A state that has failed would fail again, so the memo serves all the searches of one text.
static bool search_memoized(Regex *regex, size_t from) {
  regex->row_size = (size_t)divide_up(current_form(regex)->translation.slot_count, 8);
  for (;; regex->memo.size = 0) {
    size_t size = (regex->subject.size + 1) * regex->row_size;
    if (!regex->memo.size) memset(buffer_reserve(&regex->memo, size), 0, size);
    regex->memo.size = size;
    // The last match may have ended here, by way of states that did not fail.
    memset(regex->memo.data + from * regex->row_size, 0, regex->row_size);
    int status = run(regex, from, regex->subject.size, false, regex->unlimited);
    if (status >= 0 || status == PCRE2_ERROR_NOMATCH) return status >= 0;
    require(regex->call, status == PCRE2_ERROR_JIT_STACKLIMIT,
            "the regular expression takes more than 2^32 steps");
    grow_stack(regex);
  }
}

static bool is_expanded(const Regex *regex) { return regex->subject.data != regex->text.data; }

static size_t seek_subject(Regex *regex, size_t text_offset) {
  if (!is_expanded(regex)) return text_offset;
  for (; regex->text_at < text_offset; regex->text_at++)
    for (regex->subject_at++; is_continuation(regex->subject.data[regex->subject_at]);)
      regex->subject_at++;
  return regex->subject_at;
}

static size_t text_offset(const Regex *regex, size_t subject_offset) {
  if (!is_expanded(regex)) return subject_offset;
  size_t offset = regex->text_at;
  for (size_t at = regex->subject_at; at < subject_offset; at++)
    offset += !is_continuation(regex->subject.data[at]);
  return offset;
}

// Of the copies of a group, the one that lies furthest on has matched last.
static void read_groups(const Regex *regex, Str *groups) {
  const Compiled *compiled = &regex->translations[regex->form][regex->reading];
  const size_t *offsets = pcre2_get_ovector_pointer(compiled->match);
  Ints copies = compiled->translation.groups;
  for (int i = 0; i <= regex->last_group; i++) groups[i] = (Str){regex->text.data, 0};
  for (int i = 0; i <= copies.count; i++, offsets += 2) {
    if (offsets[0] == PCRE2_UNSET) continue;
    Str *group = &groups[i ? copies.items[i - 1] : 0];
    Str found =
        str_slice(regex->text, text_offset(regex, offsets[0]), text_offset(regex, offsets[1]));
    if (found.data > group->data || (found.data == group->data && found.size > group->size))
      *group = found;
  }
}

bool regex_find(Regex *regex, size_t from, Str *groups) {
  from = seek_subject(regex, from);
  bool is_found = regex->form == REGEX_PLAIN && search_plain(regex, &from);
  if (regex->form != REGEX_PLAIN) is_found = search_memoized(regex, from);
  if (is_found) read_groups(regex, groups);
  return is_found;
}
