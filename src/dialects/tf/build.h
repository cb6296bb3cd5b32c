// Builds the `tf` ops that passes need all the time.
#pragma once

#include "ir/builder.h"

// tf.Const. `value` is a dense or other elements attribute, and gives the type.
Value *tf_const(Builder *builder, Attr value);
// Constants of rank 0.
Value *tf_const_int(Builder *builder, DType dtype, int64_t value);
Value *tf_const_string(Builder *builder, Str text);
// `value` converted to the element type of `like`, which may be a tensor or a ref type.
Value *tf_const_scalar(Builder *builder, Type like, double value);
// Constants of rank 1.
Value *tf_const_ints(Builder *builder, DType dtype, Ints values);
Value *tf_const_strings(Builder *builder, Strs texts);

// tf.Cast without truncation, to another element type or to a type that knows more or less.
Value *tf_cast(Builder *builder, Value *value, Type type);
// The same, but `value` itself if it has that type.
Value *tf_cast_if_needed(Builder *builder, Value *value, Type type);
Value *tf_identity(Builder *builder, Value *value);
// tf.Reshape to a constant shape of `index_dtype`. One of `dims` may be DYNAMIC.
Value *tf_reshape(Builder *builder, Value *value, DType index_dtype, Ints dims);
// tf.Transpose by a constant permutation of `index_dtype`.
Value *tf_transpose(Builder *builder, Value *value, DType index_dtype, Ints permutation);
// tf.Cast to another element type, or `value` itself if it has that dtype.
Value *tf_cast_elements(Builder *builder, Value *value, DType dtype);
Value *tf_shape_of(Builder *builder, Value *value, DType dtype);
// tf.Slice at constant positions.
Value *tf_slice(Builder *builder, Value *value, Ints begin, Ints size);
// tf.Pack along a new axis 0, and the `count` results of tf.Unpack.
Value *tf_pack(Builder *builder, Values items);
Values tf_unpack(Builder *builder, Value *value, int axis, int count);
// tf.Split into pieces of size 1 along axis 0, which must be static.
Values tf_split_rows(Builder *builder, Value *value);
// A broadcasting op whose result has the element type of `x`, or is bool if it compares.
Value *tf_binary(Builder *builder, OpId id, Value *x, Value *y);
// tf.ReadVariableOp of the resource's subtype, which must be known, and tf.AssignVariableOp.
Value *tf_read_variable(Builder *builder, Value *resource);
Op *tf_assign_variable(Builder *builder, Value *resource, Value *value);
// A tf.PartitionedCall or a tf.StatefulPartitionedCall, with no configuration.
Op *tf_partitioned_call(Builder *builder, OpId id, Attr callee, Values arguments, Types results);

// Copies the attributes whose names start with an underscore; the second copies `device` too.
void tf_copy_underscored_attrs(const Op *from, Op *to);
void tf_copy_device_and_underscored_attrs(const Op *from, Op *to);
