; Exact quotients, square roots and remainders. Vulkan's for `f32` may be some units
; off, so the last bits are settled in integers, which depends neither on fused multiplication nor
; on the device keeping subnormal numbers.

define internal i32 @magnitude(float %x) alwaysinline {
  %bits = bitcast float %x to i32
  %magnitude = and i32 %bits, u0x7fffffff
  ret i32 %magnitude
}

; Neither zero, nor infinite, nor NaN.
define internal i1 @is_ordinary(i32 %magnitude) alwaysinline {
  %below = sub i32 %magnitude, 1
  %is = icmp ult i32 %below, u0x7f7fffff
  ret i1 %is
}

; A significand with bit 23 set, and its biased exponent.
define internal { i32, i32 } @unpack(i32 %magnitude) alwaysinline {
  %zeros = call i32 @llvm.ctlz.i32(i32 %magnitude, i1 true)
  %excess = sub i32 %zeros, 8
  %shift = call i32 @llvm.smax.i32(i32 %excess, i32 0)
  %normal = shl i32 %magnitude, %shift
  %fraction = and i32 %normal, u0x7fffff
  %significand = or i32 %fraction, u0x800000
  %field = lshr i32 %normal, 23
  %exponent = sub i32 %field, %shift
  %half = insertvalue { i32, i32 } poison, i32 %significand, 0
  %both = insertvalue { i32, i32 } %half, i32 %exponent, 1
  ret { i32, i32 } %both
}

; Rounds a significand with bit 25 set, whose lowest bit says whether anything followed it.
define internal float @pack(i32 %significand, i32 %exponent, i32 %sign_in) alwaysinline {
  %lack = sub i32 1, %exponent
  %at_least_0 = call i32 @llvm.smax.i32(i32 %lack, i32 0)
  %under = call i32 @llvm.umin.i32(i32 %at_least_0, i32 26)
  %shift = add i32 %under, 2
  %kept = lshr i32 %significand, %shift
  %odd = and i32 %kept, 1
  %half = shl i32 2, %under
  %nearly_half = sub i32 %half, 1
  %bias = add i32 %nearly_half, %odd
  %biased = add i32 %significand, %bias
  %rounded = lshr i32 %biased, %shift
  %field_1 = sub i32 %at_least_0, %lack
  %field = call i32 @llvm.umin.i32(i32 %field_1, i32 255)
  %placed = shl i32 %field, 23
  %sum = add i32 %placed, %rounded
  %limited = call i32 @llvm.umin.i32(i32 %sum, i32 u0x7f800000)
  %sign = and i32 %sign_in, u0x80000000
  %bits = or i32 %limited, %sign
  %result = bitcast i32 %bits to float
  ret float %result
}

; The integer nearest to a small quotient.
define internal i32 @steps(i32 %rest, float %step) alwaysinline {
  %real = sitofp i32 %rest to float
  %quotient = call float @llvm.nvvm.div.approx.f(float %real, float %step)
  %nearest = call float @llvm.roundeven.f32(float %quotient)
  %steps = fptosi float %nearest to i32
  ret i32 %steps
}

; Both numbers are ordinary, or else the result means nothing.
define float @exact.divide(float %a, float %b) nounwind willreturn memory(none) {
  %a_size = call i32 @magnitude(float %a)
  %b_size = call i32 @magnitude(float %b)
  %a_parts = call { i32, i32 } @unpack(i32 %a_size)
  %b_parts = call { i32, i32 } @unpack(i32 %b_size)
  %a_digits = extractvalue { i32, i32 } %a_parts, 0
  %divisor = extractvalue { i32, i32 } %b_parts, 0
  %a_exponent = extractvalue { i32, i32 } %a_parts, 1
  %b_exponent = extractvalue { i32, i32 } %b_parts, 1
  %is_less = icmp ult i32 %a_digits, %divisor
  %less = zext i1 %is_less to i32
  %dividend = shl i32 %a_digits, %less
  %difference = sub i32 %a_exponent, %b_exponent
  %bias = sub i32 127, %less
  %exponent = add i32 %difference, %bias
  ; The quotient of `dividend << 24`. Its remainder is small, so it may be worked out modulo 2^32.
  %real_dividend = uitofp i32 %dividend to float
  %real_divisor = uitofp i32 %divisor to float
  %ratio = call float @llvm.nvvm.div.approx.f(float %real_dividend, float %real_divisor)
  %scaled = fmul float %ratio, 16777216.0
  %guess = fptoui float %scaled to i32
  %shifted = shl i32 %dividend, 24
  %guess_product = mul i32 %guess, %divisor
  %guess_rest = sub i32 %shifted, %guess_product
  %steps = call i32 @steps(i32 %guess_rest, float %real_divisor)
  %nearest = add i32 %guess, %steps
  %product = mul i32 %nearest, %divisor
  %rest = sub i32 %shifted, %product
  %side = call i32 @llvm.scmp.i32.i32(i32 %rest, i32 0)
  %doubled = shl i32 %nearest, 1
  %significand = add i32 %doubled, %side
  %a_bits = bitcast float %a to i32
  %b_bits = bitcast float %b to i32
  %sign = xor i32 %a_bits, %b_bits
  %quotient = call float @pack(i32 %significand, i32 %exponent, i32 %sign)
  ret float %quotient
}

