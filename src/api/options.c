// Creating options, and setting them from text.
#include "driver/options.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "driver/job.h"

static trestle_status create_options(void *result) {
  Arena *arena = arena_create(NULL);
  *(Arena **)result = arena;
  return TRESTLE_OK;
}

trestle_options *trestle_options_create(void) {
  trestle_options *options = calloc(1, sizeof *options);
  if (options && job_call(create_options, &options->arena) == TRESTLE_OK) return options;
  free(options);
  return NULL;
}

void trestle_options_free(trestle_options *options) {
  if (options) arena_destroy(options->arena);
  free(options);
}

static bool is_choice(Arena *arena, const OptionSpec *spec, const char *value) {
  if (!spec->choices) return true;
  FOR_EACH(choice, str_split(arena, str(spec->choices), '|')) {
    if (str_is(choice, value)) return true;
  }
  return false;
}

static bool parse_size(Str text, int64_t *bytes) {
  static const char units[] = "KMGT";
  const char *unit =
      text.size ? strchr(units, toupper((unsigned char)text.data[text.size - 1])) : NULL;
  int shift = unit ? 10 * (int)(unit - units + 1) : 0;
  int64_t count;
  if (!str_to_int(str_slice(text, 0, text.size - (unit != NULL)), &count) || count < 1 ||
      count > INT64_MAX >> shift)
    return false;
  *bytes = count << shift;
  return true;
}

static trestle_status store(trestle_options *options, const OptionSpec *spec, const char *value) {
  void *field = (char *)options + spec->offset;
  char *end;
  if (!is_choice(options->arena, spec, value))
    return job_fail(TRESTLE_BAD_CALL, "--%s is one of %s, not '%s'", spec->name, spec->choices,
                    value);
  switch (spec->kind) {
  case SETS_FLAG:
    if (*value) return job_fail(TRESTLE_BAD_CALL, "--%s takes no value", spec->name);
    *(bool *)field = true;
    break;
  case SETS_COUNT: {
    int64_t count;
    if (!str_to_int(str(value), &count) || count < 1)
      return job_fail(TRESTLE_BAD_CALL, "--%s takes a positive integer, not '%s'", spec->name,
                      value);
    *(int64_t *)field = count;
    break;
  }
  case SETS_BYTES:
    if (!parse_size(str(value), field))
      return job_fail(TRESTLE_BAD_CALL, "--%s takes a size such as 512M or 4G, not '%s'",
                      spec->name, value);
    break;
  case SETS_LIMIT:
    if (!strcmp(value, "none")) {
      *(double *)field = INFINITY;
      break;
    }
    __attribute__((fallthrough));
  case SETS_NUMBER: {
    double number = strtod(value, &end);
    if (*end || !(number > 0))
      return job_fail(TRESTLE_BAD_CALL, "--%s takes a positive number, not '%s'", spec->name,
                      value);
    *(double *)field = number;
    break;
  }
  case SETS_TEXT: *(const char **)field = str_copy(options->arena, str(value)); break;
  case ADDS_TEXT:
    vec_push(options->arena, (Strs *)field, str(str_copy(options->arena, str(value))));
  }
  options->given |= UINT64_C(1) << (spec - option_specs);
  return TRESTLE_OK;
}

typedef struct {
  trestle_options *options;
  const char *name, *value;
} Setting;

static trestle_status set_option(void *argument) {
  const Setting *setting = argument;
  for (const OptionSpec *spec = option_specs; spec->name; spec++)
    if (!strcmp(spec->name, setting->name)) return store(setting->options, spec, setting->value);
  return job_fail(TRESTLE_BAD_CALL, "there is no option '%s'", setting->name);
}

trestle_status trestle_options_set(trestle_options *options, const char *name, const char *value) {
  return job_call(set_option, &(Setting){options, name, value ? value : ""});
}
