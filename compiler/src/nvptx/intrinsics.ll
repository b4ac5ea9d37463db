; The intrinsics that have one definition on every architecture. Each is inlined, and its literal
; arguments then fold. The numbers are those of `warpsmith_image::abi::code`.

define i32 @__warpsmith_lane() #0 {
  %lane = call i32 @llvm.nvvm.read.ptx.sreg.laneid()
  ret i32 %lane
}

; Not the `.aligned` form, which is undefined unless a whole warp reaches the same instruction.
define void @__warpsmith_barrier() #1 {
  call void @llvm.nvvm.barrier.cta.sync.all(i32 0)
  ret void
}

define i32 @__warpsmith_barrier_count(i1 zeroext %predicate) #1 {
  %count = call i32 @llvm.nvvm.barrier.cta.red.popc.all(i32 0, i1 %predicate)
  ret i32 %count
}

define void @__warpsmith_warp_sync(i32 %mask) #1 {
  call void @llvm.nvvm.bar.warp.sync(i32 %mask)
  ret void
}

define i32 @__warpsmith_shuffle(i32 %mode, i32 %mask, i32 %bits, i32 %operand, i32 %width) #1 {
  %value = freeze i32 %bits
  %outside = sub i32 32, %width
  %from_bottom = shl i32 %outside, 8
  %from_top = or i32 %from_bottom, 31
  ; The hardware reads five bits of the operand; a greater distance leaves the warp.
  %is_near = icmp ult i32 %operand, 32
  %distance = select i1 %is_near, i32 %operand, i32 0
  switch i32 %mode, label %xor [ i32 0, label %index  i32 1, label %up  i32 2, label %down ]
index:
  %by_index = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 %mask, i32 %value, i32 %operand, i32 %from_top)
  ret i32 %by_index
up:
  %by_up = call i32 @llvm.nvvm.shfl.sync.up.i32(i32 %mask, i32 %value, i32 %distance, i32 %from_bottom)
  ret i32 %by_up
down:
  %by_down = call i32 @llvm.nvvm.shfl.sync.down.i32(i32 %mask, i32 %value, i32 %distance, i32 %from_top)
  ret i32 %by_down
xor:
  %by_xor = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 %mask, i32 %value, i32 %distance, i32 %from_top)
  ret i32 %by_xor
}

define i32 @__warpsmith_ballot(i32 %mask, i1 zeroext %predicate) #1 {
  %lanes = call i32 @llvm.nvvm.vote.ballot.sync(i32 %mask, i1 %predicate)
  ret i32 %lanes
}

define i32 @__warpsmith_match_any(i32 %mask, i64 %value, i32 %bits) #1 {
  %low = trunc i64 %value to i32
  switch i32 %bits, label %narrow [ i32 8, label %byte  i32 64, label %wide ]
byte:
  ; `match` takes a turn for each different value, so for a byte a vote on each bit is faster.
  %live = call i32 @llvm.nvvm.vote.ballot.sync(i32 %mask, i1 true)
  %same0 = call i32 @__warpsmith_agreeing(i32 %mask, i32 %low, i32 1, i32 2, i32 %live)
  %same1 = call i32 @__warpsmith_agreeing(i32 %mask, i32 %low, i32 4, i32 8, i32 %same0)
  %same2 = call i32 @__warpsmith_agreeing(i32 %mask, i32 %low, i32 16, i32 32, i32 %same1)
  %same3 = call i32 @__warpsmith_agreeing(i32 %mask, i32 %low, i32 64, i32 128, i32 %same2)
  ret i32 %same3
wide:
  %by_wide = call i32 @llvm.nvvm.match.any.sync.i64(i32 %mask, i64 %value)
  ret i32 %by_wide
narrow:
  %by_narrow = call i32 @llvm.nvvm.match.any.sync.i32(i32 %mask, i32 %low)
  ret i32 %by_narrow
}

; Those of `lanes` that agree with this one on two bits, in half the instructions that LLVM would
; choose. Each `mad` is a bitwise not, on the multiplier, which is otherwise idle.
define internal i32 @__warpsmith_agreeing(i32 %mask, i32 %value, i32 %one, i32 %other, i32 %lanes) #1 {
  %agreeing = call i32 asm sideeffect "{ .reg .pred p, q; .reg .b32 a, b; and.b32 a, $1, $2; setp.ne.u32 p, a, 0; and.b32 b, $1, $3; setp.ne.u32 q, b, 0; vote.sync.ballot.b32 a, p, $4; vote.sync.ballot.b32 b, q, $4; @!p mad.lo.s32 a, a, -1, -1; @!q mad.lo.s32 b, b, -1, -1; lop3.b32 $0, $5, a, b, 0x80; }", "=r,r,r,r,r,r"(i32 %value, i32 %one, i32 %other, i32 %mask, i32 %lanes) convergent nounwind memory(inaccessiblemem: readwrite)
  ret i32 %agreeing
}

define i32 @__warpsmith_warp_reduce(i32 %op, i32 %mask, i32 %value) #1 {
  switch i32 %op, label %add [
    i32 3, label %and  i32 4, label %or  i32 5, label %xor
    i32 6, label %min  i32 7, label %max  i32 8, label %umin  i32 9, label %umax
  ]
add:
  %by_add = call i32 @llvm.nvvm.redux.sync.add(i32 %value, i32 %mask)
  ret i32 %by_add
and:
  %by_and = call i32 @llvm.nvvm.redux.sync.and(i32 %value, i32 %mask)
  ret i32 %by_and
or:
  %by_or = call i32 @llvm.nvvm.redux.sync.or(i32 %value, i32 %mask)
  ret i32 %by_or
xor:
  %by_xor = call i32 @llvm.nvvm.redux.sync.xor(i32 %value, i32 %mask)
  ret i32 %by_xor
min:
  %by_min = call i32 @llvm.nvvm.redux.sync.min(i32 %value, i32 %mask)
  ret i32 %by_min
max:
  %by_max = call i32 @llvm.nvvm.redux.sync.max(i32 %value, i32 %mask)
  ret i32 %by_max
umin:
  %by_umin = call i32 @llvm.nvvm.redux.sync.umin(i32 %value, i32 %mask)
  ret i32 %by_umin
umax:
  %by_umax = call i32 @llvm.nvvm.redux.sync.umax(i32 %value, i32 %mask)
  ret i32 %by_umax
}

define i32 @__warpsmith_active_mask() #1 {
  %lanes = call i32 @llvm.nvvm.activemask()
  ret i32 %lanes
}

define i32 @__warpsmith_dynamic_shared_bytes() #0 {
  %bytes = call i32 asm "mov.u32 $0, %dynamic_smem_size;", "=r"() nounwind willreturn memory(none)
  ret i32 %bytes
}

define void @__warpsmith_sleep(i32 %nanoseconds) #0 {
  call void @llvm.nvvm.nanosleep(i32 %nanoseconds)
  ret void
}

define void @__warpsmith_prefetch(ptr %address) #0 {
  call void asm sideeffect "prefetch.L2 [$0];", "l"(ptr %address) nounwind memory(inaccessiblemem: readwrite)
  ret void
}

define i64 @__warpsmith_clock() #0 {
  %cycles = call i64 @llvm.nvvm.read.ptx.sreg.clock64()
  ret i64 %cycles
}

define void @__warpsmith_exit() #0 {
  call void asm sideeffect "exit;", "~{memory}"()
  unreachable
}

define void @__warpsmith_trap() #0 {
  call void @llvm.trap()
  unreachable
}

attributes #0 = { alwaysinline nounwind }
attributes #1 = { alwaysinline nounwind convergent }
