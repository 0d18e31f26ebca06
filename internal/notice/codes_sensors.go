package notice

// Sensors, and what is counted.
const (
	// NoSensor: Energy is null, because no sensor was found or none was asked for. Run `wattmark
	// doctor`, or give the address of an exporter.
	NoSensor Code = "no_sensor"

	// SensorUnreachable: Energy is null, because an exporter that was named did not answer. Check its
	// address, and that it is running.
	SensorUnreachable Code = "sensor_unreachable"

	// SensorLost: A device's energy is null, because its sensor failed during the run. Mend the fault
	// that the message gives, and run again.
	SensorLost Code = "sensor_lost"

	// SensorUnresolved: A device's energy is null, because its readings do not cover the window.
	// Measure for longer, or leave the device out.
	SensorUnresolved Code = "sensor_unresolved"

	// SensorStale: The sensor updates too seldom, so energy is null or its interval is wide. Make it
	// update more often, or measure for longer.
	SensorStale Code = "sensor_stale"

	// TelemetryStale: A device's telemetry is as old as its power readings, and may be from before the
	// run. Make the exporter update more often.
	TelemetryStale Code = "telemetry_stale"

	// SensorGap: The sensor gave no readings for part of the window. That time is filled in and the
	// interval is wider for it; look for what keeps the host or the exporter busy.
	SensorGap Code = "sensor_gap"

	// CounterRestart: The energy counter restarted, stepped back, stalled or jumped. That time is
	// filled in from power and the interval is wider for it; look for a reset of the card.
	CounterRestart Code = "counter_restart"

	// EdgeUnmeasured: No reading covers an edge of the window. That time is filled in and the interval
	// is wider for it; make the sensor update more often.
	EdgeUnmeasured Code = "edge_unmeasured"

	// SensorConflict: A device's energy counter and its power disagree. Check the card against a wall
	// meter before you quote its figures.
	SensorConflict Code = "sensor_conflict"

	// CounterUnusable: The energy counter could not be used, so power is integrated. Reload the
	// driver, or accept the wider interval.
	CounterUnusable Code = "counter_unusable"

	// CounterLosesEnergy: The card's energy counter runs slow or stands still when it is polled, as on
	// some GeForce cards, so it is left alone and power is integrated. Measure for 8 s or more.
	CounterLosesEnergy Code = "counter_loses_energy"

	// SensorStuck: A reading sat on one value for long, so the sensor may be stuck and its value
	// wrong. Check under load that the power moves.
	SensorStuck Code = "sensor_stuck"

	// PowerAveraged: There is no energy counter, and power may be a mean over the recent past, which
	// blurs short work. Use a sensor with a counter, or measure for 30 s or more.
	PowerAveraged Code = "power_averaged"

	// PowerAliasing: There is no energy counter, and the card may sense its power only a quarter of
	// the time, so work with a regular rhythm can be misread. Use a sensor with a counter.
	PowerAliasing Code = "power_aliasing"

	// NvidiaSMIFallback: NVIDIA's cards were read through nvidia-smi, which has no energy counter. For
	// the counter, use a Linux build with cgo, and put libnvidia-ml.so.1 on the library path.
	NvidiaSMIFallback Code = "nvidia_smi_fallback"

	// CPUOnly: Only the CPU is counted, because no GPU could be read. If a GPU does the work, its
	// energy is missing; run `wattmark doctor`.
	CPUOnly Code = "cpu_only"

	// CPUNotCounted: The CPU was to be counted beside the GPUs, and could not be read. The total lacks
	// it; run `wattmark doctor`.
	CPUNotCounted Code = "cpu_not_counted"

	// GPUUncertain: It is not certain which cards the work runs on, so the cards counted may be too
	// many or the wrong ones. Name them by their UUIDs.
	GPUUncertain Code = "gpu_uncertain"

	// RemoteServer: The server is on another host, and a sensor of this one is counted. If they are
	// two machines, read an exporter on the server's.
	RemoteServer Code = "remote_server"

	// DeviceIdle: A GPU drew no more than its idle power, and is counted all the same. If the work
	// does not use it, name the cards that it does use.
	DeviceIdle Code = "device_idle"

	// DeviceLate: Cards came onto an exporter's page after the run began, and are not counted. Run
	// again if they do some of the work.
	DeviceLate Code = "device_late"

	// DeviceShared: Another process was on a card, and what it drew is in the total. Stop it, unless
	// it does the work.
	DeviceShared Code = "device_shared"

	// HostBusy: Other programs kept the CPUs busy, and their work is in the CPU's energy. Measure on a
	// quiet machine.
	HostBusy Code = "host_busy"

	// ModuleScope: The GPU is part of a superchip, and its energy is the whole module's, with the CPU
	// and memory. Compare it only with other modules; `nvidia-smi` reads the GPU alone.
	ModuleScope Code = "module_scope"

	// IntegratedGPU: The GPU shares its chip with the CPU, and its reading covers both. The CPU is not
	// counted again.
	IntegratedGPU Code = "integrated_gpu"

	// MIGCard: A card that is divided by MIG has one power sensor, so the totals are the whole card's,
	// with every slice's work. A slice's share is modelled.
	MIGCard Code = "mig_card"

	// Modelled: A device's energy comes from a model, and the interval does not cover the model's
	// error. For a measurement, use RAPL or a wall meter.
	Modelled Code = "modelled"

	// WallMeter: Something is amiss with a wall meter that stands beside the devices counted. It bears
	// only on energy.wall.
	WallMeter Code = "wall_meter"

	// BaselineUnsteady: Idle power is known to worse than 10 %, so the figures above idle are loose.
	// Measure it for longer, once the devices have rested.
	BaselineUnsteady Code = "baseline_unsteady"

	// BaselineBusy: A GPU was at work during the baseline. Its idle power is that of the quiet after
	// the run, or null. Stop whatever else uses it.
	BaselineBusy Code = "baseline_busy"

	// IdleChanged: A device came to rest at over 10 % more or less than its baseline, as a card may
	// once it has worked. The later level is its idle power.
	IdleChanged Code = "idle_changed"

	// Throttled: A card was slowed by its power limit or by heat, so its speed and energy hold only
	// under that limit and cooling. Quote them together.
	Throttled Code = "throttled"
)
