// A stand-in libcuda.so.1, compiled against NVIDIA's header. It saves the kernel that
// it is given in WATTMARK_TEST_PTX, and tells the stand-in NVML of each launch.

#include <cuda.h>
#include <nvml.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// High addresses, so that a pointer that was cut to 32 bits does not pass.
#define CONTEXT ((CUcontext)0x7f0000000001)
#define MODULE ((CUmodule)0x7f0000000002)
#define KERNEL ((CUfunction)0x7f0000000003)
#define MEMORY ((CUdeviceptr)0x7f0000000004)

static CUresult valid(int holds) { return holds ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE; }

CUresult cuInit(unsigned int flags) { return valid(!flags && nvmlInit_v2() == NVML_SUCCESS); }

CUresult cuDeviceGet(CUdevice *device, int ordinal) { return valid((*device = ordinal) == 0); }

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    *context = CONTEXT;
    return valid(device == 0);
}

CUresult cuCtxSetCurrent(CUcontext context) { return valid(context == CONTEXT); }

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    FILE *file = fopen(getenv("WATTMARK_TEST_PTX"), "w");
    *module = MODULE;
    return valid(file && fputs(image, file) >= 0 && !fclose(file));
}

CUresult cuModuleGetFunction(CUfunction *kernel, CUmodule module, const char *name) {
    *kernel = KERNEL;
    return valid(module == MODULE && !strcmp(name, "burn"));
}

CUresult cuMemAlloc(CUdeviceptr *memory, size_t bytes) {
    *memory = MEMORY;
    return valid(bytes == sizeof(float));
}

nvmlReturn_t standInLaunch(void);

CUresult cuLaunchKernel(CUfunction kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                        unsigned shared, CUstream stream, void **params, void **extra) {
    return valid(kernel == KERNEL && gx * gy * gz > 0 && bx * by * bz <= 1024 && !shared && !stream && !extra &&
                 *(unsigned *)params[0] > 0 && *(CUdeviceptr *)params[1] == MEMORY && standInLaunch() == NVML_SUCCESS);
}

CUresult cuCtxSynchronize(void) { return valid(!nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL)); }
