// The blocked factorisations for f64.
typedef double Real;
#include "kernels/tuned/linalg_template.h"

const BlockedLinalg LEVEL(f64_linalg) = {scratch_size, run_blocked};
