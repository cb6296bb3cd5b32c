// Everything that a pass needs of the `tf` dialect.
#pragma once

#include "dialects/tf/build.h"
#include "dialects/tf/data_format.h"
#include "dialects/tf/ids.h"
#include "dialects/tf/query.h"
#include "dialects/tf/types.h"
#include "ir/ir.h"
