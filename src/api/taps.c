#include "api/taps.h"

#include "dialects/tf_saved_model/saved_model.h"

void add_taps(Arena *arena, Op *func, Taps taps) {
  Context *context = func->context;
  Op *terminator = func_return(func);
  Attrs dicts = {0};
  for (int i = 0; i < terminator->operands.count; i++)
    vec_push(arena, &dicts, func_result_attrs(func, i));
  FOR_EACH(tap, taps) {
    Attr path = attr_array(context, ATTR_LIST(attr_string(context, tap.name)));
    vec_push(arena, &dicts, attr_dict(context, ATTRS({SAVED_MODEL_INDEX_PATH, path})));
    op_add_operand(terminator, tap.value);
  }
  func_update_type(func);
  func_set_all_result_attrs(func, dicts);
}
