// Everything that a pass needs of the `tf` dialect.
#pragma once

#include "dialects/tf/build.h"
#include "dialects/tf/data_format.h"
#include "dialects/tf/ids.h"
#include "dialects/tf/inexact.h"
#include "dialects/tf/query.h"
#include "dialects/tf/types.h"
#include "ir/ir.h"

// The shared name that asks for a new resource at each run, which nothing else can name.
#define ANONYMOUS_NAME "cd2c89b7-88b7-44c8-ad83-06c2a9158347"
