// CUB's device-wide primitives.
