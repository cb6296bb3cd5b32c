// The builder of an op's definition. It collects the specs, which are read on registration.
#include <registry.h>

#include <ctype.h>

#include "base/limits.h"
#include "dialects/tf/ids.h"
#include "plugin/internal.h"
#include "text/text.h"

typedef struct {
  Str items[UINT8_MAX];
  int count;
} Specs;

struct TF_OpDefinitionBuilder {
  char *name, *deprecation;
  Specs attrs, inputs, outputs;
  ShapeFunction infer;
  int deprecated_since;
  bool is_stateful;
  const char *failure;
};

static char *keep(TF_OpDefinitionBuilder *builder, const char *text) {
  char *copy = strdup(text);
  if (!copy) builder->failure = "out of memory";
  return copy;
}

static void add_spec(TF_OpDefinitionBuilder *builder, Specs *specs, const char *spec) {
  if (specs->count == COUNT_OF(specs->items))
    builder->failure = "it has more than 255 attributes, inputs or outputs";
  else
    specs->items[specs->count++] = (Str){keep(builder, spec), strlen(spec)};
}

TF_OpDefinitionBuilder *TF_NewOpDefinitionBuilder(const char *op_name) {
  TF_OpDefinitionBuilder *builder = calloc(1, sizeof *builder);
  if (builder) builder->name = keep(builder, op_name);
  return builder;
}

void TF_DeleteOpDefinitionBuilder(TF_OpDefinitionBuilder *builder) {
  if (!builder) return;
  const Specs *lists[] = {&builder->attrs, &builder->inputs, &builder->outputs};
  for (int i = 0; i < COUNT_OF(lists); i++)
    for (int k = 0; k < lists[i]->count; k++) free((char *)lists[i]->items[k].data);
  free(builder->name);
  free(builder->deprecation);
  free(builder);
}

void TF_OpDefinitionBuilderAddAttr(TF_OpDefinitionBuilder *builder, const char *spec) {
  add_spec(builder, &builder->attrs, spec);
}

void TF_OpDefinitionBuilderAddInput(TF_OpDefinitionBuilder *builder, const char *spec) {
  add_spec(builder, &builder->inputs, spec);
}

void TF_OpDefinitionBuilderAddOutput(TF_OpDefinitionBuilder *builder, const char *spec) {
  add_spec(builder, &builder->outputs, spec);
}

void TF_OpDefinitionBuilderSetIsStateful(TF_OpDefinitionBuilder *builder, bool value) {
  builder->is_stateful = value;
}

// No rewrite reorders or regroups a plugin's inputs, and none of those is ever uninitialised.
void TF_OpDefinitionBuilderSetIsCommutative(TF_OpDefinitionBuilder *builder UNUSED,
                                            bool value UNUSED) {}
void TF_OpDefinitionBuilderSetIsAggregate(TF_OpDefinitionBuilder *builder UNUSED,
                                          bool value UNUSED) {}
void TF_OpDefinitionBuilderSetAllowsUninitializedInput(TF_OpDefinitionBuilder *builder UNUSED,
                                                       bool value UNUSED) {}

void TF_OpDefinitionBuilderDeprecated(TF_OpDefinitionBuilder *builder, int version,
                                      const char *explanation) {
  free(builder->deprecation);
  builder->deprecation = keep(builder, explanation);
  builder->deprecated_since = version;
}

void TF_OpDefinitionBuilderSetShapeInferenceFunction(TF_OpDefinitionBuilder *builder,
                                                     ShapeFunction infer) {
  builder->infer = infer;
}

typedef struct {
  TF_OpDefinitionBuilder *builder;
  Arena *arena;
  TF_Status status;
} Definition;

static Strs listed(Specs *specs) { return (Strs){specs->items, specs->count, 0}; }

static void ignore(void *state UNUSED, Context *context UNUSED, const Diagnostic *note UNUSED) {}

static bool is_op_name(const char *name) {
  for (const char *at = name; *at; at++)
    if (!isalnum((unsigned char)*at) && *at != '_' && *at != '>') return false;
  return isupper((unsigned char)*name) || *name == '_';
}

static void define(void *argument) {
  static const OpHooks hooks = {.verify = verify_plugin_op, .infer = infer_plugin_op};
  static const Registry registry = {.dialects = all_dialects,
                                    .parse_attr = text_parse_attr,
                                    .format_type = text_format_type,
                                    .format_attr = text_format_attr};
  Definition *definition = argument;
  TF_OpDefinitionBuilder *builder = definition->builder;
  Arena *arena = definition->arena = arena_create(NULL), *scratch = arena_create(arena);
  PluginOp *op = NEW(arena, PluginOp);
  *op = (PluginOp){.base = {{.name = format(arena, "tf.%s", builder->name),
                             .dialect = &tf_dialect,
                             .id = OP_EXEC_foreign,
                             .traits = builder->is_stateful ? TRAIT_TF_STATEFUL : TRAIT_PURE,
                             .hooks = &hooks},
                            &plugin_kernel,
                            bind_plugin_op},
                   .arena = arena,
                   .infer = builder->infer,
                   .deprecated_since = builder->deprecated_since};
  if (builder->deprecation) op->deprecation = str_copy(arena, str(builder->deprecation));
  Context *context = context_create(scratch, &registry, (DiagnosticSink){ignore, NULL});
  Error error = {"the name of an op is like MyOp"};
  bool is_valid = is_op_name(builder->name) &&
                  read_specs(arena, context, listed(&builder->attrs), listed(&builder->inputs),
                             listed(&builder->outputs), op, &error);
  arena_destroy(scratch);
  if (is_valid)
    register_op(op, &definition->status);
  else
    status_fail(&definition->status, TF_INVALID_ARGUMENT, "%s", error.message);
}

void TF_RegisterOpDefinition(TF_OpDefinitionBuilder *builder, TF_Status *status) {
  Definition definition = {.builder = builder};
  // It outlives the job that loads the plugin, and so is not charged to it.
  Limits *limits = limits_enter(NULL);
  if (builder->failure || !call_guarded(define, &definition))
    status_fail(&definition.status, TF_RESOURCE_EXHAUSTED, "%s",
                builder->failure ? builder->failure : "out of memory");
  limits_enter(limits);
  if (definition.status.code != TF_OK) {
    arena_destroy(definition.arena);
    fail_within(&definition.status.error, "the op %s", builder->name ? builder->name : "");
    note_failed_registration(&definition.status);
  }
  if (status) *status = definition.status;
  TF_DeleteOpDefinitionBuilder(builder);
}
