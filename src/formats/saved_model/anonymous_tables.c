#include "formats/saved_model/anonymous_tables.h"

#include "dialects/func/func.h"
#include "dialects/tf/tf.h"

static OpId named_form(const Op *op) {
  switch (op->id) {
  case OP_TF_AnonymousHashTable: return OP_TF_HashTableV2;
  case OP_TF_AnonymousMutableHashTable: return OP_TF_MutableHashTableV2;
  case OP_TF_AnonymousMutableHashTableOfTensors: return OP_TF_MutableHashTableOfTensorsV2;
  case OP_TF_AnonymousMutableDenseHashTable: return OP_TF_MutableDenseHashTableV2;
  default: return 0;
  }
}

// A model that has been loaded and saved again creates each table by a call.
static Op *called_factory(const Op *op) {
  return tf_is_call(op) && op->results.count == 1 && tf_is_resource(result_type(op, 0))
             ? op_callee(op, "f")
             : NULL;
}

void name_anonymous_tables(Arena *scratch, Op *func) {
  Ops pending = {0};
  PtrMap seen = {.arena = scratch};
  vec_push(scratch, &pending, func);
  while (pending.count) {
    Op *owner = vec_pop(&pending);
    FOR_NESTED_OPS(op, owner) {
      Op *factory = called_factory(op);
      if (factory && map_add(&seen, factory)) vec_push(scratch, &pending, factory);
      if (!named_form(op)) continue;
      const char *name =
          format(scratch, "anonymous/%s/%s", owner == func ? "" : symbol_name(owner).data,
                 loc_node_name(op->loc, ""));
      op_set_kind(op, named_form(op));
      op_set_attr(op, "shared_name", attr_string(op->context, name));
    }
  }
}
