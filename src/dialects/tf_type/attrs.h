// The attributes of the tf_type dialect. Its types are made by ir/type.h.
#pragma once

#include "ir/ir.h"

// Test an attribute's kind with `attr_is_dialect(attr, TF_SHAPE_ATTR)`.
#define TF_SHAPE_ATTR "tf_type.shape"
#define TF_FUNC_ATTR "tf_type.func"
#define TF_PLACEHOLDER_ATTR "tf_type.placeholder"
#define TF_TENSOR_PROTO_ATTR "tf_type.tensor_proto"
#define TF_VERSION_ATTR "tf_type.version"
#define TF_GPU_METADATA_ATTR "tf_type.gpu_device_metadata"
#define TF_FULL_TYPE_ATTR "tf_type.full_type"

// #tf_type.shape<2x?>, and #tf_type.shape<*>.
Attr tf_shape_attr(Context *context, Ints dims);
Attr tf_unranked_shape_attr(Context *context);
// The shape of a type.
Attr tf_shape_attr_of(Type type);
// Borrows the dimensions. False if it is unranked.
bool tf_shape_attr_dims(Attr shape, Ints *dims);
// The tensor of that shape.
Type tf_shape_attr_type(Attr shape, Type element);

// #tf_type.func<@name, {attrs}>. The name may be empty.
Attr tf_func_attr(Context *context, Str name, Attr dict);
static inline Attr tf_func_attr_symbol(Attr func) { return func->items.items[0]; }
static inline Attr tf_func_attr_dict(Attr func) { return func->items.items[1]; }

// #tf_type.placeholder<"T">: the value of an attribute of the enclosing function.
Attr tf_placeholder_attr(Context *context, Str name);
static inline Str tf_placeholder_attr_name(Attr attr) { return attr->items.items[0]->text; }

// #tf_type<tensor_proto : "0x..."> : tensor<!tf_type.variant>. The bytes are "tftensor$" and the
// text format of a TensorProto.
Attr tf_tensor_proto_attr(Type type, Str bytes);
static inline Str tf_tensor_proto_attr_bytes(Attr attr) { return attr->items.items[0]->text; }

// #tf_type.version<producer = 1, min_consumer = 0, bad_consumers = [2]>. Its items are two
// integers and an array.
Attr tf_version_attr(Context *context, int64_t producer, int64_t min_consumer, Ints bad_consumers);

// #tf_type.gpu_device_metadata<cc_major = 7, cc_minor = 0>: the compute capability.
Attr tf_gpu_metadata_attr(Context *context, int64_t major, int64_t minor);
static inline int64_t tf_gpu_metadata_major(Attr attr) { return attr->items.items[0]->integer; }
static inline int64_t tf_gpu_metadata_minor(Attr attr) { return attr->items.items[1]->integer; }
