//! The raw C API, found by name in the shared library.

use std::ffi::{CStr, CString, c_char, c_void};
use std::path::Path;
use std::sync::OnceLock;

use libloading::Library;

use crate::{Error, Result};

/// Any of LLVM's opaque references.
pub type P = *mut c_void;
/// A C string, or the start of a counted one.
pub type Str = *const c_char;

/// The name of a value that needs none.
pub const UNNAMED: Str = c"".as_ptr();

static API: OnceLock<Api> = OnceLock::new();

/// Opens `libLLVM`, and checks what these bindings assume of it. A process holds one library: later
/// calls give the first one's verdict.
///
/// # Safety
/// `path` must be an LLVM shared library.
pub unsafe fn load(path: &Path) -> Result<()> {
    static VERDICT: OnceLock<std::result::Result<(), String>> = OnceLock::new();
    if API.get().is_none() {
        // SAFETY: the caller vouches for the library.
        let api = unsafe { Library::new(path).and_then(|library| Api::new(library)) }
            .map_err(|error| Error(format!("cannot load {}: {error}", path.display())))?;
        API.get_or_init(|| api);
    }
    VERDICT.get_or_init(crate::verify::verify).clone().map_err(Error::unsupported)
}

/// The loaded library's functions.
///
/// # Panics
/// If [`load`] has not succeeded.
pub fn api() -> &'static Api {
    API.get().expect("libLLVM is loaded before it is used")
}

/// Calls a function of the C API.
macro_rules! call {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        #[allow(unused_unsafe, reason = "calls nest")]
        // SAFETY: the signature is the C API's, and whoever made the `Context` has promised that
        // its handles are alive and of the kind that each operation wants.
        let result = unsafe { ($crate::ffi::api().$name)($($argument),*) };
        result
    }};
}
pub(crate) use call;

/// The library's major, minor and patch version.
pub fn version() -> (u32, u32, u32) {
    let (mut major, mut minor, mut patch) = (0, 0, 0);
    call!(LLVMGetVersion(&mut major, &mut minor, &mut patch));
    (major, minor, patch)
}

pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text).expect("names hold no NUL")
}

/// Copies a counted string that LLVM owns.
pub(crate) fn bytes(start: Str, len: usize) -> Vec<u8> {
    if len == 0 {
        return Vec::new();
    }
    // SAFETY: LLVM has just returned this start and length.
    unsafe { std::slice::from_raw_parts(start.cast(), len) }.to_vec()
}

pub(crate) fn counted(start: Str, len: usize) -> String {
    String::from_utf8_lossy(&bytes(start, len)).into_owned()
}

/// Copies a C string that LLVM owns, or null.
pub(crate) fn terminated(text: Str) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: LLVM has just returned this NUL-terminated string.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

/// Copies and frees a message that LLVM allocated.
pub(crate) fn take_message(message: Str) -> String {
    let text = terminated(message);
    call!(LLVMDisposeMessage(message));
    text
}

/// Copies and frees a memory buffer.
pub(crate) fn take_buffer(buffer: P) -> Vec<u8> {
    let contents = bytes(call!(LLVMGetBufferStart(buffer)), call!(LLVMGetBufferSize(buffer)));
    call!(LLVMDisposeMemoryBuffer(buffer));
    contents
}

/// Walks one of LLVM's linked lists.
pub(crate) fn list<T>(first: P, next: impl Fn(P) -> P, wrap: fn(P) -> T) -> Vec<T> {
    let (mut items, mut item) = (Vec::new(), first);
    while !item.is_null() {
        items.push(wrap(item));
        item = next(item);
    }
    items
}