define float @exact.sqrt(float %x) nounwind willreturn memory(none) {
  %bits = bitcast float %x to i32
  %is_positive = call i1 @is_ordinary(i32 %bits)
  br i1 %is_positive, label %positive, label %special
special:
  %is_negative = icmp ugt i32 %bits, u0x80000000
  %same = select i1 %is_negative, float 0x7FF8000000000000, float %x
  ret float %same
positive:
  %parts = call { i32, i32 } @unpack(i32 %bits)
  %digits = extractvalue { i32, i32 } %parts, 0
  %exponent = extractvalue { i32, i32 } %parts, 1
  %twice = add i32 %exponent, 125
  %odd = and i32 %twice, 1
  %square = shl i32 %digits, %odd
  ; The root of `square << 25`.
  %real = uitofp i32 %square to float
  %scaled = fmul float %real, 33554432.0
  %root = call float @llvm.nvvm.sqrt.approx.f(float %scaled)
  %guess = fptoui float %root to i32
  %shifted = shl i32 %square, 25
  %guess_square = mul i32 %guess, %guess
  %guess_rest = sub i32 %shifted, %guess_square
  %slope = fadd float %root, %root
  %steps = call i32 @steps(i32 %guess_rest, float %slope)
  %nearest = add i32 %guess, %steps
  %product = mul i32 %nearest, %nearest
  %rest = sub i32 %shifted, %product
  %too_high = ashr i32 %rest, 31
  %floor = add i32 %nearest, %too_high
  ; No root lies half way between two floats.
  %up = add i32 %floor, 1
  %rounded = lshr i32 %up, 1
  %field = lshr i32 %twice, 1
  %placed = shl i32 %field, 23
  %sum = add i32 %placed, %rounded
  %result = bitcast i32 %sum to float
  ret float %result
}

define float @exact.remainder(float %a, float %b) nounwind willreturn memory(none) {
  %a_size = call i32 @magnitude(float %a)
  %b_size = call i32 @magnitude(float %b)
  %a_special = icmp uge i32 %a_size, u0x7f800000
  %b_below = sub i32 %b_size, 1
  %b_special = icmp uge i32 %b_below, u0x7f800000
  %is_nan = or i1 %a_special, %b_special
  %is_less = icmp ult i32 %a_size, %b_size
  %is_known = or i1 %is_nan, %is_less
  br i1 %is_known, label %known, label %start
known:
  %same = select i1 %is_nan, float 0x7FF8000000000000, float %a
  ret float %same
start:
  %a_parts = call { i32, i32 } @unpack(i32 %a_size)
  %b_parts = call { i32, i32 } @unpack(i32 %b_size)
  %dividend = extractvalue { i32, i32 } %a_parts, 0
  %divisor = extractvalue { i32, i32 } %b_parts, 0
  %a_exponent = extractvalue { i32, i32 } %a_parts, 1
  %b_exponent = extractvalue { i32, i32 } %b_parts, 1
  %difference = sub i32 %a_exponent, %b_exponent
  br label %divide
divide:
  %digits = phi i32 [ %dividend, %start ], [ %rest, %divide ]
  %places = phi i32 [ %difference, %start ], [ %left, %divide ]
  %step = call i32 @llvm.umin.i32(i32 %places, i32 8)
  %shifted = shl i32 %digits, %step
  %rest = urem i32 %shifted, %divisor
  %left = sub i32 %places, %step
  %is_done = icmp eq i32 %left, 0
  br i1 %is_done, label %finish, label %divide
finish:
  %zeros = call i32 @llvm.ctlz.i32(i32 %rest, i1 false)
  %shift = sub i32 %zeros, 6
  %significand = shl i32 %rest, %shift
  %lowered = sub i32 %b_exponent, %shift
  %nonzero_exponent = add i32 %lowered, 2
  %is_zero = icmp eq i32 %rest, 0
  %exponent = select i1 %is_zero, i32 0, i32 %nonzero_exponent
  %sign = bitcast float %a to i32
  %result = call float @pack(i32 %significand, i32 %exponent, i32 %sign)
  ret float %result
}

