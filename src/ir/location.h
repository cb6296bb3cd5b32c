// Where an op comes from: a place in a file, or the name of a node. Locations are not interned.
#pragma once

#include "ir/handles.h"

typedef enum { LOC_UNKNOWN, LOC_FILE, LOC_NAME, LOC_CALLSITE, LOC_FUSED } LocKind;

struct LocStorage {
  LocKind kind;
  int child_count;  // NAME: 0 or 1. CALLSITE: the callee, then the caller. FUSED: any number.
  int line, column; // FILE.
  union {
    const char *name; // FILE, NAME. Interned.
    Attr metadata;    // FUSED. May be NULL.
  };
  const Loc *children;
};

Loc loc_unknown(void);
// `file` must be interned.
Loc loc_file(Context *context, const char *file, int line, int column);
// `child` may be NULL.
Loc loc_name(Context *context, Str name, Loc child);
Loc loc_callsite(Context *context, Loc callee, Loc caller);
// Drops unknown parts, and gives a single part back as it is unless there is metadata.
Loc loc_fused(Context *context, Locs parts, Attr metadata);

bool loc_equal(Loc a, Loc b);
// The first location of that kind within `loc`, itself included, or NULL.
Loc loc_find(Loc loc, LocKind kind);
// The name of the first node within `loc`, or else `otherwise`.
const char *loc_node_name(Loc loc, const char *otherwise);
