// The text format of protocol buffers, translated to and from the wire format.
#pragma once

#include "wire/proto.h"

// A message starts with "LINE:COLUMN: ". A field that the descriptor lacks is an error, except
// within a message that is declared with no fields at all.
bool proto_text_to_wire(Arena *arena, const ProtobufCMessageDescriptor *descriptor, Str text,
                        Str *wire, Error *error);
// The same, followed by `proto_unpack`.
void *proto_parse_text(Arena *arena, const ProtobufCMessageDescriptor *descriptor, Str text,
                       Error *error);

// Appends the message as TensorFlow prints it: a field a line, in the order of their numbers.
void proto_print_text(Buffer *out, const ProtobufCMessage *message);
