// The peers of the kernel library.
#include "library/primitives.cuh"
