#include "ir/context.h"

#include <stdlib.h>

#include "ir/attr.h"
#include "ir/declaration.h"

Context *context_create(Arena *arena, const Registry *registry, DiagnosticSink sink) {
  Context *context = NEW(arena, Context);
  *context = (Context){
      .arena = arena,
      .registry = registry,
      .sink = sink,
      .names = {.arena = arena},
      .types = {.arena = arena},
      .attrs = {.arena = arena},
      .op_infos = {{.arena = arena}},
      .literals = {{.arena = arena}},
      .derived = {.arena = arena},
      .symbol_suffixes = {.arena = arena},
      .scratch = arena_create(arena),
  };
  context->empty_dict = attr_intern(context, (struct AttrStorage){.kind = ATTR_DICT});
  return context;
}

typedef struct {
  size_t size;
  char text[];
} Name;

static bool name_matches(const void *member, const void *text) {
  const Name *name = member;
  return str_equal((Str){name->text, name->size}, *(const Str *)text);
}

const char *intern(Context *context, Str text) {
  uint64_t hash = hash_bytes(text.data, text.size);
  Name *name = set_find(&context->names, hash, name_matches, &text);
  if (!name) {
    name = arena_alloc(context->arena, 1, sizeof(Name) + text.size + 1);
    name->size = text.size;
    if (text.size) memcpy(name->text, text.data, text.size);
    set_insert(&context->names, hash, name);
  }
  return name->text;
}

const Dialect *dialect_named(const Context *context, Str name) {
  for (const Dialect *const *dialect = context->registry->dialects; *dialect; dialect++)
    if (str_is(name, (*dialect)->name)) return *dialect;
  return NULL;
}

const Dialect *dialect_of_attr(const Context *context, const char *name) {
  const char *dot = strchr(name, '.');
  return dot ? dialect_named(context, (Str){name, (size_t)(dot - name)}) : NULL;
}

const OpInfo *op_info_of(const Context *context, OpId id) {
  return &context->registry->dialects[id / OP_IDS_PER_DIALECT - 1]->ops[id % OP_IDS_PER_DIALECT];
}

static int compare_with_op(const void *name, const void *info) {
  return str_compare(*(const Str *)name, str(((const OpInfo *)info)->name));
}

const OpInfo *op_info_named(Context *context, Str name) {
  const OpInfo *info = strmap_get(&context->op_infos, name);
  if (info) return info;
  const char *key = intern(context, name);
  const Dialect *dialect = dialect_named(context, (Str){key, strcspn(key, ".")});
  if (dialect && dialect->op_count)
    info = bsearch(&name, dialect->ops, (size_t)dialect->op_count, sizeof(OpInfo), compare_with_op);
  if (!info && context->registry->find_op) info = context->registry->find_op(name);
  if (!info) {
    static const OpHooks no_hooks;
    OpInfo unknown = {.name = key, .dialect = dialect, .hooks = &no_hooks};
    info = arena_copy(context->arena, &unknown, sizeof unknown);
  }
  strmap_put(&context->op_infos, (Str){key, name.size}, info);
  return info;
}
