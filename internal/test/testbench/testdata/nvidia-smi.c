// A stand-in nvidia-smi, over the stand-in NVML. It takes -L, --query-compute-apps,
// and --query-gpu with -i and -lms, and prints CSV without header or units.
// It never flushes, since the real one does not promise to.

#include <nvml.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

static void watts(nvmlReturn_t status, unsigned milliwatts) {
    if (status == NVML_SUCCESS) printf("%.2f", milliwatts / 1000.0);
    else printf(status == NVML_ERROR_NOT_SUPPORTED ? "[N/A]" : "[Unknown Error]");
}

static void print_field(const char *field, unsigned index, nvmlDevice_t card) {
    char text[NVML_DEVICE_UUID_V2_BUFFER_SIZE];
    unsigned value = 0;
    if (!strcmp(field, "timestamp")) {
        struct timeval now;
        gettimeofday(&now, NULL);
        strftime(text, sizeof text, "%Y/%m/%d %H:%M:%S", localtime(&now.tv_sec));
        printf("%s.%03d", text, (int)now.tv_usec / 1000);
    } else if (!strcmp(field, "index")) {
        printf("%u", index);
    } else if (!strcmp(field, "uuid") || !strcmp(field, "name")) {
        (field[0] == 'u' ? nvmlDeviceGetUUID : nvmlDeviceGetName)(card, text, sizeof text);
        printf("%s", text);
    } else if (!strcmp(field, "driver_version")) {
        printf("stand-in");
    } else if (!strcmp(field, "pci.bus_id")) {
        printf("00000000:%02X:00.0", 0x1a + index);
    } else if (!strcmp(field, "power.draw")) {
        nvmlReturn_t status = nvmlDeviceGetPowerUsage(card, &value);
        watts(status, value);
#ifndef OLD_DRIVER
    } else if (!strcmp(field, "power.draw.instant")) {
        nvmlFieldValue_t instant = {.fieldId = NVML_FI_DEV_POWER_INSTANT};
        nvmlDeviceGetFieldValues(card, 1, &instant);
        watts(instant.nvmlReturn, instant.value.uiVal);
    } else if (!strcmp(field, "enforced.power.limit")) {
        nvmlReturn_t status = nvmlDeviceGetEnforcedPowerLimit(card, &value);
        watts(status, value);
    } else if (!strcmp(field, "clocks.sm") && nvmlDeviceGetClockInfo(card, NVML_CLOCK_SM, &value) == NVML_SUCCESS) {
        printf("%u", value);
    } else if (!strcmp(field, "clocks_throttle_reasons.active")) {
        unsigned long long reasons;
        nvmlDeviceGetCurrentClocksEventReasons(card, &reasons);
        printf("0x%016llX", reasons);
#endif
    } else {
        printf("[N/A]");
    }
}

static void list(unsigned index, nvmlDevice_t card, int processes) {
    char name[NVML_DEVICE_NAME_V2_BUFFER_SIZE], uuid[NVML_DEVICE_UUID_V2_BUFFER_SIZE];
    nvmlDeviceGetName(card, name, sizeof name);
    nvmlDeviceGetUUID(card, uuid, sizeof uuid);
    if (!processes) printf("GPU %u: %s (UUID: %s)\n", index, name, uuid);
#ifndef OLD_DRIVER
    nvmlProcessInfo_t running[2];
    unsigned count = 2;
    nvmlDeviceGetComputeRunningProcesses_v3(card, &count, running);
    for (unsigned i = 0; processes && i < count; i++) printf("%s, %u\n", uuid, running[i].pid);
    nvmlDevice_t slice;
    for (unsigned i = 0; !processes && nvmlDeviceGetMigDeviceHandleByIndex(card, i, &slice) == NVML_SUCCESS; i++) {
        nvmlDeviceGetName(slice, name, sizeof name);
        nvmlDeviceGetUUID(slice, uuid, sizeof uuid);
        printf("  %s     Device  %u: (UUID: %s)\n", strstr(name, "MIG"), i, uuid);
    }
#endif
}

int main(int argc, char **argv) {
    const char *query = NULL, *only = NULL;
    long loop_ms = 0;
    int processes = 0;
    for (int i = 1; i < argc; i++) {
        if (!strncmp(argv[i], "--query-gpu=", 12)) query = argv[i] + 12;
        else if (!strcmp(argv[i], "--query-compute-apps=gpu_uuid,pid")) processes = 1;
        else if (!strcmp(argv[i], "-lms") && i + 1 < argc) loop_ms = atol(argv[++i]);
        else if (!strcmp(argv[i], "-i") && i + 1 < argc) only = argv[++i];
        else if (strcmp(argv[i], "-L") && strcmp(argv[i], "--format=csv,noheader,nounits")) return 2;
    }
#ifdef OLD_DRIVER
    const char *newer[] = {"utilization.encoder", "power.draw.instant"};
    for (int i = 0; query && i < 2; i++) {
        if (strstr(query, newer[i])) return printf("Field \"%s\" is not a valid field to query.\n\n", newer[i]), 2;
    }
#endif
    unsigned cards = 0;
    if (nvmlInit_v2() != NVML_SUCCESS || nvmlDeviceGetCount_v2(&cards) != NVML_SUCCESS) return 9;
    do {
        for (unsigned i = 0; i < cards; i++) {
            nvmlDevice_t card;
            char uuid[NVML_DEVICE_UUID_V2_BUFFER_SIZE];
            nvmlDeviceGetHandleByIndex_v2(i, &card);
            nvmlDeviceGetUUID(card, uuid, sizeof uuid);
            if (only && strcmp(only, uuid)) continue;
            if (!query) {
                list(i, card, processes);
                continue;
            }
            char *fields = strdup(query);
            for (char *field = strtok(fields, ","); field; field = strtok(NULL, ",")) {
                if (field != fields) printf(", ");
                print_field(field, i, card);
            }
            printf("\n");
            free(fields);
        }
    } while (loop_ms && !nanosleep(&(struct timespec){loop_ms / 1000, loop_ms % 1000 * 1000000}, NULL));
    return 0;
}
