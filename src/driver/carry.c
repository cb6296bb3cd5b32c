#include "driver/carry.h"

#include "dialects/tf_saved_model/saved_model.h"
#include "driver/job.h"
#include "formats/signature.h"
#include "passes/exec/carry_state.h"

static bool match(Str pattern, Str name, Str *starred) {
  const char *star = memchr(pattern.data, '*', pattern.size);
  *starred = str("");
  if (!star) return str_equal(pattern, name);
  size_t before = (size_t)(star - pattern.data), after = pattern.size - before - 1;
  if (name.size < before + after) return false;
  *starred = str_slice(name, before, name.size - after);
  return !memcmp(name.data, pattern.data, before) &&
         !memcmp(name.data + name.size - after, star + 1, after);
}

static const Port *find_output(Ports outputs, Str pattern, Str wanted) {
  Str starred;
  for (int i = 0; i < outputs.count; i++)
    if (match(pattern, str(outputs.items[i].name), &starred) && str_equal(starred, wanted))
      return &outputs.items[i];
  return NULL;
}

// The others keep their names when the carried ones go, even if those come from their positions.
static Attrs named_dicts(const Op *func, Ports ports, bool inputs) {
  Context *context = func->context;
  Attrs dicts = {0};
  for (int i = 0; i < (inputs ? func_type(func)->inputs : func_type(func)->results).count; i++)
    vec_push(context->arena, &dicts, inputs ? func_arg_attrs(func, i) : func_result_attrs(func, i));
  FOR_EACH(port, ports)
    dicts.items[port.index] =
        dict_with(dicts.items[port.index], SAVED_MODEL_INDEX_PATH,
                  dict_get(named_port_dict(context, str(port.name)), SAVED_MODEL_INDEX_PATH));
  return dicts;
}

static trestle_status mark_signature(const Signature *signature, Str request, bool *is_used) {
  Op *func = signature->func;
  Strs sides = str_split(func->context->arena, request, '=');
  if (sides.count < 1 || sides.count > 2)
    return job_fail(TRESTLE_BAD_CALL, "--carry is like past_*=present_*, not '%s'", request.data);
  Attrs args = named_dicts(func, signature->inputs, true);
  Attrs results = named_dicts(func, signature->outputs, false);
  FOR_EACH(input, signature->inputs) {
    Str starred;
    if (!match(sides.items[0], str(input.name), &starred)) continue;
    const Port *output = find_output(signature->outputs, vec_last(sides), starred);
    Attr name = attr_string(func->context, input.name);
    Attr taken = output ? dict_get(results.items[output->index], EXEC_CARRIED) : NULL;
    if (!output || (taken && taken != name) ||
        type_element(output->type) != type_element(input.type) ||
        !shapes_compatible(output->type, input.type))
      return job_fail(TRESTLE_FAILED,
                      "--carry %s: signature '%s' has no output that fits its input '%s'",
                      request.data, signature->name, input.name);
    args.items[input.index] = dict_with(args.items[input.index], EXEC_CARRIED, name);
    results.items[output->index] = dict_with(results.items[output->index], EXEC_CARRIED, name);
    *is_used = true;
  }
  func_set_all_arg_attrs(func, args);
  func_set_all_result_attrs(func, results);
  return TRESTLE_OK;
}

trestle_status mark_carried(Op *module, Strs requests, const char *path) {
  FOR_EACH(request, requests) {
    bool is_used = false;
    FOR_EACH(signature, module_signatures(module->context->arena, module)) {
      trestle_status status = mark_signature(&signature, request, &is_used);
      if (status != TRESTLE_OK) return status;
    }
    if (!is_used)
      return job_fail(TRESTLE_FAILED, "%s: --carry %s names no input", path, request.data);
  }
  return TRESTLE_OK;
}
