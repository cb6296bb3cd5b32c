// Everything that a dialect or a pass needs of the IR.
#pragma once

#include "ir/attr.h"
#include "ir/builder.h"
#include "ir/clone.h"
#include "ir/context.h"
#include "ir/declaration.h"
#include "ir/dense.h"
#include "ir/diagnostic.h"
#include "ir/dominance.h"
#include "ir/effects.h"
#include "ir/infer.h"
#include "ir/location.h"
#include "ir/op.h"
#include "ir/symbol.h"
#include "ir/type.h"
#include "ir/verify.h"
#include "ir/walk.h"
