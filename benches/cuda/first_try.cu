// The twins of the kernels in first_try/src: the same algorithms, as obvious CUDA C++.
#include "first_try/harness.cuh"
#include "first_try/vectors.cuh"

#include "first_try/round1.cuh"
#include "first_try/round2.cuh"
#include "first_try/round3.cuh"
#include "first_try/round4.cuh"
#include "first_try/round5.cuh"
#include "first_try/round6.cuh"
#include "first_try/round7.cuh"
#include "first_try/round8.cuh"
