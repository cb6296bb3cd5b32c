// `trestle opt -print-reference`: every pass and op in Markdown, from their declarations.
#include "cli/opt.h"
#include "convert/to_exec/lower.h"
#include "driver/registry.h"

static void print_pass(const Pass *pass) {
  printf("\n### `%s`\n\n%s.", pass->name, pass->summary);
  if (pass->anchor) printf(" Runs on each `%s`.", pass->anchor);
  puts(pass->expand ? " A pipeline." : "");
  if (pass->options) putchar('\n');
  for (const PassOption *option = pass->options; option && option->name; option++) {
    printf("- `%s`: %s.", option->name, option->summary);
    if (option->choices) printf(" One of `%s`.", option->choices);
    if (option->default_text) printf(" Default: `%s`.", option->default_text);
    putchar('\n');
  }
}

static void print_groups(const char *role, const ValueDecl *groups, int count) {
  static const char *const arities[] = {"", " (optional)", " (any number)"};
  for (int i = 0; i < count; i++)
    printf("- %s `%s`%s: %s\n", role, groups[i].name, arities[groups[i].arity],
           groups[i].constraint ? groups[i].constraint->description : "any type");
}

static void print_op(const OpInfo *info) {
  static const char *const roles[] = {"attribute", "optional attribute", "derived attribute"};
  static const char *const effects[] = {"reads", "writes", "allocates", "frees"};
  printf("\n### `%s`\n\n", info->name);
  print_groups("operand", info->operands, info->operand_count);
  print_groups("result", info->results, info->result_count);
  for (const AttrDecl *attr = info->attrs; attr != info->attrs + info->attr_count; attr++) {
    printf("- %s `%s`", roles[attr->role], attr->name);
    if (attr->constraint) printf(": %s", attr->constraint->description);
    if (attr->default_text) printf(", by default `%s`", attr->default_text);
    putchar('\n');
  }
  for (int i = 0; i < info->region_count; i++) printf("- region `%s`\n", info->regions[i].name);
  for (int i = 0; i < info->effect_count; i++)
    printf("- %s a %s\n", effects[info->effects[i].kind], info->effects[i].resource);
  if (info->traits & TRAIT_PURE) puts("- has no effects");
}

static void print_runnable_ops(const Dialect *dialect) {
  int count = 0;
  for (int i = 0; i < dialect->op_count; i++) {
    if (!has_lowering(dialect->ops[i].id)) continue;
    printf("%s`%s`", count++ ? ", " : "\n", dialect->ops[i].name);
  }
  if (count) printf(" (%d ops).\n", count);
}

void opt_print_reference(void) {
  puts("# Reference\n\n## Ops that run\n\nEach of these has a lowering to the runtime's kernels. "
       "A `tfl` op runs as the `tf` ops that it stands for.");
  for (const Dialect *const *dialect = trestle_registry.dialects; *dialect; dialect++)
    if (strcmp((*dialect)->name, "tfl") != 0) print_runnable_ops(*dialect);
  puts("\n## Passes");
  for (const Pass *const *pass = trestle_registry.passes; *pass; pass++) print_pass(*pass);
  for (const Dialect *const *dialect = trestle_registry.dialects; *dialect; dialect++) {
    if ((*dialect)->op_count) printf("\n## The `%s` dialect\n", (*dialect)->name);
    for (int i = 0; i < (*dialect)->op_count; i++) print_op(&(*dialect)->ops[i]);
  }
}
