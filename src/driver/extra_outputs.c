#include "driver/extra_outputs.h"

#include "dialects/func/func.h"
#include "formats/signature.h"

void add_extra_outputs(Arena *arena, Op *func, ExtraOutputs extras) {
  Op *terminator = func_return(func);
  Attrs dicts = {0};
  for (int i = 0; i < terminator->operands.count; i++)
    vec_push(arena, &dicts, func_result_attrs(func, i));
  FOR_EACH(extra, extras) {
    vec_push(arena, &dicts, named_port_dict(func->context, str(extra.name)));
    op_add_operand(terminator, extra.value);
  }
  func_update_type(func);
  func_set_all_result_attrs(func, dicts);
}
