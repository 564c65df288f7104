//! Streams and events. All work is done as soon as it is asked for.

use super::memory::on;
use super::*;
use crate::foreign::Address;
use crate::state::Work;

/// No kernel runs, so there is no time to give. This one lets a program divide by it.
const MILLISECONDS: f32 = 1.0;

fn join(joining: Handle, to: Handle) -> Outcome {
    state().graphs.join(joining, to);
    Ok(())
}

idle! {
    hipStreamDestroy hipStreamSynchronize hipStreamSynchronize_spt hipStreamQuery hipStreamQuery_spt
    hipEventDestroy hipEventSynchronize hipEventQuery hipThreadExchangeStreamCaptureMode
}

calls! {
    served hipStreamCreate | hipStreamCreateWithFlags | hipStreamCreateWithPriority | hipExtStreamCreateWithCUMask
        | hipEventCreate | hipEventCreateWithFlags(to: At<Handle>, _a: usize, _b: usize) { handle(to).map(drop) }
    served hipStreamGetFlags | hipStreamGetFlags_spt | hipStreamGetPriority | hipStreamGetPriority_spt | hipStreamGetDevice(
        _stream: Handle, to: At<i32>
    ) {
        answer(to, 0)
    }
    served hipGetStreamDeviceId(_stream: Handle) { Ok(()) }
    served hipEventElapsedTime(to: At<f32>, _start: Handle, _stop: Handle) { answer(to, MILLISECONDS) }
    noted hipEventRecord | hipEventRecord_spt | hipEventRecordWithFlags(event: Handle, stream: Handle, _flags: u32) { join(event, stream) }
    noted hipStreamWaitEvent | hipStreamWaitEvent_spt(stream: Handle, event: Handle, _flags: u32) { join(stream, event) }
    noted hipLaunchHostFunc | hipLaunchHostFunc_spt(stream: Handle, function: Address, data: usize) {
        on(stream, Ok(Work::Host(function, [data, 0, 0])))
    }
    noted hipStreamAddCallback | hipStreamAddCallback_spt(stream: Handle, function: Address, data: usize, _flags: u32) {
        on(stream, Ok(Work::Host(function, [stream, 0, data])))
    }
}
