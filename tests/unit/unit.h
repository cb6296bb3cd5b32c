// cmocka, after the headers that it needs.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

// cmocka's macro would hide the function of base/error.h.
#undef fail

#define TEST(name) static void name(__attribute__((unused)) void **state)
