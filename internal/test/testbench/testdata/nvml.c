// A stand-in libnvidia-ml.so.1. It is compiled against NVIDIA's header, so every
// signature, constant and struct is the real one. It decides nothing itself: each
// call is put to the test as a line "NAME CARD", on the socket that
// WATTMARK_TEST_NVML_SOCKET names, and answered with "STATUS VALUE".
//
// With OLD_DRIVER defined, it lacks the calls that early drivers did. With OWN_CARDS
// defined, it has that many and answers by itself at next to no cost, for benchmarks.

#include <nvml.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>

#ifdef OWN_CARDS

static nvmlReturn_t ask(const char *name, unsigned card, unsigned long long *value) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    unsigned long long update = (now.tv_sec * 1000ULL + now.tv_nsec / 1000000 + 13 * card) / 100;
    *value = 300000 + update % 7;
    if (!strcmp(name, "energy")) *value = update * 30000;
    if (!strcmp(name, "count")) *value = OWN_CARDS;
    if (!strcmp(name, "slices") || !strcmp(name, "model") || !strcmp(name, "xid_last_error") || strstr(name, "process")) *value = 0;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlInit_v2(void) { return NVML_SUCCESS; }
nvmlReturn_t nvmlShutdown(void) { return NVML_SUCCESS; }

#else

// Each card has a connection of its own, so that one card's slow answer holds up no other.
enum { CHANNELS = 8 };
static FILE *answers[CHANNELS];
static pthread_mutex_t asking[CHANNELS] = {[0 ... CHANNELS - 1] = PTHREAD_MUTEX_INITIALIZER};
static int sessions; // the header says that they are counted

static nvmlReturn_t ask(const char *name, unsigned card, unsigned long long *value) {
    char status[32] = "";
    unsigned channel = card % CHANNELS;
    if (!sessions) return NVML_ERROR_UNINITIALIZED;
    pthread_mutex_lock(&asking[channel]);
    dprintf(fileno(answers[channel]), "%s %u\n", name, card);
    int fields = fscanf(answers[channel], "%31s %llu", status, value);
    pthread_mutex_unlock(&asking[channel]);
    if (fields != 2) return NVML_ERROR_UNKNOWN;
    if (!strcmp(status, "ok")) return NVML_SUCCESS;
    if (!strcmp(status, "unsupported")) return NVML_ERROR_NOT_SUPPORTED;
    if (!strcmp(status, "denied")) return NVML_ERROR_NO_PERMISSION;
    if (!strcmp(status, "lost")) return NVML_ERROR_GPU_IS_LOST;
    return NVML_ERROR_UNKNOWN;
}

nvmlReturn_t nvmlInit_v2(void) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const char *path = getenv("WATTMARK_TEST_NVML_SOCKET");
    if (!path) return NVML_ERROR_DRIVER_NOT_LOADED;
    if (sessions) return sessions++, NVML_SUCCESS;
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    for (int i = 0; i < CHANNELS; i++) {
        int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (connect(fd, (struct sockaddr *)&address, sizeof address)) return NVML_ERROR_DRIVER_NOT_LOADED;
        answers[i] = fdopen(fd, "r");
    }
    sessions = 1;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown(void) {
    if (!sessions) return NVML_ERROR_UNINITIALIZED;
    if (--sessions) return NVML_SUCCESS;
    for (int i = 0; i < CHANNELS; i++) fclose(answers[i]);
    return NVML_SUCCESS;
}

#endif

// NVIDIA's Python binding starts with this one.
nvmlReturn_t nvmlInitWithFlags(unsigned int flags) { return nvmlInit_v2(); }

static nvmlReturn_t ask_uint(const char *name, unsigned card, unsigned int *out) {
    unsigned long long value = 0;
    nvmlReturn_t status = ask(name, card, &value);
    if (status == NVML_SUCCESS) *out = (unsigned int)value;
    return status;
}

// Answers come in thousandths.
static nvmlReturn_t ask_whole(const char *name, unsigned card, unsigned int *out) {
    unsigned long long value = 0;
    nvmlReturn_t status = ask(name, card, &value);
    if (status == NVML_SUCCESS) *out = (unsigned int)(value / 1000);
    return status;
}

static inline unsigned whole_or_0(const char *name, unsigned card) {
    unsigned value = 0;
    ask_whole(name, card, &value);
    return value;
}

