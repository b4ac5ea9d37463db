//! What only a Vulkan device does: being shared with its maker, standing in for other GPUs, being
//! lost, and being validated.

use ash::vk::{self, Handle};
use warpsmith::prelude::*;
use warpsmith::vulkan::{self, Handles};
use warpsmith::{ErrorKind, Result};

use crate::support::*;

const FEATURES: [&str; 5] = [
    "bufferDeviceAddress",
    "shaderInt64",
    "timelineSemaphore",
    "vulkanMemoryModel",
    "vulkanMemoryModelDeviceScope",
];

/// A device with only [`FEATURES`], on the hardware under test. It is never destroyed.
struct Theirs {
    instance: ash::Instance,
    device: ash::Device,
    handles: Handles,
}

impl Theirs {
    fn new() -> Result<Self> {
        let ours = vulkan::handles(&device())?;
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(ours.queue_family)
            .queue_priorities(&[1.0])];
        let core = vk::PhysicalDeviceFeatures::default().shader_int64(true);
        let mut v12 = vk::PhysicalDeviceVulkan12Features::default()
            .buffer_device_address(true)
            .timeline_semaphore(true)
            .vulkan_memory_model(true)
            .vulkan_memory_model_device_scope(true);
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_features(&core)
            .push_next(&mut v12);
        // SAFETY: the handles are live, and the hardware has these features.
        unsafe {
            let entry = ash::Entry::load().unwrap();
            let instance = ash::Instance::load(entry.static_fn(), Handle::from_raw(ours.instance));
            let physical = Handle::from_raw(ours.physical_device);
            let device = instance.create_device(physical, &info, None).unwrap();
            Ok(Self {
                handles: Handles { device: device.handle().as_raw(), ..ours },
                instance,
                device,
            })
        }
    }

    fn adopt(&self, features: &[&str]) -> Result<Stream> {
        // SAFETY: the device is never destroyed, has these features, and we leave its queue alone.
        let device = unsafe { vulkan::adopt_device(self.handles, 0, features) }?;
        device.load(include_kernels!("kernels"))?;
        device.stream()
    }

    /// A buffer of three words, and where it is mapped.
    fn mapped_buffer(&self) -> (vk::Buffer, *mut [u32; 3]) {
        use vk::{BufferUsageFlags as Usage, MemoryPropertyFlags as Property};
        let usage = Usage::SHADER_DEVICE_ADDRESS | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        let Self { instance, device, handles } = self;
        // SAFETY: each call's handles are live, and the memory suits the buffer.
        unsafe {
            let info = vk::BufferCreateInfo::default().size(12).usage(usage);
            let buffer = device.create_buffer(&info, None).unwrap();
            let needs = device.get_buffer_memory_requirements(buffer);
            let physical = Handle::from_raw(handles.physical_device);
            let types = instance.get_physical_device_memory_properties(physical).memory_types;
            let suits = |&index: &u32| {
                let flags = types[index as usize].property_flags;
                needs.memory_type_bits >> index & 1 == 1
                    && flags.contains(Property::HOST_VISIBLE | Property::HOST_COHERENT)
            };
            let mut flags = vk::MemoryAllocateFlagsInfo::default()
                .flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index((0..32).find(suits).unwrap())
                .push_next(&mut flags);
            let memory = device.allocate_memory(&info, None).unwrap();
            device.bind_buffer_memory(buffer, memory, 0).unwrap();
            (buffer, device.map_memory(memory, 0, 12, Default::default()).unwrap().cast())
        }
    }
}

#[harness::test(only(Vulkan))]
fn kernels_run_on_a_programs_own_device_and_buffer() -> Result<()> {
    let theirs = Theirs::new()?;
    let (stream, (buffer, words)) = (theirs.adopt(&FEATURES)?, theirs.mapped_buffer());
    // SAFETY: the buffer holds three words, is never destroyed, and is left alone until the wait.
    let borrow = || unsafe { vulkan::borrow_buffer::<u32>(&stream, buffer.as_raw(), 3, ()) };
    // SAFETY: it is mapped, and no work uses it yet.
    unsafe { words.write([1, 2, 3]) };
    let mut borrowed = borrow()?;
    assert_invalid(borrow(), &["in use"]);
    assert_eq!(vulkan::buffer_handle(borrowed.slice(1..)?)?, (buffer.as_raw(), 4));

    kernels::scale(10, &mut borrowed).launch(&stream, 3)?;
    stream.fill(borrowed.slice_mut(2..)?, 7)?;
    let event = stream.event()?;
    let (semaphore, value) = vulkan::event_semaphore(&event)?;
    let (semaphores, values) = ([Handle::from_raw(semaphore)], [value]);
    let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
    // SAFETY: the event keeps its semaphore alive, and after the wait no work uses the words.
    unsafe {
        theirs.device.wait_semaphores(&info, PATIENCE.as_nanos() as u64).unwrap();
        assert_eq!(words.read(), [10, 20, 7]);
    }
    Ok(())
}

