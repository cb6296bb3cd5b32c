// -verify-diagnostics: each diagnostic must match a comment, and each comment a diagnostic.
//
//   // expected-error {{part of the message}}
//   // expected-warning-re @+1 {{text with a {{[a-z]+}} regular expression}}
//
// `@+N` and `@-N` count lines. `@above` and `@below` pass over other lines that expect something.
#include <regex.h>

#include "cli/opt.h"

typedef struct Expectation {
  Severity severity;
  const char *text;
  bool is_regex, is_met;
  struct LocStorage written; // Where the comment is.
  struct Expectation *next;  // For the same line.
} Expectation;
typedef Vec(Expectation *) Expectations;

struct OptExpected {
  OptSource *source;
  Expectations all;
  Expectation **by_line; // Line 0 stands for `@unknown`: no place in a file.
  bool has_failed;
};

// Reads the comment on a line. `place` is what follows the `@`, if there is one.
static bool read_comment(Arena *arena, Str line, Expectation *expectation, Str *place) {
  const char *start = line.size ? memmem(line.data, line.size, "expected-", 9) : NULL;
  if (!start) return false;
  expectation->written.column = (int)(start - line.data) + 1;
  Str rest = str_trim(str_slice(line, start + 9 - line.data, line.size));
  while (!str_consume(&rest, severity_name(expectation->severity)))
    if (expectation->severity++ == SEVERITY_NOTE) return false;
  expectation->is_regex = str_consume(&rest, "-re");
  const char *open = memmem(rest.data, rest.size, "{{", 2);
  if (!open || !str_ends_with(rest, "}}")) return false;
  *place = str_trim(str_slice(rest, 0, open - rest.data));
  expectation->text = str_copy(arena, str_slice(rest, open + 2 - rest.data, rest.size - 2));
  return !place->size || str_consume(place, "@");
}

static void expect_at(OptExpected *expected, Expectation *expectation, int64_t line) {
  if (line < 0 || line > expected->source->lines.count) return;
  expectation->next = expected->by_line[line];
  expected->by_line[line] = expectation;
}

OptExpected *opt_expected_read(OptSource *source) {
  Arena *arena = source->arena;
  Strs lines = opt_source_lines(source);
  OptExpected *expected = NEW(arena, OptExpected);
  *expected = (OptExpected){source, .by_line = NEW_ARRAY(arena, Expectation *, lines.count + 1)};
  Expectations waiting = {0};
  for (int line = 1, above = -1; line <= lines.count; line++) {
    Expectation comment = {.written = {.kind = LOC_FILE, .name = source->name, .line = line}};
    Str place;
    if (!read_comment(arena, lines.items[line - 1], &comment, &place)) {
      while (waiting.count) expect_at(expected, vec_pop(&waiting), line);
      above = line;
      continue;
    }
    Expectation *expectation = arena_copy(arena, &comment, sizeof comment);
    vec_push(arena, &expected->all, expectation);
    int64_t offset = 0;
    str_consume(&place, "+");
    if (str_is(place, "below"))
      vec_push(arena, &waiting, expectation);
    else if (str_is(place, "above"))
      expect_at(expected, expectation, above);
    else if (str_is(place, "unknown"))
      expect_at(expected, expectation, 0);
    else if (!place.size || (str_to_int(place, &offset) && offset <= lines.count))
      expect_at(expected, expectation, line + offset);
  }
  return expected;
}

static bool matches_regex(Arena *arena, const char *text, const char *message) {
  Buffer pattern = {.arena = arena};
  while (*text) {
    const char *close = strncmp(text, "{{", 2) == 0 ? strstr(text, "}}") : NULL;
    if (close)
      buffer_printf(&pattern, "(%.*s)", (int)(close - text - 2), text + 2);
    else
      buffer_printf(&pattern, "%s%c", strchr("^$.|*+?()[]{}\\", *text) ? "\\" : "", *text);
    text = close ? close + 2 : text + 1;
  }
  regex_t regex;
  if (regcomp(&regex, buffer_str(&pattern).data, REG_EXTENDED | REG_NOSUB) != 0) return false;
  bool found = regexec(&regex, message, 0, NULL, 0) == 0;
  regfree(&regex);
  return found;
}

static void check_diagnostic(void *state, Context *context, const Diagnostic *diagnostic) {
  OptExpected *expected = state;
  OptSource *source = expected->source;
  Loc place = loc_find(diagnostic->loc, LOC_FILE);
  bool is_here =
      place && strcmp(place->name, source->name) == 0 && place->line <= source->lines.count;
  Expectation *best = NULL;
  for (Expectation *next = is_here ? expected->by_line[place->line]
                           : place ? NULL
                                   : expected->by_line[0];
       next; next = next->next) {
    bool matches = next->severity == diagnostic->severity &&
                   (next->is_regex ? matches_regex(source->arena, next->text, diagnostic->message)
                                   : strstr(diagnostic->message, next->text) != NULL);
    if (matches && (!best || !next->is_met)) best = next;
  }
  if (best) {
    best->is_met = true;
    return;
  }
  expected->has_failed = true;
  opt_show(source, context, SEVERITY_ERROR, diagnostic->loc,
           format(source->arena, "unexpected %s: %s", severity_name(diagnostic->severity),
                  diagnostic->message));
}

DiagnosticSink opt_expected_sink(OptExpected *expected) {
  return (DiagnosticSink){check_diagnostic, expected};
}

bool opt_expected_finish(OptExpected *expected) {
  FOR_EACH(expectation, expected->all) {
    if (expectation->is_met) continue;
    expected->has_failed = true;
    opt_show(expected->source, NULL, SEVERITY_ERROR, &expectation->written,
             format(expected->source->arena, "expected %s \"%s\" was not produced",
                    severity_name(expectation->severity), expectation->text));
  }
  return !expected->has_failed;
}
