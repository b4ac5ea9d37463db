; A kernel that needs all that the back end asks of LLVM by name. See `probe.rs`.

@shared = internal addrspace(3) global [64 x float] undef

define void @probe(ptr byval([16 x i8]) align 4 %value, ptr %out, i32 %n) {
entry:
  call void asm sideeffect "", "l"(ptr %value)
  br label %loop
loop:
  %i = phi i32 [%n, %entry], [%next, %loop]
  %cell = getelementptr float, ptr addrspace(3) @shared, i32 %i
  %x = load volatile float, ptr addrspace(3) %cell
  %square = fmul float %x, %x
  store volatile float %square, ptr addrspace(3) %cell
  %next = lshr i32 %i, 1
  %again = icmp ne i32 %next, 0
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @sums(ptr addrspace(1) %sum, float %x) {
  %old = atomicrmw fadd ptr addrspace(1) %sum, float %x syncscope("device") monotonic
  ret void
}
