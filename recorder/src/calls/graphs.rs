//! Graphs that are captured or built, and then launched.

use super::launch::{Dim3, Shape, call};
use super::memory::{Boxes, copy, copy_boxes, fill_rows, on};
use super::modules::variable;
use super::*;
use crate::foreign::Address;
use crate::graphs::Node;
use crate::memory::Rows;
use crate::state::Work;

#[repr(C)]
#[derive(Clone, Copy)]
struct KernelNode {
    block: Dim3,
    extra: At<Address>,
    function: Handle,
    grid: Dim3,
    each: At<Address>,
    dynamic_lds_bytes: u32,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct FillNode {
    start: Address,
    size: u32,
    height: usize,
    pitch: usize,
    value: u32,
    width: usize,
}

fn kernel_work(node: At<KernelNode>) -> Result<Work, Status> {
    let KernelNode {
        block,
        extra,
        function,
        grid,
        each,
        dynamic_lds_bytes,
    } = node.get().ok_or(INVALID_VALUE)?;
    call(
        function,
        Shape {
            grid,
            block,
            dynamic_lds_bytes,
            stream: 0,
        },
        each,
        extra,
    )
}

fn add(to: At<Handle>, graph: Handle, work: Result<Work, Status>) -> Outcome {
    let node = Node {
        work: work?,
        handle: handle(to)?,
    };
    let graphs = &mut state().graphs;
    graphs.owners.insert(node.handle, graph);
    graphs
        .all
        .get_mut(&graph)
        .map(|nodes| nodes.push(node))
        .ok_or(INVALID_VALUE)
}

fn copy_graph(to: At<Handle>, graph: Handle) -> Outcome {
    let copy = handle(to)?;
    state().graphs.copy(copy, graph);
    Ok(())
}

fn owner(node: Handle) -> Result<Handle, Status> {
    state()
        .graphs
        .owners
        .get(&node)
        .copied()
        .ok_or(INVALID_VALUE)
}

fn work_of(node: Handle) -> Result<Work, Status> {
    let graph = owner(node)?;
    state()
        .graphs
        .node(graph, node)
        .cloned()
        .ok_or(INVALID_VALUE)
}

fn replace(graph: Handle, node: Handle, work: Work) -> Outcome {
    state()
        .graphs
        .node(graph, node)
        .map(|old| *old = work)
        .ok_or(INVALID_VALUE)
}

idle! { hipGraphAddDependencies hipGraphUpload hipDeviceGraphMemTrim }

calls! {
    noted hipStreamBeginCapture | hipStreamBeginCapture_spt(stream: Handle, _mode: i32) {
        let mut state = state();
        let graph = state.new_handle();
        state.graphs.begin_capture(stream, graph);
        Ok(())
    }
    noted hipStreamEndCapture | hipStreamEndCapture_spt(stream: Handle, to: At<Handle>) {
        let graphs = &mut state().graphs;
        let graph = graphs.end_capture(stream).ok_or(ILLEGAL_STATE)?;
        if !RUN.on_gpu {
            return answer(to, graph);
        }
        let nodes = graphs.all.remove(&graph).unwrap_or_default();
        graphs.all.insert(to.get().ok_or(INVALID_VALUE)?, nodes);
        Ok(())
    }
    served hipStreamIsCapturing | hipStreamIsCapturing_spt(stream: Handle, to: At<i32>) {
        answer(to, state().graphs.is_capturing(stream).into())
    }
    served hipStreamGetCaptureInfo | hipStreamGetCaptureInfo_spt(stream: Handle, to: At<i32>, number: At<Handle>) {
        let graph = state().graphs.capture_of(stream);
        number.set(graph.unwrap_or(0));
        answer(to, graph.is_some().into())
    }
    served hipStreamGetCaptureInfo_v2 | hipStreamGetCaptureInfo_v2_spt(
        stream: Handle, to: At<i32>, number: At<Handle>, its_graph: At<Handle>, last_nodes: At<Address>, count: At<usize>
    ) {
        let graph = state().graphs.capture_of(stream);
        [number, its_graph].into_iter().for_each(|to| to.set(graph.unwrap_or(0)));
        [last_nodes, count].into_iter().for_each(|to| to.set(0));
        answer(to, graph.is_some().into())
    }

    noted hipGraphCreate(to: At<Handle>, _flags: u32) { copy_graph(to, 0) }
    noted hipGraphClone | hipGraphInstantiate | hipGraphInstantiateWithFlags | hipGraphInstantiateWithParams(
        to: At<Handle>, graph: Handle, _a: usize, _b: usize, _c: usize
    ) {
        copy_graph(to, graph)
    }
    noted hipGraphDestroy | hipGraphExecDestroy(graph: Handle) {
        state().graphs.remove(graph);
        Ok(())
    }
    noted hipGraphExecUpdate(instance: Handle, graph: Handle, _node: At<Handle>, result: At<i32>) {
        state().graphs.copy(instance, graph);
        answer(result, 0)
    }
    noted hipGraphLaunch | hipGraphLaunch_spt(instance: Handle, stream: Handle) {
        let work = state().graphs.work(instance);
        on(stream, Ok(work))
    }

    noted hipGraphAddKernelNode(to: At<Handle>, graph: Handle, _after: Address, _count: usize, node: At<KernelNode>) {
        add(to, graph, kernel_work(node))
    }
    noted hipGraphAddMemcpyNode(to: At<Handle>, graph: Handle, _after: Address, _count: usize, boxes: At<Boxes>) {
        add(to, graph, copy_boxes(boxes))
    }
    noted hipGraphAddMemcpyNode1D(
        to: At<Handle>, graph: Handle, _after: Address, _count: usize, target: Address, source: Address, bytes: usize, _kind: i32
    ) {
        add(to, graph, copy(target, source, bytes))
    }
    noted hipGraphAddMemcpyNodeToSymbol(
        to: At<Handle>, graph: Handle, _after: Address, _count: usize, symbol: Address, source: Address, bytes: usize, offset: usize, _kind: i32
    ) {
        add(to, graph, copy(variable(symbol)?.0 + offset, source, bytes))
    }
    noted hipGraphAddMemsetNode(to: At<Handle>, graph: Handle, _after: Address, _count: usize, node: At<FillNode>) {
        let FillNode { start, size, height, pitch, value, width } = node.get().ok_or(INVALID_VALUE)?;
        add(to, graph, fill_rows(Rows { start, pitch }, value, size as usize, width, height))
    }
    noted hipGraphAddHostNode(to: At<Handle>, graph: Handle, _after: Address, _count: usize, node: At<[usize; 2]>) {
        add(to, graph, node.get().map(|[function, data]| Work::Host(function, [data, 0, 0])).ok_or(INVALID_VALUE))
    }
    noted hipGraphAddChildGraphNode(to: At<Handle>, graph: Handle, _after: Address, _count: usize, child: Handle) {
        let work = state().graphs.work(child);
        add(to, graph, Ok(work))
    }
    noted hipGraphAddEmptyNode | hipGraphAddEventRecordNode | hipGraphAddEventWaitNode(
        to: At<Handle>, graph: Handle, _after: Address, _count: usize, _event: Handle
    ) {
        add(to, graph, Ok(Work::Nothing))
    }

    noted hipGraphGetNodes(graph: Handle, to: At<Handle>, count: At<usize>) {
        let graphs = &mut state().graphs;
        let nodes = graphs.all.get_mut(&graph).ok_or(INVALID_VALUE)?;
        let room = if to.address() == 0 { usize::MAX } else { count.get().ok_or(INVALID_VALUE)? };
        for (at, node) in nodes.iter_mut().enumerate().take(room) {
            // Only now does the real runtime tell the handles of captured nodes.
            match to.index(at).get().filter(|_| RUN.on_gpu) {
                Some(real) => node.handle = real,
                None => to.index(at).set(node.handle),
            }
            graphs.owners.insert(node.handle, graph);
        }
        if RUN.on_gpu { Ok(()) } else { answer(count, nodes.len().min(room)) }
    }
    served hipGraphNodeGetType(node: Handle, to: At<i32>) {
        answer(to, match work_of(node)? {
            Work::Kernel(_) => 0,
            Work::Copy(_) => 1,
            Work::Fill(_) => 2,
            Work::Host(..) => 3,
            Work::Graph(_) => 4,
            Work::Nothing => 5,
        })
    }
    served hipGraphKernelNodeGetParams(node: Handle, to: At<KernelNode>) {
        let Work::Kernel(call) = work_of(node)? else { return Err(INVALID_VALUE) };
        let places = call.kernel.arguments.iter().map(|own| call.arguments.as_ptr() as Address + own.offset);
        let each = At::new(state().graphs.lent.entry(node).insert_entry(places.collect()).get().as_ptr() as Address);
        let (block, grid, dynamic_lds_bytes) = (Dim3(call.block), Dim3(call.grid), call.dynamic_lds_bytes);
        answer(to, KernelNode { block, extra: At::new(0), function: call.function, grid, each, dynamic_lds_bytes })
    }
    noted hipGraphKernelNodeSetParams(node: Handle, new: At<KernelNode>) { replace(owner(node)?, node, kernel_work(new)?) }
    noted hipGraphExecKernelNodeSetParams(instance: Handle, node: Handle, new: At<KernelNode>) { replace(instance, node, kernel_work(new)?) }
}
