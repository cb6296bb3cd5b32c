#include "driver/source.h"

#include "dialects/func/func.h"
#include "dialects/tf/build.h"
#include "dialects/tf_executor/tf_executor.h"
#include "driver/job.h"
#include "formats/signature.h"
#include "plugin/plugin.h"

typedef struct {
  Str text, name;
  Ints dims;
  bool is_used;
} ShapeRequest;

// NAME=1x?x3, where the name may hold any character.
static bool parse_request(Arena *arena, Str text, ShapeRequest *request) {
  const char *equals = strrchr(text.data, '=');
  if (!equals) return false;
  *request = (ShapeRequest){.text = text, .name = {text.data, (size_t)(equals - text.data)}};
  FOR_EACH(part, str_split(arena, str(equals + 1), strchr(equals, ',') ? ',' : 'x')) {
    int64_t dim = DYNAMIC;
    if (!str_is(part, "?") && !(str_to_int(part, &dim) && dim >= DYNAMIC)) return false;
    vec_push(arena, &request->dims, dim);
  }
  return true;
}

// The function's body keeps the type that it had, and shape inference takes the cast away.
static void narrow_argument(Op *func, int index, Type type) {
  Value *arg = block_arg(func_body(func), index);
  Type old = arg->type;
  if (old == type) return;
  Builder builder = builder_at_start(func_body(func), func->loc);
  Op *graph = func_graph(func);
  value_set_type(arg, type);
  if (graph) builder = builder_at_start(op_body(graph, 0), func->loc);
  Builder detached = {.context = func->context, .loc = func->loc};
  Value *cast = tf_cast(&detached, arg, old);
  value_replace_uses_except(arg, cast, cast->op);
  if (graph)
    island_wrap(&builder, cast->op, NO_VALUES);
  else
    builder_insert(&builder, cast->op);
}

static trestle_status fix_input(Arena *arena, const Signature *signature, Port port,
                                ShapeRequest *requests, const trestle_options *options) {
  Type type = port.type;
  for (int i = 0; i < options->shapes.count; i++) {
    if (!str_is(requests[i].name, port.name)) continue;
    requests[i].is_used = true;
    Type narrowed = type_refine_shape(type, type_with_dims(type, requests[i].dims));
    if (!narrowed)
      return job_fail(TRESTLE_FAILED, "--shape %s does not fit the input, whose shape is %s",
                      requests[i].text.data, dims_text(type->dims).text);
    type = narrowed;
  }
  if (options->batch && type->rank > 0 && type_dim(type, 0) == DYNAMIC)
    type = type_with_dims(type, dims_splice(arena, type->dims, 0, 1, INTS(options->batch)));
  narrow_argument(signature->func, port.index, type);
  return TRESTLE_OK;
}

trestle_status load_source_content(Context *context, const char *path, Str *content,
                                   const trestle_options *options, SavedModelOrigin *origin,
                                   Op **module) {
  Arena *arena = context->arena;
  Error error;
  FOR_EACH(plugin, options->plugins)
    if (!plugin_load(plugin.data, &error)) return job_error(&error);
  ShapeRequest *requests = NEW_ARRAY(arena, ShapeRequest, options->shapes.count);
  for (int i = 0; i < options->shapes.count; i++)
    if (!parse_request(arena, options->shapes.items[i], &requests[i]))
      return job_fail(TRESTLE_BAD_CALL, "--shape is like image=1x224x224x3, not '%s'",
                      options->shapes.items[i].data);
  LoadOptions load = load_options(arena, options);
  load.origin = origin;
  const char *file = path;
  if (!content->data && !read_model_file(context, &file, content)) return TRESTLE_FAILED;
  *module = load_model_content(context, file, *content, &load);
  if (!*module) return TRESTLE_FAILED;
  if (!options->shapes.count && !options->batch) return TRESTLE_OK;
  FOR_EACH(signature, module_signatures(arena, *module)) {
    FOR_EACH(port, signature.inputs) {
      trestle_status status = fix_input(arena, &signature, port, requests, options);
      if (status != TRESTLE_OK) return status;
    }
    func_update_type(signature.func);
  }
  for (int i = 0; i < options->shapes.count; i++)
    if (!requests[i].is_used)
      return job_fail(TRESTLE_FAILED, "%s: --shape names '%.*s', which is no input", path,
                      STR_ARG(requests[i].name));
  return TRESTLE_OK;
}
