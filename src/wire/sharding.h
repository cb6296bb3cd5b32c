// How a value is laid out over the cores of one replica.
#pragma once

#include "base/error.h"
#include "wire/tpu.pb-c.h"

typedef struct {
  Tf__OpSharding *proto;
  Tf__OpSharding__Type type;
  Ints tiles;     // Tiled: the number of pieces along each axis.
  int64_t copies; // Tiled: how many cores hold each piece.
  Ints cores;     // Tiled: those of each piece, in row-major order. Maximal: the one core.
} Sharding;

// On the arguments and results of a program.
#define SHARDING_ATTR "mhlo.sharding"

#define SHARDING_REPLICATED TF__OP_SHARDING__TYPE__REPLICATED
#define SHARDING_MAXIMAL TF__OP_SHARDING__TYPE__MAXIMAL
#define SHARDING_TUPLE TF__OP_SHARDING__TYPE__TUPLE
#define SHARDING_TILED TF__OP_SHARDING__TYPE__OTHER
#define SHARDING_MANUAL TF__OP_SHARDING__TYPE__MANUAL

// Reads an OpSharding, or HLO's text such as "{devices=[2,1]<=[2]}". The empty string is
// replicated.
bool sharding_parse(Arena *arena, Str text, Sharding *sharding);
bool sharding_from_proto(Arena *arena, Tf__OpSharding *proto, Sharding *sharding);
// The OpSharding that puts a value on one core.
Str sharding_on_core(Arena *arena, int64_t core);
const char *sharding_type_name(const Sharding *sharding);
bool shardings_equivalent(const Sharding *a, const Sharding *b);
// Whether a core holds all or a part of the value.
bool sharding_uses_core(const Sharding *sharding, int64_t core);
// Whether it is replicated, or tiles a value of that rank over all the cores, each named once.
bool sharding_covers(const Sharding *sharding, int rank, int cores);
// HLO's text for such a one.
Str sharding_text(Arena *arena, const Sharding *sharding);
