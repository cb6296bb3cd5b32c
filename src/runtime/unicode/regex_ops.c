// RE2's FullMatch, Replace and GlobalReplace on each string of a tensor.
#include "runtime/reference/text.h"
#include "runtime/unicode/regex.h"

// The operands after the first are a pattern, and perhaps a rewrite.
static void regex_shape(Call *call) {
  for (int i = 1; i < call->in_count; i++) {
    call_ranked(call, i, 0);
    call_expect_dtype(call, i, DT_STRING);
  }
  string_map_shape(call, call->in_count > 2 ? DT_STRING : DT_BOOL);
}

static Str scalar_string(const Call *call, int operand) { return *(Str *)call->in[operand]->data; }

static void full_match(Call *call) {
  const Str *strings = call->in[0]->data;
  Regex *regex = regex_of(call, scalar_string(call, 1), true, 0);
  bool *matches = call->out[0]->data;
  for (int64_t i = 0, count = tensor_count(call->in[0]); i < count; i++) {
    regex_set_text(regex, strings[i]);
    matches[i] = regex_find(regex, 0, &(Str){0});
  }
}

typedef struct {
  Str text; // Up to its first invalid escape, where RE2 stops writing it.
  bool is_valid, is_global;
  int last_group;
} Rewrite;

static Rewrite read_rewrite(Str text, bool is_global) {
  Rewrite rewrite = {text, true, is_global, 0};
  for (size_t i = 0; i < text.size; i++) {
    if (text.data[i] != '\\') continue;
    char escaped = ++i < text.size ? text.data[i] : '\0';
    if (escaped >= '0' && escaped <= '9') {
      rewrite.last_group = (int)max_int(rewrite.last_group, escaped - '0');
    } else if (escaped != '\\' && rewrite.is_valid) {
      rewrite.text.size = i - 1;
      rewrite.is_valid = false;
    }
  }
  return rewrite;
}

static void append_rewrite(Buffer *out, Str rewrite, const Str *groups) {
  for (size_t i = 0; i < rewrite.size; i++)
    if (rewrite.data[i] == '\\' && rewrite.data[++i] != '\\')
      buffer_append(out, groups[rewrite.data[i] - '0']);
    else
      buffer_putc(out, rewrite.data[i]);
}

// Returns whether anything matched, and if so the result is in `out`.
static bool replace_matches(Regex *regex, Str text, const Rewrite *rewrite, Buffer *out) {
  Str groups[REGEX_MAX_GROUP + 1];
  size_t copied = 0;
  bool has_matched = false;
  out->size = 0;
  regex_set_text(regex, text);
  for (size_t at = 0; regex_find(regex, at, groups);) {
    size_t start = (size_t)(groups[0].data - text.data), end = start + groups[0].size;
    // An empty match where the last one ended does not count.
    if (has_matched && end == copied) {
      if (end == text.size) break;
      at += regex_character_size(str_slice(text, at, text.size));
      continue;
    }
    if (!has_matched) buffer_reserve(out, text.size);
    buffer_append(out, str_slice(text, copied, start));
    append_rewrite(out, rewrite->text, groups);
    at = copied = end;
    has_matched = true;
    if (!rewrite->is_global) break;
  }
  if (has_matched) buffer_append(out, str_slice(text, copied, text.size));
  return has_matched;
}

static void replace(Call *call) {
  const Str *strings = call->in[0]->data;
  Rewrite rewrite =
      read_rewrite(scalar_string(call, 2), param_bool(call->params, "replace_global"));
  Regex *regex = regex_of(call, scalar_string(call, 1), false, rewrite.last_group);
  // TensorFlow ignores that RE2 fails on such a rewrite, and so keeps the text.
  bool applies =
      rewrite.last_group <= regex_group_count(regex) && (rewrite.is_valid || rewrite.is_global);
  Buffer out = {.arena = call->arena};
  Str *results = call->out[0]->data;
  for (int64_t i = 0, count = tensor_count(call->in[0]); i < count; i++) {
    results[i] = strings[i].size ? strings[i] : str("");
    if (applies && replace_matches(regex, results[i], &rewrite, &out))
      results[i] = call_keep_text(call, &out);
  }
}

const Kernel regex_kernels[] = {
    {"exec.regex_match", regex_shape, .run = full_match},
    {"exec.regex_replace", regex_shape, .run = replace},
    {0},
};
