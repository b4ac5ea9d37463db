//! Sequences, as CUDA graphs.

use std::ptr;

use super::api::{
    CUDA_KERNEL_NODE_PARAMS, CUgraph, CUgraphExec, CUgraphNode, CUstream, CUstreamCaptureMode,
    CUstreamCaptureStatus,
};
use super::context::{Context, Handle, call};
use super::launch::CudaFunction;
use super::raw_stream::RawStream;
use super::{CAPTURE, command};
use crate::backend::{Command, Dims, Graph, Launch, STATE_BYTES, own};
use crate::sync::lock;
use crate::{Priority, Result, callback};

pub(super) struct CudaGraph {
    context: &'static Context,
    /// Kept because the nodes belong to it.
    template: Handle<CUgraph>,
    executable: Handle<CUgraphExec>,
    /// The last node of each command.
    nodes: Vec<Handle<CUgraphNode>>,
    /// The address of the first command's launch state.
    states: u64,
}

impl CudaGraph {
    /// Captures on a stream of its own, so that the user's stream is never in capture mode.
    pub(super) fn capture(
        context: &'static Context,
        commands: &[Command<'_>],
        states: u64,
    ) -> Result<Self> {
        let side = RawStream::new(context, Priority::Normal)?;
        let (template, executable) = (Handle(ptr::null_mut()), Handle(ptr::null_mut()));
        let mut graph = Self { context, template, executable, nodes: Vec::new(), states };
        let (stream, relaxed) =
            (side.handle(), CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED);
        let capture = lock(&CAPTURE);
        // SAFETY: the stream is live and captures, so nothing runs; the out-pointers are writable.
        unsafe {
            call!(context, cuStreamBeginCapture_v2(stream, relaxed))?;
            let nodes = commands.iter().enumerate().map(|(index, command)| {
                command::run(context, command, stream, graph.state(index))?;
                last_node(context, stream)
            });
            let nodes = nodes.collect::<Result<_>>();
            let ended = call!(context, cuStreamEndCapture(stream, &mut graph.template.0));
            drop(capture);
            graph.nodes = nodes?;
            ended?;
            call!(
                context,
                cuGraphInstantiateWithFlags(&mut graph.executable.0, graph.template.0, 0)
            )?;
        }
        Ok(graph)
    }

    fn state(&self, command: usize) -> u64 {
        self.states + command as u64 * STATE_BYTES
    }

    /// # Safety
    /// `stream` is live, and the commands are fit to run there.
    pub(super) unsafe fn launch(&self, stream: CUstream) -> Result<()> {
        // SAFETY: the graph is live; the rest is the caller's duty.
        unsafe { call!(self.context, cuGraphLaunch(self.executable.0, stream)) }
    }
}

/// # Safety
/// `stream` is capturing a chain that has a node.
unsafe fn last_node(context: &Context, stream: CUstream) -> Result<Handle<CUgraphNode>> {
    let mut status = CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
    let (mut id, mut graph, mut tips, mut count) = (0, ptr::null_mut(), ptr::null(), 0);
    // SAFETY: the out-pointers are writable, and the driver gives `count` tips.
    unsafe {
        call!(
            context,
            cuStreamGetCaptureInfo_v2(
                stream,
                &mut status,
                &mut id,
                &mut graph,
                &mut tips,
                &mut count
            )
        )?;
        Ok(Handle(if count == 1 { *tips } else { ptr::null_mut() }))
    }
}

impl Graph for CudaGraph {
    fn update(&mut self, index: usize, launch: &Launch<'static>) -> Result<()> {
        let function = own::<CudaFunction>(launch.function);
        let Dims { grid, block, shared_bytes } = launch.dims;
        function.with_params(launch, self.state(index), |params| {
            let params = CUDA_KERNEL_NODE_PARAMS {
                func: function.raw.0,
                gridDimX: grid[0],
                gridDimY: grid[1],
                gridDimZ: grid[2],
                blockDimX: block[0] + function.producers,
                blockDimY: block[1],
                blockDimZ: block[2],
                sharedMemBytes: shared_bytes,
                kernelParams: params,
                extra: ptr::null_mut(),
            };
            let (executable, node) = (self.executable.0, self.nodes[index].0);
            // SAFETY: the node launches this function. Replays already queued are not affected.
            unsafe {
                call!(self.context, cuGraphExecKernelNodeSetParams(executable, node, &params))
            }
        })
    }
}

impl Drop for CudaGraph {
    fn drop(&mut self) {
        let (context, handles) = (self.context, (self.executable, self.template));
        callback::outside(move || {
            let (Handle(executable), Handle(template)) = { handles };
            // SAFETY: both are ours, and the driver lets queued replays finish.
            unsafe {
                if !executable.is_null() {
                    let _ = call!(context, cuGraphExecDestroy(executable));
                }
                if !template.is_null() {
                    let _ = call!(context, cuGraphDestroy(template));
                }
            }
        });
    }
}