// A handle is opaque, and one pointer wide. Ours holds the card's number plus one.
// Slice S of card C has the number 100 * (C + 1) + S.
static unsigned card_of(nvmlDevice_t device) {
    uintptr_t number;
    memcpy(&number, &device, sizeof number);
    return (unsigned)number - 1;
}

// This is for the stand-in CUDA.
nvmlReturn_t standInLaunch(void) {
    unsigned ignored;
    return ask_uint("launch", 0, &ignored);
}

const char *nvmlErrorString(nvmlReturn_t status) {
    return status == NVML_ERROR_DRIVER_NOT_LOADED ? "Driver Not Loaded" : "Unknown Error";
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned int length) {
    snprintf(version, length, "stand-in");
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned int *count) { return ask_uint("count", 0, count); }

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned int index, nvmlDevice_t *device) {
    uintptr_t number = index + 1;
    memcpy(device, &number, sizeof number);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned int length) {
    snprintf(uuid, length, "%s-00000000-0000-0000-0000-%012u", card_of(device) < 100 ? "GPU" : "MIG", card_of(device));
    return NVML_SUCCESS;
}

static const char *models[] = {"Stand-in GPU", "NVIDIA A100-SXM4-40GB", "NVIDIA GH200 480GB", "NVIDIA GB200", "Orin (nvgpu)"};

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned int length) {
    unsigned card = card_of(device);
    if (card >= 100) snprintf(name, length, "NVIDIA A100-SXM4-40GB MIG %ug.20gb", whole_or_0("size", card));
    else snprintf(name, length, "%s", models[whole_or_0("model", card) % (sizeof models / sizeof *models)]);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned int *milliwatts) {
    return ask_uint("power", card_of(device), milliwatts);
}

#ifndef OLD_DRIVER

nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t device, unsigned int *milliwatts) {
    return ask_uint("limit", card_of(device), milliwatts);
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *device) {
    unsigned card, count = 0;
    ask_uint("count", 0, &count);
    if (sscanf(uuid, "GPU-00000000-0000-0000-0000-%u", &card) != 1 || card >= count) return NVML_ERROR_NOT_FOUND;
    return nvmlDeviceGetHandleByIndex_v2(card, device);
}

nvmlReturn_t nvmlDeviceGetPowerManagementLimit(nvmlDevice_t device, unsigned int *milliwatts) {
    return ask_uint("limit", card_of(device), milliwatts);
}

nvmlReturn_t nvmlDeviceGetPowerManagementLimitConstraints(nvmlDevice_t device, unsigned int *least, unsigned int *most) {
    nvmlReturn_t status = ask_uint("least_limit", card_of(device), least);
    return status == NVML_SUCCESS ? ask_uint("most_limit", card_of(device), most) : status;
}

// The question is "set_limit=MILLIWATTS".
nvmlReturn_t nvmlDeviceSetPowerManagementLimit(nvmlDevice_t device, unsigned int milliwatts) {
    char question[32];
    unsigned least, most, ignored;
    nvmlReturn_t status = nvmlDeviceGetPowerManagementLimitConstraints(device, &least, &most);
    if (status != NVML_SUCCESS) return status;
    if (milliwatts < least || milliwatts > most) return NVML_ERROR_INVALID_ARGUMENT;
    snprintf(question, sizeof question, "set_limit=%u", milliwatts);
    return ask_uint(question, card_of(device), &ignored);
}

nvmlReturn_t nvmlDeviceGetArchitecture(nvmlDevice_t device, nvmlDeviceArchitecture_t *architecture) {
    (void)device;
    *architecture = NVML_DEVICE_ARCH_HOPPER;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long *millijoules) {
    return ask("energy", card_of(device), millijoules);
}