#[harness::test(only(Vulkan))]
fn a_missing_feature_is_named() -> Result<()> {
    let theirs = Theirs::new()?;
    assert_fails(theirs.adopt(&FEATURES[1..]), ErrorKind::Unsupported, &["bufferDeviceAddress"]);
    let stream = theirs.adopt(&FEATURES)?;
    let outcome = kernels::halve(&mut stream.zeros(1)?).launch(&stream, 1);
    assert_fails(outcome, ErrorKind::Unsupported, &["halve", "shaderFloat64"]);
    assert_fails(vulkan::handles(&Device::open("cpu")?), ErrorKind::Unsupported, &["vulkan"]);
    Ok(())
}

/// AMD's driver resets the device when one submission takes 2 s. A stream's semaphore counts them.
#[harness::test(only(Vulkan))]
fn an_unknown_driver_gets_one_command_in_each_submission() -> Result<()> {
    let test = "vulkan::an_unknown_driver_gets_one_command_in_each_submission";
    in_own_process(test, &[("WARPSMITH_VULKAN_MASK", "driverID")], || {
        let stream = stream()?;
        let submissions =
            || Ok::<_, warpsmith::Error>(vulkan::event_semaphore(&stream.event()?)?.1);
        let mut count = stream.upload(&[0])?;
        let (mut sequence, ()) = stream
            .record(|to| (0..30).try_for_each(|_| kernels::add(100, &mut count).launch(to, 1)))?;
        // While the stream is held, nothing is submitted merely because the device is idle.
        let (gate, start) = (gate(&stream)?, submissions()?);
        (0..40).try_for_each(|_| kernels::add(1, &mut count).launch(&stream, 1))?;
        let after_launches = submissions()?;
        (0..2).try_for_each(|_| sequence.replay(&stream))?;
        let counts = [after_launches - start, submissions()? - after_launches];
        assert!(counts[0] >= 40 && counts[1] >= 60, "{counts:?}");
        drop(gate);
        assert_eq!(stream.download(&count)?, [6040]);
        Ok(())
    })
}

/// The loader hides such a driver from a program that does not ask for it. MoltenVK is one.
#[harness::test(only(Vulkan))]
fn a_portability_driver_is_found() -> Result<()> {
    let Ok(Ok(manifest)) = std::env::var("VK_DRIVER_FILES").map(std::fs::read_to_string) else {
        harness::skip("VK_DRIVER_FILES does not name one driver");
    };
    let marked =
        manifest.replace("\"api_version\"", "\"is_portability_driver\": true, \"api_version\"");
    let marked = marked.replace("\"1.0.0\"", "\"1.0.1\"");
    let path = std::env::temp_dir().join(format!("portability-{}.json", std::process::id()));
    std::fs::write(&path, marked).unwrap();
    let variables = [("VK_DRIVER_FILES", path.to_str().unwrap())];
    let outcome = in_own_process("vulkan::a_portability_driver_is_found", &variables, || {
        let stream = stream()?;
        assert_eq!(stream.download(&stream.upload(&[5])?)?, [5]);
        Ok(())
    });
    std::fs::remove_file(path).unwrap();
    outcome
}

#[harness::test(only(Vulkan))]
fn a_lesser_device_keeps_to_its_features_and_limits() -> Result<()> {
    let mask = "shaderFloat64,maxComputeWorkGroupCount=3,maxComputeWorkGroupInvocations=128,\
                maxComputeSharedMemorySize=16384";
    let test = "vulkan::a_lesser_device_keeps_to_its_features_and_limits";
    in_own_process(test, &[("WARPSMITH_VULKAN_MASK", mask)], || {
        let stream = stream()?;
        let outcome = kernels::halve(&mut stream.zeros(1)?).launch(&stream, 1);
        assert_fails(outcome, ErrorKind::Unsupported, &["halve", "shaderFloat64"]);
        let mut marks = stream.zeros(1000)?;
        let mut launch = |shape: Shape| kernels::mark_own(&mut marks).launch(&stream, shape);
        assert_invalid(launch(Shape::new(4, 256)), &["1 to 128"]);
        assert_invalid(launch(Shape::threads(1000).shared_bytes(20_000)), &["16384"]);
        launch(1000.into())?;
        assert_eq!(stream.download(&marks)?, [1; 1000]);
        Ok(())
    })
}

