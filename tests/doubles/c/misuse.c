// Breaks the one rule that its argument names, to show that the doubles notice.
#include <cuda.h>
#include <nvjpeg.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static void *allocate(void *pointer) {
  cuMemAlloc(pointer, 4096);
  return NULL;
}

int main(int count, char **arguments) {
#define BREAKS(rule) (count > 1 && !strcmp(arguments[1], rule))
  CUcontext context;
  CUstream stream;
  CUdeviceptr memory;
  unsigned char sent[4] = {1, 2, 3, 4}, received[4] = {0};
  cuInit(0);
  cuDevicePrimaryCtxRetain(&context, 0);
  if (BREAKS("pop")) cuCtxPopCurrent(NULL);
  cuCtxPushCurrent(context);
  if (BREAKS("thread")) {
    pthread_t other;
    pthread_create(&other, NULL, allocate, &memory);
    pthread_join(other, NULL);
  }
  allocate(&memory);
  if (BREAKS("other-card")) {
    cuDevicePrimaryCtxRetain(&context, 1);
    cuCtxPushCurrent(context);
  }
  cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
  if (BREAKS("device-wait")) cuCtxSynchronize();
  if (BREAKS("host-read")) return *(volatile unsigned char *)memory;

  cuMemcpyHtoDAsync(memory + (BREAKS("overrun") ? 4093 : 0), sent, 4, stream);
  cuMemcpy2DAsync(&(CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = memory, .srcPitch = 4, .WidthInBytes = 4,
                                   .dstMemoryType = CU_MEMORYTYPE_HOST, .dstHost = received, .dstPitch = 4, .Height = 1}, stream);
  if (BREAKS("early-free")) cuMemFree(memory);
  if (!BREAKS("no-wait")) cuStreamSynchronize(stream);
  if (memcmp(sent, received, 4)) return fputs("the copy has not arrived\n", stderr), 1;

  nvjpegHandle_t handle;
  nvjpegEncoderState_t state;
  nvjpegEncoderParams_t params;
  nvjpegCreateSimple(&handle);
  nvjpegEncoderStateCreate(handle, &state, stream);
  nvjpegEncoderParamsCreate(handle, &params, stream);
  nvjpegEncoderParamsSetQuality(params, 90, stream);
  if (!BREAKS("no-sampling")) nvjpegEncoderParamsSetSamplingFactors(params, NVJPEG_CSS_GRAY, stream);
  nvjpegImage_t image = {{(unsigned char *)memory}, {BREAKS("pitch") ? 20 : 24}};
  nvjpegEncodeYUV(handle, state, params, &image, NVJPEG_CSS_GRAY, 16, 16, stream);
  return cuStreamSynchronize(stream);
}
