// Editing the metadata of a tf._TPUCompileMlir.
#pragma once

#include "ir/ir.h"
#include "wire/proto.h"
#include "wire/tpu.pb-c.h"

// NULL after an error has been reported.
static inline Tf__CompileMetadata *read_metadata(Arena *arena, const Op *compile) {
  Error error;
  Tf__CompileMetadata *metadata = proto_unpack(arena, &tf__compile_metadata__descriptor,
                                               op_string(compile, "metadata"), &error);
  if (!metadata) op_error(compile, "has malformed metadata: %s", error.message);
  return metadata;
}

static inline void write_metadata(Arena *arena, Op *compile, const Tf__CompileMetadata *metadata) {
  op_set_attr(compile, "metadata", attr_str(compile->context, proto_pack(arena, &metadata->base)));
}
