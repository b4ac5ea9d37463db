; One of everything that the bindings have a number for. A value's name says what it must be read as.

@Linkage.External = global i8 0
@Linkage.AvailableExternally = available_externally global i8 0
@Linkage.LinkOnceAny = linkonce global i8 0
@Linkage.LinkOnceOdr = linkonce_odr global i8 0
@Linkage.WeakAny = weak global i8 0
@Linkage.WeakOdr = weak_odr global i8 0
@Linkage.Appending = appending global [1 x i8] zeroinitializer
@Linkage.Internal = internal global i8 0
@Linkage.Private = private global i8 0
@Linkage.ExternalWeak = extern_weak global i8
@alias = alias i8, ptr @Linkage.External

@ValueKind.Function = global ptr @all
@ValueKind.Alias = global ptr @alias
@ValueKind.Variable = global ptr @Linkage.External
@ValueKind.ConstantExpr = global ptr getelementptr (i8, ptr @alias, i64 1)
@ValueKind.ConstantArray = global [1 x ptr] [ptr @alias]
@ValueKind.ConstantStruct = global { i8 } { i8 1 }
@ValueKind.ConstantVector = global <2 x ptr> <ptr @alias, ptr null>
@ValueKind.Undef = global i8 undef
@ValueKind.Zero = global [2 x i8] zeroinitializer
@ValueKind.DataArray = global [2 x i8] [i8 1, i8 2]
@ValueKind.DataVector = global <2 x i8> <i8 1, i8 2>
@ValueKind.Int = global i8 1
@ValueKind.Float = global float 1.0
@ValueKind.Null = global ptr null
@ValueKind.Poison = global i8 poison

@TypeKind.Half = external global half
@TypeKind.Float = external global float
@TypeKind.Double = external global double
@TypeKind.Fp128 = external global fp128
@TypeKind.Int = external global i8
@TypeKind.Struct = external global { i8 }
@TypeKind.Array = external global [1 x i8]
@TypeKind.Pointer = external global ptr
@TypeKind.Vector = external global <2 x i8>
@TypeKind.BFloat = external global bfloat

declare void @none() memory(none)
declare void @hidden() memory(inaccessiblemem: readwrite)