macro_rules! functions {
    ($($name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        /// The functions of the C API that the wrappers use.
        #[allow(non_snake_case, missing_docs)]
        pub struct Api {
            /// For looking up any other function.
            pub library: Library,
            /// Its major version.
            pub major: u32,
            $(pub $name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        impl Api {
            unsafe fn new(library: Library) -> std::result::Result<Self, libloading::Error> {
                // SAFETY: each type is the one that LLVM's headers declare, and the library lives
                // as long as the pointers beside it.
                unsafe {
                    let mut api = Self { $($name: *library.get(stringify!($name).as_bytes())?,)* library, major: 0 };
                    (api.LLVMGetVersion)(&mut api.major, &mut 0, &mut 0);
                    Ok(api)
                }
            }
        }
    };
}

functions! {
    LLVMGetVersion(*mut u32, *mut u32, *mut u32);
    LLVMInstallFatalErrorHandler(extern "C" fn(Str));
    LLVMDisposeMessage(Str);
    LLVMGetErrorMessage(P) -> Str;
    LLVMDisposeErrorMessage(Str);
    LLVMContextCreate() -> P;
    LLVMContextDispose(P);
    LLVMContextSetDiagnosticHandler(P, extern "C" fn(P, P), P);
    LLVMGetDiagInfoDescription(P) -> Str;
    LLVMGetDiagInfoSeverity(P) -> u32;
    LLVMGetSyncScopeID(P, Str, usize) -> u32;
    LLVMGetMDKindIDInContext(P, Str, u32) -> u32;
    LLVMCreateMemoryBufferWithMemoryRangeCopy(Str, usize, Str) -> P;
    LLVMGetBufferStart(P) -> Str;
    LLVMGetBufferSize(P) -> usize;
    LLVMDisposeMemoryBuffer(P);
    LLVMModuleCreateWithNameInContext(Str, P) -> P;
    LLVMGetBitcodeModuleInContext2(P, P, *mut P) -> i32;
    LLVMParseBitcodeInContext2(P, P, *mut P) -> i32;
    LLVMParseIRInContext(P, P, *mut P, *mut Str) -> i32;
    LLVMWriteBitcodeToMemoryBuffer(P) -> P;
    LLVMPrintModuleToString(P) -> Str;
    LLVMCloneModule(P) -> P;
    LLVMDisposeModule(P);
    LLVMLinkModules2(P, P) -> i32;
    LLVMVerifyModule(P, u32, *mut Str) -> i32;
    LLVMStripModuleDebugInfo(P) -> i32;
    LLVMGetModuleContext(P) -> P;
    LLVMSetTarget(P, Str);
    LLVMSetModuleDataLayout(P, P);
    LLVMGetModuleDataLayout(P) -> P;
    LLVMGetFirstFunction(P) -> P;
    LLVMGetNextFunction(P) -> P;
    LLVMGetFirstGlobal(P) -> P;
    LLVMGetNextGlobal(P) -> P;
    LLVMGetFirstGlobalAlias(P) -> P;
    LLVMGetNextGlobalAlias(P) -> P;
    LLVMGetNamedFunctionWithLength(P, Str, usize) -> P;
    LLVMGetNamedGlobalWithLength(P, Str, usize) -> P;
    LLVMAddFunction(P, Str, P) -> P;
    LLVMAddGlobalInAddressSpace(P, P, Str, u32) -> P;
    LLVMDeleteFunction(P);
    LLVMDeleteGlobal(P);
    LLVMGetTargetFromTriple(Str, *mut P, *mut Str) -> i32;
    LLVMCreateTargetMachine(P, Str, Str, Str, u32, u32, u32) -> P;
    LLVMDisposeTargetMachine(P);
    LLVMCreateTargetDataLayout(P) -> P;
    LLVMDisposeTargetData(P);
    LLVMSetTargetMachineAsmVerbosity(P, i32);
    LLVMTargetMachineEmitToMemoryBuffer(P, P, u32, *mut Str, *mut P) -> i32;
    LLVMGetDefaultTargetTriple() -> Str;
    LLVMCreateJITCompilerForModule(*mut P, P, u32, *mut Str) -> i32;
    LLVMAddGlobalMapping(P, P, P);
    LLVMGetFunctionAddress(P, Str) -> u64;
    LLVMDisposeExecutionEngine(P);
    LLVMCreatePassBuilderOptions() -> P;
    LLVMDisposePassBuilderOptions(P);
    LLVMPassBuilderOptionsSetLoopVectorization(P, i32);
    LLVMPassBuilderOptionsSetLoopInterleaving(P, i32);
    LLVMPassBuilderOptionsSetSLPVectorization(P, i32);
    LLVMRunPasses(P, Str, P, P) -> P;
    LLVMRunPassesOnFunction(P, Str, P, P) -> P;
    LLVMABISizeOfType(P, P) -> u64;
    LLVMStoreSizeOfType(P, P) -> u64;
    LLVMABIAlignmentOfType(P, P) -> u32;
    LLVMOffsetOfElement(P, P, u32) -> u64;
    LLVMVoidTypeInContext(P) -> P;
    LLVMIntTypeInContext(P, u32) -> P;
    LLVMHalfTypeInContext(P) -> P;
    LLVMBFloatTypeInContext(P) -> P;
    LLVMFloatTypeInContext(P) -> P;
    LLVMDoubleTypeInContext(P) -> P;
    LLVMPointerTypeInContext(P, u32) -> P;
    LLVMArrayType2(P, u64) -> P;
    LLVMVectorType(P, u32) -> P;
    LLVMStructTypeInContext(P, *const P, u32, i32) -> P;
    LLVMFunctionType(P, *const P, u32, i32) -> P;
    LLVMGetTypeKind(P) -> u32;
    LLVMGetTypeContext(P) -> P;
    LLVMGetIntTypeWidth(P) -> u32;
    LLVMGetPointerAddressSpace(P) -> u32;
    LLVMGetElementType(P) -> P;
    LLVMGetArrayLength2(P) -> u64;
    LLVMGetVectorSize(P) -> u32;
    LLVMCountStructElementTypes(P) -> u32;
    LLVMStructGetTypeAtIndex(P, u32) -> P;
    LLVMGetReturnType(P) -> P;
    LLVMCountParamTypes(P) -> u32;
    LLVMGetParamTypes(P, *mut P);
    LLVMPrintTypeToString(P) -> Str;
    LLVMTypeOf(P) -> P;
    LLVMGetValueKind(P) -> u32;
    LLVMGetValueName2(P, *mut usize) -> Str;
    LLVMSetValueName2(P, Str, usize);
    LLVMPrintValueToString(P) -> Str;
    LLVMReplaceAllUsesWith(P, P);
    LLVMGetFirstUse(P) -> P;
    LLVMGetNextUse(P) -> P;
    LLVMGetUser(P) -> P;
    LLVMGetNumOperands(P) -> i32;
    LLVMGetOperand(P, u32) -> P;
    LLVMSetOperand(P, u32, P);
    LLVMIsConstant(P) -> i32;
    LLVMIsNull(P) -> i32;
    LLVMIsUndef(P) -> i32;
    LLVMConstInt(P, u64, i32) -> P;
    LLVMConstIntGetZExtValue(P) -> u64;
    LLVMConstIntGetSExtValue(P) -> i64;
    LLVMConstReal(P, f64) -> P;
    LLVMConstNull(P) -> P;
    LLVMGetUndef(P) -> P;
    LLVMGetPoison(P) -> P;
    LLVMConstStringInContext2(P, Str, usize, i32) -> P;
    LLVMConstStructInContext(P, *const P, u32, i32) -> P;
    LLVMConstAddrSpaceCast(P, P) -> P;
    LLVMGetConstOpcode(P) -> u32;
    LLVMGetRawDataValues(P, *mut usize) -> Str;
    LLVMGetInlineAsm(P, Str, usize, Str, usize, i32, i32, u32, i32) -> P;
    LLVMGetInlineAsmAsmString(P, *mut usize) -> Str;
    LLVMGetInlineAsmHasSideEffects(P) -> i32;
    LLVMGetGlobalParent(P) -> P;
    LLVMIsDeclaration(P) -> i32;
    LLVMGetLinkage(P) -> u32;
    LLVMSetLinkage(P, u32);
    LLVMSetVisibility(P, u32);
    LLVMGetSection(P) -> Str;
    LLVMSetSection(P, Str);
    LLVMSetThreadLocal(P, i32);
    LLVMSetModuleInlineAsm2(P, Str, usize);
    LLVMGetUnnamedAddress(P) -> u32;
    LLVMGlobalGetValueType(P) -> P;
    LLVMGetAlignment(P) -> u32;
    LLVMSetAlignment(P, u32);
    LLVMGetInitializer(P) -> P;
    LLVMSetInitializer(P, P);
    LLVMIsGlobalConstant(P) -> i32;
    LLVMSetGlobalConstant(P, i32);
    LLVMSetExternallyInitialized(P, i32);
    LLVMGetIntrinsicID(P) -> u32;
    LLVMCountParams(P) -> u32;
    LLVMGetParam(P, u32) -> P;
    LLVMGetParamParent(P) -> P;
    LLVMGetFunctionCallConv(P) -> u32;
    LLVMSetFunctionCallConv(P, u32);
    LLVMGetSubprogram(P) -> P;
    LLVMSetSubprogram(P, P);
    LLVMGetEnumAttributeKindForName(Str, usize) -> u32;
    LLVMCreateEnumAttribute(P, u32, u64) -> P;
    LLVMCreateTypeAttribute(P, u32, P) -> P;
    LLVMCreateStringAttribute(P, Str, u32, Str, u32) -> P;
    LLVMCreateConstantRangeAttribute(P, u32, u32, *const u64, *const u64) -> P;
    LLVMGetEnumAttributeValue(P) -> u64;
    LLVMGetStringAttributeValue(P, *mut u32) -> Str;
    LLVMAddAttributeAtIndex(P, u32, P);
    LLVMGetAttributeCountAtIndex(P, u32) -> u32;
    LLVMGetAttributesAtIndex(P, u32, *mut P);
    LLVMGetEnumAttributeAtIndex(P, u32, u32) -> P;
    LLVMGetStringAttributeAtIndex(P, u32, Str, u32) -> P;
    LLVMRemoveEnumAttributeAtIndex(P, u32, u32);
    LLVMRemoveStringAttributeAtIndex(P, u32, Str, u32);
    LLVMAddCallSiteAttribute(P, u32, P);
    LLVMGetCallSiteEnumAttribute(P, u32, u32) -> P;
    LLVMGetCallSiteStringAttribute(P, u32, Str, u32) -> P;
    LLVMRemoveCallSiteEnumAttribute(P, u32, u32);
    LLVMRemoveCallSiteStringAttribute(P, u32, Str, u32);
    LLVMMDStringInContext2(P, Str, usize) -> P;
    LLVMGetMDString(P, *mut u32) -> Str;
    LLVMMDNodeInContext2(P, *const P, usize) -> P;
    LLVMTemporaryMDNode(P, *const P, usize) -> P;
    LLVMMetadataReplaceAllUsesWith(P, P);
    LLVMMetadataAsValue(P, P) -> P;
    LLVMValueAsMetadata(P) -> P;
    LLVMGetMetadata(P, u32) -> P;
    LLVMSetMetadata(P, u32, P);
    LLVMInstructionGetDebugLoc(P) -> P;
    LLVMInstructionSetDebugLoc(P, P);
    LLVMDIBuilderCreateDebugLocation(P, u32, u32, P, P) -> P;
    LLVMDILocationGetLine(P) -> u32;
    LLVMDILocationGetColumn(P) -> u32;
    LLVMDILocationGetScope(P) -> P;
    LLVMDILocationGetInlinedAt(P) -> P;
    LLVMDIScopeGetFile(P) -> P;
    LLVMDIFileGetDirectory(P, *mut u32) -> Str;
    LLVMConstIntToPtr(P, P) -> P;
    LLVMGetHostCPUName() -> Str;
    LLVMGetHostCPUFeatures() -> Str;
    LLVMLoadLibraryPermanently(Str) -> i32;
    LLVMSearchForAddressOfSymbol(Str) -> P;
    LLVMRemoveModule(P, P, *mut P, *mut Str) -> i32;
    LLVMDIFileGetFilename(P, *mut u32) -> Str;
    LLVMGetFirstBasicBlock(P) -> P;
    LLVMGetNextBasicBlock(P) -> P;
    LLVMAppendBasicBlockInContext(P, P, Str) -> P;
    LLVMRemoveBasicBlockFromParent(P);
    LLVMAppendExistingBasicBlock(P, P);
    LLVMMoveBasicBlockAfter(P, P);
    LLVMDeleteBasicBlock(P);
    LLVMGetBasicBlockParent(P) -> P;
    LLVMGetBasicBlockTerminator(P) -> P;
    LLVMBasicBlockAsValue(P) -> P;
    LLVMGetFirstInstruction(P) -> P;
    LLVMGetNextInstruction(P) -> P;
    LLVMGetPreviousInstruction(P) -> P;
    LLVMGetInstructionParent(P) -> P;
    LLVMGetInstructionOpcode(P) -> u32;
    LLVMInstructionClone(P) -> P;
    LLVMInstructionEraseFromParent(P);
    LLVMInstructionRemoveFromParent(P);
    LLVMGetICmpPredicate(P) -> u32;
    LLVMGetFCmpPredicate(P) -> u32;
    LLVMSetICmpSameSign(P, i32);
    LLVMGetCalledValue(P) -> P;
    LLVMGetCalledFunctionType(P) -> P;
    LLVMGetNumArgOperands(P) -> u32;
    LLVMSetInstructionCallConv(P, u32);
    LLVMGetNumSuccessors(P) -> u32;
    LLVMGetSuccessor(P, u32) -> P;
    LLVMSetSuccessor(P, u32, P);
    LLVMGetSwitchCaseValue(P, u32) -> P;
    LLVMCountIncoming(P) -> u32;
    LLVMGetIncomingBlock(P, u32) -> P;
    LLVMAddIncoming(P, *const P, *const P, u32);
    LLVMGetAllocatedType(P) -> P;
    LLVMGetGEPSourceElementType(P) -> P;
    LLVMGEPGetNoWrapFlags(P) -> u32;
    LLVMGEPSetNoWrapFlags(P, u32);
    LLVMGetNumIndices(P) -> u32;
    LLVMGetIndices(P) -> *const u32;
    LLVMGetVolatile(P) -> i32;
    LLVMSetVolatile(P, i32);
    LLVMGetOrdering(P) -> u32;
    LLVMSetOrdering(P, u32);
    LLVMGetAtomicRMWBinOp(P) -> u32;
    LLVMGetCmpXchgSuccessOrdering(P) -> u32;
    LLVMGetCmpXchgFailureOrdering(P) -> u32;
    LLVMSetCmpXchgSuccessOrdering(P, u32);
    LLVMSetCmpXchgFailureOrdering(P, u32);
    LLVMGetAtomicSyncScopeID(P) -> u32;
    LLVMSetAtomicSyncScopeID(P, u32);
    LLVMGetFastMathFlags(P) -> u32;
    LLVMSetFastMathFlags(P, u32);
    LLVMGetNSW(P) -> i32;
    LLVMGetNUW(P) -> i32;
    LLVMSetNUW(P, i32);
    LLVMSetNSW(P, i32);
    LLVMSetExact(P, i32);
    LLVMSetNNeg(P, i32);
    LLVMGetIsDisjoint(P) -> i32;
    LLVMSetIsDisjoint(P, i32);
    LLVMCreateBuilderInContext(P) -> P;
    LLVMDisposeBuilder(P);
    LLVMPositionBuilderAtEnd(P, P);
    LLVMPositionBuilderBefore(P, P);
    LLVMGetInsertBlock(P) -> P;
    LLVMSetCurrentDebugLocation2(P, P);
    LLVMInsertIntoBuilder(P, P);
    LLVMBuildRet(P, P) -> P;
    LLVMBuildRetVoid(P) -> P;
    LLVMBuildBr(P, P) -> P;
    LLVMBuildCondBr(P, P, P, P) -> P;
    LLVMBuildSwitch(P, P, P, u32) -> P;
    LLVMAddCase(P, P, P);
    LLVMBuildUnreachable(P) -> P;
    LLVMBuildBinOp(P, u32, P, P, Str) -> P;
    LLVMBuildCast(P, u32, P, P, Str) -> P;
    LLVMBuildICmp(P, u32, P, P, Str) -> P;
    LLVMBuildFCmp(P, u32, P, P, Str) -> P;
    LLVMBuildSelect(P, P, P, P, Str) -> P;
    LLVMBuildFreeze(P, P, Str) -> P;
    LLVMBuildPhi(P, P, Str) -> P;
    LLVMBuildAlloca(P, P, Str) -> P;
    LLVMBuildLoad2(P, P, P, Str) -> P;
    LLVMBuildStore(P, P, P) -> P;
    LLVMBuildGEP2(P, P, P, *const P, u32, Str) -> P;
    LLVMBuildMemCpy(P, P, u32, P, u32, P) -> P;
    LLVMBuildCall2(P, P, P, *const P, u32, Str) -> P;
    LLVMBuildExtractValue(P, P, u32, Str) -> P;
    LLVMBuildInsertValue(P, P, P, u32, Str) -> P;
    LLVMBuildExtractElement(P, P, P, Str) -> P;
    LLVMBuildInsertElement(P, P, P, P, Str) -> P;
    LLVMVerifyFunction(P, u32) -> i32;
    LLVMConstBitCast(P, P) -> P;
    LLVMBuildFenceSyncScope(P, u32, u32, Str) -> P;
    LLVMBuildAtomicRMWSyncScope(P, u32, P, P, u32, u32) -> P;
    LLVMBuildAtomicCmpXchgSyncScope(P, P, P, P, u32, u32, u32) -> P;
    llvm_blake3_hasher_init(P);
    llvm_blake3_hasher_update(P, *const u8, usize);
    llvm_blake3_hasher_finalize(P, *mut u8, usize);
}