static const char *field_name(unsigned id) {
    switch (id) {
    case NVML_FI_DEV_MEMORY_TEMP: return "gpu_memory_temperature";
    case NVML_FI_DEV_ECC_SBE_VOL_TOTAL: return "total_ecc_sbe_volatile";
    case NVML_FI_DEV_ECC_DBE_VOL_TOTAL: return "total_ecc_dbe_volatile";
    case NVML_FI_DEV_ECC_SBE_AGG_TOTAL: return "total_ecc_sbe_aggregate";
    case NVML_FI_DEV_ECC_DBE_AGG_TOTAL: return "total_ecc_dbe_aggregate";
    case NVML_FI_DEV_RETIRED_SBE: return "retired_pages_sbe";
    case NVML_FI_DEV_RETIRED_DBE: return "retired_pages_dbe";
    case NVML_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL: return "total_nvlink_crc_flit_errors";
    case NVML_FI_DEV_NVLINK_CRC_DATA_ERROR_COUNT_TOTAL: return "total_nvlink_crc_data_errors";
    case NVML_FI_DEV_PCIE_REPLAY_COUNTER: return "pcie_replay_counter";
    default: return NULL;
    }
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t *values) {
    for (nvmlFieldValue_t *v = values; v < values + count; v++) {
        memset(&v->value, 0xff, sizeof v->value); // only the typed member is defined
        v->valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
        v->nvmlReturn = NVML_ERROR_NOT_SUPPORTED;
        int module = v->scopeId == NVML_POWER_SCOPE_MODULE;
        if (v->fieldId == NVML_FI_DEV_POWER_INSTANT) {
            v->nvmlReturn = ask_uint(module ? "module_instant" : "instant", card_of(device), &v->value.uiVal);
        } else if (v->fieldId == NVML_FI_DEV_POWER_AVERAGE) {
            v->nvmlReturn = ask_uint(module ? "module_power" : "power", card_of(device), &v->value.uiVal);
        } else if (field_name(v->fieldId)) {
            v->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
            v->nvmlReturn = ask(field_name(v->fieldId), card_of(device), &v->value.ullVal);
            v->value.ullVal /= 1000;
        }
    }
    return NVML_SUCCESS;
}

// Telemetry is asked for by its name in a result, and in NVML's own unit.

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *pci) {
    *pci = (nvmlPciInfo_t){.bus = 0x1a + card_of(device)};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensor, unsigned int *celsius) {
    return sensor == NVML_TEMPERATURE_GPU ? ask_whole("gpu_temperature", card_of(device), celsius) : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t clock, unsigned int *mhz) {
    if (clock != NVML_CLOCK_SM && clock != NVML_CLOCK_MEM) return NVML_ERROR_INVALID_ARGUMENT;
    return ask_whole(clock == NVML_CLOCK_SM ? "gpu_clock_sm" : "gpu_clock_memory", card_of(device), mhz);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *memory) {
    if (memory->version != nvmlMemory_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    memory->used = whole_or_0("gpu_memory_used", card_of(device)) * 1000000000ULL;
    memory->free = whole_or_0("gpu_memory_free", card_of(device)) * 1000000000ULL;
    memory->total = whole_or_0("total_gpu_memory", card_of(device)) * 1000000000ULL;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *percent) {
    percent->memory = whole_or_0("memory_copy_utilization", card_of(device));
    return ask_whole("gpu_utilization", card_of(device), &percent->gpu);
}

nvmlReturn_t nvmlDeviceGetEncoderUtilization(nvmlDevice_t device, unsigned int *percent, unsigned int *period) {
    *period = 167000;
    return ask_whole("video_encoder_utilization", card_of(device), percent);
}

nvmlReturn_t nvmlDeviceGetDecoderUtilization(nvmlDevice_t device, unsigned int *percent, unsigned int *period) {
    *period = 167000;
    return ask_whole("video_decoder_utilization", card_of(device), percent);
}

nvmlReturn_t nvmlDeviceGetViolationStatus(nvmlDevice_t device, nvmlPerfPolicyType_t policy, nvmlViolationTime_t *time) {
    if (policy != NVML_PERF_POLICY_POWER && policy != NVML_PERF_POLICY_THERMAL) return NVML_ERROR_INVALID_ARGUMENT;
    nvmlReturn_t status = ask(policy == NVML_PERF_POLICY_POWER ? "power_throttle_duration" : "thermal_throttle_duration", card_of(device), &time->violationTime);
    time->violationTime /= 1000;
    return status;
}

nvmlReturn_t nvmlDeviceGetPcieThroughput(nvmlDevice_t device, nvmlPcieUtilCounter_t counter, unsigned int *kb) {
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL); // as the header says that it does
    return ask_whole(counter == NVML_PCIE_UTIL_TX_BYTES ? "pcie_transmit_throughput" : "pcie_receive_throughput", card_of(device), kb);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device, unsigned long long *reasons) {
    *reasons = nvmlClocksEventReasonGpuIdle;
    if (whole_or_0("hot", card_of(device))) *reasons = nvmlClocksEventReasonSwThermalSlowdown | nvmlClocksEventReasonSwPowerCap;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned int *count, nvmlProcessInfo_t *processes) {
    unsigned pids[] = {whole_or_0("process", card_of(device)), whole_or_0("second_process", card_of(device))}, room = *count;
    *count = 0;
    for (int i = 0; i < 2; i++) {
        if (pids[i] && ++*count <= room) processes[*count - 1] = (nvmlProcessInfo_t){.pid = pids[i]};
    }
    return *count > room ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
}

