#include "base/c_locale.h"

#include <pthread.h>

static locale_t c_locale;

static void create(void) { c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0); }

locale_t c_locale_enter(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, create);
  return uselocale(c_locale);
}
