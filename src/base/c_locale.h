// Numbers and character classes are those of the C locale, whatever the program around the library
// has chosen. Each call of the API and each thread of ours enters it, for that thread alone.
#pragma once

#include <locale.h>

// Returns the locale that the thread had, for `uselocale` to bring back.
locale_t c_locale_enter(void);
