# Builds src/kernels, the tuned ones once for each instruction set.