// Only card 0 raises an Xid, and only once.
static int xid_raised;

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t *set) {
    memset(set, 1, sizeof *set);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetFree(nvmlEventSet_t set) { return NVML_SUCCESS; }

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, unsigned long long types, nvmlEventSet_t set) {
    return types == nvmlEventTypeXidCriticalError ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t *event, unsigned int milliseconds) {
    if (xid_raised || !(event->eventData = whole_or_0("xid_last_error", 0))) return NVML_ERROR_TIMEOUT;
    xid_raised = 1;
    event->eventType = nvmlEventTypeXidCriticalError;
    return nvmlDeviceGetHandleByIndex_v2(0, &event->device);
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned int *current, unsigned int *pending) {
    *current = *pending = whole_or_0("slices", card_of(device)) ? NVML_DEVICE_MIG_ENABLE : NVML_DEVICE_MIG_DISABLE;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned int *count) {
    *count = 7;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned int index, nvmlDevice_t *slice) {
    if (index >= whole_or_0("slices", card_of(device))) return NVML_ERROR_NOT_FOUND;
    return nvmlDeviceGetHandleByIndex_v2(100 * (card_of(device) + 1) + index, slice);
}

nvmlReturn_t nvmlDeviceGetGpuInstanceId(nvmlDevice_t slice, unsigned int *id) {
    *id = card_of(slice) % 100 + 1;
    return NVML_SUCCESS;
}

// A performance sample is a pointer to the number of the card or slice that it is of.
static unsigned *sampled(nvmlGpmSample_t sample) {
    unsigned *card;
    memcpy(&card, &sample, sizeof card);
    return card;
}

nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t device, nvmlGpmSupport_t *support) {
    if (support->version != NVML_GPM_SUPPORT_VERSION) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    support->isSupportedDevice = !whole_or_0("model", card_of(device));
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t *sample) {
    unsigned *card = malloc(sizeof *card);
    memcpy(sample, &card, sizeof card);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleFree(nvmlGpmSample_t sample) {
    free(sampled(sample));
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t device, nvmlGpmSample_t sample) {
    if (whole_or_0("model", card_of(device))) return NVML_ERROR_NOT_SUPPORTED;
    *sampled(sample) = card_of(device);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmMigSampleGet(nvmlDevice_t device, unsigned int instance, nvmlGpmSample_t sample) {
    if (whole_or_0("model", card_of(device))) return NVML_ERROR_NOT_SUPPORTED;
    *sampled(sample) = 100 * (card_of(device) + 1) + instance - 1;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t *query) {
    if (query->version != NVML_GPM_METRICS_GET_VERSION || query->numMetrics != 1 || query->metrics[0].metricId != NVML_GPM_METRIC_SM_UTIL ||
        *sampled(query->sample1) != *sampled(query->sample2) || sampled(query->sample1) == sampled(query->sample2)) return NVML_ERROR_INVALID_ARGUMENT;
    unsigned percent = 0;
    query->metrics[0].nvmlReturn = ask_whole("sm_utilization", *sampled(query->sample2), &percent);
    query->metrics[0].value = percent;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, nvmlClockType_t clock, unsigned int *mhz) {
    if (clock != NVML_CLOCK_GRAPHICS) return NVML_ERROR_INVALID_ARGUMENT;
    return ask_whole("fastest_clock", card_of(device), mhz);
}

// The question is "lock_clock=LEAST,MOST", in MHz.
nvmlReturn_t nvmlDeviceSetGpuLockedClocks(nvmlDevice_t device, unsigned int least, unsigned int most) {
    char question[48];
    unsigned ignored;
    if (least > most) return NVML_ERROR_INVALID_ARGUMENT;
    snprintf(question, sizeof question, "lock_clock=%u,%u", least, most);
    return ask_uint(question, card_of(device), &ignored);
}

nvmlReturn_t nvmlDeviceResetGpuLockedClocks(nvmlDevice_t device) {
    unsigned ignored;
    return ask_uint("reset_clock", card_of(device), &ignored);
}

#endif