; A significand with bit 52 set, and its biased exponent.
define internal { i64, i64 } @unpack_double(i64 %magnitude) alwaysinline {
  %zeros = call i64 @llvm.ctlz.i64(i64 %magnitude, i1 true)
  %shift = call i64 @llvm.usub.sat.i64(i64 %zeros, i64 11)
  %normal = shl i64 %magnitude, %shift
  %fraction = and i64 %normal, u0xfffffffffffff
  %significand = or i64 %fraction, u0x10000000000000
  %field = lshr i64 %normal, 52
  %exponent = sub i64 %field, %shift
  %half = insertvalue { i64, i64 } poison, i64 %significand, 0
  %both = insertvalue { i64, i64 } %half, i64 %exponent, 1
  ret { i64, i64 } %both
}

define double @exact.remainder_double(double %a, double %b) nounwind willreturn memory(none) {
  %a_bits = bitcast double %a to i64
  %b_bits = bitcast double %b to i64
  %a_size = and i64 %a_bits, u0x7fffffffffffffff
  %b_size = and i64 %b_bits, u0x7fffffffffffffff
  %a_special = icmp uge i64 %a_size, u0x7ff0000000000000
  %b_below = sub i64 %b_size, 1
  %b_special = icmp uge i64 %b_below, u0x7ff0000000000000
  %is_nan = or i1 %a_special, %b_special
  %is_less = icmp ult i64 %a_size, %b_size
  %is_known = or i1 %is_nan, %is_less
  br i1 %is_known, label %known, label %start
known:
  %same = select i1 %is_nan, double 0x7FF8000000000000, double %a
  ret double %same
start:
  %a_parts = call { i64, i64 } @unpack_double(i64 %a_size)
  %b_parts = call { i64, i64 } @unpack_double(i64 %b_size)
  %dividend = extractvalue { i64, i64 } %a_parts, 0
  %divisor = extractvalue { i64, i64 } %b_parts, 0
  %a_exponent = extractvalue { i64, i64 } %a_parts, 1
  %b_exponent = extractvalue { i64, i64 } %b_parts, 1
  %difference = sub i64 %a_exponent, %b_exponent
  br label %divide
divide:
  %digits = phi i64 [ %dividend, %start ], [ %rest, %divide ]
  %places = phi i64 [ %difference, %start ], [ %left, %divide ]
  %step = call i64 @llvm.umin.i64(i64 %places, i64 11)
  %shifted = shl i64 %digits, %step
  %rest = urem i64 %shifted, %divisor
  %left = sub i64 %places, %step
  %is_done = icmp eq i64 %left, 0
  br i1 %is_done, label %finish, label %divide
finish:
  ; Nothing is rounded: a subnormal result has room for all its bits.
  %zeros = call i64 @llvm.ctlz.i64(i64 %rest, i1 false)
  %shift = sub i64 %zeros, 11
  %significand = shl i64 %rest, %shift
  %exponent = sub i64 %b_exponent, %shift
  %lack = sub i64 1, %exponent
  %under = call i64 @llvm.smax.i64(i64 %lack, i64 0)
  %kept = lshr i64 %significand, %under
  %field = sub i64 %under, %lack
  %placed = shl i64 %field, 52
  %sum = add i64 %placed, %kept
  %is_zero = icmp eq i64 %rest, 0
  %size = select i1 %is_zero, i64 0, i64 %sum
  %sign = xor i64 %a_bits, %a_size
  %bits = or i64 %size, %sign
  %result = bitcast i64 %bits to double
  ret double %result
}

; The quotient of 64-bit integers. Each turn takes away a guess that is a little too low, which
; settles 18 bits.
define i64 @exact.quotient(i64 %a, i64 %b) nounwind willreturn memory(none) {
start:
  %either = or i64 %a, %b
  %is_small = icmp ule i64 %either, u0xffffffff
  br i1 %is_small, label %small, label %large
small:
  %a_low = trunc i64 %a to i32
  %b_low = trunc i64 %b to i32
  %low = udiv i32 %a_low, %b_low
  %widened = zext i32 %low to i64
  ret i64 %widened
large:
  %below = sub i64 %b, 1
  %real = uitofp i64 %b to float
  ; 1 - 2^-19 outweighs the errors of two conversions, a division and a product.
  %factor = call float @llvm.nvvm.div.approx.f(float 0x3FEFFFFC00000000, float %real)
  br label %test
test:
  %rest = phi i64 [ %a, %large ], [ %next_rest, %turn ]
  %quotient = phi i64 [ 0, %large ], [ %next_quotient, %turn ]
  %fits = icmp ugt i64 %rest, %below
  br i1 %fits, label %turn, label %done
turn:
  %real_rest = uitofp i64 %rest to float
  %real_guess = fmul float %real_rest, %factor
  %whole = fptoui float %real_guess to i64
  %guess = call i64 @llvm.umax.i64(i64 %whole, i64 1)
  %taken = mul i64 %guess, %b
  %next_rest = sub i64 %rest, %taken
  %next_quotient = add i64 %quotient, %guess
  br label %test
done:
  ret i64 %quotient
}