define void @all(i1 %c, i32 %i, float %f, ptr %p, <2 x i32> %v, { i32 } %s) personality ptr null {
entry:
  %Opcode.Add = add i32 %i, %i
  %Opcode.Sub = sub i32 %i, %i
  %Opcode.Mul = mul i32 %i, %i
  %Opcode.UDiv = udiv i32 %i, %i
  %Opcode.SDiv = sdiv i32 %i, %i
  %Opcode.URem = urem i32 %i, %i
  %Opcode.SRem = srem i32 %i, %i
  %Opcode.Shl = shl i32 %i, %i
  %Opcode.LShr = lshr i32 %i, %i
  %Opcode.AShr = ashr i32 %i, %i
  %Opcode.And = and i32 %i, %i
  %Opcode.Or = or i32 %i, %i
  %Opcode.Xor = xor i32 %i, %i
  %Opcode.FAdd = fadd float %f, %f
  %Opcode.FSub = fsub float %f, %f
  %Opcode.FMul = fmul float %f, %f
  %Opcode.FDiv = fdiv float %f, %f
  %Opcode.FRem = frem float %f, %f
  %Opcode.FNeg = fneg float %f
  %Opcode.Alloca = alloca i8
  %Opcode.Load = load i8, ptr %p
  %Opcode.GetElementPtr = getelementptr inbounds i8, ptr %p, i32 %i
  %nuw = getelementptr nuw i8, ptr %p, i32 %i
  %Opcode.Trunc = trunc i32 %i to i8
  %Opcode.ZExt = zext i32 %i to i64
  %Opcode.SExt = sext i32 %i to i64
  %Opcode.FPToUI = fptoui float %f to i32
  %Opcode.FPToSI = fptosi float %f to i32
  %Opcode.UIToFP = uitofp i32 %i to float
  %Opcode.SIToFP = sitofp i32 %i to float
  %Opcode.FPTrunc = fptrunc float %f to half
  %Opcode.FPExt = fpext float %f to double
  %Opcode.PtrToInt = ptrtoint ptr %p to i64
  %Opcode.IntToPtr = inttoptr i32 %i to ptr
  %Opcode.BitCast = bitcast i32 %i to float
  %Opcode.AddrSpaceCast = addrspacecast ptr %p to ptr addrspace(3)
  %Opcode.ICmp = icmp eq i32 %i, %i
  %Opcode.FCmp = fcmp ult float %f, %f
  %Opcode.Select = select i1 %c, i32 %i, i32 %i
  %Opcode.ExtractElement = extractelement <2 x i32> %v, i32 0
  %Opcode.InsertElement = insertelement <2 x i32> %v, i32 %i, i32 0
  %Opcode.ShuffleVector = shufflevector <2 x i32> %v, <2 x i32> %v, <2 x i32> zeroinitializer
  %Opcode.ExtractValue = extractvalue { i32 } %s, 0
  %Opcode.InsertValue = insertvalue { i32 } %s, i32 %i, 0
  %Opcode.Freeze = freeze i32 %i
  %Opcode.CmpXchg = cmpxchg ptr %p, i32 %i, i32 %i monotonic monotonic
  %Opcode.AtomicRmw = atomicrmw add ptr %p, i32 %i monotonic
  %Opcode.Call = call i32 asm "", "=r"()
  %Predicate.Eq = icmp eq i32 %i, %i
  %Predicate.Ne = icmp ne i32 %i, %i
  %Predicate.Ugt = icmp ugt i32 %i, %i
  %Predicate.Uge = icmp uge i32 %i, %i
  %Predicate.Ult = icmp ult i32 %i, %i
  %Predicate.Ule = icmp ule i32 %i, %i
  %Predicate.Sgt = icmp sgt i32 %i, %i
  %Predicate.Sge = icmp sge i32 %i, %i
  %Predicate.Slt = icmp slt i32 %i, %i
  %Predicate.Sle = icmp sle i32 %i, %i
  %RmwOp.Xchg = atomicrmw xchg ptr %p, i32 %i monotonic
  %RmwOp.Add = atomicrmw add ptr %p, i32 %i monotonic
  %RmwOp.Sub = atomicrmw sub ptr %p, i32 %i monotonic
  %RmwOp.And = atomicrmw and ptr %p, i32 %i monotonic
  %RmwOp.Nand = atomicrmw nand ptr %p, i32 %i monotonic
  %RmwOp.Or = atomicrmw or ptr %p, i32 %i monotonic
  %RmwOp.Xor = atomicrmw xor ptr %p, i32 %i monotonic
  %RmwOp.Max = atomicrmw max ptr %p, i32 %i monotonic
  %RmwOp.Min = atomicrmw min ptr %p, i32 %i monotonic
  %RmwOp.UMax = atomicrmw umax ptr %p, i32 %i monotonic
  %RmwOp.UMin = atomicrmw umin ptr %p, i32 %i monotonic
  %RmwOp.FAdd = atomicrmw fadd ptr %p, float %f monotonic
  %RmwOp.FSub = atomicrmw fsub ptr %p, float %f monotonic
  %RmwOp.FMax = atomicrmw fmax ptr %p, float %f monotonic
  %RmwOp.FMin = atomicrmw fmin ptr %p, float %f monotonic
  %RmwOp.UIncWrap = atomicrmw uinc_wrap ptr %p, i32 %i monotonic
  %RmwOp.UDecWrap = atomicrmw udec_wrap ptr %p, i32 %i monotonic
  %Ordering.NotAtomic = load i32, ptr %p
  %Ordering.Unordered = load atomic i32, ptr %p unordered, align 4
  %Ordering.Relaxed = atomicrmw add ptr %p, i32 %i monotonic
  %Ordering.Acquire = atomicrmw add ptr %p, i32 %i acquire
  %Ordering.Release = atomicrmw add ptr %p, i32 %i release
  %Ordering.AcqRel = atomicrmw add ptr %p, i32 %i acq_rel
  %Ordering.SeqCst = atomicrmw add ptr %p, i32 %i seq_cst
  %FastMath.Contract = fadd contract float %f, %f
  %FastMath.Approximate = fadd afn float %f, %f
  %Opcode.Invoke = invoke i32 %p() to label %unnamed unwind label %pad
; These have no names, so `verify.rs` knows them by their order.
unnamed:
  store i32 %i, ptr %p
  fence seq_cst
  br i1 %c, label %then, label %otherwise
then:
  br label %otherwise
otherwise:
  %Opcode.Phi = phi i32 [%i, %unnamed], [%i, %then]
  switch i32 %i, label %return [i32 5, label %never]
return:
  ret void
never:
  unreachable
pad:
  landingpad i8 cleanup
  unreachable
}
