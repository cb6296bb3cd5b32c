// Takes a tfl.pad into the convolution after it, if it adds just what "SAME" padding would.
#include "base/window.h"
#include "passes/tfl/optimize/optimize.h"

PATTERN(absorb_padding) {
  const Op *pad = defined_by(op_operand(op, 0), OP_TFL_pad);
  bool is_3d = op->id == OP_TFL_conv_3d;
  int rank = is_3d ? 5 : 4;
  Ints paddings;
  if (!pad || !attr_is_string(op_attr(op, "padding"), "VALID") ||
      !value_ints(scratch, op_operand(pad, 1), &paddings) || paddings.count != 2 * rank)
    return false;
  for (int axis = 0; axis < rank; axis++) {
    WindowAxis window = {0};
    if (axis > 0 && axis < rank - 1) {
      char name = "dhw"[axis - is_3d];
      window = (WindowAxis){.input = type_dim(operand_type(pad, 0), axis),
                            .size = type_dim(operand_type(op, 1), axis - is_3d),
                            .stride = op_int(op, format(scratch, "stride_%c", name)),
                            .dilation = op_int(op, format(scratch, "dilation_%c_factor", name)),
                            .padding = PADDING_SAME};
      if (!window_axis_resolve(&window, &(Error){0})) return false;
    }
    if (window.pad_before == DYNAMIC ||
        !ints_equal(SUBLIST(paddings, 2 * axis, 2), INTS(window.pad_before, window.pad_after)))
      return false;
  }
  op_set_operand(op, 0, op_operand(pad, 0));
  op_set_attr(op, "padding", attr_string(op->context, "SAME"));
  return true;
}

#include "passes/tfl/optimize/padding.rules.inc"
