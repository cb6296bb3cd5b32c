#include "dialects/tf/verify/common.h"

const char *tf_dims_spelling(Context *context, Ints dims) {
  Str bracketed = str(format(context->arena, "%s", dims_text(dims).text));
  return str_copy(context->arena, str_slice(bracketed, 1, bracketed.size - 1));
}

bool verify_requested_dims(const Op *op, Ints dims, const char *advice) {
  for (int i = 0, unknown = -1; i < dims.count; i++) {
    if (dims.items[i] < -1)
      return op_error(op,
                      "requires 'shape' to have dimensions greater than -1, but got %" PRId64
                      " at index %d",
                      dims.items[i], i);
    if (dims.items[i] == -1 && unknown >= 0)
      return op_error(op,
                      "requires 'shape' to have at most one dynamic dimension, but got multiple "
                      "dynamic dimensions at indices %d and %d%s",
                      unknown, i, advice);
    if (dims.items[i] == -1) unknown = i;
  }
  return true;
}

static bool verify_inferred_type(Op *op, Arena *scratch) {
  Types inferred;
  Type expected = op_infer_types(scratch, op, NULL, &inferred) ? inferred.items[0] : NULL;
  if (!expected || shapes_compatible(expected, result_type(op, 0))) return true;
  op_error(op, "inferred type(s) '%s' are incompatible with return type(s) of operation '%s'",
           type_text(expected), type_text(result_type(op, 0)));
  return report_failed_inference(op);
}

bool tf_verify_inferred_types(Op *op) { return verify_with_scratch(op, verify_inferred_type); }
