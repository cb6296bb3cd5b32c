// Everything that the library knows: its dialects, passes and patterns.
#pragma once

#include "ir/context.h"

extern const Registry trestle_registry;
