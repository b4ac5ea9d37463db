; What instrumented kernels need beyond the hooks and C's maths library.

; Calls `hook`, which does not return, unless `size` bytes at `offset` lie within `len`.
define linkonce_odr void @checker.bound(i64 %offset, i64 %size, i64 %len, i64 %site, ptr %hook) alwaysinline {
  %room = sub i64 %len, %size
  %too_large = icmp ugt i64 %size, %len
  %too_far = icmp ugt i64 %offset, %room
  %outside = or i1 %too_large, %too_far
  %touches = icmp ne i64 %size, 0
  %fails = and i1 %outside, %touches
  br i1 %fails, label %fail, label %pass
fail:
  call i64 %hook(i64 %offset, i64 %size, i64 %len, i64 %site) cold noreturn
  unreachable
pass:
  ret void
}

define linkonce_odr float @checker.rsqrtf(float %x) alwaysinline {
  %root = call float @llvm.sqrt.f32(float %x)
  %result = fdiv float 1.0, %root
  ret float %result
}

define linkonce_odr double @checker.rsqrt(double %x) alwaysinline {
  %root = call double @llvm.sqrt.f64(double %x)
  %result = fdiv double 1.0, %root
  ret double %result
}

define linkonce_odr float @checker.fdividef(float %x, float %y) alwaysinline {
  %result = fdiv float %x, %y
  ret float %result
}

define linkonce_odr i64 @checker.f16x2(i64 %high, i64 %low) alwaysinline {
  %first = insertelement <2 x i64> poison, i64 %low, i32 0
  %both = insertelement <2 x i64> %first, i64 %high, i32 1
  %bits = trunc <2 x i64> %both to <2 x i32>
  %floats = bitcast <2 x i32> %bits to <2 x float>
  %rounded = fptrunc <2 x float> %floats to <2 x half>
  %word = bitcast <2 x half> %rounded to i32
  %result = zext i32 %word to i64
  ret i64 %result
}

define linkonce_odr i64 @checker.bf16x2(i64 %high, i64 %low) alwaysinline {
  %first = insertelement <2 x i64> poison, i64 %low, i32 0
  %both = insertelement <2 x i64> %first, i64 %high, i32 1
  %bits = trunc <2 x i64> %both to <2 x i32>
  %floats = bitcast <2 x i32> %bits to <2 x float>
  %rounded = fptrunc <2 x float> %floats to <2 x bfloat>
  %word = bitcast <2 x bfloat> %rounded to i32
  %result = zext i32 %word to i64
  ret i64 %result
}

; Code generation calls this, and only recent C runtimes have it. It rounds to nearest, ties to even.
define bfloat @__truncsfbf2(float %x) {
  %bits = bitcast float %x to i32
  %high = lshr i32 %bits, 16
  %odd = and i32 %high, 1
  %bias = add i32 %odd, 32767
  %biased = add i32 %bits, %bias
  %rounded = lshr i32 %biased, 16
  %quiet = or i32 %high, 64
  %is_nan = fcmp uno float %x, %x
  %chosen = select i1 %is_nan, i32 %quiet, i32 %rounded
  %narrow = trunc i32 %chosen to i16
  %result = bitcast i16 %narrow to bfloat
  ret bfloat %result
}
