// This suite has the same twins as `twins`.
#include "twins.cu"