/// Mesa gives a device up when a wait lasts longer than a variable allows. The stream is held back
/// throughout, so that no work runs on memory that is then freed.
#[harness::test(only(Vulkan), faults)]
fn a_lost_device_fails_every_wait_and_call(device: &Device) -> Result<()> {
    if !device.name().contains("llvmpipe") {
        harness::skip("only lavapipe can be lost without harm to other programs");
    }
    let variables = [("MESA_VK_MAX_TIMEOUT", "20")];
    in_own_process("vulkan::a_lost_device_fails_every_wait_and_call", &variables, || {
        let (held, behind, idle) = (device.stream()?, device.stream()?, device.stream()?);
        let _gate = gate(&held)?;
        let mut buffer = held.zeros::<u32>(4)?;
        behind.fill(&mut buffer, 7)?;
        let (event, future) = (behind.event()?, behind.done());
        let lost = assert_fails(event.synchronize(), ErrorKind::DeviceLost, &["DEVICE_LOST"]);
        for outcome in [
            pollster::block_on(future),
            held.synchronize(),
            behind.download(&buffer).map(drop),
            idle.zeros::<u8>(1).map(drop),
            device.stream().map(drop),
            device.memory().map(drop),
        ] {
            assert_fails(outcome, ErrorKind::DeviceLost, &[&lost.to_string()]);
        }
        Ok(())
    })
}

/// The other tests' silence means something only if a fault would break it.
#[harness::test(only(Vulkan), faults)]
fn the_validation_layer_stops_a_missing_barrier() -> Result<()> {
    if std::env::var_os("VK_KHRONOS_VALIDATION_VALIDATE_SYNC").is_none() {
        harness::skip("the validation layer has not been asked for");
    }
    let test = "vulkan::the_validation_layer_stops_a_missing_barrier";
    if let Some(output) = harness::in_new_process(test, &[]) {
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(!output.status.success() && text.contains("WRITE-AFTER-WRITE"), "{output:?}");
        return Ok(());
    }
    let theirs = Theirs::new()?;
    let (device, (buffer, _)) = (&theirs.device, theirs.mapped_buffer());
    let pool = vk::CommandPoolCreateInfo::default().queue_family_index(theirs.handles.queue_family);
    // SAFETY: the handles are live, and the commands are never submitted.
    unsafe {
        let pool = device.create_command_pool(&pool, None).unwrap();
        let one =
            vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        let commands = device.allocate_command_buffers(&one).unwrap()[0];
        device.begin_command_buffer(commands, &Default::default()).unwrap();
        (0..2).for_each(|word| device.cmd_fill_buffer(commands, buffer, 0, 12, word));
    }
    Ok(())
}

#[harness::test(only(Vulkan))]
fn a_driver_that_promises_no_reconvergence_runs_no_warps() -> Result<()> {
    let count_lanes = |stream: &Stream| {
        let mut lanes = stream.zeros(4)?;
        kernels::count_lanes(&mut lanes).launch(stream, Shape::new(1, 4))?;
        stream.download(&lanes)
    };
    let mask = "driverID,shaderMaximalReconvergence,shaderSubgroupUniformControlFlow";
    let test = "vulkan::a_driver_that_promises_no_reconvergence_runs_no_warps";
    if std::env::var("WARPSMITH_VULKAN_MASK").as_deref() != Ok(mask) {
        assert_eq!(count_lanes(&stream()?)?, [4; 4]);
    }
    in_own_process(test, &[("WARPSMITH_VULKAN_MASK", mask)], || {
        let phrases = ["count_lanes", "VK_KHR_shader_maximal_reconvergence"];
        assert_fails(count_lanes(&stream()?), ErrorKind::Unsupported, &phrases);
        Ok(())
    })
}

/// Otherwise the driver's libraries are torn down under the threads that run it.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[harness::test(only(Vulkan))]
fn a_driver_on_the_cpu_has_no_work_left_when_exit_handlers_run() -> Result<()> {
    static LAST: std::sync::OnceLock<warpsmith::Event> = std::sync::OnceLock::new();
    extern "C" fn tear_down() {
        let is_done = LAST.get().is_some_and(|event| event.is_done().unwrap_or(false));
        // SAFETY: it has no duties.
        unsafe { libc::_exit(if is_done { 42 } else { 1 }) }
    }

    if !device().name().contains("llvmpipe") {
        harness::skip("the driver is not lavapipe");
    }
    let test = "vulkan::a_driver_on_the_cpu_has_no_work_left_when_exit_handlers_run";
    if let Some(output) = harness::in_new_process(test, &[]) {
        assert_eq!(output.status.code(), Some(42), "{output:?}");
        return Ok(());
    }
    let (stream, len) = (stream()?, 1 << 25);
    let mut values = stream.zeros(len)?;
    stream.synchronize()?;
    // One batch, which outlasts the waits that our own threads are in.
    let (mut sequence, ()) = stream
        .record(|to| (0..16).try_for_each(|_| kernels::add(1, &mut values).launch(to, len)))?;
    sequence.replay(&stream)?;
    _ = LAST.set(stream.event()?);
    // SAFETY: the handler does not unwind.
    unsafe { libc::atexit(tear_down) };
    Ok(())
}
