// The kernels that stand in for plain ones where time goes.
#include "exec/kernel.h"

const Kernel tuned_kernels[] = {{0}};
