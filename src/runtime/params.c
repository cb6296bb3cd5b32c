#include "runtime/params.h"

const Param *param_entry(const Param *dict, const char *name) {
  for (int i = 0; dict && i < dict->count; i++)
    if (*dict->items[i].name == *name && !strcmp(dict->items[i].name, name)) return &dict->items[i];
  return NULL;
}

static const Param *entry_or_zero(const Param *dict, const char *name) {
  static const Param zero = {.text = {"", 0}};
  const Param *entry = param_entry(dict, name);
  return entry ? entry : &zero;
}

bool param_bool(const Param *dict, const char *name) { return entry_or_zero(dict, name)->integer; }
int64_t param_int(const Param *dict, const char *name) {
  return entry_or_zero(dict, name)->integer;
}
double param_float(const Param *dict, const char *name) { return entry_or_zero(dict, name)->real; }
Str param_string(const Param *dict, const char *name) { return entry_or_zero(dict, name)->text; }
Ints param_ints(const Param *dict, const char *name) { return entry_or_zero(dict, name)->ints; }
