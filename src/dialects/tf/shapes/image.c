// Shape functions of the ops that resize, crop and decode images, and that select boxes.
#include "dialects/tf/shapes/shapes.h"

// A batch of images with the first operand's channels, and the height and width in `size_operand`.
static bool set_images(Inference *in, int64_t batch, int size_index) {
  Ints size;
  if (!infer_shape_operand(in, size_index, &size) || size.count != 2) size = unknown_dims(in, 2);
  return set_dims(in, 0, INTS(batch, size.items[0], size.items[1], dim_of(in, 0, 3)));
}

bool tf_infer_resize(Inference *in) { return set_images(in, dim_of(in, 0, 0), 1); }

bool tf_infer_projective_transform(Inference *in) { return set_images(in, dim_of(in, 0, 0), 2); }

bool tf_infer_crop_and_resize(Inference *in) {
  return set_images(in, either_dim(dim_of(in, 1, 0), dim_of(in, 2, 0)), 3);
}

bool tf_infer_from_fourth_operand(Inference *in) { return set_from_shape_operand(in, 0, 3); }

bool tf_infer_decode_image(Inference *in) {
  int64_t channels = op_int(in->op, "channels");
  if (op_bool(in->op, "expand_animations")) return true;
  return set_dims(in, 0, INTS(DYNAMIC, DYNAMIC, channels > 0 ? channels : DYNAMIC));
}

bool tf_infer_decode_gif(Inference *in) { return set_by_signature(in, "->???3"); }

bool tf_infer_decode_wav(Inference *in) {
  Ints dims = INTS(op_int(in->op, "desired_samples"), op_int(in->op, "desired_channels"));
  return set_dims(in, 0, dims) && set_dims(in, 1, NO_INTS);
}

// The last result counts the boxes that were selected.
bool tf_infer_padded_suppression(Inference *in) {
  int64_t count = op_bool(in->op, "pad_to_max_output_size") ? size_operand(in, 2) : DYNAMIC;
  return set_all_dims(in, INTS(count)) && set_dims(in, in->op->results.count - 1, NO_INTS);
}

bool tf_infer_combined_suppression(Inference *in) {
  int64_t batch = either_dim(dim_of(in, 0, 0), dim_of(in, 1, 0)), count = size_operand(in, 3);
  if (op_bool(in->op, "pad_per_class"))
    count = min_int(count, dim_multiply(size_operand(in, 2), dim_of(in, 1, 2)));
  set_all_dims(in, INTS(batch, count));
  return set_dims(in, 0, INTS(batch, count, 4)) && set_dims(in, 3, INTS(batch));
}

bool tf_infer_distorted_box(Inference *in) { return set_by_signature(in, "->3,3,114"); }
