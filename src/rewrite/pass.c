#include "rewrite/pass.h"

#include <assert.h>
#include <strings.h>

#include "rewrite/options.h"

const Pass *pass_named(const Context *context, Str name) {
  for (const Pass *const *pass = context->registry->passes; *pass; pass++)
    if (str_is(name, (*pass)->name)) return *pass;
  return NULL;
}

static int option_position(const Pass *pass, Str name) {
  for (int i = 0; i < option_count(pass); i++)
    if (str_is(name, pass->options[i].name)) return i;
  return -1;
}

int option_count(const Pass *pass) {
  int count = 0;
  while (pass->options && pass->options[count].name) count++;
  return count;
}

static bool is_true(const char *text) { return !strcasecmp(text, "true") || !strcmp(text, "1"); }
static bool is_false(const char *text) { return !strcasecmp(text, "false") || !strcmp(text, "0"); }

const char *option_string(const PassRun *run, const char *name) {
  int position = option_position(run->pass, str(name));
  assert(position >= 0);
  const char *text = run->options[position];
  if (!text) text = run->pass->options[position].default_text;
  return text ? text : "";
}

bool option_flag(const PassRun *run, const char *name) { return is_true(option_string(run, name)); }

int64_t option_int(const PassRun *run, const char *name) {
  int64_t value;
  return str_to_int(str(option_string(run, name)), &value) ? value : 0;
}

// Takes the quotes or braces off a value.
static Str unwrapped(Str text) {
  text = str_trim(text);
  if (text.size < 2) return text;
  char first = text.data[0], last = text.data[text.size - 1];
  bool is_wrapped = first == '{' ? last == '}' : first == last && (first == '"' || first == '\'');
  return is_wrapped ? str_slice(text, 1, text.size - 1) : text;
}

Str take_until(Str *text, const char *stops) {
  size_t at = 0;
  int depth = 0;
  for (char quote = 0; at < text->size; at++) {
    char next = text->data[at];
    if (quote) {
      if (next == quote) quote = 0;
    } else if (!depth && next && strchr(stops, next)) {
      break;
    } else if (next == '"' || next == '\'') {
      quote = next;
    } else {
      depth += (next == '{' || next == '(') - (depth && (next == '}' || next == ')'));
    }
  }
  Str taken = str_slice(*text, 0, at);
  *text = str_slice(*text, at, text->size);
  return taken;
}

Strs option_list(const PassRun *run, const char *name) {
  Strs items = {0};
  for (Str text = str(option_string(run, name)); text.size; str_consume(&text, ","))
    vec_push(run->scratch, &items, unwrapped(take_until(&text, ",")));
  return items;
}

static bool check_value(Arena *arena, const PassOption *option, const char *text, Error *error) {
  int64_t number;
  if (option->kind == OPTION_FLAG && !is_true(text) && !is_false(text))
    return fail(error, "option '%s' is true or false, not '%s'", option->name, text);
  if (option->kind == OPTION_INT && !str_to_int(str(text), &number))
    return fail(error, "option '%s' is an integer, not '%s'", option->name, text);
  if (!option->choices || strs_find(str_split(arena, str(option->choices), '|'), str(text)) >= 0)
    return true;
  return fail(error, "option '%s' is one of %s, not '%s'", option->name, option->choices, text);
}

bool options_parse(Arena *arena, const Pass *pass, Str text, const char **values, Error *error) {
  for (text = str_trim(text); text.size; text = str_trim(text)) {
    Str name = take_until(&text, "= \t\r\n");
    int position = option_position(pass, name);
    if (position < 0) return fail(error, "no such option %.*s for %s", STR_ARG(name), pass->name);
    const PassOption *option = &pass->options[position];
    const char *value = option->kind == OPTION_FLAG ? "true" : "";
    if (str_consume(&text, "=")) value = str_copy(arena, unwrapped(take_until(&text, " \t\r\n")));
    if (!check_value(arena, option, value, error)) return fail_within(error, "%s", pass->name);
    bool extends_list = option->kind == OPTION_LIST && values[position];
    values[position] = extends_list ? format(arena, "%s,%s", values[position], value) : value;
  }
  return true;
}
