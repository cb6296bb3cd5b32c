#include "formats/bytecode/calling_convention.h"

#include <strings.h>

#include "dialects/func/func.h"
#include "dialects/stablehlo/build.h"

static bool is_token(Type type) { return type == hlo_token_type(type->context); }

Types exported_inputs(Arena *arena, const Op *entry, int platform_count) {
  Types all = func_type(entry)->inputs, arrays = {0};
  for (int i = platform_count > 1; i < all.count; i++)
    if (!is_token(all.items[i])) vec_push(arena, &arrays, all.items[i]);
  return arrays;
}

static int cpu_position(Strs platforms) {
  for (int i = 0; i < platforms.count; i++)
    if (platforms.items[i].size == 3 && !strncasecmp(platforms.items[i].data, "cpu", 3)) return i;
  return 0;
}

bool call_exported(Builder *builder, Arena *arena, const Op *entry, Strs platforms, Values arrays,
                   Values *results, Error *error) {
  Types types = func_type(entry)->inputs;
  Values arguments = {0};
  if (platforms.count > 1) {
    Type index = types.count ? types.items[0] : NULL;
    if (!index || !type_is_tensor(index) || index->rank || !dtype_is_integer(type_dtype(index)))
      return fail(error, "the module is for several platforms, but takes no index of one");
    vec_push(arena, &arguments,
             hlo_constant(builder, attr_splat_int(index, cpu_position(platforms))));
  }
  for (int next = 0; arguments.count < types.count;) {
    Type type = types.items[arguments.count];
    vec_push(arena, &arguments,
             is_token(type) ? build(builder, OP_STABLEHLO_create_token, NO_VALUES, type, NO_ATTRS)
                            : arrays.items[next++]);
  }
  Op *call = build_op(builder, OP_FUNC_call, arguments, func_type(entry)->results,
                      ATTRS({"callee", symbol_ref(entry)}));
  *results = NO_VALUES;
  FOR_EACH(result, call->results)
    if (!is_token(result->type)) vec_push(arena, results, result);
  return true;
}
