// A stand-in libnvidia-ml.so.1. It is compiled against NVIDIA's header, so every
// signature, constant and struct is the real one. It decides nothing itself: each
// call is put to the test as a line "NAME CARD", on the socket that
// WATTMARK_TEST_NVML_SOCKET names, and answered with "STATUS VALUE".
//
// With OLD_DRIVER defined, it lacks the calls that early drivers did.

#include <nvml.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

static FILE *answers;
static pthread_mutex_t asking = PTHREAD_MUTEX_INITIALIZER;

static nvmlReturn_t ask(const char *name, unsigned card, unsigned long long *value) {
    char status[32] = "";
    if (!answers) return NVML_ERROR_UNINITIALIZED;
    pthread_mutex_lock(&asking);
    dprintf(fileno(answers), "%s %u\n", name, card);
    int fields = fscanf(answers, "%31s %llu", status, value);
    pthread_mutex_unlock(&asking);
    if (fields != 2) return NVML_ERROR_UNKNOWN;
    if (!strcmp(status, "ok")) return NVML_SUCCESS;
    if (!strcmp(status, "unsupported")) return NVML_ERROR_NOT_SUPPORTED;
    if (!strcmp(status, "lost")) return NVML_ERROR_GPU_IS_LOST;
    return NVML_ERROR_UNKNOWN;
}

static nvmlReturn_t ask_uint(const char *name, unsigned card, unsigned int *out) {
    unsigned long long value = 0;
    nvmlReturn_t status = ask(name, card, &value);
    if (status == NVML_SUCCESS) *out = (unsigned int)value;
    return status;
}

// A handle is opaque, and one pointer wide. Ours holds the card's number plus one.
static unsigned card_of(nvmlDevice_t device) {
    uintptr_t number;
    memcpy(&number, &device, sizeof number);
    return (unsigned)number - 1;
}

nvmlReturn_t nvmlInit_v2(void) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const char *path = getenv("WATTMARK_TEST_NVML_SOCKET");
    if (!path) return NVML_ERROR_DRIVER_NOT_LOADED;
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(fd, (struct sockaddr *)&address, sizeof address)) return NVML_ERROR_DRIVER_NOT_LOADED;
    answers = fdopen(fd, "r");
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown(void) {
    if (!answers) return NVML_ERROR_UNINITIALIZED;
    fclose(answers);
    answers = NULL;
    return NVML_SUCCESS;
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
    snprintf(uuid, length, "GPU-00000000-0000-0000-0000-%012x", card_of(device));
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned int length) {
    (void)device;
    snprintf(name, length, "Stand-in GPU");
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned int *milliwatts) {
    return ask_uint("power", card_of(device), milliwatts);
}

#ifndef OLD_DRIVER

nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t device, unsigned int *milliwatts) {
    return ask_uint("limit", card_of(device), milliwatts);
}

nvmlReturn_t nvmlDeviceGetArchitecture(nvmlDevice_t device, nvmlDeviceArchitecture_t *architecture) {
    (void)device;
    *architecture = NVML_DEVICE_ARCH_HOPPER;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long *millijoules) {
    return ask("energy", card_of(device), millijoules);
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t *values) {
    for (nvmlFieldValue_t *v = values; v < values + count; v++) {
        memset(&v->value, 0xff, sizeof v->value); // only the typed member is defined
        v->valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
        v->nvmlReturn = v->fieldId == NVML_FI_DEV_POWER_INSTANT
            ? ask_uint("instant", card_of(device), &v->value.uiVal)
            : NVML_ERROR_NOT_SUPPORTED;
    }
    return NVML_SUCCESS;
}

#endif
